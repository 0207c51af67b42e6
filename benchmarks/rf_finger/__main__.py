"""Compares rfinput with the published RF-finger method, on reads simulated from real subjects' movements."""

import argparse
import string
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.rf_finger import cnn, paper, speed
from benchmarks.rf_finger.measures import compute_dtw_distance_m
from rfinput import plugins
from rfinput.contracts import RecognizerSetup
from rfinput.events import Gesture
from rfinput.observations import Observation
from rfinput.samples import Contact
from rfinput.settings import Settings
from rfinput.ticks import insert_ticks
from rfinput_backends.simulators.rfid.array_motions import RATE_HZ
from rfinput_backends.simulators.rfid.radio import Conditions
from rfinput_recognizers.front_ends.tag_array.front_end import TagArrayFrontEnd
from tests.support.array_takes import (
    CONDITIONS,
    FIRST_SEED,
    SHEET,
    Movements,
    Take,
    generate_gesture_movements,
    load_gesture_movements,
    load_split,
    load_writing_movements,
    simulate_takes,
)
from training.tag_array.sessions import SimulatedRoom

Scores = dict[str, float]
Scorer = Callable[[SimulatedRoom, Take, Sequence[Observation]], Scores]


def iterate_observed_takes(
    subjects: Sequence[Movements], conditions: Conditions, first_seed: int
) -> Iterator[tuple[SimulatedRoom, Take, list[Observation]]]:
    """One front end instance processes all takes of a subject, as in live use."""
    for seed, movements in enumerate(subjects, first_seed):
        room = SimulatedRoom.create_calibrated(SHEET, conditions, seed)
        observe = TagArrayFrontEnd(Settings(room.settings), with_features=True).observe
        for take in simulate_takes(movements, room, seed):
            yield room, take, [observation for sample in insert_ticks(take.reads) if (observation := observe(sample))]


def print_table(title: str, subjects: Sequence[Movements], scorer: Scorer, first_seed: int) -> None:
    print(f"\n{title}: {sum(map(len, subjects))} takes in {len(subjects)} rooms")
    for name, conditions in CONDITIONS.items():
        columns = defaultdict(list)
        for room, take, observations in iterate_observed_takes(subjects, conditions, first_seed):
            for metric, value in scorer(room, take, observations).items():
                columns[metric].append(value)
        summaries = (
            f"{metric} {np.mean(values):.2f} (median {np.median(values):.2f})"
            if metric.endswith("cm")
            else f"{metric} {100 * np.mean(values):.1f}%"
            for metric, values in columns.items()
        )
        print(f"  {name}: {', '.join(summaries)}", flush=True)


def compute_traces(
    room: SimulatedRoom, take: Take, observations: Sequence[Observation]
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each method segments the take itself. If rfinput detects no hand, its trace is the centre of the sheet."""
    signal = paper.resample_reads(room, take.reads)
    active_slice = paper.find_active_slice(signal)
    rfinput_rows = np.array(
        [
            (observation.t, *observation.centre[:2])
            for observation in observations
            if observation.fresh and observation.centre
        ]
        or [(0, 0, 0)]
    )
    return {
        "paper": (
            signal.t[active_slice],
            paper.estimate_trace_m(room, paper.compute_likelihood_maps(room, signal, active_slice), signal.step_s),
        ),
        "ours": (rfinput_rows[:, 0], rfinput_rows[:, 1:]),
    }


def score_trace(room: SimulatedRoom, take: Take, observations: Sequence[Observation]) -> Scores:
    truth_m = take.movement[:, 0, :2]
    return {
        f"{method} cm": 100 * compute_dtw_distance_m(*trace, truth_m)
        for method, trace in compute_traces(room, take, observations).items()
    }


def create_letter_scorer() -> Scorer:
    letters = plugins.recognizers.load("letters")(RecognizerSetup())

    def score_letter(room: SimulatedRoom, take: Take, observations: Sequence[Observation]) -> Scores:
        truth = np.linspace(take.start_t, take.end_t, len(take.movement)), take.movement[:, 0, :2]
        scores = {}
        for method, (t, trace_m) in (compute_traces(room, take, observations) | {"true path": truth}).items():
            points = [Observation(point_t, (Contact(0, x, y, 0),)) for point_t, (x, y) in zip(t, trace_m, strict=True)]
            names = [candidate.gesture for candidate in letters.rank(points).candidates]
            scores |= {f"{method} first": names[0] == take.label, f"{method} top three": take.label in names[:3]}
        return scores

    return score_letter


def create_gesture_scorer(model: Path | None) -> Scorer:
    """With `model` None, the takes are negatives and only false gestures are scored."""
    baseline = model and cnn.Classifier(model)
    recognizer = plugins.recognizers.load("array_gestures")(RecognizerSetup())

    def score_gesture(room: SimulatedRoom, take: Take, observations: Sequence[Observation]) -> Scores:
        recognizer.reset()
        gestures = [
            event
            for observation in observations
            for event in recognizer.update(observation)
            if isinstance(event, Gesture)
        ]
        names = [event.name for event in gestures]
        if baseline is None:
            return {"false gestures": bool(names)}
        return {
            "paper": baseline.classify_image(cnn.compute_image(room, take)) == take.label,
            "ours": recognizer.rank(observations).candidates[0].gesture == take.label,
            "live: exactly right": names == [take.label],
            "wrong gesture": any(name != take.label for name in names),
            "within 0.1 s of the end": names == [take.label] and gestures[0].t <= take.end_t + 0.1,
        }

    return score_gesture


def evaluate_enrollment(subjects: Sequence[Movements], first_seed: int) -> None:
    """Enroll each subject's first three takes of a gesture, and rank the remaining takes."""
    correct = []
    for seed, movements in enumerate(subjects, first_seed):
        examples, test_takes = defaultdict(list), []
        for _, take, observations in iterate_observed_takes([movements], CONDITIONS["50 channels"], seed):
            if len(examples[take.label]) < 3:
                examples[take.label].append(observations)
            else:
                test_takes.append((take.label, observations))
        enrolled = plugins.recognizers.load("enrolled")(RecognizerSetup(examples=examples))
        correct += [enrolled.rank(observations).candidates[0].gesture == label for label, observations in test_takes]
    print(
        f"\ngestures, shrec17, enrolled per subject, 50 channels: {100 * np.mean(correct):.1f}% of {len(correct)} takes"
    )


def evaluate_manipulation(first_seed: int) -> None:
    """The `touch` recognizer on the front end's two contacts, with the hand resting before and after."""
    subjects = [
        [
            (name, np.concatenate([joints[[0] * RATE_HZ], joints, joints[[-1] * (RATE_HZ // 2)]]))
            for name, joints in generate_gesture_movements(1, first_seed + index)
            if not name.startswith("swipe")
        ]
        for index in range(20)
    ]
    touch, outcomes = plugins.recognizers.load("touch")(RecognizerSetup()), []
    for _, take, observations in iterate_observed_takes(subjects, CONDITIONS["50 channels"], first_seed):
        touch.reset()
        names = [
            event.name
            for observation in observations
            for event in touch.update(observation)
            if isinstance(event, Gesture)
        ]
        outcomes.append((take.label in names, names == [take.label]))
    detected_percent, exact_percent = 100 * np.mean(outcomes, axis=0)
    print(
        f"\ncontinuous, 50 channels: {detected_percent:.0f}% of {len(outcomes)} detected, "
        f"{exact_percent:.0f}% with nothing else"
    )


def main() -> None:
    parts = ("trace", "letters", "gestures", "taught", "continuous", "others", "cost")
    parser = argparse.ArgumentParser(prog="python -m benchmarks.rf_finger", description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--half", choices=FIRST_SEED, default="test", help="the split of subjects, rooms and seeds")
    parser.add_argument("--people", type=int, help="maximum number of subjects")
    parser.add_argument("--cnn", type=Path, help="cache file for the paper's trained model")
    options = parser.parse_args()
    requested = options.only or parts
    split = options.half
    seed = FIRST_SEED[options.half]
    subset = slice(options.people)
    shape_subjects, writers = (load_split("dollar1", split) * 4)[subset], load_split("digilets", split)[subset]
    gesture_subjects = load_split("shrec17", split)[subset]
    if "trace" in requested:
        subjects = [
            load_writing_movements(person, person.group_by_label(), 1, seed + n)
            for n, person in enumerate(shape_subjects)
        ]
        print_table("trace error, dollar1", subjects, score_trace, seed)
    letters = [load_writing_movements(person, string.ascii_lowercase, 1, seed + n) for n, person in enumerate(writers)]
    if "letters" in requested:
        print_table("letters, digilets", letters, create_letter_scorer(), seed)
    if "gestures" in requested or "cost" in requested:
        with tempfile.TemporaryDirectory() as directory:
            model = options.cnn or Path(directory, "cnn.onnx")
            if not model.exists():
                cnn.train_network(
                    (generate_gesture_movements(2, index, (2, 2, 2, 3, 4, 5, 5)) for index in range(360)), model
                )
            scorer = create_gesture_scorer(model)
            if "cost" in requested:
                speed.compare_with_paper(model, seed)
                speed.measure_cpu_load()
    if "gestures" in requested:
        print_table(
            "gestures, generated with two fingers",
            [generate_gesture_movements(2, seed + n) for n in range(20)[subset]],
            scorer,
            seed,
        )
        print_table(
            "gestures, shrec17",
            [load_gesture_movements(person, seed + n) for n, person in enumerate(gesture_subjects)],
            scorer,
            seed,
        )
    if "taught" in requested:
        evaluate_enrollment(
            [load_gesture_movements(person, seed + n) for n, person in enumerate(gesture_subjects)], seed
        )
    if "continuous" in requested:
        evaluate_manipulation(seed)
    if "others" in requested:
        print_table("letters, as negatives", letters[:8], create_gesture_scorer(None), seed)
        other_names = {name: name for name in ("tap", "swipe_up", "swipe_down")}
        subjects = [load_gesture_movements(person, seed + n, other_names) for n, person in enumerate(gesture_subjects)]
        print_table("shrec17's taps and vertical swipes, as negatives", subjects, create_gesture_scorer(None), seed)


if __name__ == "__main__":
    main()
