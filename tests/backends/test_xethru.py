"""The X4's protocol, its startup sequence and its file formats."""

import struct
from contextlib import closing
from itertools import islice, repeat
from random import Random

import numpy as np
import pytest
from serial.tools.list_ports_common import ListPortInfo

from rfinput.errors import InputError, ProfileError, SensorError
from rfinput.io.sources import open_file, open_sensor
from rfinput.samples import RangeFrame, Tick
from rfinput_backends.simulators.uwb.firmware import XethruModule, encode_escaped_packet, encode_frame_packet
from rfinput_backends.xethru import commands
from rfinput_backends.xethru.backend import USB_ID, select_port
from rfinput_backends.xethru.commands import Setting
from rfinput_backends.xethru.framing import PacketParser, RawFrame, encode_packet
from tests.support.polling import wait_until

FLOATS_FILE, BASEBAND_FILE = "xethru_datafloat_20250109_180251.dat", "xethru_baseband_iq_20170913_150437.dat"
COMMAND_PAYLOADS = {
    "ping": commands.PING,
    "mode stop": commands.MODE_STOP,
    "mode manual": commands.MODE_MANUAL,
    "baud 921600": commands.encode_set_baud(921_600),
    "init": commands.INITIALIZE,
    "downconversion 0": Setting.DOWNCONVERSION.encode_set(0),
    "downconversion 1": Setting.DOWNCONVERSION.encode_set(1),
    "dac min 949": Setting.DAC_MIN.encode_set(949),
    "dac max 1100": Setting.DAC_MAX.encode_set(1100),
    "dac max 1150 (escaped value)": Setting.DAC_MAX.encode_set(1150),
    "iterations 16": Setting.ITERATIONS.encode_set(16),
    "pulses per step 20": Setting.PULSES_PER_STEP.encode_set(20),
    "pulses per step 300": Setting.PULSES_PER_STEP.encode_set(300),
    "pulses per step 81 (escaped checksum)": Setting.PULSES_PER_STEP.encode_set(81),
    "tx centre 3": Setting.CENTRE_FREQUENCY.encode_set(3),
    "tx power 2": Setting.POWER.encode_set(2),
    "frame area offset 0.18": Setting.FRAME_AREA_OFFSET.encode_set(0.18),
    "frame area 0.2 1.0": Setting.FRAME_AREA.encode_set(0.2, 1.0),
    "fps 20": Setting.FRAME_RATE.encode_set(20),
    "fps 0": Setting.FRAME_RATE.encode_set(0),
    "get fps": Setting.FRAME_RATE.encode_get(),
    "get frame area": Setting.FRAME_AREA.encode_get(),
}


@pytest.fixture
def capture_directory(data):
    return data / "captures" / "xethru"


@pytest.fixture
def vendor_packets(capture_directory):
    rows = (line.split("\t") for line in (capture_directory / "vendor_encoder_vectors.tsv").read_text().splitlines())
    return {description: bytes.fromhex(text) for _, description, text in rows}


def parse_stream(stream, chunk_bytes=None):
    parser, chunk_bytes = PacketParser(), chunk_bytes or len(stream)
    return [
        packet
        for offset in range(0, len(stream), chunk_bytes)
        for packet in parser.parse_chunk(stream[offset : offset + chunk_bytes])
    ]


def test_encoded_commands_match_vendor_bytes(vendor_packets):
    assert {name: encode_packet(payload) for name, payload in COMMAND_PAYLOADS.items()} == {
        name: vendor_packets[name] for name in COMMAND_PAYLOADS
    }


def test_vendor_packets_round_trip_through_backend_and_simulator(vendor_packets):
    for packet in vendor_packets.values():
        (parsed,) = parse_stream(packet, 1)
        encoded = (
            [encode_frame_packet(*parsed)]
            if isinstance(parsed, RawFrame)
            else [encode_packet(parsed), encode_escaped_packet(parsed)]
        )
        assert set(encoded) == {packet}
    assert parse_stream(vendor_packets["pong ready"] + vendor_packets["ack"]) == [commands.READY, commands.ACK]
    assert Setting.FRAME_AREA.parse_reply(*parse_stream(vendor_packets["reply frame area 0.18 1.0"])) == pytest.approx(
        (0.18, 1.0)
    )
    (frame,) = parse_stream(vendor_packets["frame 7 with floats 1.0 -0.5"])
    assert (frame.counter, frame.values.tolist()) == (7, [1.0, -0.5])


@pytest.mark.parametrize("chunk_bytes", [7, 751, 4096])
def test_real_serial_frames_match_recording(capture_directory, chunk_bytes):
    first, *frames, last = parse_stream((capture_directory / "reframed_stream.bin").read_bytes(), chunk_bytes)
    assert first == last == commands.ACK
    assert [frame.counter for frame in frames] == list(range(1, 201))
    recorded = np.fromfile(capture_directory / FLOATS_FILE, "<f4").reshape(-1, 185)[:200, 3:]
    assert np.array_equal([frame.values for frame in frames], recorded)


@pytest.mark.parametrize(
    ("name", "frame_count", "bin_count", "first_bin_m", "first_echo", "echo_sum", "rate_hz"),
    [
        (FLOATS_FILE, 1518, 91, 0.0, 0.02001981 + 0.0108584j, 79.349381, 17.07),
        (BASEBAND_FILE, 514, 54, 0.334321, 0.01665046 + 0.02437831j, 65.135108, 17.08),
    ],
)
def test_real_recordings_yield_expected_values(
    capture_directory, name, frame_count, bin_count, first_bin_m, first_echo, echo_sum, rate_hz
):
    samples = list(open_file(capture_directory / name).samples())
    echoes = np.array([sample.echo for sample in samples])
    assert echoes.shape == (frame_count, bin_count)
    assert samples[0].range_m[:2] == pytest.approx([first_bin_m, first_bin_m + 0.05144033], abs=1e-6)
    assert echoes[0, 0] == pytest.approx(first_echo, abs=1e-8)
    assert echoes.real.sum() + echoes.imag.sum() == pytest.approx(echo_sum, abs=1e-4)
    assert 1 / np.diff([sample.t for sample in samples]) == pytest.approx(rate_hz, abs=0.005)


def write_floats(path, rows, counters=None):
    records = zip(counters or range(1, len(rows) + 1), np.asarray(rows, "<f4"), strict=True)
    path.write_bytes(b"".join(struct.pack("<III", 0, counter, len(row)) + row.tobytes() for counter, row in records))
    return path


@pytest.mark.parametrize("name", ["x4_rf_empty", "x4_rf_breathing"])
def test_real_rf_frames_are_not_detected_as_baseband(capture_directory, tmp_path, name):
    rf = np.load(capture_directory / f"{name}.npz")["rf"][:30, :390]
    frames = list(open_file(write_floats(tmp_path / "rf.dat", rf)).samples())
    assert np.array_equal([frame.echo for frame in frames], rf.astype("<f4"))
    assert frames[0].range_m[1] == pytest.approx(0.006430041)


def test_recording_uses_frame_counter_and_tolerates_truncation(tmp_path, caplog):
    path = write_floats(tmp_path / "a.dat", [[1] * 8] * 3 + [[np.nan] * 8] + [[1] * 8] * 3, [7, 8, 11, 12, 13, 1, 2])
    path.write_bytes(path.read_bytes()[:-5])
    file = open_file(path)
    assert [round(frame.t * 17) for frame in file.samples()] == [0, 1, 4, 6, 7]
    assert (file.details()["frames_lost"], file.details()["damaged_packets"]) == (3, 1)
    assert "truncated" in caplog.text
    assert "assuming 17" in caplog.text


def test_corrupt_file_and_meta_file_raise_input_error(tmp_path):
    path = write_floats(tmp_path / "a.dat", [[1] * 8] * 3)
    path.write_bytes(path.read_bytes() + b"x" * 50)
    with pytest.raises(InputError, match="damaged at byte 132"):
        list(open_file(path).samples())
    path.write_bytes(struct.pack("<II", 0xA0B1C2D3, 13))
    with pytest.raises(InputError, match="give the data file"):
        open_file(path)


@pytest.mark.parametrize("seed", range(40))
def test_lost_bytes_drop_at_most_one_frame_and_corrupt_none(seed):
    rng, rows = Random(seed), np.random.default_rng(seed).normal(0, 0.01, (6, 42)).astype("<f4")
    packets = [encode_frame_packet(counter, row) for counter, row in enumerate(rows)]
    offset = rng.randrange(len(packets[2]))
    packets[2] = packets[2][:offset] + packets[2][offset + rng.choice([1, 2, 4, 5, 8, 12, 64]) :]
    stream = rng.randbytes(50) + b"".join(packets) + encode_escaped_packet(commands.ACK)
    *frames, ack = parse_stream(stream, rng.choice([1, 13, 64, 5000]))
    assert ack == commands.ACK
    assert [frame.counter for frame in frames if frame.counter != 2] == [0, 1, 3, 4, 5]
    assert all(np.array_equal(frame.values, rows[frame.counter]) for frame in frames)


@pytest.fixture
def module():
    def generate_frames(sweep, period_s):
        return repeat(sweep.range_m + 0.5j)

    with closing(XethruModule(generate_frames, fast=True, corruption_probability=0.05)) as device:
        yield device


def collect_frames(samples, count):
    return list(islice((sample for sample in samples if isinstance(sample, RangeFrame)), count))


@pytest.mark.parametrize(("signal", "imaginary"), [("baseband", 0.5), ("rf", 0.0)])
def test_backend_starts_radar_and_assigns_ranges_and_timestamps(module, signal, imaginary):
    with closing(
        open_sensor(**module.sensor_settings, signal=signal, range_m=[0.2, 1.0], rate_hz=20).samples()
    ) as samples:
        frames = collect_frames(samples, 200)
    for frame in frames:
        assert frame.echo == pytest.approx(frame.range_m + 1j * imaginary, abs=1e-6)
    steps = np.diff([frame.t for frame in frames]) * 20.044
    assert steps == pytest.approx(np.rint(steps), abs=1e-4)
    assert (steps.min().round(), steps.max() > 1.5) == (1, True)
    wait_until(lambda: not module.is_running, "the radar to stop")
    received_payloads = parse_stream(b"".join(module.received_packets))
    assert received_payloads[:5] == [
        COMMAND_PAYLOADS[name] for name in ("ping", "fps 0", "mode stop", "mode manual", "init")
    ]
    assert [payload[2] for payload in received_payloads[5:] if payload[1] == 0x10] == list(
        b"\x13\x16\x17\x12\x20\x21\x11\x18\x14\x10\x10"
    )


def test_baud_setting_sends_baud_command(module):
    with closing(open_sensor(**module.sensor_settings, baud=921_600).samples()) as samples:
        assert collect_frames(samples, 1)
    assert encode_packet(commands.encode_set_baud(921_600)) in module.received_packets


@pytest.mark.parametrize(
    ("fault", "expected_error"),
    [("silent", "no complete frame"), ("killed", "no complete frame"), ("unplugged", "lost")],
)
def test_fault_raises_sensor_error_and_reconnect_succeeds(module, fault, expected_error):
    sensor, received = open_sensor(**module.sensor_settings, silence_limit_s=1), []
    with closing(sensor.samples()) as samples:
        received += collect_frames(samples, 3)
        module.fail(fault)
        with pytest.raises(SensorError, match=expected_error):
            received.extend(samples)
    assert [sample.t for sample in received] == sorted(sample.t for sample in received)
    module.fail(None)
    with closing(sensor.samples()) as samples:
        assert len(collect_frames(samples, 3)) == 3


@pytest.mark.parametrize("fault", ["silent", "killed"])
def test_silence_yields_ticks_before_timeout(module, fault):
    with closing(open_sensor(**module.sensor_settings, silence_limit_s=1).samples()) as samples:
        received = collect_frames(samples, 3)
        module.fail(fault)
        with pytest.raises(SensorError, match="no complete frame"):
            received.extend(samples)
    assert isinstance(received[-1], Tick)


def test_restart_between_frames_is_detected_before_silence_timeout():
    """After a truncated frame, the restart message would be parsed as frame data, and only the timeout would fire."""
    module = XethruModule(lambda sweep, period_s: repeat(sweep.range_m + 0.5j), fast=False, corruption_probability=0)
    with closing(module), closing(open_sensor(**module.sensor_settings, silence_limit_s=60).samples()) as samples:
        collect_frames(samples, 3)
        module.fail("killed")
        next(sample for sample in samples if isinstance(sample, Tick))
        module.fail(None)
        with pytest.raises(SensorError, match="restarted"):
            list(samples)


def test_rejected_setting_and_startup_timeout_raise_sensor_error(module):
    with pytest.raises(SensorError, match=r"refused the frame area: the end of the range is too far \(error 17\)"):
        next(open_sensor(**module.sensor_settings, range_m=[0, 9.5], offset_m=0.9).samples())
    module.fail("silent")
    with pytest.raises(SensorError, match="no XeThru radar answers"):
        next(open_sensor(**module.sensor_settings).samples())


@pytest.mark.parametrize(
    ("settings", "expected_error"),
    [
        ({"range_m": [1, 0.5]}, "range_m"),
        ({"baud": 115_000}, "115200"),
        ({"baud": 115_200, "signal": "rf"}, "these frames need"),
        ({"band": "7 GHz"}, "band"),
    ],
)
def test_invalid_settings_are_rejected_before_opening_port(settings, expected_error):
    with pytest.raises(ProfileError, match=expected_error):
        open_sensor(backend="xethru", **settings)


def test_port_selection_requires_exactly_one_radar():
    def create_port_info(device, usb_id):
        info = ListPortInfo(device, skip_link_detection=True)
        info.vid, info.pid = usb_id
        return info

    bridge, radar = create_port_info("a", (0x0403, 0x6001)), create_port_info("b", USB_ID)
    assert select_port([bridge, radar]) == "b"
    with pytest.raises(SensorError, match="no XeThru"):
        select_port([bridge])
    with pytest.raises(SensorError, match="several"):
        select_port([radar, create_port_info("c", USB_ID)])
