"""Tracks the ranges of five tags from three antennas in one Kalman filter.

A phase gives a range only modulo 8 cm, and a fast hand moves farther than that between two reads of one tag. But the
fingers move together and the antennas have similar lines of sight, so each read also updates the other 14 links. The
filter is implemented here because it resolves each read's multiple of pi during the update.
"""

from collections.abc import Sequence
from math import exp, inf, pi, remainder, sumprod

import numpy as np

from rfinput.samples import LIGHT_M_S, Floats
from rfinput_recognizers.channels.glove import FINGER_COUNT
from rfinput_recognizers.tag_cleaning.baseline import HALF_BAND_MHZ
from rfinput_recognizers.tag_cleaning.cleaner import CleanRead

ANTENNA_COUNT = 3
LINK_COUNT = FINGER_COUNT * ANTENNA_COUNT
PHASE, RATE, TILT = (slice(block * LINK_COUNT, (block + 1) * LINK_COUNT) for block in range(3))
"""The state's blocks, each by finger, then antenna: the phase at mid-band, its rate, and its slope over the band."""


def _build_covariance(hand: float, antenna: float, finger: float, link: float) -> Floats:
    """Build a link covariance from the variances shared by all links, by one antenna, by one finger, and by none."""
    finger_blocks = np.kron(np.eye(FINGER_COUNT), finger + link * np.eye(ANTENNA_COUNT))
    return np.asarray(
        hand + finger_blocks + np.kron(np.ones((FINGER_COUNT, FINGER_COUNT)), antenna * np.eye(ANTENNA_COUNT))
    )


# In rad^2/s^3; 1 m is 38 rad. Tuned for the fewest cycle slips on simulated gestures at 200 reads per second.
_PROCESS_NOISE = _build_covariance(hand=800, antenna=100, finger=180, link=2)
# The process noise grows with speed from this fraction, so that a resting hand is tracked with less noise.
_REST_NOISE_FRACTION, _FULL_NOISE_RAD_S = 0.15, 5.0
# The same for movement across the line of sight, which appears only as rate differences between antennas.
_LATERAL_PROCESS_NOISE = _build_covariance(hand=0, antenna=3000, finger=0, link=0)
_LATERAL_FULL_NOISE_RAD_S = 4.0
_RATE_DECAY_S = 0.09
# Multipath tilts the phase over the band, depending on the position. In rad^2 for each radian travelled.
_TILT_PROCESS_NOISE = _build_covariance(hand=0.001, antenna=0.001, finger=0.0005, link=0.001)
# Below `_WEAK_DBM`, receiver noise exceeds the residual error of frequency hopping.
_NOISE_RAD2, _WEAK_DBM = 0.09**2, -62.0
_INITIAL_COVARIANCES = (
    _build_covariance(4, 1, 1, 0.1),
    _build_covariance(25, 1, 2, 0.1),
    _build_covariance(0.03, 0.01, 0.01, 0.01),
)
# The fingers are close together, so a link that differs this much from the others' prediction has slipped by pi.
_SLIP_RAD = 2.0


def _compute_measurement_variance(rssi_dbm: float) -> float:
    return float(_NOISE_RAD2 * (1 + 10 ** (min(_WEAK_DBM - rssi_dbm, 30) / 10)))


class RangeKalmanFilter:
    def __init__(self, centre_mhz: float) -> None:
        self.metres_per_rad = LIGHT_M_S / (4e6 * pi * centre_mhz)
        self._relative_half_band = HALF_BAND_MHZ / centre_mhz
        self._t = -inf
        self._state = np.zeros(3 * LINK_COUNT)
        self._covariance = np.zeros((3 * LINK_COUNT, 3 * LINK_COUNT))
        for block, covariance in zip((PHASE, RATE, TILT), _INITIAL_COVARIANCES, strict=True):
            self._covariance[block, block] = covariance

    @property
    def range_offsets_m(self) -> Floats:
        """The ranges relative to the calibration, with shape (finger, antenna), modulo a quarter wavelength."""
        return self._state[PHASE].reshape(FINGER_COUNT, ANTENNA_COUNT) * -self.metres_per_rad

    def update(self, t: float, reads: Sequence[tuple[CleanRead, float]]) -> None:
        """`reads` has the reads since the last call, up to `t`, each with its RSSI in dBm."""
        if self._t > -inf:
            self._predict_state(t - self._t)
        self._t = t
        rows = np.zeros((len(reads), 3, LINK_COUNT))
        for row, (read, _) in zip(rows, reads, strict=True):
            row[:, read.link] = 1 + self._relative_half_band * read.band_position, read.t - t, read.band_position
        measurement_matrix = rows.reshape(len(reads), -1)
        cross_covariance = measurement_matrix @ self._covariance
        innovation_covariance = cross_covariance @ measurement_matrix.T
        innovation_covariance.flat[:: len(reads) + 1] += [
            _compute_measurement_variance(rssi_dbm) for _, rssi_dbm in reads
        ]
        cholesky_factor = np.linalg.cholesky(innovation_covariance)
        # Each read's multiple of pi is resolved conditionally on the earlier reads, by forward substitution.
        innovations: list[float] = []
        expected_phases = (measurement_matrix @ self._state).tolist()
        for (read, _), expected, factor_row in zip(reads, expected_phases, cholesky_factor.tolist(), strict=True):
            correction = sumprod(factor_row[: len(innovations)], innovations)
            innovations.append(remainder(read.phase_rad - expected - correction, pi) / factor_row[len(innovations)])
        gains = np.linalg.inv(cholesky_factor) @ cross_covariance
        self._state += innovations @ gains
        self._covariance -= gains.T @ gains
        self._correct_cycle_slips()

    def _predict_state(self, step_s: float) -> None:
        state, covariance, decay = self._state, self._covariance, exp(-step_s / _RATE_DECAY_S)
        rates = state[RATE].tolist()
        speed = sum(map(abs, rates)) / LINK_COUNT
        antenna_rates = [sum(rates[antenna::ANTENNA_COUNT]) / FINGER_COUNT for antenna in range(ANTENNA_COUNT)]
        mean_rate = sum(antenna_rates) / ANTENNA_COUNT
        lateral_rad2_s2 = sumprod(antenna_rates, antenna_rates) / ANTENNA_COUNT - mean_rate**2
        process_noise = step_s * min(_REST_NOISE_FRACTION + speed / _FULL_NOISE_RAD_S, 1) * _PROCESS_NOISE
        process_noise += step_s * min(lateral_rad2_s2 / _LATERAL_FULL_NOISE_RAD_S**2, 1) * _LATERAL_PROCESS_NOISE
        for rows in (state, covariance, covariance.T):
            rows[PHASE] += _RATE_DECAY_S * (1 - decay) * rows[RATE]
            rows[RATE] *= decay
        covariance[PHASE, PHASE] += process_noise * (step_s**2 / 3)
        covariance[PHASE, RATE] += process_noise * step_s
        covariance[RATE, RATE] += process_noise
        covariance[TILT, TILT] += _TILT_PROCESS_NOISE * (speed * step_s)
        # Symmetrizing also splits the PHASE, RATE term above between the two off-diagonal blocks.
        self._covariance = (covariance + covariance.T) / 2

    def _correct_cycle_slips(self) -> None:
        phase = self._state[PHASE].reshape(FINGER_COUNT, ANTENNA_COUNT)
        relative_phase = phase - np.sort(phase, axis=0)[FINGER_COUNT // 2]
        residuals = relative_phase - np.sort(relative_phase, axis=1)[:, ANTENNA_COUNT // 2, None]
        phase -= np.trunc(residuals / _SLIP_RAD).clip(-1, 1) * pi
