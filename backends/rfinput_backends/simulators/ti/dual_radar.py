"""Simulates two xWR1843 radars with their DCA1000 cards, and a subject who writes digits between them."""

import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

import numpy as np

from rfinput.contracts import Fault, Simulator
from rfinput.samples import Floats
from rfinput_backends.simulators.motion_script import Motion, MotionScript
from rfinput_backends.simulators.ti.dca1000_card import Dca1000Card, count_unread_bytes, encode_lvds, find_free_ports
from rfinput_backends.simulators.ti.encoder import Chip
from rfinput_backends.simulators.ti.firmware import Commands, TiBoard
from rfinput_backends.simulators.ti.fmcw import FmcwRadar, Scene

RADAR_NAMES = ("front", "side")
# Burst start offset of each radar. The side radar lags, as it does after a software trigger.
START_OFFSETS_S = (0.0, 0.004)
LOSS_PROBABILITY, REORDER_PROBABILITY, DUPLICATE_PROBABILITY = 0.002, 0.002, 0.001
DIGIT_HEIGHT_M = 0.13
# Spline control points of each digit, in a box 6 wide and 10 high.
_DIGIT_CONTROL_POINTS = {
    "0": "3,10 0.8,8.5 0,5 0.8,1.5 3,0 5.2,1.5 6,5 5.2,8.5 2.7,10",
    "1": "3.2,10 3,5 2.8,0",
    "2": "0.3,7.8 1.4,9.6 3.3,10 5.3,8.6 4.8,5.7 2.4,2.6 0,0 0,0 3,0.1 6,0",
    "3": "0.5,8.8 2.8,10 5.1,8.6 4.6,6.3 2.3,5.3 2.3,5.3 5,4.4 5.7,2 3.2,0 0.2,1.1",
    "4": "6,3.5 3,3.5 0,3.5 0,3.5 2.2,6.8 4.4,10 4.4,10 4.4,5 4.4,0",
    "5": "5.5,10 3,10 1,10 1,10 0.6,5.7 0.6,5.7 3.2,6.3 5.6,4.2 5,1.1 2.6,0 0.2,1",
    "6": "4.8,10 1.9,8 0.3,4 1,0.9 3.2,0 5.5,1.8 5,4.6 2.8,5.4 0.5,3.6",
    "7": "0,10 3,10 6,10 6,10 4,5 2.2,0",
    "8": "5,8.8 3,10 0.8,8.3 3,5.3 5.5,2.3 3,0 0.5,2.3 3,5.3 5.2,8.4",
    "9": "5.4,8.6 3,10 0.5,8 1.6,5.5 4,5.9 5.5,8.6 5.5,8.6 5.2,4 4.6,0",
}


def _create_spline(points: list[complex]) -> Callable[[float], complex]:
    """Return a Catmull-Rom spline through `points`. A repeated point makes a corner."""
    padded = [points[0], *points, points[-1]]

    def get_position(progress: float) -> complex:
        segment = min(int(progress * (len(points) - 1)), len(points) - 2)
        u, (a, b, c, d) = progress * (len(points) - 1) - segment, padded[segment : segment + 4]
        if b == c:
            return b
        return b + u * (c - a + u * (2 * a - 5 * b + 4 * c - d + u * (3 * (b - c) + d - a))) / 2

    return get_position


def _create_digit_motion(name: str) -> Motion:
    points = [
        (complex(*map(float, point.split(","))) - (3 + 5j)) * DIGIT_HEIGHT_M / 10
        for point in _DIGIT_CONTROL_POINTS[name].split()
    ]
    return Motion(name, 0.5 + 0.11 * len(points), _create_spline(points))


DIGIT_MOTIONS = {name: _create_digit_motion(name) for name in _DIGIT_CONTROL_POINTS}
DEMO_MOTIONS = tuple(DIGIT_MOTIONS[name] for name in "2035796")
CALIBRATION_MOTIONS = {
    "rest": Motion("rest", 1.0, lambda progress: 0),
    "reach": Motion(
        "reach", 4.0, lambda progress: 0.1 * np.sin(np.pi * progress) ** 0.5 * np.exp(6j * np.pi * progress)
    ),
    "right_and_back": Motion("right_and_back", 3.0, lambda progress: 0.1 * np.sin(2 * np.pi * progress) ** 2),
    "up_and_back": Motion("up_and_back", 3.0, lambda progress: 0.1j * np.sin(2 * np.pi * progress) ** 2),
}


def sample_fingertip_path(script: MotionScript, times: Floats) -> Floats:
    positions = np.array([script.get_hand_position_m(t) for t in times.tolist()], dtype=complex)
    return np.column_stack([positions.real, positions.imag, np.zeros(len(times))])


class SimulatedDualRadar(Simulator):
    acts = tuple(DIGIT_MOTIONS)

    def __init__(self, *, fast: bool, show: bool = True, seed: int = 0) -> None:
        self._script = MotionScript(DEMO_MOTIONS if show else ())
        self._scene = Scene(partial(sample_fingertip_path, self._script), seed)
        self._is_fast = fast
        self._radars: dict[int, tuple[FmcwRadar, bool]] = {}
        """The running radars by index, each with whether it sends Q before I."""
        ports = find_free_ports(2 * len(RADAR_NAMES))
        self._cards = [Dca1000Card(*pair) for pair in zip(ports[::2], ports[1::2], strict=True)]
        chip = Chip("1843")
        self._boards = [TiBoard(chip, partial(self._run_radar, index), fast=False) for index in range(len(RADAR_NAMES))]
        self.settings = {
            "sensor.backend": "dca1000",
            **{
                f"sensor.{name}.{key}": value
                for name, card, board in zip(RADAR_NAMES, self._cards, self._boards, strict=True)
                for key, value in (card.sensor_settings | {"cli_port": board.sensor_settings["cli_port"]}).items()
            },
            "recognizers": ["digits", "pointer"],
            "recognizer.pointer.click": "none",
            "gestures": {},
            "continuous": {},
        }
        self.duration_s = self._script.duration_s
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._transmit_frames, daemon=True)
        self._thread.start()

    def perform(self, act: str) -> None:
        self._script.request_motion((DIGIT_MOTIONS | CALIBRATION_MOTIONS)[act])

    def fail(self, fault: Fault | None) -> None:
        for card, board in zip(self._cards, self._boards, strict=True):
            card.is_unresponsive = fault is not None
            if fault in ("killed", "unplugged"):
                card.packetizer = None
            board.fail(fault)

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        for board, card in zip(self._boards, self._cards, strict=True):
            board.close()
            card.close()

    def _run_radar(self, index: int, commands: Commands) -> Iterator[bytes]:
        """Register radar `index` while the board iterates this generator. Yield empty frames for the data port."""
        self._radars[index] = FmcwRadar(self._scene, index, commands), bool(commands["adcbufCfg"][2])
        try:
            yield from (b"" for _ in count())
        finally:
            del self._radars[index]

    def _transmit_frames(self) -> None:
        t, due_s, random = 0.0, time.monotonic(), np.random.default_rng(0)
        while not self._closed.is_set():
            running_radars = sorted(self._radars.copy().items())
            # Unlike a real card, wait until the backend has drained its sockets, so that CPU load loses no digits.
            backlog_bytes = count_unread_bytes([card.data_port for card in self._cards])
            if not running_radars or backlog_bytes:
                self._closed.wait(0.001 if running_radars else 0.02)
                continue
            for index, (radar, q_first) in running_radars:
                card = self._cards[index]
                if packetizer := card.packetizer:
                    data = encode_lvds(
                        radar.simulate_burst(t + START_OFFSETS_S[index]), card.lane_count, q_first=q_first
                    )
                    card.send_packets(apply_network_faults(packetizer.split_packets(data), random))
            period_s = running_radars[0][1][0].period_s
            t, due_s = t + period_s, max(due_s + period_s, time.monotonic() - period_s)
            if not self._is_fast or backlog_bytes is None:
                self._closed.wait(due_s - time.monotonic())


def apply_network_faults(
    packets: list[bytes], random: np.random.Generator, loss_probability: float = LOSS_PROBABILITY
) -> list[bytes]:
    """Return `packets` with random losses, reordering and duplicates."""
    draws = random.random((3, len(packets)))
    copy_counts = (draws[0] >= loss_probability) * (1 + (draws[1] < DUPLICATE_PROBABILITY))
    order = np.argsort(np.arange(len(packets)) + 5.5 * (draws[2] < REORDER_PROBABILITY))
    return [packets[index] for index in np.repeat(order, copy_counts[order]).tolist()]
