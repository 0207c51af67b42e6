"""An articulated right hand: from joint parameters to five fingertip positions."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from rfinput.samples import Floats

# The columns of a hand state. Angles are in radians. At zero the fingers point up and the palm faces away.
X, Y, Z = 0, 1, 2
TWIST = 3
"""Counter-clockwise about the line of sight, through the fingertips."""
YAW, PITCH, ROLL = 4, 5, 6
INDEX, MIDDLE, RING, LITTLE = 7, 8, 9, 10
"""Finger flexion: 0 is straight and 1 is a fist."""
SPLAY, THUMB_FOLD, THUMB_ABDUCTION = 11, 12, 13
PINCH = 14
"""At 1 the thumb touches the index finger."""
CUPPING = 15
"""Moves the flexion from the middle joints to the knuckles."""
LOG_SCALE = 16
"""Scales the contacts about their centre, as fingers on a screen do."""
STATE_SIZE = 17
POSITION, ORIENTATION, CURLS, FINGERS = slice(0, 3), slice(3, 7), slice(7, 11), slice(7, 16)

# Adult anthropometry, in metres from the wrist.
_KNUCKLES_M = np.array([[-0.028, 0.088, 0], [-0.007, 0.09, 0], [0.013, 0.084, 0], [0.031, 0.075, 0]])
_FINGER_LENGTHS_M = np.array([0.088, 0.098, 0.092, 0.074])
_PHALANX_FRACTIONS = np.array([0.48, 0.3, 0.22])
_SPLAY_RAD = np.array([-0.24, -0.03, 0.18, 0.48])
_THUMB_ADDUCTED_M, _THUMB_ABDUCTED_M = np.array([-0.048, 0.098, -0.025]), np.array([-0.1, 0.062, -0.015])
_THUMB_FOLDED_M = np.array([-0.016, 0.08, -0.05])

# Flexion of the four fingers, splay, thumb fold, thumb abduction, pinch, cupping.
POSES = {
    "relaxed": (0.3, 0.33, 0.36, 0.36, 0.25, 0.2, 0.3, 0, 0.1),
    "flat": (0.06, 0.06, 0.08, 0.08, 0.1, 0.05, 0.3, 0, 0),
    "open": (0.02, 0.03, 0.04, 0.03, 0.9, 0, 0.95, 0, 0),
    "fist": (0.97, 0.97, 0.97, 0.95, 0.1, 0.85, 0.1, 0, 0),
    "point": (0.05, 0.9, 0.95, 0.93, 0.2, 0.85, 0.1, 0, 0),
    "two": (0.03, 0.04, 0.92, 0.92, 0.8, 0.95, 0.1, 0, 0),
    "three": (0.03, 0.03, 0.1, 0.85, 0.8, 0.95, 0.1, 0, 0),
    "four": (0.03, 0.03, 0.05, 0.05, 0.7, 0.95, 0.1, 0, 0),
    "l_shape": (0.04, 0.88, 0.93, 0.93, 0.5, 0, 0.9, 0, 0),
    "thumb_up": (0.95, 0.95, 0.95, 0.95, 0.1, 0, 0.9, 0, 0),
    "claw": (0.35, 0.35, 0.35, 0.33, 0.8, 0.25, 0.8, 0, 0),
    "ok": (0.5, 0.15, 0.1, 0.08, 0.7, 0.2, 0.3, 0.92, 0.3),
    "two_finger_pinch": (0.5, 0.88, 0.93, 0.93, 0.2, 0.3, 0.2, 0.9, 0.3),
    "closed_pinch": (0.7, 0.85, 0.88, 0.88, 0, 0.4, 0.2, 0.75, 0.3),
    "bunched": (0.48, 0.52, 0.52, 0.5, -0.3, 0.4, 0.1, 0.85, 0.9),
}


@dataclass(frozen=True)
class HandAnatomy:
    size: float
    finger_lengths_m: Floats
    thumb_error_m: Floats
    max_flexion_rad: Floats
    twist_pivot: float
    """0 twists about the wrist, and 1 about the fingertips' centre."""

    @classmethod
    def create_random(cls, random: Generator) -> HandAnatomy:
        return cls(
            size=random.uniform(0.75, 1.25),
            finger_lengths_m=_FINGER_LENGTHS_M * random.normal(1, 0.05, 4),
            thumb_error_m=random.normal(0, 0.006, 3),
            max_flexion_rad=np.radians([80, 95, 55]) * random.uniform(0.8, 1.1, 3),
            twist_pivot=random.uniform(0.4, 1),
        )

    def compute_fingertips(self, states: Floats) -> Floats:
        """Return positions of shape (len(states), 5, 3), thumb first."""
        tips = self._compute_local_fingertips(states) * self.size
        rotations = Rotation.from_euler("yxy", np.stack([states[:, ROLL], -states[:, PITCH], states[:, YAW]], axis=1))
        tips = tips @ rotations.as_matrix().transpose(0, 2, 1)
        pivot = self.twist_pivot * tips.mean(axis=1, keepdims=True)
        return twist_points(tips - pivot, states[:, TWIST]) + pivot + states[:, None, POSITION]

    def _compute_local_fingertips(self, states: Floats) -> Floats:
        curls = states[:, CURLS, None].clip(-0.1, 1.05)
        joint_weights = 1 + states[:, CUPPING, None, None].clip(0, 1) * np.array([0.7, -0.6, -0.6])
        angles = np.cumsum(curls * joint_weights * self.max_flexion_rad, axis=-1)
        along_m = np.cos(angles) @ _PHALANX_FRACTIONS * self.finger_lengths_m
        depth_m = np.sin(angles) @ _PHALANX_FRACTIONS * self.finger_lengths_m
        # Flexed fingers converge on the palm's midline.
        sideways_m = np.sin(states[:, SPLAY, None] * _SPLAY_RAD) * (along_m.clip(0) + 0.5 * depth_m)
        sideways_m -= 0.25 * curls[..., 0] * _KNUCKLES_M[:, 0]
        fingers = _KNUCKLES_M + np.stack([sideways_m, along_m, -depth_m], axis=-1)
        thumb = _THUMB_ADDUCTED_M + states[:, THUMB_ABDUCTION, None] * (_THUMB_ABDUCTED_M - _THUMB_ADDUCTED_M)
        thumb += self.thumb_error_m + states[:, THUMB_FOLD, None].clip(0, 1.1) * (_THUMB_FOLDED_M - thumb)
        thumb += states[:, PINCH, None].clip(0, 1) * (fingers[:, 0] + (-0.008, -0.008, 0) - thumb)
        return np.concatenate([thumb[:, None], fingers], axis=1)


@dataclass(frozen=True)
class RigidContacts:
    """Contacts that only translate, twist and scale, as markers or fingers on a surface do."""

    offsets_m: Floats
    pivot_m: Floats

    @classmethod
    def create_random(cls, random: Generator, count: int) -> RigidContacts:
        arc_rad = random.choice([2 * np.pi, random.uniform(2, 5)])
        angles = (
            random.uniform(0, 7) + arc_rad * np.arange(count) / count + random.normal(0, random.uniform(0, 0.3), count)
        )
        points = random.uniform(0.015, 0.07) * np.exp(1j * angles) * random.normal(1, random.uniform(0, 0.2), count)
        offsets_m = np.stack([points.real, points.imag, random.normal(0, random.choice([0, 0.01]), count)], axis=1)
        if random.random() < 0.15:
            offsets_m = np.outer(np.linspace(-1, 1, count), offsets_m[0])
        offsets_m -= offsets_m.mean(axis=0)
        return cls(offsets_m, offsets_m[0] * (random.random() < 0.25))

    def compute_fingertips(self, states: Floats) -> Floats:
        scaled = (self.offsets_m - self.pivot_m) * np.exp(states[:, LOG_SCALE, None, None])
        return twist_points(scaled, states[:, TWIST]) + self.pivot_m + states[:, None, POSITION]


def twist_points(points: Floats, angles_rad: Floats) -> Floats:
    planar = (points[..., 0] + 1j * points[..., 1]) * np.exp(1j * angles_rad)[:, None]
    return np.stack([planar.real, planar.imag, points[..., 2]], axis=-1)
