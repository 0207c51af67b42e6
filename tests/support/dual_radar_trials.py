"""Simulates two radars observing real writers' digits, and traces them with rfinput and with the paper's method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rfinput.contracts import Take
from rfinput.settings import Settings
from rfinput_backends.simulators.ti.fmcw import SCENE_GEOMETRIES, FingertipPath
from rfinput_recognizers.dsp.segmentation import Stroke
from rfinput_recognizers.front_ends.dual_radar.front_end import DualRadarFrontEnd
from tests.support import dual_radar_paper as paper
from tests.support.dual_radar_scenes import Conditions, run_calibration, simulate_frames, smooth_stroke
from tests.support.handwriting_streams import Annotation, Transition, join_characters, observe_stroke
from tests.support.handwriting_writers import Writer

TAKES_PER_ROOM = 20
# Lower seeds are reserved for development.
FIRST_SEED = 1000


@dataclass(frozen=True)
class Session:
    """One writer's digits in one room, including the transitions between digits."""

    annotations: list[Annotation]
    fingertip: FingertipPath
    true_trace: Take
    rfinput_trace: Take
    paper_trajectories: list[paper.Trajectory]
    """One per digit, segmented at its annotated start and end."""
    paper_segments: list[tuple[float, float]]


def simulate_session(path: Stroke, annotations: list[Annotation], seed: int, conditions: Conditions) -> Session:
    fingertip = smooth_stroke(path)
    front_end = DualRadarFrontEnd(Settings(run_calibration(seed, conditions)), with_features=False)
    processors: dict[int, paper.RadarProcessor] = {}
    rfinput_trace = []
    for frame in simulate_frames(fingertip, path.end, seed, conditions):
        if frame.radar not in processors:
            processors[frame.radar] = paper.RadarProcessor(frame, removes_mean=not conditions.is_anechoic)
        processors[frame.radar].add_frame(frame)
        if observation := front_end.observe(frame):
            rfinput_trace.append(observation)
    processor_pair = [processors[0], processors[1]]
    radar_positions = [complex(x, y) for x, y, _ in SCENE_GEOMETRIES[conditions.posture].radars]
    times = np.array([observation.t for observation in rfinput_trace])
    paper_trajectories = [
        paper.compute_trajectory(processor_pair, radar_positions, start, end) for _, start, end in annotations
    ]
    # The paper's CDBSCAN keeps one cluster per recording, so its segmentation runs only on single-digit recordings.
    segments = (
        paper.find_segments(paper.compute_trajectory(processor_pair, radar_positions, 0, path.end))
        if len(annotations) == 1
        else []
    )
    return Session(
        annotations,
        fingertip,
        observe_stroke(Stroke(times, fingertip(times))),
        rfinput_trace,
        paper_trajectories,
        segments,
    )


def sample_takes(writer: Writer, scale: float, stride: int) -> list[tuple[str, Stroke]]:
    takes = [(name, Stroke(take.times, scale * take.points_m)) for name in sorted(writer) for take in writer[name]]
    return [takes[index] for index in np.random.default_rng(0).permutation(len(takes))[::stride]]


def iterate_stream_sessions(
    writers: Sequence[Writer], scale: float, conditions: Conditions, stride: int = 1
) -> Iterator[Session]:
    for writer_index, writer in enumerate(writers):
        takes = sample_takes(writer, scale, stride)
        for start_index in range(0, len(takes), TAKES_PER_ROOM):
            seed = FIRST_SEED * (writer_index + 1) + start_index
            path, annotations = join_characters(
                takes[start_index : start_index + TAKES_PER_ROOM], Transition.ISOLATED, np.random.default_rng(seed)
            )
            yield simulate_session(path, annotations, seed, conditions)


def iterate_single_digit_sessions(
    writers: Sequence[Writer], scale: float, conditions: Conditions, stride: int
) -> Iterator[Session]:
    """Yield one session per digit, followed by the rest that the paper's segmentation needs (`HIGH_THRESHOLD_S`)."""
    takes = [take for writer in writers for take in sample_takes(writer, scale, stride)]
    for seed, take in enumerate(takes, start=FIRST_SEED):
        path, annotations = join_characters([take], Transition.ISOLATED, np.random.default_rng(seed))
        times, points_m = np.append(path.times, path.end + paper.HIGH_THRESHOLD_S), path.points_m
        yield simulate_session(Stroke(times, np.vstack([points_m, points_m[-1]])), annotations, seed, conditions)
