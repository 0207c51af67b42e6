"""Synthetic movements of one hand in front of a tag sheet. The sheet lies in z = 0, centred on the origin."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from rfinput.samples import Floats
from rfinput_backends.simulators.rfid.radio import Complexes

Joints = Floats
"""Shape (frames, 6, 3): x, y, z in metres of the five fingertips, thumb first, and of the palm."""
PALM = 5
RATE_HZ = 50
REST_POSITION_M = np.array([0.15, -0.35, 0.3])
GESTURES = ("swipe_left", "swipe_right", "zoom_in", "zoom_out", "rotate_left", "rotate_right")


@dataclass(frozen=True)
class GripParameters:
    """Per-subject parameters of the hand pose."""

    palm_offset_m: Floats
    """The vector from the fingertips to the palm."""
    height_m: float
    palm_coupling: float
    """The fraction of the fingertips' displacement that the palm follows; the wrist supplies the remainder."""

    @classmethod
    def draw_random(cls, random: Generator) -> GripParameters:
        palm_offset_m = random.uniform([-0.04, -0.08, 0.07], [0.04, -0.01, 0.12])
        return cls(palm_offset_m, random.uniform(0.012, 0.032), random.uniform(0.5, 1))


def compute_min_jerk_progress(duration_s: float) -> Floats:
    """Return a minimum-jerk profile from 0 to 1, sampled at `RATE_HZ`."""
    normalized_time = np.linspace(0, 1, max(round(duration_s * RATE_HZ), 2))
    return normalized_time**3 * (10 - 15 * normalized_time + 6 * normalized_time**2)


def generate_smooth_noise(
    random: Generator, frame_count: int, standard_deviation: float, period_s: float = 1.0
) -> Floats:
    """Return `frame_count` samples of a sum of four random sinusoids."""
    t = np.arange(frame_count)[:, None] / RATE_HZ
    waves: Floats = np.sin(2 * np.pi * (t * random.uniform(0.3, 1.5, 4) / period_s + random.random(4)))
    noise: Floats = standard_deviation * waves.sum(axis=1) / np.sqrt(2)
    return noise


def append_palm(tips_m: Floats, centre_m: Floats, grip: GripParameters) -> Joints:
    mean_m = centre_m.mean(axis=0)
    palm_m = mean_m + grip.palm_coupling * (centre_m - mean_m) + grip.palm_offset_m
    return np.concatenate([tips_m, palm_m[:, None]], axis=1)


def build_hand_joints(
    path_m: Complexes, finger_offsets_m: Complexes, grip: GripParameters, random: Generator
) -> Joints:
    """`finger_offsets_m` holds the extended fingertips relative to `path_m`, per frame. The other fingers curl."""
    frame_count, extended_count = finger_offsets_m.shape
    height_m = np.maximum(grip.height_m + generate_smooth_noise(random, frame_count, 0.003, 2.0), 0.004)
    centre_m = np.column_stack([path_m.real, path_m.imag, height_m])
    joints = append_palm(np.zeros((frame_count, PALM, 3)), centre_m, grip)
    curled_m = random.normal(0, [0.015, 0.015, 0.006], (PALM, 3))
    joints[:, :PALM] = (0.35 * centre_m + 0.65 * joints[:, PALM])[:, None] + curled_m
    depth_m = np.abs(
        random.normal(0, 0.002 + 0.0015 * extended_count, extended_count)
        + generate_smooth_noise(random, frame_count, 0.001 * extended_count)[:, None]
        * random.normal(size=extended_count)
    )
    offsets_m = np.stack(
        [finger_offsets_m.real, finger_offsets_m.imag, depth_m - depth_m.min(axis=1, keepdims=True)], axis=2
    )
    joints[:, :extended_count] = centre_m[:, None] + offsets_m
    return joints


def build_pointing_joints(path_m: Complexes, grip: GripParameters, random: Generator) -> Joints:
    return build_hand_joints(path_m, np.zeros((len(path_m), 1), dtype=complex), grip, random)


def build_rest_joints(position_m: Floats, duration_s: float) -> Joints:
    offsets_m = np.array([*([x, 0.02, 0] for x in np.linspace(-0.04, 0.04, PALM)), [0, -0.03, 0.07]])
    return np.tile(position_m + offsets_m, (len(compute_min_jerk_progress(duration_s)), 1, 1))


def draw_finger_layout(random: Generator, finger_count: int) -> Complexes:
    """Return zero-mean fingertip offsets with an RMS radius of 1 and a random rotation."""
    if finger_count <= 2:
        tips: Complexes = np.array([-1, 1] if finger_count == 2 else [0]) * np.exp(2j * np.pi * random.random(1))
        return tips
    arc = np.exp(1j * np.append(-random.uniform(0.8, 2.0), np.linspace(0, random.uniform(0.6, 2.0), finger_count - 1)))
    arc = arc + random.normal(0, 0.15, finger_count) + 1j * random.normal(0, 0.15, finger_count)
    arc -= arc.mean()
    layout: Complexes = arc / np.sqrt(np.mean(np.abs(arc) ** 2)) * np.exp(2j * np.pi * random.random())
    return layout


def generate_gesture(
    name: str, finger_count: int, grip: GripParameters, half_size_m: complex, random: Generator
) -> Joints:
    """`name` is one of `GESTURES`, `swipe_up`, `swipe_down` or `hold`; `half_size_m` is `Sheet.half_size_m`."""
    kind, _, direction = name.partition("_")
    fraction = compute_min_jerk_progress(
        random.uniform(*{"zoom": (0.25, 1.0), "rotate": (0.45, 1.3)}.get(kind, (0.35, 1.0)))
    )
    layout = draw_finger_layout(random, finger_count)
    radius_m = random.uniform(0.028, 0.055) * np.exp(random.normal(0, 0.08) * fraction)
    rotation_rad = random.normal(0, 0.12) * fraction
    centre_m = complex(random.normal(0, 0.15) * half_size_m.real, random.normal(0, 0.12) * half_size_m.imag)
    path_m = centre_m + complex(*random.normal(0, 0.008, 2)) * (fraction - 0.5)
    if kind == "swipe":
        heading = {"left": -1, "right": 1, "up": 1j, "down": -1j}[direction] * np.exp(1j * random.normal(0, 0.15))
        length_m = random.uniform(1.0, 1.9) * (half_size_m.real if direction in ("left", "right") else half_size_m.imag)
        arc = fraction - 0.5 + 1j * random.normal(0, 0.25) * fraction * (1 - fraction)
        path_m = centre_m + heading * length_m * arc
        radius_m = radius_m * random.uniform(0.35, 1)
    elif kind == "zoom":
        closed_m = random.uniform(0.008, 0.014 + 0.004 * finger_count)
        open_m = random.uniform(0.045, 0.06 + 0.003 * finger_count)
        radius_m = closed_m + (open_m - closed_m) * (fraction if direction == "in" else 1 - fraction)
        # The thumb often stays fixed while the other fingers move.
        path_m = path_m - random.uniform(0, 0.8) * layout[0] * (radius_m - radius_m.mean())
    elif kind == "rotate":
        rotation_rad = (1 if direction == "left" else -1) * random.uniform(0.9, 2.0) * fraction
    finger_offsets_m = (radius_m * np.exp(1j * rotation_rad))[:, None] * layout
    if kind == "zoom" and finger_count > 3 and random.random() < 0.35:
        # Variant in which only the index finger moves, toward or away from the thumb.
        finger_offsets_m = np.tile(open_m * layout, (len(fraction), 1))
        finger_offsets_m[:, 1] += (
            0.85 * open_m * (layout[0] - layout[1]) * (1 - fraction if direction == "in" else fraction)
        )
    return build_hand_joints(path_m, finger_offsets_m, grip, random)


def interpolate_poses(start: Joints, end: Joints, duration_s: float, lift_m: float = 0.0) -> Joints:
    """Interpolate from `start` to `end` along an arc that lifts the hand up to `lift_m` away from the sheet."""
    fraction = compute_min_jerk_progress(duration_s)[:, None, None]
    joints: Joints = start + fraction * (end - start) + lift_m * np.sin(np.pi * fraction**2) * np.array([0, 0, 1])
    return joints


def blend_from_pose(pose: Joints, joints: Joints, duration_s: float) -> Joints:
    """Blend from `pose` into `joints` over `duration_s`, so that interrupting a motion causes no position jump."""
    pose_weight = np.pad(1 - compute_min_jerk_progress(duration_s), (0, len(joints)))[: len(joints), None, None]
    blended: Joints = joints + pose_weight * (pose - joints[0])
    return blended


def add_approach_and_return(
    movement: Joints, rest_position_m: Floats, random: Generator, max_hold_s: float = 0.4
) -> tuple[Joints, int]:
    """Add the approach from `rest_position_m` and the return. Return the joints and the start index of `movement`."""
    rest_pose = build_rest_joints(rest_position_m, 0.1)[0]
    lift_m = random.uniform(0.02, 0.1)
    approach = interpolate_poses(rest_pose, movement[0], random.uniform(0.5, 0.9), lift_m)
    retreat = interpolate_poses(rest_pose, movement[-1], random.uniform(0.5, 0.9), lift_m)[::-1]
    hold_before, hold_after = (
        interpolate_poses(pose, pose, random.uniform(0.1, max_hold_s)) for pose in movement[[0, -1]]
    )
    joints = np.concatenate([approach, hold_before, movement, hold_after, retreat])
    tremor_m = np.column_stack([generate_smooth_noise(random, len(joints), 0.0005, 0.4) for _ in "xyz"])
    return joints + tremor_m[:, None], len(approach) + len(hold_before)
