"""Converts one burst of ADC samples to a range-Doppler map of the moving reflectors.

Subtracting the mean removes clutter, but also most of a slow hand's echo: a writing hand stays within three Doppler
bins of zero. So each velocity's basis vector has its mean subtracted too, and is rescaled to unit energy. That recovers
as much of a slow hand's echo as one burst contains.
"""

from math import ceil, floor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rfinput.samples import LIGHT_M_S, AdcFrame, Floats
from rfinput_recognizers.front_ends.dual_radar.pulse_pair import Autocorrelation, PulsePairEstimator

MAX_SPEED_M_S = 2.4
# With this oversampling, a peak between two velocity steps loses less than 1 dB.
STEPS_PER_DOPPLER_BIN = 2
MIN_CHIRPS = 8


class RangeDoppler(NamedTuple):
    power: NDArray[np.float32]
    """Shape (velocity, range)."""
    velocities_m_s: Floats
    """Positive away from the radar."""
    ranges_m: Floats
    peak_power: NDArray[np.float32]
    """The maximum of `power` in each range bin."""
    autocorrelation: Autocorrelation


class Spectrum:
    """The range and Doppler transforms for one radar. They are DFT matrices, not FFTs, since few bins are needed."""

    def __init__(self, frame: AdcFrame, min_range_m: float, max_range_m: float) -> None:
        chirp_count, antenna_count, sample_count, _ = self._shape = frame.iq.shape
        chirp = self._chirp = frame.chirp
        # Extra bins on either side distinguish a peak from the flank of an echo outside the range limits.
        bins = np.arange(
            max(floor(min_range_m / frame.range_bin_m) - 2, 0),
            min(ceil(max_range_m / frame.range_bin_m) + 2, sample_count),
        )
        self._ranges_m = bins.astype(np.float64) * frame.range_bin_m
        window = np.hanning(sample_count + 2)[1:-1, None]
        basis = window * np.exp(-2j * np.pi * np.outer(np.arange(sample_count), bins) / sample_count)
        self._range_matrix = basis.T.astype(np.complex64, order="C")
        wavelength_m = LIGHT_M_S / (chirp.start_hz + chirp.slope_hz_s * sample_count / chirp.sample_rate_hz / 2)
        unambiguous_m_s = wavelength_m / (4 * chirp.period_s)
        # Chirps that are closer together than `MAX_SPEED_M_S` requires are summed in groups first.
        self._group_size = max(1, min(int(unambiguous_m_s / MAX_SPEED_M_S), chirp_count // (4 * MIN_CHIRPS)))
        times_s = np.arange(chirp_count // self._group_size) * self._group_size * chirp.period_s
        step_m_s = 2 * unambiguous_m_s / chirp_count / STEPS_PER_DOPPLER_BIN
        step_count = max(ceil(min(MAX_SPEED_M_S, unambiguous_m_s) / step_m_s), 2)
        # The half-step offset excludes zero velocity, whose basis vector is zero after mean subtraction.
        self._velocities_m_s = (np.arange(-step_count, step_count) + 0.5) * step_m_s
        basis = np.exp(-4j * np.pi * np.outer(self._velocities_m_s, times_s) / wavelength_m)
        self._doppler_basis = basis.astype(np.complex64)
        self._doppler_matrix = _remove_dc_response(basis).astype(np.complex64)
        self._echo_shape = len(bins), antenna_count, len(times_s)
        self._pulse_pair = PulsePairEstimator(self._echo_shape, self._group_size * chirp.period_s, wavelength_m)
        self._antenna_weights = np.ones(antenna_count, np.float32)

    def is_compatible(self, frame: AdcFrame) -> bool:
        return frame.chirp == self._chirp and frame.iq.shape == self._shape

    def compute_range_doppler(self, frame: AdcFrame) -> RangeDoppler | None:
        """Return None if too few chirps were received, or fewer than three bins are within the range limits."""
        bin_count, antenna_count, group_count = self._echo_shape
        group_size, received_mask = self._group_size, None
        received = frame.received[: group_count * group_size]
        if np.count_nonzero(received) < len(received):
            received_mask = np.logical_and.reduce(received.reshape(group_count, group_size), axis=1)
        received_count = group_count if received_mask is None else np.count_nonzero(received_mask)
        if received_count < max(MIN_CHIRPS, group_count // 4) or bin_count < 3:
            return None
        # With the chirps on the last axis, each step below is one product of contiguous matrices.
        chirps = frame.iq[: len(received)].swapaxes(0, 1)
        summed = chirps[:, ::group_size].astype(np.float32, order="C")
        for offset in range(1, group_size):
            summed += chirps[:, offset::group_size]
        echo = self._range_matrix.dot(summed.reshape(antenna_count * group_count, -1).view(np.complex64).T)
        moving, autocorrelation = self._pulse_pair.update(echo.reshape(self._echo_shape), received_mask)
        # The Doppler matrix has no DC response, so the clutter that `moving` lacks makes no difference.
        moving = moving.reshape(-1, group_count)
        doppler = (
            moving.dot(self._doppler_matrix.T)
            if received_mask is None
            else moving[:, received_mask].dot(_remove_dc_response(self._doppler_basis[:, received_mask]).T)
        )
        power = self._antenna_weights @ np.square(np.abs(doppler)).reshape(bin_count, antenna_count, -1)
        return RangeDoppler(power.T, self._velocities_m_s, self._ranges_m, power.max(axis=1), autocorrelation)


def _remove_dc_response(basis: NDArray[np.complexfloating]) -> NDArray[np.complexfloating]:
    centred = basis - basis.mean(axis=1, keepdims=True)
    scaled: NDArray[np.complexfloating] = centred * (1 / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9))
    return scaled
