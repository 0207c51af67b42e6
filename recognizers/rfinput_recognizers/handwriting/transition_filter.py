"""Rejects the hand's transitions between characters, using the size of the writing and the previous strokes.

Shape alone is not enough: the return from the end of a w resembles a backspace, and that from the dot of an i an l.
"""

from collections import deque
from dataclasses import replace
from math import dist
from statistics import median

import numpy as np

from rfinput.samples import Floats
from rfinput_recognizers.dsp.segmentation import Stroke
from rfinput_recognizers.handwriting.shape import COMMANDS, measure_extent, project_to_writing_plane

SIZE_HISTORY_LENGTH = 5
# A straight stroke by a relaxed arm deviates from its chord by up to this fraction of its length.
MAX_CHORD_DEVIATION = 0.2

# In character sizes. A return stroke stays roughly within a character's bounding box, so a command must be longer.
MIN_COMMAND_SIZE = 1.4
MIN_CHARACTER_SIZE = 0.35
MIN_STEM_LENGTH = 0.7
MAX_STEM_LENGTH = 2.0
# Characters are written in one position, so a stem that ends this far below the last one is the hand leaving.
MAX_STEM_DESCENT = 0.5
MAX_CONTINUATION_DISTANCE = 0.2
# This much of the return stroke from a command is kept, so that trimming does not cut into the next character.
LEAD_IN_LENGTH = 0.5
# A stem that ends within this fraction of the entry stroke's length from its start is also the hand leaving.
MAX_RETRACE_FRACTION = 0.25

TRANSITION_REASON = "the hand was on its way to the next character"


def is_straight(points: Floats) -> bool:
    offsets = (points[:, 0] - points[0, 0]) + 1j * (points[:, 1] - points[0, 1])
    if offsets[-1] == 0:
        return False
    chord_coordinates = offsets / offsets[-1]
    return bool(np.abs(chord_coordinates - chord_coordinates.real.clip(0, 1)).max() < MAX_CHORD_DEVIATION)


class TransitionFilter:
    def __init__(self, initial_size_m: float, *, can_start_at_baseline: bool) -> None:
        self._can_start_at_baseline = can_start_at_baseline
        self._initial_size_m = initial_size_m
        self._sizes_m: deque[float] = deque(maxlen=SIZE_HISTORY_LENGTH)
        self._last_width_m = 0.0
        self._last_character: Stroke | None = None
        self._last_command: Stroke | None = None
        """The last accepted stroke, if it was a command."""
        self._entry_stroke: Stroke | None = None
        """The last stroke, if it was a long rejected one that brought the hand to the writing position."""

    @property
    def _size_m(self) -> float:
        return median(self._sizes_m or [self._initial_size_m])

    def record_accepted(self, name: str, stroke: Stroke) -> None:
        self._last_command, self._entry_stroke = stroke if name in COMMANDS else None, None
        if name not in COMMANDS:
            self._last_character = stroke
            points = project_to_writing_plane(stroke.points_m)
            self._sizes_m.append(measure_extent(points))
            self._last_width_m = float(np.ptp(points[:, 0]))

    def record_rejected(self, stroke: Stroke) -> None:
        is_long = dist(*stroke.points_m[[0, -1]]) > MIN_COMMAND_SIZE * self._size_m
        self._entry_stroke = stroke if is_long and not self._is_continuation(stroke) else None

    def trim_return_stroke(self, stroke: Stroke) -> Stroke:
        """Remove a straight start of `stroke` that retraces the last command, however long ago that command was."""
        if self._last_command is None:
            return stroke
        start, end = self._last_command.points_m[[0, -1]]
        length_m = float(np.linalg.norm(start - end))
        retraced_m = (stroke.points_m - end) @ (start - end) / max(length_m, 1e-9)
        if retraced_m.max() - retraced_m[0] < self._size_m:
            return stroke
        cut_index = int(np.argmax(retraced_m >= min(length_m, retraced_m.max() - LEAD_IN_LENGTH * self._size_m)))
        if not is_straight(stroke.points_m[: cut_index + 1]):
            return stroke
        cut_index = min(cut_index, len(stroke.times) - 2)
        return replace(stroke, times=stroke.times[cut_index:], points_m=stroke.points_m[cut_index:])

    def get_rejection_reason(self, name: str, stroke: Stroke, *, is_from_exemplars: bool) -> str:
        """Return why `stroke`, classified as `name`, must not be typed, or the empty string to accept it."""
        points = project_to_writing_plane(stroke.points_m)
        is_line = is_straight(points)
        if measure_extent(points) < MIN_CHARACTER_SIZE * self._size_m:
            return "too small beside the other characters"
        if name in COMMANDS and (is_line or not is_from_exemplars):
            is_long_enough = self._is_long_enough(name, points, is_from_exemplars)
            return "" if is_long_enough else f"too short for {name}: {TRANSITION_REASON}"
        if not is_line:
            return ""
        drop_m = points[0, 1] - points[-1, 1]
        descent_m = self._measure_descent_m(stroke)
        # An example is the transition from the dot of a tall j down to the start of the next letter.
        is_within_last_character = self._can_start_at_baseline and descent_m < 0
        if drop_m < MIN_STEM_LENGTH * self._size_m or is_within_last_character:
            return TRANSITION_REASON
        is_too_long = drop_m > MAX_STEM_LENGTH * max(self._sizes_m or [self._size_m])
        is_leaving = descent_m > MAX_STEM_DESCENT * self._size_m or self._is_entry_retraced(stroke)
        return "the arm was being lowered" if is_too_long or is_leaving else ""

    def _is_long_enough(self, command: str, points: Floats, is_from_exemplars: bool) -> bool:
        width_m, height_m = np.ptp(points, axis=0).tolist()
        if command == "enter" and not is_from_exemplars:
            # A transition down from the top of a character followed by a backspace has the same shape, but is less
            # tall.
            return bool(height_m >= MIN_COMMAND_SIZE * self._size_m and width_m >= self._size_m)
        return bool(max(width_m, height_m) >= MIN_COMMAND_SIZE * max(self._size_m, self._last_width_m))

    def _is_continuation(self, stroke: Stroke) -> bool:
        """Return whether `stroke` starts at the end of the last character."""
        last_character = self._last_character
        return (
            last_character is not None
            and dist(stroke.points_m[0], last_character.points_m[-1]) < MAX_CONTINUATION_DISTANCE * self._size_m
        )

    def _measure_descent_m(self, stem: Stroke) -> float:
        """Return how far `stem` ends below the bottom of the last character, or 0 if it does not start at its end."""
        if self._last_character is None or not self._is_continuation(stem):
            return 0.0
        return float(self._last_character.points_m[:, 1].min() - stem.points_m[-1, 1])

    def _is_entry_retraced(self, stem: Stroke) -> bool:
        if self._entry_stroke is None:
            return False
        start, end = self._entry_stroke.points_m[[0, -1]]
        return dist(stem.points_m[-1], start) < MAX_RETRACE_FRACTION * dist(start, end)
