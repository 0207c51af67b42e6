"""Compares the processing time of a batch baseline with that of the streaming pipeline."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from rfinput.events import Gesture
from rfinput.pipeline.pipeline import Pipeline
from rfinput.samples import Sample


def compare_speed(
    pipeline: Pipeline, takes: Sequence[Sequence[Sample]], recognize_baseline: Callable[[int], object]
) -> None:
    """`recognize_baseline(index)` classifies `takes[index]`. It needs the whole take, so all its time is latency."""
    baseline_times_s, rfinput_times_s, decision_times_s = [], [], []
    for index, take in enumerate(takes):
        start_s = time.perf_counter()
        recognize_baseline(index)
        baseline_times_s.append(time.perf_counter() - start_s)
        rfinput_times_s.append(0.0)
        for sample in take:
            start_s = time.perf_counter()
            events = pipeline.process_sample(sample)
            rfinput_times_s[-1] += (elapsed_s := time.perf_counter() - start_s)
            decision_times_s += [elapsed_s for event in events if isinstance(event, Gesture)]
    baseline_ms, rfinput_ms, decision_ms = (
        1000 * np.median(times_s) for times_s in (baseline_times_s, rfinput_times_s, decision_times_s)
    )
    print(f"per take: paper {baseline_ms:.1f} ms, all after its end;", end=" ")
    print(f"rfinput {rfinput_ms:.1f} ms, of which {decision_ms:.2f} ms for the deciding sample")
