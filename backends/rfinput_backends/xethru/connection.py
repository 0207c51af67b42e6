"""Command exchange with an X4. An ACK does not identify its command, so one command is in flight at a time."""

import time
from collections import deque
from math import isfinite

import serial

from rfinput.errors import SensorError
from rfinput_backends.stopwatch import Stopwatch
from rfinput_backends.xethru import commands
from rfinput_backends.xethru.commands import Setting
from rfinput_backends.xethru.config import POWER_UP_BAUD
from rfinput_backends.xethru.framing import PacketParser, RawFrame, encode_packet

# Sized for INITIALIZE, the slowest command, which loads the chip's firmware.
RESPONSE_TIMEOUT_S = 2.0
PING_TIMEOUT_S = 0.3
MAX_PING_ATTEMPTS = 6
BAUD_SWITCH_DELAY_S = 0.6


class Connection:
    def __init__(self, port: serial.Serial) -> None:
        self._port = port
        self._parser = PacketParser()
        self._packets: deque[RawFrame | bytes] = deque()

    @property
    def is_drained(self) -> bool:
        return not self._packets and not self._port.in_waiting

    def receive_packet(self) -> RawFrame | bytes | None:
        """Return the next packet, or None if one read does not complete a packet."""
        if not self._packets:
            self._packets.extend(self._parser.parse_chunk(self._port.read(max(self._port.in_waiting, 1))))
        return self._packets.popleft() if self._packets else None

    def wait_until_ready(self, baud: int) -> None:
        """Ping alternately at the power-up baud rate and at `baud`, which a previous run may have left set."""
        for attempt in range(MAX_PING_ATTEMPTS):
            self._port.baudrate = baud if attempt % 2 else POWER_UP_BAUD
            response = self._request_response(commands.PING, (commands.READY, commands.SAFE_MODE), PING_TIMEOUT_S)
            if response == commands.SAFE_MODE:
                raise SensorError(f"the radar on {self._port.port} is in safe mode; load its firmware again")
            if response:
                return
        raise SensorError(f"no XeThru radar answers on {self._port.port}")

    def switch_baud(self, baud: int) -> None:
        if self._port.baudrate != baud:
            self.execute_command(commands.encode_set_baud(baud), f"the baud rate {baud}")
            time.sleep(BAUD_SWITCH_DELAY_S)
            self._port.baudrate = baud

    def send_command(self, payload: bytes) -> None:
        self._port.write(encode_packet(payload))

    def try_command(self, payload: bytes) -> None:
        """Send a command that some firmware rejects, and ignore an error or a timeout."""
        self._request_response(payload, (commands.ACK, commands.ERROR), RESPONSE_TIMEOUT_S)

    def execute_command(self, payload: bytes, description: str, expected: bytes = commands.ACK) -> bytes:
        response = self._request_response(payload, (expected, commands.ERROR), RESPONSE_TIMEOUT_S)
        if response is None:
            raise SensorError(f"the radar on {self._port.port} did not answer when sent {description}")
        if response.startswith(commands.ERROR):
            raise SensorError(
                f"the radar on {self._port.port} refused {description}: {commands.format_error(response)}"
            )
        return response

    def write_setting(self, setting: Setting, *values: float) -> None:
        self.execute_command(setting.encode_set(*values), f"the {setting.label}")

    def read_setting(self, setting: Setting) -> tuple[float, ...]:
        values = setting.parse_reply(
            self.execute_command(setting.encode_get(), f"a query for the {setting.label}", commands.REPLY)
        )
        if values is None or not all(map(isfinite, values)):
            raise SensorError(f"the radar on {self._port.port} returned an invalid {setting.label}")
        return values

    def _request_response(self, payload: bytes, expected: tuple[bytes, ...], timeout_s: float) -> bytes | None:
        """Return the first response with an `expected` prefix, or None after `timeout_s`. Other packets are dropped."""
        self.send_command(payload)
        stopwatch = Stopwatch()
        while stopwatch.elapsed_s < timeout_s:
            with stopwatch:
                packet = self.receive_packet()
            if isinstance(packet, bytes) and packet.startswith(expected):
                return packet
        return None
