"""Electromagnetic model of a tag sheet with an antenna behind it and a subject in front.

Fingers, palm, forearm and body are small dielectric scatterers. The antenna's circularly polarized wave induces a
dipole in each, whose field, near-field terms included, is projected on a tag's axis. The reply takes the same paths
back. Scattering lengths are set so that a fingertip at 3 cm changes the nearest tag's reply by about -15 dB, as
RF-finger's authors measured.
"""

from dataclasses import dataclass

import numpy as np

from rfinput.samples import Floats
from rfinput_backends.simulators.rfid.array_motions import PALM, RATE_HZ, REST_POSITION_M, Joints, build_rest_joints
from rfinput_backends.simulators.rfid.radio import LIGHT_M_S, Complexes, Integers

# Scattering lengths: a scatterer's far field at 1 m, relative to the incident field.
FINGER_SCATTERING_M, PALM_SCATTERING_M, FOREARM_SCATTERING_M, BODY_SCATTERING_M = 6e-4, 4.5e-3, 7e-3, 0.08
_FINGER_FRACTIONS = np.array([0.0, 0.2, 0.45])
_FOREARM_FRACTIONS = np.array([0.25, 0.5, 0.8])
# Added in quadrature to each scatterer's range, because tags and scatterers have a finite size.
_SOFTENING_LENGTH_M = np.array([0.018] * 15 + [0.025] * 3 + [0.04] * 3 + [0.15] * 2)
# Distance scale within which a finger detunes a tag.
DETUNING_RANGE_M = 0.04
_READS_PER_BATCH = 512


@dataclass(frozen=True)
class Sheet:
    rows: int = 5
    columns: int = 7
    pitch_m: float = 0.03

    @property
    def half_size_m(self) -> complex:
        """Half the width (real part) and half the height (imaginary part)."""
        return complex(self.columns, self.rows) * self.pitch_m / 2


class ArrayScene:
    """`seed` determines the room, the antenna position, the per-tag variation and the hand size."""

    antenna_count = 1

    def __init__(self, sheet: Sheet, seed: int) -> None:
        self.sheet = sheet
        random = np.random.default_rng([seed, 0xA55])
        row, column = np.divmod(np.arange(sheet.rows * sheet.columns), sheet.columns)
        tag_count = len(row)
        self.epcs = [f"E2801160{random.bytes(8).hex().upper()}" for _ in range(tag_count)]
        """In row-major order from the top left."""
        grid = np.column_stack([column - (sheet.columns - 1) / 2, (sheet.rows - 1) / 2 - row, 0 * row])
        self._tags_m = grid * sheet.pitch_m + random.normal(0, [0.001, 0.001, 0], (tag_count, 3))
        self._tag_axes = np.exp(
            1j * (np.pi / 2 * (row + column + random.integers(2)) + random.normal(0, 0.05, tag_count))
        )
        self._handedness = random.choice([-1, 1])
        self._antenna_m = random.uniform([-0.08, -0.08, -0.65], [0.08, 0.08, -0.35])
        self._antenna_distances_m = np.linalg.norm(self._tags_m - self._antenna_m, axis=1)
        level_dbm = random.uniform(-54, -46) + random.normal(0, 1.3, tag_count)
        self._tag_gains = 10 ** (level_dbm / 20) * np.exp(2j * np.pi * random.random(tag_count))
        self._tag_delays_s = random.normal(0, 1e-9, tag_count)
        self._sensitivity = np.exp(random.normal(0, 0.1, tag_count) + 1j * random.normal(0, 0.1, tag_count))
        walls_m = random.normal(0, 1.5, (4, 3))
        partial_path_m = np.linalg.norm(walls_m - self._antenna_m, axis=1) - self._antenna_distances_m[:, None]
        self._wall_excess_path_m = partial_path_m + np.linalg.norm(walls_m - self._tags_m[:, None], axis=2)
        self._wall_reflections = random.normal(0, 0.04, 4) + 1j * random.normal(0, 0.04, 4)
        nominal_m = np.array([FINGER_SCATTERING_M, PALM_SCATTERING_M, FOREARM_SCATTERING_M, BODY_SCATTERING_M])
        part_scattering_m = nominal_m * np.exp(random.uniform(-0.35, 0.35, 4))
        self._scattering_lengths_m = np.repeat(
            part_scattering_m * np.exp(1j * random.normal(-0.3, 0.3, 4)), [15, 3, 3, 2]
        )
        self._detuning = random.uniform(0.2, 0.42) * np.exp(1j * random.uniform(-2.9, -1.6))
        self._elbow_m = random.uniform([-0.25, -0.3, 0.25], [0.25, -0.1, 0.4])
        self._chest_m = random.uniform([-0.2, -0.15, 0.45], [0.2, 0.15, 0.7])
        self._palm_scatterers_m = random.normal(0, 0.018, (3, 3))
        self._passerby_distance_m = random.uniform(0.9, 2.0)
        self._movement: tuple[float, Joints] = (0.0, build_rest_joints(REST_POSITION_M, 0.1))

    def set_movement(self, start_t: float, joints: Joints) -> None:
        """The hand holds the first pose of `joints` before `start_t`, and the last pose after the movement ends."""
        self._movement = (start_t, joints)

    def interpolate_joints(self, t: Floats) -> Joints:
        start_t, joints = self._movement
        fractional_index = np.clip((t - start_t) * RATE_HZ, 0, len(joints) - 1.000001)
        index = fractional_index.astype(np.int64)
        weight = (fractional_index - index)[:, None, None]
        before, after = joints.take(index, axis=0), joints.take(index + 1, axis=0)
        interpolated: Joints = before + weight * (after - before)
        return interpolated

    def compute_replies(self, t: Floats, tag: Integers, antenna: Integers, frequency_hz: Floats) -> Complexes:
        wavenumber = 2 * np.pi * frequency_hz / LIGHT_M_S
        batches = (slice(start, start + _READS_PER_BATCH) for start in range(0, len(t), _READS_PER_BATCH))
        subject_field = np.concatenate(
            [self.compute_subject_field(t[batch], tag[batch], wavenumber[batch]) for batch in batches]
        )
        room_field = np.exp(-1j * wavenumber[:, None] * self._wall_excess_path_m[tag]) @ self._wall_reflections
        path_rad = 2 * wavenumber * (self._antenna_distances_m[tag] + LIGHT_M_S * self._tag_delays_s[tag] / 2)
        reply: Complexes = (
            self._tag_gains[tag]
            * np.exp(-1j * path_rad)
            * (1 + room_field + subject_field * self._sensitivity[tag]) ** 2
        )
        return reply

    def _compute_scatterer_positions(self, t: Floats) -> Floats:
        joints = self.interpolate_joints(t)
        tips, palm = joints[:, :PALM, None], joints[:, PALM:]
        fingers = (tips + _FINGER_FRACTIONS[:, None] * (palm[:, None] - tips)).reshape(len(t), -1, 3)
        forearm = palm + _FOREARM_FRACTIONS[:, None] * (self._elbow_m - palm)
        sway_m = np.column_stack([0.02 * np.sin(0.23 * t), 0 * t, 0.004 * np.sin(1.6 * t) + 0.03 * np.sin(0.11 * t)])
        # A passerby walks back and forth behind the subject.
        passerby_m = np.column_stack([4 * np.sin(0.25 * t + 1), 0 * t, np.full(len(t), self._passerby_distance_m)])
        bodies = np.stack([self._chest_m + sway_m, passerby_m], axis=1)
        return np.concatenate([fingers, palm + self._palm_scatterers_m, forearm, bodies], axis=1)

    def compute_subject_field(self, t: Floats, tag: Integers, wavenumber: Floats) -> Complexes:
        """Return the field that the subject adds at each tag, relative to the antenna's direct field at that tag."""
        scatterers_m = self._compute_scatterer_positions(t)
        x, y, z = np.moveaxis(scatterers_m - self._tags_m[tag, None], 2, 0)
        squared_m2 = x * x + y * y + z * z
        range_m = np.sqrt(squared_m2 + _SOFTENING_LENGTH_M**2)
        incident_path_m = np.sqrt(np.square(scatterers_m - self._antenna_m).sum(axis=2))
        k, direct_m, axis = wavenumber[:, None], self._antenna_distances_m[tag, None], self._tag_axes[tag, None]
        near_field = 1 / (k * range_m) ** 2 + 1j / (k * range_m)
        parallel, perpendicular = x * axis.real + y * axis.imag, y * axis.real - x * axis.imag
        radial = parallel * (parallel + 1j * self._handedness * perpendicular) / range_m**2
        dipole = (1 - near_field + radial * (3 * near_field - 1)) / range_m
        phasor = np.exp(-1j * k * (incident_path_m + range_m - direct_m))
        scattered = (dipole * direct_m / incident_path_m * phasor) @ self._scattering_lengths_m
        proximity = (1 / (1 + squared_m2[:, :15] / DETUNING_RANGE_M**2) ** 3).sum(axis=1)
        field: Complexes = scattered + self._detuning * np.tanh(proximity)
        return field
