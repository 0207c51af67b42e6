"""Estimates a radar's mounting and the user's range from two swipes."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from rfinput.contracts import Calibration, Prompt
from rfinput.errors import CalibrationError
from rfinput.samples import Floats, Measurement, PointCloud
from rfinput_recognizers.front_ends.point_cloud.hand_tracker import HandTracker
from rfinput_recognizers.front_ends.point_cloud.mounting import MOUNTINGS, compute_rotation

MAX_USER_RANGE_M = 3.5
# Allows for larger gestures than the two calibration swipes.
REACH_MARGIN_M = 0.35
MIN_SWIPE_M = 0.08
# The cosine of 45 degrees: beyond it, a swipe is nearer to another direction.
MIN_ALIGNMENT = 0.7


def calibrate_mounting() -> Calibration:
    rightward = _track_hand((yield Prompt("Swipe your hand to the right, and keep it there", 3, "swipe_right")))
    upward = _track_hand((yield Prompt("Swipe your hand upward, and keep it there", 3, "swipe_up")))
    right, up = _compute_direction(rightward), _compute_direction(upward)

    def compute_alignment(choice: tuple[str, bool]) -> float:
        rotation_matrix = compute_rotation(*choice, tilt_deg=0)
        return float(min((rotation_matrix @ right)[0], (rotation_matrix @ up)[1]))

    mounting, mirror = max(product(MOUNTINGS, (False, True)), key=compute_alignment)
    if compute_alignment((mounting, mirror)) < MIN_ALIGNMENT:
        raise CalibrationError(
            "the radar cannot tell right from up; one that reports no height must lie in the plane of the gestures, "
            "as it does on the desk, looking up"
        )
    max_range_m = np.percentile(np.linalg.norm(np.vstack([rightward, upward]), axis=1), 95)
    return {"mounting": mounting, "mirror": mirror, "tilt_deg": 0, "reach_m": round(max_range_m + REACH_MARGIN_M, 2)}


def _track_hand(measurements: Sequence[Measurement]) -> Floats:
    tracker = HandTracker(MAX_USER_RANGE_M)
    positions = (tracker.locate_hand(cloud.t, cloud.points) for cloud in measurements if isinstance(cloud, PointCloud))
    return np.array([position for position in positions if position is not None]).reshape(-1, 3)


def _compute_direction(path: Floats) -> Floats:
    """Use the medians of the first and last third, since single frames at either end often locate the arm."""
    third_count = len(path) // 3
    displacement_m: Floats = (
        np.median(path[-third_count:], axis=0) - np.median(path[:third_count], axis=0) if third_count else np.zeros(3)
    )
    length_m = float(np.linalg.norm(displacement_m))
    if length_m < MIN_SWIPE_M:
        raise CalibrationError("no swipe was seen; move your hand briskly, 30 cm or more, in front of the radar")
    return displacement_m / length_m
