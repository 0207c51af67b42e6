"""Dynamic time warping of many pairs at once.

The table has a row for each anti-diagonal, since each depends only on the two before it. A row holds, for each
lead of one series over the other, all the pairs side by side, so that a step is three operations on flat memory.
"""

import numpy as np

from rfinput_recognizers.templates.track import TEMPLATE_POINT_COUNT, Float32Array, Indices

# A point is never paired with one further away than this.
BAND_RADIUS = TEMPLATE_POINT_COUNT * 3 // 8
_LEADS = np.arange(-BAND_RADIUS - 1, BAND_RADIUS + 2)
_WIDTH = len(_LEADS)
# Two rows come before the first pair of points. Paths run from the middle of the first row to that of the last.
_SUMS = np.arange(-2, 2 * TEMPLATE_POINT_COUNT - 1)[:, None]
_FIRST, _SECOND = ((_SUMS + _LEADS) // 2).ravel(), ((_SUMS - _LEADS) // 2).ravel()
_ORIGIN, _END = BAND_RADIUS + 1, len(_FIRST) - BAND_RADIUS - 2
_EXISTS = (((_SUMS + _LEADS) % 2 == 0) & (abs(_LEADS) <= BAND_RADIUS)).ravel()
_EXISTS &= (np.minimum(_FIRST, _SECOND) >= 0) & (np.maximum(_FIRST, _SECOND) < TEMPLATE_POINT_COUNT)
_CELLS, _COSTS = np.flatnonzero(_EXISTS), (_FIRST * TEMPLATE_POINT_COUNT + _SECOND)[_EXISTS]
_STEPS_BACK = np.array([2 * _WIDTH, _WIDTH + 1, _WIDTH - 1])


def _index_half_diagonals(first_sum: int, leads: Indices) -> Indices:
    """Index the costs of every second anti-diagonal up to the middle, by diagonal, lead and end of the series.

    Seen from the last pair of points, the matrix is mirrored about its middle anti-diagonal, which keeps the leads.
    """
    last = TEMPLATE_POINT_COUNT - 1
    sums = np.arange(first_sum, TEMPLATE_POINT_COUNT, 2)[:, None]
    # No path reaches a cell outside the matrix, so any cost serves for it.
    rows, columns = np.maximum((sums + leads) // 2, 0), np.maximum((sums - leads) // 2, 0)
    forward, backward = (rows, columns), (last - columns, last - rows)
    return np.stack([row * TEMPLATE_POINT_COUNT + column for row, column in (forward, backward)], axis=-1)


# TEMPLATE_POINT_COUNT is even and BAND_RADIUS odd, so the middle diagonal and the band's edges both have odd leads.
_EVEN_COSTS = _index_half_diagonals(0, np.arange(1 - BAND_RADIUS, BAND_RADIUS, 2))
_ODD_COSTS = _index_half_diagonals(1, np.arange(-BAND_RADIUS, BAND_RADIUS + 1, 2))


def _compute_point_costs(first: Float32Array, second: Float32Array) -> Float32Array:
    """The squared distance between each two points, by their flat index and pair."""
    costs = first @ np.multiply(second.mT, -2, order="C")
    costs = costs.transpose(1, 2, 0).copy()
    costs += np.vecdot(first, first).T.copy()[:, None]
    costs += np.vecdot(second, second).T.copy()
    return np.asarray(costs.reshape(TEMPLATE_POINT_COUNT**2, -1))


def _compute_cost_table(first: Float32Array, second: Float32Array) -> Float32Array:
    """The least total cost of reaching each cell, by cell and pair."""
    pairs = len(first)
    table = np.full((len(_FIRST), pairs), np.inf, dtype=np.float32)
    table[_ORIGIN] = 0
    table[_CELLS] = _compute_point_costs(first, second)[_COSTS]
    rows = table.reshape(-1, _WIDTH * pairs)
    middle, behind, ahead = list(rows[:, pairs:-pairs]), rows[1:, : -2 * pairs], rows[1:, 2 * pairs :]
    for cells, corner, left, above in zip(middle[2:], middle, behind, ahead, strict=False):
        cells += np.minimum(np.minimum(left, above), corner)
    return table


def compute_dtw_distances(first: Float32Array, second: Float32Array) -> Float32Array:
    """For each pair, the squared distance per point along the best alignment.

    NumPy's call overhead is the cost, so paths grow from both ends at once, which halves the number of steps. Only the
    last two anti-diagonals are kept.
    """
    costs, minimum = _compute_point_costs(first, second), np.minimum
    even_costs, odd_costs = costs.take(_EVEN_COSTS, axis=0), costs.take(_ODD_COSTS, axis=0)
    padded_even = np.full((BAND_RADIUS + 2, 2, len(first)), np.inf, dtype=np.float32)
    odd = padded_even[1:].copy()
    even, even_behind, even_ahead = padded_even[1:-1], padded_even[:-1], padded_even[1:]
    odd_behind, odd_ahead = odd[:-1], odd[1:]
    even[BAND_RADIUS // 2] = 0
    for even_cost, odd_cost in zip(even_costs, odd_costs, strict=True):
        minimum(even, odd_behind, out=even)
        minimum(even, odd_ahead, out=even)
        even += even_cost
        minimum(odd, even_behind, out=odd)
        minimum(odd, even_ahead, out=odd)
        odd += odd_cost
    # A path either has a cell on the middle diagonal, which both halves include, or steps over it.
    totals = odd[:, 0] + odd[:, 1] - odd_costs[-1, :, 0]
    minimum(totals[1:], even[:, 0] + even[:, 1], out=totals[1:])
    return np.asarray(np.maximum(minimum.reduce(totals), 0) / TEMPLATE_POINT_COUNT)


def compute_alignment(first: Float32Array, second: Float32Array) -> Indices:
    """For each pair and each point of the first, the point of the second that goes with it."""
    table = _compute_cost_table(first, second)
    pairs = np.arange(len(first))
    cell = np.full(len(pairs), _END)
    partners = np.zeros((len(pairs), TEMPLATE_POINT_COUNT), dtype=np.intp)
    for _ in range(2 * TEMPLATE_POINT_COUNT):
        partners[pairs, _FIRST[cell]] = _SECOND[cell]
        cell = np.maximum(cell - _STEPS_BACK[table[cell - _STEPS_BACK[:, None], pairs].argmin(axis=0)], _CELLS[0])
    return partners
