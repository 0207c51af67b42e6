"""Linear and Lanczos interpolation."""

from collections.abc import Sequence

import numpy as np

from rfinput.samples import Floats


def interpolate_values(start: Sequence[float], end: Sequence[float], fraction: float) -> list[float]:
    return [a + fraction * (b - a) for a, b in zip(start, end, strict=True)]


def interpolate_columns(query_points: Floats, sample_points: Floats, values: Floats) -> Floats:
    """Apply `np.interp` to each column of `values`, which has a row for each of `sample_points`."""
    return np.column_stack([np.interp(query_points, sample_points, column) for column in values.T])


def compute_lanczos_kernel(offsets: Floats, radius: int) -> Floats:
    """`offsets` and `radius` are in samples."""
    return np.asarray(np.sinc(offsets) * np.sinc(offsets / radius) * (np.abs(offsets) < radius))
