"""Finger geometry on a virtual touchpad or touchscreen.

A position is a complex number: millimetres right and up from the centre. A gesture's `progress` is complex too: the
travel in mm for a swipe, and log(scale) + angle_rad * 1j for a pinch, so that exp(progress) scales and rotates.
"""

import cmath
from dataclasses import dataclass
from math import log1p

# libinput rescales each step to 12 ms, and treats it as a jump if it is 7 mm longer than the previous step.
# With frames at least 8 ms apart, the rescaled step is at most 6 mm for any frame timing.
MAX_STEP_MM = 4.0
# The row of fingers is diagonal, because horizontally aligned fingers are classified as scrolling.
_DIAGONAL = cmath.rect(1, cmath.pi / 4)
_TOUCHDOWN_RADIUS_MM = 20.0
# Minimum distance from the edges, where desktops detect edge gestures.
_MARGIN_MM = 10.0

Positions = tuple[complex, ...]


@dataclass(frozen=True)
class Surface:
    width_mm: float
    height_mm: float
    max_finger_count: int
    min_radius_mm: float
    lead_in_mm: float
    """The initial travel, which libinput consumes to recognise the gesture."""
    tap_threshold_mm: float
    """A touch that stays within this distance of its touchdown position counts as a tap."""

    def can_fit(self, positions: Positions) -> bool:
        return abs(positions[0] - positions[-1]) >= 2 * self.min_radius_mm and all(
            abs(position.real) <= self.width_mm / 2 - _MARGIN_MM
            and abs(position.imag) <= self.height_mm / 2 - _MARGIN_MM
            for position in positions
        )


# Much larger than a real touchpad, so that scales of 0.1x to 9x and swipes of 175 mm need no second touchdown.
# libinput recognises a gesture after 1.5 mm (two fingers) to 2.5 mm (four), and reports none with five fingers.
TOUCHPAD = Surface(400, 400, max_finger_count=4, min_radius_mm=2, lead_in_mm=3, tap_threshold_mm=0)


def create_touchscreen_surface(aspect_ratio: float) -> Surface:
    """Applications receive touchscreen contacts from touchdown, so there is no lead-in."""
    width_mm, height_mm = (200 * aspect_ratio, 200) if aspect_ratio > 1 else (200, 200 / aspect_ratio)
    return Surface(width_mm, height_mm, max_finger_count=5, min_radius_mm=4, lead_in_mm=0, tap_threshold_mm=3)


class SwipeGeometry:
    """A row of fingers that translates rigidly."""

    def __init__(self, finger_count: int) -> None:
        self._initial_positions = [
            (2 * index / (finger_count - 1) - 1) * _TOUCHDOWN_RADIUS_MM * _DIAGONAL for index in range(finger_count)
        ]

    def compute_positions(self, progress: complex) -> Positions:
        return tuple(position + progress for position in self._initial_positions)

    def compute_touchdown_positions(self, lead_in_mm: float, direction: complex) -> Positions:
        return self.compute_positions(-lead_in_mm * direction / abs(direction))

    def compute_max_step(self, progress: complex) -> float:
        return MAX_STEP_MM


class PinchGeometry(SwipeGeometry):
    """A row of fingers that scales and rotates about its centre, so that the gesture has no translation."""

    def compute_positions(self, progress: complex) -> Positions:
        return tuple(position * cmath.exp(progress) for position in self._initial_positions)

    def compute_touchdown_positions(self, lead_in_mm: float, direction: complex) -> Positions:
        # libinput measures scale and angle from the end of the lead-in, so `direction` has no effect.
        return self.compute_positions(log1p(-lead_in_mm / _TOUCHDOWN_RADIUS_MM))

    def compute_max_step(self, progress: complex) -> float:
        return log1p(MAX_STEP_MM / abs(self.compute_positions(progress)[0]))
