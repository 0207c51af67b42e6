"""A subject modelled as cylindrical scatterers (rods). The radar is at the origin; y is up, z is along the beam."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rfinput.samples import Floats

# An average hand, thumb first, relative to the centre of the knuckles. It is edge-on, little finger toward the radar.
_KNUCKLES_M = np.array([[12, -70, 35], [0, 0, 30], [0, 4, 9], [0, 0, -11], [0, -9, -30]]) / 1000
_BONE_LENGTHS_M = np.array([[44, 32, 27], [44, 25, 22], [48, 29, 24], [45, 28, 24], [36, 20, 21]]) / 1000
_RADII_M = np.array([11, 9, 9, 8.5, 7.5]) / 1000
_FINGER_SPREAD_RAD = np.array([0.7, 0.13, 0.0, -0.13, -0.3])
# The angle of each bone relative to the palm, in a fist.
_FIST_RAD = np.array([[0.6, 1.0, 1.4], *[[1.4, 3.0, 4.0]] * 4])
_WRIST_M = np.array([0, -0.09, 0])
# The first rods can shadow one another: 15 finger bones, 5 fingertips and 8 palm rods.
_SHADOWING_ROD_COUNT = 28


class Rods(NamedTuple):
    """The first two axes of each array are (frames, rods)."""

    centre_m: Floats
    axis_m: Floats
    """The vector from one end of the rod to the other."""
    amplitude_m: Floats
    """The square root of the broadside radar cross-section."""


class Pose(NamedTuple):
    """Each array has one row per frame."""

    hand_m: Floats
    rotation_rad: Floats
    """Angles about the x, y and z axes."""
    curl: Floats
    """For each finger, from 0 for straight to 1 for folded."""
    chest_m: Floats
    head_m: Floats


@dataclass
class Body:
    random: np.random.Generator

    def __post_init__(self) -> None:
        random = self.random
        length_scale, width_scale = random.uniform(0.86, 1.14) * random.normal(1, 0.025, 2)
        self._knuckles = _KNUCKLES_M * (1, length_scale, width_scale) + random.normal(0, 0.0012, (5, 3))
        self._bone_lengths = _BONE_LENGTHS_M * length_scale * random.normal(1, 0.04, (5, 3))
        self._radii = _RADII_M * width_scale * random.normal(1, 0.07, 5)
        self._finger_spread = _FINGER_SPREAD_RAD * random.uniform(0.6, 1.4) + random.normal(0, 0.04, 5)
        # Fingers converge as they flex; their flexion planes are not parallel.
        self._skew = -5 * self._knuckles[:, 2] + random.normal(0, 0.1, 5)
        self._handedness = np.array([random.choice((-1, 1)), 1, 1])
        palm_ends = self._knuckles[1:], _WRIST_M * length_scale + self._knuckles[1:] * (0, 0, 0.65)
        self._palm = np.concatenate(
            [palm_ends[0] + fraction * (palm_ends[1] - palm_ends[0]) for fraction in (0.25, 0.75)]
        )
        self._palm_axes = np.tile((palm_ends[0] - palm_ends[1]) / 2, (2, 1))
        self._palm += random.normal(0, 0.003, (8, 3))
        self._wrist = _WRIST_M * length_scale
        self._arm = random.normal((0.3, -0.8, 0.55), 0.2) * self._handedness
        self._arm *= 0.07 / np.linalg.norm(self._arm)
        self._chest = random.normal(0, (0.11, 0.14, 0.035), (7, 3))
        self._head = random.normal(0, (0.04, 0.05, 0.03), (4, 3))
        self._reflectivity = random.lognormal(0, 0.2, _SHADOWING_ROD_COUNT + 15)
        self._opacity = random.uniform(0.8, 1.8)

    def compute_scatterers(self, pose: Pose) -> Rods:
        frame_count = len(pose.hand_m)
        fingers, finger_axes = self._compute_finger_rods(pose.curl)
        rotation = compute_rotation_matrices(pose.rotation_rad).swapaxes(1, 2)

        def transform_points(moving: Floats, fixed: Floats) -> Floats:
            parts = np.concatenate([moving, np.broadcast_to(fixed, (frame_count, *fixed.shape))], 1)
            return np.asarray(parts * self._handedness @ rotation)

        hand = transform_points(fingers, np.vstack([self._palm, self._wrist])) + pose.hand_m[:, None]
        hand, wrist = hand[:, :-1], hand[:, -1:]
        arm = wrist + self._arm * np.arange(0.5, 4)[:, None]
        trunk = pose.chest_m[:, None] + self._chest, pose.head_m[:, None] + self._head
        axes = np.zeros((frame_count, len(self._reflectivity), 3))
        axes[:, :_SHADOWING_ROD_COUNT] = transform_points(finger_axes, self._palm_axes)
        axes[:, _SHADOWING_ROD_COUNT : _SHADOWING_ROD_COUNT + 4] = self._arm
        # The radar cross-section of a skin cylinder is pi r L^2 / wavelength; a fingertip has half that of a sphere.
        broadside_amplitude = np.sqrt(np.pi * self._radii / 0.04)[:, None] * self._bone_lengths
        amplitude = self._reflectivity * np.concatenate(
            [broadside_amplitude.ravel(), 1.2 * self._radii, [0.04] * 8, [0.11] * 4, [0.2] * 7, [0.06] * 4]
        )
        amplitudes = np.tile(amplitude, (frame_count, 1))
        amplitudes[:, :_SHADOWING_ROD_COUNT] *= _compute_transmission(hand, self._opacity)
        return Rods(np.concatenate([hand, arm, *trunk], 1), axes, amplitudes)

    def _compute_finger_rods(self, curl: Floats) -> tuple[Floats, Floats]:
        """Return the centres and the axes of the 15 bones followed by the 5 fingertips, whose axes are zero."""
        flexion = curl[:, :, None] * _FIST_RAD
        # A folded thumb lies across the other fingers.
        finger_spread = (self._finger_spread * (1 - curl) - curl * np.array([0.5, 0, 0, 0, 0]))[:, :, None]
        sin_flexion, cos_flexion = np.sin(flexion), np.cos(flexion)
        bones = np.stack(
            [
                sin_flexion,
                cos_flexion * np.cos(finger_spread),
                cos_flexion * np.sin(finger_spread) + sin_flexion * self._skew[:, None],
            ],
            3,
        )
        bones *= self._bone_lengths[:, :, None]
        joints = self._knuckles[:, None] + bones.cumsum(2)
        midpoints = (joints - bones / 2).reshape(len(curl), 15, 3)
        axes = np.concatenate([bones.reshape(len(curl), 15, 3), 0 * joints[:, :, 2]], 1)
        return np.concatenate([midpoints, joints[:, :, 2]], 1), axes


def _compute_transmission(positions_m: Floats, opacity: float) -> Floats:
    """Return each rod's amplitude factor after shadowing.

    A finger is half a wavelength wide, so it attenuates the rods behind it. Each further finger adds less attenuation.
    """
    range_m = np.linalg.norm(positions_m, axis=2)
    lateral_m = positions_m[:, :, :2] * (range_m.mean(1, keepdims=True) / range_m)[:, :, None]
    # Time is the last axis here, because NumPy is fastest when the innermost axis is long.
    scaled_positions = np.array(
        [lateral_m[..., 0].T / 0.014, lateral_m[..., 1].T / 0.018, range_m.T / 0.012], np.float32, order="C"
    )
    x, y, z = scaled_positions[:, None] - scaled_positions[:, :, None]
    occlusion = np.exp(-np.minimum(x * x + y * y, 30)) * np.clip(z - 0.3, 0, 1)
    return np.asarray(1 / (1 + opacity * occlusion.sum(0).T))


def compute_rotation_matrices(rotation_rad: Floats) -> Floats:
    matrices = np.tile(np.eye(3), (3, len(rotation_rad), 1, 1))
    for axis, angle in enumerate(rotation_rad.T):
        first_axis, second_axis = (axis + 1) % 3, (axis + 2) % 3
        matrices[axis, :, first_axis, first_axis] = matrices[axis, :, second_axis, second_axis] = np.cos(angle)
        matrices[axis, :, second_axis, first_axis] = np.sin(angle)
        matrices[axis, :, first_axis, second_axis] = -np.sin(angle)
    return np.asarray(matrices[1] @ matrices[0] @ matrices[2])
