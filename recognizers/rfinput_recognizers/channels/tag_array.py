"""The tag array's per-frame description of the hand and of its gestures."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rfinput.observations import Quantity, View

HAND_MODEL_FILE = "tag_array_hand.onnx"
GESTURES = ("swipe_left", "swipe_right", "zoom_in", "zoom_out", "rotate_left", "rotate_right")


class Hand(NamedTuple):
    """Summary statistics of the fingertips near the array. Lengths are in metres."""

    x: float
    y: float
    z: float
    radius: float
    """The RMS distance of the fingertips from their centroid."""
    elongation_across: float
    elongation_diagonal: float
    """With `elongation_across`, a vector at twice the principal axis angle. For two tips it is `radius` long."""
    presence: float
    """The probability that any fingertip is near the array."""


HAND_CHANNELS = (
    *Quantity("sheet place", 0.01, {View.CHANGE: 0.3}).channels("xyz"),
    *Quantity("fingers' radius", 0.004, {View.LEVEL: 0.7, View.CHANGE: 1.5}).channels(),
    *Quantity("fingers' stretch", 0.005, {View.LEVEL: 0.7, View.CHANGE: 1.0}).channels(("across", "diagonal")),
    *Quantity("fingers' presence", 0.3, {View.LEVEL: 0.2}).channels(),
)
GESTURE_CHANNELS = Quantity("sheet gesture", 0.3, {View.LEVEL: 1.0}).channels(GESTURES)
"""The probability that each gesture has just ended."""
GESTURE_PROBABILITIES = slice(len(HAND_CHANNELS), len(HAND_CHANNELS) + len(GESTURES))


def compute_tag_positions(rows: int, columns: int) -> NDArray[np.float32]:
    """Return three planes: each tag's x and y from the centre in pitches, and its orientation (1 or -1)."""
    row, column = np.indices((rows, columns))
    return np.array([column - (columns - 1) / 2, (rows - 1) / 2 - row, (-1) ** (row + column)], dtype=np.float32)
