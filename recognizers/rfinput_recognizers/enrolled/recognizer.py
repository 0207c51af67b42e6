"""The recognizer for the gestures that the user has enrolled."""

from collections.abc import Sequence
from functools import partial
from math import inf, tanh

import numpy as np

from rfinput.contracts import Recognizer, RecognizerSetup, Take
from rfinput.events import Candidate, Event, Gesture, Ranking, Rejection
from rfinput.observations import Observation
from rfinput.samples import Floats
from rfinput_recognizers.dsp.sensitivity import compute_log_offset
from rfinput_recognizers.enrolled.classifier_spotter import MIN_INTERVAL_S
from rfinput_recognizers.enrolled.detection import Detection
from rfinput_recognizers.enrolled.hand_spotter import HandSpotter
from rfinput_recognizers.templates.context_cost import compute_isolation_weight
from rfinput_recognizers.templates.model import TEMPLATE_MODEL_TYPES, TemplateModel, fit_template_model
from rfinput_recognizers.templates.ranker import Ranker
from rfinput_recognizers.templates.search import Search
from rfinput_recognizers.templates.spotter import Spotter


class Enrolled(Recognizer):
    needs_contacts = False
    needs_features = True
    learns_background = True

    def __init__(self, setup: RecognizerSetup) -> None:
        self.gestures = frozenset(setup.examples)
        fit_model = partial(fit_template_model, setup.examples, setup.background)
        self._model = model = setup.cache.load_or_fit("templates", fit_model, TEMPLATE_MODEL_TYPES)
        self._names = model.names if model else []
        # Takes can be too short for a front end to describe. Such a gesture is listed, and never recognised.
        self._unlearned_candidates = tuple(Candidate(name, 0.0) for name in setup.examples if name not in self._names)
        self._hand_spotter = HandSpotter(setup, self._verify_gestures)
        self._spotter: Spotter | None = None
        if model:
            model.thresholds.log_offsets = np.array(
                [compute_log_offset(setup.sensitivity, name) for name in model.names]
            )
            self._spotter = self._create_spotter(model, sees_still_hand=setup.sees_still_hand)
        self.reset()

    def _create_spotter(self, model: TemplateModel, *, sees_still_hand: bool) -> Spotter:
        pose_names, classified_names = self._hand_spotter.pose_names, self._hand_spotter.classified_names
        isolation_weight = compute_isolation_weight(model.background_s, sees_still_hand=sees_still_hand)
        is_spotted = np.array([name not in pose_names for name in model.names])
        search = Search(model.template_set, model.thresholds, model.prefixes, is_spotted, isolation_weight)
        # Inside constant movement the classifier finds far more, and at a lower cost.
        return Spotter(model.layout, search, needs_rest=set(model.names) <= pose_names | classified_names)

    @property
    def has_stream_model(self) -> bool:
        return not self._hand_spotter.needs_fit

    def fit_stream_model(self) -> None:
        self._hand_spotter.fit_classifier()

    def reset(self) -> None:
        self._hand_spotter.reset()
        self._last_name = ""
        self._last_end_t = self._last_t = -inf
        if self._spotter:
            self._spotter.reset()

    def update(self, observation: Observation) -> Sequence[Event]:
        spotter, t = self._spotter, observation.t
        if spotter is None:
            return ()
        detections = []
        if match := spotter.update(t, observation.features):
            detections.append(Detection(self._names[match.gesture], match.start, match.end, match.excess))
        detections += self._hand_spotter.update(observation)
        return [event for detection in detections if (event := self._create_event(t, detection))]

    def _verify_gestures(self, names: Sequence[str], max_duration_s: float) -> Floats:
        if not self._spotter:
            return np.full(len(names), -inf)
        return self._spotter.compute_log_odds(np.array(list(map(self._names.index, names))), max_duration_s)

    def _create_event(self, t: float, detection: Detection) -> Event | None:
        name, start_t, end_t, excess, is_pose = detection
        # Two spotters may find the same movement.
        is_recent = t < self._last_t + MIN_INTERVAL_S and name in self._hand_spotter.classified_names
        # The template spotter's match can run on into the hand's release, and so end much later than the classifier's.
        is_continued = name == self._last_name and name in self._hand_spotter.classified_names
        if is_recent or (start_t if is_continued else (start_t + end_t) / 2) < self._last_end_t:
            return None
        if excess >= 0:
            return Rejection(
                start_t, end_t, t, _describe_distance_failure(name), (Candidate(name, _compute_confidence(excess)),)
            )
        self._last_name, self._last_end_t, self._last_t = name, end_t, t
        if not is_pose:
            self._hand_spotter.mark_gesture_end()
        return Gesture(name, start_t, end_t, t, _compute_confidence(excess), is_pose=is_pose)

    def rank(self, take: Take) -> Ranking:
        model = self._model
        if not model or not (track := model.layout.create_track(take)):
            candidates = tuple(Candidate(name, 0.0) for name in self._names) + self._unlearned_candidates
            return Ranking(candidates, False, "the take or the examples are too short, or from another sensor")
        ranked = Ranker(model.template_set, model.thresholds).rank_track(track)
        names = [self._names[gesture] for gesture in ranked.gestures.tolist()]
        scores = _compute_confidence(ranked.excess) * (ranked.distances[0] / ranked.distances) ** 2
        candidates = tuple(map(Candidate, names, scores.tolist(), strict=True)) + self._unlearned_candidates
        if ranked.excess < 0:
            return Ranking(candidates, True)
        return Ranking(
            candidates,
            False,
            f"it is like {names[0]} backward" if ranked.is_backward else _describe_distance_failure(names[0]),
        )


def _compute_confidence(excess: float) -> float:
    """Return 0.5 at the distance limit, where `excess` is 0."""
    return (1 - tanh(1.5 * excess)) / 2


def _describe_distance_failure(name: str) -> str:
    return f"not close enough to your examples of {name}"
