"""Turns the network's probabilities for each frame into detections.

IDLE --a gesture's probability rises above MIN_CANDIDATE_PROBABILITY--> CANDIDATE
CANDIDATE --its score reaches ACCEPTANCE_SCORE--> REPORTED (a confident detection)
CANDIDATE --its probability falls, or another gesture's is higher--> IDLE (a doubtful detection)
REPORTED --the same--> IDLE
"""

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from math import exp
from typing import NamedTuple

from rfinput.contracts import Take
from rfinput.events import Candidate
from rfinput.observations import Observation
from rfinput.ticks import append_silence
from rfinput_recognizers.detector.classes import CLASSES, ZOOMS
from rfinput_recognizers.detector.network import FrameOutput
from rfinput_recognizers.detector.stream import NetworkStream
from rfinput_recognizers.dsp.sensitivity import interpolate_threshold

# The log odds that a gesture needs at sensitivity 0, 0.5 and 1.
LOG_ODDS_THRESHOLDS = (5.0, -0.5, -3.5)
# Fingers also open and close during other gestures, and trackers invent such movement, so a zoom needs this much more.
ZOOM_EXTRA_LOG_ODDS = 0.5
# A score is the probability with its odds divided by the threshold's, so that this is the boundary for every gesture.
ACCEPTANCE_SCORE = 0.5
MIN_CANDIDATE_PROBABILITY = 0.02
# A doubtful detection below this probability is ordinary movement, and not worth a rejection.
MIN_REPORTED_PROBABILITY = 0.12
# A reported gesture can be reported again once its probability has fallen to this fraction of its peak.
RELEASE_FRACTION = 0.1


class Detection(NamedTuple):
    start_t: float
    end_t: float
    candidates: tuple[Candidate, ...]
    """Best first."""

    @property
    def is_confident(self) -> bool:
        return self.candidates[0].score >= ACCEPTANCE_SCORE


class State(Enum):
    IDLE = auto()
    CANDIDATE = auto()
    REPORTED = auto()


class GestureDetector:
    def __init__(
        self,
        stream: NetworkStream,
        names: Sequence[str],
        sensitivities: Mapping[str, float],
        extra_log_odds: float = 0.0,
    ) -> None:
        self.stream = stream
        self._indices = {name: CLASSES.index(name) for name in names}
        self._threshold_odds = {
            name: exp(
                interpolate_threshold(sensitivities, name, LOG_ODDS_THRESHOLDS)
                + extra_log_odds
                + ZOOM_EXTRA_LOG_ODDS * (name in ZOOMS)
            )
            for name in names
        }
        self.reset()

    def reset(self) -> None:
        self.stream.reset()
        self._state, self._name = State.IDLE, ""
        self._peak = FrameOutput([], 0.0, 0.0)

    def update(self, observation: Observation) -> list[Detection]:
        return [detection for output in self.stream.update(observation) for detection in self._process_output(output)]

    def scan_take(self, take: Take) -> tuple[Detection, NetworkStream] | None:
        """Return the most probable moment of `take`, with each gesture's peak score, and the stream that holds it."""
        stream = NetworkStream(self.stream.config._replace(gates_entry=False))
        outputs = [output for observation in append_silence(take, 1.0) for output in stream.update(observation)]
        if not outputs:
            return None
        peaks = list(map(max, zip(*(output.probabilities for output in outputs), strict=True)))
        candidates = self._rank_candidates(peaks)
        index = self._indices[candidates[0].gesture]
        best = max(outputs, key=lambda output: output.probabilities[index])
        return Detection(best.start_t, best.end_t, candidates), stream

    def _process_output(self, output: FrameOutput) -> Iterator[Detection]:
        probabilities, indices = output.probabilities, self._indices
        name = max(indices, key=lambda name: probabilities[indices[name]])
        probability = probabilities[indices[name]]
        if self._state is not State.IDLE:
            peak_probability = self._peak.probabilities[indices[self._name]]
            if name != self._name or probability < RELEASE_FRACTION * peak_probability:
                if self._state is State.CANDIDATE and peak_probability >= MIN_REPORTED_PROBABILITY:
                    yield self._create_detection(self._peak)
                self._state = State.IDLE
            elif probability > peak_probability:
                self._peak = output
        elif probability > MIN_CANDIDATE_PROBABILITY:
            self._state, self._name, self._peak = State.CANDIDATE, name, output
        if self._state is State.CANDIDATE and self._compute_score(name, probability) >= ACCEPTANCE_SCORE:
            self._state = State.REPORTED
            yield self._create_detection(output)

    def _create_detection(self, output: FrameOutput) -> Detection:
        return Detection(output.start_t, output.end_t, self._rank_candidates(output.probabilities))

    def _rank_candidates(self, probabilities: Sequence[float]) -> tuple[Candidate, ...]:
        scores = (
            Candidate(name, self._compute_score(name, probabilities[index])) for name, index in self._indices.items()
        )
        return tuple(sorted(scores, key=lambda candidate: -candidate.score))

    def _compute_score(self, name: str, probability: float) -> float:
        return probability / (probability + (1 - probability) * self._threshold_odds[name])
