"""A third model of the tag sheet, whose law of reflection is itself random, so that training relies on none."""

import numpy as np

from rfinput.samples import Floats
from rfinput_backends.simulators.rfid.array_motions import PALM
from rfinput_backends.simulators.rfid.array_scene import ArrayScene, Sheet
from rfinput_backends.simulators.rfid.radio import Complexes, Integers

# Strengths are given for a part of the hand at this distance from a tag, as a fraction of the direct field.
REFERENCE_DISTANCE_M = 0.03
_PALM_PART_COUNT = 3
# The fingertips, the knuckles, the parts of the palm and the forearm.
_PART_COUNTS = [PALM, PALM, _PALM_PART_COUNT, 1]


class RandomFieldScene(ArrayScene):
    """Each part of the hand adds a field that falls with a random power of its distance from the tag.

    Most training data comes from this scene, so it computes in real float32 arrays, for which NumPy uses SIMD.
    """

    def __init__(self, sheet: Sheet, seed: int) -> None:
        super().__init__(sheet, seed)
        random = np.random.default_rng([seed, 0xF1E])
        finger_exponent = random.uniform(0.8, 2.6)
        palm_exponent = random.choice([1, min(finger_exponent, 2)])
        self._exponents = np.repeat([finger_exponent] * 2 + [palm_exponent] * 2, _PART_COUNTS)
        self._tag_size_m = random.uniform(0.003, 0.02)
        # A reflection on one leg only, or on both, turns the phase once or twice as fast with distance.
        self._phase_rate = float(random.choice([1, 1, random.uniform(0, 2)]))
        self._incident_path_weight = float(random.random() < 0.75)
        # The field depends on the bearing from the tag's axis, in magnitude and, with circular polarization, in phase.
        self._anisotropy = max(random.uniform(-0.8, 0.8), 0)
        self._polarization_rad = max(random.uniform(-1.5, 1.2), 0) * int(self._handedness)
        fingertip = 0.045 * 3.5 ** random.random() * np.exp(2j * np.pi * random.random())
        ratios = np.maximum(random.uniform((-1, -0.5, -4), (0.8, 5.5, 3)), 0) * np.exp(
            random.choice([0, 0.5j, 2j]) * random.normal(size=3)
        )
        self._strengths = fingertip * np.repeat([1, *(ratios / [1, _PALM_PART_COUNT, 1])], _PART_COUNTS)
        self._strengths[:PALM] *= random.lognormal(0, random.uniform(0, 0.2), PALM)
        # A fingertip fades over this depth behind the nearest one, as when a curled finger merges with the palm.
        self._fading_depth_m = float(random.choice([0.03, 1]))
        self._detuning = fingertip * max(random.uniform(-2, 1.5), 0) * np.exp(2j * np.pi * random.random())
        self._detuning_range_m = random.uniform(0.025, 0.05)
        self._palm_scatterers_m *= max(random.uniform(-0.5, 1.7), 0) * np.array([1, 1, 0.3])
        self._is_one_way = random.random() < 0.5

    def compute_subject_field(self, t: Floats, tag: Integers, wavenumber: Floats) -> Complexes:
        joints = self.interpolate_joints(t).T.astype(np.float32, order="C")
        tips_m, palm_m = joints[:, :PALM], joints[:, PALM:]
        elbow_m, palm_parts_m, antenna_m, tags_m, exponents, strength_rad = (
            values.astype(np.float32)
            for values in (
                *(self._elbow_m[:, None, None], self._palm_scatterers_m.T[..., None], self._antenna_m[:, None, None]),
                *(self._tags_m.T[:, None, tag], self._exponents[:, None], np.angle(self._strengths)[:, None]),
            )
        )
        parts_m = np.hstack(
            [tips_m, 0.65 * tips_m + 0.35 * palm_m, palm_m + palm_parts_m, 0.7 * palm_m + 0.3 * elbow_m]
        )
        x, y, z = parts_m - tags_m
        squared_m2 = x * x + y * y + z * z + self._tag_size_m**2
        visibility = np.exp(-np.square(np.square((z[:PALM] - z[:PALM].min(axis=0)) / self._fading_depth_m)).clip(0, 20))
        cosine, sine = self._tag_axes.real[tag].astype(np.float32), self._tag_axes.imag[tag].astype(np.float32)
        parallel, perpendicular = x * cosine + y * sine, y * cosine - x * sine
        amplitude = np.exp(exponents / 2 * np.log((REFERENCE_DISTANCE_M**2 + self._tag_size_m**2) / squared_m2))
        amplitude *= 1 - self._anisotropy * parallel * parallel / squared_m2
        amplitude[:PALM] *= visibility
        incident_path_m = np.sqrt(np.square(parts_m - antenna_m).sum(axis=0))
        incident_path_m -= self._antenna_distances_m[tag].astype(np.float32)
        excess_path_m = np.sqrt(squared_m2) + self._incident_path_weight * incident_path_m
        phase_rad = strength_rad - self._phase_rate * wavenumber.astype(np.float32) * excess_path_m
        phase_rad += 2 * self._polarization_rad * parallel * perpendicular / squared_m2
        magnitudes = np.abs(self._strengths).astype(np.float32)
        field = magnitudes @ (amplitude * np.cos(phase_rad)) + 1j * (magnitudes @ (amplitude * np.sin(phase_rad)))
        proximity = (self._detuning_range_m**2 + REFERENCE_DISTANCE_M**2) / (
            self._detuning_range_m**2 + squared_m2[:PALM]
        )
        field += self._detuning * (proximity * proximity * proximity).sum(axis=0)
        # A passive hand cannot add more than about the direct field.
        field /= np.sqrt(1 + np.abs(field / 0.7) ** 2)
        # The reply is the square of the one-way field, so this root adds the reflection to it only once.
        return np.asarray(np.sqrt(1 + 2 * field) - 1 if self._is_one_way else field, dtype=np.complex128)
