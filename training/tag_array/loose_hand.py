"""Gestures of uninstructed users: the hand is half closed, with all fingertips near the sheet."""

import numpy as np
from numpy.random import Generator

from rfinput_backends.simulators.rfid import array_motions
from rfinput_backends.simulators.rfid.array_motions import PALM, GripParameters, Joints
from rfinput_backends.simulators.rfid.radio import Complexes

THUMB, INDEX = 0, 1
_HALF_CLOSED_M = np.array([-0.035 - 0.015j, 0.025j, 0.012 + 0.005j, 0.025 - 0.012j, 0.04 - 0.03j])


def generate_gesture(name: str, grip: GripParameters, half_size_m: complex, random: Generator) -> Joints:
    """`name` is one of the six gestures, `swipe_up`, `swipe_down`, `tap` or `hold`."""
    kind, _, direction = name.partition("_")
    duration_s = random.uniform(*{"zoom": (0.25, 0.8), "rotate": (0.6, 2.2)}.get(kind, (0.35, 1.1)))
    progress = array_motions.compute_min_jerk_progress(duration_s)[:, None]
    layout_m = (_HALF_CLOSED_M + _draw_offsets(random, 0.009)) * np.exp(random.normal(0, 0.2))
    extension_m = _draw_extension(random)
    held_m = layout_m + extension_m * (random.random() < 0.6)
    tilt = np.exp(1j * random.normal(0, 0.3))
    if kind == "swipe":
        heading = {"left": -1, "right": 1, "up": 1j, "down": -1j}[direction] * np.exp(1j * random.normal(0, 0.15))
        length_m = random.uniform(0.9, 2.3) * (half_size_m.real if direction in ("left", "right") else half_size_m.imag)
        # The wrist rotates in the swipe's direction, so the fingertips travel further than the hand.
        lean = np.exp(-1j * heading.real * random.uniform(-0.2, 0.9) * (progress - 0.5))
        tips_m = tilt * lean * held_m + heading * length_m * (
            progress - 0.5 + 0.25j * random.normal() * progress * (1 - progress)
        )
    elif kind == "zoom":
        opening = progress if direction == "in" else 1 - progress
        closed_m = layout_m + random.uniform(0.2, 0.9) * np.where(extension_m != 0, layout_m[THUMB] - layout_m, 0)
        open_m = layout_m * random.uniform(0.9, 1.5) + extension_m
        tips_m = tilt * (closed_m + opening * (open_m - closed_m))
    elif kind == "rotate":
        sign = 1 if direction == "left" else -1
        # `twist_weight` blends twisting the hand (1) with drawing a circle (0). Most users combine both.
        twist_weight = random.random()
        rotation = np.exp(1j * sign * twist_weight * random.uniform(1.0, 2.4) * (progress - 0.5))
        circle = np.exp(1j * (random.uniform(0, 2 * np.pi) + sign * random.uniform(4.0, 6.8) * progress))
        radii_m = (1 - twist_weight**2) * (random.uniform(0.02, 0.065) + 0.3 * np.abs(extension_m))
        tips_m = tilt * rotation * held_m + radii_m * circle
    else:
        tips_m = np.tile(tilt * held_m, (len(progress), 1))
    if kind == "tap":
        tips_m = tips_m - np.sin(np.pi * progress) * (
            random.uniform(0, 0.05) * 1j + random.uniform(0, 0.8) * extension_m
        )
    centre_m = complex(random.normal(0, 0.12) * half_size_m.real, random.normal(0, 0.12) * half_size_m.imag)
    return _build_joints(tips_m - tips_m.mean() + centre_m, grip, random)


def generate_non_gesture(path_m: Complexes, grip: GripParameters, random: Generator) -> Joints:
    """Return a hand that follows `path_m` with small random changes of rotation and finger spread."""
    frame_count = len(path_m)
    held_m = (_HALF_CLOSED_M + _draw_offsets(random, 0.009)) * np.exp(random.normal(0, 0.2))
    held_m = held_m + _draw_extension(random) * (random.random() < 0.6)
    lean = np.exp(
        array_motions.generate_smooth_noise(random, frame_count, 0.12, 2.0)
        + 1j * array_motions.generate_smooth_noise(random, frame_count, 0.25, 2.0)
    )
    return _build_joints(path_m[:, None] + lean[:, None] * held_m, grip, random)


def _draw_offsets(random: Generator, standard_deviation_m: float) -> Complexes:
    return random.normal(0, standard_deviation_m, PALM) + 1j * random.normal(0, standard_deviation_m, PALM)


def _draw_extension(random: Generator) -> Complexes:
    """Return each fingertip's displacement when the hand opens. One, two or four fingers extend, index first."""
    finger = np.arange(PALM)
    is_extended = (finger >= INDEX) & (finger <= random.choice([1, 1, 1, 2, 4]))
    return is_extended * random.uniform(0.03, 0.07) * np.exp(1j * (random.normal(1.9, 0.25) - 0.35 * finger))


def _build_joints(tips_m: Complexes, grip: GripParameters, random: Generator) -> Joints:
    """Convert planar `tips_m` to 3D joints, with independent noise and height for each finger."""
    frame_count, noise_scale = len(tips_m), random.uniform(0.3, 1.5)
    noise_m = np.array(
        [
            [array_motions.generate_smooth_noise(random, frame_count, 0.005 * noise_scale) for _ in "xyz"]
            for _ in range(PALM)
        ]
    )
    depth_m = (
        random.normal(0, 0.008, PALM) + random.normal(0, 0.012, PALM) * np.linspace(-0.5, 0.5, frame_count)[:, None]
    )
    positions_m = np.stack([tips_m.real, tips_m.imag, depth_m], axis=2) + noise_m.transpose(2, 0, 1)
    positions_m[..., 2] += grip.height_m - positions_m[..., 2].min(axis=1, keepdims=True)
    return array_motions.append_palm(positions_m, positions_m.mean(axis=1), grip)
