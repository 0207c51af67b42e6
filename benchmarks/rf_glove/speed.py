"""CPU load and decision latency of the glove pipeline."""

import time
from contextlib import closing
from functools import partial

import numpy as np

from benchmarks.rf_glove import paper
from benchmarks.rf_glove.sessions import (
    CONDITIONS,
    HOLD_S,
    REPORTED_SEED,
    generate_motions,
    iterate_trials,
    pad_with_hold,
    simulate_enrollment,
)
from benchmarks.side_by_side import compare_speed
from rfinput.config.store import load_profile
from rfinput.events import Gesture
from rfinput.io.example_store import Examples
from rfinput.io.sources import open_sensor
from rfinput.pipeline.pipeline import Pipeline
from rfinput.pipeline.training import build_recognizers
from rfinput.samples import Kind
from rfinput.settings import Settings
from rfinput_backends.simulators.rfid import glove_motions
from rfinput_backends.simulators.rfid.glove import GloveSubject, SimulatedRfidGlove
from rfinput_recognizers.tag_cleaning.baseline import Baseline


def compare_with_paper() -> None:
    subject = GloveSubject(CONDITIONS["hopping"], REPORTED_SEED)
    calibration, room, motions = subject.calibration, subject.scene, generate_motions(subject, 3)
    baseline = Baseline.from_settings(Settings(calibration["still"]))
    stitch = partial(paper.stitch_range_changes, baseline=baseline, fingers=calibration["fingers"], cleaned=True)
    examples = simulate_enrollment(subject, motions)
    paper_recognizer = paper.RfGlove(
        room.antennas_m,
        room.height_m,
        {name: list(map(stitch, example_reads)) for name, example_reads in examples.items()},
    )
    profile = load_profile("rfid-glove", {"front_end.glove": calibration, "gestures.punch": "none"})
    pipeline = Pipeline(build_recognizers(profile, Kind.TAG_READS, Examples(Kind.TAG_READS, examples)))
    takes = [trial.reads for trial in iterate_trials(subject, motions, 0)]
    compare_speed(pipeline, takes, lambda index: paper_recognizer.recognize_gesture(stitch(takes[index]), np.zeros(3)))


def measure_load_and_delay() -> None:
    """Measure from socket to events, during consecutive gestures."""
    with closing(SimulatedRfidGlove(fast=True)) as simulator:
        overrides = {"recognizers": ["glove_gestures", "pointer"], "sensor.silence_limit_s": 60}
        profile = load_profile("desktop", {**simulator.settings, **overrides})
        sensor = open_sensor(profile)
        pipeline, costs_s = Pipeline(build_recognizers(profile, sensor.kind)), []
        with closing(sensor.samples()) as samples:
            start_s = time.thread_time()
            while (sample := next(samples)).t < simulator.duration_s:
                sample_start_s = time.thread_time()
                pipeline.process_sample(sample)
                costs_s.append(time.thread_time() - sample_start_s)
            cpu_fraction = (time.thread_time() - start_s) / simulator.duration_s
    p99_ms, max_ms = 1000 * np.percentile(costs_s, [99, 100])
    print(f"\n{len(costs_s) / simulator.duration_s:.0f} reads a second take {cpu_fraction:.1%} of a core;", end=" ")
    print(f"a read takes {p99_ms:.2f} ms at p99 and {max_ms:.1f} ms at most")
    subject, delays_s = GloveSubject(CONDITIONS["hopping"], REPORTED_SEED), []
    recognizers = build_recognizers(load_profile("rfid-glove", {"front_end.glove": subject.calibration}), sensor.kind)
    for name in glove_motions.GESTURES * 3:
        reads = subject.record_movement(
            pad_with_hold(
                subject.compute_joints(glove_motions.generate_gesture(name, subject.subject_parameters, subject.random))
            )
        )
        decision_times = (event.t for event in Pipeline(recognizers).replay(reads) if isinstance(event, Gesture))
        delays_s += [t - (subject.radio.t - HOLD_S) for t in decision_times]
    print(f"a gesture is decided {1000 * np.median(delays_s):.0f} ms after its end, at the median")
