"""Exponential smoothing of unevenly spaced samples."""

from math import exp, sqrt


def compute_smoothing_factor(step_s: float, time_constant_s: float) -> float:
    """Return the weight of a sample that follows the previous one by `step_s`; 1 if `time_constant_s` is 0."""
    return 1 - exp(-step_s / time_constant_s) if time_constant_s > 0 else 1.0


def compute_noise_gain(smoothing_factor: float) -> float:
    """Return the ratio of the output's standard deviation to the input's, for white noise."""
    return sqrt(smoothing_factor / (2 - smoothing_factor))
