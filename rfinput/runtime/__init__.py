"""Connects pipelines to sensors, outputs and the wall clock."""
