"""Minimum delays between output events, and the number of frames over which an update is interpolated."""

from math import inf

# The polling interval of a USB mouse. libinput treats touch frames at much shorter intervals as jumps.
FRAME_INTERVAL_S = 0.008
# Programs that poll the keyboard do so once for each screen refresh, 17 ms at 60 Hz.
KEY_HOLD_S = 0.02
# Separates a modifier from its key, for programs that query the modifier state separately.
KEY_GAP_S = 0.004
# The kernel buffers about 30 key events per reader, so at this interval the desktop can stall for 0.25 s without loss.
TYPING_GAP_S = 0.008
# libinput debounces a button that changes state again within 25 ms.
BUTTON_HOLD_S = 0.04
# The slowest sensors sample at 10 Hz. A longer gap is a pause in the motion, and is not interpolated.
MAX_SAMPLE_GAP_S = 0.12


class UpdateIntervalEstimator:
    """Predicts the interval to the next update as the interval since the previous one."""

    def __init__(self) -> None:
        self._previous_t = -inf

    def estimate_frame_count(self, t: float) -> int:
        """Record an update at time `t`, and return the number of frames until the predicted next update."""
        gap_s, self._previous_t = t - self._previous_t, t
        return max(1, int(gap_s / FRAME_INTERVAL_S)) if 0 < gap_s <= MAX_SAMPLE_GAP_S else 1
