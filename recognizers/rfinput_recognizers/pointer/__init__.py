"""A pointer that follows the hand, with clicks, drags and scrolling."""
