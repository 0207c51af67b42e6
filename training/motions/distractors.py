"""Adds movement that is no gesture to a timeline: fidgeting, waving, reaching, posing and drawing."""

from collections.abc import Sequence

import numpy as np

from rfinput.samples import Floats
from training.motions import hand_model as hand
from training.motions.hand_model import POSES, STATE_SIZE
from training.motions.movements import add_hold, add_preparation, add_return, create_change, create_scatter
from training.motions.timeline import RATE_HZ, Timeline, generate_smooth_noise, sample_log_uniform

_POLYLINES = (
    (1j, 0.5, 1 + 1j),
    (0.6j, 0.3, 1 + 1.2j),
    (1j, 1, 1 + 1j, 0),
    (1j, 1, 0, 1 + 1j),
    (1j, 1 + 1j, 0, 1),
    (0.5 + 1j, 0.5, 0.5j, 1 + 0.5j),
    (1j, 0, 1),
    (0, 0.3 + 1j, 0.6 + 0.2j, 0.9 + 1j, 1.2),
    (0, 1, 0, 1, 0),
)
_OPEN_POSES = ("open", "flat", "relaxed", "claw")
_FIDGETING_POSES = (*_OPEN_POSES, *_OPEN_POSES, "fist", "point", "two", "ok", "thumb_up")


def _create_amplitudes(timeline: Timeline, position_m: float) -> Floats:
    """Random amplitudes by column. Usually only some groups of joints take part in a movement."""
    random = timeline.random
    amplitudes = np.zeros(STATE_SIZE)
    amplitudes[hand.POSITION] = position_m * random.uniform(0.1, 1, 3)
    amplitudes[hand.ORIENTATION] = sample_log_uniform(random, 0.04, 0.5) * random.uniform(0.2, 1, 4)
    amplitudes[hand.FINGERS] = sample_log_uniform(random, 0.02, 0.3) * random.uniform(0.4, 1, 9)
    amplitudes[hand.LOG_SCALE] = sample_log_uniform(random, 0.01, 0.15)
    return amplitudes


def add_wandering(timeline: Timeline, duration_s: float) -> None:
    random, count = timeline.random, round(duration_s * RATE_HZ) + 2
    noise = generate_smooth_noise(random, count, STATE_SIZE, sample_log_uniform(random, 0.35, 1.6))
    finger_noise = generate_smooth_noise(random, count, 10, sample_log_uniform(random, 0.6, 4))
    coupling = random.uniform(0, 0.9)
    noise[:, hand.FINGERS] = coupling * finger_noise[:, :1] + (1 - coupling**2) ** 0.5 * finger_noise[:, 1:]
    timeline.add_oscillation(noise * _create_amplitudes(timeline, sample_log_uniform(random, 0.01, 0.09)))
    timeline.t += duration_s


def add_waving(timeline: Timeline, duration_s: float) -> None:
    """At least two cycles of a line or an ellipse, in any plane."""
    random = timeline.random
    frequency_hz = max(sample_log_uniform(random, 0.25, 2.8), 2 / duration_s)
    count = round(duration_s * RATE_HZ) + 2
    modulation = generate_smooth_noise(random, count, 4, 0.4)
    phase = 2 * np.pi * frequency_hz * np.cumsum(np.exp(0.2 * modulation[:, 0])) / RATE_HZ
    amplitudes = _create_amplitudes(timeline, min(sample_log_uniform(random, 0.03, 0.3), 0.16 / frequency_hz))
    phases = random.uniform(0, 7, STATE_SIZE)
    phases[hand.FINGERS] = phases[hand.INDEX] + random.uniform(0, 1) * np.arange(9) * (random.random() < 0.5)
    path = 1.4 * amplitudes * np.sin(phase[:, None] + phases)
    path[:, hand.POSITION] *= np.exp(random.uniform(0, 0.4) * modulation[:, 1:])
    timeline.add_oscillation(path)
    if random.random() < 0.6:
        timeline.add_oscillation(
            generate_smooth_noise(random, count, STATE_SIZE, 1.0) * _create_amplitudes(timeline, 0.02) / 2
        )
    timeline.t += duration_s


def add_repetition(timeline: Timeline, duration_s: float) -> None:
    """Alternate between two states at the same pace in both directions, with short stops, as in a manual task."""
    random, end_t = timeline.random, timeline.t + duration_s
    change = create_scatter(timeline, 0.015, 0.15)
    kinds = random.permutation(["travel", "travel", "pose", "pose", "turn"])[: random.integers(1, 3)]
    if "travel" in kinds:
        change[hand.POSITION] += random.normal(0, 0.15, 3) * random.permutation([1.3, 0.4, 0.3])
    if "turn" in kinds:
        change[hand.ORIENTATION] += random.normal(0, 0.7, 4) * random.permutation([1.5, 0.6, 0.3, 0.3])
    if "pose" in kinds:
        first, second = (np.array(POSES[name]) for name in random.choice(list(POSES), 2, replace=False))
        start = np.zeros(STATE_SIZE)
        start[hand.FINGERS] = first - timeline.target[hand.FINGERS]
        timeline.add_move(start, 0.3, -0.3)
        change[hand.FINGERS] = (second - first) * random.uniform(0.6, 1)
    stroke_s, stop_s = sample_log_uniform(random, 0.25, 1.4), sample_log_uniform(random, 0.03, 0.9)
    irregularity = random.uniform(1, 3)
    while timeline.t < end_t:
        step_s = stroke_s * random.uniform(0.85, 1.2)
        timeline.add_move(change + irregularity * create_scatter(timeline, 0.012, 0.05), step_s)
        timeline.t += step_s + stop_s * random.uniform(0.6, 1.4)
        change = -change


def add_reaching(timeline: Timeline, duration_s: float) -> None:
    """A chain of point-to-point movements around the home state."""
    random, end_t = timeline.random, timeline.t + duration_s
    range_m, stop_s = sample_log_uniform(random, 0.025, 0.11), sample_log_uniform(random, 0.03, 0.5)
    while timeline.t < end_t:
        step_s = sample_log_uniform(random, 0.3, 1.3)
        change = (timeline.home - timeline.target) * random.uniform(0.3, 1) + create_scatter(timeline, range_m, 0.25)
        change[hand.FINGERS] += random.normal(0, 0.12) + random.normal(0, 0.07, 9)
        timeline.add_move(change, step_s, bulge=create_scatter(timeline, 0.015, 0.08))
        timeline.t += step_s * random.uniform(0.6, 1) + random.exponential(stop_s)


def add_fidgeting(timeline: Timeline, duration_s: float) -> None:
    """Quick changes of pose, orientation and position, during a movement that never stops."""
    random, start_t = timeline.random, timeline.t
    duration_s = max(duration_s, 1.5)
    timeline.t += random.uniform(0, 0.3) * (random.random() < 0.5)
    while timeline.t < start_t + duration_s - 0.9:
        step_s = sample_log_uniform(random, 0.12, 0.7)
        if random.random() < 0.7:
            is_closed = timeline.target[hand.CURLS].mean() > 0.55
            timeline.add_pose(random.choice(_OPEN_POSES if is_closed else _FIDGETING_POSES), step_s)
        change = (timeline.home - timeline.target) * random.uniform(0.3, 1) + create_scatter(timeline, 0.04, 0.45)
        change[hand.FINGERS] = 0
        timeline.add_move(change * (random.random() < 0.7), max(step_s, 0.3))
        timeline.t += step_s + random.uniform(0.2, 1.5)
    timeline.t = start_t
    count = round(duration_s * RATE_HZ) + 2
    frequency_hz = sample_log_uniform(random, 0.5, 2.5)
    phase = 2 * np.pi * frequency_hz * np.arange(count)[:, None] / RATE_HZ + random.uniform(0, 7, STATE_SIZE)
    amplitudes = _create_amplitudes(timeline, 0)
    amplitudes[hand.POSITION] = random.uniform(0.02, 0.07) / frequency_hz**0.5 * random.permutation([1, 0.7, 0.4])
    timeline.add_oscillation(amplitudes * (np.sin(phase) + 0.4 * generate_smooth_noise(random, count, STATE_SIZE, 1)))
    timeline.t += duration_s


def add_arm_lift(timeline: Timeline) -> None:
    """Raise the hand from the lap or the desk, and go on moving without a hold."""
    random = timeline.random
    lift = create_change(planar=1j * random.uniform(0.08, 0.3), z=-random.uniform(0, 0.15))
    timeline.add_move(lift + create_scatter(timeline, 0.035, 0.25), duration_s := random.uniform(0.4, 1.1))
    timeline.home[hand.POSITION] += lift[hand.POSITION]
    timeline.t += duration_s * random.uniform(0.5, 0.95)
    add_wandering(timeline, random.uniform(1, 2))


def add_near_miss(timeline: Timeline) -> None:
    """One movement from rest to rest that is too small, too slow, diagonal or mostly in depth to be a gesture."""
    random = timeline.random
    direction, duration_s = np.exp(1j * random.uniform(0, 7)), sample_log_uniform(random, 0.2, 1)
    # A freely moving arm makes sloppy swipes, so only an exact diagonal can be told from one.
    match random.choice(
        [0, 1, 2, 3, 4] if timeline.subject.precision > 0.5 or timeline.subject.contact_count == 1 else [0, 1, 3, 4]
    ):
        case 0:
            change = create_change(planar=direction * random.uniform(0.005, 0.055 - 0.03 * timeline.subject.precision))
        case 1:
            length_m = random.uniform(0.05, 0.35)
            change, duration_s = (
                create_change(planar=direction * length_m),
                max(length_m / random.uniform(0.05, 0.1), 1.2),
            )
        case 2:
            heading_rad = np.pi / 4 + np.pi / 2 * random.integers(4) + random.uniform(-0.12, 0.12)
            change = create_change(planar=np.exp(1j * heading_rad) * random.uniform(0.08, 0.35))
        case 3:
            depth_m = random.uniform(0.03, 0.3) * random.choice([-1, -1, 1])
            change = create_change(planar=direction * depth_m * random.uniform(0, 0.45), z=depth_m)
        case _:
            change = create_change(twist=random.uniform(-0.4, 0.4), log_scale=random.uniform(-0.17, 0.17))
    timeline.add_move(change + create_scatter(timeline, 0, 0.1), duration_s)
    timeline.t += duration_s
    add_hold(timeline)
    if random.random() < 0.6:
        timeline.add_move(-change, duration_s * random.uniform(1, 1.5))
        timeline.t += duration_s


def add_held_pose(timeline: Timeline) -> None:
    """Bring the hand up into a sign from a relaxed shape, hold it, and let it drop."""
    random = timeline.random
    duration_s = random.uniform(0.2, 0.6)
    lift = create_change(
        planar=1j * random.uniform(-0.02, 0.05 + 0.14 * timeline.subject.activity), pitch=-random.uniform(0, 0.6)
    )
    # Without the fingers, nothing would tell a high lift from a swipe.
    if timeline.subject.contact_count == 5 and random.random() < 0.3 * timeline.subject.activity:
        lift[hand.Y], duration_s = random.uniform(0.12, 0.28), random.uniform(0.55, 1.0)
    timeline.add_move(lift + create_scatter(timeline, 0.04, 0.3), duration_s)
    pose = random.choice(["point", "two", "three", "four", "flat", "ok", "thumb_up", "claw", "relaxed", "claw"])
    timeline.add_pose(pose, duration_s * random.uniform(0.5, 1))
    timeline.t += duration_s
    if random.random() < 0.25:
        add_waving(timeline, random.uniform(0.7, 2))
    add_hold(timeline, may_be_brief=False)
    if random.random() < 0.5 * timeline.subject.activity:
        # The hand closes as it drops, and opens again when it takes up its task.
        timeline.add_pose(random.choice(["fist", "point", "bunched"]), 0.5)
        timeline.t += random.uniform(0.3, 1.2)
        add_fidgeting(timeline, random.uniform(1.5, 3))
    add_return(timeline)


def add_drawing(timeline: Timeline, written_paths: Sequence[Floats]) -> None:
    """A shape that contains straight strokes or arcs, such as a V, a cross, a spiral or a letter."""
    random = timeline.random
    kind, size_m = random.random(), sample_log_uniform(random, 0.08, 0.35)
    add_preparation(timeline, create_scatter(timeline, 0.03, 0.2), random.choice(["point", "flat"]), 0.4)
    if kind < 0.5:
        corners = np.array(_POLYLINES[random.integers(len(_POLYLINES))]) * size_m * np.exp(1j * random.normal(0, 0.15))
        corners = corners * 1j ** random.choice([0, 0, 0, 1, 2, 3])
        stroke_s = sample_log_uniform(random, 0.17, 0.7)
        for stroke in np.diff(corners if random.random() < 0.7 else corners[::-1]):
            timeline.add_move(create_change(planar=stroke) + create_scatter(timeline, 0.1 * size_m, 0.1), stroke_s)
            timeline.t += stroke_s * random.uniform(0.75, 1.05)
    else:
        duration_s = random.uniform(0.9, 2.5)
        progress = timeline.create_progress(duration_s)
        if kind < 0.6 or not written_paths:
            spiral = np.exp(2j * np.pi * random.uniform(1.8, 3) * progress + 1j * random.uniform(0, 7))
            points = spiral * (0.1 + progress[:: random.choice([1, -1])]) / 2
        elif kind < 0.78:
            points = (
                np.exp(1j * (random.uniform(3.0, 4.1) * random.choice([-1, 1]) * progress + random.uniform(0, 7))) / 2
            )
        else:
            written = written_paths[random.integers(len(written_paths))]
            points = np.interp(progress, np.linspace(0, 1, len(written)), written)
        timeline.add_path(np.array([create_change(planar=point) for point in size_m * points]))
        timeline.t += duration_s
    add_hold(timeline)


def add_absence(timeline: Timeline) -> None:
    """Leave the sensor's view while moving, and enter it again."""
    random = timeline.random
    change = create_change(planar=np.exp(1j * random.uniform(0, 7)) * random.uniform(0.2, 0.5), z=random.normal(0, 0.2))
    duration_s = random.uniform(0.5, 1.2)
    timeline.add_move(change, duration_s)
    left_t = timeline.t + duration_s * random.uniform(0.3, 0.55)
    timeline.t += duration_s + random.uniform(0, 1)
    timeline.add_move(-change + create_scatter(timeline, 0.05, 0.3), duration_s)
    timeline.absences.append((left_t, timeline.t + duration_s * random.uniform(0.45, 0.7)))
    timeline.t += duration_s
