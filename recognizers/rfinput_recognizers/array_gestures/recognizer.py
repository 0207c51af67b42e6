"""Reports RF-finger's six gestures as they end, from the probabilities that the tag array's front end computes."""

from collections.abc import Sequence
from math import inf

import numpy as np

from rfinput.contracts import Recognizer, RecognizerSetup, Take
from rfinput.errors import ProfileError
from rfinput.events import Candidate, Event, Gesture, Ranking, Rejection
from rfinput.observations import Observation
from rfinput.samples import Floats
from rfinput_recognizers.channels.tag_array import GESTURE_PROBABILITIES, GESTURES, HAND_CHANNELS
from rfinput_recognizers.dsp.sensitivity import interpolate_threshold
from rfinput_recognizers.gesture_names import SWIPES

# The probability that a gesture needs at the lowest, the normal and the highest sensitivity.
MIN_PROBABILITIES = (0.95, 0.75, 0.5)
MIN_REPORTED_PROBABILITY = 0.35
# No gesture follows another within `REFRACTORY_S`. Within `RETURN_STROKE_S`, the opposite one is a return stroke.
REFRACTORY_S, RETURN_STROKE_S = 0.6, 1.5
TYPICAL_DURATION_S = 0.7


def _get_probabilities(observation: Observation) -> Floats | None:
    """Return each gesture's probability of having just ended: zeros without a hand, and None between frames."""
    if (features := observation.features) is None:
        return None if observation.contacts else np.zeros(len(GESTURES))
    if features.channels[0] is not HAND_CHANNELS[0]:
        raise ProfileError('array_gestures needs front_end = "tag_array" under [sensor]')
    return features.values[GESTURE_PROBABILITIES]


class ArrayGestures(Recognizer):
    needs_features = True
    gestures = frozenset(GESTURES)
    linear_gestures = SWIPES

    def __init__(self, setup: RecognizerSetup) -> None:
        self._min_probabilities = [
            interpolate_threshold(setup.sensitivity, name, MIN_PROBABILITIES) for name in GESTURES
        ]
        self.reset()

    def reset(self) -> None:
        self._last_absent_t = -inf
        self._last_gesture = (-inf, -1)
        """The time and the index of the last accepted gesture."""
        self._peak_probabilities = np.zeros(len(GESTURES))
        """The maximum of each probability during the current movement; zeros between movements."""
        self._is_decided = False

    def update(self, observation: Observation) -> Sequence[Event]:
        t = observation.t
        start = max(self._last_absent_t, self._last_gesture[0], t - TYPICAL_DURATION_S)
        if not observation.contacts:
            self._last_absent_t = t
            if not self._peak_probabilities.any():
                return ()
        if (probabilities := _get_probabilities(observation)) is None:
            return ()
        best_index = int(probabilities.argmax())
        if probabilities[best_index] < MIN_REPORTED_PROBABILITY:
            return self._end_movement(start, t)
        self._peak_probabilities = np.maximum(self._peak_probabilities, probabilities)
        if self._is_decided or probabilities[best_index] < self._min_probabilities[best_index]:
            return ()
        self._is_decided = True
        (name, probability), *alternatives = candidates = _rank_candidates(probabilities)
        elapsed_s = t - self._last_gesture[0]
        # Opposite gestures are adjacent in `GESTURES`, so their indices differ in the lowest bit.
        if elapsed_s < REFRACTORY_S or (elapsed_s < RETURN_STROKE_S and best_index == self._last_gesture[1] ^ 1):
            return (Rejection(start, t, t, "it was the way back from the last gesture", candidates),)
        self._last_gesture = (t, best_index)
        return (Gesture(name, start, t, t, probability, alternatives=tuple(alternatives)),)

    def rank(self, take: Take) -> Ranking:
        """Accept the first gesture that reaches its threshold, since what follows it is the return stroke."""
        peak_probabilities = np.zeros(len(GESTURES))
        for probabilities in map(_get_probabilities, take):
            if probabilities is not None:
                peak_probabilities = np.maximum(peak_probabilities, probabilities)
                if peak_probabilities[best_index := peak_probabilities.argmax()] >= self._min_probabilities[best_index]:
                    return Ranking(_rank_candidates(peak_probabilities), True)
        candidates = _rank_candidates(peak_probabilities)
        return Ranking(
            candidates,
            False,
            f"it is not clearly {candidates[0].gesture}" if peak_probabilities.any() else "no hand was seen",
        )

    def _end_movement(self, start: float, t: float) -> Sequence[Event]:
        peak_probabilities, was_decided = self._peak_probabilities, self._is_decided
        self._peak_probabilities, self._is_decided = np.zeros(len(GESTURES)), False
        if was_decided or not peak_probabilities.any():
            return ()
        candidates = _rank_candidates(peak_probabilities)
        return (Rejection(start, t, t, f"it is not clearly {candidates[0].gesture}", candidates),)


def _rank_candidates(probabilities: Floats) -> tuple[Candidate, ...]:
    return tuple(Candidate(GESTURES[index], float(probabilities[index])) for index in np.argsort(-probabilities))
