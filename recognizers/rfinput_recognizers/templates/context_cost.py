"""Ordinary movement seldom starts from rest and ends at rest, so a match with movement around it must be closer."""

import numpy as np

from rfinput.samples import Floats
from rfinput_recognizers.templates.track import DURATION_PADDING_S, Track

LEAD_S = 1.2
# What is added to a match's excess if there is as much movement before it, or after it, as in it.
LEAD_COST = 0.85
TRAIL_COST = 0.8
# A little movement already costs more than in proportion.
MOVEMENT_POWER = 0.7
# A movement that starts from rest is judged whole, so that the loop in a 6 is not taken for a 0. These replace the
# costs above: one for each window length of movement before the window, and one for movement after it.
EXCLUDED_COST, ISOLATED_TRAIL_COST = 2.5, 1.7
MIN_REST_S = 0.5
# A window is isolated if it starts within the first time after a rest, and not at all after the second.
ISOLATION_RANGE_S = (1.0, 2.0)
# Where silence is not proof of rest, as on a radar, judging movements whole loses 4% of real arm gestures. It is faded
# out over these durations of background, which by then rejects ordinary movement without it.
ISOLATION_FADE_RANGE_S = (30.0, 90.0)


def compute_isolation_weight(background_s: float, *, sees_still_hand: bool) -> float:
    return 1.0 if sees_still_hand else float(np.interp(background_s, ISOLATION_FADE_RANGE_S, (1, 0)))


def compute_isolation(track: Track, starts: Floats, lengths: Floats, onset_times: Floats) -> tuple[Floats, Floats]:
    """Return how isolated each window is, from 0 to 1, and the cost of the movement between the rest and its start."""
    onsets = onset_times[np.maximum(onset_times.searchsorted(starts + DURATION_PADDING_S) - 1, 0)]
    excluded = (track.length - lengths - np.interp(onsets, track.times, track.progress)) / lengths
    return np.interp(starts - onsets, ISOLATION_RANGE_S, (1, 0)), EXCLUDED_COST * excluded.clip(0, 1)


def compute_lead_costs(track: Track, starts: Floats, movement_per_s: Floats) -> Floats:
    """For windows that start at these times."""
    before = np.concatenate([[0], track.movement.cumsum()])
    earlier, later = before[track.times.searchsorted([starts - LEAD_S, starts - 0.02])]
    return np.asarray(LEAD_COST * np.minimum((later - earlier) / LEAD_S / movement_per_s, 1) ** MOVEMENT_POWER)


def compute_trail_cost(trailing_per_s: float, movement_per_s: float, isolation: float) -> float:
    weight = TRAIL_COST + isolation * (ISOLATED_TRAIL_COST - TRAIL_COST)
    return float(weight * min(trailing_per_s / movement_per_s, 1.0) ** MOVEMENT_POWER)
