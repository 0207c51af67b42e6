"""Pinch, rotation and swipe from two to five contacts."""
