"""Learns column weights and a whitening transform from the variation within each gesture."""

from typing import NamedTuple

import numpy as np

from rfinput.samples import Floats
from rfinput_recognizers.templates.dtw import compute_alignment
from rfinput_recognizers.templates.track import Flags, Float32Array, Indices
from rfinput_recognizers.templates.views import POINT_MEAN, Views

# Three examples in a row show only part of how a gesture varies, so exponents below 1 shrink the learnt weights
# toward uniform.
COLUMN_POWER = 0.5
MIN_VARIATION = 0.05
WHITENING_STRENGTH = 10.0
MAX_DIMENSION_COUNT = 40
# A group's gain follows the mean of its energies at the point and over the whole series, plus this floor. Both are
# relative to its energy in the examples.
COMPRESSION_FLOOR = 0.3


class MetricOptions(NamedTuple):
    stability_power: float
    """How far a group's weight follows its stability within the gestures, from 0 (not at all) to 1."""
    compresses_groups: bool
    """Whether each group is scaled toward its usual energy, so that one outlying quantity cannot dominate."""


PLAIN_METRIC = MetricOptions(0.3, compresses_groups=False)
"""For channels that were designed for the gestures."""
ADAPTIVE_METRIC = MetricOptions(0.7, compresses_groups=True)
"""For a front end's general features, of which only some describe a given user's gestures."""


class MetricEmbedding:
    """Maps series into a space where the examples have a variance of 1 and distance measures dissimilarity."""

    def __init__(self, views: Views, series: Float32Array, pairs: Indices, options: MetricOptions) -> None:
        """`pairs` has two rows, which name examples of the same gesture."""
        self._views, self._compresses_groups = views, options.compresses_groups
        viewed = views.compute_views(series)
        self._origin = viewed.mean(axis=(0, 1))
        viewed -= self._origin
        groups = views.groups
        membership = np.eye(len(views.trust), dtype=np.float32)[groups]
        group_energies = np.mean(viewed**2, axis=(0, 1)) @ membership + views.resolution**2
        self._energy_weights = np.asarray(membership / group_energies, dtype=np.float32)
        viewed = self._compress_groups(viewed)
        variance = np.mean(viewed**2, axis=(0, 1), dtype=float)
        group_variance = np.bincount(groups, variance) + views.resolution**2
        weights = (views.trust / group_variance)[groups]
        projection = np.diag(np.sqrt(weights))
        if pairs.size:
            weighted = viewed * np.sqrt(weights).astype(np.float32)
            partners = compute_alignment(weighted[pairs[0]], weighted[pairs[1]])
            residuals = (viewed[pairs[0]] - viewed[pairs[1][:, None], partners]).reshape(-1, len(groups))
            variation = (residuals.T @ residuals).astype(float) / (2 * len(residuals))
            weights *= _compute_stability_weights(variation.diagonal(), variance, views, options.stability_power)
            projection = _compute_whitening(variation, np.sqrt(weights), views.orderless[groups])
        points = viewed.reshape(-1, len(groups)) @ projection.astype(np.float32)
        energies, axes = np.linalg.eigh((points.T @ points).astype(float) / len(points))
        # Still examples have no variance, and their noise must not be scaled up to 1.
        min_energy = np.sum(projection**2 * (views.resolution**2 / np.bincount(groups))[groups, None])
        scale = np.sqrt(max(energies.sum(), min_energy))
        self._projection = np.asarray(projection @ axes[:, ::-1][:, :MAX_DIMENSION_COUNT] / scale, dtype=np.float32)

    def embed_series(self, series: Float32Array) -> Float32Array:
        return np.asarray(self._compress_groups(self._views.compute_views(series) - self._origin) @ self._projection)

    def _compress_groups(self, viewed: Float32Array) -> Float32Array:
        if not self._compresses_groups:
            return viewed
        energies = (viewed * viewed) @ self._energy_weights
        energies = (energies + POINT_MEAN @ energies) / 2
        gains = np.sqrt((1 + COMPRESSION_FLOOR) / (energies + COMPRESSION_FLOOR))
        return np.asarray(viewed * gains.take(self._views.groups, axis=2))


def _compute_stability_weights(variation: Floats, variance: Floats, views: Views, power: float) -> Floats:
    """High for a group that varies little within a gesture, and for a column that varies less than its group."""
    groups, noise = views.groups, views.resolution**2
    group_variance = np.bincount(groups, variance) + noise
    group_variation = np.bincount(groups, variation) + noise + MIN_VARIATION * group_variance
    sizes = np.bincount(groups)
    instability = group_variation / group_variance
    column_instability = (variation + (group_variation / sizes)[groups]) / (variance + (group_variance / sizes)[groups])
    return np.asarray(instability[groups] ** -power * (column_instability / instability[groups]) ** -COLUMN_POWER)


def _compute_whitening(variation: Floats, scales: Floats, orderless: Flags) -> Floats:
    """Shrinks the directions in which examples of one gesture differ, so that one cause is not counted many times."""
    scaled = variation * np.outer(scales, scales) * (orderless[:, None] == orderless)
    energies, axes = np.linalg.eigh(scaled)
    energies = np.maximum(energies, 0)
    return np.asarray(scales[:, None] * axes / np.sqrt(1 + WHITENING_STRENGTH * energies / (energies.sum() + 1e-9)))
