"""Simulated training sessions for a tag sheet: input frames with ground-truth hand values and gesture labels."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from rfinput.samples import Floats, TagRead
from rfinput_backends.simulators.rfid import array_motions
from rfinput_backends.simulators.rfid.array_motions import PALM, RATE_HZ, REST_POSITION_M, GripParameters, Joints
from rfinput_backends.simulators.rfid.array_scene import ArrayScene, Sheet
from rfinput_backends.simulators.rfid.radio import Conditions, Radio
from rfinput_backends.simulators.rfid.random_field_scene import RandomFieldScene
from rfinput_backends.simulators.rfid.reflector_scene import ReflectorScene
from rfinput_recognizers.channels.tag_array import GESTURES
from rfinput_recognizers.front_ends.tag_array.calibration import BASELINE_DURATION_S
from rfinput_recognizers.front_ends.tag_array.image import FRAME_S
from rfinput_recognizers.front_ends.tag_array.patch import WINDOW_FRAME_COUNT, PatchExtractor
from rfinput_recognizers.tag_cleaning.baseline import Baseline, estimate_baseline
from training.tag_array import loose_hand
from training.tag_array.frame_synthesis import synthesize_frames

SCENE_TYPES = {"dipoles": ArrayScene, "reflectors": ReflectorScene, "random-field": RandomFieldScene}
FRAMES_PER_SESSION = 600
# Generating a movement sequence costs as much as simulating it, so each is used more than once.
ROOMS_PER_SEQUENCE = 3
NO_GESTURE, IGNORE_INDEX = len(GESTURES), -100
# The targets lag each frame by this time, which is about the age of the frame's reads.
LAG_S = 0.04
MOTION_LAGS = (8, 18)
MAX_HEIGHT_M, EDGE_MARGIN_M = 0.052, 0.012


@dataclass(frozen=True)
class SimulatedRoom:
    sheet: Sheet
    scene: ArrayScene
    radio: Radio
    baseline: Baseline

    @classmethod
    def create_calibrated(
        cls, sheet: Sheet, conditions: Conditions, seed: int, scene_type: type[ArrayScene] = ArrayScene
    ) -> SimulatedRoom:
        """Fit the baseline to simulated reads of the empty scene. The tag layout is taken from the scene."""
        scene = scene_type(sheet, seed)
        radio = Radio(scene, conditions, seed)
        return cls(
            sheet,
            scene,
            radio,
            estimate_baseline(radio.generate_tag_reads(BASELINE_DURATION_S)).select_tags(scene.epcs),
        )

    @property
    def settings(self) -> dict[str, object]:
        size = {"rows": self.sheet.rows, "columns": self.sheet.columns, "pitch_m": self.sheet.pitch_m}
        return {**size, "tags": self.scene.epcs, "scene": self.baseline.to_settings()}

    def record_movement(self, joints: Joints) -> list[TagRead]:
        self.scene.set_movement(self.radio.t, joints)
        return self.radio.generate_tag_reads(self.radio.t + len(joints) / RATE_HZ)


def compute_ground_truth(joints: Joints, sheet: Sheet) -> Floats:
    """Return one row of `Hand` values per frame."""
    tips = joints[:, :PALM]
    z = tips[..., 2].min(axis=1)
    # Curled fingers lie about two thirds of the way to the palm, and must not count when the palm is near.
    max_depth_m = np.clip(0.3 * (joints[:, PALM, 2] - z), 0.012, 0.022)
    weights = np.exp(-np.square(np.square((tips[..., 2] - z[:, None]) / max_depth_m[:, None])))
    weights /= weights.sum(axis=1, keepdims=True)
    positions = tips[..., 0] + 1j * tips[..., 1]
    centre = (weights * positions).sum(axis=1)
    offsets = positions - centre[:, None]
    radius = np.sqrt((weights * np.abs(offsets) ** 2).sum(axis=1))
    elongation = (weights * offsets**2).sum(axis=1) / (radius + 1e-3)
    edge_distance = np.maximum(
        np.abs(centre.real) - sheet.half_size_m.real, np.abs(centre.imag) - sheet.half_size_m.imag
    )
    present = (z < MAX_HEIGHT_M) & (edge_distance < EDGE_MARGIN_M)
    return np.column_stack([centre.real, centre.imag, z, radius, elongation.real, elongation.imag, present])


def _generate_scribble(random: Generator, half_size_m: complex) -> np.ndarray:
    """Return a path of strokes that overlap in time, as in writing, or are separated by pauses, as in pointing."""
    frame_count = round(random.uniform(2, 4) * RATE_HZ)
    stroke_s, interval_ratio = random.uniform(0.25, 0.7), random.choice([0.5, 0.6, 0.75, 1.4])
    path, start = np.zeros(frame_count, dtype=complex), 0
    position = 0j
    while start < frame_count:
        target = complex(random.uniform(-0.85, 0.85) * half_size_m.real, random.uniform(-0.85, 0.85) * half_size_m.imag)
        step = (target - position) * (random.uniform(0.3, 1) if start else 1)
        progress = array_motions.compute_min_jerk_progress(stroke_s * random.uniform(0.7, 1.4))
        path[start:] += step * (np.append(progress, np.ones(frame_count))[: frame_count - start] if start else 1)
        position, start = position + step, start + round(interval_ratio * len(progress))
    return path


def _generate_movement(random: Generator, grip: GripParameters, half_size_m: complex) -> tuple[Joints, np.ndarray]:
    """Return joints and per-frame labels. A gesture's label starts just after 80% of its frames."""
    finger_count, selector = int(random.choice([2, 2, 2, 2, 2, 3, 4, 5])), random.random()
    if selector < 0.2:
        joints = array_motions.build_pointing_joints(_generate_scribble(random, half_size_m), grip, random)
    elif selector < 0.26:
        # The horizontal range is halved, so only vertical movement reaches the length of a swipe.
        joints = loose_hand.generate_non_gesture(
            _generate_scribble(random, complex(0.5 * half_size_m.real, half_size_m.imag)), grip, random
        )
    elif selector < 0.31:
        joints = loose_hand.generate_gesture(
            str(random.choice(["swipe_up", "swipe_down", "tap", "hold"])), grip, half_size_m, random
        )
    elif selector < 0.39:
        name = str(random.choice(["swipe_up", "swipe_down", "hold", "hold"]))
        joints = array_motions.generate_gesture(
            name, finger_count if random.random() < 0.8 else 1, grip, half_size_m, random
        )
    elif selector < 0.42:
        # The hand passes by, or stays too far from the sheet.
        joints = array_motions.generate_gesture(str(random.choice(GESTURES)), finger_count, grip, half_size_m, random)
        joints = joints + np.array([*random.normal(0, 0.06, 2), random.uniform(0.07, 0.2)])
    elif selector < 0.58:
        name = str(random.choice(GESTURES))
        return _add_variation(
            loose_hand.generate_gesture(name, grip, half_size_m, random), GESTURES.index(name), random
        )
    else:
        name = str(random.choice(GESTURES))
        joints = array_motions.generate_gesture(
            name, 1 if "swipe" in name and random.random() < 0.2 else finger_count, grip, half_size_m, random
        )
        if "swipe" in name and random.random() < 0.2:
            # The swipe begins and ends beyond the sheet.
            path_m = joints[:, :1, 0]
            joints[..., 0] += random.uniform(0, 0.7) * (path_m - path_m.mean())
        return _add_variation(joints, GESTURES.index(name), random)
    return joints, np.full(len(joints), NO_GESTURE)


def _add_variation(joints: Joints, label: int, random: Generator) -> tuple[Joints, np.ndarray]:
    """Add a random wind-up, return stroke, sway and twist to a gesture. Return the joints and per-frame labels."""
    frame_count, empty = len(joints), np.zeros((0, *joints.shape[1:]))
    wind_up = joints[: round(frame_count * random.uniform(0.25, 0.45))][::-1] if random.random() < 0.2 else empty
    return_stroke = joints[round(frame_count * random.uniform(0, 0.6)) :][::-1] if random.random() < 0.3 else empty
    pauses = [
        array_motions.interpolate_poses(joints[0], joints[0], random.exponential(0.4)),
        array_motions.interpolate_poses(joints[-1], joints[-1], 0.1),
    ]
    sequence = np.concatenate([wind_up, pauses[0], joints, pauses[1], return_stroke])
    noise_scale = random.choice([0.2, 0.5, 1.0, 1.8])
    sway = np.column_stack(
        [
            array_motions.generate_smooth_noise(random, len(sequence), 0.007 * noise_scale * axis_scale, 2.0)
            for axis_scale in (1, 1, 0.2)
        ]
    )
    centre = sequence[:, :PALM, :2].mean(axis=1, keepdims=True)
    offsets = (sequence[:, :PALM, :2] - centre) @ [1, 1j]
    log_scale = array_motions.generate_smooth_noise(random, len(sequence), 0.04 * noise_scale, 1.5)
    twist = log_scale + 1j * array_motions.generate_smooth_noise(random, len(sequence), 0.1 * noise_scale, 2.0)
    offsets = offsets * np.exp(twist * (2 if "swipe" in GESTURES[label] else 1))[:, None]
    sequence[:, :PALM, :2] = centre + np.stack([offsets.real, offsets.imag], axis=2)
    labels, start = np.full(len(sequence) + RATE_HZ, NO_GESTURE), len(wind_up) + len(pauses[0])
    labels[start + round(0.45 * frame_count) : start + frame_count + round(0.6 * RATE_HZ)] = IGNORE_INDEX
    labels[start + round(0.8 * frame_count) + 3 : start + frame_count + round(0.2 * RATE_HZ)] = label
    return sequence + sway[:, None], labels


def draw_grip(random: Generator) -> GripParameters:
    """Draw from wider ranges than the simulated device does: a near palm, and fingertips up to 3.8 cm away."""
    grip = replace(
        GripParameters.draw_random(random),
        height_m=random.uniform(0.008, 0.038),
        palm_coupling=min(random.uniform(0.3, 1.3), 1),
    )
    if random.random() < 0.35:
        return replace(grip, palm_offset_m=random.uniform([-0.04, -0.08, 0.04], [0.04, 0.0, 0.08]))
    return grip


def _replace_approach_and_return(joints: Joints, start_index: int, frame_count: int, random: Generator) -> None:
    """Make the hand in `joints` a rigid body outside the movement, which has `frame_count` frames."""
    for frames in (joints[: start_index + 1][::-1], joints[start_index + frame_count - 1 :]):
        hold_count = round(random.uniform(0, 0.35) * len(frames))
        progress = np.pad(
            array_motions.compute_min_jerk_progress((len(frames) - hold_count) / RATE_HZ), (hold_count, 0)
        )
        frames[:] = frames[0] + progress[:, None, None] * random.uniform([-0.1, -0.3, 0.12], [0.1, 0.03, 0.3])


def generate_movement_sequence(random: Generator, half_size_m: complex, duration_s: float) -> tuple[Joints, np.ndarray]:
    chunks, labels = [], np.full(round((duration_s + 20) * RATE_HZ), NO_GESTURE)
    rest_position_m = REST_POSITION_M if random.random() < 0.4 else random.uniform([-0.3, -0.3, 0.09], [0.3, 0.05, 0.3])
    while (start := sum(map(len, chunks))) < duration_s * RATE_HZ:
        movement, movement_labels = _generate_movement(random, draw_grip(random), half_size_m)
        joints, offset = array_motions.add_approach_and_return(movement, rest_position_m, random)
        if random.random() < 0.4:
            # The fingers keep their pose while the hand approaches and leaves, along a straight line.
            _replace_approach_and_return(joints, offset, len(movement), random)
        labels[start + offset : start + offset + len(movement_labels)] = movement_labels
        chunks += [joints, array_motions.build_rest_joints(rest_position_m, random.exponential(0.15))]
    return np.concatenate(chunks), labels


@dataclass(frozen=True)
class Session:
    patches: np.ndarray
    centres: np.ndarray
    """The centre of each patch. Lengths are in tag pitches, here and in `hand`."""
    hand: np.ndarray
    motion: np.ndarray
    """The result of `compute_motion`."""
    labels: np.ndarray


def compute_motion(hand: Floats) -> Floats:
    """For each frame and each of `MOTION_LAGS`: the change in x, y, radius and angle, and whether it is defined."""
    previous = np.stack([np.roll(hand, lag, axis=0) for lag in MOTION_LAGS], axis=1)
    change, elongation = hand[:, None] - previous, hand[:, None, 4] + 1j * hand[:, None, 5]
    product = elongation * (previous[..., 4] - 1j * previous[..., 5])
    rotation = product.imag / (np.abs(product) + 0.3)
    return np.stack(
        [*np.tanh(change.transpose(2, 0, 1)[:2] / 3), change[..., 3], rotation, hand[:, None, 6] * previous[..., 6]], 2
    )


def _advance_late_labels(labels: np.ndarray, is_present: np.ndarray) -> None:
    """A swipe that leaves the sheet must be classified before the hand is lost, so label its last frames."""
    for index in np.flatnonzero(is_present[:-1] & ~is_present[1:]):
        later_labels = labels[index : index + 12]
        if later_labels[0] != NO_GESTURE and len(matches := later_labels[np.isin(later_labels, (0, 1))]):
            labels[index - 1 : index + 2] = matches[0]


def simulate_sessions(sheet: Sheet, seed: int, scene_name: str) -> list[Session]:
    """Return one movement sequence as it is measured in each of `ROOMS_PER_SEQUENCE` rooms."""
    random, sessions = np.random.default_rng(seed), []
    sheet = replace(sheet, pitch_m=sheet.pitch_m * random.uniform(0.9, 1.15))
    frame_t = FRAME_S * np.arange(FRAMES_PER_SESSION)
    joints, labels = generate_movement_sequence(random, sheet.half_size_m, frame_t[-1])
    time_indices = np.rint((frame_t - LAG_S) * RATE_HZ).astype(int).clip(0)
    hand = compute_ground_truth(joints[time_indices], sheet)
    hand[:, :-1] /= sheet.pitch_m
    labels, motion = labels[time_indices], compute_motion(hand).astype(np.float16)
    _advance_late_labels(labels, hand[:, -1] > 0)
    extractor = PatchExtractor(sheet.rows, sheet.columns)
    for room_index in range(ROOMS_PER_SEQUENCE):
        scene = SCENE_TYPES[scene_name](sheet, ROOMS_PER_SEQUENCE * seed + room_index)
        scene.set_movement(0.0, joints)
        frames = synthesize_frames(scene, hand[:, -1] > 0, random)
        patches, centres = extractor.extract_patches(np.pad(frames, [(WINDOW_FRAME_COUNT - 1, 0), *[(0, 0)] * 3]))
        sessions.append(Session(patches.astype(np.float16), centres, hand.astype(np.float32), motion, labels))
    return sessions
