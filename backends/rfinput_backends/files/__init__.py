"""Readers for sample CSV files and for the file formats of vendors' tools."""
