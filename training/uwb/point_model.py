"""A signal model for domain randomization: scattering centres on a skeleton, seen through a Gaussian pulse.

It is calibrated against nothing. Each assumption on which physical models differ (lobe shape, diffuse scattering,
shadowing, the palm's strength, the antenna's pattern) is drawn per subject, so the network cannot depend on any.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rfinput_backends.simulators.uwb.body import Pose, compute_rotation_matrices
from rfinput_backends.simulators.uwb.radar import ECHO_AT_ONE_METRE, LIGHT_M_S, MIN_NOISE_AMPLITUDE, Spectra, Sweep

Floats32 = NDArray[np.float32]
# Each finger has three bones and a fingertip.
_FINGER_POINT_COUNT, _PALM_POINT_COUNT, _ARM_POINT_COUNT, _TRUNK_POINT_COUNT = 20, 7, 3, 2
_HAND_POINT_COUNT = _FINGER_POINT_COUNT + _PALM_POINT_COUNT
_POINT_COUNT = _HAND_POINT_COUNT + _ARM_POINT_COUNT + _TRUNK_POINT_COUNT
# The phase across a segment per metre of its extent along the line of sight, in half-cycles, at 8 GHz.
_LOBE_CYCLES_PER_M = 53.0


class Points(NamedTuple):
    position_m: Floats32
    """Shape (3, points, frames)."""
    amplitude_m: NDArray[np.complex64]
    """Shape (points, frames): the complex scattering length toward the radar."""


class PointBody:
    """The hand's frame has the fingers along y, the thumb toward z, and the palm facing x."""

    def __init__(self, random: np.random.Generator) -> None:
        size, across = random.uniform(0.8, 1.2), np.array([2.2, 1.5, 0.5, -0.5, -1.5])
        self._knuckles_m = random.normal(0, 0.003, (3, 5))
        self._knuckles_m[2] += size * random.uniform(0.016, 0.025) * across
        self._knuckles_m[1, 0] -= random.uniform(0, 0.08)
        lengths_m = size * np.outer([0.85, 1, 1.08, 1, 0.8], [0.042, 0.026, 0.021]) * random.normal(1, 0.07, (5, 3))
        self._lengths_m = lengths_m[:, :, None].astype(np.float32)
        joint_rad = random.uniform((0.9, 0.9, 0.4), (1.7, 2.0, 1.4))
        if random.random() < 0.2:
            joint_rad = random.uniform((1.3, 0, 0), (2.8, 0.7, 0.5))
        self._joint_rad = joint_rad * random.normal(1, 0.07, (5, 3))
        self._joint_rad[0] *= random.uniform(0.35, 1)
        self._joint_lag = random.normal(0, 0.35, 3) * (random.random() < 0.6)
        splay_rad = np.append(random.uniform(0.1, 1.1), across[1:] * random.uniform(0, 0.2))
        twist_rad = np.append(random.uniform(0, 1.4), across[1:] * random.uniform(0, 0.1)) + random.normal(0, 0.08, 5)
        along = np.array([0 * splay_rad, np.cos(splay_rad), np.sin(splay_rad)])
        sideways = np.array([0 * splay_rad, np.sin(splay_rad), -np.cos(splay_rad)])
        inward = np.cos(twist_rad) * np.array([[1], [0], [0]]) + np.sin(twist_rad) * sideways
        self._flexion_planes = np.array([along, inward], np.float32)[..., None, None]
        self._mirror = np.array([random.choice((-1, 1)), 1, 1])

        palm_m = size * random.uniform((-0.012, -0.09, -0.04), (0.012, 0, 0.04), (_PALM_POINT_COUNT, 3))
        arm_direction = random.normal((0, -1, 0), 0.4)
        arm_m = np.outer(random.uniform(0, 0.2, _ARM_POINT_COUNT), arm_direction) - (0, 0.09 * size, 0)
        self._rigid_m = np.vstack([palm_m, arm_m]).T
        self._rigid_axes_m = random.normal(0, random.uniform(0.003, 0.025), self._rigid_m.shape)
        self._trunk_offsets_m = random.normal(0, 0.05, (3, _TRUNK_POINT_COUNT, 1))

        diffuse = 10 ** random.uniform(-1.7, -0.1)
        finger_gain = np.ones((5, 4)) * np.array([1.3, 0.9, 0.7, 10 ** random.uniform(-1.1, 0.1)])
        self._gain = np.concatenate(
            [
                0.02 * random.lognormal(0, 0.35) * finger_gain.ravel() * random.lognormal(0, 0.2, _FINGER_POINT_COUNT),
                random.normal(0, 0.015 * 10 ** random.uniform(-0.3, 0.7), _PALM_POINT_COUNT),
                random.normal(0, 0.06 * random.random(), _ARM_POINT_COUNT),
                random.normal(0, 0.3 * random.random(), _TRUNK_POINT_COUNT),
            ]
        )[:, None].astype(np.float32)
        self._diffuse = (diffuse * np.exp(1j * random.normal(0, random.uniform(0, 2), (_POINT_COUNT, 1)))).astype("F")
        self._lobe_scale = float(random.choice([random.uniform(0.6, 1.3), random.uniform(0, 0.6)], p=(0.8, 0.2)))
        self._obliquity_exponent = random.uniform(0, 1)
        self._opacity, self._shadow_width_m = max(random.uniform(-0.8, 1.8), 0), random.uniform(0.009, 0.02)
        self._fist_attenuation = max(random.uniform(-3, 0.9), 0)

    def compute_scatterers(self, pose: Pose) -> Points:
        frame_count, curl = len(pose.hand_m), pose.curl.T[:, None]
        # A joint with a positive lag straightens later than the others.
        joint_curl = curl + self._joint_lag[:, None] * curl * (1 - curl)
        flexion_rad = (joint_curl * self._joint_rad[:, :, None]).cumsum(1, dtype=np.float32)
        along, inward = self._flexion_planes
        bones_m = (along * np.cos(flexion_rad) + inward * np.sin(flexion_rad)) * self._lengths_m
        joints_m = self._knuckles_m[:, :, None, None].astype(np.float32) + bones_m.cumsum(2)
        # Index 0 of the first axis holds the positions, and index 1 the axes.
        local_m = np.zeros((2, 3, _POINT_COUNT, frame_count), np.float32)
        fingers_m = local_m[:, :, :_FINGER_POINT_COUNT].reshape(2, 3, 5, 4, frame_count, copy=False)
        fingers_m[:, :, :, :3], fingers_m[0, :, :, 3] = (joints_m - bones_m / 2, bones_m), joints_m[:, :, 2]
        local_m[:, :, _FINGER_POINT_COUNT:-_TRUNK_POINT_COUNT] = np.array([self._rigid_m, self._rigid_axes_m])[
            ..., None
        ]
        rotation = (compute_rotation_matrices(pose.rotation_rad) * self._mirror).transpose(1, 2, 0).astype("f", "C")
        position_m, axis_m = np.einsum("ijt,kjpt->kipt", rotation, local_m)
        position_m += pose.hand_m.T[:, None]
        position_m[:, -_TRUNK_POINT_COUNT:] = np.stack([pose.chest_m.T, pose.head_m.T], 1) + self._trunk_offsets_m

        range_m = np.sqrt(np.square(position_m).sum(0)) + 1e-3
        depth_m = (axis_m * position_m).sum(0) / range_m
        sin_squared = (1 - np.square(depth_m) / (np.square(axis_m).sum(0) + 1e-9)).clip(1e-3)
        lobe = np.sinc(self._lobe_scale * _LOBE_CYCLES_PER_M * depth_m) * sin_squared**self._obliquity_exponent
        gain = np.repeat(self._gain, frame_count, 1)
        gain[:_FINGER_POINT_COUNT] *= np.repeat(1 - self._fist_attenuation * curl[:, 0].clip(0, 1), 4, 0)
        if self._opacity:
            gain[:_HAND_POINT_COUNT] *= self._compute_transmission(position_m, range_m)
        return Points(position_m, gain * (lobe + self._diffuse))

    def _compute_transmission(self, position_m: Floats32, range_m: Floats32) -> Floats32:
        """Return the amplitude factor of each hand point behind the points that are nearer along its ray."""
        range_m = range_m[:_HAND_POINT_COUNT] / self._shadow_width_m
        x, y = position_m[:2, :_HAND_POINT_COUNT] * (range_m.mean(0) / range_m / self._shadow_width_m)
        overlap = np.maximum(1 - (np.square(x[:, None] - x) + np.square(y[:, None] - y)) / 2.5, 0)
        cover = np.einsum("pqt,pqt->pt", overlap, (range_m[:, None] - range_m).clip(0, 1))
        return np.asarray(1 / (1 + self._opacity * cover))


class PointRadar:
    def __init__(self, sweep: Sweep, random: np.random.Generator) -> None:
        self._random, self._sweep = random, sweep
        self._wavenumber = 4 * np.pi * sweep.carrier_hz / LIGHT_M_S
        self._pulse_width_m, self._beam_exponent = random.uniform(0.03, 0.062), random.uniform(0, 5)
        self._bin_range_m = (sweep.range_m + random.normal(0, 0.015)).astype(np.float32)
        self._gain = ECHO_AT_ONE_METRE * random.lognormal(-0.2, 0.6) * np.exp(2j * np.pi * random.random())
        self._reflection = max(random.uniform(-0.6, 0.5), 0)
        self._mirrored_antenna_m = random.normal(0, (0.4, 0.4, 0.05))[:, None, None].astype(np.float32)
        self._noise = MIN_NOISE_AMPLITUDE * 10 ** random.uniform(-0.4, 0.4)
        self._jitter = 10 ** random.uniform(-4, -2.5)

    def simulate_frames(self, points: Points) -> Spectra:
        """Return one row per frame. The imaginary part is zero unless `Sweep.baseband` is set."""
        random, position_m = self._random, points.position_m
        range_m = np.sqrt(np.square(position_m).sum(0)) + 0.01
        amplitude = points.amplitude_m * ((position_m[2] / range_m).clip(1e-3) ** self._beam_exponent / range_m)
        echo = self._sum_pulses(amplitude / range_m, range_m)
        if self._reflection:
            mirrored_m = np.sqrt(np.square(position_m - self._mirrored_antenna_m).sum(0)) + 0.01
            echo -= self._reflection * self._sum_pulses(amplitude / mirrored_m, (range_m + mirrored_m) / 2)
        clutter_range_m = random.uniform(0, 1, (6, 1)).astype(np.float32)
        echo += self._sum_pulses(random.normal(0, 0.7, (6, 1)).astype("F"), clutter_range_m)
        echo *= self._gain * (1 + random.normal(0, self._jitter, (len(echo), 2)).view(np.complex128))
        if not self._sweep.baseband:
            echo *= np.exp(1j * self._wavenumber * self._sweep.range_m)
        echo += random.normal(0, self._noise, (len(echo), 2 * echo.shape[1])).view(np.complex128)
        return np.asarray(echo if self._sweep.baseband else echo.real + 0j)

    def _sum_pulses(self, amplitude: NDArray[np.complex64], range_m: Floats32) -> Spectra:
        phase_rad = self._wavenumber * range_m
        echoes = (amplitude * (np.cos(phase_rad) - 1j * np.sin(phase_rad))).T.astype("F", "C")
        offsets = (self._bin_range_m[:, None, None] - range_m.T.copy()) / self._pulse_width_m
        # The limit keeps the pulse above the subnormal numbers, which are slow.
        pulses = np.exp(-0.5 * np.minimum(offsets * offsets, 60)).transpose(1, 0, 2)
        components = pulses @ echoes.view(np.float32).reshape(*echoes.shape, 2)
        return np.asarray(components[..., 0] + 1j * components[..., 1], np.complex128)
