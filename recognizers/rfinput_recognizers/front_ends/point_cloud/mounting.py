"""Transforms from the radar's frame (y along the beam, z up) to the user's (x right, y up, z toward the user)."""

from math import cos, radians, sin

import numpy as np

from rfinput.samples import Floats
from rfinput.settings import Settings

# The radar's axes that point to the user's right, up, and toward them.
MOUNTINGS = {
    "below": ("x", "y", "z"),
    "above": ("-x", "-y", "z"),
    "left": ("y", "-x", "z"),
    "right": ("-y", "x", "z"),
    "facing": ("-x", "z", "y"),
    # Facing the user, without elevation: the working plane is the desk, and away from the user is up.
    "facing_flat": ("-x", "-y", "z"),
}


def compute_rotation(mounting: str, mirror: bool, tilt_deg: float) -> Floats:
    """`tilt_deg` is the elevation of the beam toward the radar's z axis."""
    axes = [np.eye(3)["xyz".index(axis[-1])] * (-1 if axis[0] == "-" else 1) for axis in MOUNTINGS[mounting]]
    tilt_rad = radians(tilt_deg)
    tilt_rotation = np.array([[1, 0, 0], [0, cos(tilt_rad), -sin(tilt_rad)], [0, sin(tilt_rad), cos(tilt_rad)]])
    matrix: Floats = np.diag([-1.0 if mirror else 1.0, 1.0, 1.0]) @ np.array(axes) @ tilt_rotation
    return matrix


class Mounting:
    """With `auto`, the mounting is "below" until the radar reports a nonzero z, and "facing" from then on."""

    def __init__(self, settings: Settings) -> None:
        name = settings.choice("mounting", "auto", ("auto", *MOUNTINGS))
        self._mirror_and_tilt = settings.flag("mirror", False), settings.number("tilt_deg", 0, -90, 90)
        self._is_undecided = name == "auto"
        self._rotation = compute_rotation("below" if self._is_undecided else name, *self._mirror_and_tilt)

    def transform_to_user(self, position: Floats) -> list[float]:
        if self._is_undecided and position[2]:
            self._is_undecided, self._rotation = False, compute_rotation("facing", *self._mirror_and_tilt)
        user_position: list[float] = (self._rotation @ position).tolist()
        return user_position
