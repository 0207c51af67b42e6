"""CPU load of the tag array pipeline."""

import time
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.rf_finger import cnn
from benchmarks.side_by_side import compare_speed
from rfinput.config.store import load_profile
from rfinput.io.sources import open_sensor
from rfinput.pipeline.pipeline import Pipeline
from rfinput.pipeline.training import build_recognizers
from rfinput.samples import Kind
from rfinput_backends.simulators.rfid.array import SimulatedRfidArray
from tests.support.array_takes import CONDITIONS, SHEET, generate_gesture_movements, simulate_takes
from training.tag_array.sessions import SimulatedRoom


def compare_with_paper(model: Path, seed: int) -> None:
    room, baseline = SimulatedRoom.create_calibrated(SHEET, CONDITIONS["50 channels"], seed), cnn.Classifier(model)
    settings = {"front_end.tag_array": room.settings, "gestures.rotate_left": "none", "gestures.rotate_right": "none"}
    pipeline = Pipeline(build_recognizers(load_profile("rfid-array", settings), Kind.TAG_READS))
    takes = list(simulate_takes(generate_gesture_movements(4, seed), room, seed))
    compare_speed(
        pipeline,
        [take.reads for take in takes],
        lambda index: baseline.classify_image(cnn.compute_image(room, takes[index])),
    )


def measure_cpu_load() -> None:
    """Measure the driver thread from socket to events. The simulator runs in another thread and is excluded."""
    for title, show in (("gesturing", True), ("idle", False)):
        with closing(SimulatedRfidArray(fast=False, show=show)) as simulator:
            profile = load_profile("rfid-array", simulator.settings | {"recognizers": ["touch", "array_gestures"]})
            pipeline, sample_times_s = Pipeline(build_recognizers(profile, Kind.TAG_READS)), []
            start_s = time.thread_time()
            for sample in open_sensor(profile).samples():
                sample_start_s = time.thread_time()
                pipeline.process_sample(sample)
                sample_times_s.append(time.thread_time() - sample_start_s)
                if sample.t > 20:
                    break
            cpu_fraction = (time.thread_time() - start_s) / sample.t
        print(
            f"{title}: {len(sample_times_s) / sample.t:.0f} samples/s take {100 * cpu_fraction:.1f}% of a core; "
            f"99% of them take under {1000 * np.percentile(sample_times_s, 99):.2f} ms"
        )
