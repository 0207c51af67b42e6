"""Reads the capture formats that preserve datagram boundaries: pcap, and mmWave Studio's packet log."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from rfinput.errors import InputError
from rfinput_backends.dca1000.protocol import PAYLOAD_BYTES

# Magic number -> (byte order, unit in seconds of a timestamp's fractional field).
PCAP_FORMATS = {
    b"\xd4\xc3\xb2\xa1": ("<", 1e-6),
    b"\xa1\xb2\xc3\xd4": (">", 1e-6),
    b"\x4d\x3c\xb2\xa1": ("<", 1e-9),
    b"\xa1\xb2\x3c\x4d": (">", 1e-9),
}
# By link type: Ethernet, and the two Linux cooked-capture types that `tcpdump -i any` writes.
_LINK_HEADER_BYTES = {1: 14, 113: 16, 276: 20}
_MAX_RECORD_BYTES = 1 << 18
_UDP_PROTOCOL = 17
# The packet log inserts the payload length between the sequence number and the byte count.
_LOG_RECORD_HEADER = struct.Struct("<4sI6s")
PACKET_LOG_SIGNATURE = _LOG_RECORD_HEADER.pack((1).to_bytes(4, "little"), PAYLOAD_BYTES, bytes(6))


class Datagram(NamedTuple):
    arrival_s: float
    sender: bytes
    payload: bytes


def read_pcap_datagrams(file: BinaryIO) -> Iterator[Datagram]:
    """Yield the UDP/IPv4 datagrams. A truncated file is read up to the point of truncation."""
    file_header = file.read(24).ljust(24, b"\0")
    byte_order, fraction_s = PCAP_FORMATS[file_header[:4]]
    (link_type,) = struct.unpack_from(f"{byte_order}I", file_header, 20)
    if link_type not in _LINK_HEADER_BYTES:
        raise InputError(f"{file.name}: link type {link_type} is not supported; expected an Ethernet capture")
    record_header = struct.Struct(f"{byte_order}4I")
    while len(header := file.read(record_header.size)) == record_header.size:
        seconds, fraction, length, _ = record_header.unpack(header)
        if length > _MAX_RECORD_BYTES:
            raise InputError(f"{file.name}: the capture is damaged before byte {file.tell()}")
        ip_packet = file.read(length)[_LINK_HEADER_BYTES[link_type] :]
        if len(ip_packet) >= 28 and ip_packet[0] >> 4 == 4 and ip_packet[9] == _UDP_PROTOCOL:
            udp_datagram = ip_packet[4 * (ip_packet[0] & 15) :]
            yield Datagram(
                seconds + fraction * fraction_s,
                ip_packet[12:16],
                udp_datagram[8 : int.from_bytes(udp_datagram[4:6], "big")],
            )


def read_logged_packets(file: BinaryIO) -> Iterator[bytes]:
    """Yield the packets in their wire format, without the log's length field."""
    while len(header := file.read(_LOG_RECORD_HEADER.size)) == _LOG_RECORD_HEADER.size:
        sequence, length, byte_count = _LOG_RECORD_HEADER.unpack(header)
        if length > PAYLOAD_BYTES:
            raise InputError(f"{file.name}: the packet log is damaged before byte {file.tell()}")
        yield sequence + byte_count + file.read(length)
