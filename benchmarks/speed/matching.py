"""Compares one match against many enrolled gestures with dtaidistance's nearest neighbour, in C."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from dtaidistance import dtw_ndim

from benchmarks.speed.processes import measure_cpu_s
from benchmarks.speed.table import Row, Target
from rfinput.contracts import RecognizerSetup
from rfinput.samples import Contacts, Floats, Kind
from rfinput_recognizers.enrolled.recognizer import Enrolled
from tests.support.template_scenes import generate_gesture_path, generate_shape, observe_take, simulate_samples
from training.people import load_subjects

GESTURE_COUNT, EXAMPLE_COUNT = 100, 5
BASELINE_POINT_COUNT = 32
MIN_SPEEDUP = 10
ROUND_COUNT = 7
Takes = Mapping[str, Sequence[Sequence[Contacts]]]
"""By gesture: `EXAMPLE_COUNT` examples, followed by one query."""


def measure_generated_matching() -> Iterator[Row]:
    random = np.random.default_rng(0)
    takes = {
        str(index): [
            simulate_samples(Kind.CONTACTS, generate_gesture_path(generate_shape(index), random), random)
            for _ in range(EXAMPLE_COUNT + 1)
        ]
        for index in range(GESTURE_COUNT)
    }
    yield _compare_matching("contacts, simulated", takes)


def measure_recorded_matching() -> Iterator[Row]:
    """No set has 100 gestures, so each writer's version of a stroke counts as a gesture of its own."""
    takes = {
        f"{subject.name} {label}": list(map(subject.get_take, segments[: EXAMPLE_COUNT + 1]))
        for subject in load_subjects("dollar1")
        for label, segments in subject.group_by_label().items()
    }
    yield _compare_matching("contacts, real (dollar1)", dict(list(takes.items())[:GESTURE_COUNT]))


def _compare_matching(label: str, takes: Takes) -> Row:
    """rfinput is timed from observations to an accept decision. The baseline's resampling is not timed."""
    names = list(takes)
    examples = {name: list(map(observe_take, group[:-1])) for name, group in takes.items()}
    recognizer = Enrolled(RecognizerSetup(examples=examples))
    queries = [observe_take(group[-1]) for group in takes.values()]
    paths = np.array([_normalize_path(take) for group in takes.values() for take in group[:-1]])
    tables = [np.concatenate([[_normalize_path(group[-1])], paths]) for group in takes.values()]
    block = ((0, 1), (1, len(paths) + 1))

    def classify_with_rfinput() -> list[str]:
        return [recognizer.rank(take).candidates[0].gesture for take in queries]

    def classify_with_baseline() -> list[str]:
        rows = (dtw_ndim.distance_matrix_fast(table, block=block, compact=True, parallel=False) for table in tables)
        return [names[np.argmin(row) // EXAMPLE_COUNT] for row in rows]

    classifiers = classify_with_rfinput, classify_with_baseline
    times_s = [list(map(measure_cpu_s, classifiers)) for _ in range(ROUND_COUNT)]
    rfinput_ms, baseline_ms = 1000 / len(queries) * np.median(times_s, axis=0)
    accuracy, baseline_accuracy = (np.mean(np.array(classify()) == names) for classify in classifiers)
    speedup = baseline_ms / rfinput_ms
    return Row(
        label,
        f"one match against {len(takes)} gestures x {EXAMPLE_COUNT}",
        [f"{rfinput_ms:.2f} ms, {speedup:.1f} times faster; {accuracy:.0%} right"],
        Target(f"{MIN_SPEEDUP} times faster", speedup >= MIN_SPEEDUP),
        f"dtaidistance: {baseline_ms:.2f} ms; {baseline_accuracy:.0%} right",
    )


def _normalize_path(take: Sequence[Contacts]) -> Floats:
    """Resample the path by arc length, then centre and scale it."""
    path = np.array([sample.contacts[0][1:] for sample in take])
    arc_length = np.r_[0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()]
    query_points = np.linspace(0, arc_length[-1], BASELINE_POINT_COUNT)
    resampled = np.column_stack([np.interp(query_points, arc_length, axis) for axis in path.T])
    return np.asarray((resampled - resampled.mean(axis=0)) / np.linalg.norm(resampled.std(axis=0)))
