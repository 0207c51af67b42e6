"""Sorts the takes of several fingers into poses and movements, and summarises them for the spotters."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rfinput.contracts import Take
from rfinput_recognizers.detector.frames import FRAME_S
from rfinput_recognizers.enrolled.classifier import Parameters, fit_classifier
from rfinput_recognizers.enrolled.hand_takes import Array, HandTake, analyze_take, is_pose, resample_take
from rfinput_recognizers.enrolled.poses import PoseShapes, fit_pose_shapes
from rfinput_recognizers.enrolled.windows import WINDOW_S

# With less background than this, the classifier knows too little of what is no gesture.
MIN_BACKGROUND_S = 15.0


class HandModel(NamedTuple):
    poses: PoseShapes | None
    durations_s: dict[str, float]
    """Of the gestures that the classifier spots."""


HAND_MODEL_TYPES = (HandModel, PoseShapes)


class HandTrainingSet:
    """Reads the takes only when something is fitted."""

    def __init__(self, examples: Mapping[str, Sequence[Take]], background: Sequence[Take]) -> None:
        self._examples, self._background_takes = examples, background

    def fit_model(self) -> HandModel:
        poses = fit_pose_shapes(self._poses, self._background) if self._poses else None
        if not self._movements or sum(map(len, self._background)) * FRAME_S < MIN_BACKGROUND_S:
            return HandModel(poses, {})
        lengths = {name: np.median([take.stroke_end for take in takes]) for name, takes in self._movements.items()}
        return HandModel(poses, {name: min(float(length) * FRAME_S, WINDOW_S) for name, length in lengths.items()})

    def fit_classifier(self) -> Parameters:
        negatives = self._background + [take.frames for takes in self._poses.values() for take in takes]
        return fit_classifier(list(self._movements.values()), negatives)

    @cached_property
    def _takes(self) -> dict[str, list[HandTake]]:
        return {name: list(filter(None, map(analyze_take, takes))) for name, takes in self._examples.items()}

    @cached_property
    def _poses(self) -> dict[str, list[HandTake]]:
        return {name: takes for name, takes in self._takes.items() if is_pose(takes)}

    @cached_property
    def _movements(self) -> dict[str, list[HandTake]]:
        return {name: takes for name, takes in self._takes.items() if takes and name not in self._poses}

    @cached_property
    def _background(self) -> list[Array]:
        return [frames for frames in map(resample_take, self._background_takes) if len(frames)]
