"""Recording, evaluating and editing a user's gestures and calibration."""
