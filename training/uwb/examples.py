"""Simulated training examples. Each has its own random subject, radar and room."""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rfinput.samples import Floats, RangeFrame
from rfinput_backends.simulators.uwb.body import Body, Pose, Rods
from rfinput_backends.simulators.uwb.motions import (
    BODY_DISTRACTORS,
    SmoothNoise,
    UwbMotion,
    UwbSubjectParameters,
    compute_min_jerk_easing,
)
from rfinput_backends.simulators.uwb.pulse_radar import PulseRadar
from rfinput_backends.simulators.uwb.radar import CARRIERS_HZ, MIN_NOISE_AMPLITUDE, Radar, Sweep
from rfinput_backends.simulators.uwb.surface_body import SurfaceBody, Surfaces
from rfinput_recognizers.finger_count.classes import (
    ABSENT_CLASS,
    CLASS_COUNT,
    COUNTS,
    FOLDED_CLASS,
    OTHER_CLASS,
    SEQUENTIAL_CLASSES,
    SIMULTANEOUS_CLASSES,
)
from rfinput_recognizers.finger_count.image import (
    HAND_BIN_OFFSETS,
    IMAGE_ROW_COUNT,
    ROW_S,
    find_hand_bin,
    normalize_image,
    resample_frames,
)
from rfinput_recognizers.front_ends.uwb.clutter_filter import ClutterFilter
from training.uwb.point_model import PointBody, PointRadar, Points

# The first element of a seed identifies the data split, so that no subject occurs in two splits.
TRAINING_SEED, VALIDATION_SEED, TEST_SEED = 101, 102, 103
EXAMPLE_ROW_COUNT, EXAMPLE_BIN_OFFSETS = (
    IMAGE_ROW_COUNT + 19,
    np.arange(HAND_BIN_OFFSETS[0] - 1, HAND_BIN_OFFSETS[-1] + 2),
)
# The body and radar types of each physical model.
PHYSICAL_MODELS = {"points": (PointBody, PointRadar), "rods": (Body, Radar), "surfaces": (SurfaceBody, PulseRadar)}
SLOW_FRACTION, FAST_FRACTION = 0.1, 0.25
SIMULTANEOUS_FRACTION = 0.22
# Times after the last finger movement at which its class is the only valid target, and at which it is a valid one.
REQUIRED_WINDOW_S, ALLOWED_WINDOW_S = (0.15, 1.05), (-0.1, 1.3)
_MOTION_WEIGHTS = {
    **dict.fromkeys(COUNTS, 11),
    **{"one_finger": 22, "hold": 2, "wave": 3, "reach": 2, "jerk": 3, "fidget": 6, "fold": 16, "type": 4},
    **{"rest": 0.3, "nod": 1, "lean": 1},
}


class TrainingExample(NamedTuple):
    """An image with more rows and bins than the recognizer's, and the ground truth of each row."""

    image: np.ndarray
    target_mask: np.ndarray
    finger_speeds: np.ndarray


def simulate_range_frames(
    radar: PointRadar | Radar | PulseRadar, sweep: Sweep, scatterers: Points | Rods | Surfaces, t: Floats
) -> list[RangeFrame]:
    range_m = sweep.range_m
    channel = np.zeros(len(range_m), np.int64)
    return [
        RangeFrame(frame_t, channel, range_m, echo)
        for frame_t, echo in zip(t.tolist(), radar.simulate_frames(scatterers), strict=True)
    ]


def generate_moving_clutter(random: np.random.Generator, t: Floats) -> Rods:
    """Return a moving object that is not a hand, such as a plant, a fan, a curtain or a pet."""
    part_count = random.integers(1, 25)
    position_m = random.uniform((-0.2, -0.2, 0.05), (0.2, 0.2, 0.8)) + random.normal(
        0, random.uniform(0.02, 0.15), (part_count, 3)
    )
    # Warp `t`, so that the object moves in bursts.
    bursts = compute_min_jerk_easing((t[:, None] - random.uniform(t[0], t[-1], 4)) / random.uniform(0.1, 0.8, 4))
    t = random.choice([1, 0.1, 0.01]) * t + bursts @ (random.uniform(0, 0.6, 4) * (random.random(4) < 0.6))
    max_hz = 10 ** random.uniform(-0.3, 1.3, 2)
    common_motion = SmoothNoise(random, [10 ** random.uniform(-4, -1.5)] * 3, max_hz[0] * random.random(), max_hz[0])(t)
    part_motion = SmoothNoise(
        random, [10 ** random.uniform(-4.5, -2)] * 3 * part_count, max_hz[1] * random.random(), max_hz[1]
    )(t)
    centre_m = position_m + common_motion[:, None] + part_motion.reshape(len(t), part_count, 3)
    return Rods(centre_m, 0 * centre_m, np.tile(random.lognormal(-3.5, 1, part_count), (len(t), 1)))


def draw_subject_parameters(random: np.random.Generator) -> UwbSubjectParameters:
    """Draw from wider ranges than those of the subjects in the reported figures."""
    parameters = replace(
        UwbSubjectParameters.draw_random(random),
        distance_range_m=(0.13, 0.48),
        wait_range_s=random.choice([(0.1, 0.7), (0.7, 2.0), (2.0, 4.0)], p=(0.55, 0.3, 0.15)),
        coupling_scale=np.clip(random.uniform(-0.5, 1.5), 0, 1.2),
    )
    pace = random.random()
    if pace < SLOW_FRACTION:
        interval_s, raise_duration_s = random.uniform(0.48, 0.75), random.uniform(0.15, 0.5)
    else:
        interval_s = random.uniform(0.13, 0.25) if pace > 1 - FAST_FRACTION else parameters.finger_interval_s
        raise_duration_s = random.uniform(0.11, min(1.5 * interval_s, 0.42))
    # The arm may be supported or unsteady, and the fingers may point in any direction.
    tremor_factor = random.choice([1, random.uniform(1, 2), random.uniform(0.05, 1)], p=(0.55, 0.15, 0.3))
    is_upright = random.random() < 0.7
    return replace(
        parameters,
        finger_interval_s=interval_s,
        raise_duration_s=raise_duration_s,
        tremor_scale=parameters.tremor_scale * tremor_factor,
        rotation_rad=parameters.rotation_rad if is_upright else random.uniform(-1, 1, 3) * (1.3, np.pi, 1.6),
    )


def draw_motion(name: str, random: np.random.Generator) -> UwbMotion:
    """Return the motion `name`. A count or a fold may be followed by more of them, with the hand staying in view."""
    parameters = draw_subject_parameters(random)
    is_simultaneous = name in COUNTS and random.random() < SIMULTANEOUS_FRACTION
    # Without a next finger to keep time with, a movement can be slower.
    if (is_simultaneous or name in (COUNTS[0], "fold")) and random.random() < 0.25:
        parameters = replace(parameters, raise_duration_s=random.uniform(0.25, 0.55))
    count_interval_s = 0 if is_simultaneous else parameters.finger_interval_s
    motion = UwbMotion(
        "rest" if name == "moving_clutter" else name,
        replace(parameters, finger_interval_s=count_interval_s),
        random,
        hold_s=random.uniform(0.8, 2.5),
    )
    if random.random() < 0.5:
        motion.rest_position_m = random.uniform((-0.3, -0.5, 0.3), (0.3, -0.1, 0.7))
    while name in (*COUNTS, "fold") and motion.end_s - motion.start_s < 2.5 and random.random() < 0.45:
        if motion.transitions[-1].name == "fold":
            if random.random() < 0.4:
                motion.append_shift(random.uniform(0.1, 0.8))
            count = random.choice(COUNTS, p=(0.4, 0.21, 0.13, 0.13, 0.13))
            motion.append_transition(count, random.uniform(0.3, 1.5), count_interval_s)
        else:
            motion.append_transition("fold", random.uniform(0.8, 1.8), random.choice([0, parameters.finger_interval_s]))
    if motion.transitions[-1].name == "fold" and random.random() < 0.3:
        motion.hold_s = random.uniform(0.1, 0.8)
    elif name in ("hold", "jerk") and random.random() < 0.6:
        motion.append_shift(random.uniform(0.1, 1.2))
    recoil_scale = random.choice([1, random.uniform(0, 1), random.uniform(1, 2.5)], p=(0.45, 0.4, 0.15))
    for transition in motion.transitions:
        if transition.direction.any():
            transition.hand_offsets *= recoil_scale
        if transition.is_simultaneous:
            transition.start_s += random.normal(0, random.uniform(0, 0.02), 5)
    return motion


def perturb_pose(pose: Pose, t: Floats, random: np.random.Generator) -> Pose:
    """Add tremor of the hand and of each finger, in a random band. `UwbMotion` has none between 0.8 and 7 Hz."""
    max_hz = 12 ** random.random()
    scale = 10 ** random.uniform(-1, 0.2, 3) / np.sqrt(max_hz)
    offsets = SmoothNoise(random, np.repeat(scale * (4e-4, 2e-3, 5e-3), (3, 3, 5)), max_hz / 3, max_hz)(t)
    return pose._replace(
        hand_m=pose.hand_m + offsets[:, :3],
        rotation_rad=pose.rotation_rad + offsets[:, 3:6],
        curl=pose.curl + offsets[:, 6:],
    )


def compute_target_mask(motion: UwbMotion, row_t: Floats, visible_from_t: float) -> np.ndarray:
    """Return a boolean array of shape (rows, classes) that marks the acceptable classes of each row."""
    target_mask = np.zeros((len(row_t), CLASS_COUNT), bool)
    travel_fraction = np.minimum(row_t, motion.duration_s - row_t) / motion.travel_s
    target_mask[:, ABSENT_CLASS] = (travel_fraction < 1.2) | (motion.name in (*BODY_DISTRACTORS, "wave", "reach"))
    target_mask[:, OTHER_CLASS] = travel_fraction > 0.5
    default_mask = target_mask.copy()
    for transition in (transition for transition in motion.transitions if transition.direction.any()):
        start_t, age_s = np.nanmin(transition.start_s), row_t - transition.end_s
        # The previous transition's class stops being valid 0.2 s after the fingers move again.
        target_mask[row_t > start_t] |= default_mask[row_t > start_t]
        target_mask[row_t > start_t + 0.2] = default_mask[row_t > start_t + 0.2]
        # A count that starts before the first visible row is ambiguous, so it gets no target class.
        if transition.name == "fold" or start_t > visible_from_t + 0.1:
            count_classes = SIMULTANEOUS_CLASSES if transition.is_simultaneous else SEQUENTIAL_CLASSES
            target_mask[(age_s > REQUIRED_WINDOW_S[0]) & (age_s < REQUIRED_WINDOW_S[1]) & (travel_fraction > 0.8)] = (
                False
            )
            class_index = FOLDED_CLASS if transition.name == "fold" else count_classes[COUNTS.index(transition.name)]
            target_mask[(age_s > ALLOWED_WINDOW_S[0]) & (age_s < ALLOWED_WINDOW_S[1]), class_index] = True
    return target_mask


def compute_finger_speeds(motion: UwbMotion, row_t: Floats) -> Floats:
    """Return shape (rows, fingers): 1 at the midpoint of an extension, -1 at that of a fold, and 0 at rest."""
    offsets_s = (row_t[:, None] - transition.start_s - transition.duration_s / 2 for transition in motion.transitions)
    pairs = zip(motion.transitions, offsets_s, strict=True)
    return sum(transition.direction * np.nan_to_num(np.exp(-((offset_s / 0.1) ** 2))) for transition, offset_s in pairs)


def build_example(
    motion: UwbMotion,
    frames: Sequence[RangeFrame],
    detection_t: float,
    warp_time: Callable[[Floats], Floats] = lambda t: t,
) -> TrainingExample:
    """The hand's range bin is estimated as the recognizer would estimate it at `detection_t`.

    `warp_time` converts the times of `frames` to the times of `motion`.
    """
    clutter_filter, t = ClutterFilter(frames[0]), np.array([frame.t for frame in frames[1:]])
    rows = resample_frames(t, np.array([clutter_filter.update(frame) for frame in frames[1:]]), EXAMPLE_ROW_COUNT)
    row_t = t[-1] - ROW_S * np.arange(EXAMPLE_ROW_COUNT)[::-1]
    image = normalize_image(rows, find_hand_bin(rows[row_t < max(detection_t, row_t[1])]) + EXAMPLE_BIN_OFFSETS)
    visible_from_t, row_t = max(t[0], row_t[0]), warp_time(row_t)
    target_mask = compute_target_mask(motion, row_t, visible_from_t)
    return TrainingExample(
        image.astype(np.float16), target_mask, compute_finger_speeds(motion, row_t).astype(np.float16)
    )


def simulate_random_example(model_name: str, seed: Sequence[int]) -> TrainingExample:
    random = np.random.default_rng([*seed, list(PHYSICAL_MODELS).index(model_name)])
    # Only the rod model can add moving clutter.
    weights = {**_MOTION_WEIGHTS, "moving_clutter": 8 * (model_name == "rods")}
    name = random.choice(list(weights), p=np.divide(list(weights.values()), sum(weights.values())))
    motion = draw_motion(name, random)
    sweep = Sweep(CARRIERS_HZ[random.choice((3, 4), p=(0.6, 0.4))], random.random() < 0.95, random.uniform(-0.1, 0.05))
    rate_hz = random.uniform(17, 40) if random.random() < 0.3 else 25.05
    # Most examples end soon after the motion. If all did, the row index alone would reveal that a count has ended.
    end_delay_range_s = random.choice([(-1.2, 0.4), (0.4, 1.9), (1.9, 4.5)], p=(0.16, 0.75, 0.09))
    last_t = max(motion.end_s + random.uniform(*end_delay_range_s), 1.0)
    first_t = last_t - (EXAMPLE_ROW_COUNT + 3) * ROW_S
    # Simulate a stream that has just started, and so has no earlier frames.
    if random.random() < 0.25:
        first_t = np.clip(motion.start_s - random.uniform(0, 1.2), first_t, last_t - 1)
    t = np.arange(first_t, last_t, 1 / rate_hz)
    t = t[random.random(len(t)) > 0.01]
    # A random time warp gives an uneven rhythm, and speed profiles other than minimum jerk.
    time_offset_s = SmoothNoise(random, max(random.uniform(-0.008, 0.022), 0), 0.3, 2.5)

    def warp_time(t: Floats) -> Floats:
        return t + time_offset_s(t)[:, 0]

    body_type, radar_type = PHYSICAL_MODELS[model_name]
    scatterers = body_type(random).compute_scatterers(perturb_pose(motion.compute_pose(warp_time(t)), t, random))
    if name == "moving_clutter":
        pairs = zip(scatterers, generate_moving_clutter(random, t), strict=True)
        scatterers = Rods(*(np.concatenate(pair, 1) for pair in pairs))
    frames = simulate_range_frames(radar_type(sweep, random), sweep, scatterers, t)
    # No recording shows how strong a finger's echo is, so some examples have up to 20 dB more noise.
    if sweep.baseband and random.random() < 0.25:
        shape = len(frames), 2 * len(sweep.range_m)
        noise = random.normal(0, MIN_NOISE_AMPLITUDE * 10 ** random.random(), shape).view(np.complex128)
        for frame, frame_noise in zip(frames, noise, strict=True):
            frame.echo[:] += frame_noise
    detection_t = motion.end_s + random.uniform(0.1, 0.9) if random.random() < 0.9 else last_t
    return build_example(motion, frames, detection_t, warp_time)


def simulate_data_set(
    create_example: Callable[[Sequence[int]], tuple],
    subject_count: int,
    cache_path: Path | None = None,
    worker_count: int | None = None,
) -> list[np.ndarray]:
    """Return the results of `create_example` for `subject_count` seeds as columns, cached in `cache_path`."""
    if cache_path and cache_path.exists():
        return list(np.load(cache_path).values())
    with ProcessPoolExecutor(worker_count) as pool:
        rows = pool.map(create_example, [(TRAINING_SEED, index) for index in range(subject_count)], chunksize=100)
        columns = [np.array(column) for column in zip(*rows, strict=True)]
    if cache_path:
        np.savez(cache_path, *columns)
    return columns
