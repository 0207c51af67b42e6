"""Times one workload through `enroll`, `match`, `replay`, `run`, the Python API and the bare pipeline."""

import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

import rfinput
from benchmarks.speed.processes import RFINPUT_PATH, Usage, measure_cpu_s, measure_process
from benchmarks.speed.table import SCALES, Row, check_linearity, check_maximum
from benchmarks.speed.workloads import Workload
from rfinput.pipeline.pipeline import Pipeline
from rfinput.pipeline.training import build_recognizers
from rfinput.samples import Measurement
from rfinput.ticks import insert_ticks

MAX_SAMPLE_P99_MS = 2.0
# The p99 is taken over at least this many samples, from the longer stream if the usual one has fewer.
MIN_SAMPLE_COUNT = 1000


def measure_interfaces(workload: Workload) -> Iterator[Row]:
    def create_row(measure: str, usages: Sequence[Usage]) -> Row:
        results = [f"{usage.cpu_s:.2f} s, {usage.peak_mb:.0f} MB" for usage in usages]
        return Row(workload.label, measure, results, check_linearity(*(usage.cpu_s for usage in usages)))

    def run_command(name: str, profile_path: Path, *arguments: object, **options: Path) -> Usage:
        return measure_process([RFINPUT_PATH, name, "--profile", profile_path, *arguments], **options)

    base_path, directories = workload.profile_path, workload.take_directories
    enrolled_paths = {scale: shutil.copy(base_path, base_path.with_stem(f"enrolled{scale}")) for scale in SCALES}
    take_paths = [sorted(directories[scale].glob("*/*")) for scale in SCALES]
    usages = [run_command("enroll", enrolled_paths[scale], "--from", directories[scale]) for scale in SCALES]
    yield create_row(f"`enroll`, {len(take_paths[0])} takes", usages)
    usages = [run_command("match", enrolled_paths[1], *paths) for paths in take_paths]
    yield create_row(f"`match`, {len(take_paths[0])} takes", usages)

    # This comes before the commands below, so that they find any enrolled model in the cache.
    yield _measure_samples(workload, enrolled_paths[1], "enrolled")
    if workload.has_builtin_gestures:
        yield _measure_samples(workload, base_path, "built-in")

    profile_path = base_path if workload.has_builtin_gestures else enrolled_paths[1]
    streams = [workload.streams[scale] for scale in SCALES]
    duration_s = sum(max(sample.t for sample in _read_samples(path)) for path in streams[0])
    usages = [run_command("replay", profile_path, "--fast", *paths) for paths in streams]
    yield create_row(f"`replay`, {duration_s:.0f} s as {streams[0][0].suffix}", usages)
    if streams[0][0].suffix == ".csv":
        settings = "--output=json", "--set=sensor.backend=stdin", f"--set=sensor.kind={workload.kind}"
        usages = [run_command("run", profile_path, *settings, input_path=path) for (path,) in streams]
        yield create_row("`run`, the same on standard input", usages)

    def list_gestures(paths: Sequence[Path]) -> list[rfinput.Gesture]:
        return [gesture for path in paths for gesture in rfinput.gestures(path, profile_path)]

    times_s = [measure_cpu_s(partial(list_gestures, paths)) for paths in streams]
    yield Row(workload.label, "Python, the same", [f"{time_s:.2f} s" for time_s in times_s], check_linearity(*times_s))


def _measure_samples(workload: Workload, profile_path: Path, gesture_source: str) -> Row:
    """Time `Pipeline.process_sample`. Reading the file, and tracking the hand in a video, are excluded."""
    recognizers = build_recognizers(rfinput.load_profile(profile_path), workload.kind)
    for scale in SCALES:
        times_s, duration_s = [], 0.0
        for path in workload.streams[scale]:
            pipeline = Pipeline(recognizers)
            for sample in insert_ticks(_read_samples(path)):
                start_s = time.thread_time()
                pipeline.process_sample(sample)
                times_s.append(time.thread_time() - start_s)
            duration_s += sample.t
        if len(times_s) >= MIN_SAMPLE_COUNT:
            break
    p99_ms = 1000 * np.percentile(times_s, 99)
    return Row(
        workload.label,
        f"sample to events, {gesture_source}",
        [f"p99 {p99_ms:.2f} ms; {sum(times_s) / duration_s:.1%} of a core"],
        check_maximum(p99_ms, MAX_SAMPLE_P99_MS, " ms"),
    )


def _read_samples(path: Path) -> Iterable[Measurement]:
    return _track_video(path) if path.suffix == ".mp4" else rfinput.open_file(path).samples()


@cache
def _track_video(path: Path) -> list[Measurement]:
    return list(rfinput.open_file(path).samples())
