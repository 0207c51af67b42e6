"""The range-time image that the network reads."""

import numpy as np
from numpy.typing import NDArray

from rfinput.samples import Floats
from rfinput_recognizers.channels.uwb import Echoes

ROW_S = 0.04
# Long enough for five slow fingers and the pause after them.
IMAGE_ROW_COUNT = 101
IMAGE_S = (IMAGE_ROW_COUNT - 1) * ROW_S
# Six native radar bins, which cover a hand and its wrist.
HAND_BIN_OFFSETS = np.arange(-5, 6, 2)
# The hand is in the bin with the largest moving echo in the last `RECENT_ROWS` rows, between 0.12 and 0.53 m.
RECENT_ROWS, MIN_HAND_BIN, MAX_HAND_BIN = 45, 3, 19
Image = NDArray[np.float32]


def resample_frames(times: Floats, moving: Echoes, row_count: int = IMAGE_ROW_COUNT) -> Echoes:
    """Resample the newest frames to one row every `ROW_S`. Rows before the first frame are zero."""
    row_t = times[-1] - ROW_S * np.arange(row_count)[::-1]
    fractional_index = np.interp(row_t, times, np.arange(len(times)))
    lower_index = np.minimum(fractional_index.astype(int), len(times) - 2)
    fraction = (fractional_index - lower_index)[:, None]
    return np.asarray(
        (moving[lower_index] * (1 - fraction) + moving[lower_index + 1] * fraction) * (row_t >= times[0])[:, None]
    )


def find_hand_bin(rows: Echoes) -> int:
    return MIN_HAND_BIN + int(np.abs(rows[-RECENT_ROWS:, MIN_HAND_BIN : MAX_HAND_BIN + 1]).sum(0).argmax())


def normalize_image(rows: Echoes, bins: NDArray[np.int64]) -> Image:
    """Return the selected `bins` as an array of shape (time, range, I and Q), scaled to unit mean power.

    The published method keeps only the magnitude. A hand is about one range cell deep, so only the phase separates a
    finger's movement from the sway of the whole hand.
    """
    echo = rows[:, bins.clip(0)] * (bins >= 0)
    echo = echo / (np.sqrt(np.mean(np.abs(echo) ** 2)) + 1e-30)
    return np.stack([echo.real, echo.imag], 2, dtype=np.float32)
