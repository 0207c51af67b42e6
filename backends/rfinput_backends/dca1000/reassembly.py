"""Reassembles a card's packets into frames. There is no frame marker: boundaries follow from the byte count."""

from collections.abc import Sequence
from typing import NamedTuple

from rfinput_backends.dca1000.protocol import BYTE_COUNT_FIELD, DATA_HEADER_BYTES

# A missing packet is declared lost when more than this many later packets are buffered (3.5 ms at 6.6 MB/s).
REORDER_WINDOW_PACKETS = 16


class RawFrame(NamedTuple):
    frame_index: int
    data: bytes
    gaps: Sequence[tuple[int, int]] = ()
    """The (start, end) byte offsets of missing data, which is zero-filled."""


class Reassembler:
    def __init__(self, frame_bytes: int) -> None:
        self._frame_bytes = frame_bytes
        self._chunks: list[bytes] = []
        self._gaps: list[tuple[int, int]] = []
        self._next_offset = 0
        """The stream offset before which every byte has been received or declared lost."""
        self._frame_end_offset = frame_bytes
        self._reorder_buffer: dict[int, bytes] = {}

    def add_packet(self, packet: bytes) -> Sequence[RawFrame]:
        """Return the frames that `packet` completes. A frame with no received bytes is omitted."""
        offset, payload = int.from_bytes(packet[BYTE_COUNT_FIELD], "little"), packet[DATA_HEADER_BYTES:]
        end = offset + len(payload)
        # Fast path: nearly all of the 9,000 packets/s are in order and within one frame.
        if self._next_offset == offset < end < self._frame_end_offset and not self._reorder_buffer:
            self._chunks.append(payload)
            self._next_offset = end
            return ()
        # Drop late packets, duplicates and packets without a payload.
        if offset < self._next_offset or offset in self._reorder_buffer or not payload:
            return ()
        self._reorder_buffer[offset] = payload
        return (
            self._drain_reorder_buffer(REORDER_WINDOW_PACKETS)
            if offset == self._next_offset or len(self._reorder_buffer) > REORDER_WINDOW_PACKETS
            else ()
        )

    def flush_frames(self) -> Sequence[RawFrame]:
        """Return the remaining frames at the end of the stream, with missing data zero-filled."""
        frames = self._drain_reorder_buffer(reorder_window=0)
        return frames + self._skip_to_offset(self._frame_end_offset) if self._chunks else frames

    def _drain_reorder_buffer(self, reorder_window: int) -> list[RawFrame]:
        frames = []
        for offset in sorted(self._reorder_buffer):
            if offset > self._next_offset:
                if len(self._reorder_buffer) <= reorder_window:
                    break
                frames += self._skip_to_offset(offset)
            frames += self._append_data(self._reorder_buffer.pop(offset)[self._next_offset - offset :])
        return frames

    def _skip_to_offset(self, offset: int) -> list[RawFrame]:
        frames = self._append_gap(self._frame_end_offset) if self._chunks and offset >= self._frame_end_offset else []
        if offset >= self._frame_end_offset:
            self._next_offset = offset - offset % self._frame_bytes
            self._frame_end_offset = self._next_offset + self._frame_bytes
        return frames + self._append_gap(offset)

    def _append_gap(self, end: int) -> list[RawFrame]:
        start, length = self._next_offset % self._frame_bytes, end - self._next_offset
        if length:
            self._gaps.append((start, start + length))
        return self._append_data(bytes(length))

    def _append_data(self, data: bytes) -> list[RawFrame]:
        frames = []
        while data:
            remaining_bytes = self._frame_end_offset - self._next_offset
            chunk, data = data[:remaining_bytes], data[remaining_bytes:]
            self._chunks.append(chunk)
            self._next_offset += len(chunk)
            if self._next_offset == self._frame_end_offset:
                frames.append(RawFrame(self._next_offset // self._frame_bytes - 1, b"".join(self._chunks), self._gaps))
                self._chunks, self._gaps = [], []
                self._frame_end_offset += self._frame_bytes
        return frames
