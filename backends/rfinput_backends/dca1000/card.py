"""The command socket and the data socket of one DCA1000."""

import errno
import logging
import socket
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from rfinput.errors import SensorError
from rfinput_backends.dca1000.protocol import (
    PAYLOAD_BYTES,
    CommandCode,
    Reply,
    encode_command,
    encode_fpga_settings,
    encode_packet_settings,
    parse_reply,
)

log = logging.getLogger(__name__)
# The card drops commands briefly after it has been configured, so unanswered commands are retried.
REPLY_TIMEOUT_S = 0.25
MAX_COMMAND_ATTEMPTS = 4
MAX_DATAGRAM_BYTES = 2048
# The receive buffer space that Linux accounts for each packet, including overhead.
BUFFER_BYTES_PER_PACKET = 2304
# Below the minimum, each recognition step drops packets. The recommended size covers the stalls of a busy desktop.
MIN_BUFFERED_FRAMES = 2
RECOMMENDED_BUFFERED_FRAMES = 15
REQUESTED_BUFFERED_FRAMES = 40


@dataclass(frozen=True)
class CardEndpoints:
    address: str
    host: str
    command_port: int
    data_port: int
    card_port: int
    """The UDP port that the card listens on. For real hardware it equals `command_port`."""


class CaptureCard:
    def __init__(self, endpoints: CardEndpoints, stack: ExitStack) -> None:
        """`stack` owns the sockets and closes them."""
        self._endpoints = endpoints
        self._command_socket = stack.enter_context(self._bind_socket(endpoints.command_port))
        self._data_socket = stack.enter_context(self._bind_socket(endpoints.data_port))
        self._data_socket.setblocking(False)

    def resize_receive_buffer(self, frame_bytes: int) -> None:
        """Set SO_RCVBUF and read it back, because the kernel silently caps the requested size."""
        bytes_per_frame = max(frame_bytes // PAYLOAD_BYTES, 1) * BUFFER_BYTES_PER_PACKET
        for frame_count in (REQUESTED_BUFFERED_FRAMES, RECOMMENDED_BUFFERED_FRAMES, MIN_BUFFERED_FRAMES):
            # macOS rejects an oversized request, whereas Linux caps it.
            with suppress(OSError):
                self._data_socket.setsockopt(
                    socket.SOL_SOCKET, socket.SO_RCVBUF, min(frame_count * bytes_per_frame, 1 << 30)
                )
                break
        granted_bytes = self._data_socket.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)
        message = (
            f"the receive buffer of {granted_bytes} bytes holds {granted_bytes / bytes_per_frame:.1f} frames; "
            f"raise its limit with `sudo sysctl -w net.core.rmem_max={REQUESTED_BUFFERED_FRAMES * bytes_per_frame}`"
        )
        if granted_bytes < MIN_BUFFERED_FRAMES * bytes_per_frame:
            raise SensorError(message)
        if granted_bytes < RECOMMENDED_BUFFERED_FRAMES * bytes_per_frame:
            log.warning("packets may be lost: %s", message)

    def start_capture(self, lane_count: int) -> None:
        """This resets the card's byte count, so the radar must be started afterwards."""
        self._execute_command(CommandCode.PING)
        # A card that is already idle may reject STOP.
        self._request_reply(CommandCode.STOP)
        self._execute_command(CommandCode.CONFIGURE_FPGA, encode_fpga_settings(lane_count))
        self._execute_command(CommandCode.CONFIGURE_PACKETS, encode_packet_settings())
        self._execute_command(CommandCode.START)

    def stop_capture(self) -> None:
        with suppress(OSError):
            self._send_command(CommandCode.STOP)

    def read_packets(self, max_count: int) -> list[bytes]:
        """Return up to `max_count` buffered packets, without blocking."""
        packets, receive, address = [], self._data_socket.recvfrom, self._endpoints.address
        with suppress(BlockingIOError):
            for _ in range(max_count):
                packet, sender = receive(MAX_DATAGRAM_BYTES)
                if sender[0] == address:
                    packets.append(packet)
        return packets

    def read_error_messages(self) -> list[str]:
        """Return the errors in the card's unsolicited STATUS reply, if there is one."""
        reply = self._receive_reply(CommandCode.STATUS, timeout_s=0.01)
        return reply.error_messages if reply else []

    def _bind_socket(self, port: int) -> socket.socket:
        # The socket is left unconnected: the card replies from a port other than the one that it listens on.
        udp_socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            udp_socket.bind((self._endpoints.host, port))
        except OSError as error:
            udp_socket.close()
            causes: dict[int | None, str] = {
                errno.EADDRNOTAVAIL: "no network interface has this address; assign it to the card's interface",
                errno.EADDRINUSE: "another program is using this port; close mmWave Studio or TI's capture tool",
            }
            cause = causes.get(error.errno, error.strerror)
            raise SensorError(f"cannot listen on {self._endpoints.host}:{port}: {cause}") from error
        return udp_socket

    def _execute_command(self, code: CommandCode, payload: bytes = b"") -> None:
        if status := self._request_reply(code, payload).status:
            raise SensorError(
                f"the DCA1000 at {self._endpoints.address} refused {code.name} with status {status}; reset it"
            )

    def _request_reply(self, code: CommandCode, payload: bytes = b"") -> Reply:
        for _ in range(MAX_COMMAND_ATTEMPTS):
            self._send_command(code, payload)
            if reply := self._receive_reply(code, REPLY_TIMEOUT_S):
                return reply
        raise SensorError(
            f"the DCA1000 at {self._endpoints.address} does not answer {code.name}; check its power and its cable, "
            f"and that it is set to send to {self._endpoints.host}:{self._endpoints.command_port}"
        )

    def _send_command(self, code: CommandCode, payload: bytes = b"") -> None:
        self._command_socket.sendto(encode_command(code, payload), (self._endpoints.address, self._endpoints.card_port))

    def _receive_reply(self, code: CommandCode, timeout_s: float) -> Reply | None:
        deadline_s = time.monotonic() + timeout_s
        # Windows raises ConnectionResetError here if an earlier datagram reached a closed port.
        with suppress(TimeoutError, ConnectionResetError):
            while (remaining_s := deadline_s - time.monotonic()) > 0:
                self._command_socket.settimeout(remaining_s)
                datagram, (sender, _) = self._command_socket.recvfrom(MAX_DATAGRAM_BYTES)
                reply = parse_reply(datagram)
                if reply and reply.code == code and sender == self._endpoints.address:
                    return reply
        return None
