"""Withholds a stroke that a hand makes as it comes into view, until the hand's next movement shows what it was.

The network has no context at that time, so reaching in, or a task that is already under way, looks like a gesture.
After a gesture, though, the hand stops or leaves. The entry lasts until a brief rest, and for at most MAX_ENTRY_S.

WAITING --the network sees a stroke that started during the entry--> WITHHOLDING (the most probable one is kept)
WAITING --the hand holds still or is lost, or no such stroke can be reported any more--> OPEN
WITHHOLDING --the hand holds still or is lost--> OPEN (the stroke is passed on)
WITHHOLDING --MAX_WITHHOLDING_S, or a later stroke is more probable--> OPEN (the stroke is discarded)
"""

from collections import deque
from enum import Enum, auto
from math import dist

from rfinput_recognizers.detector.classes import CLASSES, NO_GESTURE, TAP
from rfinput_recognizers.detector.frames import FRAME_S
from rfinput_recognizers.detector.network import FrameOutput
from rfinput_recognizers.dsp.interpolation import interpolate_values

MAX_ENTRY_S = 2.0
REST_FRAMES, REST_RADIUS_M = 6, 0.005
# Longer than the stops within a manual task.
HOLD_FRAMES, HOLD_RADIUS_M = 16, 0.015
# Longer than a tracker's dropouts.
LOSS_S = 0.3
# Time for a hold and a slow return stroke.
MAX_WITHHOLDING_S = 2.5
# The network's estimate of a stroke's start may be early by this much.
START_MARGIN_S = 0.2
# Below this the network's estimates of a stroke's start and end are arbitrary.
MIN_STROKE_PROBABILITY = 0.02
# Without smoothing, the hand of a noisy sensor would never be at rest.
SMOOTHING_FACTOR = 0.35
# A late click would land elsewhere, so a tap is never withheld.
_IS_STROKE = [name not in (TAP, NO_GESTURE) for name in CLASSES]


class State(Enum):
    WAITING = auto()
    WITHHOLDING = auto()
    OPEN = auto()


class EntryGate:
    def __init__(self, first_t: float, time_scale: float) -> None:
        self._time_scale = time_scale
        self._entry_end_t = first_t + MAX_ENTRY_S * time_scale
        self._centres_m: deque[list[float]] = deque(maxlen=HOLD_FRAMES + 1)
        self._withheld, self._withheld_probability = FrameOutput([], first_t, first_t), MIN_STROKE_PROBABILITY
        self._state = State.WAITING

    @property
    def is_open(self) -> bool:
        return self._state is State.OPEN

    def filter_output(self, t: float, output: FrameOutput, centre_m: list[float], age_s: float) -> FrameOutput:
        """Return what to report instead of `output`. `age_s` is the time since `centre_m` was measured."""
        centres_m = self._centres_m
        centres_m.append(interpolate_values(centres_m[-1], centre_m, SMOOTHING_FACTOR) if centres_m else centre_m)
        if age_s < FRAME_S and self._is_still(REST_FRAMES, REST_RADIUS_M):
            self._entry_end_t = min(self._entry_end_t, t - START_MARGIN_S * self._time_scale)
        pairs = list(zip(output.probabilities, _IS_STROKE, strict=True))
        probability = max(value for value, is_stroke in pairs if is_stroke)
        is_in_entry = output.start_t < self._entry_end_t
        if probability > self._withheld_probability and is_in_entry:
            self._state, self._withheld, self._withheld_probability = State.WITHHOLDING, output, probability
        is_withholding = self._state is State.WITHHOLDING
        if age_s > LOSS_S or self._is_still(HOLD_FRAMES, HOLD_RADIUS_M):
            self._state = State.OPEN
            return self._withheld if is_withholding else output
        # A stroke that starts at the end of the entry takes time itself, before the network can report it.
        stroke_end_t = self._withheld.end_t if is_withholding else self._entry_end_t
        is_superseded = is_withholding and probability > self._withheld_probability
        if is_superseded or t - stroke_end_t > MAX_WITHHOLDING_S * self._time_scale:
            self._state = State.OPEN
        if is_in_entry:
            return output._replace(probabilities=[0.0 if is_stroke else value for value, is_stroke in pairs])
        return output

    def _is_still(self, frame_count: int, radius_m: float) -> bool:
        centres_m = list(self._centres_m)[-frame_count - 1 :]
        return len(centres_m) > frame_count and all(dist(centre_m, centres_m[-1]) < radius_m for centre_m in centres_m)
