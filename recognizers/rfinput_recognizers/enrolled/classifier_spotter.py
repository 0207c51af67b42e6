"""Spots gestures of several fingers inside constant movement, with a classifier fitted to the user's background.

The classifier proposes gestures, and the template distance verifies them: their log odds are added. On real hands
either alone finds fewer gestures at the same false rate.

READY --a gesture's log odds exceed its threshold--> REPORTED (only other gestures are candidates)
REPORTED --it is not proposed for RELEASE_WINDOW_COUNT windows--> READY
"""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from math import inf

import numpy as np

from rfinput.samples import Floats
from rfinput_recognizers.dsp.sensitivity import interpolate_threshold
from rfinput_recognizers.enrolled.classifier import Parameters, predict_probabilities
from rfinput_recognizers.enrolled.detection import Detection
from rfinput_recognizers.enrolled.hand_takes import HAND, Array
from rfinput_recognizers.enrolled.windows import LAGS, sample_frames
from rfinput_recognizers.templates.thresholds import LOG_ODDS_PER_EXCESS
from rfinput_recognizers.templates.track import Indices

# The log odds that a gesture needs at sensitivity 0, 0.5 and 1.
LOG_ODDS_THRESHOLDS = (8.0, -0.75, -3.5)
# Every second frame is enough, since a gesture stays in the window for several.
FRAME_STRIDE, AVERAGED_WINDOW_COUNT = 2, 2
MIN_CANDIDATE_PROBABILITY, MAX_PROBABILITY = 0.03, 1 - 1e-6
# A repeated movement such as waving fades in and out, and is still one gesture.
RELEASE_WINDOW_COUNT = 6
# The hand's release after a gesture takes about this long.
MIN_INTERVAL_S = 0.6
TYPICAL_DELAY_S = 0.2
Verifier = Callable[[Sequence[str], float], Floats]
"""Returns independent log odds that each named gesture ends now, and took at most the given number of seconds."""


class State(Enum):
    READY = auto()
    REPORTED = auto()


class ClassifierSpotter:
    def __init__(self, durations_s: Mapping[str, float], sensitivities: Mapping[str, float], verify: Verifier) -> None:
        """`durations_s` has the usual duration of each gesture, in the order of the classifier's outputs."""
        self._names, self._durations_s, self._verify = list(durations_s), durations_s, verify
        self._thresholds = np.array(
            [interpolate_threshold(sensitivities, name, LOG_ODDS_THRESHOLDS) for name in durations_s]
        )
        self.parameters: Parameters | None = None
        """Nothing is detected until they are set, which another thread may do."""
        self.reset()

    def reset(self) -> None:
        self._frames: deque[Array] = deque(maxlen=round(LAGS[-1]) + 2)
        self._probabilities: deque[Array] = deque(maxlen=AVERAGED_WINDOW_COUNT)
        self._frame_count = self._reported_index = self._absent_count = 0
        self._reported_t = -inf
        self._state = State.READY

    def update(self, t: float, frame: Array) -> Detection | None:
        self._frames.append(frame[HAND])
        self._frame_count += 1
        if self._frame_count % FRAME_STRIDE or not self.parameters:
            return None
        window = sample_frames(np.array(self._frames), np.maximum(len(self._frames) - 1 - LAGS, 0))
        self._probabilities.append(predict_probabilities(self.parameters, window[None])[0, :-1])
        probabilities = np.add.reduce(self._probabilities) / AVERAGED_WINDOW_COUNT
        indices = self._select_candidates(probabilities)
        if not len(indices) or t - self._reported_t < MIN_INTERVAL_S:
            return None
        candidate_probabilities = np.minimum(probabilities[indices], MAX_PROBABILITY, dtype=float)
        margins = np.log(candidate_probabilities / (1 - candidate_probabilities)) - self._thresholds[indices]
        margins += self._verify([self._names[index] for index in indices], t - self._reported_t)
        if (margin := float(margins.max())) <= 0:
            return None
        self._state, self._reported_t, self._absent_count = State.REPORTED, t, 0
        self._reported_index = int(indices[margins.argmax()])
        name, end_t = self._names[self._reported_index], t - TYPICAL_DELAY_S
        return Detection(name, end_t - self._durations_s[name], end_t, -margin / LOG_ODDS_PER_EXCESS)

    def _select_candidates(self, probabilities: Array) -> Indices:
        is_candidate = probabilities > MIN_CANDIDATE_PROBABILITY
        if self._state is State.REPORTED:
            self._absent_count = 0 if is_candidate[self._reported_index] else self._absent_count + 1
            is_candidate[self._reported_index] = False
            if self._absent_count >= RELEASE_WINDOW_COUNT:
                self._state = State.READY
        return np.flatnonzero(is_candidate)
