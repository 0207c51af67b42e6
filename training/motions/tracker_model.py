"""Turns exact fingertip positions into the frames of an imperfect sensor."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from rfinput.samples import Floats
from rfinput_recognizers.detector import frames
from training.motions import hand_model as hand
from training.motions.timeline import RATE_HZ, generate_smooth_noise, sample_log_uniform


def add_tremor(random: Generator, states: Floats) -> Floats:
    amplitudes = np.zeros(hand.STATE_SIZE)
    amplitudes[hand.POSITION], amplitudes[hand.ORIENTATION], amplitudes[hand.FINGERS] = 0.002, 0.015, 0.012
    sway = generate_smooth_noise(random, len(states), hand.STATE_SIZE, 0.6)
    tremor = generate_smooth_noise(random, len(states), hand.STATE_SIZE, 5)
    return states + amplitudes * sample_log_uniform(random, 0.2, 2) * (sway + 0.3 * tremor)


def _compute_speed(states: Floats) -> Floats:
    """The change of the whole state in each frame, in radians or their equivalent, up to that of a brisk stroke."""
    changes = np.gradient(states[:, : hand.LOG_SCALE], axis=0) * ([6] * 3 + [1] * 4 + [0.3] * 9)
    return np.linalg.norm(changes, axis=1).clip(0, 0.05)


def add_pose_jumps(random: Generator, states: Floats) -> Floats:
    """A depth camera's tracker fits the joints anew whenever the hand moves, each time with different errors."""
    is_refitted = random.random(len(states)) < 0.03 + random.uniform(2, 6) * _compute_speed(states)
    fit_indices = np.cumsum(is_refitted)
    errors = random.standard_t(3, (fit_indices[-1] + 1, 13)) * ([0.5] * 4 + [1] * 5 + [1.5] * 2 + [0, 1.5])
    measured = states.copy()
    measured[:, hand.TWIST : hand.LOG_SCALE] += random.uniform(0.03, 0.13) * errors[fit_indices]
    return measured


def add_pose_errors(random: Generator, states: Floats, severity: float) -> Floats:
    """A model-based tracker sticks to a stale finger pose and then jumps, or settles on a wrong one for a while."""
    measured, joints = states.copy(), slice(hand.TWIST, hand.LOG_SCALE)
    rates = severity * (0.005 + 2.5 * _compute_speed(states))
    # A fast arm blurs the image, and the tracker may come out of it with the hand upside down.
    is_fast = np.linalg.norm(np.gradient(states[:, hand.POSITION], axis=0), axis=1) * RATE_HZ > 0.8
    for start in np.flatnonzero(is_fast & (random.random(len(states)) < 0.015)):
        span = slice(start, start + random.integers(5, 80))
        measured[span, hand.ORIENTATION] += random.normal(0, [1.0, 0.5, 0.4, 1.5])
        measured[span, hand.FINGERS] += random.normal(0, 0.2, 9)
    for start in np.flatnonzero(random.random(len(states)) < rates):
        span = slice(start, start + round(sample_log_uniform(random, 2, 40)))
        kind = random.random()
        if kind < 0.3:
            measured[span, hand.FINGERS] = states[start, hand.FINGERS]
        elif kind < 0.45 and np.ptp(states[span, hand.FINGERS], axis=0).max() < 0.5:
            pose = np.array(list(hand.POSES.values())[random.integers(len(hand.POSES))])
            measured[span, hand.FINGERS] += (pose - measured[span, hand.FINGERS]) * random.uniform(0.3, 0.9)
        elif kind < 0.55:
            # It attributes the flexion to a neighbouring finger.
            first = hand.INDEX + random.choice([0, 0, 1, 2])
            measured[span, first : first + 2] = states[span, first : first + 2][:, ::-1]
        else:
            error = random.normal(0, [0.25] * 4 + [0.3] * 9) * (random.random(13) < 0.4)
            measured[span, joints] += error * random.uniform(0.3, 1.2)
    return measured


def add_tracking_errors(random: Generator, tips: Floats) -> Floats:
    """Slowly varying errors, outliers, and fingers that exchange their ids."""
    count, finger_count, _ = tips.shape
    level_m = sample_log_uniform(random, 0.0003, 0.007)
    errors = generate_smooth_noise(random, count, 3 * finger_count, sample_log_uniform(random, 1, 8))
    tips = tips + level_m * errors.reshape(tips.shape)
    for start in np.flatnonzero(random.random(count) < random.random() ** 2 * 0.012):
        span = slice(start, start + round(sample_log_uniform(random, 1, 60)))
        match random.integers(4):
            case 0:
                tips[span] = tips[span, ::-1].copy()
            case 1:
                tips[span] = np.roll(tips[span], random.choice([-1, 1]), axis=1)
            case 2:
                tips[span, random.integers(finger_count)] += random.normal(0, 0.025, 3)
            case _:
                tips[start : start + random.integers(1, 6)] += random.normal(0, 0.04, 3)
    return tips


def freeze_outside_view(random: Generator, tips: Floats) -> Floats:
    """Some trackers repeat their last result while the hand is beyond the side of their view."""
    if random.random() > 0.3:
        return tips
    x_m = tips[..., 0].mean(axis=1)
    is_inside = np.abs(x_m - np.median(x_m)) < random.uniform(0.25, 0.45)
    return tips[np.maximum.accumulate(np.arange(len(tips)) * is_inside)]


def misalign_sensor(random: Generator, tips: Floats, *, faces_camera: bool) -> Floats:
    """A right hand reaches forward toward the midline, and a sensor that stands to one side adds to that coupling."""
    matrix = Rotation.from_rotvec(random.normal(0, [0.15, 0.2, 0.06])).as_matrix()
    matrix[0, 2] += random.uniform(0.3, 1.1) if faces_camera and random.random() < 0.8 else random.normal(0.05, 0.25)
    return tips @ matrix.T


def measure_frames(
    random: Generator, tips: Floats, absences: list[tuple[float, float]], frame_times: Floats, *, is_radar: bool
) -> Floats:
    """Sample `tips` as a sensor does, from `frame_times[0]`, and resample the measurements as the driver does."""
    rate_hz = random.choice([10, 10, 15, 20, 25] if is_radar else [10, 13, 20, 30, 30, 30, 50, 50, 60, 60, 100])
    times = np.arange(frame_times[0], (len(tips) - 1.01) / RATE_HZ, 1 / rate_hz)
    index, fraction = np.divmod(times * RATE_HZ, 1)
    index = index.astype(int)
    points = tips[index] + fraction[:, None, None] * (tips[index + 1] - tips[index])
    is_measured = random.random(len(times)) >= random.choice([0, 0, 0.03])
    rows = np.zeros((len(times), frames.COLUMN_COUNT))
    rows[:, frames.CLARITY] = 1
    if is_radar:
        # A radar sees only movement, and loses even that for a few frames at a time.
        speed_m_s = np.linalg.norm(np.gradient(points[:, 0], axis=0), axis=1) * rate_hz
        is_measured = speed_m_s > random.uniform(0.02, 0.12) * random.lognormal(0, 0.5, len(times))
        is_measured &= random.random(len(times)) > random.uniform(0, 0.25)
        points = points + random.normal(0, sample_log_uniform(random, 0.003, 0.02), points.shape) * (
            1,
            1,
            random.integers(2),
        )
        if random.random() < 0.5:
            points[..., 2] = 0
        rows[:, frames.CLARITY] -= random.uniform(0, 0.12) * np.abs(
            generate_smooth_noise(random, len(times), 1, 3)[:, 0]
        )
    elif random.random() < 0.85:
        points = points + random.normal(0, sample_log_uniform(random, 0.0002, 0.005), points.shape)
    if not is_radar and random.random() < 0.06:
        points = points + random.normal(0, random.uniform(0.005, 0.022), points.shape)
    if random.random() < 0.06:
        # A tracker that assigns its ids anew every few frames.
        shifts = np.cumsum(random.random(len(times)) < random.uniform(1, 8) / rate_hz)
        points = np.take_along_axis(
            points, ((np.arange(points.shape[1]) + shifts[:, None]) % points.shape[1])[..., None], 1
        )
    for start_t, end_t in absences:
        is_measured &= (times < start_t) | (times > end_t)
    is_measured[0] = True
    rows[:, frames.CENTRE] = centres = points.mean(axis=1)
    rows[:, frames.OFFSETS][:, : points[0].size] = (points - centres[:, None]).reshape(len(times), -1)
    rows[:, frames.CONTACT_COUNT] = points.shape[1]
    return frames.interpolate_frames(times[is_measured], rows[is_measured], frame_times)
