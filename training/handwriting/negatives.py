"""Negative examples: synthetic movements that are not writing."""

import numpy as np
from numpy.random import Generator

from rfinput.samples import Floats
from training.handwriting.writer import create_arc, interpolate_spline, rotate_path


def generate_transition(random: Generator) -> Floats:
    """Return a nearly straight path in any direction except those of a 1, a space and a backspace."""
    low, high = [(25, 155), (25, 155), (205, 232), (298, 335)][random.integers(4)]
    return rotate_path(
        create_arc(np.zeros(2), np.array([1.0, 0.0]), random.normal(0, 0.1)), np.radians(random.uniform(low, high))
    )


def generate_wave(random: Generator) -> Floats:
    segment_count = random.choice([2, 2, 3, 4, 5, 6, 8, 11])
    # With few segments, a wave that drifts sideways would resemble a v, a z or a w, and a vertical one an i.
    has_few_segments = segment_count < 6
    lateral_offsets = np.arange(segment_count + 1) * random.uniform(0, 0.03 if has_few_segments else 0.25)
    points = np.c_[np.arange(segment_count + 1) % 2, lateral_offsets] + random.normal(
        0, (0.08, 0.03), (segment_count + 1, 2)
    )
    angle = random.normal(0, 0.4) + np.pi * random.integers(2) if segment_count < 4 else random.uniform(0, 2 * np.pi)
    return rotate_path(interpolate_spline(points), angle)


def generate_loops(random: Generator) -> Floats:
    angles = np.linspace(0, 2 * np.pi * random.uniform(2.2, 5), 80) * random.choice([-1, 1])
    progress = np.linspace(0, 1, 80)[:, None]
    loops = np.c_[np.cos(angles), np.sin(angles) * random.uniform(0.4, 1)] * (1 + progress * random.uniform(-0.8, 1))
    return rotate_path(loops + progress * random.normal(0, 1.5, 2), random.uniform(0, 2 * np.pi))


def generate_scribble(random: Generator) -> Floats:
    points = random.uniform(0, 1, (random.integers(4, 20), 2))
    return interpolate_spline(points, np.flatnonzero(random.random(len(points)) < random.random()).tolist())


def generate_random_walk(random: Generator) -> Floats:
    point_count = random.integers(3, 25)
    points = np.cumsum(random.normal(0, 1, (point_count, 2)) * random.lognormal(0, 0.7, (point_count, 1)), axis=0)
    return interpolate_spline(points, np.flatnonzero(random.random(point_count) < random.random()).tolist())


GENERATORS = (
    generate_transition,
    generate_transition,
    generate_wave,
    generate_loops,
    generate_scribble,
    generate_scribble,
    generate_random_walk,
    generate_random_walk,
    generate_random_walk,
)


def generate_negative(random: Generator) -> Floats:
    return GENERATORS[random.integers(len(GENERATORS))](random)
