"""The DCA1000's command, reply and data datagrams. All fields are little-endian."""

import struct
from enum import IntEnum
from typing import NamedTuple

COMMAND_PORT, DATA_PORT = 4096, 4098
PAYLOAD_BYTES = 1456
DATA_HEADER_BYTES = 10
# The header is a u32 sequence number and a u48 count of the payload bytes before this packet's.
BYTE_COUNT_FIELD = slice(4, DATA_HEADER_BYTES)
_HEADER_MAGIC, _FOOTER_MAGIC = 0xA55A, 0xEEAA
_REPLY = struct.Struct("<4H")
# TI's defaults. The size includes headers that never reach a socket.
_PACKET_BYTES, _PACKET_DELAY_NS, _DELAY_TICK_NS = 1470, 25_000, 8
_ERRORS_BY_STATUS_BIT = {
    0: "it receives no LVDS data from the radar",
    7: "its memory is full",
    9: "its LVDS buffer is full",
}


class CommandCode(IntEnum):
    CONFIGURE_FPGA = 3
    START = 5
    STOP = 6
    PING = 9
    STATUS = 10
    CONFIGURE_PACKETS = 11
    VERSION = 14


class Reply(NamedTuple):
    code: int
    status: int
    """0 is success, but `VERSION` and `STATUS` return their results in this field."""

    @property
    def version(self) -> str:
        return f"{self.status & 0x7F}.{self.status >> 7 & 0x7F}"

    @property
    def error_messages(self) -> list[str]:
        return [
            text
            for bit, text in _ERRORS_BY_STATUS_BIT.items()
            if self.code == CommandCode.STATUS and self.status >> bit & 1
        ]


def encode_command(code: CommandCode, payload: bytes = b"") -> bytes:
    return struct.pack(f"<3H{len(payload)}sH", _HEADER_MAGIC, code, len(payload), payload, _FOOTER_MAGIC)


def encode_fpga_settings(lane_count: int) -> bytes:
    """Fields: raw mode, lane count, capture mode, Ethernet destination, 16-bit samples, 30 s no-data timeout."""
    return bytes([1, {4: 1, 2: 2}[lane_count], 1, 2, 3, 30])


def encode_packet_settings() -> bytes:
    return struct.pack("<3H", _PACKET_BYTES, _PACKET_DELAY_NS // _DELAY_TICK_NS, 0)


def parse_reply(datagram: bytes) -> Reply | None:
    if len(datagram) != _REPLY.size:
        return None
    header, code, status, footer = _REPLY.unpack(datagram)
    return Reply(code, status) if (header, footer) == (_HEADER_MAGIC, _FOOTER_MAGIC) else None
