"""Composes training sequences from real radar traces."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from rfinput.samples import Floats
from rfinput_recognizers.detector import frames
from rfinput_recognizers.detector.classes import CIRCLES, SWIPE_DIRECTIONS
from training.motions.generated import RADAR_CONFIRMATION_S, LabeledSequence
from training.motions.timeline import Label

FALSE_POSITIVE_COST = 4.0


class Trace(NamedTuple):
    """The hand positions that the point cloud front end found in one take or stream."""

    rows: Floats
    """Time, x, y, z and clarity of each measurement."""
    name: str = ""
    """The built-in gesture that it shows, if any."""


def compose_sequence(
    random: Generator, takes: Sequence[Trace], background: Sequence[Trace], frame_count: int
) -> LabeledSequence:
    """Takes of gestures and other shapes, and pieces of everyday movement, with pauses between them."""
    duration_s, t, pieces, labels = frame_count * frames.FRAME_S, 0.0, [], []
    background_fraction = random.choice([0, 0, 0.3, 1]) if takes else 1
    while t < duration_s:
        if random.random() < background_fraction:
            trace = _cut_background(random, background)
        else:
            trace = takes[random.integers(len(takes))]
        rows, name = _transform_trace(random, trace)
        rows[:, 0] += t - rows[0, 0]
        rows[:, 1:4] += random.normal(0, 0.08, 3) * rows[:, 1:4].any(axis=0) - rows[:, 1:4].mean(axis=0)
        if name:
            labels.append(Label(name, *_find_stroke_times(rows)))
        pieces.append(rows)
        t = rows[-1, 0] + random.uniform(0.9, 2)
    measured = np.concatenate(pieces)
    rows = np.zeros((len(measured), frames.COLUMN_COUNT))
    rows[:, frames.CENTRE], rows[:, frames.CLARITY], rows[:, frames.CONTACT_COUNT] = measured[:, 1:4], measured[:, 4], 1
    return LabeledSequence(
        frames.interpolate_frames(measured[:, 0], rows, np.arange(frame_count) * frames.FRAME_S),
        labels,
        FALSE_POSITIVE_COST,
        RADAR_CONFIRMATION_S,
    )


def _cut_background(random: Generator, background: Sequence[Trace]) -> Trace:
    weights = np.sqrt([len(trace.rows) for trace in background])
    rows = background[random.choice(len(background), p=weights / weights.sum())].rows
    rows = rows[random.integers(len(rows)) :][:400].copy()
    # Long silences teach nothing, and the driver starts a new sequence after one.
    rows[1:, 0] = rows[0, 0] + np.cumsum(np.diff(rows[:, 0]).clip(0, frames.SEQUENCE_TIMEOUT_S))
    rows = rows[rows[:, 0] <= rows[0, 0] + random.uniform(2, 12)]
    # Everyday movement played backward is still everyday movement, and there is little of it to train on.
    return Trace(rows[::-1] * (-1, 1, 1, 1, 1) if random.random() < 0.4 else rows)


def _transform_trace(random: Generator, trace: Trace) -> tuple[Floats, str]:
    """Apply a random symmetry of the square, and vary the size and the pace."""
    rows, name = trace.rows.copy(), trace.name
    # Everyday movement is mostly vertical or lateral for physical reasons, so it is turned less often.
    turn = 1j ** random.integers(4) if name or random.random() < 0.3 else 1
    is_mirrored = random.random() < 0.5
    points = rows[:, 1] + 1j * rows[:, 2]
    points = (
        (-points.conj() if is_mirrored else points)
        * turn
        * np.exp(random.normal(0, 0.15) + 1j * random.normal(0, 0.08))
    )
    rows[:, 1], rows[:, 2] = points.real, points.imag
    rows[:, 0] *= random.uniform(0.8, 1.2)
    # The takes are from a radar that reports no depth; that must not become the sign of a gesture.
    if not rows[:, 3].any() and random.random() < 0.5:
        rows[:, 3] = rows[:, 1:3] @ random.normal(0, 0.2, 2) + random.normal(0, 0.01, len(rows))
    elif random.random() < 0.15:
        rows[:, 3] = 0
    if name in SWIPE_DIRECTIONS:
        heading = (-SWIPE_DIRECTIONS[name].conjugate() if is_mirrored else SWIPE_DIRECTIONS[name]) * turn
        name = min(SWIPE_DIRECTIONS, key=lambda other: abs(SWIPE_DIRECTIONS[other] - heading))
    elif name and is_mirrored:
        name = CIRCLES[1 - CIRCLES.index(name)]
    return rows, name


def _find_stroke_times(rows: Floats) -> tuple[float, float]:
    """The stroke is the longest run of measurements; a few before or after a long gap are twitches."""
    runs = np.split(rows[:, 0], np.flatnonzero(np.diff(rows[:, 0]) > 0.45) + 1)
    longest = max(map(len, runs))
    kept = [run for run in runs if len(run) > min(3, longest - 1)]
    return float(kept[0][0]), float(kept[-1][-1])
