"""Scripted hand motions of the simulated subject, in the subject's coordinate frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from queue import SimpleQueue

import numpy as np

# Between two motions the hand waits, then moves to the next start position too slowly to be recognized as a gesture.
WAIT_S = 0.8
TRANSITION_SPEED_M_S = 0.12


@dataclass(frozen=True)
class Motion:
    name: str
    duration_s: float
    get_position_m: Callable[[float], complex]
    """Maps progress in [0, 1] to a position (real: right, imaginary: up) relative to the gesture space's centre."""


def _create_line(start: complex, end: complex) -> Callable[[float], complex]:
    return lambda progress: start + (end - start) * progress * (1 + 0.15j * (1 - progress))


def _create_circle(start: complex, revolutions: float) -> Callable[[float], complex]:
    return lambda progress: start * complex(np.exp(2j * np.pi * revolutions * progress))


def _compute_zigzag_position(progress: float) -> complex:
    return complex(np.interp(progress, [0, 0.3, 0.7, 1], [0.17j, 0.2 + 0.05j, -0.18 - 0.05j, 0.16 - 0.16j]))


GESTURE_MOTIONS = (
    Motion("swipe_left", 0.55, _create_line(0.2, -0.2)),
    Motion("circle_cw", 1.3, _create_circle(-0.19, -1)),
    Motion("swipe_right", 0.55, _create_line(-0.2, 0.2)),
    Motion("circle_ccw", 1.3, _create_circle(0.19, 1.25)),
    Motion("swipe_down", 0.5, _create_line(0.19j, -0.17j)),
    Motion("swipe_up", 0.5, _create_line(-0.17j, 0.17j)),
    Motion("zigzag", 1.3, _compute_zigzag_position),
)
CALIBRATION_MOTIONS = (
    Motion("rest", 1.0, lambda progress: 0),
    Motion("reach", 4.0, _create_circle(0.24, 2)),
)


class MotionScript:
    """A timeline that starts with `motions`. `request_motion` replaces what remains of it, from any thread."""

    def __init__(self, motions: Sequence[Motion] = GESTURE_MOTIONS) -> None:
        self._timeline = [(0.0, Motion("rest", 1, lambda progress: motions[0].get_position_m(0) if motions else 0))]
        self._requests: SimpleQueue[Motion] = SimpleQueue()
        self.duration_s = WAIT_S
        for motion in motions:
            self._append_motion(motion, self.duration_s, TRANSITION_SPEED_M_S)

    def request_motion(self, motion: Motion) -> None:
        self._requests.put(motion)

    def get_hand_position_m(self, t: float) -> complex:
        while not self._requests.empty():
            self._timeline = [entry for entry in self._timeline if entry[0] <= t][-1:]
            self._append_motion(self._requests.get(), t, speed_m_s=None)
        start_t, motion = next((entry for entry in reversed(self._timeline) if entry[0] <= t), self._timeline[0])
        normalized_time = min(max((t - start_t) / motion.duration_s, 0.0), 1.0)
        # Minimum-jerk profile, the standard model of arm movement.
        return motion.get_position_m(normalized_time**3 * (10 - 15 * normalized_time + 6 * normalized_time**2))

    def _append_motion(self, motion: Motion, t: float, speed_m_s: float | None) -> None:
        """Schedule `motion` after time `t`. With `speed_m_s=None` the hand jumps to its start, with no transition."""
        if speed_m_s:
            endpoints_m = self._timeline[-1][1].get_position_m(1), motion.get_position_m(0)
            transition_s = abs(endpoints_m[1] - endpoints_m[0]) / speed_m_s + 0.2
            self._timeline.append((t, Motion("transition", transition_s, _create_line(*endpoints_m))))
            t += self._timeline[-1][1].duration_s
        self._timeline.append((t, Motion("ready", 1, lambda progress: motion.get_position_m(0))))
        self._timeline.append((t + WAIT_S / 2, motion))
        self.duration_s = t + WAIT_S / 2 + motion.duration_s + WAIT_S
