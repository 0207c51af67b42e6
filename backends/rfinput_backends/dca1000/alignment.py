"""Aligns the frames of radars with different start times and clock drift to a common time base."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf
from statistics import median

from rfinput.samples import AdcFrame

# Window of the median clock offset, about 2 s: arrival jitter is milliseconds, and drift at most 0.1 ms/s.
OFFSET_WINDOW_FRAMES = 101
# When a radar has more queued frames than this, they are emitted without waiting for the lagging radar.
MAX_QUEUED_FRAMES = 3


class ClockAligner:
    """Radar 0's frame count is the reference clock. Other radars' offsets are estimated from frame arrival times."""

    def __init__(self, periods_s: Sequence[float]) -> None:
        self._periods_s = periods_s
        self._offsets_s: list[deque[float]] = [deque(maxlen=OFFSET_WINDOW_FRAMES) for _ in periods_s]
        self._queues: list[deque[AdcFrame]] = [deque() for _ in periods_s]
        self._next_frame_t = [inf] * len(periods_s)
        self._arrival_minus_t: float | None = None
        self._origin_t: float | None = None
        self._silent_until_t = -inf
        self.t = 0.0
        """Timestamp of the last emitted frame, starting at zero."""

    def add_frame(self, frame: AdcFrame, arrival_s: float) -> Iterator[AdcFrame]:
        """Queue `frame`, whose `t` is on its own radar's clock, and yield the frames that are ready, in time order."""
        if frame.radar == 0:
            self._arrival_minus_t = arrival_s - frame.t
        if self._arrival_minus_t is None:
            return
        offsets_s = self._offsets_s[frame.radar]
        offsets_s.append(arrival_s - self._arrival_minus_t - frame.t)
        t = frame.t + median(offsets_s) if frame.radar else frame.t
        self._queues[frame.radar].append(replace(frame, t=t))
        self._next_frame_t[frame.radar] = t + self._periods_s[frame.radar]
        while nonempty_queues := [queue for queue in self._queues if queue]:
            earliest_queue = min(nonempty_queues, key=lambda queue: queue[0].t)
            expected_times = (
                next_t for next_t, queue in zip(self._next_frame_t, self._queues, strict=True) if not queue
            )
            if earliest_queue[0].t > min(expected_times, default=inf) and len(earliest_queue) <= MAX_QUEUED_FRAMES:
                return
            yield self._assign_timestamp(earliest_queue.popleft())

    def flush_frames(self) -> Iterator[AdcFrame]:
        """Return the queued frames in time order, at the end of the stream."""
        return map(
            self._assign_timestamp,
            sorted((frame for queue in self._queues for frame in queue), key=lambda queued: queued.t),
        )

    def advance_clock(self, silence_s: float) -> None:
        """Advance `t` by `silence_s`, which is reported as a tick. No later frame gets an earlier timestamp."""
        self.t = self._silent_until_t = self.t + silence_s

    def _assign_timestamp(self, frame: AdcFrame) -> AdcFrame:
        if self._origin_t is None or frame.t - self._origin_t < self._silent_until_t:
            self._origin_t, self._silent_until_t = frame.t - self.t, -inf
        self.t = max(self.t, frame.t - self._origin_t)
        return replace(frame, t=self.t)
