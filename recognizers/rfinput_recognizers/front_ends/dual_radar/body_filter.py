"""Attenuates a breathing body's echo by its direction, in the range bins that it shares with the hand.

A chest echoes about 20 dB more than a hand, and moves too much for the clutter filter to remove it. But it moves as one
slow reflector, so in each range bin it has one signature across the receivers, toward which a null can be steered.
A resting or very slow hand would be nulled too, so the filter applies only while it uncovers faster movement.
"""

from cmath import phase

import numpy as np
from numpy.typing import NDArray

Echoes = NDArray[np.complex64]
# The weight of each burst in the covariance. A chest's signature changes within a few tenths of a second.
COVARIANCE_SMOOTHING_FACTOR = 0.12
# The body's change between bursts is attenuated to this multiple of one chirp's noise power. With 1, a chest beside
# the hand still halves some measured movements.
RESIDUAL_SNR = 0.1
# Movement is a correlation of this multiple of the noise power, whose phase over the pulse-pair estimator's long lag
# means 5 cm/s or more.
MIN_MOVEMENT_SNR, MIN_MOVEMENT_RAD = 1.0, 0.5
# Bridges the turning points of a character, at 50 bursts a second.
HANGOVER_BURSTS = 8


class BodyFilter:
    """Echoes have shape (range, antenna, chirp)."""

    def __init__(self, antenna_count: int, bin_count: int) -> None:
        self._previous_mean: Echoes | None = None
        self._previous_change = np.zeros((bin_count, antenna_count, 1), np.complex64)
        self._covariance = np.zeros((bin_count, antenna_count, antenna_count), np.complex64)
        self._matrices = np.zeros_like(self._covariance)
        self._remaining_bursts = 0

    def filter_burst(self, mean: Echoes, moving: Echoes, noise_power: float, lag_chirps: int) -> Echoes:
        """Adapt to a burst, given as its `mean` over the chirps and its `moving` part, and filter that part."""
        self._update_matrices(mean, noise_power)
        filtered: Echoes = self._matrices @ moving
        min_correlation = MIN_MOVEMENT_SNR * noise_power * (moving.shape[-1] - lag_chirps)
        has_movement = any(
            abs(correlation) > min_correlation and abs(phase(correlation)) > MIN_MOVEMENT_RAD
            for correlation in correlate_chirps(filtered, lag_chirps).tolist()
        )
        self._remaining_bursts = HANGOVER_BURSTS if has_movement else max(self._remaining_bursts - 1, 0)
        return filtered if self._remaining_bursts else moving

    def attenuate_body(self, echo: Echoes) -> Echoes:
        """Filter `echo` as the last burst was filtered."""
        return self._matrices @ echo if self._remaining_bursts else echo

    def _update_matrices(self, mean: Echoes, noise_power: float) -> None:
        change = mean - (mean if self._previous_mean is None else self._previous_mean)
        # Successive changes are in phase only for a reflector slower than about 2 cm/s, so a moving hand averages out.
        product = change * self._previous_change.conj().mT
        self._covariance *= 1 - COVARIANCE_SMOOTHING_FACTOR
        self._covariance += COVARIANCE_SMOOTHING_FACTOR / 2 * (product + product.conj().mT)
        self._previous_mean, self._previous_change = mean, change
        powers, signatures = np.linalg.eigh(self._covariance)
        gains = np.maximum(powers / (RESIDUAL_SNR * noise_power) + 1, 1) ** -0.5
        self._matrices = (signatures * gains[:, None, :]) @ signatures.conj().mT


def correlate_chirps(echo: Echoes, lag_chirps: int) -> Echoes:
    """For each range bin, sum the products of each chirp's echo with the conjugate of that `lag_chirps` earlier."""
    correlation: Echoes = np.add.reduce(np.vecdot(echo[..., :-lag_chirps], echo[..., lag_chirps:]), axis=1)
    return correlation
