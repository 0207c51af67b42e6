"""Combines the two radars' range tracks into the path of the hand."""

from math import inf

from rfinput_recognizers.front_ends.dual_radar.geometry import Geometry
from rfinput_recognizers.front_ends.dual_radar.range_tracker import MAX_GAP_S, RangeTracker

# The path is corrected toward the intersection of the ranges by at most this fraction of each step: not at rest, and
# too little to distort a character. The correction saturates at a drift of `DRIFT_SATURATION_M`.
DRIFT_CORRECTION_GAIN = 0.02
DRIFT_SATURATION_M = 0.05
# After a shorter dropout the path continues from its last position, since a jump would be detected as a stroke.
POSITION_TIMEOUT_S = 1.0
# A stationary hand is detected only intermittently, and until then the tracks lock onto the body.
SETTLING_FRAMES = 20


class Trajectory:
    def __init__(self, geometry: Geometry, reach_m: float, scale_factors: tuple[float, ...]) -> None:
        self._geometry, self._reach_m, self._scale_factors = geometry, reach_m, scale_factors
        self._position, self._t = 0j, -inf
        self._displacements_m = (0.0, 0.0)
        self._still_frame_count = 0

    def update(self, t: float, front: RangeTracker, side: RangeTracker) -> complex | None:
        """Return the hand's position, or None unless both radars track a hand within `reach_m`."""
        previous_front_m, previous_side_m = self._displacements_m
        front_m, side_m = self._displacements_m = front.get_displacement_m(t), side.get_displacement_m(t)
        if front.range_m is None or side.range_m is None or t - min(front.t, side.t) > MAX_GAP_S:
            return None
        intersect_ranges = self._geometry.intersect_ranges
        current = intersect_ranges(front.range_m, side.range_m)
        previous = intersect_ranges(front.range_m - front_m + previous_front_m, side.range_m - side_m + previous_side_m)
        if current is None or previous is None or abs(current) > self._reach_m:
            return None
        if t - self._t > POSITION_TIMEOUT_S:
            self._still_frame_count += 1
            if self._still_frame_count < SETTLING_FRAMES and not (front.has_moved or side.has_moved):
                return None
            self._still_frame_count = 0
            self._position = current
        else:
            self._position += current - previous
            drift = current - self._position
            self._position += (
                DRIFT_CORRECTION_GAIN * abs(current - previous) * drift / max(abs(drift), DRIFT_SATURATION_M)
            )
        self._t = t
        return complex(self._position.real * self._scale_factors[0], self._position.imag * self._scale_factors[1])
