"""A minimal scene for the simulated RFID reader, for tests and benchmarks of the LLRP backend and tag cleaning."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rfinput.samples import Floats
from rfinput_backends.simulators.rfid.radio import LIGHT_M_S, Complexes, Integers


@dataclass(frozen=True)
class TagsInLine:
    """Tags 3 cm apart along the beam, which move together."""

    tag_count: int = 3
    antenna_count: int = 1
    rssi_dbm: float = -52.0
    displacement_m: Callable[[Floats], Floats] = np.zeros_like

    @property
    def epcs(self) -> list[str]:
        return [f"{0xE28 << 84 | tag:024X}" for tag in range(self.tag_count)]

    def compute_replies(self, t: Floats, tag: Integers, antenna: Integers, frequency_hz: Floats) -> Complexes:
        distance_m = 1 + 0.03 * tag + 0.2 * antenna + self.displacement_m(t)
        return 10 ** (self.rssi_dbm / 20) * np.exp(-4j * np.pi * distance_m * frequency_hz / LIGHT_M_S)
