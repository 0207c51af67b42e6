"""Compares rfinput with the published RF-finger method, on the same simulated reads."""
