"""Writes each sensor's input files, at the usual size and at ten times it."""

import csv
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice, takewhile
from pathlib import Path

import tomlkit

import rfinput
from benchmarks.speed.table import SCALES
from rfinput import plugins
from rfinput.cli.common import build_simulator_overrides
from rfinput.config.profile import Profile, read_toml
from rfinput.config.store import apply_overrides, list_builtin_profiles
from rfinput.events import Gesture
from rfinput.io.recording import RecordingWriter
from rfinput.pipeline.pipeline import Pipeline
from rfinput.pipeline.training import build_recognizers
from rfinput.samples import Contacts, Kind, Measurement, PointCloud, RangeFrame, Sample, TagRead, Tick
from rfinput_backends.files.columns import COLUMNS
from training.people import get_data_directory, load_subjects

STREAM_DURATION_S = 30.0
MAX_GESTURE_COUNT, TAKES_PER_GESTURE = 6, 3
TAKE_GAP_S = 0.9
TAKE_MARGIN_S = 0.3
CAMERA_GESTURES = ("swipe_left", "thumbs_up")
Recording = Sequence[Sample]


@dataclass(frozen=True)
class Workload:
    label: str
    kind: Kind
    profile_path: Path
    streams: Mapping[int, Sequence[Path]]
    """By scale."""
    take_directories: Mapping[int, Path]
    """By scale."""
    has_builtin_gestures: bool = True


def write_profile(path: Path, overrides: Mapping[str, object], base_name: str = "desktop") -> Path:
    path.write_text(tomlkit.dumps(apply_overrides(read_toml(list_builtin_profiles()[base_name]), overrides)))
    return path


def write_samples(path: Path, kind: Kind, samples: Iterable[Sample]) -> Path:
    """Write CSV or a recording, by the suffix of `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".csv":
        with path.open("w", newline="") as file:
            rows = ((f"{sample.t:.6f}", *row) for sample in samples for row in _list_rows(sample))
            csv.writer(file).writerows([COLUMNS[kind], *rows])
    else:
        with path.open("wb") as binary_file:
            writer = RecordingWriter(binary_file, kind)
            for sample in samples:
                writer.write_sample(sample)
            writer.flush()
    return path


def _list_rows(sample: Sample) -> Iterable[Sequence[object]]:
    match sample:
        case Contacts():
            return [[round(value, 6) for value in contact] for contact in sample.contacts]
        case PointCloud():
            return sample.points.round(6).tolist()
        case TagRead():
            return [(sample.epc, sample.antenna, sample.frequency_mhz, sample.phase_rad, sample.rssi_dbm)]
        case RangeFrame():
            columns = sample.channel, sample.range_m.round(6), sample.echo.real.round(6), sample.echo.imag.round(6)
            return zip(*(column.tolist() for column in columns), strict=True)
    raise TypeError(f"{type(sample).__name__} has no CSV form here")


def join_recordings(recordings: Iterable[Recording], gap_s: float) -> Iterator[Sample]:
    start_t = 0.0
    for recording in recordings:
        yield from (replace(sample, t=sample.t - recording[0].t + start_t) for sample in recording)
        start_t += recording[-1].t - recording[0].t + gap_s


def _write_takes(
    directory: Path, kind: Kind, suffix: str, takes: Mapping[str, Sequence[Recording]], counts: Mapping[str, int]
) -> dict[int, Path]:
    """Takes repeat if there are too few. Each has its own time offset, because enrollment skips duplicates."""
    for scale in SCALES:
        for name, group in takes.items():
            for index, take in enumerate(islice(cycle(group), scale * counts[name])):
                shifted = (replace(sample, t=sample.t + index) for sample in take)
                write_samples(directory / f"takes{scale}/{name}/{index}{suffix}", kind, shifted)
    return {scale: directory / f"takes{scale}" for scale in SCALES}


def record_demo(sensor: str, profile_path: Path) -> tuple[Profile, Kind, list[Measurement]]:
    with closing(plugins.simulators.load(sensor)(fast=True)) as simulator:
        profile = rfinput.load_profile(write_profile(profile_path, build_simulator_overrides(simulator)))
        backend = rfinput.open_sensor(profile)
        with closing(backend.samples()) as stream:
            samples = takewhile(lambda sample: sample.t < simulator.duration_s, stream)
            return profile, backend.kind, [sample for sample in samples if not isinstance(sample, Tick)]


def create_simulated_workload(sensor: str, directory: Path) -> Workload:
    """The stream is the simulator's demo, and the takes are the gestures that are recognised in it."""
    profile, kind, samples = record_demo(sensor, directory / "profile.toml")
    takes: dict[str, list[Recording]] = defaultdict(list)
    for event in Pipeline(build_recognizers(profile, kind)).replay(samples):
        if isinstance(event, Gesture):
            start_t, end_t = event.start - TAKE_MARGIN_S, event.end + TAKE_MARGIN_S
            takes[event.name].append([sample for sample in samples if start_t < sample.t < end_t])
    streams = {
        scale: [write_samples(directory / f"stream{scale}.rfi", kind, join_recordings([samples] * scale, 0.05))]
        for scale in SCALES
    }
    counts = {name: len(group) for name, group in takes.items()}
    take_directories = _write_takes(directory, kind, ".rfi", takes, counts)
    return Workload(f"{sensor}, simulated", kind, profile.path, streams, take_directories)


def create_recorded_workload(sensor: str, data_set: str, directory: Path) -> Workload:
    """The stream is the first subject's uncut recordings if the set has any, and otherwise its takes with gaps."""
    subject = load_subjects(data_set)[0]
    kind, takes = subject.kind, {}
    for name, segments in islice(subject.group_by_label().items(), MAX_GESTURE_COUNT):
        takes[name] = list(map(subject.get_take, segments[: max(SCALES) * TAKES_PER_GESTURE]))
    interleaved_takes = [take for group in zip(*takes.values(), strict=False) for take in group]
    recordings = list(map(subject.get_recording, subject.continuous_indices)) or interleaved_takes

    def write_stream(scale: int) -> Path:
        samples = join_recordings(cycle(recordings), TAKE_GAP_S)
        limited = takewhile(lambda sample: sample.t < scale * STREAM_DURATION_S, samples)
        return write_samples(directory / f"stream{scale}.csv", kind, limited)

    has_builtin_gestures = kind in (Kind.CONTACTS, Kind.POINT_CLOUD)
    overrides = {} if has_builtin_gestures else {"recognizers": [], "gestures": {}, "continuous": {}}
    return Workload(
        f"{sensor}, real ({data_set})",
        kind,
        write_profile(directory / "profile.toml", overrides),
        {scale: [write_stream(scale)] for scale in SCALES},
        _write_takes(directory, kind, ".csv", takes, dict.fromkeys(takes, TAKES_PER_GESTURE)),
        has_builtin_gestures,
    )


def create_camera_workload(directory: Path) -> Workload:
    """The clips serve as both the stream and the takes. There are few, because tracking takes 20 ms a frame."""
    take_directories = {scale: directory / f"takes{scale}" for scale in SCALES}
    for scale, take_directory in take_directories.items():
        for name in CAMERA_GESTURES:
            (take_directory / name).mkdir(parents=True)
            for path in sorted((get_data_directory() / "video/webcam" / name).glob("*.mp4"))[:scale]:
                shutil.copy(path, take_directory / name)
    streams = {scale: sorted(path.glob("*/*")) for scale, path in take_directories.items()}
    profile_path = write_profile(directory / "profile.toml", {}, "camera")
    return Workload("camera, real (webcam)", Kind.HANDS, profile_path, streams, take_directories)


def list_workload_factories() -> dict[str, Callable[[Path], Workload]]:
    """The real recordings replace the `mmwave` simulator. No real data exists for the other simulated sensors."""
    data_sets = {"mmwave": "markovic", "fingertips": "shrec21", "rfid-tags": "rfgra", "range-frames": "sr250"}
    factories = {sensor: partial(create_recorded_workload, sensor, name) for sensor, name in data_sets.items()}
    simulated_sensors = [sensor for sensor in plugins.simulators.list_names() if sensor not in data_sets]
    return {
        **factories,
        "camera": create_camera_workload,
        **{sensor: partial(create_simulated_workload, sensor) for sensor in simulated_sensors},
    }
