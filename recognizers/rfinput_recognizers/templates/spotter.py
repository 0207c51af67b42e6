"""Decides when a match in an uncut stream is a gesture.

Each search gives a match, which waits at least `CONFIRMATION_S`. It is dropped if a better one has come. If it is
within its limit it is held for as long as it could be the beginning of a longer gesture, which may replace it.
Then it is reported.
"""

from collections import deque
from dataclasses import replace
from math import inf

import numpy as np

from rfinput.observations import Features
from rfinput.samples import Floats
from rfinput_recognizers.templates.context_cost import ISOLATION_RANGE_S, MIN_REST_S, compute_trail_cost
from rfinput_recognizers.templates.feature_buffer import FeatureBuffer
from rfinput_recognizers.templates.search import Match, Search, Windows
from rfinput_recognizers.templates.track import Indices, Layout

# Both are just under a multiple of the tick, so that rounding never costs a whole tick.
SEARCH_INTERVAL_S = 0.045
CONFIRMATION_S = 0.145
# A match from rest that is barely within its limit is often the first part of another shape, cut by a corner or by a
# radar's dropout. It waits up to this much longer, and not at all if it is within its limit by the margin.
MAX_EXTRA_CONFIRMATION_S, CLEAR_MARGIN = 0.3, 1.0
# The beginning of a longer gesture delays a match through a rest of at most this length.
MAX_PAUSE_S = 0.4
# A match that contains a held one replaces it unless it is this much worse.
LONGER_MATCH_TOLERANCE = 0.5
# A match this far over its limit is still worth telling the user about, once nothing better has followed.
MAX_NEAR_MISS_EXCESS = 0.3
NEAR_MISS_DELAY_S = 0.6
MAX_ONSET_COUNT = 8


class Spotter:
    def __init__(self, layout: Layout, search: Search, *, needs_rest: bool) -> None:
        """If `needs_rest`, only movements that start soon after a rest are searched."""
        self._search = search
        self._max_search_s = ISOLATION_RANGE_S[0] + search.span_s / 2 if needs_rest else inf
        self._buffer = FeatureBuffer(layout, search.span_s)
        self.reset()

    def reset(self) -> None:
        self._buffer.discard_before(inf)
        self._searched_t = self._moved_t = -inf
        self._onset_times: deque[float] = deque(maxlen=MAX_ONSET_COUNT)
        self._windows: Windows | None = None
        self._pending: deque[Match] = deque()
        self._held: Match | None = None
        self._near_miss: Match | None = None

    def update(self, t: float, features: Features | None) -> Match | None:
        """A gesture if its excess is below 0, else a near miss."""
        if features:
            self._buffer.add_features(t, features)
            if features.movement:
                if t - self._moved_t > MIN_REST_S:
                    self._onset_times.append(t)
                self._moved_t = t
        if self._moved_t > self._searched_t and t - self._searched_t >= SEARCH_INTERVAL_S:
            self._search_buffer(t)
        elif not self._pending and not self._held and not self._near_miss:
            return None
        self._confirm_matches(t)
        return self._release_match(t)

    def compute_log_odds(self, gestures: Indices, max_duration_s: float) -> Floats:
        """Return the log odds, by distance alone, that each gesture ends now and took at most `max_duration_s`."""
        windows = self._create_windows() if self._onset_times else None
        if windows is None:
            return np.full(len(gestures), -inf)
        return self._search.compute_log_odds(windows, gestures, max_duration_s)

    def _create_windows(self) -> Windows | None:
        return self._search.create_windows(self._buffer.create_track(), np.array(self._onset_times))

    def _search_buffer(self, t: float) -> None:
        self._searched_t = t
        self._windows = self._create_windows() if t - self._onset_times[-1] < self._max_search_s else None
        if self._windows:
            match = self._search.find_best_match(self._windows)
            if match.excess < MAX_NEAR_MISS_EXCESS:
                self._pending.append(replace(match, end=min(match.end, self._moved_t)))

    def _confirm_matches(self, t: float) -> None:
        while self._pending and (age_s := t - self._pending[0].end) >= CONFIRMATION_S:
            match, *later_matches = (self._add_trail_cost(match, t) for match in self._pending)
            if all(later.excess >= match.excess for later in later_matches):
                if age_s < CONFIRMATION_S + _compute_extra_confirmation_s(match):
                    return
                self._keep_match(match)
            self._pending.popleft()

    def _keep_match(self, match: Match) -> None:
        if match.excess >= 0:
            if match.excess < (self._near_miss.excess if self._near_miss else MAX_NEAR_MISS_EXCESS):
                self._near_miss = match
        elif not self._held or _should_replace(match, self._held):
            self._held = match

    def _add_trail_cost(self, match: Match, t: float) -> Match:
        # Little may be known yet of what follows a young match, so the movement is taken to go on as it is now.
        since = min(match.end, t - SEARCH_INTERVAL_S)
        trail = self._buffer.sum_movement(since, t) / (t - since)
        return replace(match, excess=match.excess + compute_trail_cost(trail, match.movement_per_s, match.isolation))

    def _release_match(self, t: float) -> Match | None:
        held, near_miss = self._held, self._near_miss
        if held and not self._could_continue(held, t):
            self._held = self._near_miss = self._windows = None
            self._pending.clear()
            self._buffer.discard_before(held.end)
            return held
        if near_miss and not held and not self._pending and t - near_miss.end >= NEAR_MISS_DELAY_S:
            self._near_miss = None
            return near_miss
        return None

    def _could_continue(self, held: Match, t: float) -> bool:
        if any(_should_replace(later, held) and later.gesture != held.gesture for later in self._pending):
            return True
        if not self._windows or t - self._moved_t > MAX_PAUSE_S:
            return False
        return self._search.is_unfinished(self._windows, held)


def _compute_extra_confirmation_s(match: Match) -> float:
    doubt = max(1 + match.excess / CLEAR_MARGIN, 0) if match.excess < 0 else 0
    return MAX_EXTRA_CONFIRMATION_S * match.isolation * doubt


def _should_replace(match: Match, held: Match) -> bool:
    contains_held = match.start < (3 * held.start + held.end) / 4
    return contains_held and match.excess < min(
        0.0, held.excess + LONGER_MATCH_TOLERANCE * (match.gesture != held.gesture)
    )
