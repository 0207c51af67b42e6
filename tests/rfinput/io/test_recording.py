import dataclasses
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rfinput.errors import InputError
from rfinput.io.recording import MAGIC, RecordingWriter, decode_recording, encode_recording
from rfinput.samples import Contact, Contacts, Kind, PointCloud, RangeFrame, TagRead, Tick

SAMPLE_FACTORIES = {
    Kind.CONTACTS: lambda t: Contacts(t, (Contact(3, 0.5, -0.25, 1.0), Contact(7, 0, 0, 2))),
    Kind.POINT_CLOUD: lambda t: PointCloud(t, np.arange(5.0 * (round(t * 10) % 3)).reshape(-1, 5)),
    Kind.TAG_READS: lambda t: TagRead(t, "E200", 2, None if t < 1 else 865.7, 1.1, -55.5),
    Kind.RANGE_FRAMES: lambda t: RangeFrame(t, np.array([0, 1]), np.array([0.5, 0.5]), np.array([1 + 2j, -3j])),
}
TIMESTAMPS = [index / 10 for index in range(30)]
RECORDING = encode_recording(Kind.CONTACTS, map(SAMPLE_FACTORIES[Kind.CONTACTS], TIMESTAMPS))


def decode_timestamps(content):
    return [sample.t for sample in decode_recording(BytesIO(content), "take.rfi")[1]]


@pytest.mark.parametrize("kind", SAMPLE_FACTORIES)
def test_each_sample_kind_round_trips(kind):
    samples = list(map(SAMPLE_FACTORIES[kind], TIMESTAMPS))
    decoded_kind, decoded = decode_recording(BytesIO(encode_recording(kind, samples)), "take.rfi")
    assert decoded_kind is kind
    np.testing.assert_equal(list(map(dataclasses.astuple, decoded)), list(map(dataclasses.astuple, samples)))


def test_format_version_1_is_readable():
    stored = bytes.fromhex(
        "895246490d0a01001700000078016b5c929d9997b222393faf2431b9a41800387c06d32100000078"
        "019b38f9b4fd03063098c4cc7e4402c8b2676068d807c4401a0e1c00c1090703"
    )
    assert list(decode_recording(BytesIO(stored), "old.rfi")[1]) == [SAMPLE_FACTORIES[Kind.CONTACTS](0.5)]


def test_tick_flushes_pending_samples():
    file = BytesIO()
    writer = RecordingWriter(file, Kind.CONTACTS)
    writer.write_sample(SAMPLE_FACTORIES[Kind.CONTACTS](0.0))
    writer.write_sample(Tick(0.6))
    assert decode_timestamps(file.getvalue()) == [0.0]


def test_truncated_recording_is_readable_up_to_truncation():
    header_size = len(encode_recording(Kind.CONTACTS, []))
    sample_counts = [len(decode_timestamps(RECORDING[:length])) for length in range(header_size, len(RECORDING) + 1)]
    assert sample_counts == sorted(sample_counts)
    assert 30 - 7 <= sample_counts[-2] < sample_counts[-1] == 30
    assert decode_timestamps(RECORDING + bytes(4096)) == TIMESTAMPS


@settings(derandomize=True, max_examples=300, deadline=None)
@given(offset=st.integers(0, len(RECORDING) - 1), xor_mask=st.integers(1, 255))
def test_corrupt_byte_never_yields_a_wrong_sample(offset, xor_mask):
    damaged = bytearray(RECORDING)
    damaged[offset] ^= xor_mask
    try:
        samples = list(decode_recording(BytesIO(damaged), "take.rfi")[1])
    except InputError:
        assert offset < len(encode_recording(Kind.CONTACTS, []))
    else:
        assert all(sample.t in TIMESTAMPS and sample == SAMPLE_FACTORIES[Kind.CONTACTS](sample.t) for sample in samples)


def test_newer_format_version_is_rejected():
    with pytest.raises(InputError, match="format version 9"):
        decode_timestamps(MAGIC + b"\x09\x00" + RECORDING[len(MAGIC) + 2 :])


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_sample_with_invalid_value_is_skipped_with_a_warning(value, caplog):
    invalid_samples = {
        Kind.CONTACTS: Contacts(1, (Contact(0, 0, value, 0),)),
        Kind.POINT_CLOUD: PointCloud(1, np.array([[0, 1, 0, value, 9]])),
        Kind.TAG_READS: TagRead(1, "E200", 1, None, value, -50),
        Kind.RANGE_FRAMES: RangeFrame(1, np.array([0]), np.array([0.5]), np.array([complex(0, value)])),
    }
    for kind, sample in invalid_samples.items():
        samples = [SAMPLE_FACTORIES[kind](0.1), sample, SAMPLE_FACTORIES[kind](2.0)]
        assert decode_timestamps(encode_recording(kind, samples)) == [0.1, 2.0]
    assert caplog.text.count("skipped 1 samples") == len(invalid_samples)
