"""Features of contacts for template matching: the path of the hand, and the pose of its fingers."""

from collections.abc import Sequence
from math import dist, hypot, sqrt

import numpy as np

from rfinput.observations import Features, Quantity, View
from rfinput.samples import CONTACT_LIFETIME_S, Contact
from rfinput_recognizers.dsp.interpolation import interpolate_values
from rfinput_recognizers.dsp.smoothing import compute_smoothing_factor

MAX_FINGERS = 10
SMOOTHING_S = 0.02
# The deadband radius is the larger of `MIN_DEADBAND_M` and `DEADBAND_PER_JITTER` times the estimated jitter.
MIN_DEADBAND_M = 0.002
DEADBAND_PER_JITTER = 2.5
JITTER_SMOOTHING_S = 0.4
# A longer gap between samples counts as this long.
MAX_STEP_S = 0.05
# Movement is the geometric mean of distance and time, so that both a slow corner and a fast stroke count. The smallest
# gesture is about 1 cm in 0.1 s.
MIN_GESTURE_MOVEMENT = sqrt(0.01 * 0.1)

_PATH_CHANNELS = Quantity(
    "hand",
    0.004,
    {View.SHAPE: 1.5, View.HEADING: 2.5, View.CHANGE: 0.4, View.EXTENT: 0.4, View.WINDING: 0.2},
).channels("xyz")
_COUNT_CHANNELS = Quantity("contacts", 0.5, {View.LEVEL: 1.0}).channels()
_SPREAD_CHANNELS = Quantity(
    "spread", 0.002, {View.CHANGE: 0.8, View.LEVEL: 0.3, View.EXTENT: 0.3}, absent=0.0
).channels()
_FINGER_CHANNELS = Quantity(
    "finger", 0.004, {View.HEADING: 0.5, View.SHAPE: 0.4, View.LEVEL: 0.35, View.EXTENT: 0.3}, absent=0.0
).channels(f"{index + 1} {axis}" for index in range(MAX_FINGERS) for axis in "xyz")
# A single contact has no pose channels.
_CHANNELS_BY_COUNT = {1: _PATH_CHANNELS + _COUNT_CHANNELS} | {
    count: _PATH_CHANNELS + _COUNT_CHANNELS + _SPREAD_CHANNELS + _FINGER_CHANNELS[: 3 * count]
    for count in range(2, MAX_FINGERS + 1)
}

Vector = Sequence[float]


class _Deadband:
    """Measures a contact's displacement beyond a deadband, so that jitter does not accumulate as movement."""

    def __init__(self, position: Vector) -> None:
        self._last_position = self._smoothed = self._anchor = position
        self._step_m: Vector = (0.0, 0.0, 0.0)
        self._jitter_m = 0.0
        self._step_count = 0

    def update(self, position: Vector, step_s: float) -> float:
        self._update_jitter(position, step_s)
        self._smoothed = interpolate_values(self._smoothed, position, compute_smoothing_factor(step_s, SMOOTHING_S))
        distance_m = dist(self._smoothed, self._anchor)
        moved_m = distance_m - max(MIN_DEADBAND_M, DEADBAND_PER_JITTER * self._jitter_m)
        if moved_m <= 0:
            return 0.0
        self._anchor = interpolate_values(self._anchor, self._smoothed, moved_m / distance_m)
        return moved_m

    def _update_jitter(self, position: Vector, step_s: float) -> None:
        """Estimate jitter from direction reversals between successive steps, which real movement seldom has."""
        (x, y, z), (last_x, last_y, last_z), previous_step_m = position, self._last_position, self._step_m
        self._last_position, self._step_m = position, (x - last_x, y - last_y, z - last_z)
        reversal_m2 = -sum(a * b for a, b in zip(previous_step_m, self._step_m, strict=True))
        self._step_count += 1
        smoothing_factor = max(compute_smoothing_factor(step_s, JITTER_SMOOTHING_S), 1 / self._step_count)
        self._jitter_m += smoothing_factor * (sqrt(max(reversal_m2, 0.0)) - self._jitter_m)


class ContactFeatures:
    def __init__(self) -> None:
        self._last_t = 0.0
        self._deadbands: dict[int, _Deadband] = {}

    def extract_features(self, t: float, contacts: tuple[Contact, ...]) -> Features:
        contacts = contacts[:MAX_FINGERS]
        step_s, self._last_t = t - self._last_t, t
        # The jump to where a lost hand reappears is not movement.
        previous_deadbands = self._deadbands if step_s < CONTACT_LIFETIME_S else {}
        self._deadbands = {
            contact.id: previous_deadbands.get(contact.id) or _Deadband(contact[1:]) for contact in contacts
        }
        displacements_m = [
            previous_deadbands[contact.id].update(contact[1:], step_s)
            for contact in contacts
            if contact.id in previous_deadbands
        ]
        moved_m = hypot(*displacements_m) / sqrt(len(contacts))
        movement = sqrt(moved_m * min(step_s, MAX_STEP_S)) / MIN_GESTURE_MOVEMENT
        if len(contacts) == 1:
            return Features(_CHANNELS_BY_COUNT[1], np.array([*contacts[0][1:], 1.0]), movement)
        positions = np.array(contacts)[:, 1:]
        centre = positions.sum(axis=0) / len(contacts)
        pose = (positions - centre).ravel()
        values = np.concatenate([centre, [len(contacts), sqrt(pose @ pose / len(contacts))], pose])
        return Features(_CHANNELS_BY_COUNT[len(contacts)], values, movement)
