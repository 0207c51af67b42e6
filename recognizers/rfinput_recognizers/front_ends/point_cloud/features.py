"""Features of a radar point cloud for template matching.

The points are not segmented into hand and body. Each frame is summarized in several ways, and the user's examples
determine which summaries are reliable for this radar at this range.
"""

from math import exp, inf, log, log1p

import numpy as np

from rfinput.observations import Features, Quantity, View
from rfinput.samples import Floats, PointCloud, Tick

# Corrupt frames decode to points far beyond these limits.
MAX_RANGE_M = 20.0
MAX_SPEED_M_S = 10.0
# An arm's reach around the user's range; multipath echoes from walls are farther away.
REACH_M = 0.6
# Some frames contain only multipath echoes, so the user's range comes from a decaying histogram of votes.
RANGE_BIN_M = 0.05
VOTE_DECAY_S = 0.5
# The hand is usually the nearest part of the body, and about this deep.
HAND_DEPTH_M = 0.1
# Slower points are the sway of the torso, and get little weight in the position of the movement.
SWAY_M_S = 0.1
DOPPLER_M_S = np.array([-1.6, -1.0, -0.6, -0.3, -0.1, 0.1, 0.3, 0.6, 1.0, 1.6])
# The interval after a silence is not a frame period, so it is limited to this.
MAX_FRAME_S = 0.1
# The radial travel of the smallest gesture, summed over all its points.
MIN_GESTURE_TRAVEL_M = 0.05
# A few scattered points give a noisy position. On three real radars, repetitions are typically 0.3 to 0.4 apart.
MIN_SPREAD = 0.3

CHANNELS = (
    *Quantity("centre", 0.01, {View.SHAPE: 2.5, View.HEADING: 1.25, View.MEAN: 0.3}, min_spread=MIN_SPREAD).channels(
        "xyz"
    ),
    *Quantity("nearest", 0.01, {View.CHANGE: 0.7}).channels("xyz"),
    *Quantity("bearing", 0.02, {View.CHANGE: 1.0, View.LEVEL: 0.5, View.EXTENT: 0.5}).channels("xz"),
    *Quantity("velocity", 0.05, {View.LEVEL: 0.8, View.SHAPE: 0.4}).channels(("of all", "of the fastest")),
    *Quantity("strength", 0.2, {View.LEVEL: 1.0, View.CHANGE: 0.3}).channels(),
    *Quantity("count", 0.2, {View.MEAN: 0.3}).channels(),
    *Quantity("spread", 0.02, {View.LEVEL: 0.75, View.CHANGE: 0.8}).channels("xyz"),
    *Quantity("slope", 0.01, {View.LEVEL: 0.3}).channels("xyz"),
    *Quantity("share at", 0.05, {View.LEVEL: 1.0}).channels(f"{speed:+g} m/s" for speed in DOPPLER_M_S),
)
_VOTE_KERNEL = np.bartlett(15)
_DOPPLER_INDICES = np.arange(len(DOPPLER_M_S))


class CloudFeatures:
    def __init__(self) -> None:
        self._votes = np.zeros(round(MAX_RANGE_M / RANGE_BIN_M) + 1)
        self._last_t = self._last_vote_t = -inf
        self._frame_s = MAX_FRAME_S

    def extract_features(self, sample: PointCloud | Tick) -> Features | None:
        if isinstance(sample, Tick):
            return None
        points, range_m = self._select_user_points(sample)
        if not len(points):
            return None
        # Empty frames leave gaps, so the frame period is estimated as the shortest recent interval.
        self._frame_s = min(sample.t - self._last_t, 1.1 * self._frame_s + 0.001, MAX_FRAME_S)
        self._last_t = sample.t
        travel_m = float(np.abs(points[:, 3]).sum()) * self._frame_s
        return Features(CHANNELS, _summarize_points(points, range_m), travel_m / MIN_GESTURE_TRAVEL_M)

    def _select_user_points(self, cloud: PointCloud) -> tuple[Floats, Floats]:
        """Return the points within `REACH_M` of the range with the most recent votes, and their ranges."""
        points = cloud.points
        range_m = np.hypot(np.hypot(points[:, 0], points[:, 1]), points[:, 2])
        is_valid = (range_m < MAX_RANGE_M) & (np.abs(points[:, 3]) < MAX_SPEED_M_S) & np.isfinite(points[:, 4])
        points, range_m = points[is_valid], range_m[is_valid]
        # Votes fall with range: of two people, or a person and their reflection in a wall, the nearer is the user.
        votes = np.log(np.maximum(points[:, 4], 0) + 2) / (range_m + REACH_M)
        self._votes *= exp((self._last_vote_t - cloud.t) / VOTE_DECAY_S)
        self._votes += np.bincount((range_m / RANGE_BIN_M).astype(int), votes, len(self._votes))
        self._last_vote_t = cloud.t
        user_range_m = (np.convolve(self._votes, _VOTE_KERNEL, "same").argmax() + 0.5) * RANGE_BIN_M
        within_reach = np.abs(range_m - user_range_m) < REACH_M
        return points[within_reach], range_m[within_reach]


def _summarize_points(points: Floats, range_m: Floats) -> Floats:
    position, velocity, intensity = points[:, :3], points[:, 3], np.maximum(points[:, 4], 0.0)
    weights = np.sqrt(intensity + 1) * np.array(
        [np.ones(len(points)), np.exp((range_m.min() - range_m) / HAND_DEPTH_M), velocity**2 + SWAY_M_S**2]
    )
    weights /= weights.sum(axis=1, keepdims=True)
    centre, nearest, fastest = weights @ points[:, :4]
    offsets = points[:, :4] - centre
    covariance = (offsets.T * weights[0]) @ offsets
    standard_deviation = np.sqrt(covariance.diagonal())
    bin_weights = np.maximum(
        0.0, 1 - np.abs(np.interp(velocity, DOPPLER_M_S, _DOPPLER_INDICES)[:, None] - _DOPPLER_INDICES)
    )
    return np.concatenate(
        [
            centre[:3],
            nearest[:3],
            (weights[2] / (range_m + HAND_DEPTH_M / 10)) @ position[:, ::2],
            [centre[3], fastest[3], log1p(intensity.max()), log(len(points))],
            standard_deviation[:3],
            covariance[3, :3] / (standard_deviation[3] + SWAY_M_S),
            np.sqrt(weights[0] @ bin_weights),
        ]
    )
