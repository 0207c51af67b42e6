"""Hand paths with ground truth, and pointer quality metrics. Positions are complex: x + iy in metres."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rfinput.actions import Move
from rfinput.contracts import RecognizerSetup
from rfinput.observations import Observation
from rfinput.samples import Contact
from rfinput.settings import Settings
from rfinput_recognizers.pointer.recognizer import Pointer
from tests.support.finger_motion import ease_minimum_jerk
from training.people import RecordedSubject

Positions = NDArray[np.complex128]

GAIN_PX_PER_M = 4000.0
LEAD_IN_S = 2.0
# Length in metres and duration in seconds; their mean speeds are 60, 10 and 2 cm/s.
REACHES = {"fast": (0.3, 0.5), "medium": (0.08, 0.8), "slow": (0.04, 2.0)}
SMALL_MOVE_LENGTHS_M = (0.002, 0.004, 0.008)


@dataclass(frozen=True)
class HandPath:
    t: NDArray[np.float64]
    true_m: Positions
    measured_m: Positions
    reach_end_times: NDArray[np.float64]


CursorFilter = Callable[[HandPath], Positions]
"""Maps each measured position to a cursor position."""


def _create_noisy_path(
    t: NDArray[np.float64], true_m: Positions, noise_m: float, seed: int, reach_end_times: list[float]
) -> HandPath:
    noise = np.random.default_rng(seed).normal(0, noise_m, (len(t), 2))
    return HandPath(t, true_m, true_m + noise @ [1, 1j], np.array(reach_end_times))


def generate_reaches(
    length_m: float, duration_s: float, rest_s: float, reach_count: int, rate_hz: float, noise_m: float, seed: int
) -> HandPath:
    """Minimum-jerk reaches in random directions, each followed by a rest."""
    start_times = LEAD_IN_S + np.arange(reach_count) * (duration_s + rest_s)
    t = np.arange(0, start_times[-1] + duration_s + rest_s, 1 / rate_hz)
    displacements_m = length_m * np.exp(2j * np.pi * np.random.default_rng([seed, 1]).random(reach_count))
    true_m = ease_minimum_jerk(np.clip((t[:, None] - start_times) / duration_s, 0, 1)) @ displacements_m
    return _create_noisy_path(t, true_m, noise_m, seed, list(start_times + duration_s))


def load_recorded_path(
    person: RecordedSubject, duration_s: float, rate_hz: float, noise_m: float, seed: int
) -> HandPath:
    """Resample a recording and add noise. Use the last continuous recording, or else the takes joined by rests."""
    times, positions = [np.array([0.0])], [np.array([0j])]
    for index in person.continuous_indices[-1:] or dict.fromkeys(
        segment.recording_index for segment in person.segments
    ):
        frames = person.get_recording(index)
        path = np.array([complex(frame.contacts[0].x, frame.contacts[0].y) for frame in frames])
        pause_s = LEAD_IN_S if len(times) == 1 else 0.5
        times.append(np.array([frame.t - frames[0].t for frame in frames]) + times[-1][-1] + pause_s)
        positions.append(path - path[0] + positions[-1][-1])
        if times[-1][-1] > duration_s:
            break
    t = np.arange(0, min(duration_s, times[-1][-1]), 1 / rate_hz)
    return _create_noisy_path(t, np.interp(t, np.concatenate(times), np.concatenate(positions)), noise_m, seed, [])


def remove_offset(path: HandPath, cursor: Positions) -> Positions:
    """Subtract the mean error from `cursor`, because a relative pointer has an arbitrary origin."""
    return cursor - np.mean(cursor - path.true_m)


def _compute_rms(values: Positions) -> float:
    return float(np.sqrt(np.mean(np.abs(values) ** 2)))


def measure_jitter_px(path: HandPath, cursor: Positions, rest_s: float) -> float:
    """RMS distance of the cursor from its mean position, from 0.5 s into each rest to its end."""
    rest_segments = [cursor[(path.t >= end_t + 0.5) & (path.t < end_t + rest_s)] for end_t in path.reach_end_times]
    return _compute_rms(np.concatenate([segment - segment.mean() for segment in rest_segments])) * GAIN_PX_PER_M


def measure_endpoint_error_px(path: HandPath, cursor: Positions, delay_s: float) -> float:
    """RMS distance from the cursor to the true position, `delay_s` after each reach."""
    return _compute_rms((cursor - path.true_m)[np.searchsorted(path.t, path.reach_end_times + delay_s)]) * GAIN_PX_PER_M


def _compute_motion_mask(path: HandPath) -> NDArray[np.bool_]:
    return np.abs(np.gradient(path.true_m, path.t)) > 0.002


def measure_lag_ms(path: HandPath, cursor: Positions) -> float:
    """The delay of the true path that minimizes the cursor's RMS error while the hand moves."""
    is_moving = _compute_motion_mask(path)
    delays_ms = np.r_[-20:60, 60:1000:10]
    rms_errors = [
        _compute_rms(cursor[is_moving] - np.interp(path.t[is_moving] - ms / 1000, path.t, path.true_m))
        for ms in delays_ms
    ]
    return float(delays_ms[np.argmin(rms_errors)])


def measure_tracking_error_px(path: HandPath, cursor: Positions) -> float:
    """RMS distance from the cursor to the true position while the hand moves. It includes lag and noise."""
    return _compute_rms((cursor - path.true_m)[_compute_motion_mask(path)]) * GAIN_PX_PER_M


def compute_cursor_path(path: HandPath) -> Positions:
    """Run the whole `Pointer` recognizer, which has to estimate the noise level itself."""
    pointer = Pointer(RecognizerSetup(Settings({"gain_px_per_m": GAIN_PX_PER_M})))
    steps = []
    for t, position in zip(path.t.tolist(), path.measured_m.tolist(), strict=True):
        events = pointer.update(Observation(t, (Contact(0, position.real, position.imag, 0.0),)))
        steps.append(sum(complex(move.dx_px, -move.dy_px) for move in events if isinstance(move, Move)))
    return remove_offset(path, np.cumsum(steps) / GAIN_PX_PER_M)
