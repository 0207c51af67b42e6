"""The tag array as an image with one pixel per tag. Each read updates a pixel, and a frame is due every `FRAME_S`."""

from dataclasses import replace
from math import inf
from operator import add

import numpy as np
from numpy.typing import NDArray

from rfinput.samples import TagRead
from rfinput_recognizers.dsp.smoothing import compute_smoothing_factor
from rfinput_recognizers.front_ends.tag_array.layout import Layout
from rfinput_recognizers.tag_cleaning.baseline import Baseline
from rfinput_recognizers.tag_cleaning.cleaner import CleanRead, TagCleaner

Frame = NDArray[np.float32]
"""Five planes, top row first: each tag's newest reflection and its previous mean, both complex, and its recency."""
FRAME_S = 0.04
DB_PER_NEPER = 8.686
MEAN_SMOOTHING_S, RECENCY_DECAY_S = 0.1, 0.08
# Slow compared with a hand's approach, and fast compared with reader drift or a person shifting in a chair.
BASELINE_SMOOTHING_S = 3.0
# The hand is clear of the array this long after its last detection.
BASELINE_HOLDOFF_S = 0.5


def compute_reflection(read: CleanRead) -> complex:
    """Return the complex log of the reply relative to the baseline, which cancels the tag's own gain and phase."""
    return complex(read.gain_db / DB_PER_NEPER, read.phase_rad)


class TagImage:
    def __init__(self, layout: Layout, baseline: Baseline) -> None:
        links_by_epc = {link[0]: link for link in baseline.curves}
        ordered_curves = {links_by_epc[epc]: baseline.curves[links_by_epc[epc]] for epc in layout.epcs}
        self._cleaner = TagCleaner(replace(baseline, curves=ordered_curves), worn=False)
        self._shape = (5, layout.rows, layout.columns)
        self._newest, self._mean = [0j] * len(ordered_curves), [0j] * len(ordered_curves)
        self._read_t = [-inf] * len(ordered_curves)
        self._next_frame_t = -inf
        self.last_hand_t = -inf
        """Set by the caller at each hand detection. From `BASELINE_HOLDOFF_S` later, reads update the baseline."""

    def add_read(self, read: TagRead) -> bool:
        """Return whether a frame is due."""
        clean_read = self._cleaner.clean_read(read)
        if clean_read is None:
            return False
        t, tag_index = clean_read.t, clean_read.link
        if t - self.last_hand_t > BASELINE_HOLDOFF_S:
            self._cleaner.update_baseline(clean_read, BASELINE_SMOOTHING_S)
        smoothing_factor = compute_smoothing_factor(t - self._read_t[tag_index], MEAN_SMOOTHING_S)
        self._mean[tag_index] += smoothing_factor * (self._newest[tag_index] - self._mean[tag_index])
        self._newest[tag_index], self._read_t[tag_index] = compute_reflection(clean_read), t
        if t < self._next_frame_t:
            return False
        self._next_frame_t = max(self._next_frame_t, t - FRAME_S / 2) + FRAME_S
        return True

    def compute_contrast(self) -> float:
        """Return the largest recent deviation of a tag from the mean of all. For so few values, NumPy is slower."""
        sums: list[complex] = list(map(add, self._newest, self._mean, strict=True))
        mean_sum = sum(sums) / len(sums)
        return max(abs(value - mean_sum) for value in sums) / 2

    def create_frame(self, t: float) -> Frame:
        newest, mean = np.array(self._newest), np.array(self._mean)
        recency = np.exp((np.array(self._read_t) - t) / RECENCY_DECAY_S)
        return np.array([newest.real, newest.imag, mean.real, mean.imag, recency], np.float32).reshape(self._shape)
