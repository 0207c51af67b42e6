"""The submovements that gestures and distractors share: the preparation, the hold and the return."""

import numpy as np

from rfinput.samples import Floats
from training.motions import hand_model as hand
from training.motions.hand_model import STATE_SIZE
from training.motions.timeline import Label, Timeline, sample_log_uniform


def create_change(*, planar: complex = 0j, z: float = 0.0, **columns: float) -> Floats:
    change = np.zeros(STATE_SIZE)
    change[hand.POSITION] = planar.real, planar.imag, z
    for name, value in columns.items():
        change[getattr(hand, name.upper())] = value
    return change


def create_scatter(timeline: Timeline, position_m: float, orientation_rad: float) -> Floats:
    """A random change of position and orientation, which is smaller for a more precise subject."""
    change = np.zeros(STATE_SIZE)
    change[hand.POSITION] = timeline.random.normal(0, position_m, 3)
    change[hand.ORIENTATION] = timeline.random.normal(0, orientation_rad, 4)
    return change * (1 - timeline.subject.precision)


def add_hold(timeline: Timeline, *, may_be_brief: bool = True) -> None:
    random = timeline.random
    is_brief = may_be_brief and random.random() < 0.4 - 0.3 * timeline.subject.activity
    duration_s = random.uniform(0.05, 0.35) if is_brief else sample_log_uniform(random, 0.35, 3.5)
    timeline.add_move(create_scatter(timeline, 0.012, 0.04) * min(duration_s, 1.5) * random.exponential(), duration_s)
    timeline.t += duration_s


def add_return(timeline: Timeline, stroke_s: float = 0.4, min_duration_s: float = 0.0) -> None:
    """Go back to about the home state. Whatever follows may overlap with this."""
    random, subject = timeline.random, timeline.subject
    # From rest to rest, only its lower speed tells a return stroke from the opposite gesture.
    duration_s = max(max(stroke_s, 0.3) ** 0.6 * sample_log_uniform(random, 0.65, 1.7), min_duration_s)
    change = timeline.home - timeline.target + create_scatter(timeline, 0.03, 0.12)
    if subject.precision > 0.5:
        duration_s = max(duration_s, 7 * np.abs(change[: hand.TWIST]).max(), 4 * np.abs(change[[3, 16]]).max())
    fingers = np.zeros(STATE_SIZE)
    fingers[hand.FINGERS], change[hand.FINGERS] = change[hand.FINGERS], 0
    bulge = create_scatter(timeline, 0.02 + 0.12 * np.linalg.norm(change[hand.POSITION]), 0.1)
    timeline.add_move(change, duration_s, bulge=bulge)
    timeline.add_move(fingers, random.uniform(0.1, 0.7), random.uniform(-0.05, 0.6 * min(duration_s, 1)))
    timeline.t += min(duration_s, 4) * random.uniform(1 - 0.9 * subject.activity, 1)


def add_preparation(timeline: Timeline, change: Floats, pose: str | None, duration_s: float) -> None:
    """Move into position, and pause or blend into the stroke."""
    random = timeline.random
    if pose:
        timeline.add_pose(pose, duration_s * random.uniform(0.4, 1))
    timeline.add_move(change, duration_s, bulge=create_scatter(timeline, 0.008, 0.05))
    timeline.t += duration_s * random.uniform(0.8, 1) + (random.exponential(0.25) if random.random() < 0.5 else 0)


def end_stroke(timeline: Timeline, name: str, duration_s: float, *, is_optional: bool = False) -> None:
    timeline.labels.append(Label(name, timeline.t, timeline.t + 0.93 * duration_s, is_optional))
    timeline.t += duration_s
