"""Sensor discovery and installation of the system files."""
