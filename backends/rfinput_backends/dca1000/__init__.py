"""TI's DCA1000 capture card, which sends a radar's raw samples over UDP."""
