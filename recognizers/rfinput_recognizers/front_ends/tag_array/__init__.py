"""The front end for a bare hand in front of an RFID tag array, based on RF-finger (Wang et al., INFOCOM 2018)."""
