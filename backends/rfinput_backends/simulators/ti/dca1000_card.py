"""A simulated DCA1000 on loopback. It shares no code with the backend that it tests."""

import socket
import struct
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

LOOPBACK = "127.0.0.1"
PAYLOAD_BYTES = 1456
_UDP_SOCKET_TABLE = Path("/proc/net/udp")


def encode_lvds(iq: NDArray[np.int16], lane_count: int, *, q_first: bool) -> bytes:
    """`iq` has shape (chirps, receivers, samples, 2); the last axis is I, Q."""
    parts = [iq[..., 1], iq[..., 0]] if q_first else [iq[..., 0], iq[..., 1]]
    if lane_count == 4:
        columns = [part[:, receiver] for part in parts for receiver in range(4)]
    else:
        columns = [part[..., sample::2] for part in parts for sample in (0, 1)]
    return np.stack(columns, axis=-1).astype("<i2", copy=False).tobytes()


class Packetizer:
    """Splits frames into UDP packets. Bytes that do not fill a packet are buffered until the next frame."""

    def __init__(self) -> None:
        self._remainder = b""
        self._packet_count = 0

    def split_packets(self, data: bytes) -> list[bytes]:
        data, first_index = self._remainder + data, self._packet_count
        full_count = len(data) // PAYLOAD_BYTES
        self._remainder, self._packet_count = data[full_count * PAYLOAD_BYTES :], first_index + full_count
        return [
            struct.pack("<IQ", (first_index + index + 1) % (1 << 32), (first_index + index) * PAYLOAD_BYTES)[:10]
            + data[index * PAYLOAD_BYTES : (index + 1) * PAYLOAD_BYTES]
            for index in range(full_count)
        ]


def find_free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        udp_sockets = [stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM)) for _ in range(count)]
        for udp_socket in udp_sockets:
            udp_socket.bind((LOOPBACK, 0))
        return [udp_socket.getsockname()[1] for udp_socket in udp_sockets]


def count_unread_bytes(ports: list[int]) -> int | None:
    """Return the total bytes in the receive queues of `ports`, or None if /proc/net/udp does not exist."""
    if not _UDP_SOCKET_TABLE.exists():
        return None
    rows = (line.split() for line in _UDP_SOCKET_TABLE.read_text().splitlines()[1:])
    return sum(int(row[4].split(":")[1], 16) for row in rows if int(row[1].split(":")[1], 16) in ports)


class Dca1000Card:
    def __init__(self, command_port: int, data_port: int) -> None:
        """`command_port` and `data_port` are the host's ports, which a real card stores in its EEPROM."""
        self._command_socket, self._send_socket = (socket.socket(socket.AF_INET, socket.SOCK_DGRAM) for _ in range(2))
        self._command_socket.bind((LOOPBACK, 0))
        self._command_socket.settimeout(0.05)
        self._send_socket.bind((LOOPBACK, 0))
        self._command_port, self.data_port = command_port, data_port
        self.sensor_settings: dict[str, object] = {
            "address": LOOPBACK,
            "host": LOOPBACK,
            "command_port": command_port,
            "data_port": data_port,
            "card_port": self._command_socket.getsockname()[1],
        }
        self.received_commands: list[bytes] = []
        """The most recent command datagrams."""
        self.lane_count = 4
        self.is_unresponsive = False
        self.packetizer: Packetizer | None = None
        """None unless the card is recording."""
        self._ignore_next_command = False
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._serve_commands, daemon=True)
        self._thread.start()

    def send_packets(self, packets: list[bytes]) -> None:
        for packet in () if self.is_unresponsive else packets:
            self._send_socket.sendto(packet, (LOOPBACK, self.data_port))

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self._command_socket.close()
        self._send_socket.close()

    def _serve_commands(self) -> None:
        while not self._closed.is_set():
            with suppress(TimeoutError):
                datagram = self._command_socket.recv(600)
                self.received_commands = [*self.received_commands[-20:], datagram]
                is_ignored, self._ignore_next_command = self._ignore_next_command, False
                if (
                    datagram[:2] == b"\x5a\xa5"
                    and datagram[-2:] == b"\xaa\xee"
                    and not (self.is_unresponsive or is_ignored)
                ):
                    status = self._execute_command(datagram[2], datagram[6:-2]).to_bytes(2, "little")
                    self._send_socket.sendto(datagram[:4] + status + b"\xaa\xee", (LOOPBACK, self._command_port))

    def _execute_command(self, code: int, payload: bytes) -> int:
        match code, list(payload):
            case 3, [1, 1 | 2 as lane_mode, 1, 2, 3, _]:
                self.lane_count, self._ignore_next_command = 4 if lane_mode == 1 else 2, True
            case 5, []:
                self.packetizer = Packetizer()
            case ((1 | 6), []):
                self.packetizer = None
            case 14, []:
                return 0x0402
            case (2 | 9, []) | (11, [_, _, _, _, 0, 0]):
                pass
            case _:
                return 1
        return 0
