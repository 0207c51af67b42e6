"""Plots drawn with Unicode characters, for a terminal."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rfinput.contracts import Take
from rfinput.samples import Floats

Point = tuple[float, float]
_BRAILLE_BASE_CODE_POINT = 0x2800
_DOT_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])
_BAR_CHARACTERS = " ▁▂▃▄▅▆▇█"


def draw_trace(
    points: Sequence[Point] | Floats, centre: Point, span_m: float, row_count: int, *, marker_index: int = -1
) -> list[str]:
    """Return a square Braille plot of `row_count` lines, twice as many columns, and a dot at `marker_index`."""
    dots_per_side = 4 * row_count
    dots = np.zeros((dots_per_side, dots_per_side), dtype=bool)
    max_index = dots_per_side - 1
    positions = (np.array(points).reshape(-1, 2) - centre) * (1, -1) / span_m * max_index + max_index / 2
    for start, end in pairwise(positions):
        x, y = np.rint(np.linspace(start, end, dots_per_side)).astype(int).T
        is_inside = (x >= 0) & (x < dots_per_side) & (y >= 0) & (y < dots_per_side)
        dots[y[is_inside], x[is_inside]] = True
    codes = (dots.reshape(row_count, 4, 2 * row_count, 2) * _DOT_BITS[:, None, :]).sum(axis=(1, 3))
    cells = [[chr(_BRAILLE_BASE_CODE_POINT + code) if code else " " for code in row] for row in codes.tolist()]
    if len(positions):
        x, y = np.rint(positions[marker_index]).clip(0, max_index).astype(int)
        cells[y // 4][x // 2] = "●"
    return ["".join(row) for row in cells]


def draw_take(take: Take, row_count: int = 8) -> list[str]:
    """Return the trajectory, if the sensor gives positions, with its start marked, then a histogram of movement."""
    centres = [centre[:2] for observation in take if observation.fresh and (centre := observation.centre)]
    path = np.array(centres).reshape(-1, 2)
    lines = []
    if len(path) > 1:
        lower_bounds, upper_bounds = path.min(axis=0), path.max(axis=0)
        span_m = max((upper_bounds - lower_bounds).max(), 0.05)
        lines = draw_trace(path, tuple((lower_bounds + upper_bounds) / 2), span_m, row_count, marker_index=0)
    movement_samples = [(observation.t, observation.features.movement) for observation in take if observation.features]
    if movement_samples:
        times, movement = np.array(movement_samples).T
        bin_totals = np.histogram(times, 4 * row_count, (take[0].t, take[-1].t), weights=movement)[0]
        levels = np.ceil(bin_totals / bin_totals.max(initial=1e-9) * (len(_BAR_CHARACTERS) - 1)).astype(int)
        lines.append("movement |" + "".join(_BAR_CHARACTERS[level] for level in levels) + "|")
    return lines
