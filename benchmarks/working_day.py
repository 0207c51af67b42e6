"""Soak test: loops each simulator's demo, and real radar takes, for 8 h of sensor time.

python -m benchmarks.working_day [SENSOR...]
"""

import argparse
import os
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import rfinput
from benchmarks.speed.processes import read_memory_mb
from benchmarks.speed.workloads import join_recordings, record_demo
from rfinput import plugins
from rfinput.events import Gesture
from rfinput.pipeline.pipeline import Pipeline
from rfinput.pipeline.training import build_recognizers
from rfinput.samples import Kind, Sample
from rfinput.ticks import generate_ticks, insert_ticks
from training.motions.real import select_test_segments
from training.people import load_subjects

DAY_S = 8 * 3600
# The hand's position jumps when the demo restarts, so rounds are separated by a gap without samples.
INTERVAL_S = 1.0
COMPARED_ROUND_COUNT = 10


def run_soak_test(title: str, pipeline: Pipeline, samples: Sequence[Sample], duration_s: float = DAY_S) -> None:
    demo_samples = [*insert_ticks(samples), *generate_ticks(samples[-1].t, samples[-1].t + INTERVAL_S)]
    round_duration_s = samples[-1].t - samples[0].t + INTERVAL_S
    outcomes, p99_ms, resident_mb = [], [], []
    for round_index in range(int(duration_s / round_duration_s) + 1):
        names, durations_s = [], []
        for sample in demo_samples:
            shifted = replace(sample, t=sample.t + round_index * round_duration_s)
            start = time.perf_counter()
            events = pipeline.process_sample(shifted)
            durations_s.append(time.perf_counter() - start)
            names += [event.name for event in events if isinstance(event, Gesture)]
        outcomes.append(" ".join(names))
        p99_ms.append(1000 * np.percentile(durations_s, 99))
        resident_mb.append(read_memory_mb(os.getpid(), "VmRSS"))
    identical_count = Counter(outcomes)[outcomes[0]]
    first_ms, last_ms = np.median([p99_ms[:COMPARED_ROUND_COUNT], p99_ms[-COMPARED_ROUND_COUNT:]], axis=1)
    print(
        f"{title}: {identical_count} of {len(outcomes)} rounds repeat the first's {len(outcomes[0].split())} gestures; "
        f"p99 {first_ms:.2f} ms at first and {last_ms:.2f} at last; "
        f"memory grows by {resident_mb[-1] - resident_mb[0]:.1f} MB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sensors", nargs="*", default=plugins.simulators.list_names())
    parser.add_argument("--hours", type=float, default=DAY_S / 3600)
    options = parser.parse_args()
    for sensor in options.sensors:
        with tempfile.TemporaryDirectory() as directory:
            profile, kind, samples = record_demo(sensor, Path(directory, "profile.toml"))
            run_soak_test(
                f"simulated, {sensor}", Pipeline(build_recognizers(profile, kind)), samples, 3600 * options.hours
            )
    if "mmwave" in options.sensors and os.environ.get("RFINPUT_TEST_DATA"):
        (subject,) = load_subjects("markovic")
        takes = map(subject.get_take, select_test_segments(subject)[0][:300])
        pipeline = Pipeline(build_recognizers(rfinput.load_profile("desktop"), Kind.POINT_CLOUD))
        run_soak_test("real, mmwave", pipeline, list(join_recordings(takes, INTERVAL_S)), 3600 * options.hours)


if __name__ == "__main__":
    main()
