"""Turns the reads of the glove's fifteen links into frames."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from rfinput.samples import Floats, TagRead
from rfinput_recognizers.channels.glove import FINGER_COUNT
from rfinput_recognizers.front_ends.glove.range_filter import ANTENNA_COUNT, LINK_COUNT, RangeKalmanFilter
from rfinput_recognizers.tag_cleaning.baseline import Baseline
from rfinput_recognizers.tag_cleaning.cleaner import MAX_READ_GAP_S, CleanRead, TagCleaner

FRAME_S = 0.02
# The filter needs a few reads of each link to converge.
SETTLING_S = 0.2
_GAIN_SMOOTHING_FACTOR = 0.3


class Frame(NamedTuple):
    t: float
    range_offsets_m: Floats
    """Shape (finger, antenna)."""
    gain_db: Floats
    is_first: bool
    """Whether this is the first frame after an acquisition, so that its ranges do not continue earlier ones."""


class FrameAssembler:
    def __init__(self, baseline: Baseline, fingers: Sequence[str], ports: Sequence[int]) -> None:
        ordered_baseline = replace(
            baseline, curves={(epc, port): baseline.curves[epc, port] for epc in fingers for port in ports}
        )
        # The range filter unwraps all links jointly, so the cleaner needs no filter for each worn tag.
        self._cleaner = TagCleaner(ordered_baseline, worn=False)
        self._range_filter = RangeKalmanFilter(baseline.centre_mhz)
        self.period_m = np.pi * self._range_filter.metres_per_rad
        self._reads: list[tuple[CleanRead, float]] = []
        self._gain_db = [0.0] * LINK_COUNT
        self._last_received_t = self._acquired_t = self._frame_t = self._last_output_t = -inf

    def is_lost(self, t: float) -> bool:
        """True only if all links are silent: the filter predicts a faded link, or a whole antenna, from the others."""
        return t - self._last_received_t > MAX_READ_GAP_S

    def add_read(self, raw_read: TagRead) -> Frame | None:
        if (read := self._cleaner.clean_read(raw_read)) is None:
            return None
        was_lost, self._last_received_t = self.is_lost(read.t), read.t
        smoothing_factor = 1 if read.after_gap else _GAIN_SMOOTHING_FACTOR
        self._gain_db[read.link] += smoothing_factor * (read.gain_db - self._gain_db[read.link])
        if was_lost:
            self._acquired_t = read.t
            self._range_filter = RangeKalmanFilter(self._cleaner.baseline.centre_mhz)
            self._reads = []
        self._reads.append((read, raw_read.rssi_dbm))
        if read.t - self._frame_t < FRAME_S:
            return None
        self._range_filter.update(read.t, self._reads)
        self._frame_t, self._reads = read.t, []
        if read.t - self._acquired_t < SETTLING_S:
            return None
        is_first, self._last_output_t = self._last_output_t < self._acquired_t, read.t
        return Frame(
            read.t,
            self._range_filter.range_offsets_m,
            np.array(self._gain_db).reshape(FINGER_COUNT, ANTENNA_COUNT),
            is_first,
        )
