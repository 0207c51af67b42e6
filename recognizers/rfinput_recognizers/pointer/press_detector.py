"""Detects clicks and drags from a push or a pinch.

    UP --aim, then a fast press--> PRESSED --release--> RELEASED (a click; a right click after a long press) --> UP
    PRESSED --held, then moved--> DRAGGING --release--> RELEASED
    PRESSED --unstable tracking, or `PRESS_TIMEOUT_S`--> UP

No action is emitted until the release or the drag, so a hand that is lost during a press does not click.
"""

from collections import deque
from enum import Enum, auto
from math import dist, hypot, inf
from typing import NamedTuple

from rfinput_recognizers.detector.frames import MAX_CONTACT_COUNT
from rfinput_recognizers.dsp.noise import AxisNoiseEstimator
from rfinput_recognizers.dsp.smoothing import compute_noise_gain, compute_smoothing_factor
from rfinput_recognizers.pointer.hand_tracker import Hand

# A press is made within this time; anything slower is a change of posture.
MAX_PRESS_S = 0.4
# At its fastest a press covers this fraction of its travel in `SPEED_WINDOW_S`; leaning toward the screen does not.
MIN_FAST_TRAVEL_FRACTION = 0.55
SPEED_WINDOW_S = 0.15
# The hand aims before a press: it is slower than this, laterally and in depth, for this long. A press may start a
# little after the aim, or soon after a click.
MAX_AIM_SPEED_M_S, MIN_AIM_S, AIM_GRACE_S = 0.035, 0.25, 0.1
AIM_SMOOTHING_S = 0.1
# With three or more fingers in view, a push keeps the hand's shape and goes straight. A pinch keeps the other fingers
# clear of the thumb, unlike a fist, and the hand in place.
MAX_PUSH_DEFORMATION_M, MAX_LATERAL_FRACTION = 0.005, 0.3
MIN_PINCH_CLEARANCE_M = 0.05
# A whole hand points if its index finger is this many times as far from the thumb as the nearest other finger is.
MIN_POINTING_RATIO = 1.15
# A press and release take at least this long. Anything shorter is a tracking glitch.
MIN_CLICK_S = 0.1
MIN_PRESSED_SAMPLES = 2
HOLD_BEFORE_DRAG_S = 0.2
LONG_PRESS_S = 0.8
PRESS_TIMEOUT_S = 3.0
# The cursor is frozen for this long after a click, so that both clicks of a double click hit the same pixel.
RELEASE_HOLD_S = 0.4
# A pressed hand may move this far laterally without starting a drag.
DRAG_THRESHOLD_M = 0.015
# A push must pass the baseline depth, so that a hand that returns from being pulled back does not press.
BASELINE_SMOOTHING_S = 1.5
SMOOTHING_S_PER_M = 6.0
MAX_SMOOTHING_S = 0.06


class ButtonAction(Enum):
    CLICK = auto()
    LONG_CLICK = auto()
    DRAG_START = auto()
    DRAG_END = auto()


class ClickDecision(NamedTuple):
    is_frozen: bool = False
    """Whether the cursor must ignore this step of the hand."""
    undo_since_t: float | None = None
    """The cursor's motion since this time was a side effect of the press or release, and must be undone."""
    action: ButtonAction | None = None


class State(Enum):
    UP = auto()
    PRESSED = auto()
    DRAGGING = auto()
    RELEASED = auto()


class _DepthSample(NamedTuple):
    t: float
    depth_m: float
    raw_depth_m: float
    position: complex
    is_aimed: bool = False
    shape_m: tuple[float, float] | None = None
    """The pinch gap and the clearance, with three or more fingers."""


class PressDetector:
    """Depth is -z for a push or, if `closed_m` is given, the negated gap between thumb and finger for a pinch."""

    def __init__(self, travel_m: float, closed_m: float | None = None, *, needs_pointing: bool = False) -> None:
        """With `needs_pointing`, a whole hand presses only while it points, since an open one also pushes idly."""
        self._needs_pointing = needs_pointing
        self._travel_m = travel_m
        self._closed_m = closed_m
        self._noise_estimator = AxisNoiseEstimator()
        self._window: deque[_DepthSample] = deque()
        self._baseline_m = self._noise_m = 0.0
        self._state_entry = self._press_onset = self._deepest = _DepthSample(0.0, 0.0, 0.0, 0j)
        """The samples at the entry into the current state, at the onset of the press, and at its greatest depth."""
        self._mean_position, self._mean_depth_m = 0j, 0.0
        self._last_moved_t = self._last_aimed_t = -inf
        self._state = State.UP

    def reset(self) -> None:
        self._window.clear()
        self._noise_estimator.mark_discontinuity()
        self._state = State.UP

    def update(self, hand: Hand) -> ClickDecision:
        if self._closed_m is None:
            self._add_sample(hand, -hand.z)
        elif hand.pinch_gap_m is not None:
            self._add_sample(hand, -hand.pinch_gap_m)
        elif hand.finger_count > 1:
            return ClickDecision(is_frozen=self._state in (State.PRESSED, State.RELEASED))
        else:
            return self._cancel_press()
        if self._state is State.DRAGGING:
            return self._update_dragging()
        if not hand.is_stable or self._noise_estimator.is_in_burst:
            self._state = State.UP
            self._window = deque([self._window[-1]])
            return ClickDecision()
        return self._update_pressed(hand) if self._state is State.PRESSED else self._update_up()

    def update_suspended(self, hand: Hand) -> ClickDecision:
        """Replaces `update` while clutched or scrolling. A drag continues until it is released."""
        return self.update(hand) if self._state is State.DRAGGING else self._cancel_press()

    def _cancel_press(self) -> ClickDecision:
        was_dragging = self._state is State.DRAGGING
        self.reset()
        return ClickDecision(action=ButtonAction.DRAG_END if was_dragging else None)

    def _add_sample(self, hand: Hand, raw_depth_m: float) -> None:
        window, depth_m = self._window, raw_depth_m
        if not window:
            self._baseline_m, self._noise_m = depth_m, self._noise_estimator.deviation
            self._mean_position, self._mean_depth_m, self._last_moved_t = hand.position, depth_m, hand.t
        else:
            step_s = hand.t - window[-1].t
            self._noise_estimator.update(step_s, depth_m)
            smoothing_s = min(SMOOTHING_S_PER_M * self._noise_estimator.deviation, MAX_SMOOTHING_S)
            smoothing_factor = step_s / (step_s + smoothing_s)
            depth_m = window[-1].depth_m + smoothing_factor * (depth_m - window[-1].depth_m)
            self._noise_m = self._noise_estimator.deviation * compute_noise_gain(smoothing_factor)
            if self._state is State.UP:
                baseline_factor = compute_smoothing_factor(step_s, BASELINE_SMOOTHING_S)
                self._baseline_m += (depth_m - self._baseline_m) * baseline_factor
            self._update_aim(hand, depth_m, step_s)
        is_aimed = hand.t - self._last_aimed_t < AIM_GRACE_S or self._state is State.RELEASED
        shape_m = None if hand.pinch_gap_m is None or hand.clearance_m is None else (hand.pinch_gap_m, hand.clearance_m)
        if self._needs_pointing and shape_m and hand.finger_count == MAX_CONTACT_COUNT:
            is_aimed &= shape_m[0] > MIN_POINTING_RATIO * shape_m[1]
        window.append(_DepthSample(hand.t, depth_m, raw_depth_m, hand.position, is_aimed, shape_m))
        while hand.t - window[0].t > MAX_PRESS_S:
            window.popleft()

    def _update_aim(self, hand: Hand, depth_m: float, step_s: float) -> None:
        smoothing_factor = compute_smoothing_factor(step_s, AIM_SMOOTHING_S)
        self._mean_position += smoothing_factor * (hand.position - self._mean_position)
        self._mean_depth_m += smoothing_factor * (depth_m - self._mean_depth_m)
        deviation_m = hypot(abs(hand.position - self._mean_position), depth_m - self._mean_depth_m)
        if deviation_m > MAX_AIM_SPEED_M_S * AIM_SMOOTHING_S + 3 * self._noise_m:
            self._last_moved_t = hand.t
        elif hand.t - self._last_moved_t >= MIN_AIM_S:
            self._last_aimed_t = hand.t

    def _find_onset(self, sign: int) -> tuple[_DepthSample, float]:
        """Return the last sample before the depth began to rise (fall, if `sign` is -1), and the change since."""
        depths = [sign * sample.depth_m for sample in self._window]
        min_depth_m = min(depths)
        rise_m = depths[-1] - min_depth_m
        onset_level_m = min_depth_m + 0.03 * rise_m + 3 * self._noise_m
        index = next(index for index in range(len(depths) - 1, -1, -1) if depths[index] <= onset_level_m)
        # Noise hides the start of the rise, so continue back to the bottom of the slope.
        while index and depths[index - 1] < depths[index] - 0.003 * rise_m:
            index -= 1
        return self._window[index], rise_m

    def _is_press_in_progress(self, onset: _DepthSample, rise_m: float) -> bool:
        lateral_m = abs(self._window[-1].position - onset.position)
        return rise_m > max(self._travel_m / 4, 6 * self._noise_m, 1.2 * lateral_m)

    def _is_isolated(self, onset: _DepthSample, rise_m: float) -> bool:
        """Return whether the rest of the hand, as far as the sensor sees it, has done nothing during the press."""
        latest = self._window[-1]
        if not (onset.shape_m and latest.shape_m):
            return True
        if abs(latest.position - onset.position) > MAX_LATERAL_FRACTION * rise_m:
            return False
        if self._closed_m is None:
            return dist(onset.shape_m, latest.shape_m) < MAX_PUSH_DEFORMATION_M + 12 * self._noise_m
        return latest.shape_m[1] > MIN_PINCH_CLEARANCE_M

    def _update_up(self) -> ClickDecision:
        latest = self._window[-1]
        if self._state is State.RELEASED:
            max_lateral_m = DRAG_THRESHOLD_M + abs(latest.depth_m - self._state_entry.depth_m)
            has_moved_away = abs(latest.position - self._state_entry.position) > max_lateral_m
            if has_moved_away or latest.t - self._state_entry.t > RELEASE_HOLD_S:
                self._state = State.UP
        onset, rise_m = self._find_onset(1)
        if not (onset.is_aimed and self._is_press_in_progress(onset, rise_m) and self._is_isolated(onset, rise_m)):
            return ClickDecision(is_frozen=self._state is State.RELEASED)
        if self._closed_m is None:
            is_deep = latest.depth_m - self._baseline_m > self._travel_m / 2
        else:
            is_deep = -latest.depth_m < self._closed_m
        earlier = next((sample for sample in reversed(self._window) if latest.t - sample.t >= SPEED_WINDOW_S), onset)
        min_rise_m = MIN_FAST_TRAVEL_FRACTION * self._travel_m * max((latest.t - earlier.t) / SPEED_WINDOW_S, 1)
        is_fast = latest.depth_m - earlier.depth_m > min_rise_m
        if not (is_deep and is_fast) or rise_m < max(self._travel_m, 9 * self._noise_m):
            return ClickDecision(is_frozen=True)
        self._state, self._press_onset, self._state_entry, self._deepest = State.PRESSED, onset, latest, latest
        return ClickDecision(is_frozen=True, undo_since_t=onset.t)

    def _is_released(self) -> bool:
        retraction_m = self._deepest.depth_m - self._window[-1].depth_m
        pressed_m = self._deepest.depth_m - self._press_onset.depth_m
        return retraction_m > max(min(pressed_m / 2, 1.5 * self._travel_m), 6 * self._noise_m)

    def _update_pressed(self, hand: Hand) -> ClickDecision:
        latest, deepest = self._window[-1], self._deepest
        # Once the press is held, a small change of depth must not restart the hold, which would cancel a drag.
        travel_fraction = 1 / 4 if latest.t - deepest.t >= HOLD_BEFORE_DRAG_S else 1 / 20
        if latest.depth_m > deepest.depth_m + 2 * self._noise_m + travel_fraction * self._travel_m:
            self._deepest = deepest = latest
        held_s = latest.t - self._state_entry.t
        lateral_m = abs(latest.position - deepest.position)
        if self._is_released():
            is_glitch = (
                latest.t - self._press_onset.t < MIN_CLICK_S or self._count_pressed_samples() < MIN_PRESSED_SAMPLES
            )
            self._release_press()
            action = ButtonAction.LONG_CLICK if held_s > LONG_PRESS_S else ButtonAction.CLICK
            return ClickDecision(is_frozen=True, action=None if is_glitch else action)
        # A release also moves the hand laterally, so the threshold grows with the retraction.
        if lateral_m > max(DRAG_THRESHOLD_M, 4 * hand.noise_m) + max(deepest.depth_m - latest.depth_m, 0):
            if latest.t - deepest.t < HOLD_BEFORE_DRAG_S:
                return self._cancel_press()
            self._state = State.DRAGGING
            return ClickDecision(action=ButtonAction.DRAG_START)
        return self._cancel_press() if held_s > PRESS_TIMEOUT_S else ClickDecision(is_frozen=True)

    def _count_pressed_samples(self) -> int:
        return sum(sample.raw_depth_m > self._press_onset.depth_m + self._travel_m / 4 for sample in self._window)

    def _update_dragging(self) -> ClickDecision:
        onset, fall_m = self._find_onset(-1)
        if not self._is_released():
            return ClickDecision(is_frozen=self._is_press_in_progress(onset, fall_m))
        undo_since_t = onset.t if self._is_press_in_progress(onset, fall_m) else None
        self._release_press()
        return ClickDecision(is_frozen=True, undo_since_t=undo_since_t, action=ButtonAction.DRAG_END)

    def _release_press(self) -> None:
        self._state, self._state_entry = State.RELEASED, self._window[-1]._replace(is_aimed=True)
        self._window = deque([self._state_entry])
