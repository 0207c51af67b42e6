"""Simulated devices that the real backends read through the real wire protocols."""
