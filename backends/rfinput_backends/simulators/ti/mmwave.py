"""Simulates an AWR1642 on a desk, pointing up through the plane in which a subject gestures."""

from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

from rfinput.contracts import Fault, Simulator
from rfinput.samples import Floats
from rfinput_backends.simulators.motion_script import CALIBRATION_MOTIONS, GESTURE_MOTIONS, MotionScript
from rfinput_backends.simulators.ti.encoder import Chip, encode_packet
from rfinput_backends.simulators.ti.firmware import Commands, TiBoard

Positions = NDArray[np.complex128]
"""In metres: the real part is across the beam, the imaginary part along it."""
LIGHT_M_S = 3e8
GESTURE_CENTRE_M = 0.47j
ELBOW_POSITION_M = 0.33 + 0.8j
DETECTION_THRESHOLD = 5.6
ANGLE_BINS = 64
CORRUPTION_PROBABILITY = 0.01
# Static clutter: antenna coupling, a shelf and the ceiling.
_CLUTTER_POSITIONS_M = np.array([-0.04 + 0.07j, 0.6 + 0.75j, 0.1 + 1.9j])


class SimulatedMmwave(Simulator):
    acts = tuple(motion.name for motion in GESTURE_MOTIONS)

    def __init__(self, *, fast: bool, show: bool = True, seed: int = 0) -> None:
        self._script = MotionScript(GESTURE_MOTIONS if show else ())
        self._seed = seed
        self._t = 0.0
        self._board = TiBoard(Chip(), self.generate_packets, fast=fast)
        self.settings = {f"sensor.{key}": value for key, value in self._board.sensor_settings.items()}
        self.duration_s = self._script.duration_s

    def perform(self, act: str) -> None:
        self._script.request_motion(
            next(motion for motion in GESTURE_MOTIONS + CALIBRATION_MOTIONS if motion.name == act)
        )

    def fail(self, fault: Fault | None) -> None:
        self._board.fail(fault)

    def close(self) -> None:
        self._board.close()

    def generate_packets(self, commands: Commands) -> Iterator[bytes]:
        random = np.random.default_rng(self._seed)
        radar = Radar(commands, random)
        fingers = random.normal(0, 0.025, 7) + 1j * random.normal(0, 0.025, 7)
        amplitudes_at_1_m = np.concatenate([np.full(7, 6.0), [4, 4, 4], [9, 9], [0.3, 30, 200]])

        def locate_scatterers(t: float) -> Positions:
            hand = GESTURE_CENTRE_M + self._script.get_hand_position_m(t)
            forearm = hand + (ELBOW_POSITION_M - hand) * np.array([0.25, 0.45, 0.7])
            chest = np.array([0.25 + 1.0j, 0.4 + 0.95j]) + 0.004j * np.sin(1.6 * t)
            return np.concatenate([hand + fingers, forearm, chest, _CLUTTER_POSITIONS_M])

        for frame_number in count(1):
            t = self._t = self._t + radar.period_s
            points = radar.detect_points(locate_scatterers(t), locate_scatterers(t + 1e-3), amplitudes_at_1_m)
            frame = encode_packet(Chip(), frame_number, points, 1.0, t)
            # A USB serial line occasionally drops consecutive bytes.
            yield frame[:44] + frame[60:] if random.random() < CORRUPTION_PROBABILITY else frame


class Radar:
    """Models the firmware's point detector for point scatterers, configured by the CLI `commands`."""

    def __init__(self, commands: Commands, random: np.random.Generator) -> None:
        _, start_ghz, idle_us, _, ramp_us, _, _, slope_mhz_us, _, sample_count, rate_ksps, *_ = commands["profileCfg"]
        first_chirp, last_chirp, loops, _, period_ms, *_ = commands["frameCfg"]
        burst_s = (idle_us + ramp_us) * 1e-6 * (last_chirp - first_chirp + 1) * loops
        self.period_s = period_ms / 1000
        self._range_bin_m = (
            LIGHT_M_S * rate_ksps * 1e3 / (2 * slope_mhz_us * 1e12) / 2 ** np.ceil(np.log2(sample_count))
        )
        self._velocity_bin_m_s = LIGHT_M_S / (start_ghz * 1e9) / (2 * burst_s)
        self._removes_clutter = bool(commands.get("clutterRemoval", [0])[-1])
        self._random = random

    def detect_points(self, positions: Positions, positions_after_1_ms: Positions, amplitudes_at_1_m: Floats) -> Floats:
        """`amplitudes_at_1_m` is each scatterer's amplitude at a range of 1 m, relative to the noise."""
        random = self._random
        range_m = np.abs(positions)
        velocity = (np.abs(positions_after_1_ms) - range_m) / 1e-3
        sine = positions.real / range_m
        amplitude = amplitudes_at_1_m / range_m**2 * (1 - sine**2) * random.rayleigh(0.8, len(positions))
        # A strong echo also reflects from the desk, which adds a ghost at twice the range.
        has_ghost = amplitude > 8 * DETECTION_THRESHOLD
        range_m, velocity = np.append(range_m, 2 * range_m[has_ghost]), np.append(velocity, 2 * velocity[has_ghost])
        sine, amplitude = np.append(sine, sine[has_ghost]), np.append(amplitude, amplitude[has_ghost] / 9)
        # Finger movement relative to the hand widens the Doppler spectrum.
        velocity += random.normal(0, 0.02 + 0.12 * np.abs(velocity))
        if self._removes_clutter:
            amplitude *= np.minimum(np.abs(velocity) / self._velocity_bin_m_s, 1)
            amplitude[np.abs(velocity) < self._velocity_bin_m_s / 2] = 0
        is_detected = amplitude > DETECTION_THRESHOLD
        sine = sine[is_detected] + random.normal(0, 0.03 + 0.3 / amplitude[is_detected])
        detections = np.column_stack([range_m[is_detected], sine, velocity[is_detected], amplitude[is_detected]])
        false_alarms = random.uniform([0.1, -0.9, -2, 5.6], [3.5, 0.9, 2, 8], (random.poisson(0.3), 4))
        return self._quantize_points(*np.vstack([detections, false_alarms]).T)

    def _quantize_points(self, range_m: Floats, sine: Floats, velocity: Floats, amplitude: Floats) -> Floats:
        range_m, velocity = _round_to_step(range_m, self._range_bin_m), _round_to_step(velocity, self._velocity_bin_m_s)
        sine = _round_to_step(sine, 2 / ANGLE_BINS).clip(-1, 1)
        return np.column_stack([range_m * sine, range_m * np.sqrt(1 - sine**2), 0 * sine, velocity, amplitude])


def _round_to_step(values: Floats, step: float) -> Floats:
    return np.rint(values / step) * step
