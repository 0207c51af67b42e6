"""The UWB front end's fixed range axis, and the feature channels that it provides for `finger_count`."""

import numpy as np
from numpy.typing import NDArray

from rfinput.observations import Quantity
from rfinput.samples import Floats

Echoes = NDArray[np.complex128]
# The length of the X4's baseband bin. `RANGE_M` oversamples it by 2, so that the network need not interpolate.
RESOLUTION_M = 0.05144033
RANGE_M: Floats = 0.04 + RESOLUTION_M / 2 * np.arange(26, dtype=np.float64)

_IQ_LABELS = [f"{bin} {component}" for bin in range(len(RANGE_M)) for component in "iq"]
# These have no view weights, so template matching ignores them and only `finger_count` reads them.
HAND_CHANNELS = (
    *Quantity("within reach", 1.0, {}).channels(),
    *Quantity("moving echo", 1.0, {}).channels(_IQ_LABELS),
    *Quantity("echo less the room's", 1.0, {}).channels(_IQ_LABELS),
)
