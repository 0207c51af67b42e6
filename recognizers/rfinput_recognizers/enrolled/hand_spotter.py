"""Runs the spotters that need several fingers: the one for poses, and the classifier."""

from collections.abc import Iterator

from rfinput.contracts import RecognizerSetup
from rfinput.observations import Observation
from rfinput_recognizers.detector.frames import FrameResampler
from rfinput_recognizers.enrolled.classifier_spotter import ClassifierSpotter, Verifier
from rfinput_recognizers.enrolled.detection import Detection
from rfinput_recognizers.enrolled.hand_model import HAND_MODEL_TYPES, HandTrainingSet
from rfinput_recognizers.enrolled.poses import PoseSpotter

CLASSIFIER_CACHE_NAME = "classifier"


class HandSpotter:
    def __init__(self, setup: RecognizerSetup, verify: Verifier) -> None:
        self._cache, training_set = setup.cache, HandTrainingSet(setup.examples, setup.background)
        poses, durations_s = self._cache.load_or_fit("hands", training_set.fit_model, HAND_MODEL_TYPES)
        self.pose_names, self.classified_names = frozenset(poses.names if poses else ()), frozenset(durations_s)
        self._poses = PoseSpotter(poses, setup.sensitivity) if poses else None
        self._classifier = ClassifierSpotter(durations_s, setup.sensitivity, verify) if durations_s else None
        self._training_set: HandTrainingSet | None = None
        """Kept only until the classifier is fitted, since an hour of observations takes hundreds of megabytes."""
        if self._classifier:
            self._classifier.parameters = self._cache.load_model(CLASSIFIER_CACHE_NAME)
            self._training_set = None if self._classifier.parameters else training_set
        self.reset()

    @property
    def needs_fit(self) -> bool:
        return self._training_set is not None

    def fit_classifier(self) -> None:
        if self._classifier and self._training_set:
            self._classifier.parameters = self._training_set.fit_classifier()
            self._cache.save_model(CLASSIFIER_CACHE_NAME, self._classifier.parameters)
            self._training_set = None

    def reset(self) -> None:
        self._resampler = FrameResampler()
        self._reset_spotters()

    def mark_gesture_end(self) -> None:
        if self._poses:
            self._poses.mark_gesture_end()

    def update(self, observation: Observation) -> Iterator[Detection]:
        if self._poses:
            self._poses.update_held_pose(observation)
        frames = self._resampler.update(observation) if self._poses or self._classifier else None
        if frames is None:
            return
        for index, frame in enumerate(frames, self._resampler.frame_count - len(frames)):
            if not index:
                self._reset_spotters()
            t = self._resampler.get_frame_time(index)
            if self._classifier and (detection := self._classifier.update(t, frame)):
                yield detection
            if self._poses and (detection := self._poses.update(t, frame, observation)):
                yield detection

    def _reset_spotters(self) -> None:
        for spotter in (self._classifier, self._poses):
            if spotter:
                spotter.reset()
