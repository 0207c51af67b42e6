"""Measures the time that a backend spends waiting for a device."""

import time

from rfinput.ticks import TICK_S


class Stopwatch:
    """Accumulates the duration of `with` blocks, each around one read that times out after `TICK_S`.

    Time outside the blocks is not silence. A block counts for at most `2 * TICK_S`, because the process may have been
    suspended.
    """

    def __init__(self) -> None:
        self.elapsed_s = 0.0

    def sleep(self, duration_s: float) -> None:
        """Sleep so that samples accumulate before the next read, and add `duration_s` to `elapsed_s`."""
        if duration_s:
            time.sleep(duration_s)
            self.elapsed_s += duration_s

    def __enter__(self) -> None:
        self._started_s = time.monotonic()

    def __exit__(self, *_: object) -> None:
        self.elapsed_s += min(time.monotonic() - self._started_s, 2 * TICK_S)
