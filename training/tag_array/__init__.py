"""Trains the models for a sheet of RFID tags, on synthetic movements in simulated rooms."""
