"""An interacting multiple model (IMM) filter that removes noise from a hand's path with little lag.

A low-pass filter trades jitter for lag. This one runs a Kalman filter for each of three motion models (still, slow and
fast), and weights them by likelihood. The first averages for as long as the hand rests; the others estimate the
velocity, and so do not lag. Positions are complex numbers, x + iy in metres.
"""

from math import exp, log, sqrt
from typing import NamedTuple

Estimate = tuple[complex, complex, float, float, float]
"""Position, velocity, and the covariance terms on either axis: position, position with velocity, and velocity."""


class MotionModel(NamedTuple):
    process_noise: float
    """The power spectral density of the acceleration, in m²/s³."""
    velocity_decay_s: float
    """The time constant with which the velocity decays."""
    transitions_per_s: tuple[float, float, float]
    """The transition rate to each of `MOTION_MODELS`."""


# Tuned by a search for low jitter, lag and final error together; docs/figures.md describes the paths used.
STILL = MotionModel(0.0, 1e-6, (0.0, 0.02, 0.006))
SLOW = MotionModel(0.0007, 2.0, (0.05, 0.0, 0.6))
FAST = MotionModel(0.8, 0.3, (0.1, 0.3, 0.0))
MOTION_MODELS = (STILL, SLOW, FAST)
# Above this mode probability of `STILL`, the output uses only that model's estimate.
STILL_PROBABILITY_THRESHOLD = 0.45
# At rest a deadband hides the drift of the average. Its radius is the noise that remains in a mean over this time.
DEADBAND_AVERAGING_S = 0.3
# Floor added to each IMM mode weight, so that no mode probability reaches zero.
MIN_MODE_WEIGHT = 1e-12


class ImmFilter:
    def __init__(self, position: complex, noise_m: float) -> None:
        self.position = position
        self._mode_probabilities = [1 / len(MOTION_MODELS)] * len(MOTION_MODELS)
        self._estimates: list[Estimate] = [
            (position, 0j, noise_m**2, 0.0, motion_model.process_noise * motion_model.velocity_decay_s / 2)
            for motion_model in MOTION_MODELS
        ]

    @property
    def is_still(self) -> bool:
        return self._mode_probabilities[0] > STILL_PROBABILITY_THRESHOLD

    def update(self, step_s: float, measurement: complex, noise_m: float) -> complex:
        transition_weights = []
        for index, (probability, motion_model) in enumerate(zip(self._mode_probabilities, MOTION_MODELS, strict=True)):
            outgoing_weights = [probability * min(rate * step_s, 0.4) for rate in motion_model.transitions_per_s]
            outgoing_weights[index] = probability - sum(outgoing_weights)
            transition_weights.append(outgoing_weights)
        estimates, log_weights = [], []
        for motion_model, mixing_weights in zip(MOTION_MODELS, zip(*transition_weights, strict=True), strict=True):
            estimate, log_weight = _correct_estimate(
                _predict_estimate(self._mix_estimates(mixing_weights), motion_model, step_s), measurement, noise_m
            )
            estimates.append(estimate)
            log_weights.append(log_weight + log(sum(mixing_weights)))
        max_log_weight = max(log_weights)
        weights = [exp(log_weight - max_log_weight) + MIN_MODE_WEIGHT for log_weight in log_weights]
        total = sum(weights)
        self._estimates, self._mode_probabilities = estimates, [weight / total for weight in weights]
        combined_position = sum(
            [
                probability * estimate[0]
                for probability, estimate in zip(self._mode_probabilities, estimates, strict=True)
            ]
        )
        offset = (estimates[0][0] if self.is_still else combined_position) - self.position
        deadband_m = noise_m * sqrt(step_s / DEADBAND_AVERAGING_S) * self._mode_probabilities[0]
        if abs(offset) > deadband_m:
            self.position += offset * (1 - deadband_m / abs(offset))
        return self.position

    def _mix_estimates(self, mixing_weights: tuple[float, ...]) -> Estimate:
        total = sum(mixing_weights)
        position = velocity = 0j
        for mixing_weight, estimate in zip(mixing_weights, self._estimates, strict=True):
            position += mixing_weight / total * estimate[0]
            velocity += mixing_weight / total * estimate[1]
        pp = pv = vv = 0.0
        for mixing_weight, (p, v, old_pp, old_pv, old_vv) in zip(mixing_weights, self._estimates, strict=True):
            weight, p, v = mixing_weight / total, p - position, v - velocity
            pp += weight * (old_pp + abs(p) ** 2 / 2)
            pv += weight * (old_pv + (p * v.conjugate()).real / 2)
            vv += weight * (old_vv + abs(v) ** 2 / 2)
        return position, velocity, pp, pv, vv


def _predict_estimate(estimate: Estimate, motion_model: MotionModel, step_s: float) -> Estimate:
    position, velocity, pp, pv, vv = estimate
    decay = exp(-step_s / motion_model.velocity_decay_s)
    effective_step_s = motion_model.velocity_decay_s * (1 - decay)
    velocity_noise = motion_model.process_noise * step_s
    return (
        position + effective_step_s * velocity,
        decay * velocity,
        pp + effective_step_s * (2 * pv + effective_step_s * vv) + velocity_noise * step_s**2 / 3,
        decay * (pv + effective_step_s * vv) + velocity_noise * step_s / 2,
        decay**2 * vv + velocity_noise,
    )


def _correct_estimate(estimate: Estimate, measurement: complex, noise_m: float) -> tuple[Estimate, float]:
    """Return the corrected estimate and the log likelihood of `measurement`."""
    position, velocity, pp, pv, vv = estimate
    innovation, innovation_variance = measurement - position, pp + noise_m**2
    position_gain, velocity_gain = pp / innovation_variance, pv / innovation_variance
    position, velocity = position + position_gain * innovation, velocity + velocity_gain * innovation
    log_likelihood = -(abs(innovation) ** 2) / (2 * innovation_variance) - log(innovation_variance)
    covariance = pp * (1 - position_gain), pv * (1 - position_gain), vv - velocity_gain * pv
    return (position, velocity, *covariance), log_likelihood
