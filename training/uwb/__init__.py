"""Trains the finger counter on simulated hands."""
