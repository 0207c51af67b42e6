"""Online noise estimators. Each takes an order statistic of second differences, so that movement adds little."""

from bisect import bisect_left, insort
from collections import deque
from collections.abc import Sequence
from math import hypot

# For white noise: the median absolute second difference at the signal's turning points, in standard deviations.
MEDIAN_PER_DEVIATION = 2.37
# For Gaussian noise on three axes: the lower quartile of the second difference's length, in RMS errors.
QUARTILE_PER_RMS = 1.56
# With differences across this interval, a tremor of 4 to 12 Hz counts as noise at any sample rate.
TREMOR_STEP_S = 0.045
BURST_MARGIN_M = 0.003


def compute_tremor_lag(step_s: float, max_lag: int) -> int:
    """Return the number of samples that spans `TREMOR_STEP_S`, limited to `max_lag`."""
    return min(max(round(TREMOR_STEP_S / step_s), 1), max_lag)


class MedianNoiseEstimator:
    """The noise of a scalar signal. Only turning points are used, so steady movement does not count as noise."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._second_differences: deque[float] = deque()
        self._sorted_differences: list[float] = []
        self.deviation = 0.0
        """The estimated standard deviation."""
        self.count = 0
        """The number of turning points in the estimate."""

    def update(self, previous_step: float, step: float) -> None:
        """`previous_step` and `step` are successive first differences of the signal."""
        if previous_step * step > 0 or (previous_step == 0) != (step == 0):
            return
        second_difference = abs(step - previous_step)
        self._second_differences.append(second_difference)
        insort(self._sorted_differences, second_difference)
        if self.count == self._capacity:
            del self._sorted_differences[bisect_left(self._sorted_differences, self._second_differences.popleft())]
        else:
            self.count += 1
        self.deviation = self._sorted_differences[self.count // 2] / MEDIAN_PER_DEVIATION


class AxisNoiseEstimator:
    """The noise of one coordinate in metres, from a long-term median estimate and a short-term one for bursts."""

    def __init__(self) -> None:
        self._long_term, self._short_term = MedianNoiseEstimator(150), MedianNoiseEstimator(5)
        self._values: deque[float] = deque(maxlen=32)
        self._mean_step_s = 0.0
        self.deviation = 0.0
        self.is_in_burst = False
        """Whether the short-term estimate is far above the long-term one."""

    def mark_discontinuity(self) -> None:
        """Take no differences between the next value and earlier ones."""
        self._values.clear()

    def update(self, step_s: float, value: float) -> None:
        values, long_term, short_term = self._values, self._long_term, self._short_term
        values.append(value)
        self._mean_step_s += (step_s - self._mean_step_s) / (8 if self._mean_step_s else 1)
        if lag := compute_tremor_lag(self._mean_step_s, (len(values) - 1) // 2):
            first, second = values[-1 - 2 * lag], values[-1 - lag]
            long_term.update(second - first, value - second)
            short_term.update(values[-2] - values[-3], value - values[-2])
            self.is_in_burst = short_term.deviation > 4 * long_term.deviation + BURST_MARGIN_M
            # An estimate from few turning points is inflated, since an underestimate costs more than an overestimate.
            inflation = 1 + 4 / (long_term.count + 1)
            self.deviation = short_term.deviation if self.is_in_burst else long_term.deviation * inflation


class QuartileNoiseEstimator:
    """The noise of a 3D position, from the lower quartile of its last `capacity` second differences."""

    def __init__(self, capacity: int, max_rms_m: float) -> None:
        self._max_rms_m = max_rms_m
        self._second_differences_m: deque[float] = deque(maxlen=capacity)

    def update(self, first: Sequence[float], second: Sequence[float], third: Sequence[float]) -> None:
        """The arguments are three successive positions."""
        self._second_differences_m.append(hypot(*(a - 2 * b + c for a, b, c in zip(first, second, third, strict=True))))

    def estimate_rms_m(self) -> float:
        differences_m = self._second_differences_m
        if not differences_m:
            return 0.0
        return min(sorted(differences_m)[len(differences_m) // 4] / QUARTILE_PER_RMS, self._max_rms_m)
