"""Front ends: convert the samples of one sensor arrangement to observations."""
