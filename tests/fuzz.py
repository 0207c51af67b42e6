"""Fuzzes the parsers. Any exception other than RfinputError is a failure.

pip install atheris; python -m tests.fuzz TARGET [-max_total_time=60]

tests/test_fuzz.py runs the same targets on a few seeded mutations. None opens a device or the network.
"""

import json
import logging
import os
import shutil
import socket
import struct
import sys
import tempfile
import tomllib
import warnings
import zipfile
import zlib
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from rfinput.pipeline.training import build_recognizers

if __name__ == "__main__":
    import atheris

with atheris.instrument_imports(include=["rfinput", "rfinput_backends"]) if __name__ == "__main__" else nullcontext():
    from rfinput import load_profile, open_file, open_sensor, open_table
    from rfinput.cli.current_profile import select_profile
    from rfinput.cli.inspect import summarize_recording
    from rfinput.config import toml_text
    from rfinput.config.device import get_device_path
    from rfinput.config.problems import find_problems
    from rfinput.config.profile import parse_toml
    from rfinput.config.profile_check import check_profile
    from rfinput.config.store import create_profile, load_sensor_profiles
    from rfinput.config.toml_revert import revert_edit
    from rfinput.config.user_state import save_selected_profile
    from rfinput.control.sensor_lease import SensorLeaseManager
    from rfinput.control.server import ControlServer
    from rfinput.daemon import Daemon
    from rfinput.desktop import plasma
    from rfinput.errors import RfinputError, SensorError
    from rfinput.io.archive import read_archive
    from rfinput.io.example_store import ExampleIndex, Examples
    from rfinput.io.recording import encode_recording
    from rfinput.io.storage import write_atomically
    from rfinput.pipeline.pipeline import Pipeline
    from rfinput.samples import Contacts, Kind
    from rfinput.settings import Settings
    from rfinput.transfer import export_profile, import_archive
    from rfinput_backends.camera.decoding import decode_video
    from rfinput_backends.dca1000.layout import build_layout
    from rfinput_backends.files import reader_log, sample_csv, ti_adc, ti_dump, video, xethru  # noqa: F401 - to instrument them
    from rfinput_backends.llrp import backend  # noqa: F401
    from rfinput_backends.ti.config import read_config
    from rfinput_backends.ti.firmware import Firmware
    from rfinput_backends.ti.uart import load_builtin_config
    from rfinput_backends.tuio_tracker import CursorTracker
    from rfinput_recognizers.detector.network import BUILTIN_WEIGHTS
    from rfinput_recognizers.handwriting.words.recognizer import _read_user_words
    from tests import fuzz_seeds as seeds


@cache
def get_recognizers(kind):
    return build_recognizers(load_profile(), kind, Examples())


def check_samples(kind, samples):
    """Check that a parser's `samples` are in time order, and that the pipeline processes them without an error."""
    samples = list(islice(samples, 500))
    times = [sample.t for sample in samples]
    assert times == sorted(times)
    json.dumps(times, allow_nan=False)
    list(Pipeline(get_recognizers(kind)).replay(samples))
    get_recognizers(kind).factory.observe_samples(samples, with_features=True)


def replay_file(path, config=None):
    file = open_file(path, config)
    check_samples(file.kind, file.samples())
    json.dumps(summarize_recording(file), allow_nan=False)


def create_companion_target(name, content, *, is_config):
    """Return a target that pairs the fuzzed file with a valid one: its config if `is_config`, else its capture."""

    def replay_with_companion(path):
        companion_path = path.with_name(name)
        companion_path.write_bytes(content)
        replay_file(*((path, companion_path) if is_config else (companion_path, path)))

    return replay_with_companion


def replay_recording_block(path):
    """Compress after mutating, or zlib's checksum would reject nearly every input. Byte 0 selects the sample kind."""
    content = path.read_bytes() or b"\0"
    block = zlib.compress(content[1:])
    path.write_bytes(encode_recording(list(Kind)[content[0] % len(Kind)], []) + struct.pack("<I", len(block)) + block)
    replay_file(path)


def load_radar_config(path):
    with suppress(RfinputError):
        create_companion_target("take.dat", next(seeds.generate_ti_dumps()), is_config=False)(path)
    if build_layout(read_config(path)).frame_bytes < 1 << 16:
        create_companion_target("take.bin", seeds.RAW_SAMPLES, is_config=False)(path)


def parse_tuio_datagram(path):
    tracker = CursorTracker((1, 1, 1))
    tracker.process_datagram(path.read_bytes(), ("127.0.0.1", 1), 0.0)
    check_samples(Kind.CONTACTS, [Contacts(0.0, ()), *(Contacts(t, tracker.get_contacts(t)) for t in (0.1, 0.2))])


def parse_tuio_session(path):
    tracker, samples = CursorTracker((1, 1, 1)), []
    for index, datagram in enumerate(path.read_bytes().split(seeds.DATAGRAM_SEPARATOR)):
        tracker.process_datagram(datagram, ("127.0.0.1", 1 + index % 2), index / 10)
        samples.append(Contacts(index / 10, tracker.get_contacts(index / 10)))
    check_samples(Kind.CONTACTS, samples)


def read_standard_input(path):
    """The reader runs to its end at once and the clock stands still, so that the batches of lines are reproducible."""

    def create_thread(target, args, **_):
        return SimpleNamespace(start=lambda: target(*args))

    with (
        path.open() as file,
        patch("sys.stdin", file),
        patch("threading.Thread", create_thread),
        patch("rfinput_backends.standard_input.MAX_QUEUED_LINES", 0),
        patch("time.monotonic", lambda: 1.0),
    ):
        samples = list(open_sensor(backend="stdin").samples())
    check_samples(Kind.CONTACTS, samples)


def read_array(path):
    column_count, content = (path.read_bytes() or b"\0")[0] % 8, path.read_bytes()[1:]
    row_count = len(content) // 8 // max(column_count, 1)
    table = open_table(np.frombuffer(content, count=row_count * column_count).reshape(row_count, column_count))
    check_samples(table.kind, table.samples())


def read_video(path):
    """The hand tracker is left out: it sees only decoded pixels."""
    if demuxer := video._find_demuxer(path.read_bytes()):
        times = [t for t, frame in islice(decode_video(path, demuxer), 20) if frame.to_ndarray(format="rgb24").size]
        assert times == sorted(set(times))


def load_detector_weights(path):
    build_recognizers(load_profile("desktop", {"recognizer.motions.weights": str(path)}), Kind.CONTACTS, Examples())


@contextmanager
def isolate_user_files(path):
    """Use empty configuration, data and state directories beside `path`."""
    home = path.with_name("home")
    shutil.rmtree(home, ignore_errors=True)
    with patch.dict(os.environ, {f"XDG_{kind}_HOME": str(home / kind) for kind in ("CONFIG", "DATA", "STATE")}):
        yield


def load_device_file(path):
    with isolate_user_files(path):
        write_atomically(get_device_path(), path.read_bytes())
        for profile in load_sensor_profiles("desktop").values():
            find_problems(check_profile(profile))


def load_saved_selection(path):
    with isolate_user_files(path):
        save_selected_profile(os.fsdecode(path.read_bytes()))
        load_profile(select_profile(None))


def transfer_profile(path):
    """Archive the profile after mutating it, or the checksum would reject it. Import it, merge it and export it."""
    archive_path = path.with_suffix(".zip")
    with zipfile.ZipFile(archive_path, "w") as archive:
        archive.write(path, "profile.toml")
        archive.writestr("index.json", ExampleIndex().encode_json())
    with isolate_user_files(path):
        create_profile("existing", b'gestures.swipe_left = "x"')
        with suppress(RfinputError):
            import_archive("existing", archive_path, replace_mappings=True)
        import_archive("new", archive_path)
        find_problems(check_profile(load_profile("new")))
        export_profile("new", archive_path)


def edit_toml_text(path):
    """Each edit must change only its own key, and be reverted without losing a later one."""

    def read_leaves(text):
        # repr, since NaN differs from itself.
        return {key_path: repr(value) for key_path, value in toml_text.iterate_leaves(tomllib.loads(text))}

    parse_toml(path.read_bytes(), path)
    text = path.read_bytes().decode("utf-8-sig")
    leaves = read_leaves(text)
    for key_path in leaves:
        others = {key: value for key, value in leaves.items() if key != key_path}
        assert read_leaves(toml_text.remove_value(text, key_path)) == others
        assert read_leaves(toml_text.rename_key(text, key_path, "renamed")) == others | {
            (*key_path[:-1], "renamed"): leaves[key_path]
        }
        edited = toml_text.set_value(text, key_path, "edited")
        assert read_leaves(edited) == others | {key_path: "'edited'"}
        reverted = revert_edit(text, edited, toml_text.set_value(edited, ["later"], 1))
        assert read_leaves(reverted) == leaves | {("later",): "1"}


def read_plasma_layout(path):
    with patch.dict(os.environ, XDG_CONFIG_HOME=str(path.parent)):
        plasma.query_layout(SimpleNamespace(call_method=lambda *_: 1))


class FakeConnection(nullcontext):
    """A socket that returns `content` and then EOF."""

    def __init__(self, content):
        super().__init__()
        self._chunks = iter([content])

    def recv(self, size):
        return next(self._chunks, b"")

    def sendall(self, *_):
        pass

    settimeout = setsockopt = sendall


def read_llrp_stream(path):
    samples = []
    with patch("socket.create_connection", lambda *_: FakeConnection(path.read_bytes())), suppress(SensorError):
        samples += open_sensor(backend="llrp", host="127.0.0.1").samples()
    check_samples(Kind.TAG_READS, samples)


def raise_sensor_error(profile):
    raise SensorError("no sensor is available")


def serve_control_request(path):
    client_socket, server_socket = socket.socketpair()
    with client_socket:
        client_socket.sendall(path.read_bytes())
    ControlServer(
        Daemon("desktop", outputs=[], create_sensor=raise_sensor_error), SensorLeaseManager(), {}
    ).handle_connection(server_socket)


# Target name -> (function that takes a path, file name, function that returns well-formed seed inputs).
TARGETS = {
    "csv": (replay_file, "take.csv", seeds.generate_sample_tables),
    "log": (replay_file, "log.csv", seeds.generate_reader_logs),
    "hops": (
        create_companion_target("log.csv", seeds.CHANNEL_NUMBER_LOG, is_config=False),
        "hops.txt",
        lambda: [b"902.75\n915250\n"],
    ),
    "recording": (replay_file, "take.rfi", seeds.generate_recordings),
    "block": (replay_recording_block, "take.rfi", seeds.generate_recording_blocks),
    "ti": (replay_file, "take.dat", seeds.generate_ti_dumps),
    "config": (load_radar_config, "radar.cfg", lambda: [seeds.RADAR_CONFIG]),
    "dca1000": (
        create_companion_target("take.cfg", seeds.RADAR_CONFIG, is_config=True),
        "take.bin",
        seeds.generate_dca1000_captures,
    ),
    "xethru": (replay_file, "take.dat", seeds.generate_xethru_files),
    "meta": (
        create_companion_target("take.dat", seeds.XETHRU_FLOATS, is_config=False),
        "meta.dat",
        seeds.generate_xethru_meta_files,
    ),
    "llrp": (read_llrp_stream, "stream", seeds.generate_llrp_sessions),
    "tuio": (parse_tuio_datagram, "datagram", seeds.generate_tuio_bundles),
    "profile": (lambda path: check_profile(load_profile(path)), "mine.toml", seeds.generate_profiles),
    "index": (lambda path: ExampleIndex.from_json(path.read_bytes(), "index"), "index.json", seeds.generate_indexes),
    "archive": (read_archive, "mine.zip", seeds.generate_archives),
    "control": (serve_control_request, "request", seeds.generate_control_requests),
    "columns": (replay_file, "take.csv", seeds.generate_named_tables),
    "stdin": (read_standard_input, "stream", seeds.generate_standard_input_tables),
    "array": (read_array, "cells", seeds.generate_arrays),
    "r700": (replay_file, "events.jsonl", seeds.generate_reader_events),
    "hands-block": (replay_recording_block, "take.rfi", seeds.generate_hand_and_channel_blocks),
    "video": (read_video, "clip", seeds.generate_videos),
    "ti-low-power": (replay_file, "take.dat", seeds.generate_low_power_dumps),
    "firmware": (
        lambda path: load_builtin_config(Firmware.parse_reply(path.read_text(errors="replace"))),
        "reply",
        seeds.generate_version_replies,
    ),
    "tuio-session": (parse_tuio_session, "datagrams", seeds.generate_tuio_sessions),
    "device": (load_device_file, "device.toml", seeds.generate_device_files),
    "selection": (load_saved_selection, "selection", lambda: [b"media", b"desktop"]),
    "import": (transfer_profile, "mine.toml", seeds.generate_layered_profiles),
    "toml-edit": (edit_toml_text, "mine.toml", seeds.generate_layered_profiles),
    "weights": (load_detector_weights, "detector.npz", lambda: [BUILTIN_WEIGHTS.read_bytes()]),
    "words": (
        lambda path: _read_user_words(Settings({"words_file": str(path)})),
        "words.txt",
        lambda: ["Zo\N{LATIN SMALL LETTER E WITH DIAERESIS} O'Neil\nR2D2\n".encode()],
    ),
    "kxkbrc": (read_plasma_layout, "kxkbrc", lambda: [b"[Layout]\nLayoutList=us,de\nVariantList=,neo\n"]),
}


def run_target(target, directory, content, allowed_errors=RfinputError):
    function, name, _ = TARGETS[target]
    (directory / name).write_bytes(content)
    with suppress(allowed_errors), warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        function(directory / name)


if __name__ == "__main__":
    logging.disable()
    with tempfile.TemporaryDirectory() as work_directory, tempfile.TemporaryDirectory() as corpus_directory:
        for index, seed in enumerate(TARGETS[sys.argv[1]][2]()):
            Path(corpus_directory, str(index)).write_bytes(seed)
        atheris.Setup(
            [sys.argv[0], corpus_directory, *sys.argv[2:]],
            lambda content: run_target(sys.argv[1], Path(work_directory), content),
        )
        atheris.Fuzz()
