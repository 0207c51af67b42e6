"""Joins single characters into a stream, with simulated transition movements between them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from rfinput.contracts import Recognizer, Take
from rfinput.events import Gesture
from rfinput.observations import Observation
from rfinput.samples import Contact, Floats
from rfinput_recognizers.dsp.interpolation import interpolate_columns
from rfinput_recognizers.dsp.segmentation import Stroke
from rfinput_recognizers.handwriting.shape import COMMANDS

REST_S = 0.6
COMMAND_PATHS = {"space": [(0, 0), (1, 0)], "backspace": [(0, 0), (-1, 0)], "enter": [(0, 0), (0, -0.8), (-1, -0.8)]}


class Transition(StrEnum):
    ISOLATED = "between two pauses"
    LEAD_IN = "directly before the next character"
    LEAD_OUT = "directly after the character"


class Annotation(NamedTuple):
    name: str
    start: float
    end: float


def observe_stroke(stroke: Stroke) -> Take:
    rows = zip(stroke.times.tolist(), stroke.points_m.tolist(), strict=True)
    return [Observation(t, (Contact(0, *point),)) for t, point in rows]


def sample_stroke(stroke: Stroke, rate_hz: float, noise_m: float, random: Generator) -> Stroke:
    times = np.arange(stroke.start, stroke.end + 1 / rate_hz, 1 / rate_hz)
    points = interpolate_columns(times, stroke.times, stroke.points_m)
    return Stroke(times, points + random.normal(0, noise_m, points.shape))


def create_reach(start: Floats, end: Floats, arc_ratio: float = 0.0) -> Stroke:
    """A minimum-jerk movement whose midpoint deviates from the chord by `arc_ratio` times the chord length."""
    phase = np.linspace(0, 1, 30)
    progress = (10 * phase**3 - 15 * phase**4 + 6 * phase**5)[:, None]
    chord = end - start
    points = start + progress * chord + 4 * arc_ratio * progress * (1 - progress) * np.cross(chord, (0, 0, 1))
    return Stroke(phase * (0.3 + 2 * np.linalg.norm(chord)), points)


def concatenate_strokes(strokes: Iterable[Stroke]) -> Stroke:
    times, points = [np.zeros(1)], []
    for stroke in strokes:
        times.append(times[-1][-1] + 1e-6 + stroke.times - stroke.start)
        points.append(stroke.points_m)
    return Stroke(np.concatenate(times[1:]), np.vstack(points))


def generate_command(name: str, length_m: float, random: Generator) -> Stroke:
    corners = np.pad(length_m * np.array(COMMAND_PATHS[name]), ((0, 0), (0, 1)))
    corners += random.normal(0, 0.05 * length_m, corners.shape)
    return concatenate_strokes(
        map(create_reach, corners, corners[1:], random.normal(0, 0.04, len(corners)), strict=False)
    )


def join_characters(
    takes: Iterable[tuple[str, Stroke]], transition: Transition, random: Generator
) -> tuple[Stroke, list[Annotation]]:
    """Characters are centred on the origin and commands start there. Return the stream and its annotations."""
    strokes: list[Stroke] = []
    annotations = []

    def append_rest(position: Floats) -> None:
        strokes.append(Stroke(np.array([0, REST_S]), np.array([position, position])))

    for name, take in takes:
        points = take.points_m
        origin = points[0] if name in COMMANDS else (points.min(axis=0) + points.max(axis=0)) / 2
        points = points - origin + random.normal(0, 0.008, 3)
        hand_position = strokes[-1].points_m[-1] if strokes else points[0]
        if transition is not Transition.LEAD_OUT:
            append_rest(hand_position)
        strokes.append(create_reach(hand_position, points[0], random.normal(0, 0.07)))
        if transition is not Transition.LEAD_IN:
            append_rest(points[0])
        start = sum(stroke.end - stroke.start for stroke in strokes)
        strokes.append(Stroke(take.times, points))
        annotations.append(Annotation(name, start, start + take.end - take.start))
    append_rest(strokes[-1].points_m[-1])
    return concatenate_strokes(strokes), annotations


def recognize_stream(recognizer: Recognizer, stream: Iterable[Observation]) -> list[Gesture]:
    recognizer.reset()
    return [event for observation in stream for event in recognizer.update(observation) if isinstance(event, Gesture)]


def score_gestures(gestures: Sequence[Gesture], annotations: Sequence[Annotation]) -> tuple[Counter[str], list[float]]:
    counts: Counter[str] = Counter()
    delays_s, unmatched = [], list(gestures)
    for name, start, end in annotations:
        kind = "commands" if name in COMMANDS else "characters"
        matched = next(
            (gesture for gesture in unmatched if min(gesture.end, end) - max(gesture.start, start) > 0.1), None
        )
        counts[kind] += 1
        if matched:
            unmatched.remove(matched)
            counts[f"{kind} {'right' if matched.name == name else 'wrong'}"] += 1
            delays_s.append(matched.t - end)
    counts["extra"] = len(unmatched)
    counts["deletions"] = sum(gesture.name == "backspace" for gesture in unmatched)
    return counts, delays_s
