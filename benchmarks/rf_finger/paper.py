"""The stages of RF-finger (Wang et al., INFOCOM 2018), section V, on one take that begins and ends with the hand down.

The paper assumes one frequency and clean reads, so rfinput's tag cleaning runs first. Parameters that the paper does
not specify minimize the trace error on the development subjects.
"""

from dataclasses import dataclass

import numpy as np
from filterpy.common import Q_discrete_white_noise, kinematic_kf
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter1d
from scipy.signal import find_peaks

from rfinput.samples import Floats, TagRead
from rfinput_recognizers.channels.tag_array import compute_tag_positions
from rfinput_recognizers.tag_cleaning.baseline import POLYNOMIAL_TERM_COUNT
from rfinput_recognizers.tag_cleaning.cleaner import TagCleaner
from training.tag_array.sessions import SimulatedRoom

BASELINE_DURATION_S = 0.5
SMOOTHING_S, VARIANCE_WINDOW_S = 0.23, 0.25
MIN_PEAK_FRACTION, PEAK_MARGIN_S = 0.15, 0.15
GRID_M, HEIGHT_M = 0.01, 0.02
NEIGHBOR_COUNT, GATE_M_S = 5, 1.5
ACCELERATION_M_S2, LOCATION_NOISE_M = 3.0, 0.01


@dataclass(frozen=True)
class InventoryRounds:
    t: Floats
    phase_rad: Floats
    """Shape (rounds, tags)."""
    rssi_dbm: Floats

    @property
    def step_s(self) -> float:
        return float(self.t[1] - self.t[0])


def resample_reads(room: SimulatedRoom, reads: list[TagRead]) -> InventoryRounds:
    """Equation 8 and the moving average."""
    cleaner = TagCleaner(room.baseline, worn=False)
    t, link, phase, gain, *_ = np.array([clean for read in reads if (clean := cleaner.clean_read(read))]).T
    step_s = len(room.scene.epcs) / room.radio.conditions.reads_per_s
    times = np.arange(t[0], t[-1], step_s)
    columns = []
    for epc in room.scene.epcs:
        is_link = link == cleaner.links.index((epc, 1))
        level_dbm = room.baseline.curves[epc, 1][POLYNOMIAL_TERM_COUNT]
        columns.append(
            [np.interp(times, t[is_link], phase[is_link]), level_dbm + np.interp(times, t[is_link], gain[is_link])]
        )
    smoothed = uniform_filter1d(np.array(columns), 2 * int(SMOOTHING_S / step_s / 2 + 0.25) + 1, axis=2)
    return InventoryRounds(times, smoothed[:, 0].T, smoothed[:, 1].T)


def find_active_slice(signal: InventoryRounds) -> slice:
    """The rounds between the first and last peak of the maximum phase variance: the hand's approach and withdrawal."""
    window = max(round(VARIANCE_WINDOW_S / signal.step_s), 2)
    variance = sliding_window_view(signal.phase_rad, window, axis=0).var(axis=2).max(axis=1)
    peaks = find_peaks(variance, MIN_PEAK_FRACTION * variance.max())[0] + window // 2
    margin = round(PEAK_MARGIN_S / signal.step_s)
    if len(peaks) < 2 or peaks[-1] - peaks[0] < 2 * margin + 2:
        active_indices = np.flatnonzero(variance >= MIN_PEAK_FRACTION * variance.max()) + window // 2
        return slice(max(active_indices[0] - 1, 0), active_indices[-1] + 2)
    return slice(peaks[0] + margin, peaks[-1] - margin + 1)


def create_grid_m(room: SimulatedRoom) -> np.ndarray:
    """Return the centres of the 1 cm grid cells as complex numbers, bottom row first."""
    half = room.sheet.half_size_m
    x, y = (np.arange(GRID_M / 2 - size, size, GRID_M) for size in (half.real, half.imag))
    return x + 1j * y[:, None]


def compute_likelihood_maps(room: SimulatedRoom, signal: InventoryRounds, active_slice: slice) -> Floats:
    """Equations 2, 3, 7 and 9: the reflection's measured power, correlated with that of a finger over each cell."""
    actual = np.sqrt(10 ** (signal.rssi_dbm / 10 - 3)) * np.exp(1j * signal.phase_rad)
    measured = np.abs(actual[active_slice] - actual[signal.t < signal.t[0] + BASELINE_DURATION_S].mean(axis=0)) ** 2
    x, y, _ = compute_tag_positions(room.sheet.rows, room.sheet.columns).reshape(3, -1) * room.sheet.pitch_m
    expected = 1 / (np.abs(create_grid_m(room)[..., None] - (x + 1j * y)) ** 2 + HEIGHT_M**2) ** 2
    return np.einsum("rcn,tn->trc", _standardize_rows(expected), _standardize_rows(measured)) / (len(x) - 1)


def estimate_trace_m(room: SimulatedRoom, maps: Floats, step_s: float) -> Floats:
    """Equations 10 and 11: average the most likely cells near the last position, then Kalman-filter. Rows: x, y."""
    cells = create_grid_m(room).ravel()
    kalman = kinematic_kf(2, 1, step_s, dim_z=2, order_by_dim=False)
    kalman.Q = Q_discrete_white_noise(2, step_s, ACCELERATION_M_S2**2, 2, order_by_dim=False)
    kalman.H, kalman.R = np.eye(2, 4), np.eye(2) * LOCATION_NOISE_M**2
    position, trace = None, []
    for likelihood in maps.reshape(len(maps), -1):
        gated_indices = np.flatnonzero(np.abs(cells - position) < GATE_M_S * step_s) if trace else np.arange(len(cells))
        top_indices = gated_indices[np.argsort(-likelihood[gated_indices])[:NEIGHBOR_COUNT]]
        position = np.average(cells[top_indices], weights=likelihood[top_indices].clip(1e-6))
        if trace:
            kalman.predict()
        kalman.update(np.array([position.real, position.imag]))
        trace.append(kalman.x[:2, 0].copy())
    return np.array(trace)


def average_thirds(maps: Floats) -> Floats:
    """Equation 12, with means instead of sums so that the result is independent of the gesture's speed."""
    return np.array([third.mean(axis=0) for third in np.array_split(np.repeat(maps, 3, axis=0), 3)])


def _standardize_rows(values: Floats) -> Floats:
    return (values - values.mean(axis=-1, keepdims=True)) / values.std(axis=-1, ddof=1, keepdims=True)
