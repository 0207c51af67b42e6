"""Adds deliberate gestures to a timeline."""

import numpy as np

from rfinput_recognizers.detector.classes import CIRCLES, ROTATIONS, SWIPE_DIRECTIONS, TAP, ZOOMS
from training.motions import hand_model as hand
from training.motions.hand_model import POSES
from training.motions.movements import add_preparation, create_change, create_scatter, end_stroke
from training.motions.swipes import add_swipe
from training.motions.timeline import Timeline, sample_log_uniform


def list_gestures(timeline: Timeline) -> list[str]:
    """The gestures that the subject's sensor can see, repeated by their relative frequency."""
    names = [*SWIPE_DIRECTIONS, *CIRCLES]
    if timeline.subject.contact_count > 1:
        names += [*ZOOMS, *ZOOMS, *ROTATIONS]
    if timeline.subject.is_articulated and timeline.subject.contact_count == 5:
        names += [TAP, TAP]
    return names


def add_gesture(timeline: Timeline, name: str) -> None:
    if name in SWIPE_DIRECTIONS:
        add_swipe(timeline, name)
    elif name in CIRCLES:
        _add_circle(timeline, name)
    elif name in ROTATIONS:
        _add_rotation(timeline, name)
    elif name == TAP:
        _add_tap(timeline)
    elif timeline.subject.is_articulated:
        _add_finger_zoom(timeline, name)
    else:
        _add_rigid_zoom(timeline, name)


def add_series(timeline: Timeline) -> None:
    """The same gesture several times, as in paging. Only an exact hand returns as fast as it strikes."""
    random, name = timeline.random, timeline.random.choice(list_gestures(timeline))
    min_ratio = 0.9 if timeline.subject.precision > 0.5 else 1.5
    for _ in range(random.integers(2, 4)):
        start = timeline.target.copy()
        add_gesture(timeline, name)
        label = timeline.labels[-1]
        timeline.t += random.uniform(0.1, 0.6)
        return_s = (label.end_t - label.start_t) * random.uniform(min_ratio, 2.2)
        timeline.add_move(start - timeline.target, return_s)
        timeline.t += return_s + random.uniform(0.2, 0.7)


def add_opposite_pair(timeline: Timeline) -> None:
    """A swipe and, after a clear rest, the way back at the same pace, which is the opposite swipe."""
    random = timeline.random
    name = random.choice(list(SWIPE_DIRECTIONS))
    stroke, duration_s = SWIPE_DIRECTIONS[name] * random.uniform(0.12, 0.45), random.uniform(0.28, 0.7)
    opposite = next(other for other, heading in SWIPE_DIRECTIONS.items() if heading == -SWIPE_DIRECTIONS[name])
    for label, sign in ((name, 1), (opposite, -1)):
        step_s = duration_s * random.uniform(0.85, 1.15)
        timeline.add_move(create_change(planar=sign * stroke) + create_scatter(timeline, 0.015, 0.1), step_s)
        end_stroke(timeline, label, step_s)
        timeline.t += random.uniform(0.75, 1.5)


def _add_circle(timeline: Timeline, name: str) -> None:
    random, subject = timeline.random, timeline.subject
    sloppiness = 1 - subject.precision
    radius_m = sample_log_uniform(random, 0.045 + 0.04 * subject.activity, 0.2)
    duration_s = sample_log_uniform(random, 0.65, 2.4 - subject.activity)
    if random.random() < sloppiness:
        pose = random.choice(["point", "point", "point", "flat", "open", "relaxed"])
        add_preparation(timeline, create_scatter(timeline, 0.03, 0.2), pose, random.uniform(0.15, 0.5))
    progress = timeline.create_progress(duration_s)
    turns = random.uniform(0.95 - 0.1 * sloppiness, 1.08 + 0.17 * sloppiness) * (1 if name == "circle_ccw" else -1)
    growth = np.exp(random.normal(0, 0.2 * sloppiness) * (progress - 0.5))
    points = radius_m * growth * np.exp(1j * (random.uniform(0, 7) + 2 * np.pi * turns * progress))
    points += points.conj() * random.uniform(0, 0.05 + 0.2 * sloppiness) * np.exp(1j * random.uniform(0, 7))
    path = progress[:, None] * create_scatter(timeline, 0.15 * radius_m, 0.1)
    path[:, :2] += np.stack([points.real, points.imag], axis=1)
    path[:, [hand.Z, hand.TWIST, hand.YAW, hand.PITCH]] += sloppiness * (
        path[:, :2] @ random.normal(0, [0.35, 1.5, 1.5, 1.5], (2, 4))
    )
    timeline.add_path(path)
    end_stroke(timeline, name, duration_s)


def _add_rotation(timeline: Timeline, name: str) -> None:
    random, subject = timeline.random, timeline.subject
    angle_rad = random.uniform(0.6 + 0.3 * subject.activity + 0.15 * subject.is_articulated, 2.7)
    angle_rad *= 1 if name == "rotate_left" else -1
    duration_s = sample_log_uniform(random, 0.3, 2 - subject.activity)
    # The forearm turns about its own axis, which lies between the line of sight and the vertical.
    roll_fraction = random.uniform(0, 0.8) * subject.is_articulated * (random.random() < 0.6)
    turn = create_change(twist=angle_rad * (1 - 0.7 * roll_fraction), roll=-angle_rad * roll_fraction)
    if subject.is_articulated:
        wind_up = -turn * random.uniform(0, 0.4) * (random.random() < 0.6) + create_scatter(timeline, 0.025, 0.15)
        wind_up[hand.PITCH] = max(random.uniform(0.4, 1.3) - timeline.target[hand.PITCH], 0) * (roll_fraction > 0)
        pose = random.choice(["claw", "claw", "open", "open", "l_shape", "flat", "point", "point"])
        add_preparation(timeline, wind_up, pose, random.uniform(0.3, 0.8))
    # The hand often reaches forward while it turns, as for a knob.
    reach = create_change(z=-random.uniform(0, 0.16)) * (1 - subject.precision) + create_scatter(timeline, 0.03, 0.25)
    timeline.add_move(reach, duration_s * random.uniform(0.6, 1), random.uniform(-0.2, 0.05))
    timeline.add_move(turn, duration_s, bulge=create_scatter(timeline, 0.02, 0.15))
    if random.random() < 0.35:
        timeline.add_pose(random.choice(["claw", "open", "point", "l_shape", "relaxed"]), duration_s, error=0.15)
    end_stroke(timeline, name, duration_s)


def _add_finger_zoom(timeline: Timeline, name: str) -> None:
    random, subject = timeline.random, timeline.subject
    is_whole_hand = random.random() < (0.55 if name == "zoom_in" else 0.3) + 0.35 * subject.activity * (
        name == "zoom_in"
    )
    if is_whole_hand:
        closed_name = random.choice(
            ["bunched", "fist", "ok", "point"] + ["fist" if name == "zoom_in" else "bunched"] * 4
        )
        closed, opened = np.array(POSES[closed_name]), np.array(POSES["open"])
    else:
        closed_name = random.choice(["two_finger_pinch"] * 2 + ["closed_pinch"] * 2 + ["point", "bunched", "fist"])
        closed, opened = np.array(POSES[closed_name]), np.array(POSES["l_shape"])
        # The middle finger often opens part of the way with the index finger.
        opened[1:4] -= random.uniform(0, 0.6) * (random.random() < 0.3) * np.array([1, 0.4, 0.3])
        if closed_name == "two_finger_pinch" and random.random() < 0.6:
            closed[1:4] = opened[1:4] = random.uniform(0.05, 0.9)
            closed[1:4] += random.uniform(0, 0.35) * (closed[1] < 0.6)
    # Not everyone closes the fingers fully, least of all when nothing else is going on.
    closed += (opened - closed) * random.uniform(0, 0.4 - 0.32 * subject.activity)
    first, last = (closed, opened) if name == "zoom_in" else (opened, closed)
    if name == "zoom_out" and not is_whole_hand and random.random() < 0.25 + 0.45 * subject.activity:
        # Opening the fingers from a loose fist, to get ready, resembles a zoom in.
        add_preparation(timeline, create_scatter(timeline, 0.02, 0.1), "fist", random.uniform(0.2, 0.5))
    preparation_s = random.uniform(0.15, 0.6) + 0.5 * (1 - subject.activity)
    timeline.add_fingers(first, preparation_s * random.uniform(0.4, 1))
    lift = create_change(planar=1j * random.uniform(0, 0.2) * subject.activity * (random.random() < 0.4))
    # Some people throw the hand forward as it opens.
    throw = create_change(z=-random.uniform(0.05, 0.18) * (name == "zoom_in" and random.random() < 0.2))
    add_preparation(
        timeline, lift - throw + create_scatter(timeline, 0.04 + 0.02 * subject.activity, 0.3), None, preparation_s
    )
    timeline.t += random.uniform(0, 1.0) * (random.random() < 0.45)
    duration_s = sample_log_uniform(random, 0.1, 0.9 - 0.45 * subject.activity)
    timeline.add_fingers(last, duration_s, error=0.08)
    carry = create_scatter(timeline, 0.025, 0.22) * random.uniform(0, 1.6 + 0.8 * subject.activity)
    if random.random() < 0.4:
        carry[hand.POSITION] += random.normal(0, 0.045, 3) * (1 - subject.precision)
    if name == "zoom_out":
        carry[hand.Z] -= random.uniform(0, 0.1) * (random.random() < 0.4)
        carry[hand.PITCH] += random.uniform(0, 0.6) * (random.random() < 0.3)
    timeline.add_move(-lift * random.uniform(0, 0.8), random.uniform(0.4, 1.2), random.uniform(-0.2, 0.2))
    timeline.add_move(throw, random.uniform(0.2, 0.4), random.uniform(-0.2, -0.05))
    timeline.add_move(carry, duration_s * random.uniform(1, 1.5), random.uniform(-0.1, 0))
    # An open hand that closes to a fist is a grab as much as a zoom.
    end_stroke(timeline, name, duration_s, is_optional=is_whole_hand and (name, closed_name) == ("zoom_out", "fist"))


def _add_rigid_zoom(timeline: Timeline, name: str) -> None:
    random = timeline.random
    duration_s = sample_log_uniform(random, 0.2, 1.6)
    change = create_change(log_scale=random.uniform(0.38, 1.0) * (1 if name == "zoom_in" else -1))
    timeline.add_move(change + create_scatter(timeline, 0.012, 0.08), duration_s)
    end_stroke(timeline, name, duration_s)


def _add_tap(timeline: Timeline) -> None:
    random = timeline.random
    pose = random.choice(["point", "point", "point", "point", "two", "open", "flat"])
    lift = create_change(planar=1j * random.uniform(0, 0.06), z=random.uniform(0, 0.05), pitch=-random.uniform(0, 0.5))
    add_preparation(timeline, lift * (random.random() < 0.7), pose, random.uniform(0.2, 0.6))
    duration_s = sample_log_uniform(random, 0.1, 0.32)
    # From a pure finger movement to one that is mostly the wrist's.
    wrist = random.uniform(0, 1) if pose == "point" else random.uniform(0, 0.2)
    change = create_change(index=random.uniform(0.35, 0.9) * (1 - 0.8 * wrist**3), cupping=random.uniform(0, 0.7))
    change += wrist * create_change(planar=-1j * random.uniform(0, 0.05), z=-random.uniform(0, 0.07), pitch=0.8)
    change[hand.MIDDLE] -= random.uniform(0, 0.3) * (pose == "point")
    timeline.add_move(change + create_scatter(timeline, 0.008, 0.08), duration_s)
    end_stroke(timeline, TAP, duration_s)
    if pose != "point" or random.random() < 0.6:
        timeline.t += random.exponential(0.08)
        timeline.add_move(-change * random.uniform(0.7, 1), lift_s := duration_s * random.uniform(1, 2))
        timeline.t += lift_s
