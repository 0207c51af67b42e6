"""Converts an X4's raw frames to range frames, adding bin ranges and a timestamp."""

import numpy as np

from rfinput.samples import RangeFrame
from rfinput_backends.xethru.framing import RawFrame

# The sample rate is 23.328 GS/s, and the firmware uses c = 3e8 m/s. Baseband is decimated by 8.
RF_BIN_M = 3e8 / (2 * 23.328e9)
BASEBAND_BIN_M = 8 * RF_BIN_M
# A larger step of the frame counter is a restart or corruption, and counts as one frame.
MAX_GAP_S = 60.0


class RangeFrameBuilder:
    """Timestamps are derived from the frame counter, because arrival times jitter by a quarter of a frame period."""

    def __init__(self, rate_hz: float, first_bin_m: float, bin_m: float, *, baseband: bool) -> None:
        self._period_s = 1 / rate_hz
        self._first_bin_m, self._bin_m, self._baseband = first_bin_m, bin_m, baseband
        self._counter: int | None = None
        self._channel, self._range_m = np.zeros(0, np.int64), np.zeros(0)
        self.t = 0.0
        self.lost_frame_count = 0

    def build_frame(self, raw_frame: RawFrame, max_gap_s: float = MAX_GAP_S, min_t: float = 0.0) -> RangeFrame:
        if self._counter is not None:
            step_count = (raw_frame.counter - self._counter) % 2**32
            step_count = step_count if 0 < step_count * self._period_s <= max_gap_s else 1
            self.t += step_count * self._period_s
            self.lost_frame_count += step_count - 1
        self._counter, self.t = raw_frame.counter, max(self.t, min_t)
        echo = raw_frame.values.astype(np.complex128)
        if self._baseband:
            bin_count = len(echo) // 2
            echo = echo[:bin_count] + 1j * echo[bin_count : 2 * bin_count]
        if len(echo) != len(self._range_m):
            self._channel = np.zeros(len(echo), np.int64)
            self._range_m = self._first_bin_m + self._bin_m * np.arange(len(echo), dtype=np.float64)
        return RangeFrame(self.t, self._channel, self._range_m, echo)
