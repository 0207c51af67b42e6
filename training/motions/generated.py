"""Generates labelled sequences: uncut streams, and clips in which the hand appears for one action."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from rfinput.samples import Floats
from rfinput_recognizers.detector.classes import FINGER_GESTURES
from rfinput_recognizers.detector.frames import FRAME_S
from training.motions import distractors, tracker_model
from training.motions import hand_model as hand
from training.motions.gestures import add_gesture, add_opposite_pair, add_series, list_gestures
from training.motions.hand_model import POSES, HandAnatomy, RigidContacts
from training.motions.movements import add_hold, add_return
from training.motions.timeline import Label, Subject, Timeline, sample_log_uniform

STREAM_FRAMES, CLIP_FRAMES = 384, 128
# A radar loses a moving hand for up to half a second, which looks like the end of a stroke.
CONFIRMATION_S, RADAR_CONFIRMATION_S = 0.25, 0.5
_MIRRORED_NAMES = {"swipe_left": "swipe_right", "circle_cw": "circle_ccw", "rotate_left": "rotate_right"}
_MIRRORED_NAMES |= {second: first for first, second in _MIRRORED_NAMES.items()}
_CONTINUOUS_ACTIVITIES = (
    distractors.add_wandering,
    distractors.add_wandering,
    distractors.add_waving,
    distractors.add_waving,
    distractors.add_reaching,
    distractors.add_fidgeting,
    distractors.add_fidgeting,
    distractors.add_repetition,
)


class LabeledSequence(NamedTuple):
    frames: Floats
    labels: list[Label]
    """Times count from the first frame."""
    false_positive_cost: float = 1.0
    """Relative to a miss. It stands for the hours of such movement that a real day has for each gesture."""
    confirmation_s: float = CONFIRMATION_S
    """The hold that shows a stroke to be complete."""


def generate_stream(random: Generator, written_paths: Sequence[Floats]) -> LabeledSequence:
    lead_s = 0.0 if random.random() < 0.3 else random.uniform(0, 2)
    end_t = lead_s + STREAM_FRAMES * FRAME_S
    timeline = _create_timeline(random, end_t, activity=random.choice([0, 0.3, 0.7, 1, 1]))
    # Some subjects are busy with one task throughout, and make no gesture.
    if timeline.subject.precision < 0.5 and random.random() < 0.2:
        random.choice([*_CONTINUOUS_ACTIVITIES, distractors.add_repetition, distractors.add_repetition])(
            timeline, end_t
        )
    elif timeline.subject.activity >= 0.7 and random.random() < 0.4:
        timeline.t = lead_s + random.uniform(0, 1.2)
        distractors.add_arm_lift(timeline)
    while timeline.t < end_t:
        _add_interval(timeline)
        _add_action(timeline, written_paths)
    if random.random() < 0.3:
        end_t -= random.uniform(0.5, 2)
    return _measure_timeline(timeline, lead_s, end_t, STREAM_FRAMES)


def generate_clip(random: Generator, written_paths: Sequence[Floats]) -> LabeledSequence:
    timeline = _create_timeline(random, 10, activity=0)
    timeline.t = 1.0
    _add_action(timeline, written_paths, gesture_fraction=0.8, may_repeat=False)
    start_t, end_t = random.uniform(0.3, 1.1), timeline.t + random.uniform(0, 0.5)
    if timeline.labels:
        (label,) = timeline.labels
        start_t = max(label.start_t - random.exponential(0.3) + 0.1 * (label.end_t - label.start_t), 0)
        if random.random() < 0.35:
            end_t = label.end_t + random.uniform(-0.03, 0.3)
        elif random.random() < 0.6:
            end_t = max(timeline.t - random.uniform(0, 0.4), label.end_t)
    end_t = np.clip(end_t, start_t + 0.3, start_t + CLIP_FRAMES * FRAME_S - 0.5)
    return _measure_timeline(timeline, start_t, end_t, CLIP_FRAMES)


def _create_timeline(random: Generator, duration_s: float, activity: float) -> Timeline:
    kind = random.random()
    if kind < 0.66:
        faces_camera = random.random() < 0.6 - 0.45 * activity
        subject = Subject(random.choice([5] * 11 + [2]), True, activity, random.uniform(0, 0.45), faces_camera)
    elif kind < 0.8:
        subject = Subject(1, random.random() < 0.5, activity, random.uniform(0, 0.45))
    else:
        subject = Subject(random.choice([1, 1, 2, 2, 3, 4, 5, 5]), False, activity * 0.3, random.uniform(0.5, 1))
    home = np.zeros(hand.STATE_SIZE)
    home[hand.FINGERS] = POSES[random.choice(["relaxed"] * 5 + ["flat", "open", "claw", "point"])] + random.normal(
        0, 0.07, 9
    )
    home[hand.CURLS] += random.normal(0.03, 0.1)
    home[hand.ORIENTATION] = (
        random.normal(0, 0.25),
        random.normal(0.1, 0.3),
        random.normal(0.1, 0.25) if subject.faces_camera else random.uniform(0.2, 1.6),
        random.normal(0, 0.4),
    )
    return Timeline(random, subject, home, duration_s)


def _add_interval(timeline: Timeline) -> None:
    random = timeline.random
    if random.random() < timeline.subject.activity:
        # Exact strokes with stops between them are a series of gestures, not a manual task.
        activities = _CONTINUOUS_ACTIVITIES[: -1 if timeline.subject.precision > 0.5 else None]
        if timeline.subject.activity >= 0.7 and random.random() < 0.12:
            distractors.add_arm_lift(timeline)
        for _ in range(random.integers(1, 3)):
            random.choice(activities)(timeline, sample_log_uniform(random, 1, 5))
        timeline.t -= random.uniform(0, 0.35)
    else:
        timeline.t += random.uniform(0.3, 1.5)


def _add_action(
    timeline: Timeline, written_paths: Sequence[Floats], gesture_fraction: float = 0.6, *, may_repeat: bool = True
) -> None:
    random, subject = timeline.random, timeline.subject
    kind = random.random()
    is_simple = subject.precision > 0.5 or (subject.contact_count == 1 and subject.activity <= 0.3)
    if may_repeat and subject.activity <= 0.3 and random.random() < 0.05 + 0.15 * subject.precision:
        add_series(timeline)
    elif may_repeat and is_simple and random.random() < 0.3:
        add_opposite_pair(timeline)
    elif random.random() < gesture_fraction:
        add_gesture(timeline, random.choice(list_gestures(timeline)))
        label = timeline.labels[-1]
        # Amid other movement, only its hold tells a change of finger pose from fidgeting.
        add_hold(timeline, may_be_brief=subject.activity < 0.7 or label.name not in FINGER_GESTURES)
        hold_s = timeline.t - label.end_t
        timeline.labels[-1] = label._replace(confirmed_t=min(timeline.t - 0.3, label.end_t + 0.8))
        if random.random() < 0.95 - 0.8 * max(subject.precision - 0.3, 0):
            stroke_s = label.end_t - label.start_t
            add_return(timeline, stroke_s, min_duration_s=2 * stroke_s if is_simple and hold_s > 0.7 else 0)
            # Out and straight back could be the start of a wave, until the hand stops.
            if hold_s < 0.7 and not subject.activity:
                timeline.labels[-1] = label._replace(confirmed_t=timeline.t)
        else:
            timeline.t += 0.5
            timeline.home[: hand.YAW] = timeline.target[: hand.YAW]
    elif kind < 0.3:
        distractors.add_drawing(timeline, written_paths)
        if random.random() < 0.7:
            add_return(timeline, 0.6)
    elif kind < 0.4 + 0.35 * subject.activity and subject.is_articulated:
        distractors.add_held_pose(timeline)
    elif kind < 0.9:
        distractors.add_near_miss(timeline)
    else:
        distractors.add_absence(timeline)


def _measure_timeline(timeline: Timeline, start_t: float, end_t: float, frame_count: int) -> LabeledSequence:
    random, subject = timeline.random, timeline.subject
    states = timeline.compute_states(end_t)
    is_natural = subject.precision < 0.5
    error_severity = random.random() ** (1 + 2 * subject.activity)
    if is_natural:
        states = tracker_model.add_tremor(random, states)
    if subject.is_articulated:
        states = tracker_model.add_pose_errors(random, states, error_severity)
        if subject.faces_camera and random.random() < 0.85:
            states = tracker_model.add_pose_jumps(random, states)
        tips = HandAnatomy.create_random(random).compute_fingertips(states)
        tips = tips[:, : subject.contact_count] if subject.contact_count > 1 else tips.mean(axis=1, keepdims=True)
    else:
        tips = RigidContacts.create_random(random, subject.contact_count).compute_fingertips(states)
    if is_natural:
        tips = tracker_model.freeze_outside_view(random, tips)
        tips = tracker_model.add_tracking_errors(random, tips)
        tips = tracker_model.misalign_sensor(random, tips, faces_camera=subject.faces_camera)
    labels = [_crop_label(label, start_t, end_t) for label in timeline.labels]
    if random.random() < 0.2:
        tips = tips * (-1, 1, 1)
        labels = [label._replace(name=_MIRRORED_NAMES.get(label.name, label.name)) for label in labels]
    frame_times = start_t + FRAME_S * np.arange(frame_count)
    is_radar = subject.contact_count == 1 and is_natural and random.random() < 0.45
    frames = tracker_model.measure_frames(random, tips, timeline.absences, frame_times, is_radar=is_radar)
    return LabeledSequence(
        frames, labels, 1 + 3 * subject.activity, RADAR_CONFIRMATION_S if is_radar else CONFIRMATION_S
    )


def _crop_label(label: Label, start_t: float, end_t: float) -> Label:
    """A gesture that was not seen whole is optional."""
    is_cut = label.start_t < start_t - 0.2 * (label.end_t - label.start_t) or label.end_t > end_t + 0.05
    confirmed_t = min(label.confirmed_t, end_t) - start_t
    return Label(label.name, label.start_t - start_t, label.end_t - start_t, label.is_optional or is_cut, confirmed_t)
