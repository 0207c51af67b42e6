"""Signal processing shared by the front ends and recognizers."""
