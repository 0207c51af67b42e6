"""The two framings on an X4's serial line: commands and responses are escaped; radar frames are length-prefixed."""

import re
import struct
from collections.abc import Iterator
from functools import reduce
from operator import xor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_VALUE_COUNT = 1536
_START, _END, _ESCAPE = b"\x7d", b"\x7e", b"\x7f"
_FRAME_MARKER = b"\x7c" * 4
_FRAME_HEADER = struct.Struct("<4xIx2sIII")
_FLOAT_DATA = b"\xa0\x12"
_FRAME_START = re.compile(rb"\x7c{4}..\x00\x00.\xa0\x12", re.DOTALL)
_PACKET_START = re.compile(rb"\x7d|\x7c{4}")
# No response exceeds 256 bytes, so a spurious start byte cannot stall the parser for long.
_ESCAPED_BODY = re.compile(rb"(?:\x7f[\x7d-\x7f]|(?!\x7c{4})[^\x7d-\x7f]){0,256}")


class RawFrame(NamedTuple):
    counter: int
    values: NDArray[np.float32]

    @property
    def is_plausible(self) -> bool:
        """Frames have no checksum. Echo values are small, whereas misaligned bytes usually include huge floats."""
        return bool(np.all(np.abs(self.values) < 1e4))


def encode_packet(payload: bytes) -> bytes:
    body = payload + bytes([reduce(xor, _START + payload)])
    return _START + re.sub(rb"[\x7d-\x7f]", lambda match: _ESCAPE + match[0], body) + _END


def has_frame_header(data: bytes) -> bool:
    return _FRAME_START.search(data) is not None


class PacketParser:
    """Parses arbitrary chunks of bytes into frames and response payloads."""

    def __init__(self) -> None:
        self._pending = b""
        self.damaged_count = 0

    def parse_chunk(self, data: bytes) -> Iterator[RawFrame | bytes]:
        self._pending += data
        while match := _PACKET_START.search(self._pending):
            self._pending = self._pending[match.start() :]
            consumed_bytes, packet = self._parse_response() if match[0] == _START else self._parse_frame()
            if not consumed_bytes:
                return
            self._pending = self._pending[consumed_bytes:]
            if packet is not None:
                yield packet
        self._pending = self._pending[1 - len(_FRAME_MARKER) :]

    def _parse_response(self) -> tuple[int, bytes | None]:
        """Return the number of bytes consumed (0 if more input is needed), and the payload if it is valid."""
        body = _ESCAPED_BODY.match(self._pending, 1)
        assert body
        trailer = self._pending[body.end() : body.end() + 2]
        if trailer in (b"", _ESCAPE):
            return 0, None
        unescaped = re.sub(rb"\x7f(.)", rb"\1", body[0], flags=re.DOTALL)
        if trailer[:1] != _END or len(unescaped) < 2 or reduce(xor, _START + unescaped):
            return 1, None
        return body.end() + 1, unescaped[:-1]

    def _parse_frame(self) -> tuple[int, RawFrame | None]:
        if len(self._pending) < _FRAME_HEADER.size:
            return 0, None
        length, tag, content_id, counter, value_count = _FRAME_HEADER.unpack_from(self._pending)
        if tag != _FLOAT_DATA or content_id or length != 14 + 4 * value_count or not 0 < value_count <= MAX_VALUE_COUNT:
            return 1, None
        end = _FRAME_HEADER.size + 4 * value_count
        # If a frame lost bytes, the next header starts within its declared length. That next frame is still valid.
        if next_header := _FRAME_START.search(self._pending, _FRAME_HEADER.size, end + 10):
            self.damaged_count += 1
            return next_header.start(), None
        if len(self._pending) < end:
            return 0, None
        frame = RawFrame(counter, np.frombuffer(self._pending, "<f4", value_count, _FRAME_HEADER.size))
        # If only a few bytes were lost, the frame's tail is the start of the next header.
        tail = self._pending[end - 10 : end]
        if not frame.is_plausible or _FRAME_MARKER in tail or tail.endswith(_FRAME_MARKER[:1]):
            self.damaged_count += 1
            return end - 10, None
        return end, frame
