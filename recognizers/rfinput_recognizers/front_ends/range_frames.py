"""The generic front end for a radar that reports echo against range, in any unit, on any number of channels."""

from math import log

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rfinput.contracts import FrontEnd
from rfinput.observations import Features, Observation, Quantity, View
from rfinput.samples import Floats, Kind, RangeFrame, Sample
from rfinput.settings import Settings
from rfinput_recognizers.dsp.smoothing import compute_smoothing_factor

# A radar's gain and phase jump in its first frames.
SETTLING_FRAMES = 3
# The time constant of the clutter estimate. It is short enough to need no warm-up and to follow any drift.
CLUTTER_S = 0.03
# After a longer gap the radar has probably been restarted.
MAX_GAP_S = 1.0
MAX_ZONES = 32
# Most range bins contain no movement, so the lower quartile of the power is the noise floor.
NOISE_QUANTILE = 0.25
# Real samples are near zero far more often than complex ones, so their lower quartile is lower by this factor.
REAL_NOISE_CORRECTION = 2.8
JITTER_POWER_RATIO = 1e-5
# The power of a person who stands still and breathes stays below this multiple of the noise.
REST_SNR = 4.0
# In a noisier scene, as beside a fan, the rest level slowly rises to this multiple of the lowest recent level.
REST_LEVEL_FACTOR = 1.6
LEVEL_SMOOTHING_S = 0.3
REST_RISE_PER_S = 0.05
# The smallest gesture, in seconds times the log of the power over the rest level.
MIN_GESTURE_MOVEMENT = 0.2

_POWER = Quantity("power", 0.3, {View.LEVEL: 2.0, View.MEAN: 0.7})
_RANGE = Quantity("range", 0.03, {View.SHAPE: 0.7})
_DOPPLER = Quantity("doppler", 0.1, {View.LEVEL: 1.0, View.MEAN: 0.7})
_BEARING = Quantity("bearing", 0.05, {View.LEVEL: 2.0, View.MEAN: 1.0})
_ZONE_FRACTION = Quantity("share at", 0.02, {View.MEAN: 1.0, View.LEVEL: 0.5}, absent=0.0)
_EPSILON = 1e-30

Echo = NDArray[np.complex128]


class _FeatureExtractor:
    """Extracts features from successive frames that have the same channels and range bins."""

    def __init__(self, frame: RangeFrame) -> None:
        self._last_frame = frame
        self._frame_count = 1
        self._recent_level = self._rest_level = log(REST_SNR)
        self._clutter = frame.echo
        self._moving = np.zeros_like(frame.echo)
        names, self._channel_indices = np.unique(frame.channel, return_inverse=True)
        ranges_m, range_indices = np.unique(frame.range_m, return_inverse=True)
        zone_count = min(MAX_ZONES, len(ranges_m))
        self._zone_indices = range_indices * zone_count // len(ranges_m)
        # Phases can be compared between channels only if all channels have the same bins.
        self._row_count = len(names) if len(names) * len(ranges_m) == len(frame.echo) else 1
        paired_names = names if self._row_count > 1 else names[:0]
        self._channels = (
            *_POWER.channels(names),
            *_RANGE.channels(),
            *_DOPPLER.channels(("cos", "sin")),
            *_BEARING.channels(f"{name} {part}" for name in paired_names for part in ("cos", "sin")),
            *_ZONE_FRACTION.channels(f"zone {zone}" for zone in range(zone_count)),
        )

    def is_continued_by(self, frame: RangeFrame) -> bool:
        last_frame = self._last_frame
        return (
            frame.t - last_frame.t < MAX_GAP_S
            and np.array_equal(frame.range_m, last_frame.range_m)
            and np.array_equal(frame.channel, last_frame.channel)
        )

    def extract_features(self, frame: RangeFrame) -> Features | None:
        step_s, self._last_frame = frame.t - self._last_frame.t, frame
        self._frame_count += 1
        if self._frame_count <= SETTLING_FRAMES + 1:
            self._clutter = frame.echo
            return None
        previous_moving, moving = self._moving, frame.echo - self._clutter
        self._moving, self._clutter = moving, self._clutter + compute_smoothing_factor(step_s, CLUTTER_S) * moving
        power = np.abs(moving) ** 2 + _EPSILON
        total_power = power.sum()
        previous_power = np.vdot(previous_moving, previous_moving).real + _EPSILON
        doppler = np.vdot(previous_moving, moving) / np.sqrt(total_power * previous_power)
        channel_power = np.asarray(np.bincount(self._channel_indices, power), dtype=float)
        values: list[ArrayLike] = [
            np.log(channel_power),
            [power @ frame.range_m / total_power, doppler.real, doppler.imag],
            self._compute_bearings(moving, channel_power),
            np.sqrt(np.bincount(self._zone_indices, power) / total_power),
        ]
        return Features(self._channels, np.concatenate(values), self._measure_movement(frame.echo, power, step_s))

    def _measure_movement(self, echo: Echo, power: Floats, step_s: float) -> float:
        quantile_index = int(NOISE_QUANTILE * len(power))
        correction = 1.0 if echo.imag.any() else REAL_NOISE_CORRECTION
        noise_floor = np.partition(power, quantile_index)[quantile_index] * correction
        level = log(np.mean(power / (noise_floor + JITTER_POWER_RATIO * np.abs(echo) ** 2)))
        self._recent_level += compute_smoothing_factor(step_s, LEVEL_SMOOTHING_S) * (level - self._recent_level)
        raised_level = min(self._rest_level + REST_RISE_PER_S * step_s, self._recent_level + log(REST_LEVEL_FACTOR))
        self._rest_level = max(raised_level, log(REST_SNR))
        return max(0.0, level - self._rest_level) * step_s / MIN_GESTURE_MOVEMENT

    def _compute_bearings(self, moving: Echo, channel_power: Floats) -> Floats:
        """Return the complex coherence of each channel with the previous one, as pairs of real and imaginary parts."""
        if self._row_count == 1:
            return np.empty(0)
        rows, previous_indices = moving.reshape(self._row_count, -1), np.arange(self._row_count) - 1
        coherence = np.vecdot(rows[previous_indices], rows) / np.sqrt(channel_power * channel_power[previous_indices])
        return np.asarray(coherence.view(np.float64))


class RangeFramesFrontEnd(FrontEnd):
    kind = Kind.RANGE_FRAMES
    gives_contacts = False

    def __init__(self, settings: Settings, *, with_features: bool) -> None:
        self._with_features = with_features
        self._extractor: _FeatureExtractor | None = None

    def observe(self, sample: Sample) -> Observation:
        if not isinstance(sample, RangeFrame) or not len(sample.echo):
            return Observation(sample.t, fresh=False)
        if self._extractor and self._extractor.is_continued_by(sample):
            return Observation(sample.t, features=self._extractor.extract_features(sample))
        self._extractor = _FeatureExtractor(sample) if self._with_features else None
        return Observation(sample.t)
