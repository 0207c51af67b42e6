"""Compares rfinput with the published RF-Glove method, on simulated reads."""
