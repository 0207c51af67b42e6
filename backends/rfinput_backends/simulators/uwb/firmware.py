"""Simulated X4M03 firmware (XEP) on a pseudo-terminal. It shares no code with the backend that it tests."""

import struct
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from rfinput.contracts import Fault
from rfinput_backends.simulators.pseudo_terminal import POLL_INTERVAL_S
from rfinput_backends.simulators.serial_device import SerialDevice
from rfinput_backends.simulators.uwb.radar import CARRIERS_HZ, Spectra, Sweep

FrameGenerator = Callable[[Sweep, float], Iterator[Spectra]]
"""Takes a sweep and the frame period in seconds, and yields frames."""

_RATE, _PULSES, _ITERATIONS, _BASEBAND, _AREA = 0x10, 0x11, 0x12, 0x13, 0x14
_DAC_MIN, _DAC_MAX, _BAND = 0x16, 0x17, 0x20
# The struct format and the default value of each setting ID.
_SETTINGS: dict[int, tuple[str, tuple[float, ...]]] = {
    **{_RATE: ("<f", (0,)), _PULSES: ("<I", (10,)), _ITERATIONS: ("<I", (8,)), _BASEBAND: ("<B", (0,))},
    **{_AREA: ("<ff", (0, 9.8)), _DAC_MIN: ("<I", (0,)), _DAC_MAX: ("<I", (2047,)), _BAND: ("<B", (3,))},
    **{0x15: ("<B", (0,)), 0x18: ("<f", (0,)), 0x19: ("<B", (1,)), 0x21: ("<B", (2,)), 0x25: ("<B", (16,))},
}
_ACK = b"\x10"
_TIMER_RATE_FACTOR = 1.0022


def encode_escaped_packet(payload: bytes) -> bytes:
    packet, checksum = bytearray([0x7D]), 0x7D
    for byte in payload:
        checksum ^= byte
    for byte in (*payload, checksum):
        packet += bytes([0x7F, byte] if 0x7D <= byte <= 0x7F else [byte])
    return bytes(packet) + b"\x7e"


def encode_frame_packet(counter: int, values: np.typing.ArrayLike) -> bytes:
    floats = np.asarray(values, "<f4")
    payload = b"\xa0\x12" + struct.pack("<III", 0, counter, len(floats)) + floats.tobytes()
    return b"||||" + struct.pack("<IB", len(payload), 0) + payload


def _encode_error(code: int) -> bytes:
    return struct.pack("<BI", 0x20, code)


class XethruModule(SerialDevice):
    def __init__(self, generate_frames: FrameGenerator, *, fast: bool, corruption_probability: float = 0.01) -> None:
        """With `fast`, frames are sent as fast as they are read.

        Each frame is dropped or loses bytes with `corruption_probability`.
        """
        self._generate_frames, self._is_fast, self._corruption_probability = (
            generate_frames,
            fast,
            corruption_probability,
        )
        self._random = np.random.default_rng(0)
        self.received_packets: list[bytes] = []
        """The packets received since the last ping, that ping included."""
        self._setting_values: dict[int, tuple[float, ...]] = {}
        self._write_lock = threading.Lock()
        super().__init__("port")
        self.sensor_settings = {"backend": "xethru", "port": str(self._paths[0])}

    def fail(self, fault: Fault | None) -> None:
        has_restarted = self._fault == "killed" and fault is None
        super().fail(fault)
        if fault in ("killed", "unplugged"):
            self._setting_values = {}
        if has_restarted:
            self._send_response(
                b"".join(encode_escaped_packet(struct.pack("<BI", 0x30, state)) for state in (0x10, 0x11))
            )

    def _serve_commands(self) -> None:
        packet, body, after_escape = bytearray(), bytearray(), False
        while not self._unplugged.is_set():
            for byte in self._lines[0].read():
                packet.append(byte)
                if after_escape or not 0x7D <= byte <= 0x7F:
                    body.append(byte)
                elif byte == 0x7D:
                    packet, body = bytearray([byte]), bytearray()
                elif byte == 0x7E and self._fault is None:
                    payload = bytes(body[:-1])
                    self.received_packets = [*([] if payload[:1] == b"\x01" else self.received_packets), bytes(packet)]
                    self._send_response(
                        encode_escaped_packet(
                            self._handle_command(payload)
                            if encode_escaped_packet(payload) == packet
                            else _encode_error(2)
                        )
                    )
                after_escape = byte == 0x7F and not after_escape

    def _send_response(self, data: bytes) -> None:
        """Discard `data` after a timeout, so that a host that does not read cannot block the next command."""
        deadline_s = time.monotonic() + 10 * POLL_INTERVAL_S
        if self._write_lock.acquire(timeout=10 * POLL_INTERVAL_S):
            self._lines[0].write(data, lambda: time.monotonic() < deadline_s)
            self._write_lock.release()

    def _handle_command(self, payload: bytes) -> bytes:
        if payload == b"\x01\xae\xea\xaa\xee":
            return b"\x01\xea\xae\xee\xaa"
        if payload == b"\x50\x20":
            self._stop_transmitter()
            self._setting_values = {setting_id: value for setting_id, (_, value) in _SETTINGS.items()}
            return _ACK
        if payload[:2] == b"\x90\x80":
            return _ACK
        setting_id = int.from_bytes(payload[2:6], "little")
        if payload[:2] == b"\x50\x10" and setting_id in self._setting_values:
            struct_format = _SETTINGS[setting_id][0]
            has_valid_length = len(payload) == 6 + struct.calcsize(struct_format)
            return (
                self._apply_setting(setting_id, struct.unpack(struct_format, payload[6:]))
                if has_valid_length
                else _encode_error(1)
            )
        if payload[:2] == b"\x50\x11" and setting_id in (_RATE, _AREA) and self._setting_values:
            values = self._get_sweep().range_m[[0, -1]] if setting_id == _AREA else self._setting_values[_RATE]
            return struct.pack(f"<BBIII{len(values)}fB", 0x11, 0x12, setting_id, 0, len(values), *values, 4)
        return _encode_error(1)

    def _apply_setting(self, setting_id: int, values: tuple[float, ...]) -> bytes:
        if setting_id == _AREA and not values[0] < values[1] < 9.9 - self._setting_values[0x18][0]:
            return _encode_error(17)
        if setting_id == _BAND and values[0] not in CARRIERS_HZ:
            return _encode_error(20)
        self._setting_values[setting_id] = (int(values[0]) * _TIMER_RATE_FACTOR,) if setting_id == _RATE else values
        if setting_id == _RATE:
            self._stop_transmitter()
            (rate_hz,), (dac_min,), (dac_max,) = (self._setting_values[key] for key in (_RATE, _DAC_MIN, _DAC_MAX))
            pulse_count = (
                self._setting_values[_ITERATIONS][0] * self._setting_values[_PULSES][0] * (dac_max - dac_min + 1)
            )
            # No frames are sent if a sweep takes longer than 95% of the frame period.
            if 0 < rate_hz * pulse_count < 0.95 * 243e6 / 16:
                self._start_transmitter(partial(self._transmit_frames, self._get_sweep(), 1 / rate_hz))
        return _ACK

    def _get_sweep(self) -> Sweep:
        return Sweep(
            CARRIERS_HZ[int(self._setting_values[_BAND][0])],
            bool(self._setting_values[_BASEBAND][0]),
            *self._setting_values[_AREA],
        )

    def _transmit_frames(self, sweep: Sweep, period_s: float) -> None:
        due_s = time.monotonic()
        # Delay the first frame so that the backend misses none, and its timestamps match the simulator's time.
        self._stopping.wait(POLL_INTERVAL_S)
        for counter, echo in enumerate(self._generate_frames(sweep, period_s), 1):
            due_s = max(due_s + period_s, time.monotonic() - POLL_INTERVAL_S)
            if self._stopping.wait(0 if self._is_fast and not self._fault else due_s - time.monotonic()):
                return
            packet = encode_frame_packet(counter, np.append(echo.real, echo.imag) if sweep.baseband else echo.real)
            # Real firmware drops a frame when it has no free buffer, and a serial line occasionally drops bytes.
            if self._random.random() < self._corruption_probability:
                packet = b"" if self._random.random() < 0.5 else packet[:40] + packet[73:]
            with self._write_lock:
                self._write_frame(self._lines[0], packet)
