"""CPU time of enrolled gestures on real hands: fitting, spotting, and a start from the cache."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import cycle, islice

from rfinput.config.store import load_profile
from rfinput.enrollment.gesture_editor import save_examples
from rfinput.io.example_store import BACKGROUND, Examples
from rfinput.pipeline.pipeline import Pipeline
from rfinput.pipeline.training import build_recognizers
from rfinput.samples import Kind, Measurement
from training.people import RecordedSubject, load_subjects

EXAMPLE_COUNT = 3
LEAD_S, TAIL_S, MARGIN_S = 0.2, 0.5, 0.5
# Gesture count and background duration in seconds.
SIZES = {"typical": (17, 120.0), "large": (200, 3600.0)}
SPOTTED_RECORDING_COUNT, START_COUNT = 4, 3


def measure_cpu_s(function: Callable[[], object]) -> float:
    start_s = time.process_time()
    function()
    return time.process_time() - start_s


def iterate_unlabeled_pieces(subject: RecordedSubject) -> Iterator[list[Measurement]]:
    for index in subject.continuous_indices:
        samples, start_t = subject.get_recording(index), 0.0
        for segment in (segment for segment in subject.segments if segment.recording_index == index):
            if segment.start - MARGIN_S - start_t > 1:
                yield [sample for sample in samples if start_t < sample.t < segment.start - MARGIN_S]
            start_t = segment.end + MARGIN_S


def create_examples(subject: RecordedSubject, gesture_count: int, background_s: float) -> Examples:
    """Takes and background are reused if `subject` has too few. A time shift keeps each copy a separate file."""
    takes: dict[str, list[list[Measurement]]] = {BACKGROUND: []}
    for index, segments in enumerate(islice(cycle(subject.group_by_label().values()), gesture_count)):
        padded = (replace(segment, start=segment.start - LEAD_S, end=segment.end + TAIL_S) for segment in segments)
        takes[f"gesture {index}"] = [
            shift_samples(subject.get_take(segment), index) for segment in islice(padded, EXAMPLE_COUNT)
        ]
    for index, piece in enumerate(cycle(iterate_unlabeled_pieces(subject))):
        if background_s <= 0:
            break
        takes[BACKGROUND].append(shift_samples(piece, index))
        background_s -= piece[-1].t - piece[0].t
    return Examples(Kind.CONTACTS, takes)


def shift_samples(samples: list[Measurement], offset_s: float) -> list[Measurement]:
    return [replace(sample, t=sample.t + offset_s) for sample in samples]


def measure_start_cpu_s(profile_name: str) -> float:
    """Time a whole `rfinput run` process whose sensor, the standard input, ends after one sample."""
    command = [sys.executable, "-m", "rfinput", "run", "--profile", profile_name, "--output", "json"]
    command += ["--set", "sensor.backend='stdin'", "--set", "sensor.kind='contacts'"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, input=b"t,id,x,y,z\n0,0,0,0,0\n", check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure_size(name: str, subject: RecordedSubject) -> str:
    gesture_count, background_s = SIZES[name]
    save_examples(name, create_examples(subject, gesture_count, background_s))
    profile = load_profile(name)
    fit_s = measure_cpu_s(lambda: build_recognizers(profile, Kind.CONTACTS))
    start_s = min(measure_start_cpu_s(name) for _ in range(START_COUNT))
    recognizers = build_recognizers(profile, Kind.CONTACTS)
    streams = list(map(subject.get_recording, subject.continuous_indices[-SPOTTED_RECORDING_COUNT:]))
    spotting_s = measure_cpu_s(lambda: [list(Pipeline(recognizers).replay(samples)) for samples in streams])
    load = spotting_s / sum(samples[-1].t - samples[0].t for samples in streams)
    return (
        f"{gesture_count} gestures, {background_s:.0f} s of background: fit {fit_s:.1f} s, "
        f"start from the cache {start_s:.2f} s, spotting {100 * load:.1f}% of a core"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=list(SIZES), help="default: all")
    options = parser.parse_args()
    subject = load_subjects("shrec21")[0]
    with tempfile.TemporaryDirectory() as directory:
        for name in ("CONFIG_HOME", "DATA_HOME", "STATE_HOME", "RUNTIME_DIR"):
            os.environ[f"XDG_{name}"] = tempfile.mkdtemp(dir=directory)
        for name in [options.size] if options.size else SIZES:
            print(measure_size(name, subject), flush=True)


if __name__ == "__main__":
    main()
