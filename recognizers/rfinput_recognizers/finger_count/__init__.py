"""Counts the fingers that are raised in front of an impulse radar."""
