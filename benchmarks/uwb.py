"""Streaming finger count accuracy on simulated subjects, and false counts on simulated and real movement."""

import argparse
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

from rfinput.pipeline.pipeline import Pipeline
from rfinput.pipeline.recognizer_set import RecognizerSet
from rfinput.samples import RangeFrame
from rfinput_backends.simulators.uwb.motions import BODY_DISTRACTORS, COUNT_GESTURES, HAND_DISTRACTORS, UwbMotion
from tests.support.uwb_scenes import (
    UwbSubject,
    create_recognizers,
    detect_counts,
    iterate_range_shifts,
    iterate_real_recordings,
)
from training.people import get_data_directory, load_subjects
from training.uwb.examples import PHYSICAL_MODELS, TEST_SEED, VALIDATION_SEED, simulate_range_frames

# Slow counting is rare in the training set, and the last two styles are absent from it.
COUNTING_STYLES = {
    "one by one": {},
    "quickly, 0.15 s a finger": {"finger_interval_s": 0.15, "raise_duration_s": 0.17},
    "all at once": {"finger_interval_s": 0},
    "slowly, 0.7 s a finger": {"finger_interval_s": 0.7, "raise_duration_s": 0.4},
    "little finger first": {"finger_order": (4, 3, 2, 1, 0)},
    "at 0.48 to 0.52 m": {"distance_range_m": (0.48, 0.52)},
}
# Twice the duration of the finger count recognizer's input image.
WARM_UP_S = 8.0
FOLDING_STYLES = {
    "folded at once after 1.5 s": (False, 1.5),
    "folded one by one after 1.5 s": (True, 1.5),
    "folded one by one after 6 s": (True, 6.0),
}


@dataclass(frozen=True)
class Setup:
    split_seed: int
    model: str
    weights: Path | None
    styles: Sequence[str]

    def create_subject(self, index: int) -> UwbSubject:
        return UwbSubject((self.split_seed, index), model=self.model)

    def create_recognizers(self, examples: dict[str, list] | None = None) -> RecognizerSet:
        settings = {"weights": str(self.weights)} if self.weights else {}
        return create_recognizers(examples, recognizer={"finger_count": settings})


class Score:
    def __init__(self) -> None:
        self._outcomes: Counter[str] = Counter()
        self._delays_s: list[float] = []
        self._correct_by_count: dict[str, list[bool]] = {name: [] for name in COUNT_GESTURES}

    def add_take(self, recognizers: RecognizerSet, name: str, take: Sequence[RangeFrame], motion: UwbMotion) -> None:
        gestures = detect_counts(recognizers, take)
        is_correct = [gesture.name for gesture in gestures] == [name]
        self._outcomes["right" if is_correct else "wrong" if gestures else "missed"] += 1
        self._correct_by_count[name].append(is_correct)
        if is_correct:
            self._delays_s.append(gestures[0].t - motion.end_s)

    def __str__(self) -> str:
        total = self._outcomes.total()
        percentages = ", ".join(f"{self._outcomes[name] / total:.1%} {name}" for name in ("right", "wrong", "missed"))
        by_count = " ".join(f"{np.mean(correct):.0%}" for correct in self._correct_by_count.values())
        delay_s = np.median(self._delays_s or [np.nan])
        return f"{percentages} of {total}; by count {by_count}; {delay_s:.2f} s after the last finger"


def evaluate_builtin_model(setup: Setup, take_count: int) -> None:
    recognizers = setup.create_recognizers()
    for style in setup.styles:
        score, overrides = Score(), COUNTING_STYLES[style]
        for index in range(take_count if style in list(COUNTING_STYLES)[:2] else take_count // 5):
            subject, name = setup.create_subject(index).update_parameters(**overrides), COUNT_GESTURES[index % 5]
            score.add_take(recognizers, name, subject.simulate_take(name), subject.last_motion)
        print(f"{style}: {score}", flush=True)


def evaluate_reconnection(setup: Setup, take_count: int) -> None:
    """Compare the same frames after `WARM_UP_S` of history and after the shorter histories that follow a reconnect."""
    recognizers, correct_by_lead = setup.create_recognizers(), {lead_s: [] for lead_s in (WARM_UP_S, 2.5, 1.0, 0.0)}
    for index in range(take_count):
        subject, name = setup.create_subject(index), COUNT_GESTURES[index % 5]
        motion, rest_motion = subject.plan_motion(name), subject.plan_motion("rest")
        t = np.arange(0, WARM_UP_S + motion.duration_s, 1 / subject.rate_hz)
        warm_up_times, motion_times = t[t < WARM_UP_S], t[t >= WARM_UP_S]
        # The motion starts halfway through the approach, as in the simulated device.
        poses = (
            rest_motion.compute_pose(warm_up_times),
            motion.compute_pose(motion_times - WARM_UP_S + motion.travel_s / 2),
        )
        frames = [
            frame
            for pose, times in zip(poses, (warm_up_times, motion_times), strict=True)
            for frame in simulate_range_frames(
                subject.radar, subject.sweep, subject.body.compute_scatterers(pose), times
            )
        ]
        for lead_s, outcomes in correct_by_lead.items():
            gestures = detect_counts(recognizers, (frame for frame in frames if frame.t >= WARM_UP_S - lead_s))
            outcomes.append([gesture.name for gesture in gestures] == [name])
    for lead_s, outcomes in correct_by_lead.items():
        lost_count = np.count_nonzero(np.less(outcomes, correct_by_lead[WARM_UP_S]))
        print(
            f"simulated, {lead_s:g} s after reconnecting: "
            f"{sum(outcomes)} of {take_count} right; {lost_count} lost to the fault"
        )


def evaluate_enrollment(setup: Setup, take_count: int) -> None:
    """Enroll three takes per count and evaluate three others. Each take has a random posture."""
    for style in setup.styles:
        before, after, fit_times_s = Score(), Score(), []
        for index in range(take_count // 100):
            subject = setup.create_subject(500_000 + index).update_parameters(**COUNTING_STYLES[style])
            examples = {name: [subject.simulate_take(name) for _ in range(3)] for name in COUNT_GESTURES}
            start_s = time.process_time()
            adapted = setup.create_recognizers(examples)
            fit_times_s.append(time.process_time() - start_s)
            for name in COUNT_GESTURES * 3:
                take = subject.simulate_take(name)
                before.add_take(setup.create_recognizers(), name, take, subject.last_motion)
                after.add_take(adapted, name, take, subject.last_motion)
        print(f"{style}, fitted in {np.median(fit_times_s):.2f} s\n  before: {before}\n  after: {after}", flush=True)


def count_false_on_other_motions(setup: Setup, take_count: int) -> None:
    recognizers, takes_per_motion = setup.create_recognizers(), take_count // 5
    for index, name in enumerate(BODY_DISTRACTORS + HAND_DISTRACTORS):
        subjects = (setup.create_subject(100_000 + 10_000 * index + take) for take in range(takes_per_motion))
        counts = Counter(
            gesture.name for subject in subjects for gesture in detect_counts(recognizers, subject.simulate_take(name))
        )
        print(f"{name}: {counts.total()} counts in {takes_per_motion} takes {dict(counts)}", flush=True)


def evaluate_sequences(setup: Setup, take_count: int) -> None:
    """The hand stays in position: it counts, waits, folds its fingers, and counts again."""
    recognizers = setup.create_recognizers()
    for style, (is_one_by_one, wait_s) in FOLDING_STYLES.items():
        outcomes: Counter[str] = Counter()
        for index in range(take_count // 5):
            subject, first, second = (
                setup.create_subject(700_000 + index),
                COUNT_GESTURES[index % 5],
                COUNT_GESTURES[index // 5 % 5],
            )
            motion, beat_s = subject.plan_motion(first), subject.parameters.finger_interval_s
            folding_t = motion.end_s + wait_s
            second_t = motion.append_transition("fold", wait_s, beat_s * is_one_by_one).end_s + 1.0
            gestures = detect_counts(
                recognizers, subject.simulate_motion(motion.append_transition(second, 1.0, beat_s))
            )
            outcomes["folds counted"] += any(folding_t + 0.3 < gesture.t < second_t + 0.3 for gesture in gestures)
            outcomes["second counts right"] += [count.name for count in gestures if count.t > second_t + 0.3] == [
                second
            ]
        print(f"{style}: {dict(outcomes)} of {take_count // 5}", flush=True)


def _report_false_counts(recognizers: RecognizerSet, title: str, streams: Sequence[Sequence[RangeFrame]]) -> None:
    counts = Counter(gesture.name for stream in streams for gesture in detect_counts(recognizers, stream))
    minutes = sum(stream[-1].t - stream[0].t for stream in streams) / 60
    print(f"{title}: {counts.total()} counts in {minutes:.1f} min {dict(counts)}", flush=True)


def count_false_on_recordings(setup: Setup, take_count: int) -> None:
    recognizers = setup.create_recognizers()
    data_sets = {
        name: [frames] for name, frames in iterate_real_recordings(get_data_directory() / "captures" / "xethru")
    }
    data_sets["sr250"] = [
        subject.get_take(segment) for subject in load_subjects("sr250") for segment in subject.segments
    ]
    for name, recordings in data_sets.items():
        _report_false_counts(recognizers, f"{name}, as recorded", recordings)
        _report_false_counts(
            recognizers,
            f"{name}, shifted into hand range",
            [shifted for frames in recordings for shifted in iterate_range_shifts(frames)],
        )
    streams = []
    for index, person in enumerate(load_subjects("shrec17")):
        for segment, *_ in person.group_by_label().values():
            hands = [sample for sample in person.get_take(segment) if sample.contacts]
            path = np.array([[sample.t, *np.mean(sample.contacts, 0)[1:]] for sample in hands])
            streams.append(_simulate_along_path(setup.create_subject(800_000 + 100 * index + len(streams)), path))
    _report_false_counts(recognizers, "a simulated hand along the paths of shrec17", streams)


def _simulate_along_path(subject: UwbSubject, path: np.ndarray) -> list[RangeFrame]:
    """`path` has rows of t, x, y and z. The hand rests for about 1 s before and after it."""
    t = np.arange(-1, path[-1, 0] + 1.2, 1 / subject.rate_hz)
    positions_m = gaussian_filter1d(np.array([np.interp(t, path[:, 0], axis) for axis in path[:, 1:].T]).T, 1.5, axis=0)
    pose = UwbMotion("hold", subject.parameters, subject.random, hold_s=60).compute_pose(t + 10)
    pose = pose._replace(hand_m=pose.hand_m + positions_m - positions_m.mean(0))
    return simulate_range_frames(subject.radar, subject.sweep, subject.body.compute_scatterers(pose), t)


def measure_speed(setup: Setup, take_count: int) -> None:
    for name in ("rest", "three_fingers"):
        costs_ms = []
        for index in range(20):
            pipeline = Pipeline(setup.create_recognizers())
            for frame in setup.create_subject(index).simulate_take(name):
                start_s = time.thread_time()
                pipeline.process_sample(frame)
                costs_ms.append(1e3 * (time.thread_time() - start_s))
        print(f"{name}: {np.mean(costs_ms):.2f} ms a frame, {np.percentile(costs_ms, 99):.2f} ms at p99")


def main() -> None:
    parts = {
        "shipped": evaluate_builtin_model,
        "returned": evaluate_reconnection,
        "enrolled": evaluate_enrollment,
        "others": count_false_on_other_motions,
        "sequences": evaluate_sequences,
        "real": count_false_on_recordings,
        "speed": measure_speed,
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks.uwb", description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="default: all")
    parser.add_argument("--takes", type=int, default=500)
    parser.add_argument(
        "--validation", action="store_true", help="use the validation subjects, which are reserved for tuning"
    )
    parser.add_argument("--model", choices=PHYSICAL_MODELS, default="rods", help="the simulated physics")
    parser.add_argument("--weights", type=Path, help="another network, such as one trained without this model")
    parser.add_argument("--style", default="", help="only the ways of counting whose name starts with this text")
    options = parser.parse_args()
    styles = [style for style in COUNTING_STYLES if style.startswith(options.style)]
    if not styles:
        parser.error(f"--style {options.style!r} matches none of {list(COUNTING_STYLES)}")
    setup = Setup(VALIDATION_SEED if options.validation else TEST_SEED, options.model, options.weights, styles)
    for name in [options.part] if options.part else parts:
        parts[name](setup, options.takes)


if __name__ == "__main__":
    main()
