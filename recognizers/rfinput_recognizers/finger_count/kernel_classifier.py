"""Classifies fingers that are raised simultaneously, by their similarity to the user's takes.

The radar's resolution is about one hand, so its echo is the sum of all the fingers' echoes. That sum identifies a count
only for one hand in one posture; a rotation of a few degrees changes it. So this classifier cannot be pretrained.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rfinput.samples import Floats
from rfinput_recognizers.channels.uwb import Echoes
from rfinput_recognizers.dsp.interpolation import compute_lanczos_kernel
from rfinput_recognizers.finger_count.classes import COUNTS
from rfinput_recognizers.finger_count.image import HAND_BIN_OFFSETS, find_hand_bin
from rfinput_recognizers.finger_count.model import LOOKAHEAD_ROWS
from rfinput_recognizers.inference import compute_softmax

# The described rows, relative to the row at which the fingers are half raised. That row is searched for among the last
# `MAX_LOOKBACK_ROWS`.
ROW_OFFSETS, MAX_LOOKBACK_ROWS = np.arange(-5, 12), 30
_FIST_ROWS, _RAISING_ROWS, _HELD_ROWS = slice(0, 2), slice(1, 11), slice(10, None)
# For each kernel, the indices of the feature vectors that it compares. The foreground echo (0 to 2, 8 and 9) is the
# most informative, but is valid only if the room was measured without the hand, so three kernels omit it.
_KERNEL_FEATURE_INDICES = ([0], [3, 4, 5, 6, 7], [0, 1, 2, 3, 4, 5, 6, 7], [8], [9], [10], [11])
KERNEL_GAMMA, RIDGE_PENALTY = 1.0, 0.05
# Added to the covariance's eigenvalues, as a fraction of the largest, so that whitening does not amplify the noise.
WHITENING_FLOOR = 0.005
# Candidate weights of the kernel scores against the network's prior. The scale penalizes large weights, so that a few
# takes cannot give high confidence by accident.
SCORE_WEIGHTS, SCORE_WEIGHT_SCALE = np.arange(0, 40.0), 20.0
# The relative frequency of each simultaneous class in the training data, which is divided out of the prior.
TRAINING_ODDS = np.array([10, 1, 1, 1, 1])


class Descriptor(NamedTuple):
    """One raising of the fingers: the rows at `ROW_OFFSETS` and the bins at `HAND_BIN_OFFSETS`."""

    moving: Echoes
    foreground: Echoes


def compute_descriptor(moving: Echoes, foreground: Echoes, rising_probabilities: Floats) -> Descriptor:
    """`moving` and `foreground` are an image's rows at all ranges; `rising_probabilities` is the network's output."""
    recent_weights = rising_probabilities[-MAX_LOOKBACK_ROWS:] ** 2
    peak_row = _compute_peak_centroid(recent_weights[::-1], int(recent_weights[::-1].argmax()))
    lookback_rows = LOOKAHEAD_ROWS + round(peak_row)
    rows = np.minimum(len(moving) - 1 - lookback_rows + ROW_OFFSETS, len(moving) - 1)
    return Descriptor(_resample_around_hand(moving[rows]), _resample_around_hand(foreground[rows]))


def _compute_whitening_matrix(rows: Echoes) -> Echoes:
    """The palm's echo is the same for every count. Whitening attenuates it relative to the fingers' echoes."""
    eigenvalues, eigenvectors = np.linalg.eigh(rows.conj().T @ rows)
    return np.asarray(eigenvectors / np.sqrt(eigenvalues + WHITENING_FLOOR * eigenvalues[-1] + 1e-30))


def _extract_features(descriptor: Descriptor, whitening_matrices: Sequence[Echoes]) -> list[Floats]:
    """Return several feature vectors, each in its own unit."""
    moving, foreground = descriptor
    whitened_moving, whitened_foreground = (
        _compute_outer_products(rows @ matrix, power_exponent=0.5)
        for rows, matrix in zip(descriptor, whitening_matrices, strict=True)
    )
    foreground_products = _compute_outer_products(foreground, power_exponent=0.5)
    held_products, power = foreground_products[_HELD_ROWS].mean(0), np.abs(moving) ** 2 + 1e-30
    total_power, moving_products = power.sum(1), _compute_outer_products(moving, power_exponent=0.0)
    gram_determinant = total_power[1:] * total_power[:-1] - np.abs(np.vecdot(moving[1:], moving[:-1])) ** 2
    log_change = np.log(np.maximum(gram_determinant, 0) / np.maximum(total_power[1:], total_power[:-1]) + 1e-30)
    features = (
        held_products,
        foreground_products[: _RAISING_ROWS.stop],
        held_products - foreground_products[_FIST_ROWS].mean(0),
        _smooth_rows(power[_RAISING_ROWS] ** 0.25),
        _smooth_rows(log_change[_RAISING_ROWS]),
        _smooth_rows(moving_products[_RAISING_ROWS]),
        _smooth_rows(np.log(power / total_power[:, None])[_RAISING_ROWS]),
        moving_products[_HELD_ROWS].mean(0),
        whitened_foreground[_HELD_ROWS].mean(0),
        whitened_foreground[: _RAISING_ROWS.stop],
        _smooth_rows(whitened_moving[_RAISING_ROWS]),
        whitened_moving[_RAISING_ROWS].mean(0),
    )
    return [np.ravel(feature) for feature in features]


class KernelRidgeClassifier:
    """Kernel ridge regression, whose weight against the network's prior is chosen by leave-one-out validation."""

    def __init__(self, descriptors: Sequence[Descriptor], count_indices: Sequence[int], priors: Floats) -> None:
        """`priors` has a row for each take: the network's probability of each count."""
        self._whitening_matrices = [
            _compute_whitening_matrix(np.vstack(rows)) for rows in zip(*descriptors, strict=True)
        ]
        features = [_extract_features(descriptor, self._whitening_matrices) for descriptor in descriptors]
        self._exemplars = [np.array(vectors) for vectors in zip(*features, strict=True)]
        self._variances = [2 * vectors.var(0).sum() + 1e-30 for vectors in self._exemplars]
        kernel = np.array([self._compute_similarity(descriptor) for descriptor in descriptors])
        inverse = np.linalg.inv(kernel + RIDGE_PENALTY * np.eye(len(kernel)))
        targets = np.eye(len(COUNTS))[list(count_indices)] - 1 / len(COUNTS)
        self._weights = inverse @ targets
        leave_one_out_scores = targets - self._weights / inverse.diagonal()[:, None]
        probabilities_by_weight = np.array(
            [_combine_with_prior(priors, score_weight * leave_one_out_scores) for score_weight in SCORE_WEIGHTS]
        )
        log_likelihoods = np.log(probabilities_by_weight[:, np.arange(len(count_indices)), count_indices]).sum(1)
        log_posteriors = log_likelihoods - (SCORE_WEIGHTS / SCORE_WEIGHT_SCALE) ** 2
        self._score_weight = SCORE_WEIGHTS[log_posteriors.argmax()]

    def predict_probabilities(self, descriptor: Descriptor, prior: Floats) -> Floats:
        return _combine_with_prior(prior, self._score_weight * self._compute_similarity(descriptor) @ self._weights)

    def _compute_similarity(self, descriptor: Descriptor) -> Floats:
        features = _extract_features(descriptor, self._whitening_matrices)
        distances = np.array(
            [
                np.square(exemplars - feature).sum(1) / variance
                for exemplars, feature, variance in zip(self._exemplars, features, self._variances, strict=True)
            ]
        )
        kernels = [np.exp(-KERNEL_GAMMA * distances[indices].mean(0)) for indices in _KERNEL_FEATURE_INDICES]
        return np.asarray(np.mean(kernels, 0))


def _combine_with_prior(prior: Floats, scores: Floats) -> Floats:
    prior = prior / TRAINING_ODDS
    # A hand can be outside the training distribution, so a floor keeps the prior from excluding a count.
    return compute_softmax(np.log(prior / prior.sum(-1, keepdims=True) + 0.02) + scores)


def _compute_peak_centroid(weights: Floats, peak_index: int) -> float:
    indices = np.arange(max(peak_index - 3, 0), min(peak_index + 4, len(weights)))
    return float(indices @ weights[indices] / (weights[indices].sum() + 1e-30))


def _resample_around_hand(rows: Echoes) -> Echoes:
    """Resample around the hand's fractional bin, so that a small change of range does not change the result."""
    centre_bin = _compute_peak_centroid(np.square(np.abs(rows)).sum(0), find_hand_bin(rows))
    offsets = np.arange(rows.shape[1])[:, None] - centre_bin - HAND_BIN_OFFSETS
    return np.asarray(rows @ compute_lanczos_kernel(offsets, 4))


def _compute_outer_products(rows: Echoes, power_exponent: float) -> Floats:
    """Return each row's outer product, which is invariant to the hand's sway, scaled to power ** `power_exponent`."""
    first, second = np.triu_indices(rows.shape[1])
    power = np.square(np.abs(rows)).sum(1, keepdims=True) + 1e-30
    products = rows[:, first] * rows[:, second].conj() * power ** (power_exponent - 1)
    return np.hstack([products.real, products.imag])


def _smooth_rows(rows: Floats) -> Floats:
    return np.asarray(rows[:-2] + 2 * rows[1:-1] + rows[2:])
