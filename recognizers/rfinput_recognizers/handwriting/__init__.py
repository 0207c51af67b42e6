"""Digits and letters written in the air."""
