"""Resamples a stroke to a fixed number of points, and transforms it to another heading or position in the room."""

from typing import NamedTuple

import numpy as np

from rfinput.contracts import Take
from rfinput.samples import Floats
from rfinput_recognizers.channels.glove import (
    CHANNELS,
    FINGER_COUNT,
    FINGER_LATERAL,
    FINGER_RADIAL,
    HAND_POSITION,
    LINE_OF_SIGHT,
    measure_motion,
)
from rfinput_recognizers.dsp.interpolation import interpolate_columns
from rfinput_recognizers.dsp.segmentation import FeatureStroke, PeakToPeakConfig, PeakToPeakSegmenter
from rfinput_recognizers.templates.track import TEMPLATE_POINT_COUNT, Track

SEGMENTATION = PeakToPeakConfig(
    channels=CHANNELS,
    measure_motion=measure_motion,
    window_s=0.2,
    # At the turning point of a flick the motion test fails, but for less than this.
    hangover_s=0.11,
    # A stroke starts slowly, before its motion is detected.
    lead_in_s=0.1,
    max_duration_s=5.0,
    # After a longer gap the ranges may have slipped by any number of cycles.
    max_gap_s=0.45,
)
# Below this weighted speed the progress hardly advances, so that pauses get few points.
IDLE_M_S = 0.05
_SPEED_STEP_S = 0.02
# The hand's position is weighted less, since its jitter would otherwise dominate the speed of the fingers.
_SPEED_WEIGHTS = np.array([0.25, 0.4, 0.25, *[1.0] * FINGER_COUNT])
_PROGRESS_GRID = np.linspace(0, 1, 2 * TEMPLATE_POINT_COUNT + 1)


class Shape(NamedTuple):
    points: Floats
    """Rows of the features before `LINE_OF_SIGHT`, minus their mean, evenly spaced in progress."""
    sight: Floats
    speed_m_s: float
    """The peak speed of the hand and fingers combined."""
    seconds: float

    def compute_travel_time_s(self) -> float:
        """Return the time that the movement's extent takes at its peak speed, which is independent of its size."""
        points = self.points[:, : FINGER_RADIAL.stop] * _SPEED_WEIGHTS
        return float(np.linalg.norm(points[:, None] - points, axis=2).max() / max(self.speed_m_s, 1e-9))

    def create_track(self) -> Track:
        return Track(self.seconds * _PROGRESS_GRID, np.ones(len(_PROGRESS_GRID)), self.points)


def segment_take(take: Take) -> list[FeatureStroke]:
    segmenter = PeakToPeakSegmenter(SEGMENTATION)
    return [stroke for stroke in (*map(segmenter.update, take), segmenter.get_partial_stroke()) if stroke]


def extract_shape(stroke: FeatureStroke) -> Shape:
    times = np.arange(stroke.times[0], stroke.times[-1] + 2 * _SPEED_STEP_S, _SPEED_STEP_S)
    values = interpolate_columns(times, stroke.times, stroke.values[:, : LINE_OF_SIGHT.start])
    weighted_values = values[:, : FINGER_RADIAL.stop] * _SPEED_WEIGHTS

    def compute_speeds_m_s(span_s: float) -> Floats:
        before, after = (interpolate_columns(times + sign * span_s / 2, times, weighted_values) for sign in (-1, 1))
        return np.asarray(np.linalg.norm(after - before, axis=1) / span_s)

    # The square root gives enough points to both a slow rotation and a fast stroke.
    progress = np.cumsum(np.sqrt(np.maximum(compute_speeds_m_s(SEGMENTATION.window_s / 2) - IDLE_M_S, 1e-4)))
    points = interpolate_columns(progress[0] + np.ptp(progress) * _PROGRESS_GRID, progress, values)
    line_of_sight = stroke.values[:, LINE_OF_SIGHT].mean(axis=0)
    return Shape(
        points - points.mean(axis=0),
        line_of_sight,
        compute_speeds_m_s(SEGMENTATION.window_s).max(),
        times[-1] - times[0],
    )


def rotate_shape(shape: Shape, yaw_rad: float, *, mirrored: bool = False) -> Shape:
    """Return the movement as made by a user who is turned by `yaw_rad` and, if `mirrored`, uses the other hand."""
    cos, sin, mirror_sign = np.cos(yaw_rad), np.sin(yaw_rad), -1 if mirrored else 1
    rotation = np.array([[mirror_sign * cos, -mirror_sign * sin], [sin, cos]])
    points, line_of_sight = shape.points.copy(), shape.sight.copy()
    points[:, HAND_POSITION][:, ::2] = points[:, HAND_POSITION][:, ::2] @ rotation
    points[:, FINGER_LATERAL] = (points[:, FINGER_LATERAL].reshape(-1, FINGER_COUNT, 2) @ rotation).reshape(
        len(points), -1
    )
    line_of_sight[::2] = line_of_sight[::2] @ rotation
    return shape._replace(points=points, sight=line_of_sight)


def reproject_shape(shape: Shape, line_of_sight: Floats) -> Shape:
    """Return the movement as measured along `line_of_sight`, where part of the lateral finger motion becomes radial."""
    points, vertical_ratio = shape.points.copy(), line_of_sight[1] / shape.sight[1]
    lateral_coupling = line_of_sight[::2] - vertical_ratio * shape.sight[::2]
    points[:, FINGER_RADIAL] = (
        vertical_ratio * points[:, FINGER_RADIAL]
        + points[:, FINGER_LATERAL].reshape(-1, FINGER_COUNT, 2) @ lateral_coupling
    )
    return shape._replace(points=points, sight=line_of_sight)
