"""Plans the frames of finger positions that the desktop recognises as a pinch, a rotation or a swipe."""

import logging
from cmath import isfinite
from collections import deque
from dataclasses import dataclass
from enum import Enum, auto
from math import log, radians

from rfinput.actions import Phase, Touch
from rfinput.outputs.surface import PinchGeometry, Positions, Surface, SwipeGeometry
from rfinput.outputs.timing import FRAME_INTERVAL_S, UpdateIntervalEstimator

logger = logging.getLogger(__name__)

MAX_QUEUED_GESTURES = 8
# libinput debounces a change of finger count for 100 ms before it cancels the gesture.
CANCEL_DELAY_S = 0.13
# Without these limits, a tracking error could keep the fingers moving for many seconds.
_MAX_SCALE, _MAX_ROTATION_DEG, _MAX_TRAVEL_MM = 1000.0, 7200.0, 2000.0


@dataclass(frozen=True, slots=True)
class Frame:
    positions: Positions = ()
    """Empty when the fingers lift."""
    is_cancel: bool = False


class _State(Enum):
    LIFTED = auto()
    TOUCHED_DOWN = auto()
    """The next frame is the lead-in."""
    MOVING = auto()
    CANCELLED = auto()
    """The next frame lifts the fingers."""
    DONE = auto()


class _Gesture:
    def __init__(self, begin: Touch, surface: Surface) -> None:
        self._surface = surface
        self._is_pinch = begin.gesture == "pinch"
        self._geometry = (PinchGeometry if self._is_pinch else SwipeGeometry)(
            min(max(begin.fingers, 2), surface.max_finger_count)
        )
        self._interval_estimator = UpdateIntervalEstimator()
        self.state = _State.LIFTED
        self.phase = begin.phase
        self._progress = self._touchdown_progress = 0j
        self._peak_displacement_mm = 0.0
        self._start = self._target = 0j
        self._frame_count = self._frame_index = 0
        self._is_eased = False
        self.set_target(begin)

    @property
    def is_active(self) -> bool:
        return self.phase in (Phase.BEGIN, Phase.UPDATE)

    @property
    def is_idle(self) -> bool:
        return self.is_active and self._progress == self._target and self.state in (_State.LIFTED, _State.MOVING)

    def set_target(self, touch: Touch) -> None:
        self.phase = touch.phase
        interval_frame_count = self._interval_estimator.estimate_frame_count(touch.t)
        if self._is_pinch:
            scale = min(max(touch.scale, 1 / _MAX_SCALE), _MAX_SCALE)
            target = complex(log(scale), radians(_clamp_magnitude(touch.rotation_deg, _MAX_ROTATION_DEG)))
        else:
            target = complex(
                _clamp_magnitude(touch.right_mm, _MAX_TRAVEL_MM), _clamp_magnitude(touch.up_mm, _MAX_TRAVEL_MM)
            )
        if isfinite(target) and target != self._target:
            self._start, self._target = self._progress, target
            self._is_eased = touch.glide_s > 0
            self._frame_count = (
                max(1, round(touch.glide_s / FRAME_INTERVAL_S)) if self._is_eased else interval_frame_count
            )
            self._frame_index = 0

    def compute_next_frame(self) -> Frame:
        is_finished = self.phase is Phase.CANCEL or (self.phase is Phase.END and self._progress == self._target)
        match self.state:
            case _State.LIFTED if is_finished:
                self.state = _State.DONE
                return Frame()
            case _State.LIFTED:
                self._touchdown_progress, self._peak_displacement_mm = self._progress, 0.0
                self.state = _State.TOUCHED_DOWN if self._surface.lead_in_mm else _State.MOVING
                return Frame(
                    self._geometry.compute_touchdown_positions(self._surface.lead_in_mm, self._target - self._progress)
                )
            case _State.TOUCHED_DOWN:
                # The lead-in is sent even if the gesture has finished, because a lift here would count as a tap.
                self.state = _State.MOVING
                return Frame(self._compute_positions(self._progress))
            case _State.MOVING if not is_finished:
                return self._advance_fingers()
            case _State.MOVING if (
                self.phase is Phase.CANCEL or self._peak_displacement_mm < self._surface.tap_threshold_mm
            ):
                self.state = _State.CANCELLED
                return Frame(self._compute_positions(self._progress), is_cancel=True)
            case _:
                self.state = _State.DONE
                return Frame()

    def _advance_fingers(self) -> Frame:
        self._frame_index += 1
        requested = self._target
        if self._frame_index < self._frame_count:
            fraction = self._frame_index / self._frame_count
            requested = self._start + (self._target - self._start) * (
                fraction**2 * (3 - 2 * fraction) if self._is_eased else fraction
            )
        step = requested - self._progress
        max_step = self._geometry.compute_max_step(self._progress - self._touchdown_progress)
        progress = requested if abs(step) <= max_step else self._progress + step * max_step / abs(step)
        positions = self._compute_positions(progress)
        if not self._surface.can_fit(positions):
            # Outside the surface's limits: lift the fingers, and continue from the centre as a new gesture.
            self.state = _State.LIFTED
            return Frame()
        self._progress = progress
        self._peak_displacement_mm = max(
            self._peak_displacement_mm, abs(positions[0] - self._geometry.compute_positions(0)[0])
        )
        return Frame(positions)

    def _compute_positions(self, progress: complex) -> Positions:
        return self._geometry.compute_positions(progress - self._touchdown_progress)


class TouchPlanner:
    """Time is counted in frames, so a stall delays a gesture and never distorts it."""

    def __init__(self, surface: Surface) -> None:
        self._surface = surface
        self._gestures: deque[_Gesture] = deque()

    def enqueue_action(self, action: Touch) -> None:
        if action.phase is Phase.BEGIN:
            self.enqueue_releases()
            if len(self._gestures) > MAX_QUEUED_GESTURES:
                logger.warning("the touch queue is full (%d gestures); dropping the oldest", MAX_QUEUED_GESTURES)
                del self._gestures[1]
            self._gestures.append(_Gesture(action, self._surface))
        elif self._gestures and self._gestures[-1].is_active:
            self._gestures[-1].set_target(action)

    def get_delay_s(self) -> float | None:
        if not self._gestures or self._gestures[0].is_idle:
            return None
        return CANCEL_DELAY_S if self._gestures[0].state is _State.CANCELLED else FRAME_INTERVAL_S

    def pop_step(self) -> Frame:
        frame = self._gestures[0].compute_next_frame()
        if self._gestures[0].state is _State.DONE:
            self._gestures.popleft()
        return frame

    def enqueue_releases(self) -> None:
        if self._gestures and self._gestures[-1].is_active:
            self._gestures[-1].phase = Phase.CANCEL


def _clamp_magnitude(value: float, max_magnitude: float) -> float:
    return min(max(value, -max_magnitude), max_magnitude)
