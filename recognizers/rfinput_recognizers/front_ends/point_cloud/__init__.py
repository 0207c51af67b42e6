"""The front end for a radar that reports points."""
