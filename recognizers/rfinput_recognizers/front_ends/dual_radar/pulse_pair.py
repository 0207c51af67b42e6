"""Pulse-pair velocity estimation: the rate of phase change in a range bin gives the mean velocity there.

One burst is too short to separate a slow hand from clutter, so the clutter is averaged across bursts and subtracted.
The autocorrelation between adjacent chirps gives a coarse velocity, and that at a long lag refines it.
"""

from cmath import phase, rect
from math import inf, pi
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rfinput_recognizers.front_ends.dual_radar.body_filter import BodyFilter, Echoes, correlate_chirps

# The weight of each burst in the clutter estimate. With less, the echo of a hand that starts to move stays in the
# clutter for longer; with more, a slow hand is subtracted too.
CLUTTER_SMOOTHING_FACTOR = 0.3
# At this lag the unambiguous velocity is 0.3 m/s at 79 GHz, which exceeds the velocity spread within a hand.
LONG_LAG_S = 0.003


class Autocorrelation(NamedTuple):
    """For each range bin, the mean product of each chirp's echo with the conjugate of an earlier chirp's."""

    unit_lag: NDArray[np.complex64]
    long_lag: NDArray[np.complex64]
    noise: NDArray[np.float32]
    """The power that is uncorrelated between adjacent chirps. A strong echo raises it, even a stationary one."""
    clutter_power: NDArray[np.float32]
    """The power of the subtracted clutter."""
    long_lag_chirps: int
    m_s_per_rad: float

    def estimate_velocity_m_s(self, bins: int | NDArray[np.float32]) -> float:
        """`bins` is one bin index, or a weight for each bin. The velocity is positive away from the radar."""
        if isinstance(bins, int):
            unit_lag, long_lag = self.unit_lag.item(bins), self.long_lag.item(bins)
        else:
            unit_lag, long_lag = complex(self.unit_lag.dot(bins)), complex(self.long_lag.dot(bins))
        coarse_rad = phase(unit_lag)
        residual_rad = phase(long_lag * rect(1, -coarse_rad * self.long_lag_chirps))
        return (coarse_rad + residual_rad / self.long_lag_chirps) * self.m_s_per_rad


class PulsePairEstimator:
    def __init__(self, shape: tuple[int, int, int], period_s: float, wavelength_m: float) -> None:
        """`shape` is that of the echoes: (range, antenna, chirp)."""
        bin_count, self._antenna_count, chirp_count = shape
        self._body_filter = BodyFilter(self._antenna_count, bin_count)
        self._noise_power = inf
        self._long_lag_chirps = max(1, min(round(LONG_LAG_S / period_s), chirp_count // 4))
        self._m_s_per_rad = wavelength_m / (4 * pi * period_s)
        self._complete_weights = _compute_weights(np.ones(chirp_count, np.float32), self._antenna_count)
        self._clutter: Echoes | None = None

    def update(self, echo: Echoes, received_mask: NDArray[np.bool_] | None) -> tuple[Echoes, Autocorrelation]:
        """Return `echo` without clutter and body, and its autocorrelation. `received_mask` is None if none is lost."""
        mean_weights, pair_weights, pair_count = (
            self._complete_weights
            if received_mask is None
            else _compute_weights(received_mask.astype(np.float32), self._antenna_count)
        )
        bin_count, antenna_count, chirp_count = echo.shape
        mean = echo.reshape(-1, chirp_count).dot(mean_weights).reshape(bin_count, antenna_count, 1)
        previous_clutter = mean if self._clutter is None else self._clutter
        clutter_step = CLUTTER_SMOOTHING_FACTOR * (mean - previous_clutter)
        self._clutter = previous_clutter + clutter_step
        # The previous clutter estimate would bias a slow hand's speed low and the updated one high, so their mean is
        # used.
        moving = echo - (previous_clutter + 0.5 * clutter_step)
        if received_mask is not None:
            moving *= received_mask
        moving = self._body_filter.filter_burst(mean, moving, self._noise_power, self._long_lag_chirps)
        unit_lag = correlate_chirps(moving, 1) / pair_count
        long_lag = correlate_chirps(moving, self._long_lag_chirps) / pair_count
        power = np.square(moving.reshape(bin_count, -1).view(np.float32)).dot(pair_weights)
        # The samples are integers, so the noise is at least 1.
        noise = np.maximum(power - np.abs(unit_lag), 1)
        self._noise_power = min(noise.tolist())
        clutter = self._body_filter.attenuate_body(self._clutter)[..., 0]
        clutter_power = np.vecdot(clutter, clutter).real
        return moving, Autocorrelation(
            unit_lag, long_lag, noise, clutter_power, self._long_lag_chirps, self._m_s_per_rad
        )


def _compute_weights(received: NDArray[np.float32], antenna_count: int) -> tuple[Echoes, NDArray[np.float32], float]:
    """Return the weights for a mean over chirps and for a mean over adjacent pairs, and the number of pairs.

    The second has an entry for the real and the imaginary part of each antenna's chirps.
    """
    pairs = received[1:] * received[:-1]
    pair_count = max(float(pairs.sum()), 1.0)
    pair_weights = (np.pad(pairs, (0, 1)) + np.pad(pairs, (1, 0))) * np.float32(0.5 / pair_count)
    return (received / received.sum()).astype(np.complex64), np.tile(pair_weights.repeat(2), antenna_count), pair_count
