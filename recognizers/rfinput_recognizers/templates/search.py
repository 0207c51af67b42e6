"""Finds the gesture that best explains the movement up to now, wherever it began."""

from dataclasses import dataclass
from math import inf

import numpy as np

from rfinput.samples import Floats
from rfinput_recognizers.templates.context_cost import LEAD_S, compute_isolation, compute_lead_costs
from rfinput_recognizers.templates.distance_index import DistanceIndex
from rfinput_recognizers.templates.dtw import compute_dtw_distances
from rfinput_recognizers.templates.template_set import MIN_DISTANCE, TemplateSet
from rfinput_recognizers.templates.thresholds import RejectionThresholds
from rfinput_recognizers.templates.track import (
    DURATION_PADDING_S,
    MIN_GESTURE_LENGTH,
    Flags,
    Float32Array,
    Indices,
    Track,
)

# A gesture may have this many times more or less movement than its examples, and take this much more or less time.
LENGTH_FACTOR = 2.5
DURATION_FACTOR = 3.5
# Each window is this much longer than the last, on a log scale. Warping makes up for the rest.
WINDOW_STEP = 0.1
# Windows also begin where the latest runs of movement began.
MAX_ONSET_COUNT = 4
DTW_GESTURE_COUNT = 3
DTW_WINDOW_COUNT = 2
MAX_ISOLATED_MARGIN = 0.8
# Scribbles resemble a loop from some start more often than from its own.
SHIFTED_LOOP_COST = 0.3
# Someone who keeps still sways now and then, by far less than in their gestures, and differently in each example.
SWAY_REST_FRACTION = 0.3
SWAY_LENGTH = 0.4
SWAY_SPREAD = 0.5
# The prefixes of the examples, which show that a longer gesture may be under way.
PREFIX_FRACTIONS = np.linspace(0.3, 0.9, 7)
DTW_PREFIX_COUNT = 6
# A prefix may be further than the match that it delays, since the movement may lie between two of them.
PREFIX_FACTOR = 1.5
PREFIX_TOLERANCE = 0.05
# A gesture's own prefix delays it less readily, or every gesture would be late.
OWN_PREFIX_FACTOR = 1.15
MAX_OWN_PREFIX_FRACTION = 0.85


@dataclass(frozen=True, slots=True)
class Match:
    gesture: int
    start: float
    end: float
    distance: float
    excess: float
    movement_per_s: float
    isolation: float


@dataclass(frozen=True, slots=True, eq=False)
class Windows:
    """Windows of a track that all end now."""

    starts: Floats
    end: float
    lengths: Floats
    durations_s: Floats
    lead_costs: Floats
    embedded: Float32Array
    isolation: Floats


class PrefixSet:
    def __init__(self, template_set: TemplateSet) -> None:
        tracks = template_set.tracks
        series = [track.resample_windows(0 * PREFIX_FRACTIONS, PREFIX_FRACTIONS * track.length) for track in tracks]
        self.embedded = template_set.metric.embed_series(np.concatenate(series))
        self.index = DistanceIndex(self.embedded)
        self.gestures = template_set.gesture_indices.repeat(len(PREFIX_FRACTIONS))
        self.is_early = np.tile(PREFIX_FRACTIONS < MAX_OWN_PREFIX_FRACTION, len(tracks))
        self.lengths = np.outer([track.length for track in tracks], PREFIX_FRACTIONS).ravel()


class Search:
    def __init__(
        self,
        template_set: TemplateSet,
        thresholds: RejectionThresholds,
        prefixes: PrefixSet,
        is_spotted: Flags,
        isolation_weight: float,
    ) -> None:
        self._prefixes, self._isolation_weight = prefixes, isolation_weight
        self._template_set, self._thresholds = template_set, thresholds
        lengths = template_set.lengths
        moving = _flag_moving_gestures(template_set) & is_spotted
        self._min_lengths = np.where(moving, np.maximum(lengths / LENGTH_FACTOR, MIN_GESTURE_LENGTH), inf)
        self._max_lengths = np.where(moving, lengths * LENGTH_FACTOR, 0)
        self._min_durations_s = template_set.durations_s / DURATION_FACTOR
        self._max_durations_s = template_set.durations_s * DURATION_FACTOR
        self.span_s = float(self._max_durations_s.max()) + LEAD_S
        grid = np.exp(np.arange(0, np.log(max(self._max_lengths.max(), 1.0)), WINDOW_STEP))[:, None]
        self._grid = grid[((grid >= self._min_lengths) & (grid <= self._max_lengths)).any(axis=1), 0]

    def create_windows(self, track: Track, onset_times: Floats) -> Windows | None:
        onsets = track.find_movement_runs()[0][-MAX_ONSET_COUNT:]
        lengths = np.concatenate([self._grid[self._grid < track.length], track.length - onsets])
        durations_s = track.compute_durations_s(track.length - lengths, lengths)
        is_in_range = self._is_in_range(lengths, durations_s).any(axis=1)
        if not is_in_range.any():
            return None
        lengths, durations_s = lengths[is_in_range], durations_s[is_in_range]
        embedded = self._template_set.metric.embed_series(track.resample_windows(track.length - lengths, lengths))
        starts = track.get_times_at(track.length - 0.99 * lengths)
        costs = compute_lead_costs(track, starts, lengths / durations_s)
        isolation, excluded_costs = compute_isolation(track, starts, lengths, onset_times)
        isolation *= self._isolation_weight
        costs += isolation * (excluded_costs - costs)
        return Windows(starts, float(track.times[-1]), lengths, durations_s, costs, embedded, isolation)

    def find_best_match(self, windows: Windows) -> Match:
        rigid = self._template_set.compute_rigid_distances(windows.embedded)
        unweighted = np.where(
            self._is_in_range(windows.lengths, windows.durations_s), self._template_set.reduce_by_gesture(rigid), inf
        )
        nearest = unweighted * np.exp(windows.lead_costs)[:, None]
        gestures = nearest.min(axis=0).argsort()[:DTW_GESTURE_COUNT]
        rows = nearest[:, gestures].argsort(axis=0)[:DTW_WINDOW_COUNT]
        gestures = np.broadcast_to(gestures, rows.shape)
        is_in_range = nearest[rows, gestures] < inf
        rows, gestures = rows[is_in_range], gestures[is_in_range]
        distances = self._template_set.compute_distances(windows.embedded, rigid, rows, gestures)
        costs = self._thresholds.compute_pace_costs(gestures, windows.durations_s[rows]) + windows.lead_costs[rows]
        best = (np.log(distances) + costs).argmin()
        row, gesture, distance = rows[best], int(gestures[best]), float(distances[best])
        duration_s, isolation = float(windows.durations_s[row]), float(windows.isolation[row])
        embedded = windows.embedded[row : row + 1]
        excess = self._thresholds.compute_stream_excess(embedded, gesture, distance, duration_s, isolation)
        # Part of a longer movement from rest can match almost exactly, so the cost of the rest grows with the margin.
        excess += float(windows.lead_costs[row]) * max(1, -isolation * excess / MAX_ISOLATED_MARGIN)
        if rigid[row][:, self._template_set.gesture_indices == gesture].min(axis=1).argmin():
            excess += SHIFTED_LOOP_COST * (1 - isolation)
        movement_per_s = float(windows.lengths[row]) / duration_s
        return Match(gesture, float(windows.starts[row]), windows.end, distance, excess, movement_per_s, isolation)

    def compute_log_odds(self, windows: Windows, gestures: Indices, max_duration_s: float) -> Floats:
        """Judge each of `gestures` by its nearest window. A window longer than `max_duration_s` gives -inf."""
        template_set = self._template_set
        rigid = template_set.compute_rigid_distances(windows.embedded)
        rows = template_set.reduce_by_gesture(rigid)[:, gestures].argsort(axis=0)[:DTW_WINDOW_COUNT]
        distances = template_set.compute_distances(windows.embedded, rigid, rows.ravel(), np.tile(gestures, len(rows)))
        distances = distances.reshape(rows.shape)
        rows = rows[distances.argmin(axis=0), np.arange(len(gestures))]
        log_odds = self._thresholds.compute_log_odds(windows.embedded[rows], gestures, distances.min(axis=0))
        return np.where(windows.durations_s[rows] <= max_duration_s, log_odds, -inf)

    def is_unfinished(self, windows: Windows, match: Match) -> bool:
        """Whether the movement so far, with all of `match` in it, could be only the beginning of a gesture."""
        rows = np.flatnonzero(windows.starts <= match.start + (match.end - match.start) / 5 + DURATION_PADDING_S)
        if not len(rows):
            return False
        own_limits = OWN_PREFIX_FACTOR * match.distance * self._prefixes.is_early + MIN_DISTANCE
        thresholds = np.where(
            self._prefixes.gestures == match.gesture, own_limits, PREFIX_FACTOR * match.distance + PREFIX_TOLERANCE
        )
        ratios = windows.lengths[rows, None] / self._prefixes.lengths
        rigid = self._prefixes.index.compute_rigid_distances(windows.embedded[rows]) / thresholds
        rigid[(ratios > LENGTH_FACTOR) | (ratios < 1 / LENGTH_FACTOR)] = inf
        nearest = rigid.min(axis=0)
        prefixes = nearest.argsort()[:DTW_PREFIX_COUNT]
        movements = windows.embedded[rows[rigid[:, prefixes].argmin(axis=0)]]
        is_near = compute_dtw_distances(movements, self._prefixes.embedded[prefixes]) < thresholds[prefixes]
        return bool(np.any(is_near & (nearest[prefixes] < inf)))

    def _is_in_range(self, lengths: Floats, durations_s: Floats) -> Flags:
        """By window and gesture."""
        length_column, duration_column_s = lengths[:, None], durations_s[:, None]
        has_valid_length = (length_column >= self._min_lengths) & (length_column <= self._max_lengths)
        return np.asarray(
            has_valid_length
            & (duration_column_s >= self._min_durations_s)
            & (duration_column_s <= self._max_durations_s)
        )


def _flag_moving_gestures(template_set: TemplateSet) -> Flags:
    """Which gestures are movements. The others can be ranked, and are never reported from a stream."""
    measures = np.array([(track.movement.sum(), np.mean(track.movement == 0)) for track in template_set.tracks])
    gestures = range(len(template_set.lengths))
    total, at_rest = np.array(
        [np.median(measures[template_set.gesture_indices == values], axis=0) for values in gestures]
    ).T
    is_erratic = np.isfinite(template_set.spreads) & (template_set.spreads > SWAY_SPREAD)
    is_sway = is_erratic & (at_rest > SWAY_REST_FRACTION) & (total < SWAY_LENGTH * np.median(total))
    return np.asarray((total >= MIN_GESTURE_LENGTH) & ~is_sway)
