"""Handwriting on real writers: single takes, degraded input, user examples, streams, false gestures and speed."""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from rfinput.contracts import RecognizerSetup, Take
from rfinput.events import Gesture, Ranking
from rfinput.settings import Settings
from rfinput.ticks import insert_ticks
from rfinput_recognizers.dsp.segmentation import Stroke
from rfinput_recognizers.front_ends.contacts import ContactsFrontEnd
from rfinput_recognizers.front_ends.point_cloud.front_end import PointCloudFrontEnd
from rfinput_recognizers.handwriting.model import Model
from rfinput_recognizers.handwriting.recognizer import Digits, Handwriting, Letters
from rfinput_recognizers.handwriting.shape import COMMANDS, extract_shape, measure_extent
from tests.support.handwriting_streams import (
    Transition,
    generate_command,
    join_characters,
    observe_stroke,
    recognize_stream,
    sample_stroke,
    score_gestures,
)
from tests.support.handwriting_writers import Writer, load_writers, select_split
from training.handwriting.writer import rotate_path
from training.people import LabeledSegment, RecordedSubject, load_subjects

# Pen strokes are faster than air writing. Unscaled, they score too high in streams and too low at low frame rates.
TIME_SCALES = {"airdigits": 1.0, "digilets": 2.5}


def format_accuracy(results: Sequence[tuple[str, Ranking]]) -> str:
    ranks = np.array([[candidate.gesture for candidate in ranking.candidates].index(name) for name, ranking in results])
    accepted = np.array([ranking.accepted for _, ranking in results])
    metrics = {
        "top-1": ranks < 1,
        "top-3": ranks < 3,
        "accepted": accepted & (ranks < 1),
        "wrong and accepted": accepted & (ranks > 0),
    }
    return f"{len(results)} takes, " + ", ".join(f"{name} {100 * flags.mean():.1f}" for name, flags in metrics.items())


def evaluate_single_takes(
    recognizer: Handwriting, writers: Sequence[Writer], transform: Callable[[Stroke], Stroke]
) -> str:
    takes = [(name, take) for writer in writers for name in writer for take in writer[name]]
    return format_accuracy([(name, recognizer.rank(observe_stroke(transform(take)))) for name, take in takes])


def scale_time(take: Stroke, time_scale: float) -> Stroke:
    return Stroke(take.times * time_scale, take.points_m)


def create_transforms(time_scale: float) -> dict[str, Callable[[Stroke], Stroke]]:
    random = np.random.default_rng(0)
    shear = np.array([[1, 0, 0], [np.tan(np.radians(20)), 1, 0], [0, 0, 1]])
    return {
        "as recorded": lambda take: take,
        "10 Hz": lambda take: sample_stroke(scale_time(take, time_scale), 10, 0, random),
        "13 Hz with 3 mm of noise": lambda take: sample_stroke(scale_time(take, time_scale), 13, 0.003, random),
        "slanted 20 degrees": lambda take: Stroke(take.times, take.points_m @ shear),
        "plane tilted 45 degrees": lambda take: Stroke(
            take.times, np.c_[take.points_m[:, 0], rotate_path(take.points_m[:, 1:], -np.pi / 4)]
        ),
        "backwards": lambda take: Stroke(take.end - take.times[::-1], take.points_m[::-1]),
    }


def evaluate_adaptation(recognizer_class: type[Handwriting], writers: Sequence[Writer]) -> None:
    """Enroll up to three takes per class, and evaluate on the takes after the third."""
    plans = {"none": (0, 1), "1 of each": (1, 1), "3 of each": (3, 1), "1 of half": (1, 2), "3 of half": (3, 2)}
    for plan, (example_count, stride) in plans.items():
        results: dict[bool, list[tuple[str, Ranking]]] = {True: [], False: []}
        for writer in writers:
            for offset in range(stride):
                examples = {
                    name: [*map(observe_stroke, writer[name][:example_count])]
                    for name in sorted(writer)[offset::stride]
                }
                rank = recognizer_class(RecognizerSetup(examples=examples)).rank
                for name, takes in writer.items():
                    results[name in examples] += [(name, rank(observe_stroke(take))) for take in takes[3:]]
        print(f"  user examples, {plan}: {format_accuracy(results[True])}")
        if results[False]:
            print(f"    the classes without examples: {format_accuracy(results[False])}")


def evaluate_streams(recognizer: Handwriting, writers: Sequence[Writer], time_scale: float) -> None:
    settings = [(mode, 50, 0.001) for mode in Transition] + [(Transition.ISOLATED, 13, 0.002)]
    for transition, rate_hz, noise_m in settings:
        random = np.random.default_rng(0)
        total: Counter[str] = Counter()
        delays_s = []
        for writer in writers:
            takes = [(name, scale_time(take, time_scale)) for name in writer for take in writer[name]]
            size_m = float(np.median([measure_extent(take.points_m) for _, take in takes]))
            takes = [takes[index] for index in random.permutation(len(takes))[: 3000 // len(writers)]]
            for name in list(COMMANDS) * (len(takes) // 15):
                takes.insert(random.integers(1, len(takes)), (name, generate_command(name, 2.5 * size_m, random)))
            stream, annotations = join_characters(takes, transition, random)
            counts, writer_delays_s = score_gestures(
                recognize_stream(recognizer, observe_stroke(sample_stroke(stream, rate_hz, noise_m, random))),
                annotations,
            )
            total += counts
            delays_s += writer_delays_s
        summaries = (
            f"{total[kind]} {kind}, {100 * total[f'{kind} right'] / total[kind]:.1f} right, "
            f"{100 * total[f'{kind} wrong'] / total[kind]:.1f} wrong"
            for kind in ("characters", "commands")
        )
        median_ms, p99_ms = 1000 * np.percentile(delays_s, (50, 99))
        print(
            f"  stream at {rate_hz} Hz, transitions {transition}: {'; '.join(summaries)}; {total['extra']} extra",
            end="",
        )
        print(f" ({total['deletions']} backspaces); delay {median_ms:.0f} ms, p99 {p99_ms:.0f} ms")


def count_false_gestures(recognizer: Handwriting, development: bool) -> None:
    """Count the events in recordings of ordinary mouse work, which consists of straight lines and small loops."""
    counts: Counter[str] = Counter()
    hours = 0.0
    for person in select_split(load_subjects("machete"), development):
        for index in set(person.continuous_indices) - {segment.recording_index for segment in person.segments}:
            samples = person.get_recording(index)
            hours += (samples[-1].t - samples[0].t) / 3600
            recognizer.reset()
            for observation in map(ContactsFrontEnd(Settings(), with_features=False).observe, insert_ticks(samples)):
                for event in recognizer.update(observation):
                    category = "commands" if getattr(event, "name", "") in COMMANDS else "characters"
                    counts[category if isinstance(event, Gesture) else "rejected"] += 1
    print(f"  {hours:.1f} h of mouse work, {counts.total()} strokes: {dict(counts)}")


def evaluate_radar_letters(development: bool) -> None:
    """Evaluate one subject's s, x and z at 10 Hz. The development split is every fourth take."""

    def observe_segment(person: RecordedSubject, segment: LabeledSegment) -> Take:
        observe = PointCloudFrontEnd(Settings(), with_features=False).observe
        return [observation for sample in insert_ticks(person.get_take(segment)) if (observation := observe(sample))]

    (person,) = load_subjects("markovic")
    segments_by_name = {name: person.group_by_label()[f"letter_{name}"] for name in "sxz"}
    takes = {
        name: [observe_segment(person, segment) for segment in select_split(class_takes, development)]
        for name, class_takes in segments_by_name.items()
    }
    for example_count in (0, 3):
        rank = Letters(
            RecognizerSetup(examples={name: class_takes[:example_count] for name, class_takes in takes.items()})
        ).rank
        results = [(name, rank(take)) for name, class_takes in takes.items() for take in class_takes[3:]]
        print(f"s, x and z from a radar, {example_count} user examples: {format_accuracy(results)}")


def measure_speed(recognizer: Handwriting, writers: Sequence[Writer]) -> None:
    strokes = [take for writer in writers for takes in writer.values() for take in takes][:500]
    workloads = {
        "inference": (
            Model(recognizer.vocabulary).classify_shape,
            [extract_shape(item.times, item.points_m) for item in strokes],
        ),
        "whole take": (recognizer.rank, [*map(observe_stroke, strokes)]),
    }
    for name, (function, inputs) in workloads.items():
        start_s = time.thread_time()
        for item in inputs:
            function(item)
        print(f"  {name}: {1000 * (time.thread_time() - start_s) / len(inputs):.2f} ms")


def main(arguments: Sequence[str] = ()) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--development", action="store_true", help="use the development writers, for tuning")
    development = parser.parse_args(arguments).development
    for data_set, recognizer_class, is_selected in (
        ("airdigits", Digits, str.isdigit),
        ("digilets", Letters, str.islower),
    ):
        writers, recognizer = load_writers(data_set, is_selected, development), recognizer_class(RecognizerSetup())
        print(f"{recognizer_class.vocabulary}: {len(writers)} writers of {data_set}")
        for name, transform in create_transforms(TIME_SCALES[data_set]).items():
            print(f"  {name}: {evaluate_single_takes(recognizer, writers, transform)}")
        evaluate_adaptation(recognizer_class, writers)
        evaluate_streams(recognizer, writers, TIME_SCALES[data_set])
        count_false_gestures(recognizer, development)
        measure_speed(recognizer, writers)
    for name, recognizer_class, is_selected in (("digits", Digits, str.isdigit), ("capitals", Letters, str.isupper)):
        writers = load_writers("digilets", is_selected, development)
        summary = evaluate_single_takes(recognizer_class(RecognizerSetup()), writers, lambda take: take)
        print(f"{name} of digilets: {summary}")
    evaluate_radar_letters(development)


if __name__ == "__main__":
    main(sys.argv[1:])
