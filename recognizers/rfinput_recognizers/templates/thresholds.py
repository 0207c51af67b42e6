"""Rejection thresholds on the template distance, derived from the examples and the background."""

from collections.abc import Sequence
from math import inf, log

import numpy as np

from rfinput.samples import Floats
from rfinput_recognizers.templates.distance_index import DistanceIndex
from rfinput_recognizers.templates.template_set import MIN_DISTANCE, TemplateSet
from rfinput_recognizers.templates.track import MIN_GESTURE_LENGTH, TEMPLATE_POINT_COUNT, Float32Array, Indices, Track

# No movement counts that is this many times further from a gesture than its examples are from each other.
MAX_DISTANCE_PER_SPREAD = 6.0
# Within that, a cut take must stand out from the other gestures and from a movement with no features at all.
# Its limit is a product of powers of the spread and those two distances, and lets about 97 in 100 right takes through.
TAKE_FACTOR = 1.2
TAKE_SPREAD_POWER = 0.2
RUNNER_UP_POWER = 0.45
ENERGY_POWER = 0.55
# A window of a stream must stand out from hours of ordinary movement.
STREAM_FACTOR = 1.05
STREAM_SPREAD_POWER = 0.15
HARD_NEGATIVE_POWER = 0.5
# A movement from rest must stand out from other deliberate shapes. The factor and the powers of the gesture's spread
# and the movement's energy are a logistic fit to enrolled and unenrolled real takes. A spread above the maximum means
# sloppy takes rather than a noisy sensor, and other shapes are no further away for it. The minimum is typical of
# digits written in the air.
ISOLATED_FACTOR = 1.88
ISOLATED_SPREAD_POWER, ISOLATED_ENERGY_POWER = 0.9, 0.5
MIN_ISOLATED_SPREAD, MAX_ISOLATED_SPREAD = 0.08, 0.35
# A gesture that a classifier proposes is judged by its distance relative to the background's. Even odds are at this
# ratio, times this power of the spread, which is taken to be at least the minimum.
NEUTRAL_DISTANCE_RATIO, NEUTRAL_SPREAD_POWER, MIN_NEUTRAL_SPREAD = 0.66, 0.4, 0.35
LOG_ODDS_PER_EXCESS = 5.0
# A shape that is like neither the examples nor the background must not pass. The examples have a variance of 1.
MAX_PLAUSIBLE_DISTANCE, MAX_BACKGROUND_DISTANCE = 0.8, 1.3
# A gesture with no fixed order, such as waving, is as near its hard negatives as its examples. Its threshold is at
# least this many spreads.
MIN_LIMIT_PER_SPREAD = 1.0

# Hard negatives approximate ordinary movement: the examples and their parts, forward and backward. Each row is the
# start and the length of a part, as fractions of the whole.
PARTS = np.array(
    [(0, 1), *(((1 - size) * position, size) for size in (3 / 4, 1 / 2, 1 / 3) for position in (0, 0.5, 1))]
)
MAX_HARD_NEGATIVE_COUNT = 800
MAX_BACKGROUND_WINDOW_COUNT = 2000
BACKGROUND_POWER = 0.45
# Background narrows the limit where it is nearer than this many times the nearest hard negative, and widens it a little
# beyond.
BACKGROUND_CLEARANCE = 1.5
MAX_BACKGROUND_CLEARANCE = 2.0
# A smaller spread among so few examples is an underestimate.
MIN_SPREAD = 0.05
# With one example of each gesture the spread is not known.
ASSUMED_SPREAD = 0.15
# The weight of a gesture's own spread against that of all gestures, which is better known.
OWN_SPREAD_WEIGHT = 0.25
# The cost of the squared log of a duration against the usual one. In use people are quicker than when they enrol.
PACE_COST = 0.3
LIVE_DURATION_FACTOR = 0.8


class RejectionThresholds:
    def __init__(self, template_set: TemplateSet, background: Sequence[Track], min_spread: float) -> None:
        """`min_spread` is the sensor's prior; see `Quantity.min_spread`."""
        self._expected_durations_s = LIVE_DURATION_FACTOR * template_set.durations_s
        self.log_offsets: Floats = np.zeros(len(template_set.lengths))
        """Added to the log of each gesture's limit, for its sensitivity."""
        known = np.isfinite(template_set.spreads)
        median_spread = (
            max(float(np.median(template_set.spreads[known])), MIN_SPREAD) if known.any() else ASSUMED_SPREAD
        )
        median_spread = max(median_spread, min_spread)
        # One bad example must not open its gesture to everything.
        members = np.where(known, np.clip(template_set.spreads, median_spread / 3, median_spread * 3), median_spread)
        self._spreads = members**OWN_SPREAD_WEIGHT * median_spread ** (1 - OWN_SPREAD_WEIGHT)

        parts = np.concatenate([track.resample_windows(*(PARTS.T * track.length)) for track in template_set.tracks])
        owners = np.concatenate([template_set.gesture_indices.repeat(len(PARTS)), np.full(len(parts), -1)])
        kept = _sample_indices(len(owners), MAX_HARD_NEGATIVE_COUNT)
        self._hard_negatives = DistanceIndex(
            template_set.metric.embed_series(np.concatenate([parts, parts[:, ::-1]])[kept])
        )
        self._own_parts = np.where(owners[kept] == np.arange(len(members))[:, None], np.inf, 0).astype(np.float32)
        self._background = _index_background(template_set, background)

    def compute_pace_costs(self, gestures: Indices | int, durations_s: Floats | float) -> Floats:
        return np.asarray(PACE_COST * np.log(durations_s / self._expected_durations_s[gestures]) ** 2)

    def compute_take_excess(self, embedded: Float32Array, gesture: int, distances: Floats) -> float:
        """The log of a take's distance over its limit. `distances` are those to all gestures, the nearest first."""
        spread = self._spreads[gesture]
        energy = _compute_energy(embedded)
        runner_up = distances[1] if len(distances) > 1 else 1.0
        limit = TAKE_FACTOR * spread**TAKE_SPREAD_POWER * runner_up**RUNNER_UP_POWER * energy**ENERGY_POWER
        limit = min(limit, _compute_max_distance(spread, self.compute_background_distance(embedded)))
        return log(distances[0] / limit) - float(self.log_offsets[gesture])

    def compute_stream_excess(
        self,
        embedded: Float32Array,
        gesture: int,
        distance: float,
        duration_s: float,
        isolation: float,
    ) -> float:
        """The same for a window of a stream."""
        spread = self._spreads[gesture]
        negative_distance = max(
            float((self._hard_negatives.compute_rigid_distances(embedded) + self._own_parts[gesture]).min()),
            MIN_DISTANCE,
        )
        embedded_limit = STREAM_FACTOR * spread**STREAM_SPREAD_POWER * negative_distance**HARD_NEGATIVE_POWER
        isolated_limit = (
            ISOLATED_FACTOR
            * min(max(spread, MIN_ISOLATED_SPREAD), MAX_ISOLATED_SPREAD) ** ISOLATED_SPREAD_POWER
            * _compute_energy(embedded) ** ISOLATED_ENERGY_POWER
        )
        limit = max(embedded_limit ** (1 - isolation) * isolated_limit**isolation, MIN_LIMIT_PER_SPREAD * spread)
        background = self.compute_background_distance(embedded)
        if self._background:
            clearance = min(background / negative_distance, MAX_BACKGROUND_CLEARANCE)
            limit *= (clearance / BACKGROUND_CLEARANCE) ** BACKGROUND_POWER
        excess = log(distance / limit) - float(self.log_offsets[gesture])
        excess += (1 - isolation) * float(self.compute_pace_costs(gesture, duration_s))
        max_excess = log(distance / _compute_max_distance(spread, background)) - float(self.log_offsets[gesture])
        return max(excess, max_excess) if max_excess > 0 else excess

    def compute_log_odds(self, embedded: Float32Array, gestures: Indices, distances: Floats) -> Floats:
        """Return the log odds that each window is the gesture beside it, rather than movement like the background."""
        background = np.minimum(
            [self.compute_background_distance(window[None]) for window in embedded], MAX_BACKGROUND_DISTANCE
        )
        spreads = np.maximum(self._spreads[gestures], MIN_NEUTRAL_SPREAD)
        limits = NEUTRAL_DISTANCE_RATIO * spreads**NEUTRAL_SPREAD_POWER * background
        log_odds: Floats = LOG_ODDS_PER_EXCESS * np.log(limits / distances)
        log_odds[~(distances <= MAX_PLAUSIBLE_DISTANCE)] = -inf
        return log_odds

    def compute_background_distance(self, embedded: Float32Array) -> float:
        return (
            max(float(self._background.compute_rigid_distances(embedded).min()), MIN_DISTANCE)
            if self._background
            else inf
        )


def _compute_energy(embedded: Float32Array) -> float:
    """Return the distance from a movement that has no features."""
    return max(float(np.vdot(embedded, embedded)) / TEMPLATE_POINT_COUNT, MIN_SPREAD)


def _compute_max_distance(spread: float, background: float) -> float:
    """Beyond this distance nothing counts, however well it stands out."""
    return min(MAX_DISTANCE_PER_SPREAD * spread, BACKGROUND_CLEARANCE * background)


def _sample_indices(count: int, max_count: int) -> Indices:
    return np.sort(np.random.default_rng(0).permutation(count)[:max_count])


def _index_background(template_set: TemplateSet, background: Sequence[Track]) -> DistanceIndex | None:
    """The background's runs of movement, and overlapping windows of it about as long as the gestures."""
    shortest = max(template_set.lengths.min() / 2, MIN_GESTURE_LENGTH)
    lengths = np.geomspace(shortest, 2 * template_set.lengths.max() + shortest, 12)
    total = sum(track.length for track in background)
    batches = []
    for track in background:
        starts = [np.arange(0, track.length - length, length / 4) for length in lengths]
        windows = np.array([np.concatenate(starts), lengths.repeat([len(values) for values in starts])])
        begins, ends = track.find_movement_runs()
        runs = np.array([begins, ends - begins])[:, ends - begins >= shortest]
        max_count = round(MAX_BACKGROUND_WINDOW_COUNT * track.length / total)
        windows = windows[:, track.compute_durations_s(*windows) < 2.5 * template_set.durations_s.max()]
        windows = np.concatenate(
            [part[:, _sample_indices(part.shape[1], max_count)] for part in (runs, windows)], axis=1
        )
        batches += [
            template_set.metric.embed_series(track.resample_windows(*windows[:, i : i + 100]))
            for i in range(0, windows.shape[1], 100)
        ]
    return DistanceIndex(np.concatenate(batches)) if batches else None
