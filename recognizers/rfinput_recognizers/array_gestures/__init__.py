"""Recognizes bare-hand gestures in front of an RFID tag array, based on RF-finger (Wang et al., INFOCOM 2018)."""
