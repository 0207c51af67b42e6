"""Novelda's XeThru X4 impulse radar, with the XEP firmware of the X4M03."""
