"""Trilaterates the hand from its ranges to three antennas. The origin is the hand's position at calibration."""

from itertools import permutations, product

import numpy as np

from rfinput.samples import Floats
from rfinput_recognizers.dsp.smoothing import compute_smoothing_factor

# Two-way beam pattern and path loss of a 70-degree panel antenna. Other antennas differ by less than multipath does.
_BEAM_DB, _SPREADING_DB = 70.0, 40.0
_COST_SMOOTHING_S = 3.0
# The typical RSSI error from multipath, and the typical distance of the hand from the origin.
_MULTIPATH_DB, _POSITION_DEVIATION_M = 3.0, 0.4
_SWITCH_MARGIN = 2.0
_SHIFTS = np.array([(0, 0, 0), *(shift for shift in product((-1, 0, 1), repeat=3) if any(shift))])
HEIGHTS_M = np.arange(0.5, 3.01, 0.02)


class Mounting:
    def __init__(self, antennas_m: Floats) -> None:
        """`antennas_m` has a row of x, y, z for each antenna. All have the same y."""
        self.antennas_m = antennas_m
        self.ranges_m: Floats = np.linalg.norm(antennas_m, axis=1)
        self._horizontal_m = antennas_m[:, ::2]
        self._trilateration_matrix = np.linalg.inv(2 * (self._horizontal_m[0] - self._horizontal_m[1:])).T

    def compute_position(self, range_offsets_m: Floats) -> Floats:
        """The range differences constrain the horizontal position, and the first range then gives the height."""
        squared_range_changes_m2 = range_offsets_m * (2 * self.ranges_m + range_offsets_m)
        differences_m2 = squared_range_changes_m2[..., 1:] - squared_range_changes_m2[..., :1]
        horizontal_m = differences_m2 @ self._trilateration_matrix
        first_range_m = self.ranges_m[0] + range_offsets_m[..., 0]
        squared_height_m2 = first_range_m**2 - np.square(horizontal_m - self._horizontal_m[0]).sum(axis=-1)
        position_m = np.empty_like(range_offsets_m)
        position_m[..., ::2] = horizontal_m
        position_m[..., 1] = self.antennas_m[0, 1] - np.sqrt(np.maximum(squared_height_m2, 0.09))
        return position_m

    def compute_lines_of_sight(self, position_m: Floats) -> Floats:
        """Return the unit vector from each antenna to `position_m`: the Jacobian of the ranges."""
        rays_m = position_m - self.antennas_m
        return np.asarray(rays_m / np.sqrt(np.vecdot(rays_m, rays_m))[:, None])

    def predict_gain_db(self, positions_m: Floats) -> Floats:
        """Return each antenna's expected RSSI at each of `positions_m`, relative to the origin."""
        rays_m = np.vstack([np.zeros(3), positions_m])[:, None] - self.antennas_m
        range_m = np.linalg.norm(rays_m, axis=2)
        level_db = _BEAM_DB * np.log10(np.abs(rays_m[..., 1]) / range_m) - _SPREADING_DB * np.log10(range_m)
        return np.asarray(level_db[1:] - level_db[0])


class Locator:
    """Phases are ambiguous every 40 cm. Keeps one solution until RSSI or distance from the origin favours another."""

    def __init__(self, mounting: Mounting, period_m: float) -> None:
        self._mounting = mounting
        self._shifts_m = _SHIFTS * period_m
        self._shift_m = np.zeros(3)
        self._costs = np.zeros(len(_SHIFTS))

    def compute_position(self, range_offsets_m: Floats) -> Floats:
        return self._mounting.compute_position(range_offsets_m + self._shift_m)

    def update_ambiguity(self, range_offsets_m: Floats, gain_db: Floats, step_s: float) -> None:
        positions_m = self.compute_position(range_offsets_m + self._shifts_m)
        residuals_db = gain_db - self._mounting.predict_gain_db(positions_m)
        # The hand's orientation changes all three RSSI values equally, so only their differences are used.
        gain_costs = 3 * residuals_db.var(axis=1) / _MULTIPATH_DB**2
        costs = gain_costs + np.vecdot(positions_m, positions_m) / _POSITION_DEVIATION_M**2
        self._costs += compute_smoothing_factor(step_s, _COST_SMOOTHING_S) * (costs - costs[0] - self._costs)
        if self._costs.min() < -_SWITCH_MARGIN:
            self._shift_m = self._shift_m + self._shifts_m[self._costs.argmin()]
            self._costs[:] = 0


def fit_mounting(spacing_m: float, moves_m: Floats, range_offsets_m: Floats) -> tuple[Floats, float]:
    """Return the antenna positions that best fit the range offsets after `moves_m`, and the residual fraction.

    Only sideways moves are used for the height. The others change the hand's distance from the body, and so the
    multipath.
    """
    corners_m = spacing_m / 2 * np.array([(x, 0, z) for x in (-1, 1) for z in (-1, 1)])
    layouts_m = np.array(list(permutations(corners_m, 3)))[:, None] + HEIGHTS_M[:, None, None] * [0, 1, 0]
    expected_m = np.linalg.norm(layouts_m[:, :, None] - moves_m[:, None], axis=-1)
    # The variance ignores an offset common to all antennas, which a vertical drift of the hand causes.
    errors_m2 = (expected_m - range_offsets_m).var(axis=-1)
    min_errors_m2 = errors_m2.sum(axis=-1).min(axis=-1)
    layout_index = min_errors_m2.argmin()
    height_index = (errors_m2[layout_index] @ (moves_m[:, 0] != 0)).argmin()
    return layouts_m[layout_index, height_index], float(
        min_errors_m2[layout_index] / (range_offsets_m.var(axis=1).sum() + 1e-12)
    )
