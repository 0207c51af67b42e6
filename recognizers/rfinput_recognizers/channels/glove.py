"""The glove front end's feature channels, and their slices in the feature vector."""

import numpy as np

from rfinput.observations import Quantity, View
from rfinput.samples import Floats

FINGER_COUNT = 5
_FINGER_NUMBERS = range(1, FINGER_COUNT + 1)
CHANNELS = (
    *Quantity("hand", 0.05, {View.SHAPE: 1.5, View.HEADING: 1.5, View.CHANGE: 0.6, View.EXTENT: 0.4}).channels("xyz"),
    *Quantity("finger drop", 0.008, {View.CHANGE: 1.0, View.SHAPE: 0.7}).channels(_FINGER_NUMBERS),
    *Quantity("finger aside", 0.03, {View.CHANGE: 0.1}).channels(
        f"{finger} {axis}" for finger in _FINGER_NUMBERS for axis in "xz"
    ),
    *Quantity("sight", 1.0, {}).channels("xyz"),
)
HAND_POSITION = slice(0, 3)
"""The hand's path in metres, without the jumps caused by ambiguity corrections."""
FINGER_RADIAL = slice(3, 8)
"""Each finger's range to the antennas, relative to the hand. It is five times as precise as `FINGER_LATERAL`."""
FINGER_LATERAL = slice(8, 18)
LINE_OF_SIGHT = slice(18, 21)
"""The unit vector from the antennas to the hand."""

# Noise and the sway of a resting arm stay within these, in metres: hand x, y and z, then each finger.
_REST_TOLERANCES_M = np.array([0.04, 0.016, 0.04, *[0.007] * FINGER_COUNT])


def measure_motion(change: Floats) -> Floats:
    """Return the largest element of `change` as a multiple of its rest tolerance."""
    return np.asarray((np.abs(change[..., : FINGER_RADIAL.stop]) / _REST_TOLERANCES_M).max(axis=-1))
