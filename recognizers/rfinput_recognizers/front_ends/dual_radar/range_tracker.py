"""Tracks the hand's range from one radar.

A range bin is about as large as a character, and the echo's peak wanders along the arm. So the displacement is
integrated from the phase velocity, which is accurate to millimetres. The echo's leading edge only positions the gate.
"""

from math import inf, log, sqrt
from typing import NamedTuple

import numpy as np

from rfinput.samples import AdcFrame
from rfinput_recognizers.blas import limit_to_one_thread
from rfinput_recognizers.front_ends.dual_radar.spectrum import RangeDoppler, Spectrum

# Power ratios over the noise of the same range bin, to start a track and to keep it. Beside strong clutter the noise is
# oscillator phase noise, common to all receivers, and its highest peak is then about 5.
DETECTION_SNR = 20.0
TRACKING_SNR = 12.0
# An echo below this fraction of the strongest moving echo may be a side lobe of it.
SIDE_LOBE_FRACTION = 0.002
# An echo's leading edge is where it reaches `EDGE_FRACTION` of the maximum of the next `EDGE_BINS`. The FFT window
# moves that edge `EDGE_OFFSET_BINS` toward the radar.
EDGE_FRACTION = 0.01
EDGE_BINS = 4
EDGE_OFFSET_BINS = 1.4
# The first limit covers breathing and swaying, and the second a body that leans.
MAX_BREATHING_SPEED_M_S = 0.025
MAX_LEANING_SPEED_M_S = 0.12
HAND_DEPTH_M = 0.12
# A hand cannot reach this speed from rest in one frame; a refined velocity that is off by one phase cycle can.
MAX_ONSET_SPEED_M_S = 0.4
# The leading edge of a moving hand's echo is this far beyond the hand in about 1% of slow frames.
MAX_EDGE_OFFSET_M = 0.07
# The phase gives a velocity above this single-chirp SNR, with an error of up to `VELOCITY_NOISE_M_S` / sqrt(SNR). A
# speed below that error plus `TREMOR_M_S` is set to zero, since integrating it would drift.
MIN_VELOCITY_SNR = 0.6
VELOCITY_NOISE_M_S = 0.015
TREMOR_M_S = 0.004
# The gate is centred just in front of the fingers, away from the forearm and the body.
GATE_LEAD_M = 0.1
GATE_WIDTH_M = 0.07
# Above this single-chirp SNR, the range bins in the gate have equal weight regardless of their power.
GATE_SATURATION_SNR = 0.7
# The range of the leading edge is averaged over this much of the hand's travel.
EDGE_AVERAGING_M = 0.3
REACQUISITION_FRAMES = 3
MAX_GAP_S = 0.15
# The tremor of a resting hand is detected in most frames, but not in all.
TRACK_TIMEOUT_S = 0.6


class Echo(NamedTuple):
    range_m: float
    speed_m_s: float


class RangeTracker:
    def __init__(self, min_range_m: float, max_range_m: float) -> None:
        self._min_range_m, self._max_range_m = min_range_m, max_range_m
        self._spectrum: Spectrum | None = None
        self.t = -inf
        """The time of the last usable frame."""
        self.echo: Echo | None = None
        self.range_m: float | None = None
        """Accurate to a few centimetres. It jumps when the hand is reacquired."""
        self.velocity_m_s = 0.0
        self._measured_m_s = 0.0
        self._displacement_m = 0.0
        self._last_detection_t = -inf
        self._averaged_travel_m = 0.0
        self._outlier_count = 0
        self.has_moved = False
        """Whether the speed has exceeded `MAX_BREATHING_SPEED_M_S` since the hand was acquired."""

    def get_displacement_m(self, t: float) -> float:
        """Return the integrated radial displacement at `t`, positive away. It is continuous across reacquisitions."""
        return self._displacement_m + self.velocity_m_s * min(t - self.t, MAX_GAP_S)

    def start_track(self, range_m: float, t: float) -> None:
        """Start a track at a known range, without a detection."""
        self.range_m, self.t, self._last_detection_t = range_m, t, t
        self._averaged_travel_m, self.has_moved = EDGE_AVERAGING_M, True

    def update(self, frame: AdcFrame) -> None:
        if self._spectrum is None or not self._spectrum.is_compatible(frame):
            self._spectrum = Spectrum(frame, self._min_range_m, self._max_range_m)
        with limit_to_one_thread():
            range_doppler = self._spectrum.compute_range_doppler(frame)
        if range_doppler is None:
            return
        step_s, self.t = frame.t - self.t, frame.t
        if step_s > MAX_GAP_S or frame.t - self._last_detection_t > TRACK_TIMEOUT_S:
            self.range_m, self.velocity_m_s, step_s = None, 0.0, 0.0
        echo = self.echo = _find_nearest_echo(range_doppler, self._min_range_m, self._max_range_m)
        if echo and (self.range_m is None or self._check_reacquisition(echo, self.range_m)):
            self.range_m, self._last_detection_t = echo.range_m, frame.t
            self._averaged_travel_m, self._outlier_count, self.has_moved = 0.0, 0, False
        if self.range_m is not None:
            self.range_m = self._advance_track(self.range_m, range_doppler, step_s)

    def _check_reacquisition(self, echo: Echo, range_m: float) -> bool:
        offset_m = echo.range_m - range_m
        if offset_m < 0 and not self.has_moved:
            return True
        min_speed_m_s = MAX_LEANING_SPEED_M_S if offset_m > 0 else MAX_BREATHING_SPEED_M_S
        is_outlier = abs(offset_m) > HAND_DEPTH_M and echo.speed_m_s > min_speed_m_s
        self._outlier_count = self._outlier_count + 1 if is_outlier else 0
        return self._outlier_count >= REACQUISITION_FRAMES

    def _measure_velocity_m_s(self, range_m: float, range_doppler: RangeDoppler) -> float:
        autocorrelation = range_doppler.autocorrelation
        window = np.exp(np.square(range_doppler.ranges_m - (range_m - GATE_LEAD_M)) * (-0.5 / GATE_WIDTH_M**2))
        # The oscillator's phase drifts between bursts, so some clutter remains and would bias the speed low.
        power = np.abs(autocorrelation.unit_lag) + autocorrelation.clutter_power
        gate = (window / (power + GATE_SATURATION_SNR * autocorrelation.noise)).astype(np.float32)
        snr = abs(complex(autocorrelation.unit_lag.dot(gate))) / max(float(autocorrelation.noise.dot(gate)), 1e-30)
        if snr <= MIN_VELOCITY_SNR:
            return 0.0
        velocity_m_s = autocorrelation.estimate_velocity_m_s(gate)
        # When the hand rests, the only movement in the gate is leakage from a swaying body behind it.
        echo = self.echo
        if (
            echo
            and echo.range_m > range_m + MAX_EDGE_OFFSET_M
            and max(echo.speed_m_s, abs(velocity_m_s)) < MAX_BREATHING_SPEED_M_S
        ):
            return 0.0
        return velocity_m_s if abs(velocity_m_s) > TREMOR_M_S + VELOCITY_NOISE_M_S / sqrt(snr) else 0.0

    def _advance_track(self, range_m: float, range_doppler: RangeDoppler, step_s: float) -> float | None:
        echo = self.echo if self.echo and abs(self.echo.range_m - range_m) <= HAND_DEPTH_M else None
        is_detected = range_doppler.peak_power > TRACKING_SNR * range_doppler.autocorrelation.noise
        centre_m = range_m + HAND_DEPTH_M / 2
        if any(abs(bin_m - centre_m) < HAND_DEPTH_M for bin_m in range_doppler.ranges_m[is_detected].tolist()):
            self._last_detection_t = self.t
        previous_m_s, self._measured_m_s = self._measured_m_s, self._measure_velocity_m_s(range_m, range_doppler)
        # Tremor can resemble slow movement in one frame, but seldom in two successive frames with the same sign.
        is_onset = (
            previous_m_s * self._measured_m_s > 0
            or MAX_LEANING_SPEED_M_S < abs(self._measured_m_s) < MAX_ONSET_SPEED_M_S
        )
        is_confirmed = self.velocity_m_s or is_onset
        velocity_m_s = self._measured_m_s if is_confirmed else 0.0
        self.has_moved |= abs(velocity_m_s) > MAX_BREATHING_SPEED_M_S
        # Slow movement may be breathing, so it is ignored until this track has moved faster.
        if not self.has_moved:
            velocity_m_s = 0.0
        moved_m, self.velocity_m_s = (self.velocity_m_s + velocity_m_s) / 2 * step_s, velocity_m_s
        self._displacement_m += moved_m
        range_m += moved_m
        if echo and moved_m and echo.speed_m_s > MAX_BREATHING_SPEED_M_S:
            self._averaged_travel_m = min(self._averaged_travel_m + abs(moved_m), EDGE_AVERAGING_M)
            range_m += (echo.range_m - range_m) * min(abs(moved_m) / self._averaged_travel_m, 1)
        if self._min_range_m <= range_m <= self._max_range_m:
            return range_m
        self.velocity_m_s = 0.0
        return None


def _find_nearest_echo(range_doppler: RangeDoppler, min_range_m: float, max_range_m: float) -> Echo | None:
    """The fingers are the nearest moving reflector."""
    powers = range_doppler.peak_power.tolist()
    noise = range_doppler.autocorrelation.noise.tolist()
    ranges_m = range_doppler.ranges_m.tolist()
    side_lobe_level = SIDE_LOBE_FRACTION * max(powers)
    for index in range(1, len(powers) - 1):
        threshold = max(
            DETECTION_SNR * noise[index], side_lobe_level, EDGE_FRACTION * max(powers[index : index + EDGE_BINS])
        )
        if powers[index - 1] <= threshold < powers[index]:
            fractional_bins = log(powers[index] / threshold) / log(powers[index] / (powers[index - 1] + 1e-9))
            range_m = ranges_m[index] + (EDGE_OFFSET_BINS - fractional_bins) * (ranges_m[1] - ranges_m[0])
            speed_m_s = abs(
                range_doppler.autocorrelation.estimate_velocity_m_s(
                    index + 1 if powers[index + 1] > powers[index] else index
                )
            )
            return Echo(range_m, speed_m_s) if min_range_m <= range_m <= max_range_m else None
    return None
