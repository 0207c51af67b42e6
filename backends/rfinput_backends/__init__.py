"""Backends and file readers. They decode protocols and files into samples, and do no tracking or recognition."""
