"""Trains the handwriting models: `python -m training.handwriting`."""
