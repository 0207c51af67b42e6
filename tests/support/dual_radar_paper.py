"""The dual-radar paper's pipeline from raw ADC samples to a digit image, as a baseline.

Parameters that the paper does not specify were tuned for its accuracy on the development writers.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.fft import fft
from scipy.ndimage import median_filter, uniform_filter1d

from rfinput.samples import AdcFrame, Floats

ACCUMULATED_CHIRPS = 50
PEAK_WINDOW = 5
IMAGE_SIZE_PX = 28
HIGH_THRESHOLD_S, LOW_THRESHOLD_S = 2.0, 0.4
# Not specified by the paper.
FFT_PADDING_FACTOR = 8
BANDS_M = ((0.35, 0.75), (0.35, 0.68))
DBSCAN_RADII = np.arange(0.025, 0.2, 0.0125)
SMOOTHING_WINDOW_COLUMNS = 15
ALPHA_M = 0.003


class Column(NamedTuple):
    """One frame's column of the range-time and velocity-time matrices."""

    t: float
    range_profile: NDArray[np.float32]
    doppler_profile: NDArray[np.float32]


class RadarProcessor:
    """Processes one radar's frames. The clutter filter is a band-pass, plus mean subtraction if `removes_mean`."""

    def __init__(self, frame: AdcFrame, *, removes_mean: bool) -> None:
        self._removes_mean = removes_mean
        sample_count = frame.iq.shape[2]
        step_m = frame.range_bin_m / FFT_PADDING_FACTOR
        # Selecting these bins is the band-pass filter, which removes antenna coupling and room clutter.
        bins = np.arange(*(round(edge_m / step_m) for edge_m in BANDS_M[frame.radar]))
        self.ranges_m = bins * step_m
        dft_basis = np.exp(-2j * np.pi * np.outer(np.arange(sample_count), bins) / (FFT_PADDING_FACTOR * sample_count))
        self._range_dft = (np.hamming(sample_count)[:, None] * dft_basis).astype(np.complex64)
        self._window = np.hamming(len(frame.iq)).astype(np.float32)[:, None]
        self.columns: list[Column] = []

    def add_frame(self, frame: AdcFrame) -> None:
        chirp_count, antenna_count, sample_count, _ = frame.iq.shape
        echo = frame.iq.astype(np.float32).view(np.complex64).reshape(-1, sample_count) @ self._range_dft
        echo = echo.reshape(chirp_count, antenna_count, -1)
        if self._removes_mean:
            echo -= echo.mean(axis=0)
        accumulated_count = chirp_count // ACCUMULATED_CHIRPS * ACCUMULATED_CHIRPS
        range_profile = np.abs(echo[:accumulated_count]).reshape(accumulated_count * antenna_count, -1).mean(axis=0)
        doppler = np.abs(fft(echo[:, :, range_profile.argmax()] * self._window, axis=0)).sum(axis=1)
        self.columns.append(Column(frame.t, range_profile, doppler))

    def extract_interval(self, start: float, end: float) -> tuple[Floats, Floats, Floats]:
        """Return the times, the distances after peak search and CDBSCAN, and the velocity-time matrix."""
        times, range_time, velocity_time = map(
            np.array, zip(*(c for c in self.columns if start <= c.t <= end), strict=True)
        )
        peaks_m = self.ranges_m[uniform_filter1d(range_time, PEAK_WINDOW, axis=1).argmax(axis=1)]
        is_inlier = run_cdbscan(peaks_m)
        distances_m = np.interp(times, times[is_inlier], peaks_m[is_inlier])
        return times, uniform_filter1d(distances_m, SMOOTHING_WINDOW_COLUMNS, mode="nearest"), velocity_time


def run_cdbscan(distances_m: Floats) -> NDArray[np.bool_]:
    """Return the mask of the largest cluster, at the radius where DBSCAN and a median filter agree best on outliers."""
    window = max(len(distances_m) // 10, 3)
    deviations = np.abs(distances_m - median_filter(distances_m, window, mode="nearest"))
    is_median_inlier = deviations <= 3 * 1.4826 * median_filter(deviations, window, mode="nearest") + 0.012
    # With a minimum cluster size of 2, DBSCAN is equivalent to single linkage.
    tree = linkage(np.column_stack([np.linspace(0, 1, len(distances_m)), distances_m]), "single")
    clusterings = (fcluster(tree, radius, "distance") for radius in DBSCAN_RADII)
    largest_clusters = [labels == np.bincount(labels).argmax() for labels in clusterings]
    return min(largest_clusters, key=lambda is_inlier: np.count_nonzero(is_inlier != is_median_inlier))


class Trajectory(NamedTuple):
    times: Floats
    points_m: Floats
    velocity: Floats


def compute_trajectory(
    processors: list[RadarProcessor], radar_positions: list[complex], start: float, end: float
) -> Trajectory:
    """The paper's distance approximation: each radar's range is used as the coordinate along its beam."""
    (times, front_m, front), (side_times, side_m, side) = (
        processor.extract_interval(start, end) for processor in processors
    )
    x = -np.sign(radar_positions[1].real) * np.interp(times, side_times, side_m)
    y = -np.sign(radar_positions[0].imag) * front_m
    energies = [np.square(matrix - matrix.mean(axis=0)).mean(axis=1) for matrix in (front, side)]
    return Trajectory(times, np.column_stack([x, y]), energies[0] + np.interp(times, side_times, energies[1]))


def find_segments(path: Trajectory) -> list[tuple[float, float]]:
    """The paper's twice-difference segmentation. A segment is detected `HIGH_THRESHOLD_S` after its end."""
    motion_times = path.times[1:][(np.abs(np.diff(path.points_m, axis=0)) > ALPHA_M).any(axis=1)]
    runs = np.split(motion_times, np.flatnonzero(np.diff(motion_times) > HIGH_THRESHOLD_S) + 1)
    return [(run[0], run[-1]) for run in runs if len(run) and run[-1] - run[0] > LOW_THRESHOLD_S]


def render_image(path: Trajectory) -> NDArray[np.float32]:
    """Return an RGB image (channel, row, column). The colour goes from blue to red as the velocity increases."""
    query_points = np.linspace(0, len(path.times) - 1, 8 * len(path.times))
    x, y, velocity = (
        np.interp(query_points, np.arange(len(path.times)), row) for row in (*path.points_m.T, path.velocity)
    )
    side_m = max(np.ptp(x), np.ptp(y), 1e-3)
    columns, rows = (
        np.rint(((coordinates - (coordinates.min() + coordinates.max()) / 2) / side_m + 0.5) * (IMAGE_SIZE_PX - 3) + 1)
        for coordinates in (x, y)
    )
    level = velocity / max(velocity.max(), 1e-9)
    image = np.zeros((3, IMAGE_SIZE_PX, IMAGE_SIZE_PX), np.float32)
    image[:, rows.astype(int), columns.astype(int)] = (1.5 - np.abs(4 * level - [[3], [2], [1]])).clip(0, 1)
    return image
