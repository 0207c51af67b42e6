"""Air writing between two FMCW radars that look into the plane of writing from two sides."""
