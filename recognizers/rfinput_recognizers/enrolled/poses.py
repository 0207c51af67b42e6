"""Spots static poses: shapes of the fingers that are held for a moment.

MOVING --the hand is still for HOLD_S, in an enrolled shape--> POSING (the pose is reported)
POSING --`HeldPose` ends, which also releases the pose's key--> MOVING
any --another gesture ends--> HOLDING --the hand moves on--> MOVING
"""

from collections import deque
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from math import log
from typing import NamedTuple

import numpy as np

from rfinput.held_pose import HeldPose
from rfinput.observations import Observation
from rfinput_recognizers.detector.frames import AGE, CONTACT_COUNT, FRAME_S, MAX_CONTACT_COUNT, OFFSETS
from rfinput_recognizers.dsp.sensitivity import compute_log_offset
from rfinput_recognizers.enrolled.detection import Detection
from rfinput_recognizers.enrolled.hand_takes import Array, HandTake, compute_gaps_m, compute_travel_m

HOLD_S = 0.6
HOLD_FRAMES = round(HOLD_S / FRAME_S)
# A shorter movement is a tracker glitch.
RELEASE_FRAMES = 4
# A still hand's fingertips stay this near their mean, as an RMS distance. Beyond the second one it has moved on.
MAX_STILL_M, MIN_RELEASE_M = 0.008, 0.04
# One person's repetitions of a pose differ by up to about this; raising one more finger changes it by about 2.5 cm.
MAX_DISTANCE_M = 0.02
# The hand's orientation counts for less than its shape, since it depends on where the hand is.
ORIENTATION_WEIGHT = 0.35
MAX_BACKGROUND_SHAPE_COUNT = 2000


class State(Enum):
    MOVING = auto()
    POSING = auto()
    HOLDING = auto()


def describe_shapes(frames: Array) -> Array:
    """Distances between the descriptions are in metres. Another number of contacts is a metre away."""
    offsets, gaps_m = frames[:, OFFSETS], compute_gaps_m(frames[:, OFFSETS])
    orientation = ORIENTATION_WEIGHT * offsets / MAX_CONTACT_COUNT**0.5
    return np.hstack([gaps_m / gaps_m.shape[1] ** 0.5, orientation, frames[:, CONTACT_COUNT, None]])


def average_windows(frames: Array) -> tuple[Array, Array]:
    """Return the mean of each window of `HOLD_FRAMES`, and the RMS distance from it."""
    windows = frames[: len(frames) // HOLD_FRAMES * HOLD_FRAMES].reshape(-1, HOLD_FRAMES, frames.shape[1])
    means = windows.mean(axis=1)
    return means, np.sqrt(np.square(compute_travel_m(windows - means[:, None])).mean(axis=1))


class PoseShapes(NamedTuple):
    names: list[str]
    shapes: Array
    """One for each of `names`, in which a pose occurs once for each window of its takes."""
    rest_shapes: Array
    """Those in which the hand rests in the background."""
    max_still_m: float


def fit_pose_shapes(poses: Mapping[str, Sequence[HandTake]], background: Sequence[Array]) -> PoseShapes:
    holds = [
        (name, average_windows(take.frames[take.stroke_end : take.hold_end]))
        for name, takes in poses.items()
        for take in takes
        if take.is_pose
    ]
    names = [name for name, (means, _) in holds for _ in means]
    shapes = describe_shapes(np.concatenate([means for _, (means, _) in holds]))
    # A noisy tracker's holds are less still.
    max_still_m = max(MAX_STILL_M, 2 * float(np.median(np.concatenate([rms for _, (_, rms) in holds]))))
    rests = [means[rms < max_still_m] for means, rms in map(average_windows, background)]
    rest_frames = np.concatenate([holds[0][1][0][:0], *rests])
    rest_shapes = describe_shapes(rest_frames[:: len(rest_frames) // MAX_BACKGROUND_SHAPE_COUNT + 1])
    return PoseShapes(names, shapes, rest_shapes, max_still_m)


class PoseSpotter:
    def __init__(self, poses: PoseShapes, sensitivities: Mapping[str, float]) -> None:
        self._names, self._shapes, self._rest_shapes, self._max_still_m = poses
        self._log_offsets = {name: compute_log_offset(sensitivities, name) for name in poses.names}
        self.reset()

    def reset(self) -> None:
        self._window: deque[Array] = deque(maxlen=HOLD_FRAMES)
        self._state = State.MOVING
        self._held_pose: HeldPose | None = None
        self._held_frame: Array = np.zeros(0)
        self._released_count = 0

    def update_held_pose(self, observation: Observation) -> None:
        if self._state is State.POSING and self._held_pose and self._held_pose.has_ended(observation):
            self.reset()

    def mark_gesture_end(self) -> None:
        if self._window:
            self._state, self._held_frame = State.HOLDING, self._window[-1]

    def update(self, t: float, frame: Array, observation: Observation) -> Detection | None:
        """`observation` is the one that completed `frame`."""
        if frame[AGE] > HOLD_S / 2:
            self.reset()
            return None
        self._window.append(frame)
        if self._state is State.POSING:
            return None
        if self._state is State.HOLDING:
            has_moved = compute_travel_m(frame - self._held_frame) > MIN_RELEASE_M
            self._released_count = self._released_count + 1 if has_moved else 0
            if self._released_count >= RELEASE_FRAMES:
                self.reset()
            return None
        # The cheap test comes first, since a hand is seldom still.
        if len(self._window) < HOLD_FRAMES or compute_travel_m(frame - self._window[0]) > 3.5 * self._max_still_m:
            return None
        means, (rms_m,) = average_windows(np.array(self._window))
        if rms_m > self._max_still_m:
            return None
        name, excess = self._match_shape(means)
        if excess >= 0:
            return None
        self._state, self._held_pose = State.POSING, HeldPose(name, observation)
        return Detection(name, t - HOLD_S, t, excess, is_pose=True)

    def _match_shape(self, frames: Array) -> tuple[str, float]:
        """Return the pose nearest to the mean of `frames`, and the log of its distance over the limit."""
        shape = describe_shapes(frames.mean(axis=0, keepdims=True))
        distances_m = np.linalg.norm(self._shapes - shape, axis=1)
        name = self._names[distances_m.argmin()]
        rest_distance_m = np.linalg.norm(self._rest_shapes - shape, axis=1).min(initial=1)
        # A shape in which the hand rests in the background is no pose.
        limit_m = min(MAX_DISTANCE_M, rest_distance_m)
        return name, log((distances_m.min() + 1e-5) / (limit_m + 1e-5)) - self._log_offsets[name]
