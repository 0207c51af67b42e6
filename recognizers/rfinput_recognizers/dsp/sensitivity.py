"""The three curves that map a gesture's sensitivity, from 0 (hardest to trigger) to 1, to its thresholds.

`sensitivities` is `RecognizerSetup.sensitivity`; a gesture that it omits has `NORMAL_SENSITIVITY`.
"""

from collections.abc import Mapping

import numpy as np

from rfinput.contracts import NORMAL_SENSITIVITY

# The log of a distance threshold grows by this much from sensitivity 0 to 1.
LOG_OFFSET_RANGE = 1.6


def interpolate_threshold(
    sensitivities: Mapping[str, float], gesture: str, thresholds: tuple[float, float, float]
) -> float:
    """Piecewise linear. `thresholds` has the values at sensitivity 0, `NORMAL_SENSITIVITY` and 1."""
    return float(np.interp(sensitivities.get(gesture, NORMAL_SENSITIVITY), (0, NORMAL_SENSITIVITY, 1), thresholds))


def compute_threshold_scale(sensitivities: Mapping[str, float], gesture: str, *, is_upper_bound: bool = False) -> float:
    """Power of 4. A lower bound doubles at sensitivity 0 and halves at 1; an upper bound does the reverse."""
    offset = _get_offset(sensitivities, gesture)
    return float(4 ** (offset if is_upper_bound else -offset))


def compute_log_offset(sensitivities: Mapping[str, float], gesture: str) -> float:
    """Log offset. Return the term to add to the log of a maximum distance."""
    return LOG_OFFSET_RANGE * _get_offset(sensitivities, gesture)


def _get_offset(sensitivities: Mapping[str, float], gesture: str) -> float:
    return sensitivities.get(gesture, NORMAL_SENSITIVITY) - NORMAL_SENSITIVITY
