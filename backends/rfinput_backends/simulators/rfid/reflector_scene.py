"""A second model of the tag sheet, after RF-finger's: scalar point reflectors, with no near field and no detuning."""

import numpy as np

from rfinput.samples import Floats
from rfinput_backends.simulators.rfid.array_motions import PALM
from rfinput_backends.simulators.rfid.array_scene import ArrayScene, Sheet
from rfinput_backends.simulators.rfid.radio import Complexes, Integers

# A fingertip at 3 cm then changes the nearest tag's reply by about -15 dB.
FINGER_SCATTERING_M = 0.003
_PALM_CORNERS_M = np.array([[x, y, 0] for x in (-0.025, 0.025) for y in (-0.025, 0.025)])
_TAG_HALF_SIZE_M = 0.01


class ReflectorScene(ArrayScene):
    def __init__(self, sheet: Sheet, seed: int) -> None:
        super().__init__(sheet, seed)
        corner_scattering_m = np.random.default_rng([seed, 0x2EF]).uniform(0.001, 0.004)
        self._reflections_m = -np.repeat([FINGER_SCATTERING_M, corner_scattering_m], [PALM, len(_PALM_CORNERS_M)])

    def compute_subject_field(self, t: Floats, tag: Integers, wavenumber: Floats) -> Complexes:
        joints = self.interpolate_joints(t)
        reflectors_m = np.concatenate([joints[:, :PALM], joints[:, PALM:] + _PALM_CORNERS_M], axis=1)
        range_m = np.sqrt(np.square(reflectors_m - self._tags_m[tag, None]).sum(axis=2) + _TAG_HALF_SIZE_M**2)
        incident_m = np.linalg.norm(reflectors_m - self._antenna_m, axis=2)
        direct_m = self._antenna_distances_m[tag, None]
        phasor = np.exp(-1j * wavenumber[:, None] * (incident_m + range_m - direct_m))
        field: Complexes = (phasor * direct_m / (incident_m * range_m)) @ self._reflections_m
        return field
