"""The examples as templates, and the distance from a movement to each gesture."""

from collections.abc import Sequence

import numpy as np

from rfinput.observations import Channel
from rfinput.samples import Floats
from rfinput_recognizers.templates.distance_index import DistanceIndex
from rfinput_recognizers.templates.dtw import compute_dtw_distances
from rfinput_recognizers.templates.metric import PLAIN_METRIC, MetricEmbedding, MetricOptions
from rfinput_recognizers.templates.track import TEMPLATE_POINT_COUNT, Float32Array, Indices, Track
from rfinput_recognizers.templates.views import Views

# Only a gesture's nearest examples are warped.
NEAREST_EXAMPLE_COUNT = 3
# Each example is paired with this many others of its gesture to estimate how a gesture varies.
PAIRS_PER_EXAMPLE = 2
# An example whose ends are closer than this many times its variance is a loop, and people start a loop anywhere.
MAX_LOOP_GAP = 1.5
LOOP_START_COUNT = 4
# A loop that starts elsewhere counts as this much further, so that it never beats a gesture that starts there.
LOOP_SHIFT_PENALTY = 1.2
BATCH_SIZE = 500
MIN_DISTANCE = 1e-6


class TemplateSet:
    def __init__(
        self,
        channels: Sequence[Channel],
        tracks: Sequence[Sequence[Track]],
        *,
        loops: bool = True,
        nearest: int = NEAREST_EXAMPLE_COUNT,
        metric_options: MetricOptions = PLAIN_METRIC,
    ) -> None:
        """`tracks` has the examples of each gesture, at least one. Without `loops`, none may start elsewhere."""
        self._nearest = nearest
        self.tracks = [track for members in tracks for track in members]
        self.lengths = np.array([np.median([track.length for track in members]) for members in tracks])
        self.durations_s = np.array(
            [np.median([track.compute_duration_s() for track in members]) for members in tracks]
        )
        counts = np.array([len(members) for members in tracks])
        self.gesture_indices = np.repeat(np.arange(len(tracks)), counts)
        self._first_indices = np.cumsum(counts) - counts
        member_indices = np.arange(counts.max())
        self._members = self._first_indices[:, None] + member_indices % counts[:, None]
        self._padding = np.where(member_indices < counts[:, None], 0, np.inf).astype(np.float32)

        series = np.concatenate([track.resample_whole() for track in self.tracks])
        pairs = np.array(
            np.nonzero((self.gesture_indices[:, None] == self.gesture_indices) & ~np.eye(len(series), dtype=bool))
        )
        is_paired = (pairs[1] - pairs[0]) % counts[self.gesture_indices[pairs[0]]] <= PAIRS_PER_EXAMPLE
        self.metric = MetricEmbedding(Views(channels), series, pairs[:, is_paired], metric_options)

        examples = self.metric.embed_series(series)
        gaps = np.sum((examples[:, 0] - examples[:, -1]) ** 2, axis=1)
        is_loop = loops & (gaps < MAX_LOOP_GAP * examples.var(axis=1).sum(axis=1))[:, None, None]
        starts = np.arange(LOOP_START_COUNT) * TEMPLATE_POINT_COUNT // LOOP_START_COUNT
        self._templates = np.array([np.where(is_loop, np.roll(examples, -start, 1), examples) for start in starts])
        self._shift_penalties = np.where(starts, LOOP_SHIFT_PENALTY, 1).astype(np.float32)
        # An example that is no loop is the same from every start, so it is indexed once.
        is_distinct = is_loop[:, 0, 0] | (starts == 0)[:, None]
        self._index = DistanceIndex(self._templates[is_distinct])
        self._index_columns = np.tile(np.arange(len(examples)), (LOOP_START_COUNT, 1))
        self._index_columns[is_distinct] = np.arange(np.count_nonzero(is_distinct))

        self._pairwise_distances = self._compute_pairwise_distances(pairs[:, pairs[0] < pairs[1]])
        self.spreads = np.bincount(self.gesture_indices, self._pairwise_distances.min(axis=1)) / counts
        """How far each gesture's examples lie from their nearest neighbours in it; infinite if there is only one."""
        np.fill_diagonal(self._pairwise_distances, 0)

    def compute_rigid_distances(self, embedded: Float32Array) -> Float32Array:
        """By movement, start of a loop, and example."""
        distances = np.maximum(self._index.compute_rigid_distances(embedded), MIN_DISTANCE)
        return distances.take(self._index_columns, axis=1) * self._shift_penalties[:, None]

    def reduce_by_gesture(self, rigid: Float32Array) -> Float32Array:
        return np.minimum.reduceat(rigid.min(axis=1), self._first_indices, axis=1)

    def compute_distances(
        self, embedded: Float32Array, rigid: Float32Array, movements: Indices, gestures: Indices
    ) -> Floats:
        """From each of the named movements to the gesture beside it.

        The distance is to a blend of the nearest examples, since a new take often lies between them.
        """
        rows, members, padding = np.arange(len(gestures))[:, None], self._members[gestures], self._padding[gestures]
        to_members = rigid[movements[:, None], :, members]
        nearest = (to_members.min(axis=2) + padding).argsort(axis=1)[:, : self._nearest]
        examples, starts = members[rows, nearest], to_members[rows, nearest].argmin(axis=2)
        repeated = embedded[movements.repeat(nearest.shape[1])]
        values = self._compute_warped_distances(repeated, starts.ravel(), examples.ravel()).reshape(nearest.shape)
        weights = 1 / (values + padding[rows, nearest]) ** 2
        weights /= weights.sum(axis=1, keepdims=True)
        pairwise_distances = self._pairwise_distances[examples[:, :, None], examples[:, None, :]]
        mean = np.vecdot(weights, values)
        blend = mean - np.vecdot(weights, np.vecdot(pairwise_distances, weights[:, None])) / 2
        # Warped distances break the triangle inequality, so a blend could reach zero.
        return np.asarray(np.maximum(blend, mean / 3))

    def _compute_warped_distances(self, embedded: Float32Array, starts: Indices, examples: Indices) -> Floats:
        distances = compute_dtw_distances(embedded, self._templates[starts, examples]) * self._shift_penalties[starts]
        return np.asarray(distances + MIN_DISTANCE, dtype=float)

    def _compute_pairwise_distances(self, pairs: Indices) -> Floats:
        examples = self._templates[0]
        rigid = self.compute_rigid_distances(examples)
        pairwise_distances = np.full((len(examples), len(examples)), np.inf)
        for first in range(0, pairs.shape[1], BATCH_SIZE):
            one, other = pairs[:, first : first + BATCH_SIZE]
            starts = rigid[one, :, other].argmin(axis=1)
            pairwise_distances[one, other] = pairwise_distances[other, one] = self._compute_warped_distances(
                examples[one], starts, other
            )
        return pairwise_distances
