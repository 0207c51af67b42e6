"""Small, well-formed inputs for each parser, from which fuzzing starts."""

import json
import struct
import zlib
from io import BytesIO
from itertools import islice
from pathlib import Path

import numpy as np

from rfinput import open_file
from rfinput.config.store import list_builtin_profiles
from rfinput.io.recording import encode_recording
from rfinput.samples import ChannelFrame, Kind
from rfinput_backends.simulators.rfid import llrp_encoder
from rfinput_backends.simulators.rfid.llrp_encoder import MessageType, encode_message, encode_status
from rfinput_backends.simulators.ti.encoder import Chip, encode_packet
from rfinput_backends.simulators.uwb.firmware import encode_escaped_packet, encode_frame_packet
from tests.support.skeleton_hand import SkeletonHand, format_hands_csv
from tests.support.synthetic_hand import SyntheticHand
from tests.support.tuio_bundles import encode_bundle

STORED_DIRECTORY = Path(__file__).with_name("stored") / "0.1.0"
CHANNEL_NUMBER_LOG = b"timestamp,epc,rssi,phase,channel_index\n1.0,E200,-50,1.5,1\n1.1,E200,-50,1.6,2\n"
RADAR_CONFIG = (
    b"% Platform:xWR18xx\nchannelCfg 1 1 0\nadcCfg 2 1\nadcbufCfg -1 0 1 1 1\nlvdsStreamCfg -1 0 1 0\n"
    b"profileCfg 0 77 80 6 40 0 0 50 1 64 2000 0 0 30\nframeCfg 0 0 4 0 20 1 0\n"
)
RAW_SAMPLES = np.random.default_rng(0).integers(-99, 99, 1456, np.int16).tobytes()
DATAGRAM_SEPARATOR = b"|||"
_ECHO = np.linspace(0.01, 0.02, 8, dtype="<f4")
XETHRU_FLOATS = b"".join(struct.pack("<III", 0, index, 8) + (_ECHO * index).tobytes() for index in range(1, 4))


def generate_sample_tables():
    hand = SyntheticHand(finger_offsets=(-0.02, 0.02), rate_hz=10).add_pinch(2).add_move(0.3)
    rows = (
        f"{sample.t:.1f},{contact.id},{contact.x:.2f},{contact.y:.2f},0\n"
        for sample in hand.samples
        for contact in sample.contacts
    )
    yield b"t,id,x,y,z\n" + "".join(rows).encode()
    yield b"t;x;y;z;velocity;intensity\n" + b"".join(
        b"0,%d;0,%d;0,5;0;0,4;50\n" % (index // 2, index // 2) for index in range(12)
    )
    reads = (b"0.%d,A%d,1,865.7,1.%d,-50\n" % (index, index % 2, index) for index in range(9))
    yield b"t,epc,antenna,frequency_mhz,phase,rssi\n" + b"".join(reads)
    bins = (b"0.%d,%d,0.%d,5,%d\n" % (index // 4, index % 2, index % 4 // 2, index) for index in range(24))
    yield b"t,channel,range,i,q\n" + b"".join(bins)


def create_hand_frames():
    return SkeletonHand("thumb", 0.2).add_rest().create_frames()[:2]


def generate_named_tables():
    """Tables with other names, units and clocks for their columns, and those of hands and of channels."""
    yield b"Time (ms),id,X [mm],Y [mm],Z [mm]\n" + b"".join(b"%d0,1,%d,5,0\n" % (i, 9 * i) for i in range(6))
    yield b"frame (20 Hz),x,y,z,doppler,snr (dB)\n" + b"".join(b"%d,0.%d,0.5,0,0.4,12\n" % (i, i) for i in range(6))
    yield b"t,channel,value\n" + b"".join(b"0.%d,%d,9.%d\n" % (i // 2, i % 2, i) for i in range(12))
    yield b"t,ch0,ch1 (g),channel_2\n" + b"".join(b"0.%d,1,-%d,0.5\n" % (i, i) for i in range(8))
    yield format_hands_csv(create_hand_frames()).encode()


def generate_standard_input_tables():
    yield b"t,id,x,y,z\n" + b"".join(b"%.1f,0,0.%d,0,0\n" % (t, i) for i, t in enumerate([5, 5.1, 90, 5.2, 0, 0.1]))


def generate_arrays():
    """Byte 0 is the number of columns, and the rest are the cells."""
    for column_count in (3, 5, 6):
        cells = np.zeros((4, column_count))
        cells[:, 0] = cells[:, -2] = np.arange(4) / 10
        yield bytes([column_count]) + cells.tobytes()


def generate_reader_events():
    read = {"epc": "4gAAFwsB", "antennaPort": 1, "peakRssiCdbm": -5150, "frequency": 915250, "phaseAngle": 4.5}
    events = [{"timestamp": f"2026-03-09T10:41:07.{index}Z", "tagInventoryEvent": read} for index in range(4)]
    yield "\n".join(map(json.dumps, [*events[:2], events[2:]])).encode()


def generate_reader_logs():
    for time_format in (b"2020-01-01T10:00:00.%d", b"1/2/2020 9:00:00.%d PM", b"1577872800%d00000"):
        rows = (time_format % index + b",E2001234,1,-50,915.25,1.5\n" for index in range(3))
        yield b"// Timestamp, EPC, Antenna, RSSI, Frequency, PhaseAngle\n" + b"".join(rows)


def generate_recordings():
    for file in map(open_file, sorted(STORED_DIRECTORY.glob("*.rfi"))):
        yield encode_recording(file.kind, islice(file.samples(), 1 if file.kind is Kind.ADC else 6))


def generate_recording_blocks():
    for kind_index, kind in enumerate(Kind):
        header = encode_recording(kind, [])
        yield from (
            bytes([kind_index]) + zlib.decompress(recording[len(header) + 4 :])
            for recording in generate_recordings()
            if recording.startswith(header)
        )


def generate_hand_and_channel_blocks():
    channel_frames = [ChannelFrame(index / 10, np.arange(2), np.array([index, 1.5])) for index in range(6)]
    for kind, frames in ((Kind.HANDS, create_hand_frames()), (Kind.CHANNELS, channel_frames)):
        block = encode_recording(kind, frames)[len(encode_recording(kind, [])) + 4 :]
        yield bytes([list(Kind).index(kind)]) + zlib.decompress(block)


def generate_videos():
    import av

    for container_format in ("mp4", "matroska", "avi"):
        with av.open(content := BytesIO(), "w", format=container_format) as container:
            stream = container.add_stream("mpeg4", 15, width=16, height=16)
            for level in (0, 90, 180):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((16, 16, 3), level, np.uint8))))
            container.mux(stream.encode())
        yield content.getvalue()


def generate_low_power_dumps():
    points, chip = np.array([[0.1, 0.5, 0, 0.4, 50], [0.12, 0.5, 0, 0.4, 60]]), Chip("6432", (5, 5, 0, 2))
    yield b"".join(encode_packet(chip, frame_number, points + frame_number / 20, 0.1) for frame_number in range(4))


def generate_version_replies():
    yield b"Platform                : xWR68xx_AOP\nmmWave SDK Version      : 03.06.00.00\nDone\n"
    yield b"Platform : XWRL6432\nmmWave SDK Version : 05.05.00.02\nDone\n"


def generate_ti_dumps():
    points = np.array([[0.1, 0.5, 0, 0.4, 50], [0.12, 0.5, 0, 0.4, 60]])
    for chip in (Chip("1443", (2, 1, 0, 4)), Chip()):
        yield b"".join(encode_packet(chip, frame_number, points + frame_number / 20, 0.1) for frame_number in range(4))


def generate_dca1000_captures():
    """Raw samples, mmWave Studio's packet log, and a pcap of two cards."""
    yield RAW_SAMPLES
    payloads = [
        (struct.pack("<I", index + 1), (1456 * index).to_bytes(6, "little"), RAW_SAMPLES[:1456]) for index in range(2)
    ]
    yield b"".join(sequence + struct.pack("<I", 1456) + byte_count + data for sequence, byte_count, data in payloads)
    pcap = struct.pack("<I16xI", 0xA1B2C3D4, 1)
    for index, (card_id, datagram) in enumerate((card_id, b"".join(parts)) for parts in payloads for card_id in (1, 2)):
        frame = struct.pack("!14xB8xB5xB8xH2x", 0x45, 17, card_id, 8 + len(datagram)) + datagram
        pcap += struct.pack("<4I", 0, 10_000 * index, len(frame), len(frame)) + frame
    yield pcap


def generate_xethru_files():
    yield XETHRU_FLOATS
    yield b"".join(struct.pack("<IIffff", index, 4, 0.05, 2.9e9, 7.29e9, 0.2) + _ECHO.tobytes() for index in range(3))
    yield b"".join(encode_frame_packet(index, _ECHO) + encode_escaped_packet(b"\x10\x7d") for index in range(3))


def generate_xethru_meta_files():
    entries = (struct.pack("<BIIIQQI", 1, 0, 44, 0, 44 * index, 44 * (index + 1), 50 * index) for index in range(3))
    yield struct.pack("<I89x", 0xA0B1C2D3) + b"".join(entries)


def generate_llrp_sessions():
    responses = [
        llrp_encoder.encode_connection_event(llrp_encoder.CONNECTION_ACCEPTED, 0),
        encode_message(MessageType.CUSTOM_MESSAGE, 1, llrp_encoder.EXTENSIONS_ENABLED + encode_status()),
        encode_message(
            MessageType.GET_READER_CAPABILITIES + 10,
            2,
            llrp_encoder.encode_capabilities([902.75, 915.25], hopping=True),
        ),
    ]
    request_types = (
        MessageType.DELETE_ROSPEC,
        MessageType.SET_READER_CONFIG,
        MessageType.ADD_ROSPEC,
        MessageType.ENABLE_ROSPEC,
        MessageType.START_ROSPEC,
    )
    responses += (
        encode_message(request_type + 10, message_id, encode_status())
        for message_id, request_type in enumerate(request_types, start=3)
    )
    reports = (
        llrp_encoder.encode_tag_report("E2" * 12, 1, 1 + index % 2, 10**15 + 9000 * index, -50, 400)
        for index in range(8)
    )
    yield b"".join([*responses, encode_message(MessageType.KEEPALIVE, 9), *reports])


def generate_tuio_bundles():
    yield encode_bundle(1, {1: (0.5, 0.5), 2: (0.6, 0.5)})
    yield encode_bundle(1, {1: (0.5, 0.5, 0.5)}, address="/tuio/3Dcur")


def generate_tuio_sessions():
    """Datagrams that two senders send in turn."""
    cursors = [{1: (0.5, 0.5)}, {1: (0.2, 0.5), 2: (0.6, 0.5)}, {1: (0.6, 0.5)}, {}]
    yield DATAGRAM_SEPARATOR.join(encode_bundle(index + 1, cursor) for index, cursor in enumerate(cursors))


def generate_device_files():
    yield (
        b'version = 1\nkind = "point cloud"\n[sensor]\nbackend = "ti_uart"\n[engagement.zone_m]\nx = [-0.3, 0.3]\n'
        b'[sensors.pad]\nsensor = { backend = "tuio" }\nrecognizer.motions.smallest_m = 0.05\n'
    )


def generate_layered_profiles():
    yield (
        b'# Top\nrecognizers = [\n  "motions", # first\n]\n\n[gestures] # keys\nswipe_left = "a" # one\n'
        b"'swipe_up' = { mode = \"m\" }\ncircle_cw.text = '''x\n[y]#'''\n\n# Mode\n[modes.m]\n"
        b'gestures = { swipe_left = "b" }\n[apps."x.y"]\nmatch = ["*"]\n[[apps.z.gestures.swipe_down]]\ntext = "c"\n'
    )


def generate_profiles():
    return map(Path.read_bytes, [*list_builtin_profiles().values(), *sorted(STORED_DIRECTORY.glob("*[!s].toml"))])


def generate_indexes():
    yield (STORED_DIRECTORY / "contacts.examples/index.json").read_bytes()


def generate_archives():
    yield (STORED_DIRECTORY / "contacts.zip").read_bytes()


def generate_control_requests():
    yield b'{"command": "use", "profile": "media:desk"}\n'
    yield b'{"command": "use", "profile": "~/mine.toml"}\n'
    yield from (
        b'{"command": "%s"}\n' % command for command in (b"status", b"pause", b"recenter", b"events", b"borrow")
    )
