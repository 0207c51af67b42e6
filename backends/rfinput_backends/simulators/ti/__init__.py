"""Simulated TI mmWave radars and the DCA1000 capture card."""
