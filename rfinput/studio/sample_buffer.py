"""A ring buffer of a sensor's most recent samples, bounded by duration and size."""

import threading
from collections import deque
from itertools import islice

from rfinput.samples import AdcFrame, Measurement, Sample, Tick

MAX_BUFFER_DURATION_S = 8.0
# Raw radar frames arrive at megabytes per second, and any number of recorded samples may share one timestamp.
MAX_BUFFER_BYTES = 32 << 20
SMALL_SAMPLE_BYTES = 2 << 10
RATE_WINDOW_S = 2.0


def estimate_size_bytes(sample: Sample) -> int:
    return sample.iq.nbytes if isinstance(sample, AdcFrame) else SMALL_SAMPLE_BYTES


class SampleRingBuffer:
    """The sensor thread appends without waiting for readers: a reader that lags too far misses samples."""

    def __init__(self) -> None:
        self.total_count = 0
        """The number of samples ever appended, including evicted ones."""
        self._samples: deque[Sample] = deque()
        self._size_bytes = 0
        self._sample_appended = threading.Condition()

    def append_sample(self, sample: Sample) -> None:
        with self._sample_appended:
            samples = self._samples
            has_restarted = bool(samples) and sample.t < samples[-1].t
            while samples and (
                has_restarted or self._size_bytes > MAX_BUFFER_BYTES or sample.t - samples[0].t > MAX_BUFFER_DURATION_S
            ):
                self._size_bytes -= estimate_size_bytes(samples.popleft())
            samples.append(sample)
            self._size_bytes += estimate_size_bytes(sample)
            self.total_count += 1
            self._sample_appended.notify()

    def wait_for_samples(self, read_count: int, timeout_s: float) -> tuple[int, list[Sample]]:
        """Return `total_count` and the samples appended since it was `read_count`; none if `timeout_s` expires."""
        with self._sample_appended:
            self._sample_appended.wait_for(lambda: self.total_count > read_count, timeout_s)
            return self.total_count, list(islice(reversed(self._samples), self.total_count - read_count))[::-1]

    def get_measurements(self, start_t: float, end_t: float) -> list[Measurement]:
        with self._sample_appended:
            return [sample for sample in self._samples if start_t <= sample.t <= end_t and not isinstance(sample, Tick)]

    def compute_rate_hz(self, now_t: float) -> float:
        measurements = self.get_measurements(now_t - RATE_WINDOW_S, now_t)
        span_s = measurements[-1].t - measurements[0].t if measurements else 0.0
        # Several radars may share a timestamp, so exclude every sample at the first timestamp, not just one.
        return sum(sample.t > measurements[0].t for sample in measurements) / span_s if span_s else 0.0
