"""Synthetic motions in front of a UWB radar, randomized per subject and per repetition."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rfinput.samples import Floats
from rfinput_backends.simulators.uwb.body import Pose

COUNT_GESTURES = ("one_finger", "two_fingers", "three_fingers", "four_fingers", "five_fingers")
HAND_DISTRACTORS = ("hold", "wave", "reach", "jerk", "fidget", "fold", "type")
BODY_DISTRACTORS = ("rest", "nod", "lean")
INDEX_FIRST, THUMB_FIRST = (1, 2, 3, 4, 0), (0, 1, 2, 3, 4)
# Coupling matrix: extending a finger partly extends its neighbors. The ring finger is coupled most strongly.
_FINGER_COUPLING = np.array([[0, 1, 0, 0, 0], [1, 0, 2, 1, 0], [0, 3, 0, 4, 1], [0, 1, 3, 0, 3], [0, 0, 1, 4, 0]]) / 25


class SmoothNoise:
    """A sum of five random sinusoids between `low_hz` and `high_hz`, with one output column per element of `rms`."""

    def __init__(self, random: np.random.Generator, rms: ArrayLike, low_hz: float, high_hz: float) -> None:
        shape = (5, np.size(rms))
        self._amplitude = np.asarray(rms) * np.sqrt(2 / 5)
        self._angular_frequency = 2 * np.pi * random.uniform(low_hz, high_hz, shape)
        self._phase = random.uniform(0, 7, shape)

    def __call__(self, t: Floats) -> Floats:
        angle = self._angular_frequency[..., None] * t + self._phase[..., None]
        return np.asarray(self._amplitude * np.sin(angle, dtype=np.float32).sum(0).T)


class Posture(NamedTuple):
    """The position, orientation and finger shape of the raised hand."""

    position_m: Floats
    rotation_rad: Floats
    extended_curl: Floats
    folded_curl: Floats
    """The curl of each finger when it is extended, and when it is folded."""
    finger_coupling: Floats


@dataclass(frozen=True)
class UwbSubjectParameters:
    rotation_rad: Floats
    finger_order: tuple[int, ...]
    finger_interval_s: float
    """The delay between consecutive fingers. With 0 they extend simultaneously."""
    raise_duration_s: float
    tremor_scale: float
    chest_m: Floats
    distance_range_m: tuple[float, float] = (0.17, 0.42)
    wait_range_s: tuple[float, float] = (0.15, 0.6)
    """Bounds of the delay from the fist's arrival to the first finger's movement."""
    mean_posture: Posture | None = None
    """Set for a subject who rests their arm at a fixed position, and so repeats nearly the same posture."""
    posture_noise_scale: float = 0.25
    """Variation around `mean_posture` relative to an unsupported hand's. 0.25 is 2 cm laterally and 1.5 degrees RMS."""
    coupling_scale: float = 1.0
    """How far extending a finger moves its neighbors, relative to a typical hand."""

    @classmethod
    def draw_random(cls, random: np.random.Generator) -> UwbSubjectParameters:
        finger_interval_s = random.uniform(0.25, 0.48)
        return cls(
            rotation_rad=random.uniform(-1, 1, 3) * (0.35, 1.9, 0.35),
            finger_order=THUMB_FIRST if random.random() < 0.3 else INDEX_FIRST,
            finger_interval_s=finger_interval_s,
            raise_duration_s=random.uniform(0.17, min(finger_interval_s, 0.35)),
            tremor_scale=random.lognormal(0, 0.35),
            chest_m=random.uniform((-0.3, -0.25, 0.65), (0.3, 0.0, 1.0)),
        )

    def draw_posture(self, random: np.random.Generator) -> Posture:
        random_posture = Posture(
            position_m=random.uniform(*self.distance_range_m) * random.uniform((-0.25, -0.25, 1), (0.25, 0.15, 1)),
            rotation_rad=self.rotation_rad + random.normal(0, 0.1, 3),
            extended_curl=random.uniform(0, 0.15, 5),
            folded_curl=random.uniform(0.75, 1, 5),
            finger_coupling=_FINGER_COUPLING * self.coupling_scale * random.uniform(0.3, 1.5),
        )
        if self.mean_posture is None:
            return random_posture
        return Posture(
            *(
                mean + self.posture_noise_scale * (drawn - mean)
                for mean, drawn in zip(self.mean_posture, random_posture, strict=True)
            )
        )


@dataclass
class FingerTransition:
    """Some fingers extend or fold, once each, and displace the hand slightly. Each array has one row per finger."""

    name: str
    duration_s: Floats
    hand_offsets: Floats
    start_s: Floats
    """NaN for a finger that does not move."""
    direction: Floats
    """1 for a finger that extends, and -1 for one that folds."""
    is_simultaneous: bool = False

    @property
    def end_s(self) -> float:
        return float(np.nanmax(self.start_s + self.duration_s))

    def compute_progress(self, t: Floats) -> Floats:
        return compute_min_jerk_easing(np.nan_to_num((t[:, None] - self.start_s) / self.duration_s))


class UwbMotion:
    """The hand rises from the lap, is active from `start_s` to `end_s`, holds for `hold_s`, and returns."""

    def __init__(
        self, name: str, parameters: UwbSubjectParameters, random: np.random.Generator, hold_s: float = 1.0
    ) -> None:
        self.name, self._parameters, self._random, self.hold_s = name, parameters, random, hold_s
        self.travel_s = random.uniform(0.45, 0.8)
        self.start_s = self.travel_s + random.uniform(*parameters.wait_range_s)
        self.posture = parameters.draw_posture(random)
        self.rest_position_m = parameters.chest_m * (1, 0, 0.6) + (0.1, -0.55, 0)
        # Each 6-vector is the hand's translation and rotation in x, y, z, or the chest's and the head's translation.
        self._noise_scale = noise_scale = parameters.tremor_scale * np.repeat([0.001, 0.006], 3)
        self._sway = SmoothNoise(random, 2 * noise_scale, 0.1, 0.8)
        self._tremor = SmoothNoise(random, 0.06 * noise_scale, 7, 11)
        self._trunk_sway = SmoothNoise(random, [0.002] * 6, 0.15, 0.5)
        self._lean, self._initial_extension = np.zeros(3), np.zeros(5)
        self.transitions = [self._create_transition(name)]
        # In 25% of motions the hand arrives open and closes before `start_s`.
        self._close_start_s = self.start_s - random.uniform(0.55, 1.2) if random.random() < 0.25 else -1.0
        self._distractor_noise = SmoothNoise(random, np.zeros(17), 1, 1)
        """Offsets of the hand (6), chest and head (6) and finger curl (5) between `start_s` and `end_s`."""
        self.end_s = (
            self._schedule_count(self.start_s, parameters.finger_interval_s)
            if name in COUNT_GESTURES
            else self._schedule_distractor(random)
        )
        self._active_duration_s = self.end_s - self.start_s

    @property
    def duration_s(self) -> float:
        return self.end_s + self.hold_s + self.travel_s

    def append_transition(self, name: str, pause_s: float, finger_interval_s: float) -> UwbMotion:
        """After `pause_s`, append a "fold" of the extended fingers or, from a fist, the count gesture `name`."""
        self.transitions.append(self._create_transition(name))
        schedule = self._schedule_fold if name == "fold" else self._schedule_count
        self.end_s = schedule(self.end_s + pause_s, finger_interval_s)
        return self

    def append_shift(self, pause_s: float) -> UwbMotion:
        """After `pause_s`, move the hand by a few centimetres and degrees, without moving a finger."""
        transition, random = self._create_transition("shift"), self._random
        transition.duration_s[0] = random.uniform(0.3, 1.0)
        transition.hand_offsets[0] = random.normal(0, random.uniform(0.2, 1) * np.repeat([0.03, 0.15], 3))
        self.transitions.append(transition)
        self.end_s = self._schedule_fingers([0], 0, self.end_s + pause_s, 0)
        return self

    def _create_transition(self, name: str) -> FingerTransition:
        duration_s = self._parameters.raise_duration_s * self._random.lognormal(0, 0.12, 5)
        hand_offsets = self._noise_scale * self._random.normal(0, 1, (5, 6))
        return FingerTransition(name, duration_s, hand_offsets, np.full(5, np.nan), np.zeros(5))

    def _schedule_count(self, start_s: float, finger_interval_s: float) -> float:
        fingers = list(self._parameters.finger_order[: COUNT_GESTURES.index(self.transitions[-1].name) + 1])
        return self._schedule_fingers(fingers, 1, start_s, finger_interval_s)

    def _schedule_fold(self, start_s: float, finger_interval_s: float) -> float:
        extension = self._initial_extension + sum(transition.direction for transition in self.transitions)
        fingers = [finger for finger in self._parameters.finger_order[::-1] if extension[finger]]
        return self._schedule_fingers(fingers, -1, start_s, finger_interval_s)

    def _schedule_fingers(self, fingers: list[int], direction: int, start_s: float, finger_interval_s: float) -> float:
        transition, intervals_s = self.transitions[-1], finger_interval_s * self._random.lognormal(0, 0.1, len(fingers))
        transition.start_s[fingers] = (
            start_s + intervals_s.cumsum() - intervals_s[0] + self._random.normal(0, 0.012, len(fingers))
        )
        transition.direction[fingers] = direction
        transition.is_simultaneous = len(fingers) > 1 and not finger_interval_s
        return transition.end_s

    def _schedule_distractor(self, random: np.random.Generator) -> float:
        name, rms = self.name, np.zeros(17)
        if random.random() < 0.4:
            self.posture.rotation_rad[:] += random.uniform(-1.5, 1.5, 3)
        fingers = list(self._parameters.finger_order[: random.integers(name == "fold", 6)])
        self._initial_extension[fingers] = random.choice([1, random.random()]) if name != "fold" else 1
        if name == "fold":
            self._close_start_s = -1.0
            return self._schedule_fold(self.start_s, random.choice([0, self._parameters.finger_interval_s]))
        duration_s, max_hz = 0.2 * 15 ** random.random(), random.uniform(0.5, 3)
        if name == "wave":
            rms[:6] = random.lognormal(0, 0.7, 6) * np.repeat(10 ** random.uniform((-3, -2), (-1.6, -0.7)), 3)
        elif name == "reach":
            rms[:6], max_hz = random.uniform(0.1, 1) * np.array([0.1, 0.08, 0.05, 0.3, 0.3, 0.3]), 0.6
        elif name == "jerk":
            self.transitions[0].hand_offsets *= random.uniform(1, 8)
            return self._schedule_fingers(list(range(random.integers(1, 6))), 0, self.start_s, random.uniform(0.2, 0.6))
        elif name in ("fidget", "type"):
            rms[12:] = random.uniform(0.02, 0.12) * (random.random(5) < 0.6)
        elif name in ("nod", "lean"):
            rms[6 if name == "lean" else 9 : 12] = 10 ** random.uniform(-3, -1.4)
            # The head may come as close to the radar as a hand does.
            nearest_m = self.posture.position_m + np.array([0, -0.25, 0.1])
            self._lean = random.random() ** 0.5 * (nearest_m - self._parameters.chest_m)
        if name == "type":
            self.posture.rotation_rad[:] = random.normal((-1.57, 0, 0), 0.2) + np.array(
                [0, 0, random.choice((-1.57, 1.57))]
            )
            self._initial_extension = random.uniform(0.55, 0.85, 5)
        self._distractor_noise = SmoothNoise(random, rms, max_hz * random.uniform(0.2, 1), max_hz)
        return self.start_s + duration_s

    def compute_pose(self, t: Floats) -> Pose:
        approach = compute_min_jerk_easing(t / self.travel_s)
        envelope = approach * compute_min_jerk_easing((self.duration_s - t) / self.travel_s)
        distractor = self._distractor_noise(
            self._active_duration_s * compute_min_jerk_easing((t - self.start_s) / self._active_duration_s)[:, 0]
        )
        extension = np.tile(self._initial_extension, (len(t), 1))
        displacement = self._sway(t) + self._tremor(t) + distractor[:, :6]
        for transition in self.transitions:
            progress = transition.compute_progress(t)
            extension = extension + progress * transition.direction
            displacement = displacement + progress @ transition.hand_offsets
        extension += (
            (1 - extension) * (1 - compute_min_jerk_easing((t - self._close_start_s) / 0.3)) * (self._close_start_s > 0)
        )
        position_m, rotation_rad, extended_curl, folded_curl, finger_coupling = self.posture
        extension += (1 - extension) * (extension @ finger_coupling)
        curl = extension * extended_curl + (1 - extension) * folded_curl + distractor[:, 12:]
        trunk = np.tile(self._parameters.chest_m, 2) + envelope * (
            np.tile(self._lean, 2) + self._trunk_sway(t) + distractor[:, 6:12]
        )
        chest = trunk[:, :3] + np.sin(1.6 * t[:, None]) * envelope * (0, 0, 0.003)
        reach = envelope * (self.name not in BODY_DISTRACTORS)
        hand = self.rest_position_m + reach * (position_m + displacement[:, :3] - self.rest_position_m)
        return Pose(hand, reach * (rotation_rad + displacement[:, 3:]), curl, chest, trunk[:, 3:] + (0, 0.3, -0.03))


def compute_min_jerk_easing(progress: Floats) -> Floats:
    """Return the minimum-jerk profile of `progress`, clipped to [0, 1], with one row per frame."""
    normalized_time = np.clip(progress, 0, 1).reshape(len(progress), -1)
    return np.asarray(normalized_time**3 * (10 - 15 * normalized_time + 6 * normalized_time**2))
