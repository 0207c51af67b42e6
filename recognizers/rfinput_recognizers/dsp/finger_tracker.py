"""Separates measured contacts from stale ones, and keeps a finger's identity when its contact id changes."""

from dataclasses import dataclass
from itertools import count
from math import dist, inf, isfinite

from rfinput.observations import Observation
from rfinput.samples import CONTACT_LIFETIME_S

Point = tuple[float, float, float]

# A new contact this near to an inactive one is the same finger. It is a fast hand's step at 10 Hz.
ASSOCIATION_GATE_M = 0.06
# A younger track is not reassigned, since a sensor may report its fingers one after another.
MIN_TRACK_AGE_S = 0.09


@dataclass(slots=True)
class _Track:
    finger_id: int | None
    """None after the finger was reassigned to another contact id."""
    point: Point
    created_t: float
    changed_t: float
    is_stale: bool = False


class FingerTracker:
    """A lost contact is held at its last position for a while, which beside moving contacts would resemble a pinch.

    A contact is stale if its position is unchanged while another's changes. After `CONTACT_LIFETIME_S` it counts as
    stationary instead.
    """

    def __init__(self) -> None:
        self._tracks: dict[int, _Track] = {}
        self._finger_ids = count()
        self.present_ids: set[int] = set()
        """The ids of the measured and the stale fingers, numbered in order of arrival."""

    def update(self, observation: Observation) -> dict[int, Point]:
        """Return the positions of the fingers that were measured in `observation`, by finger id."""
        t, previous_tracks = observation.t, self._tracks
        points = {id: (float(x), float(y), float(z)) for id, x, y, z in observation.contacts if isfinite(x + y + z)}
        tracks = {id: previous_tracks[id] for id in points if id in previous_tracks}
        if observation.fresh:
            changed_ids = {
                id for id, point in points.items() if id not in previous_tracks or previous_tracks[id].point != point
            }
            for id, track in tracks.items():
                if id in changed_ids:
                    track.point, track.changed_t, track.is_stale = points[id], t, False
                    if track.finger_id is None:
                        track.finger_id = next(self._finger_ids)
                else:
                    track.is_stale = (track.is_stale or bool(changed_ids)) and t - track.changed_t < CONTACT_LIFETIME_S
            if len(tracks) < len(points):
                inactive_tracks = [
                    old_track for id, old_track in previous_tracks.items() if old_track.is_stale or id not in points
                ]
                reusable_tracks = [
                    old_track for old_track in inactive_tracks if t - old_track.created_t > MIN_TRACK_AGE_S
                ]
                # The first contacts get changed_t = -inf and so are not stale: a noiseless sensor may report a
                # stationary thumb.
                new_tracks = {
                    id: _Track(None, points[id], t, t if previous_tracks else -inf)
                    for id in points
                    if id not in previous_tracks
                }
                self._assign_finger_ids(list(new_tracks.values()), reusable_tracks)
                tracks |= new_tracks
        self._tracks = tracks
        self.present_ids = {track.finger_id for track in tracks.values() if track.finger_id is not None}
        if not observation.fresh:
            return {}
        return {
            track.finger_id: track.point
            for track in tracks.values()
            if track.finger_id is not None and not track.is_stale
        }

    def _assign_finger_ids(self, new_tracks: list[_Track], reusable_tracks: list[_Track]) -> None:
        pairs = [
            (dist(new_track.point, old_track.point), new_track, old_track)
            for new_track in new_tracks
            for old_track in reusable_tracks
        ]
        for distance_m, new_track, old_track in sorted(pairs, key=lambda pair: pair[0]):
            if distance_m < ASSOCIATION_GATE_M and new_track.finger_id is None:
                new_track.finger_id, old_track.finger_id = old_track.finger_id, None
        for new_track in new_tracks:
            if new_track.finger_id is None:
                new_track.finger_id = next(self._finger_ids)
