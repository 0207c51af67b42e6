"""Hand position error on real pen paths. The shapes are drawn in the horizontal plane, which the paper tracks."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from benchmarks.rf_glove import paper
from benchmarks.rf_glove.sessions import CONDITIONS
from rfinput.samples import Floats
from rfinput.settings import Settings
from rfinput_backends.simulators.rfid.array_motions import PALM, RATE_HZ
from rfinput_backends.simulators.rfid.glove import GloveSubject
from rfinput_recognizers.front_ends.glove.calibration import MOVE_M
from rfinput_recognizers.front_ends.glove.front_end import GloveFrontEnd
from rfinput_recognizers.tag_cleaning.baseline import Baseline
from training.people import LabeledSegment, RecordedSubject, load_subjects

ROOM_COUNT, SHAPE_COUNT = 48, 4
REST_S = 1.0
# A non-causal window with the length of the paper's moving average, and about its look-ahead including interpolation.
SMOOTHING_OFFSETS_S = np.linspace(-0.04, 0.08, 7)


def _load_path_m(writer: RecordedSubject, segment: LabeledSegment) -> Floats:
    t, x, y = np.array([(frame.t, *frame.contacts[0][1:3]) for frame in writer.get_take(segment)]).T
    times = np.arange(-REST_S, t[-1] + 0.5, 1 / RATE_HZ)
    return np.column_stack([np.interp(times, t, x - x[0]), 0 * times, np.interp(times, t, y[0] - y)])


def _iterate_errors_m(subject: GloveSubject, paths_m: list[Floats]) -> Iterator[tuple[str, float]]:
    calibration, room = subject.calibration, subject.scene
    baseline, fingers = Baseline.from_settings(Settings(calibration["still"])), calibration["fingers"]
    reference_changes_m = paper.stitch_range_changes(
        subject.calibration_reads["right"], baseline, fingers, cleaned=True
    )
    paper_height_m = paper.estimate_height(room.antennas_m, reference_changes_m, MOVE_M)
    yield "height, paper", abs(paper_height_m - room.height_m)
    yield "height, ours", abs(calibration["height_m"] - room.height_m)

    def compute_error_m(t: Floats, estimated_m: Floats) -> float:
        """A constant offset is ignored, because only position changes move a pointer."""
        return float(np.sqrt((estimated_m - room.interpolate_joints(t)[:, :PALM, ::2].mean(axis=1)).var(axis=0).sum()))

    for path_m in paths_m:
        start_t, reads = subject.radio.t, subject.record_movement(subject.generate_motion("rest")[0] + path_m[:, None])
        for mode, live in (("live", True), ("with hindsight", False)):
            range_changes_m = paper.stitch_range_changes(reads, baseline, fingers, cleaned=True, live=live)
            paper_path_m = paper.compute_path(room.antennas_m, range_changes_m, np.zeros(3), paper_height_m)
            yield (
                f"path, paper {mode}",
                compute_error_m(reads[0].t + paper.STEP_S * np.arange(len(paper_path_m)), paper_path_m),
            )
        observe = GloveFrontEnd(Settings({**calibration, "reach_m": [1, 1, 1]}), with_features=False).observe
        rows = np.array(
            [
                (observation.t, *observation.centre)
                for observation in map(observe, reads)
                if observation and observation.centre
            ]
        )
        yield "path, ours live", compute_error_m(rows[:, 0], rows[:, 1::2])
        window_times = rows[:, :1] + SMOOTHING_OFFSETS_S
        smoothed_m = [np.interp(window_times, rows[:, 0], column).mean(axis=1) for column in rows[:, 1::2].T]
        yield "path, ours with hindsight", compute_error_m(rows[:, 0], np.transpose(smoothed_m))
        yield from zip(
            ("jitter across", "jitter up"), rows[rows[:, 0] < start_t + REST_S, 1:3].std(axis=0), strict=True
        )


def compare_methods(first_seed: int) -> None:
    print(f"\nsimulated reads, dollar1 shapes in {ROOM_COUNT} rooms: median (mean) error in cm")
    writers = load_subjects("dollar1")
    for title, conditions in CONDITIONS.items():
        errors_cm = defaultdict(list)
        for index in range(ROOM_COUNT):
            if (subject := GloveSubject(conditions, first_seed + index)).can_calibrate():
                writer = writers[index % len(writers)]
                shapes = subject.random.permutation(list(takes := writer.group_by_label()))[:SHAPE_COUNT]
                for metric, error_m in _iterate_errors_m(
                    subject, [_load_path_m(writer, takes[name][0]) for name in shapes]
                ):
                    errors_cm[metric].append(100 * error_m)
        print(f"  {title}, {len(errors_cm['height, ours'])} rooms calibrated")
        for metric, values in errors_cm.items():
            print(f"    {metric:28}{np.median(values):6.2f} ({np.mean(values):.2f})", flush=True)
