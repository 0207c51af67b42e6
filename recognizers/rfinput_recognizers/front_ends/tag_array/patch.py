"""Crops the last second of frames around the hand, and removes the phase and the scale of the reflection.

The model sees only this patch, so it is independent of the sheet's size and nearly so of the law of reflection.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rfinput_recognizers.channels.tag_array import compute_tag_positions

Float32Array = NDArray[np.float32]

PATCH_SIDE = 7
# The image is averaged over these ranges of age, in frames. The differences between the averages cancel the static
# reflection of the palm, which hides fingertips at 3 cm in a single image.
_AGE_RANGES = ((0, 1), (2, 7), (7, 14), (14, 24))
WINDOW_FRAME_COUNT = _AGE_RANGES[-1][1]
PLANE_COUNT = len(_AGE_RANGES) + 1
"""The image, the differences between its averages, and its change at the newest reads."""
SIGNAL_SIZE = PLANE_COUNT * (PATCH_SIDE**2 + 1)
"""Each plane minus its mean, then the means."""
CONTEXT_SIZE = 2 * PATCH_SIDE + PLANE_COUNT + 1
"""Whether each row and each column lies on the sheet, the log of each plane's scale, and the mean recency."""
PATCH_SIZE = 2 * SIGNAL_SIZE + CONTEXT_SIZE
"""The real part of the signal, its imaginary part, and the context."""
# The detail is a difference of two Gaussian blurs, in pitches. One removes read noise, the other the palm and the arm.
_NOISE_BLUR, _BACKGROUND_BLUR = 0.45, 1.5
# Tags with less than this fraction of the peak detail do not affect the centre of the patch.
_MIN_PEAK_FRACTION = 0.35
# About the noise of one read. Without it, an empty scene would be amplified to the level of a hand.
_SCALE_FLOOR = 0.02
_OFFSETS = np.arange(PATCH_SIDE) - PATCH_SIDE // 2


class PatchExtractor:
    def __init__(self, rows: int, columns: int) -> None:
        x, y, _ = compute_tag_positions(rows, columns).reshape(3, -1)
        squared_distances = (x[:, None] - x) ** 2 + (y[:, None] - y) ** 2
        narrow, wide = (np.exp(-squared_distances / (2 * blur**2)) for blur in (_NOISE_BLUR, _BACKGROUND_BLUR))
        self._detail_filter = (narrow / narrow.sum(axis=0) - wide / wide.sum(axis=0)).astype(np.complex64)
        row, column = np.divmod(np.arange(rows * columns), columns)
        self._grid, self._columns = np.column_stack([row, column]).astype(np.float32), columns
        # The following tables have a row for each tag that is nearest to the hand. A patch is never centred on the
        # edge of the sheet, so that it also covers a second finger far from it.
        row, column = row.clip(1, rows - 2), column.clip(1, columns - 2)
        self._centres = np.column_stack([x, y])[row * columns + column]
        patch_rows, patch_columns = row[:, None] + _OFFSETS, column[:, None] + _OFFSETS
        valid_rows, valid_columns = patch_rows.clip(0, rows - 1), patch_columns.clip(0, columns - 1)
        self._tag_indices = (valid_rows[:, :, None] * columns + valid_columns[:, None]).reshape(len(row), -1)
        self._masks = np.hstack([valid_rows == patch_rows, valid_columns == patch_columns]).astype(np.float32)
        ages = np.arange(WINDOW_FRAME_COUNT)[::-1]
        averages = np.array([((start <= ages) & (ages < stop)) / (stop - start) for start, stop in _AGE_RANGES])
        self._temporal_filter = np.vstack([averages[0], averages[:-1] - averages[1:]]).astype(np.float32)

    def extract_patches(self, frames: Float32Array) -> tuple[Float32Array, Float32Array]:
        """Return `PATCH_SIZE` values, and the x and y of their centre in pitches, for each window of `frames`.

        A window is `WINDOW_FRAME_COUNT` successive frames.
        """
        frames = frames.reshape(len(frames), 5, -1)
        windows = sliding_window_view((frames[:, :2] + frames[:, 2:4]).reshape(len(frames), -1), WINDOW_FRAME_COUNT, 0)
        frames = frames[WINDOW_FRAME_COUNT - 1 :]
        patch_count, recency = len(frames), frames[:, 4:]
        filtered = (self._temporal_filter @ windows.mT / 2).reshape(patch_count, PLANE_COUNT - 1, 2, -1)
        parts = np.hstack([filtered, ((frames[:, :2] - frames[:, 2:4]) * recency)[:, None]])
        planes = parts[:, :, 0] + 1j * parts[:, :, 1]
        detail = planes[:, 0] @ self._detail_filter
        magnitude = np.abs(detail)
        weights = np.maximum(magnitude - _MIN_PEAK_FRACTION * magnitude.max(axis=1, keepdims=True), 1e-9)
        row, column = np.rint(weights @ self._grid / weights.sum(axis=1, keepdims=True)).astype(np.intp).T
        nearest_tag = row * self._columns + column
        plane_offsets = planes.shape[2] * np.arange(patch_count * PLANE_COUNT).reshape(-1, PLANE_COUNT, 1)
        planes = planes.take(plane_offsets + self._tag_indices[nearest_tag, None])
        means = planes.sum(axis=2) / PATCH_SIDE**2
        planes -= means[..., None]
        scales = np.sqrt(np.vecdot(planes, planes).real / PATCH_SIDE**2 + _SCALE_FLOOR**2)
        # The sum is dominated by the peaks, so this rotation makes a fingertip's reflection real and positive.
        reference = np.vecdot(detail, magnitude**2)[:, None]
        factors = reference / ((np.abs(reference) + 1e-12) * scales)
        signal = np.hstack([(planes * factors[..., None]).reshape(patch_count, -1), means * factors / 2])
        context = (self._masks[nearest_tag], np.log(scales / _SCALE_FLOOR), recency.sum(axis=2) / recency.shape[2])
        return np.hstack([signal.real, signal.imag, *context]), self._centres[nearest_tag]
