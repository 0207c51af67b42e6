"""Feature channel definitions shared by a front end and its recognizer."""
