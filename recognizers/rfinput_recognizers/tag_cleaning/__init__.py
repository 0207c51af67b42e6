"""Removes reader artifacts from the reads of fixed and of worn tags."""
