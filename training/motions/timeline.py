"""Builds a sequence of hand states from overlapping submovements, with the labels of its gestures."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from rfinput.samples import Floats
from training.motions.hand_model import FINGERS, POSES, STATE_SIZE

RATE_HZ = 50
# Room for the last action, which may run past the requested duration.
OVERRUN_S = 25


class Label(NamedTuple):
    name: str
    start_t: float
    end_t: float
    is_optional: bool = False
    """If so, reporting the gesture is neither required nor penalised."""
    confirmed_t: float = 0.0
    """If later than `end_t`: when the hold, or the stop after the return stroke, has removed any doubt."""


@dataclass(frozen=True)
class Subject:
    """What stays the same throughout one sequence."""

    contact_count: int
    is_articulated: bool
    activity: float
    """From 0, a hand that rests between gestures, to 1, a hand that never does."""
    precision: float
    """From 0, for free movement with the whole arm, to 1, for the exact strokes of a machine."""
    faces_camera: bool = False
    """The hand is upright in front of a depth camera, instead of level above a sensor or below a headset."""


def sample_log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def generate_smooth_noise(random: Generator, count: int, columns: int, frequency_hz: float) -> Floats:
    """Gaussian noise of unit variance whose spectrum falls off above `frequency_hz`."""
    frequencies = np.fft.rfftfreq(count + RATE_HZ, 1 / RATE_HZ)
    gains = np.exp(-0.5 * (frequencies / frequency_hz) ** 2)
    spectrum = (random.normal(size=(len(gains), columns, 2)) @ (1, 1j)) * gains[:, None]
    return np.fft.irfft(spectrum, count + RATE_HZ, axis=0)[:count] * (count + RATE_HZ) / (2 * np.linalg.norm(gains))


class Timeline:
    def __init__(self, random: Generator, subject: Subject, home: Floats, duration_s: float) -> None:
        self.random, self.subject, self.home = random, subject, home
        self.t = 0.0
        """When the next submovement starts."""
        self._initial_state, self.target = home.copy(), home.copy()
        """The state once all submovements so far have ended."""
        self.labels: list[Label] = []
        self.absences: list[tuple[float, float]] = []
        self._steps = np.zeros((round((duration_s + OVERRUN_S) * RATE_HZ), STATE_SIZE))

    def create_progress(self, duration_s: float) -> Floats:
        """A random velocity profile, integrated from 0 to 1."""
        time = np.linspace(0, 1, max(round(duration_s * RATE_HZ), 2) + 1)
        if self.random.random() < 0.25 * self.subject.precision:
            return time
        time = time ** np.exp(self.random.normal(0, 0.25 * (1 - self.subject.precision)))
        smoothness = self.random.random()
        return smoothness * time**3 * (10 - 15 * time + 6 * time**2) + (1 - smoothness) * time**2 * (3 - 2 * time)

    def add_path(self, path: Floats, delay_s: float = 0.0) -> None:
        """Superimpose changes of state, sampled at RATE_HZ from `t + delay_s`. Time does not advance."""
        start = max(round((self.t + delay_s) * RATE_HZ), 0) + 1
        steps = self._steps[start : start + len(path) - 1]
        steps += np.diff(path, axis=0)[: len(steps)]
        self.target += path[-1] - path[0]

    def add_move(self, change: Floats, duration_s: float, delay_s: float = 0.0, bulge: Floats | None = None) -> None:
        """`bulge` is the deviation from the straight path, half way along it."""
        progress = self.create_progress(duration_s)[:, None]
        self.add_path(progress * change + (0 if bulge is None else 4 * progress * (1 - progress) * bulge), delay_s)

    def add_pose(self, name: str, duration_s: float, delay_s: float = 0.0, error: float = 0.06) -> None:
        self.add_fingers(np.array(POSES[name]), duration_s, delay_s, error)

    def add_fingers(self, joints: Floats, duration_s: float, delay_s: float = 0.0, error: float = 0.06) -> None:
        change = np.zeros(STATE_SIZE)
        change[FINGERS] = joints + self.random.normal(0, error, len(joints)) - self.target[FINGERS]
        self.add_move(change, duration_s, delay_s)

    def add_oscillation(self, path: Floats) -> None:
        """Superimpose `path`, faded in and out so that it leaves no net change."""
        time_s = np.arange(len(path)) / RATE_HZ
        fade = np.minimum(time_s / self.random.uniform(0.15, 0.7), time_s[::-1] / self.random.uniform(0.15, 0.7))
        self.add_path(path * (np.sin(np.pi / 2 * fade.clip(0, 1)) ** 2)[:, None])

    def compute_states(self, duration_s: float) -> Floats:
        states = self._initial_state + np.cumsum(self._steps[: round(duration_s * RATE_HZ) + 1], axis=0)
        inertia_frames = 1.5 * (1 - self.subject.precision) * self.random.random()
        return gaussian_filter1d(states, inertia_frames + 0.01, axis=0, mode="nearest")
