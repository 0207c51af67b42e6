"""Reads the `.dat` files of XeThru Explorer and ModuleConnector, and raw dumps of an X4's serial line."""

import logging
import struct
from collections.abc import Iterator, Mapping
from enum import Enum
from itertools import chain, islice
from pathlib import Path

import numpy as np

from rfinput.contracts import Reader
from rfinput.errors import CompanionFileError, InputError
from rfinput.samples import Kind, Measurement
from rfinput_backends.xethru.frames import BASEBAND_BIN_M, RF_BIN_M, RangeFrameBuilder
from rfinput_backends.xethru.framing import MAX_VALUE_COUNT, PacketParser, RawFrame, has_frame_header

log = logging.getLogger(__name__)
# The frame rate of the vendor's applications.
DEFAULT_RATE_HZ = 17.0
_CHUNK_BYTES = 1 << 16
_FLOATS_HEADER = struct.Struct("<III")
_BASEBAND_HEADER = struct.Struct("<IIffff")
_META_MAGIC = struct.pack("<I", 0xA0B1C2D3)
_META_NAME_OFFSET = 85
_META_ENTRY = np.dtype(
    [("kind", "u1"), ("type", "<u4"), ("size", "<u4"), ("file", "<u4"), ("start", "<u8"), ("end", "<u8"), ("ms", "<u4")]
)


class FileLayout(Enum):
    FLOATS = "datafloat"
    BASEBAND = "baseband_iq"
    SERIAL = "serial line"


class XethruReader(Reader):
    format = "XeThru recording"
    kind = Kind.RANGE_FRAMES

    def __init__(self, path: Path, config: Path | None) -> None:
        """`config` is the recording's meta file, if that is not in the same directory."""
        super().__init__(path, config)
        with path.open("rb") as file:
            self._head = file.read(_CHUNK_BYTES)
        if self._head.startswith(_META_MAGIC):
            raise CompanionFileError(
                f"{path}: this is a XeThru meta file, with timestamps only; give the data file in the same directory"
            )
        self._layout = _detect_record_layout(self._head) or FileLayout.SERIAL
        self._meta_paths = [config] if config else sorted(path.parent.glob("xethru_recording_meta*.dat"))
        self._damaged_count = 0
        self._details: dict[str, object] = {}

    @staticmethod
    def recognises(head: bytes, path: Path) -> bool:
        # A serial dump may start mid-frame, but a header follows within the length of the largest frame.
        return bool(
            head.startswith(_META_MAGIC) or _detect_record_layout(head) or has_frame_header(head[: 8 * MAX_VALUE_COUNT])
        )

    def samples(self) -> Iterator[Measurement]:
        self._damaged_count = 0
        raw_frames = self._read_serial_dump() if self._layout is FileLayout.SERIAL else self._read_records()
        first_frames = list(islice(raw_frames, 20))
        if not first_frames:
            raise InputError(f"{self.path}: it contains no complete radar frame")
        if self._layout is FileLayout.BASEBAND:
            _, _, bin_m, _, _, first_bin_m = _BASEBAND_HEADER.unpack_from(self._head)
            baseband = True
        else:
            # These layouts do not store the range of the first bin.
            baseband = _is_baseband(first_frames)
            first_bin_m, bin_m = 0.0, BASEBAND_BIN_M if baseband else RF_BIN_M
        builder = RangeFrameBuilder(self._read_rate_hz(), first_bin_m, bin_m, baseband=baseband)
        yield from map(builder.build_frame, chain(first_frames, raw_frames))
        self._details = {
            "layout": self._layout.value,
            "signal": "baseband" if baseband else "RF",
            "bins": len(first_frames[0].values) // (2 if baseband else 1),
            "first_bin_m": round(first_bin_m, 6),
            "bin_m": round(bin_m, 8),
            "damaged_packets": self._damaged_count,
            "frames_lost": builder.lost_frame_count,
        }

    def details(self) -> Mapping[str, object]:
        return self._details

    def _read_serial_dump(self) -> Iterator[RawFrame]:
        parser = PacketParser()
        with self.path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield from (packet for packet in parser.parse_chunk(chunk) if isinstance(packet, RawFrame))
        self._damaged_count = parser.damaged_count

    def _read_records(self) -> Iterator[RawFrame]:
        header_bytes = (_FLOATS_HEADER if self._layout is FileLayout.FLOATS else _BASEBAND_HEADER).size
        with self.path.open("rb") as file:
            while header := file.read(header_bytes):
                counter, value_count = _parse_record_header(self._layout, header) or (0, 0)
                if not value_count and len(header) == header_bytes:
                    raise InputError(f"{self.path}: it is damaged at byte {file.tell() - header_bytes}")
                values = file.read(4 * value_count)
                if not value_count or len(values) < 4 * value_count:
                    log.warning("%s: the last frame is truncated; skipping it", self.path)
                elif (frame := RawFrame(counter, np.frombuffer(values, "<f4"))).is_plausible:
                    yield frame
                else:
                    self._damaged_count += 1

    def _read_rate_hz(self) -> float:
        for meta_path in self._meta_paths:
            if rate_hz := _compute_meta_rate_hz(meta_path.read_bytes(), self.path.stat().st_size):
                return rate_hz
        log.warning("%s: no xethru_recording_meta.dat gives its frame rate; assuming %g", self.path, DEFAULT_RATE_HZ)
        return DEFAULT_RATE_HZ


def _parse_record_header(layout: FileLayout, data: bytes) -> tuple[int, int] | None:
    """Return (frame counter, float count) if `data` starts with a plausible record header of `layout`."""
    if layout is FileLayout.FLOATS and len(data) >= _FLOATS_HEADER.size:
        content_id, counter, value_count = _FLOATS_HEADER.unpack_from(data)
        return (counter, value_count) if content_id == 0 and 4 <= value_count <= MAX_VALUE_COUNT else None
    if layout is FileLayout.BASEBAND and len(data) >= _BASEBAND_HEADER.size:
        counter, bin_count, bin_m, _, carrier_hz, first_bin_m = _BASEBAND_HEADER.unpack_from(data)
        is_plausible = (
            0 < bin_count <= MAX_VALUE_COUNT and 1e-3 < bin_m < 1 and 1e9 < carrier_hz < 2e10 and abs(first_bin_m) < 100
        )
        return (counter, 2 * bin_count) if is_plausible else None
    return None


def _detect_record_layout(head: bytes) -> FileLayout | None:
    if _parse_record_header(FileLayout.BASEBAND, head):
        return FileLayout.BASEBAND
    if first_header := _parse_record_header(FileLayout.FLOATS, head):
        # Three small integers are too weak a signature, so the next record's header must be consistent.
        record_bytes = _FLOATS_HEADER.size + 4 * first_header[1]
        second_header = _parse_record_header(FileLayout.FLOATS, head[record_bytes:])
        if len(head) == record_bytes or (
            second_header and second_header[1] == first_header[1] and second_header[0] != first_header[0]
        ):
            return FileLayout.FLOATS
    return None


def _is_baseband(frames: list[RawFrame]) -> bool:
    """Test the lag-1 autocorrelation: both RF carriers advance over 90 degrees per sample; baseband is smooth."""
    autocorrelation = sum(float(frame.values[1:] @ frame.values[:-1]) for frame in frames)
    return autocorrelation > 0 and len(frames[0].values) % 2 == 0


def _compute_meta_rate_hz(meta: bytes, file_bytes: int) -> float | None:
    """Return the frame rate of the data file of size `file_bytes`, or None if `meta` has no entry for it."""
    if not meta.startswith(_META_MAGIC):
        return None
    table = meta[_META_NAME_OFFSET + 8 + int.from_bytes(meta[_META_NAME_OFFSET : _META_NAME_OFFSET + 4], "little") :]
    entries = np.frombuffer(table, _META_ENTRY, len(table) // _META_ENTRY.itemsize)
    entries = entries[entries["kind"] == 1]
    for last_entry in entries[entries["end"] == file_bytes]:
        timestamps_ms = entries["ms"][
            (entries["type"] == last_entry["type"]) & (entries["file"] == last_entry["file"])
        ].astype(float)
        if timestamps_ms[-1] > timestamps_ms[0]:
            # Lost frames have no timestamp, so a long gap counts as several periods.
            gaps_ms = np.diff(timestamps_ms)
            period_counts = np.rint(gaps_ms / max(np.median(gaps_ms), 1))
            return float(1000 * np.where(period_counts > 2, period_counts, 1).sum() / gaps_ms.sum())
    return None
