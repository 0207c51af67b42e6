"""RF-Glove: a tag on each finger, under three antennas."""
