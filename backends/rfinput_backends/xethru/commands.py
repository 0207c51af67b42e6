"""Encodes the X4's command payloads and decodes its responses."""

import struct
from enum import Enum

PING = b"\x01" + struct.pack("<I", 0xEEAAEAAE)
MODE_STOP, MODE_MANUAL = b"\x20\x13", b"\x20\x12"
INITIALIZE = b"\x50\x20"

ACK, PONG, ERROR, REPLY, SYSTEM = b"\x10", b"\x01", b"\x20", b"\x11", b"\x30"
READY = PONG + struct.pack("<I", 0xAAEEAEEA)
SAFE_MODE = PONG + struct.pack("<I", 0xFFEEFEEF)
_REPLY_HEADER_BYTES = 14
_ERROR_MESSAGES = {
    1: "the command is unknown or failed; is the firmware XEP?",
    2: "the command was damaged or is not supported",
    3: "it is busy",
    16: "the range is too long",
    17: "the end of the range is too far",
    20: "it has no such band",
    21: "it has no such power",
    **dict.fromkeys((27, 28, 29), "its clock does not lock"),
    33: "the command failed",
    34: "it is restarting",
}


class Setting(Enum):
    """Each member is a setting id and the `struct` format of its value."""

    FRAME_RATE = 0x10, "f"
    PULSES_PER_STEP = 0x11, "I"
    ITERATIONS = 0x12, "I"
    DOWNCONVERSION = 0x13, "B"
    FRAME_AREA = 0x14, "ff"
    DAC_MIN = 0x16, "I"
    DAC_MAX = 0x17, "I"
    FRAME_AREA_OFFSET = 0x18, "f"
    CENTRE_FREQUENCY = 0x20, "B"
    POWER = 0x21, "B"

    def __init__(self, setting_id: int, struct_format: str) -> None:
        self._id = struct.pack("<I", setting_id)
        self._value_struct = struct.Struct("<" + struct_format)

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")

    def encode_set(self, *values: float) -> bytes:
        return b"\x50\x10" + self._id + self._value_struct.pack(*values)

    def encode_get(self) -> bytes:
        return b"\x50\x11" + self._id

    def parse_reply(self, reply: bytes) -> tuple[float, ...] | None:
        if reply[2:6] != self._id or len(reply) < _REPLY_HEADER_BYTES + self._value_struct.size:
            return None
        return self._value_struct.unpack_from(reply, _REPLY_HEADER_BYTES)


def encode_set_baud(baud: int) -> bytes:
    return b"\x90\x80" + struct.pack("<I", baud)


def format_error(payload: bytes) -> str:
    code = int.from_bytes(payload[1:5], "little")
    return f"{_ERROR_MESSAGES.get(code, 'unknown error')} (error {code})"
