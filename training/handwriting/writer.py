"""Converts forms and pen traces into simulated sensor measurements of writing in the air."""

import re
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from rfinput.samples import Floats
from rfinput_recognizers.dsp.interpolation import interpolate_columns
from rfinput_recognizers.handwriting.shape import measure_extent, resample_path, smooth_path

PATH_POINT_COUNT = 96
_SEGMENT_PARAMETERS = np.linspace(0, 1, 7)[1:]
_HERMITE_BASIS = np.vander(_SEGMENT_PARAMETERS, 4) @ np.array(
    [[2, -2, 1, 1], [-3, 3, -2, -1], [0, 0, 1, 0], [1, 0, 0, 0]]
)


def interpolate_spline(points: Floats, corner_indices: list[int] | None = None) -> Floats:
    """Return a Hermite spline through `points`, with zero tangents at `corner_indices`."""
    if len(points) < 2:
        return points
    chords = np.diff(points, axis=0)
    lengths = np.hypot(*chords.T)[:, None] + 1e-9
    chords = chords / lengths
    tangents = np.vstack([chords[:1], (chords[1:] + chords[:-1]) * 0.6, chords[-1:]])
    tangents[corner_indices or []] = 0
    segments = np.stack([points[:-1], points[1:], tangents[:-1] * lengths, tangents[1:] * lengths], axis=1)
    return np.vstack([points[:1], (_HERMITE_BASIS @ segments).reshape(-1, 2)])


def create_arc(start: Floats, end: Floats, bulge: float) -> Floats:
    """`bulge` is the maximum deviation from the chord, as a fraction of the chord's length."""
    progress = np.linspace(0, 1, 10)[:, None]
    chord = end - start
    return start + progress * chord + 4 * bulge * progress * (1 - progress) * np.array([-chord[1], chord[0]])


def rotate_path(path: Floats, angle_rad: float) -> Floats:
    cos, sin = np.cos(angle_rad), np.sin(angle_rad)
    return path @ np.array([[cos, sin], [-sin, cos]])


def normalize_path(path: Floats) -> Floats:
    return (path - (path.min(axis=0) + path.max(axis=0)) / 2) / max(measure_extent(path), 1e-9)


def render_form(form: str, width: float, random: Generator, noise_scale: float = 1.0) -> Floats:
    """Return a random variant of `form` as one path, with arcs that connect its strokes."""
    resolved_form = re.sub(
        r"\((.*?)\)", lambda match: (alternatives := match[1].split("/"))[random.integers(len(alternatives))], form
    )
    standard_deviation = noise_scale * random.uniform(0.1, 0.5)
    strokes = []
    for stroke in resolved_form.split("|"):
        tokens = stroke.split()
        points = np.array([(int(token[0]), int(token[1])) for token in tokens], dtype=float)
        # The errors of adjacent points are correlated, as in real handwriting.
        errors = random.normal(0, standard_deviation, (len(tokens) + 1, 2))
        points += (errors[1:] + errors[:-1]) * 0.7 + random.normal(0, standard_deviation, 2)
        corner_indices = [index for index, token in enumerate(tokens) if token.endswith(".")]
        strokes.append(interpolate_spline(points * (width, 1), corner_indices))
    if len(strokes) > 1:
        strokes = [stroke[::-1] if random.random() < 0.05 * noise_scale else stroke for stroke in strokes]
        if random.random() < 0.05 * noise_scale:
            strokes = [strokes[index] for index in random.permutation(len(strokes))]
    bulge_deviation = random.choice([0, 0.1])
    path = [strokes[0]]
    for previous_stroke, next_stroke in pairwise(strokes):
        path += [create_arc(previous_stroke[-1], next_stroke[0], random.normal(0, bulge_deviation)), next_stroke]
    return np.vstack(path)


def distort_path(path: Floats, random: Generator, strength: float) -> Floats:
    """Randomize the aspect ratio, slant and curvature of `path`."""
    path = resample_path(normalize_path(path), PATH_POINT_COUNT)
    # A nonlinear warp of each axis makes bowls larger and stems shorter, or the reverse.
    path = path + random.normal(0, 0.06 * strength, 2) * np.sin(4 * path + random.uniform(0, 2 * np.pi, 2))
    waves = np.sin(path @ random.normal(0, 3, (2, 3)) + random.uniform(0, 2 * np.pi, 3))
    path = path + waves @ random.normal(0, 0.025 * strength, (3, 2))
    # Low-frequency drift, so that a closed curve does not end exactly at its start.
    progress = np.linspace(0, 1, PATH_POINT_COUNT)[:, None]
    drift = np.cos(np.pi * progress * np.arange(1, 6)) @ (
        random.normal(0, 0.03 * strength, (5, 2)) / np.arange(1, 6)[:, None]
    )
    path = path + drift * (np.ptp(path, axis=0) + 0.15)
    path[:, 0] *= np.exp(random.normal(0, 0.2 * strength))
    path[:, 0] += path[:, 1] * random.normal(0.05 * strength, 0.16 * strength)
    return normalize_path(rotate_path(path, random.normal(0, 0.07 * strength)))


def add_hooks(path: Floats, random: Generator) -> Floats:
    """At each end of `path`, randomly truncate it or add the small hook of a hand that starts or stops."""
    for _ in range(2):
        selector = random.random()
        if selector < 0.3:
            path = np.vstack([create_arc(path[0] + random.normal(0, 0.06, 2), path[0], random.normal(0, 0.2)), path])
        elif selector < 0.5:
            path = path[random.integers(1, 6) :]
        path = path[::-1]
    return path


def add_transition(path: Floats, random: Generator) -> Floats:
    """Randomly add the transition from the previous character or to the next one, with no pause."""
    selector = random.random()
    if selector < 0.16:
        return np.vstack([create_arc(random.normal((0.15, -0.25), 0.28), path[0], random.normal(0, 0.08)), path])
    if selector < 0.19:
        return np.vstack([path, create_arc(path[-1], random.normal((0, 0.2), 0.25), random.normal(0, 0.08))])
    return path


def simulate_sensor(path: Floats, random: Generator) -> tuple[Floats, Floats]:
    """Return the times in seconds and the 3D points in metres that a random sensor reports for `path`."""
    path = resample_path(normalize_path(path), PATH_POINT_COUNT)
    steps = np.diff(path[:, 0] + 1j * path[:, 1])
    turn_angles = np.abs(np.angle(steps[1:] * steps[:-1].conj()))
    # A hand slows down in curves and at both ends.
    time_costs = np.abs(steps) + 0.1 * np.convolve(np.r_[1.5, turn_angles, 1.5], [0.5, 0.5], "valid")
    path_times = np.r_[0, np.cumsum(time_costs)]
    duration_s = np.sqrt(path_times[-1]) * np.exp(random.uniform(np.log(0.28), np.log(1.3)))
    path_times *= duration_s / path_times[-1]
    path = smooth_path(path_times, path, duration_s * random.uniform(0.002, 0.02))
    # Raise the rate for fast writing: a user does not write so fast that the sensor misses whole strokes.
    rate_hz = max(
        random.choice([10, 13, 20, 30, 50, 60, 100]), 3 * path_times[-1] ** -1 * np.sqrt(time_costs.sum() * 3)
    )
    times = np.r_[0, np.arange(random.uniform(0.2, 1) / rate_hz, duration_s, 1 / rate_hz), duration_s]
    points = interpolate_columns(times, path_times, path)
    # When one axis lags the other, cusps open into loops and loops close into cusps.
    points[:, 0] = np.interp(times + random.normal(0, 0.007 * duration_s), path_times, path[:, 0])
    jitter = random.choice([0, 0.003, 0.008, 0.015, 0.03], p=[0.35, 0.25, 0.2, 0.13, 0.07])
    points = np.c_[points, np.zeros(len(points))] + random.normal(0, jitter, (len(points), 3))
    if random.random() < 0.3:
        points[:, 1:] = rotate_path(points[:, 1:], random.normal(0, 0.4))
        points[:, ::2] = rotate_path(points[:, ::2], random.normal(0, 0.3))
    return times, 0.1 * points
