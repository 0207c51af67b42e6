"""Locates the hand in a radar point cloud, and tracks it from frame to frame."""

from math import dist, exp, inf

import numpy as np

from rfinput.samples import CONTACT_LIFETIME_S, Floats

# Antenna coupling produces false points up to this range.
MIN_RANGE_M = 0.11
# No hand is this fast; some firmware sends such values after an overflow.
MAX_SPEED_M_S = 8.0
# 65 degrees off boresight. Beyond that the angle estimate fails, and echoes from any direction accumulate there.
MIN_BORESIGHT_COSINE = 0.42
# The standard deviation of one hand's points, most of which is the radar's angular error.
HAND_RADIUS_M = 0.09
FOREARM_M = 0.25
# The association gate around the last position widens at this rate.
GATE_GROWTH_M_S = 1.5
# Below this Gaussian proximity to the last position (0 to 1), a cluster cannot be the same hand.
MIN_PROXIMITY = 0.1
# A point without neighbours is noise, unless it is within this distance and time of the hand's last cluster.
MAX_ISOLATED_POINT_M, MAX_ISOLATED_POINT_S = 0.15, 0.11
# A cluster outside the gate replaces the tracked one only if it is this many times as strong.
SWITCH_STRENGTH_RATIO = 4.0
# Wall echoes and the body are farther than the hand, so a point's weight halves with each such step of range.
HALVING_RANGE_M = 0.4
# Removes the jitter of a fast radar; at 10 frames per second it has little effect.
SMOOTHING_S = 0.04
CLARITY_DECAY_S = 0.5
_MAX_POINTS = 64


class HandTracker:
    def __init__(self, reach_m: float) -> None:
        self._reach_m = reach_m
        self._position: Floats = np.zeros(3)
        self._last_detection_t = self._last_cluster_t = self._last_motion_t = -inf
        self._hand_echo = self._moving_echo = 0.0

    @property
    def clarity(self) -> float:
        """The hand's fraction of the recent moving echo. It is low when a whole body moves."""
        return self._hand_echo / self._moving_echo if self._moving_echo else 1.0

    def locate_hand(self, t: float, points: Floats) -> Floats | None:
        """Return the hand's position in the radar's frame, or None if `points` does not contain the hand."""
        xyz, speed = points[:, :3], np.abs(points[:, 3])
        range_m = np.sqrt(np.einsum("ij,ij->i", xyz, xyz))
        # Clutter has zero velocity. These comparisons also exclude NaN.
        is_moving = (speed > 0) & (speed < MAX_SPEED_M_S) & (range_m > MIN_RANGE_M) & (range_m < 10 * self._reach_m)
        if not is_moving.any():
            return None
        xyz, range_m, weight = xyz[is_moving], range_m[is_moving], np.sqrt(np.fmax(points[is_moving, 4], 1.0))
        usable_indices = np.flatnonzero((range_m < self._reach_m) & (xyz[:, 1] > MIN_BORESIGHT_COSINE * range_m))
        if len(usable_indices) > _MAX_POINTS:
            usable_indices = usable_indices[np.argpartition(range_m[usable_indices], _MAX_POINTS)[:_MAX_POINTS]]
        position = (
            self._update_track(t, xyz[usable_indices], range_m[usable_indices], weight[usable_indices])
            if len(usable_indices)
            else None
        )
        # A distant person lowers the clarity less, but this weight falls with range half as fast as the tracking
        # weight.
        echo = weight * np.exp2(range_m / (-2 * HALVING_RANGE_M))
        decay, self._last_motion_t = exp((self._last_motion_t - t) / CLARITY_DECAY_S), t
        self._moving_echo = decay * self._moving_echo + float(echo.sum())
        self._hand_echo *= decay
        if position is not None:
            offset = xyz - position
            self._hand_echo += float(echo @ (np.einsum("ij,ij->i", offset, offset) < FOREARM_M**2))
        return position

    def _update_track(self, t: float, xyz: Floats, range_m: Floats, weight: Floats) -> Floats | None:
        squared_ranges = range_m * range_m
        affinity = np.exp((2 * xyz @ xyz.T - squared_ranges - squared_ranges[:, None]) / (2 * HAND_RADIUS_M**2))
        strength = affinity @ weight * np.exp2(range_m / -HALVING_RANGE_M)
        elapsed_s = t - self._last_detection_t
        if elapsed_s < CONTACT_LIFETIME_S:
            offset = (xyz - self._position) / (HAND_RADIUS_M + GATE_GROWTH_M_S * elapsed_s)
            proximity = np.exp(np.einsum("ij,ij->i", offset, offset) / -2)
            best_index = int((strength * (1 + (SWITCH_STRENGTH_RATIO - 1) * proximity)).argmax())
            if proximity[best_index] < MIN_PROXIMITY:
                # The frame missed the hand; this cluster is the body or multipath.
                return None
        else:
            best_index = int(strength.argmax())
        if affinity[best_index].sum() > 1.3:
            self._last_cluster_t = t
        elif (
            t - self._last_cluster_t > MAX_ISOLATED_POINT_S
            or dist(xyz[best_index], self._position) > MAX_ISOLATED_POINT_M
        ):
            return None
        cluster_weights = affinity[best_index] * weight
        centre = cluster_weights @ xyz / cluster_weights.sum()
        position: Floats = centre + (self._position - centre) * exp(-elapsed_s / SMOOTHING_S)
        self._position, self._last_detection_t = position, t
        return position
