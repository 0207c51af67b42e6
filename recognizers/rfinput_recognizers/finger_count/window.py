"""A sliding window of frames, from which images are created while the hand has moved recently."""

from collections import deque
from math import inf
from statistics import median

import numpy as np

from rfinput.errors import ProfileError
from rfinput.observations import Observation
from rfinput.samples import Floats
from rfinput_recognizers.channels.uwb import HAND_CHANNELS, RANGE_M, Echoes
from rfinput_recognizers.finger_count.image import (
    HAND_BIN_OFFSETS,
    IMAGE_S,
    ROW_S,
    Image,
    find_hand_bin,
    normalize_image,
    resample_frames,
)

# Every second frame at the typical frame rate. Images at a shorter interval would be nearly identical.
HOP_S = 0.07
# A longer gap can hide the raising of a finger, so it clears the window.
MAX_GAP_S = 0.2
# No count ends within `MIN_HISTORY_S` of a stream's start, or is reported more than `MAX_IDLE_S` after the last motion.
MIN_HISTORY_S, MAX_IDLE_S = 0.6, 1.0
MAX_FRAMES = 2048
MAX_RATE_MISMATCH = 0.13


class Window:
    def __init__(self, time_scale: float = 1.0) -> None:
        """An image covers `time_scale` times `IMAGE_S`, for users who count slowly."""
        self._time_scale = time_scale
        self._times: deque[float] = deque(maxlen=MAX_FRAMES)
        self._rows: deque[Floats] = deque(maxlen=MAX_FRAMES)
        self._next_image_t = self._last_motion_t = -inf

    def update(self, observation: Observation) -> bool:
        """Add the observation, and return whether an image is due."""
        t, features, times = observation.t / self._time_scale, observation.features, self._times
        if features is None:
            return False
        if features.channels[-1:] != HAND_CHANNELS[-1:]:
            raise ProfileError('the recognizer finger_count needs front_end = "uwb" under [sensor]')
        if times and (t - times[-1]) * self._time_scale > MAX_GAP_S:
            times.clear()
            self._rows.clear()
        values = features.values[-len(HAND_CHANNELS) :]
        times.append(t)
        self._rows.append(values[1:])
        while len(times) > 2 and t - times[1] >= IMAGE_S * (1 + MAX_RATE_MISMATCH):
            times.popleft()
            self._rows.popleft()
        if values[0]:
            self._last_motion_t = t
        if t < self._next_image_t or t - times[0] < MIN_HISTORY_S or t - self._last_motion_t > MAX_IDLE_S:
            return False
        self._next_image_t = t + HOP_S
        return True

    def create_image(self, scale_factor: float = 1.0) -> Image:
        rows = self._resample_columns(slice(len(RANGE_M)), scale_factor)
        return normalize_image(rows, find_hand_bin(rows) + HAND_BIN_OFFSETS)

    def resample_echoes(self) -> tuple[Echoes, Echoes]:
        """Return the image's rows at all ranges: the moving echo, and the foreground (the echo minus the room's)."""
        return self._resample_columns(slice(len(RANGE_M))), self._resample_columns(slice(len(RANGE_M), None))

    def _resample_columns(self, columns: slice, scale_factor: float = 1.0) -> Echoes:
        times = np.array(self._times)
        # A finger's phase changes quickly, so interpolation blurs it. If the rates are similar, each frame becomes a
        # row.
        rate_ratio = ROW_S / max(median((times[1:] - times[:-1]).tolist()), 1e-9)
        rate_ratio = rate_ratio if abs(rate_ratio - 1) < MAX_RATE_MISMATCH else 1.0
        return resample_frames(scale_factor * rate_ratio * times, np.array(self._rows).view(np.complex128)[:, columns])
