"""Converts labelled sequences to the arrays that the network is fitted to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rfinput_recognizers.detector.classes import CLASSES, NO_GESTURE
from rfinput_recognizers.detector.features import LAGS, compute_features
from rfinput_recognizers.detector.frames import FRAME_S
from training.motions.generated import LabeledSequence

# Relative to a gesture's end: it must be reported in the first interval, and may still be until the last time.
REQUIRED_S, LATEST_S = (0.1, 0.42), 0.8
# Until a gesture has been confirmed by `LabeledSequence.confirmation_s` of hold, silence costs only this much.
UNCONFIRMED_WEIGHT = 0.15
NO_GESTURE_INDEX = CLASSES.index(NO_GESTURE)


class Batch(NamedTuple):
    """Each array has one row for each sequence and one column for each frame."""

    features: NDArray[np.float16]
    classes: NDArray[np.int8]
    is_optional: NDArray[np.bool_]
    """Where "no gesture" is as good as the class."""
    times_s: NDArray[np.float16]
    """Since the start and since the end of the gesture in `classes`."""
    weights: NDArray[np.float16]


def encode_sequence(sequence: LabeledSequence) -> Batch:
    count = len(sequence.frames)
    features = compute_features(sequence.frames[(np.arange(count)[:, None] - LAGS).clip(0)])
    t = np.arange(count) * FRAME_S
    classes, is_optional, times_s = np.full(count, NO_GESTURE_INDEX), np.zeros(count, bool), np.zeros((count, 2))
    weights = np.ones(count)
    for name, start_t, end_t, is_label_optional, confirmed_t in sequence.labels:
        confirmed_t = max(confirmed_t, end_t + sequence.confirmation_s - REQUIRED_S[0])
        weights[t > start_t] = np.where(t[t > start_t] < end_t + sequence.confirmation_s, UNCONFIRMED_WEIGHT, 1)
        classes[t > start_t], is_optional[t > start_t] = NO_GESTURE_INDEX, False
        is_allowed = (t > end_t - 0.2 * (end_t - start_t)) & (t < confirmed_t + LATEST_S)
        is_required = (t >= end_t + REQUIRED_S[0]) & (t <= confirmed_t + REQUIRED_S[1]) & (not is_label_optional)
        classes[is_allowed], is_optional[is_allowed] = CLASSES.index(name), ~is_required[is_allowed]
        times_s[is_allowed] = t[is_allowed, None] - (start_t, end_t)
    weights = np.where(classes == NO_GESTURE_INDEX, sequence.false_positive_cost, weights).astype(np.float16)
    return Batch(features.astype(np.float16), classes.astype(np.int8), is_optional, times_s.astype(np.float16), weights)


def stack_sequences(sequences: Sequence[Batch]) -> Batch:
    return Batch(*map(np.stack, zip(*sequences, strict=True)))
