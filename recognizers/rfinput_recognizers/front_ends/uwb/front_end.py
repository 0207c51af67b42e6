"""The front end for one impulse radar at close range to the hand."""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from rfinput.contracts import Calibration, FrontEnd, Prompt
from rfinput.errors import CalibrationError
from rfinput.observations import Channel, Features, Observation, Stage
from rfinput.samples import Floats, Kind, Measurement, RangeFrame, Sample
from rfinput.settings import Settings
from rfinput_recognizers.channels.uwb import HAND_CHANNELS, RANGE_M, Echoes
from rfinput_recognizers.dsp.smoothing import compute_smoothing_factor
from rfinput_recognizers.front_ends.range_frames import JITTER_POWER_RATIO, RangeFramesFrontEnd
from rfinput_recognizers.front_ends.uwb.clutter_filter import ClutterFilter

# At shorter ranges antenna coupling masks the hand; at longer ones the fingers' echo is below the noise.
REACH_M = (0.1, 0.55)
# The expected deviation of the hand's range from its calibrated value.
ZONE_MARGIN_M = 0.13
# The power in each bin is averaged over about the time that it takes to raise a finger.
SMOOTHING_S = 0.25
# Noise alone does not exceed this multiple of the noise floor.
MIN_SNR = 8.0
# A hand does not stay motionless for this long, so the echo is then that of the empty room.
EMPTY_ROOM_S = 1.5
_NOISE_QUANTILE_INDEX = len(RANGE_M) // 6
_CHANNEL_INDICES = np.zeros(len(RANGE_M), np.int64)


class UwbFrontEnd(FrontEnd):
    kind = Kind.RANGE_FRAMES
    gives_contacts = False

    def __init__(self, settings: Settings, *, with_features: bool) -> None:
        near_m, far_m = settings.numbers("hand_m", REACH_M, *REACH_M)
        if far_m - near_m < 0.05:
            settings.fail("hand_m", f"the far limit {far_m:g} must exceed the near limit {near_m:g} by at least 0.05 m")
        self._zone_bins = np.flatnonzero((near_m <= RANGE_M) & (far_m >= RANGE_M)).tolist()
        self._min_amplitude = settings.number("faintest_echo", 0.0, 0.0)
        self._generic_front_end = RangeFramesFrontEnd(Settings(), with_features=with_features)
        self._channels: tuple[Channel, ...] = ()
        self._frame: RangeFrame | None = None
        self._clutter_filter: ClutterFilter | None = None
        self._power = np.zeros(len(RANGE_M))
        self._room_echo, self._last_hand_t = np.zeros(len(RANGE_M), np.complex128), 0.0
        self._hand: tuple[float, float] | None = None
        """The hand's range in metres, and the amplitude of its moving echo."""

    def observe(self, sample: Sample) -> Observation:
        if not isinstance(sample, RangeFrame) or not len(sample.echo):
            return Observation(sample.t, fresh=False)
        self._frame = sample
        if self._clutter_filter is None or not self._clutter_filter.is_continued_by(sample):
            self._clutter_filter, self._power = ClutterFilter(sample), np.zeros(len(RANGE_M))
        moving = self._clutter_filter.update(sample)
        smoothing_factor = compute_smoothing_factor(self._clutter_filter.step_s, SMOOTHING_S)
        self._power += smoothing_factor * (np.abs(moving) ** 2 - self._power)
        self._hand = self._find_hand(self._clutter_filter.echo)
        baseband_frame = RangeFrame(sample.t, _CHANNEL_INDICES, RANGE_M, self._clutter_filter.echo)
        generic_features = self._generic_front_end.observe(baseband_frame).features
        if generic_features is None:
            # While the radar settles, its frames are the only available estimate of the room's echo.
            self._room_echo, self._last_hand_t = self._clutter_filter.echo, sample.t
            return Observation(sample.t)
        if self._hand:
            self._last_hand_t = sample.t
        elif sample.t - self._last_hand_t > EMPTY_ROOM_S:
            self._room_echo = self._clutter_filter.echo
        self._channels = self._channels or generic_features.channels + HAND_CHANNELS
        foreground = self._clutter_filter.echo - self._room_echo
        values = np.concatenate(
            [generic_features.values, [self._hand is not None], moving.view(float), foreground.view(float)]
        )
        return Observation(sample.t, features=Features(self._channels, values, generic_features.movement))

    def _find_hand(self, echo: Echoes) -> tuple[float, float] | None:
        """Find the highest local maximum of the moving power in the zone, which excludes a distant body's flank."""
        # For so few values plain Python is faster than NumPy, and this runs for every frame while idle.
        power, best_bin = self._power.tolist(), None
        noise = sorted(power)[_NOISE_QUANTILE_INDEX]
        threshold = max(MIN_SNR * noise, self._min_amplitude**2)
        for bin in self._zone_bins:
            is_peak = power[bin] > threshold and power[bin - 1] <= power[bin] >= power[bin + 1]
            # The radar's jitter makes strong clutter appear to move.
            if is_peak and power[bin] > MIN_SNR * (noise + JITTER_POWER_RATIO * abs(echo[bin]) ** 2):
                best_bin, threshold = bin, power[bin]
        return None if best_bin is None else (float(RANGE_M[best_bin]), sqrt(threshold))

    def calibration(self) -> Calibration:
        rest_detections = _detect_hands(
            (yield Prompt("Sit as you usually do, with your hands away from the radar", 3.0, "rest"))
        )
        text = "Hold a fist 20 to 40 cm in front of the radar, and raise all five fingers one by one"
        count_detections = _detect_hands((yield Prompt(text, 4.0, "five_fingers")))
        valid_detections = count_detections[count_detections[:, 1] > 0]
        if len(valid_detections) <= len(count_detections) / 4:
            raise CalibrationError("no hand was seen; hold it 20 to 40 cm in front of the radar, and try again")
        hand_m, finger_amplitude = np.median(valid_detections, axis=0)
        rest_amplitude = float(np.median(rest_detections[:, 1])) if len(rest_detections) else 0.0
        if finger_amplitude < 2 * rest_amplitude:
            raise CalibrationError("something else moves as much as your hand; clear the space in front of the radar")
        zone_m = np.clip([hand_m - ZONE_MARGIN_M, hand_m + ZONE_MARGIN_M], *REACH_M)
        # At the far end of the zone and at a bad angle, a finger's amplitude is a fraction of the calibrated one.
        return {
            "hand_m": zone_m.round(2).tolist(),
            "faintest_echo": float(f"{max(finger_amplitude / 10, rest_amplitude):.2g}"),
        }

    def stages(self) -> Sequence[Stage]:
        if self._frame is None or self._clutter_filter is None:
            return ()
        frame, clutter_filter = self._frame, self._clutter_filter
        frame_extent = (0.0, 1.0, float(frame.range_m[0]), float(frame.range_m[-1]))
        baseband_extent, axes = (0.0, 1.0, float(RANGE_M[0]), float(RANGE_M[-1])), ("time (s)", "range (m)")
        moving = np.abs(clutter_filter.moving)
        return (
            Stage("frame", "profile", np.abs(frame.echo[frame.channel == frame.channel[0]]), axes, frame_extent),
            Stage("baseband within reach", "profile", np.abs(clutter_filter.echo), axes, baseband_extent),
            Stage("after the loopback filter", "profile", moving, axes, baseband_extent),
            Stage("normalised", "profile", moving / (np.sqrt(self._power.mean()) + 1e-30), axes, baseband_extent),
            Stage("hand", "curves", np.array([self._hand[0] if self._hand else np.nan]), axes),
        )


def _detect_hands(measurements: Sequence[Measurement]) -> Floats:
    """Return the detected range and amplitude within `REACH_M` for each frame, or zeros if nothing is detected."""
    front_end, detections = UwbFrontEnd(Settings(), with_features=False), []
    for sample in measurements:
        front_end.observe(sample)
        detections.append(front_end._hand or (0.0, 0.0))
    return np.array(detections).reshape(-1, 2)
