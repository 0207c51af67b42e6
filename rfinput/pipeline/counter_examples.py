"""Remembers where built-in recognizers fire in the user's background, so that similar movements can be rejected."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import log, radians
from typing import NamedTuple

import numpy as np

from rfinput.actions import Phase
from rfinput.contracts import Recognizer, Take
from rfinput.events import Event, Gesture, Manipulation, Rejection
from rfinput.observations import Observation
from rfinput.samples import Floats
from rfinput.ticks import append_silence

POINT_COUNT = 16
# Two paths match if their RMS difference is under this fraction of the counter-example's RMS extent. One person's
# repetitions of a swipe differ by about 0.2; a swipe that is 40% larger differs by 0.4.
MAX_RELATIVE_DISTANCE = 0.35
# The alignments that are tried: factors on the duration, and shifts of the end.
TIME_SCALES = np.array([0.7, 0.85, 1, 1.2, 1.45])
MAX_END_SHIFT_S, END_STEP_S = 0.25, 0.025
# A path includes this time before and after the stroke, so that part of a larger stroke does not match.
CONTEXT_S = 0.25
# A manipulation is withheld while it heads the way that one in the background did, and is not this much larger.
MIN_HEADING_COSINE, MAX_TOTAL_RATIO = 0.9, 1.25
TRAJECTORY_S, MIN_TRAJECTORY_STEP_S = 8.0, 0.015


class CounterExample(NamedTuple):
    duration_s: float
    path: Floats
    """`POINT_COUNT` rows of a trajectory, less their mean."""


@dataclass(frozen=True)
class CounterExamples:
    gestures: dict[str, list[CounterExample]] = field(default_factory=dict)
    manipulations: list[Manipulation] = field(default_factory=list)
    """The last step of each manipulation in the background."""

    def add_stroke(self, name: str, trajectory: Trajectory, start_t: float, end_t: float) -> None:
        (path,) = trajectory.sample_paths(np.array([end_t - start_t]), np.array([end_t]))
        self.gestures.setdefault(name, []).append(CounterExample(end_t - start_t, path))

    def covers_step(self, step: Manipulation) -> bool:
        """All pinches start alike, so `step` is judged by how far it has come."""
        totals = (_get_total(other) for other in self.manipulations if other.name == step.name)
        current = _get_total(step)
        return any(
            abs(current) <= MAX_TOTAL_RATIO * abs(total)
            and (current * total.conjugate()).real >= MIN_HEADING_COSINE * abs(current * total)
            for total in totals
        )


def _get_total(step: Manipulation) -> complex:
    if step.name == "swipe":
        return complex(step.right_m, step.up_m)
    return complex(log(step.scale), radians(step.rotation_deg))


class Trajectory:
    """The recent positions of the hand's centre, and the offset of its first contact, which shows a zoom or a turn."""

    def __init__(self, observations: Iterable[Observation] = (), duration_s: float = TRAJECTORY_S) -> None:
        self._rows: deque[tuple[float, ...]] = deque(maxlen=round(duration_s / MIN_TRAJECTORY_STEP_S))
        for observation in observations:
            self.observe(observation)

    def observe(self, observation: Observation) -> None:
        is_due = not self._rows or observation.t - self._rows[-1][0] >= MIN_TRAJECTORY_STEP_S
        if is_due and observation.fresh and (centre := observation.centre):
            first = observation.contacts[0]
            self._rows.append((observation.t, *centre, first.x - centre[0], first.y - centre[1]))

    def sample_paths(self, durations_s: Floats, end_times: Floats) -> Floats:
        """Return a path for each combination of duration and end time."""
        times, *columns = np.array(self._rows or [[0.0] * 6]).T
        offsets_s = (durations_s[:, None] + 2 * CONTEXT_S) * np.linspace(-1, 0, POINT_COUNT) + CONTEXT_S
        query_times = end_times[:, None, None] + offsets_s
        paths = np.stack([np.interp(query_times, times, column) for column in columns], axis=-1)
        paths -= paths.mean(axis=-2, keepdims=True)
        return paths.reshape(-1, POINT_COUNT, len(columns))

    def matches_any(self, examples: Iterable[CounterExample], first_end_t: float, last_end_t: float) -> bool:
        """Return whether a movement that ends between the two times resembles one of `examples`."""
        end_times = np.arange(first_end_t - MAX_END_SHIFT_S, last_end_t + MAX_END_SHIFT_S, END_STEP_S)
        return any(
            np.square(self.sample_paths(duration_s * TIME_SCALES, end_times) - path).sum(axis=(1, 2)).min()
            < MAX_RELATIVE_DISTANCE**2 * np.square(path).sum()
            for duration_s, path in examples
        )


def find_counter_examples(
    recognizers: Iterable[Recognizer],
    background: Sequence[Take],
    enrolled: Mapping[str, Sequence[Take]],
    cache: dict[int, CounterExamples] | None = None,
) -> CounterExamples:
    """Run those of `recognizers` that do not learn from the background over it. They are reset afterwards.

    What they report in the takes of an `enrolled` gesture counts too, so that the user's gesture wins even if it is
    decided later. `cache` keeps each take's result by its `id`, for later calls with the same settings and takes.
    """
    scanned = [
        recognizer
        for recognizer in recognizers
        if recognizer.gestures and recognizer.needs_contacts and not recognizer.learns_background
    ]
    # What an adaptive recognizer reports depends on the examples that it was fitted to.
    if cache is None or any(recognizer.adapts for recognizer in scanned):
        cache = {}
    examples = CounterExamples()
    for takes in (background, *enrolled.values()) if scanned else ():
        for take in takes:
            if id(take) not in cache:
                cache[id(take)] = _find_in_take(scanned, take, is_background=takes is background)
            examples.manipulations.extend(cache[id(take)].manipulations)
            for name, strokes in cache[id(take)].gestures.items():
                examples.gestures.setdefault(name, []).extend(strokes)
    return examples


def _find_in_take(recognizers: Sequence[Recognizer], take: Take, *, is_background: bool) -> CounterExamples:
    examples = CounterExamples()
    for event, trajectory in _scan_take(recognizers, take):
        if isinstance(event, Gesture):
            examples.add_stroke(event.name, trajectory, event.start, event.end)
        elif is_background and isinstance(event, Manipulation) and event.phase in (Phase.END, Phase.CANCEL):
            examples.manipulations.append(event)
        # A near miss counts too: a counter-example is cut from its context, which can lower its score.
        elif is_background and isinstance(event, Rejection) and event.candidates:
            examples.add_stroke(event.candidates[0].gesture, trajectory, event.start, event.end)
    return examples


def _scan_take(recognizers: Sequence[Recognizer], take: Take) -> Iterator[tuple[Event, Trajectory]]:
    trajectory = Trajectory()
    has_hand = any(observation.contacts for observation in take)
    for observation in append_silence(take) if has_hand else take:
        trajectory.observe(observation)
        yield from ((event, trajectory) for recognizer in recognizers for event in recognizer.update(observation))
    for recognizer in recognizers:
        recognizer.reset()
