"""Clicks on a tap of the index finger, for a sensor that sees five fingertips."""

from math import inf

from rfinput.contracts import RecognizerSetup
from rfinput.observations import Observation
from rfinput_recognizers.detector.classes import TAP
from rfinput_recognizers.detector.detector import GestureDetector
from rfinput_recognizers.detector.frames import MAX_CONTACT_COUNT
from rfinput_recognizers.detector.stream import StreamConfig, get_shared_stream
from rfinput_recognizers.pointer.press_detector import RELEASE_HOLD_S, ButtonAction, ClickDecision

# The network's estimate of a tap's start may be late by this much.
START_MARGIN_S = 0.08
# A false click does more harm than a false gesture, and a missed tap is quickly repeated.
TAP_EXTRA_LOG_ODDS = 1.1


class TapDetector:
    def __init__(self, setup: RecognizerSetup) -> None:
        self._detector = GestureDetector(get_shared_stream(setup, StreamConfig()), [TAP], {}, TAP_EXTRA_LOG_ODDS)
        self.reset()

    def reset(self) -> None:
        self._detector.reset()
        self._clicked_t = -inf

    def update(self, observation: Observation) -> ClickDecision:
        if 0 < len(observation.contacts) < MAX_CONTACT_COUNT:
            return ClickDecision()
        for detection in self._detector.update(observation):
            if detection.is_confident:
                self._clicked_t = observation.t
                return ClickDecision(True, detection.start_t - START_MARGIN_S, ButtonAction.CLICK)
        # The finger's return would move the cursor off the clicked pixel.
        return ClickDecision(is_frozen=observation.t - self._clicked_t < RELEASE_HOLD_S)
