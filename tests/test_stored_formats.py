"""Files written by a release stay fully readable in every later release.

Each directory in `stored/` was written by that release, from simulated sensors, and is never modified.
"""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest

from rfinput import load_profile, open_file, stream
from rfinput.config.profile_check import check_profile
from rfinput.io.archive import read_archive
from rfinput.io.example_store import Examples, ExampleStore
from rfinput.samples import Kind
from tests.support.synthetic_hand import format_key_events, get_gesture_names

STORED_DIRECTORY = Path(__file__).with_name("stored") / "0.1.0"
SAMPLE_FIELDS = {
    Kind.CONTACTS: "t contacts",
    Kind.POINT_CLOUD: "t points",
    Kind.TAG_READS: "t epc antenna frequency_mhz phase_rad rssi_dbm",
    Kind.RANGE_FRAMES: "t channel range_m echo",
    Kind.ADC: "t radar chirp iq received",
}


def compute_checksum(kind, samples):
    """The checksum depends on each value and on its index."""
    values = (getattr(sample, field) for sample in samples for field in SAMPLE_FIELDS[kind].split())
    arrays = [np.ravel(list(value.encode()) if isinstance(value, str) else value).astype(complex) for value in values]
    numbers = np.concatenate(arrays).view(float)
    return float(np.arcsinh(numbers) @ np.cos(np.arange(len(numbers))))


@pytest.mark.parametrize(
    ("name", "kind", "sample_count", "expected_checksum"),
    [
        ("contacts", Kind.CONTACTS, 162, -0.0843385),
        ("dual-radar", Kind.ADC, 4, 31.6123838),
        ("mmwave", Kind.POINT_CLOUD, 20, 4.7743192),
        ("rfid-array", Kind.TAG_READS, 150, -10.2712404),
        ("rfid-glove", Kind.TAG_READS, 150, -7.7333343),
        ("uwb", Kind.RANGE_FRAMES, 8, -0.2065033),
    ],
)
def test_stored_recording_yields_the_same_samples(name, kind, sample_count, expected_checksum, caplog):
    file = open_file(STORED_DIRECTORY / f"{name}.rfi")
    samples = list(file.samples())
    assert (file.kind, len(samples), caplog.text) == (kind, sample_count, "")
    assert compute_checksum(kind, samples) == pytest.approx(expected_checksum, abs=1e-6)


@pytest.mark.parametrize("name", ["mmwave", "rfid-array", "rfid-glove", "dual-radar", "uwb"])
def test_stored_calibrated_profile_is_valid_and_processes_its_recording(name, caplog):
    path = STORED_DIRECTORY / f"{name}.toml"
    recognizers = check_profile(load_profile(path))
    assert tomllib.loads(path.read_text())["front_end"][recognizers.factory.front_end_name]
    assert recognizers.factory.observe_samples(open_file(path.with_suffix(".rfi")).samples())
    assert caplog.text == ""


def test_stored_examples_load_and_trigger_their_mappings(tmp_path):
    profile = load_profile(shutil.copytree(STORED_DIRECTORY, tmp_path / "copy") / "contacts.toml")
    takes = ExampleStore(profile.examples_directory).load_examples().takes
    lengths = {name: [len(list(take)) for take in group] for name, group in takes.items()}
    assert lengths == {"_background": [90], "vee": [30, 33, 36], "zed": [30, 33, 36]}
    events = list(stream(open_file(STORED_DIRECTORY / "contacts.rfi"), profile))
    assert (get_gesture_names(events), format_key_events(events)) == (["vee", "zed"], "+ctrl +v -v -ctrl")


def test_stored_archive_contains_stored_profile_and_takes():
    text, examples = read_archive(STORED_DIRECTORY / "contacts.zip")
    assert tomllib.loads(text.decode()) == tomllib.loads((STORED_DIRECTORY / "contacts.toml").read_text())
    stored = ExampleStore(STORED_DIRECTORY / "contacts.examples").load_examples()
    assert examples == Examples(stored.kind, {name: list(map(list, group)) for name, group in stored.takes.items()})
