"""UHF reader model: inventory rounds, frequency hopping, offsets, pi jumps, pauses, noise, drift and stray tags.

`python -m benchmarks.rfid_logs` compares its output with real logs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import pi, tau
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from rfinput.samples import Floats, TagRead

Integers = NDArray[np.int64]
Complexes = NDArray[np.complex128]

LIGHT_M_S = 299_792_458.0
FCC_MHZ = tuple(902.75 + 0.5 * step for step in range(50))
ETSI_MHZ = (865.7, 866.3, 866.9, 867.5)
DWELL_S = 0.205
PHASE_STEPS = 4096
SENSITIVITY_DBM = -73.0
# Thermal noise as a fraction of a -60 dBm reply's amplitude, and the oscillator's phase noise floor.
NOISE_AT_60_DBM, PHASE_FLOOR_RAD = 0.06, 0.015
AMPLITUDE_NOISE_RATIO = 0.5
PAUSE_RANGE_S = (0.08, 0.25)


class Scene(Protocol):
    """A propagation model of tags, antennas and moving scatterers."""

    @property
    def epcs(self) -> Sequence[str]:
        """24 hexadecimal digits each."""

    @property
    def antenna_count(self) -> int: ...

    def compute_replies(self, t: Floats, tag: Integers, antenna: Integers, frequency_hz: Floats) -> Complexes:
        """Return the complex reply at the antenna for each read. `t` is ascending; `tag` and `antenna` are 0-based.

        20 log10 of the magnitude is the power in dBm. The phase falls by 4 pi per wavelength of distance.
        """


@dataclass(frozen=True)
class Conditions:
    hopping: bool = True
    reads_per_s: float = 455.0
    """The total read rate of the scene's tags, when all are above `SENSITIVITY_DBM`."""
    pi_jump_probability: float = 0.08
    miss_probability: float = 0.05
    pauses_per_s: float = 0.1
    stray_tag_count: int = 2
    phase_sign: int = 1
    """With -1 the phase rises with distance, as it does in some logs."""
    noise_scale: float = 1.0


class ReadColumns(NamedTuple):
    """Reads as columns of the values that the reader reports. `tag`, `antenna` and `channel` are 0-based."""

    t: Floats
    tag: Integers
    antenna: Integers
    channel: Integers
    phase_steps: Integers
    rssi_dbm: Floats


class Radio:
    """Time `t` is monotonic. The per-channel offsets depend on `seed`, not on movement in the scene."""

    def __init__(self, scene: Scene, conditions: Conditions, seed: int = 0) -> None:
        self.scene = scene
        self.conditions = conditions
        self.t = 0.0
        self._random = random = np.random.default_rng([seed, 0x11F])
        self.frequencies_mhz: Floats = random.permutation(FCC_MHZ) if conditions.hopping else np.array(ETSI_MHZ)
        self.epcs = (*scene.epcs, *(random.bytes(12).hex().upper() for _ in range(conditions.stray_tag_count)))
        port_shape, channel_shape = (scene.antenna_count, 1), (scene.antenna_count, len(self.frequencies_mhz))
        from_centre_mhz = self.frequencies_mhz - self.frequencies_mhz.mean()
        # The group delay of cables and filters gives the phase offset a steep slope in frequency.
        self._offset_rad = random.uniform(0, tau, port_shape) - random.uniform(0.18, 0.36, port_shape) * from_centre_mhz
        self._offset_rad += random.normal(0, 0.025, channel_shape)
        self._offset_db = random.normal(0, 0.05, port_shape) * from_centre_mhz + random.normal(0, 0.2, channel_shape)
        self._stray_dbm = random.uniform(-75, -64, len(self.epcs))
        self._drift_rad, self._drift_period_s = random.normal(0, 0.08, scene.antenna_count), random.uniform(200, 600)
        self._scheduled_slots = np.empty((0, 3))
        self._schedule_end_t = 0.0

    def generate_reads(self, until_t: float) -> ReadColumns:
        """Advance `t` to `until_t`, and return the reads in that interval."""
        t, tag, antenna = self._pop_slots(until_t)
        random, conditions = self._random, self.conditions
        channel = (t // DWELL_S).astype(np.int64) % len(self.frequencies_mhz) * conditions.hopping
        reply = 10 ** (self._stray_dbm[tag] / 20) * np.exp(1j * tag)
        in_scene = tag < len(self.scene.epcs)
        if in_scene.any():
            reply[in_scene] = self.scene.compute_replies(
                t[in_scene], tag[in_scene], antenna[in_scene], self.frequencies_mhz[channel[in_scene]] * 1e6
            )
        rssi_dbm = 20 * np.log10(np.abs(reply) + 1e-9) + self._offset_db[antenna, channel]
        is_detected = rssi_dbm + random.normal(0, 1.5, len(t)) > SENSITIVITY_DBM
        is_detected &= random.random(len(t)) >= conditions.miss_probability
        noise = conditions.noise_scale * NOISE_AT_60_DBM * 10 ** ((-60 - rssi_dbm) / 20)
        phase = np.angle(reply) + self._offset_rad[antenna, channel]
        phase += self._drift_rad[antenna] * np.sin(tau * t / self._drift_period_s)
        phase += random.normal(0, np.hypot(noise, conditions.noise_scale * PHASE_FLOOR_RAD))
        phase += pi * (random.random(len(t)) < conditions.pi_jump_probability)
        # Impinj readers quantize the phase to multiples of 4 steps, and the RSSI to 0.5 dB.
        steps = np.rint(conditions.phase_sign * phase / tau * PHASE_STEPS / 4).astype(np.int64) * 4 % PHASE_STEPS
        rssi_dbm = np.rint(2 * (rssi_dbm + random.normal(0, 8.686 * AMPLITUDE_NOISE_RATIO * noise))) / 2
        return ReadColumns(*(column[is_detected] for column in (t, tag, antenna, channel, steps, rssi_dbm)))

    def generate_tag_reads(self, until_t: float) -> list[TagRead]:
        """Like `generate_reads`, but return the `TagRead` samples that the LLRP backend would deliver."""
        t, tag, antenna, channel, steps, rssi_dbm = self.generate_reads(until_t)
        columns = (antenna + 1, self.frequencies_mhz[channel], steps * tau / PHASE_STEPS, rssi_dbm)
        epcs = [self.epcs[index] for index in tag.tolist()]
        return list(map(TagRead, t.tolist(), epcs, *(column.tolist() for column in columns), strict=True))

    def skip_until(self, until_t: float) -> None:
        """Advance `t` to `until_t` without generating reads."""
        self.t = self._schedule_end_t = max(self.t, until_t)
        self._scheduled_slots = np.empty((0, 3))

    def _pop_slots(self, until_t: float) -> tuple[Floats, Integers, Integers]:
        """Return (t, tag, antenna) of the slots before `until_t`. Antennas alternate; tags reply in random order."""
        random, conditions, tag_count = self._random, self.conditions, len(self.epcs)
        useful_fraction = len(self.scene.epcs) / tag_count * (1 - conditions.miss_probability)
        slot_s = useful_fraction * (1 - conditions.pauses_per_s * np.mean(PAUSE_RANGE_S)) / conditions.reads_per_s
        while self._schedule_end_t < until_t:
            round_count = self.scene.antenna_count * (
                1 + int((until_t - self._schedule_end_t) / (slot_s * tag_count * self.scene.antenna_count))
            )
            tag = np.argsort(random.random((round_count, tag_count)), axis=1).ravel()
            antenna = np.repeat(np.arange(round_count) % self.scene.antenna_count, tag_count)
            intervals_s = slot_s * (0.5 + random.exponential(0.5, len(tag)))
            intervals_s += random.uniform(*PAUSE_RANGE_S, len(tag)) * (
                random.random(len(tag)) < conditions.pauses_per_s * slot_s
            )
            t = self._schedule_end_t + np.cumsum(intervals_s)
            self._scheduled_slots = np.vstack([self._scheduled_slots, np.column_stack([t, tag, antenna])])
            self._schedule_end_t = t[-1]
        due_slots, self._scheduled_slots = np.split(
            self._scheduled_slots, [np.searchsorted(self._scheduled_slots[:, 0], until_t)]
        )
        self.t = max(self.t, until_t)
        return due_slots[:, 0], due_slots[:, 1].astype(np.int64), due_slots[:, 2].astype(np.int64)
