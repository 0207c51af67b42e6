"""Swipes and circles, from any sensor that can locate the hand."""

from collections.abc import Mapping, Sequence
from math import inf

import numpy as np

from rfinput.contracts import Recognizer, RecognizerSetup, Take
from rfinput.events import Candidate, Event, Gesture, Ranking, Rejection
from rfinput.observations import Observation
from rfinput_recognizers.detector.classes import TRAJECTORY_GESTURES
from rfinput_recognizers.detector.detector import ACCEPTANCE_SCORE, Detection, GestureDetector
from rfinput_recognizers.detector.stream import NetworkStream, StreamConfig, get_shared_stream
from rfinput_recognizers.dsp.segmentation import AnchorSegmenter
from rfinput_recognizers.dsp.sensitivity import compute_threshold_scale
from rfinput_recognizers.gesture_names import SWIPES
from rfinput_recognizers.motions.limits import (
    DEFAULT_MIN_SIZE_M,
    DEFAULT_MIN_SPEED_M_S,
    SIZE_RANGE_M,
    SPEED_RANGE_M_S,
    fit_limits,
    measure_stroke,
)

# The network's estimates of a stroke's start and end may be this far inside the true ones.
INTERVAL_MARGIN_S = 0.2
MAX_TIME_SCALE = 4.0
# A sensor that sees only movement also sees everyone who passes, all day, so its gestures must be more certain.
RADAR_EXTRA_LOG_ODDS = 1.6
# A stroke from rest to rest that the network has ignored for this long is rejected, so that the user sees why. The
# pause outlasts the hold that the entry gate waits for.
PAUSE_S, REST_RADIUS_M, MAX_STROKE_S = 0.9, 0.02, 6.0
UNCLEAR_REASON = "not clearly a swipe or a circle"


class Motions(Recognizer):
    gestures = frozenset(TRAJECTORY_GESTURES)
    linear_gestures = SWIPES

    def __init__(self, setup: RecognizerSetup) -> None:
        settings, self._sensitivities = setup.settings, setup.sensitivity
        self._min_size_m = settings.number("smallest_m", DEFAULT_MIN_SIZE_M, *SIZE_RANGE_M)
        # Lowered limits scale the network's input, so that it sees the user's strokes at the usual size and pace.
        size_scale = max(DEFAULT_MIN_SIZE_M / self._min_size_m, 1.0)
        usual_speed_m_s = DEFAULT_MIN_SPEED_M_S / size_scale
        self._min_speed_m_s = settings.number("slowest_m_s", usual_speed_m_s, *SPEED_RANGE_M_S)
        time_scale = float(np.clip(usual_speed_m_s / self._min_speed_m_s, 1, MAX_TIME_SCALE))
        stream = get_shared_stream(setup, StreamConfig(settings.path("weights"), size_scale, time_scale))
        extra_log_odds = 0.0 if setup.sees_still_hand else RADAR_EXTRA_LOG_ODDS
        self._detector = GestureDetector(stream, TRAJECTORY_GESTURES, setup.sensitivity, extra_log_odds)
        self._segmenter = AnchorSegmenter(
            pause_s=PAUSE_S * time_scale,
            rest_radius_m=REST_RADIUS_M / size_scale,
            max_duration_s=MAX_STROKE_S * time_scale,
        )
        self._last_event_t = -inf

    @classmethod
    def fit_settings(cls, takes: Mapping[str, Take]) -> Mapping[str, object]:
        return fit_limits(takes)

    def reset(self) -> None:
        self._detector.reset()
        self._segmenter.reset()
        self._last_event_t = -inf

    def update(self, observation: Observation) -> Sequence[Event]:
        events: list[Event] = []
        for detection in self._detector.update(observation):
            ranking = self._judge_detection(detection, self._detector.stream)
            interval = detection.start_t, detection.end_t, observation.t
            if ranking.accepted:
                name, score = ranking.candidates[0]
                events.append(Gesture(name, *interval, score))
            else:
                events.append(Rejection(*interval, ranking.reason, ranking.candidates[:3]))
        self._last_event_t = observation.t if events else self._last_event_t
        if (stroke := self._segmenter.update(observation)) and stroke.start > self._last_event_t:
            size = measure_stroke(stroke.times, stroke.points_m)
            if size.size_m >= self._min_size_m:
                is_slow = size.speed_m_s < self._min_speed_m_s
                reason = _describe_slowness(size.speed_m_s, self._min_speed_m_s) if is_slow else UNCLEAR_REASON
                events.append(Rejection(stroke.start, stroke.end, observation.t, reason, ()))
        return events

    def rank(self, take: Take) -> Ranking:
        if scan := self._detector.scan_take(take):
            return self._judge_detection(*scan)
        return Ranking(tuple(Candidate(name, 0.0) for name in TRAJECTORY_GESTURES), False, "no moving hand was seen")

    def _judge_detection(self, detection: Detection, stream: NetworkStream) -> Ranking:
        name, margin_s = detection.candidates[0].gesture, INTERVAL_MARGIN_S * stream.config.time_scale
        stroke = measure_stroke(*stream.get_trajectory(detection.start_t - margin_s, detection.end_t + margin_s))
        scale = compute_threshold_scale(self._sensitivities, name)
        min_size_m, min_speed_m_s = self._min_size_m * scale, self._min_speed_m_s * scale
        if stroke.size_m < min_size_m:
            reason = f"too small: {100 * stroke.size_m:.1f} cm, and the minimum is {100 * min_size_m:.1f} cm"
            fraction = stroke.size_m / min_size_m
        elif name in SWIPES and stroke.speed_m_s < min_speed_m_s:
            reason = _describe_slowness(stroke.speed_m_s, min_speed_m_s)
            fraction = stroke.speed_m_s / min_speed_m_s
        else:
            is_confident = detection.is_confident
            return Ranking(detection.candidates, is_confident, "" if is_confident else UNCLEAR_REASON)
        # The scores of a rejected stroke stay below the boundary, by as much as the stroke fell short.
        factor = ACCEPTANCE_SCORE * fraction
        return Ranking(tuple(Candidate(other, score * factor) for other, score in detection.candidates), False, reason)


def _describe_slowness(speed_m_s: float, min_speed_m_s: float) -> str:
    return f"too slow for a swipe: {speed_m_s:.2f} m/s, and the minimum is {min_speed_m_s:.2f} m/s"
