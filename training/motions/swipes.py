"""Adds swipes to a timeline, in the styles in which people make them."""

import numpy as np

from rfinput_recognizers.detector.classes import SWIPE_DIRECTIONS
from training.motions import hand_model as hand
from training.motions.movements import add_preparation, create_change, create_scatter, end_stroke
from training.motions.timeline import Timeline, sample_log_uniform

# From the wrist to the fingertips.
HAND_LENGTH_M = 0.15


def add_swipe(timeline: Timeline, name: str) -> None:
    subject, style = timeline.subject, timeline.random.random()
    is_vertical = SWIPE_DIRECTIONS[name].imag != 0
    if subject.precision < 0.5 and is_vertical and style < 0.5:
        _add_hinged_swipe(timeline, name)
    elif subject.precision < 0.5 and not is_vertical and style < 0.2 + 0.35 * subject.activity:
        _add_sweep(timeline, name)
    else:
        _add_straight_swipe(timeline, name)


def _choose_travel_pose(timeline: Timeline) -> str | None:
    return timeline.random.choice([None, "flat", "open", "point", "point", "relaxed", "two"])


def _add_straight_swipe(timeline: Timeline, name: str) -> None:
    random, subject = timeline.random, timeline.subject
    is_vertical = SWIPE_DIRECTIONS[name].imag != 0
    # People make a gesture larger and faster than whatever they were doing before it.
    length_m = sample_log_uniform(random, 0.085 + 0.13 * subject.activity, 0.45 if is_vertical else 0.85)
    duration_s = sample_log_uniform(random, 0.22, 1.5 - 0.85 * subject.activity)
    # The recognizer's size limit decides about these, so that a higher sensitivity can admit them.
    if random.random() < 0.25 * subject.precision:
        length_m = random.uniform(0.04, 0.085)
    duration_s = float(np.clip(duration_s, length_m / 2.5, length_m / 0.14))
    sloppiness = 1 - subject.precision
    stroke = (
        SWIPE_DIRECTIONS[name] * length_m * np.exp(1j * np.clip(random.normal(0, 0.04 + 0.25 * sloppiness), -0.6, 0.6))
    )
    lift_m = 0.0
    if random.random() < 0.7 * sloppiness + 0.1:
        wind_up = create_change(planar=-stroke * random.uniform(0, 0.55)) + create_scatter(timeline, 0.03, 0.2)
        lift_m = sloppiness * length_m * random.uniform(0, 0.55) * (not is_vertical) * (random.random() < 0.6)
        wind_up[hand.Y] += lift_m
        wind_up_s = random.uniform(0.25, 0.6) + duration_s * random.uniform(0, 0.6) + 4 * subject.precision * length_m
        add_preparation(timeline, wind_up, _choose_travel_pose(timeline), wind_up_s)
    # The arm moves in an arc: forward as the hand goes down, and back as it goes up or outward.
    depth = {"swipe_down": -0.3 - random.uniform(0, 1.1 - 0.8 * subject.activity), "swipe_up": 0.1}.get(name, 0)
    depth += random.normal(0, 0.35)
    change = create_change(planar=stroke - 1j * lift_m * random.uniform(-0.4, 1.3), z=sloppiness * length_m * depth)
    change += create_scatter(timeline, 0, 0.2)
    # The wrist turns with the stroke, which carries the fingertips further.
    wrist_rad = sloppiness * random.uniform(0, 1) * min(length_m / 0.25, 1.3)
    heading = stroke / length_m
    change[hand.TWIST] -= heading.real * wrist_rad * random.uniform(-0.3, 1)
    change[[hand.YAW, hand.ROLL]] -= heading.real * wrist_rad * random.uniform(-0.3, 1.2, 2)
    change[hand.PITCH] -= heading.imag * wrist_rad * 0.7
    bulge = create_change(
        planar=1j * stroke * random.normal(0, 0.11) + 0.4j * lift_m, z=length_m * random.normal(-0.13, 0.13)
    )
    timeline.add_move(change, duration_s, bulge=bulge * (0.15 + sloppiness))
    if random.random() < 0.35:
        pose = random.choice(["open", "flat", "relaxed", "point", "claw"])
        timeline.add_pose(pose, duration_s * random.uniform(0.2, 0.7), duration_s * random.uniform(0, 0.4))
    end_stroke(timeline, name, duration_s)


def _add_sweep(timeline: Timeline, name: str) -> None:
    """The whole arm is drawn back and up, and then swings across the body or away from it."""
    random, heading = timeline.random, SWIPE_DIRECTIONS[name].real
    length_m = random.uniform(0.27, 0.8)
    duration_s = float(np.clip(length_m / random.uniform(0.6, 2.0), 0.22, 1.0))
    lift_m = random.uniform(0, 0.22) * (random.random() < 0.7)
    wind_up = create_change(planar=-heading * length_m * random.uniform(0.05, 0.5) + 1j * lift_m)
    wind_up += create_scatter(timeline, 0.035, 0.3)
    add_preparation(timeline, wind_up, _choose_travel_pose(timeline), random.uniform(0.25, 0.7))
    rise_m = length_m * np.clip(random.normal(0.12, 0.28), -0.45, 0.6)
    change = create_change(planar=heading * length_m + 1j * rise_m, z=length_m * random.normal(0.15, 0.25))
    change += create_scatter(timeline, 0, 0.4)
    change[[hand.TWIST, hand.YAW, hand.ROLL]] -= heading * random.uniform(-0.3, 1.1, 3) * (0.7, 1, 1)
    bulge = create_change(planar=1j * length_m * random.normal(0.07, 0.1), z=-length_m * random.uniform(-0.05, 0.35))
    timeline.add_move(change, duration_s, bulge=bulge)
    if random.random() < 0.4:
        timeline.add_pose(random.choice(["open", "flat", "relaxed"]), duration_s * random.uniform(0.3, 1))
    # The arm overshoots or sinks after the stroke.
    if random.random() < 0.5:
        timeline.add_move(create_scatter(timeline, 0.04, 0.15), random.uniform(0.2, 0.5), 0.8 * duration_s)
    end_stroke(timeline, name, duration_s)


def _add_hinged_swipe(timeline: Timeline, name: str) -> None:
    """The forearm or the wrist turns between pointing up and pointing forward, so the fingertips follow an arc."""
    random, subject = timeline.random, timeline.subject
    raised_rad = random.uniform(-0.2, 0.7)
    lowered_rad = random.uniform(max(raised_rad + 0.6, 1.0), 2.1)
    first_rad, last_rad = (raised_rad, lowered_rad) if name == "swipe_down" else (lowered_rad, raised_rad)
    forearm_m = random.uniform(0, 0.2) * (random.random() < 0.7)
    arc_height_m = (forearm_m + 0.8 * HAND_LENGTH_M) * (np.cos(raised_rad) - np.cos(lowered_rad))
    # The elbow supplies the height that the arc lacks.
    shift_m = max(0.1 + 0.13 * subject.activity - arc_height_m, 0) + random.uniform(0, 0.06)
    wind_up = create_change(pitch=first_rad - timeline.target[hand.PITCH]) + create_scatter(timeline, 0.02, 0.1)
    pose = _choose_travel_pose(timeline)
    opens_fingers = name == "swipe_up" and random.random() < 0.45
    wind_up_s = random.uniform(0.3, 0.8) + 0.5 * abs(wind_up[hand.PITCH])
    add_preparation(
        timeline, wind_up, random.choice(["relaxed", "claw", "bunched"]) if opens_fingers else pose, wind_up_s
    )
    duration_s = sample_log_uniform(random, 0.25, 1.1 - 0.5 * subject.activity)
    forearm_rad = first_rad + (last_rad - first_rad) * timeline.create_progress(duration_s)
    path = np.zeros((len(forearm_rad), hand.STATE_SIZE))
    path[:, hand.Y], path[:, hand.Z] = forearm_m * np.cos(forearm_rad), -forearm_m * np.sin(forearm_rad)
    timeline.add_path(path)
    change = create_change(planar=SWIPE_DIRECTIONS[name] * shift_m, pitch=last_rad - first_rad)
    timeline.add_move(
        change + create_scatter(timeline, 0.02, 0.2), duration_s, bulge=create_scatter(timeline, 0.02, 0.1)
    )
    if opens_fingers:
        timeline.add_pose(pose or "flat", duration_s * random.uniform(0.4, 1))
    elif name == "swipe_down" and random.random() < 0.35:
        timeline.add_pose(random.choice(["relaxed", "claw", "bunched"]), duration_s * 0.6, duration_s * 0.4)
    end_stroke(timeline, name, duration_s)
