"""Recordings, enrolled examples, archives and sample sources."""
