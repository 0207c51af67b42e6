"""Raw samples from a DCA1000: the `.bin` of TI's tools, or a `.pcap` of the card's packets. Both need a `.cfg`."""

import heapq
import logging
import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from rfinput.contracts import Reader
from rfinput.errors import InputError
from rfinput.samples import AdcFrame, Kind, Measurement
from rfinput_backends.dca1000.alignment import ClockAligner
from rfinput_backends.dca1000.captures import (
    PACKET_LOG_SIGNATURE,
    PCAP_FORMATS,
    read_logged_packets,
    read_pcap_datagrams,
)
from rfinput_backends.dca1000.layout import FrameLayout, build_layout
from rfinput_backends.dca1000.protocol import DATA_HEADER_BYTES, PAYLOAD_BYTES, CommandCode, parse_reply
from rfinput_backends.dca1000.reassembly import RawFrame, Reassembler
from rfinput_backends.ti.config import read_config

log = logging.getLogger(__name__)
_RADAR_IN_NAME = re.compile(r"(?<![a-z])(front|side)(?![a-z])")


class TiAdcReader(Reader):
    format = "DCA1000 capture"
    kind = Kind.ADC
    last_resort = True

    def __init__(self, path: Path, config: Path | None) -> None:
        super().__init__(path, config)
        self._config = config
        self._details: dict[str, object] = {}
        with path.open("rb") as file:
            self._is_pcap = file.read(4) in PCAP_FORMATS

    @staticmethod
    def recognises(head: bytes, path: Path) -> bool:
        # Raw samples have no signature, but they are never text.
        return head[:4] in PCAP_FORMATS or (path.suffix.lower() == ".bin" and (b"\0" in head or not head.isascii()))

    def samples(self) -> Iterator[Measurement]:
        if self._is_pcap:
            return self._read_pcap()
        streams = (self._read_bin(path, radar) for radar, path in enumerate(_find_capture_files(self.path)))
        return heapq.merge(*streams, key=lambda frame: frame.t)

    def details(self) -> Mapping[str, object]:
        return self._details

    def _load_layout(self, path: Path) -> FrameLayout:
        config = self._config or path.with_suffix(".cfg")
        if not self._config and not config.exists():
            raise InputError(f"{path}: raw samples need the radar's settings; give --config, or save them as {config}")
        layout = build_layout(read_config(config))
        self._details |= {"lanes": layout.lane_count, "first": "Q" if layout.q_first else "I"}
        return layout

    def _read_bin(self, path: Path, radar: int) -> Iterator[AdcFrame]:
        layout = self._load_layout(path)
        for frame in _read_raw_frames(path, layout.frame_bytes):
            yield layout.decode_frame(frame, frame.frame_index * layout.frame_period_s, radar)

    def _read_pcap(self) -> Iterator[AdcFrame]:
        """Each card that sends data is one radar. Radars are indexed in order of IP address."""
        senders = self._scan_pcap()
        if not senders:
            return
        layout = self._load_layout(self.path)
        reassemblers = [Reassembler(layout.frame_bytes) for _ in senders]
        aligner = ClockAligner([layout.frame_period_s] * len(senders))

        def reassemble_frames() -> Iterator[tuple[int, RawFrame, float]]:
            arrival_s = 0.0
            with self.path.open("rb") as file:
                for arrival_s, sender, payload in read_pcap_datagrams(file):
                    if sender in senders:
                        radar = senders.index(sender)
                        yield from ((radar, frame, arrival_s) for frame in reassemblers[radar].add_packet(payload))
            for radar, reassembler in enumerate(reassemblers):
                yield from ((radar, frame, arrival_s) for frame in reassembler.flush_frames())

        for radar, frame, arrival_s in reassemble_frames():
            yield from aligner.add_frame(
                layout.decode_frame(frame, frame.frame_index * layout.frame_period_s, radar), arrival_s
            )
        yield from aligner.flush_frames()

    def _scan_pcap(self) -> list[bytes]:
        senders, reply_count = set(), 0
        with self.path.open("rb") as file:
            for _, sender, payload in read_pcap_datagrams(file):
                if len(payload) == DATA_HEADER_BYTES + PAYLOAD_BYTES:
                    senders.add(sender)
                elif reply := parse_reply(payload):
                    reply_count += 1
                    # The VERSION command itself parses as a reply with status 0.
                    if reply.code == CommandCode.VERSION and reply.status:
                        self._details["fpga_version"] = reply.version
        if not senders and not reply_count:
            raise InputError(f"{self.path}: it contains no DCA1000 packets")
        self._details["replies"] = reply_count
        return sorted(senders)


def _find_capture_files(path: Path) -> list[Path]:
    """`a_front.bin` and `a_side.bin` form one capture if both exist."""
    front, side = (path.with_name(_RADAR_IN_NAME.sub(name, path.name)) for name in ("front", "side"))
    return [front, side] if front != side and front.is_file() and side.is_file() else [path]


def _read_raw_frames(path: Path, frame_bytes: int) -> Iterator[RawFrame]:
    with path.open("rb") as file:
        if file.peek().startswith(PACKET_LOG_SIGNATURE):
            reassembler = Reassembler(frame_bytes)
            for packet in read_logged_packets(file):
                yield from reassembler.add_packet(packet)
            yield from reassembler.flush_frames()
            return
        for index, data in enumerate(iter(partial(file.read, frame_bytes), b"")):
            if len(data) == frame_bytes:
                yield RawFrame(index, data)
            else:
                log.warning("%s ends inside a frame: it is truncated, or was recorded with other settings", path)
                yield RawFrame(index, data.ljust(frame_bytes, b"\0"), [(len(data), frame_bytes)])
