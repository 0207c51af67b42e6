"""Profiles: parsing, storage, editing and validation."""
