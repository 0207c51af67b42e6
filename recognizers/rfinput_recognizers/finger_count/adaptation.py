"""Adapts to a user's takes: a time scale, a refitted output layer, and a classifier for simultaneous counts."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import inf

import numpy as np

from rfinput.contracts import Take
from rfinput.samples import Floats
from rfinput_recognizers.finger_count.classes import (
    CLASS_COUNT,
    COUNTS,
    NO_COUNT_CLASSES,
    SEQUENTIAL_CLASSES,
    SIMULTANEOUS_CLASSES,
)
from rfinput_recognizers.finger_count.debouncer import DETECTION_THRESHOLD, CountDebouncer
from rfinput_recognizers.finger_count.kernel_classifier import Descriptor, KernelRidgeClassifier, compute_descriptor
from rfinput_recognizers.finger_count.model import Network, OutputLayer
from rfinput_recognizers.finger_count.window import Window

log = logging.getLogger(__name__)
TIME_SCALES = (1.0, 1.35, 1.8)
# A larger time scale delays every count, so it is penalized.
TIME_SCALE_COST = 0.3
# Images within `POSITIVE_RADIUS_S` of a take's probability peak are labelled as its count, and those beyond
# `NEGATIVE_RADIUS_S` as no count.
POSITIVE_RADIUS_S, NEGATIVE_RADIUS_S = 0.25, 1.0
# Time-stretch augmentation, since the speed of counting varies between repetitions.
AUGMENTATION_SCALE_FACTORS = (0.9, 1.0, 1.1)
MAX_TIME_SCALE_TAKES = 3
MAX_BACKGROUND_IMAGES = 400
# Every user has a few takes that are misclassified as simultaneous.
MIN_SIMULTANEOUS_FRACTION = 1 / 3
# Leave-one-out validation needs a second take of each count.
MIN_SIMULTANEOUS_TAKES = 2


@dataclass(frozen=True)
class UserAdaptation:
    time_scale: float
    layer: OutputLayer
    kernel_classifier: KernelRidgeClassifier | None


def adapt_to_user(
    examples: Mapping[str, Sequence[Take]], background: Sequence[Take], network: Network, layer: OutputLayer
) -> UserAdaptation:
    @cache
    def analyze_take(name: str, index: int, time_scale: float) -> _AnalyzedTake:
        return _AnalyzedTake(examples[name][index], COUNTS.index(name), network, layer, time_scale)

    time_scale = _select_time_scale(examples, analyze_take)
    takes = []
    for name, gesture_takes in examples.items():
        usable_takes = [
            take for index in range(len(gesture_takes)) if (take := analyze_take(name, index, time_scale)).has_hand
        ]
        if not usable_takes:
            log.warning("no take of %s shows a hand within reach of the radar", name)
        takes += usable_takes
    simultaneous_flags = [take.is_simultaneous for take in takes if take.count_index]
    is_usually_simultaneous = sum(simultaneous_flags) > MIN_SIMULTANEOUS_FRACTION * len(simultaneous_flags)
    simultaneous_takes = [
        take for take in takes if is_usually_simultaneous and (take.is_simultaneous or not take.count_index)
    ]
    training_examples = [
        example
        for take in takes
        for example in take.iterate_training_examples(is_simultaneous=take in simultaneous_takes)
    ]
    stride = sum(1 for take in background for _ in _iterate_windows(take, time_scale)) // MAX_BACKGROUND_IMAGES + 1
    for index, (_, window) in enumerate(step for take in background for step in _iterate_windows(take, time_scale)):
        if not index % stride:
            training_examples.append((network.evaluate_image(window.create_image()).embedding, NO_COUNT_CLASSES))
    return UserAdaptation(
        time_scale,
        _fit_layer(layer, training_examples) if training_examples else layer,
        _fit_kernel_classifier(simultaneous_takes),
    )


def _fit_layer(layer: OutputLayer, training_examples: Sequence[tuple[Floats, list[int]]]) -> OutputLayer:
    label_mask = np.array(
        [[class_index in class_indices for class_index in range(CLASS_COUNT)] for _, class_indices in training_examples]
    )
    return layer.fit_examples(np.array([embedding for embedding, _ in training_examples]), label_mask)


class _AnalyzedTake:
    """A take of one count, with the network's embedding and class probabilities for each image."""

    def __init__(self, take: Take, count_index: int, network: Network, layer: OutputLayer, time_scale: float) -> None:
        self.count_index, self._take, self._network, self._time_scale = count_index, take, network, time_scale
        embeddings_by_time = {
            t: network.evaluate_image(window.create_image()).embedding
            for t, window in _iterate_windows(take, time_scale)
        }
        self.has_hand = bool(embeddings_by_time)
        self._times = np.array(list(embeddings_by_time))
        self._embeddings = np.reshape(
            list(embeddings_by_time.values()), (len(embeddings_by_time), layer.exemplars.shape[1])
        )
        self._probabilities = layer.predict_probabilities(self._embeddings)
        self.is_simultaneous = (
            self._probabilities[:, SIMULTANEOUS_CLASSES].sum() > self._probabilities[:, SEQUENTIAL_CLASSES[1:]].sum()
        )

    def detect_first_count(self) -> str | None:
        gestures = map(
            CountDebouncer([DETECTION_THRESHOLD] * len(COUNTS)).update,
            self._times.tolist(),
            self._probabilities,
            strict=True,
        )
        return next((gesture.name for gesture in gestures if gesture), None)

    def iterate_training_examples(self, *, is_simultaneous: bool) -> Iterator[tuple[Floats, list[int]]]:
        """Yield embeddings with their correct class indices. A simultaneous count gets all the simultaneous classes."""
        class_indices = SIMULTANEOUS_CLASSES if is_simultaneous else [SEQUENTIAL_CLASSES[self.count_index]]
        offsets_s = self._compute_peak_offsets_s(class_indices)
        yield from ((embedding, NO_COUNT_CLASSES) for embedding in self._embeddings[offsets_s > NEGATIVE_RADIUS_S])
        for offset_s, (_, window) in zip(offsets_s, _iterate_windows(self._take, self._time_scale), strict=True):
            if offset_s < POSITIVE_RADIUS_S:
                yield from (
                    (self._network.evaluate_image(window.create_image(scale_factor)).embedding, class_indices)
                    for scale_factor in AUGMENTATION_SCALE_FACTORS
                )

    def compute_descriptor_and_prior(self) -> tuple[Descriptor, Floats]:
        peak_index = int(self._compute_peak_offsets_s(SIMULTANEOUS_CLASSES).argmin())
        window = next(
            window for t, window in _iterate_windows(self._take, self._time_scale) if t == self._times[peak_index]
        )
        rising_probabilities = self._network.evaluate_image(window.create_image()).rising_probabilities
        descriptor = compute_descriptor(*window.resample_echoes(), rising_probabilities)
        return descriptor, self._probabilities[peak_index, SIMULTANEOUS_CLASSES]

    def _compute_peak_offsets_s(self, class_indices: list[int]) -> Floats:
        """Return each image's distance in time from the smoothed peak of the total probability of `class_indices`."""
        offsets_s = np.abs(self._times[:, None] - self._times) / self._time_scale
        weights = np.maximum(1 - offsets_s / (2 * POSITIVE_RADIUS_S), 0)
        return np.asarray(offsets_s[np.argmax(weights @ self._probabilities[:, class_indices].sum(1))])


def _fit_kernel_classifier(takes: Sequence[_AnalyzedTake]) -> KernelRidgeClassifier | None:
    if not takes:
        return None
    count_indices = [take.count_index for take in takes]
    # A count without takes would be classified as the most similar count.
    if any(count_indices.count(count_index) < MIN_SIMULTANEOUS_TAKES for count_index in range(len(COUNTS))):
        return None
    descriptors, priors = zip(*(take.compute_descriptor_and_prior() for take in takes), strict=True)
    return KernelRidgeClassifier(descriptors, count_indices, np.array(priors))


def _select_time_scale(
    examples: Mapping[str, Sequence[Take]], analyze_take: Callable[[str, int, float], _AnalyzedTake]
) -> float:
    """A slow count is detected early, as a smaller count. Choose a larger time scale only if that corrects it."""
    take_keys = [
        (name, index) for name in COUNTS[1:] for index in range(len(examples.get(name, ())))[-MAX_TIME_SCALE_TAKES:]
    ]
    best_time_scale, best_score = TIME_SCALES[0], -inf
    for time_scale in TIME_SCALES:
        cost = TIME_SCALE_COST * (time_scale - 1) * len(take_keys)
        if len(take_keys) - cost <= best_score:
            break
        correct = (analyze_take(name, index, time_scale).detect_first_count() == name for name, index in take_keys)
        score = sum(correct) - cost
        if score > best_score:
            best_time_scale, best_score = time_scale, score
    return best_time_scale


def _iterate_windows(take: Take, time_scale: float) -> Iterator[tuple[float, Window]]:
    window = Window(time_scale)
    for observation in take:
        if window.update(observation):
            yield observation.t, window
