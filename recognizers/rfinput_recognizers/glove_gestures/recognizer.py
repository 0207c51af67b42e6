"""RF-Glove's eight gestures. The user's takes of a gesture replace its built-in templates."""

from collections.abc import Iterator, Sequence
from math import inf, sqrt

import numpy as np

from rfinput.contracts import Recognizer, RecognizerSetup, Take
from rfinput.events import Candidate, Event, Gesture, Ranking, Rejection
from rfinput.observations import Observation
from rfinput_recognizers.dsp.segmentation import FeatureStroke, PeakToPeakSegmenter, join_feature_strokes
from rfinput_recognizers.dsp.sensitivity import compute_threshold_scale
from rfinput_recognizers.gesture_names import SWIPES
from rfinput_recognizers.glove_gestures.shapes import SEGMENTATION, Shape, extract_shape, rotate_shape, segment_take
from rfinput_recognizers.glove_gestures.templates import Templates
from rfinput_recognizers.inference import MODELS_DIRECTORY

GESTURES = ("swipe_left", "swipe_right", "punch", "zoom_in", "zoom_out", "rotate_left", "rotate_right", "flick")
BUILTIN_TEMPLATES_PATH = MODELS_DIRECTORY / "glove.npz"
# The distance threshold grows with the distance to the runner-up and with the stroke's energy. These values accept
# about 10% of fast, deliberate movements that are no gesture.
THRESHOLD_FACTOR, RUNNER_UP_EXPONENT, ENERGY_EXPONENT = 0.85, 0.3, 0.5
# A large movement in another direction, such as the return of a punch, can come this near to a built-in swipe.
MAX_BUILTIN_DISTANCE = 0.8
# Moving into a gesture's start posture resembles the opposite gesture, but at less than `MIN_SPEED_RATIO` of its speed.
MIN_SPEED_RATIO, MAX_DURATION_RATIO = 0.5, 2.0
# In a stream, the threshold also shrinks below `PENALTY_SPEED_RATIO`, and above a travel time of `PENALTY_TRAVEL_S`
# or `PENALTY_TRAVEL_RATIO` of the template's. Unlike speed, travel time tells a small gesture from a slow movement.
PENALTY_SPEED_RATIO, PENALTY_TRAVEL_S, PENALTY_TRAVEL_RATIO, TRAVEL_PENALTY_EXPONENT = 0.8, 0.3, 0.6, 1.25
# A gesture may contain pauses, such as at the turning point of a punch.
MAX_PAUSE_S, MAX_STROKES = 0.8, 4
# A stroke with less than this fraction of a later stroke's speed is taken for its wind-up.
MAX_WIND_UP_SPEED_RATIO = 0.5


def _load_builtin_templates(*, left_hand: bool) -> Iterator[tuple[str, Shape]]:
    with np.load(BUILTIN_TEMPLATES_PATH) as arrays:
        names, *columns = (arrays[key] for key in ("name", *Shape._fields))
    for name, shape in zip(names.tolist(), map(Shape, *columns, strict=True), strict=True):
        kind, _, direction = name.partition("_")
        if left_hand and direction in ("left", "right"):
            name = f"{kind}_{'right' if direction == 'left' else 'left'}"
        yield name, rotate_shape(shape, 0, mirrored=left_hand)


class GloveGestures(Recognizer):
    needs_features = True
    adapts = True
    learns_background = True
    gestures = frozenset(GESTURES)
    linear_gestures = SWIPES

    def __init__(self, setup: RecognizerSetup) -> None:
        user_shapes = {
            name: shapes
            for name, takes in setup.examples.items()
            if (
                shapes := [
                    extract_shape(join_feature_strokes(strokes)) for strokes in map(segment_take, takes) if strokes
                ]
            )
        }
        builtin_shapes = list(_load_builtin_templates(left_hand=setup.settings.flag("left_hand", False)))
        shapes_by_gesture = [
            user_shapes.get(name) or [shape for builtin_name, shape in builtin_shapes if builtin_name == name]
            for name in GESTURES
        ]
        self._templates = Templates(
            shapes_by_gesture, [extract_shape(stroke) for take in setup.background for stroke in segment_take(take)]
        )
        self._threshold_scales = np.array(
            [compute_threshold_scale(setup.sensitivity, name, is_upper_bound=True) for name in GESTURES]
        )
        self._max_distances = [inf if name in user_shapes else MAX_BUILTIN_DISTANCE for name in GESTURES]
        self._typical_speeds_m_s = [
            np.median([shape.speed_m_s for shape in gesture_shapes]) for gesture_shapes in shapes_by_gesture
        ]
        self._max_durations_s = [
            MAX_DURATION_RATIO * max(shape.seconds for shape in gesture_shapes) for gesture_shapes in shapes_by_gesture
        ]
        self.reset()

    def reset(self) -> None:
        self._segmenter = PeakToPeakSegmenter(SEGMENTATION)
        self._rejected_strokes: list[FeatureStroke] = []

    def update(self, observation: Observation) -> Sequence[Event]:
        if (stroke := self._segmenter.update(observation)) is None:
            return ()
        previous_strokes = self._rejected_strokes
        if previous_strokes and stroke.start - previous_strokes[-1].end > MAX_PAUSE_S:
            previous_strokes = []
        strokes = [
            *(
                previous
                for previous in previous_strokes[1 - MAX_STROKES :]
                if stroke.end - previous.start < SEGMENTATION.max_duration_s
            ),
            stroke,
        ]
        spans = [join_feature_strokes(strokes[first_index:]) for first_index in range(len(strokes))]
        # A slow wind-up joined to its gesture resembles the opposite gesture with a return stroke. A real return
        # stroke is not much faster than its gesture.
        speeds_m_s = np.array([extract_shape(each).speed_m_s for each in strokes])
        starts_briskly = (speeds_m_s > MAX_WIND_UP_SPEED_RATIO * speeds_m_s[-1]).tolist()
        ranking, span, _ = max(
            zip((self._classify_stroke(span, in_stream=True) for span in spans), spans, starts_briskly, strict=True),
            key=lambda row: (row[0].accepted, row[0].accepted and row[2], row[0].candidates[0].score),
        )
        self._rejected_strokes = [] if ranking.accepted else strokes
        if not ranking.accepted:
            return [Rejection(stroke.start, stroke.end, observation.t, ranking.reason, ranking.candidates[:3])]
        name, score = ranking.candidates[0]
        return [Gesture(name, span.start, span.end, observation.t, score, alternatives=ranking.candidates[1:3])]

    def rank(self, take: Take) -> Ranking:
        if strokes := segment_take(take):
            return self._classify_stroke(join_feature_strokes(strokes), in_stream=False)
        return Ranking(tuple(Candidate(name, 0.0) for name in GESTURES), False, "the glove did not move")

    def _classify_stroke(self, stroke: FeatureStroke, *, in_stream: bool) -> Ranking:
        shape = extract_shape(stroke)
        distances, template, energy, is_background = self._templates.compare_shape(shape)
        best_index, runner_up_index, *_ = order = distances.argsort().tolist()
        threshold = self._threshold_scales[best_index] * min(
            THRESHOLD_FACTOR * distances[runner_up_index] ** RUNNER_UP_EXPONENT * energy**ENERGY_EXPONENT,
            self._max_distances[best_index],
        )
        is_similar = distances[best_index] < threshold
        speed_ratio = shape.speed_m_s / self._typical_speeds_m_s[best_index]
        if in_stream:
            threshold *= min(speed_ratio / PENALTY_SPEED_RATIO, 1)
            max_travel_s = max(PENALTY_TRAVEL_S, PENALTY_TRAVEL_RATIO * template.compute_travel_time_s())
            threshold /= max(shape.compute_travel_time_s() / max_travel_s, 1) ** TRAVEL_PENALTY_EXPONENT
        is_too_slow = (
            speed_ratio < MIN_SPEED_RATIO / sqrt(self._threshold_scales[best_index])
            or shape.seconds > self._max_durations_s[best_index]
        )
        reason = ""
        if not is_similar:
            reason = "it is like none of the gestures"
        elif is_too_slow or distances[best_index] > threshold:
            reason = f"it is too slow or too small for {GESTURES[best_index]}"
        elif is_background:
            reason = "it is more like your ordinary movement"
        scores = 1 / (1 + (distances / threshold) ** 2)
        return Ranking(tuple(Candidate(GESTURES[index], float(scores[index])) for index in order), not reason, reason)
