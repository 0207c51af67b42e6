"""The front end for counting fingers with an impulse UWB radar."""
