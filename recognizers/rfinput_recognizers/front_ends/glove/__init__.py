"""The front end for RF-Glove: one tag on each finger, read by three antennas."""
