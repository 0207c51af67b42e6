"""Keys, text, clicks and motion in one queue, because ctrl+scroll and aim-then-click depend on their order."""

import logging
import unicodedata
from collections import deque
from dataclasses import dataclass, replace
from typing import Any

from rfinput.actions import Button, Key, Move, MoveTo, Role, Scroll, Text
from rfinput.events import Status
from rfinput.outputs.scheduler import Writer
from rfinput.outputs.timing import BUTTON_HOLD_S, FRAME_INTERVAL_S, KEY_GAP_S, KEY_HOLD_S, UpdateIntervalEstimator
from rfinput.pipeline.engagement import State

log = logging.getLogger(__name__)

# Several seconds of typing. A longer queue means that the desktop is unresponsive, and late keys would be harmful.
MAX_QUEUE_STEPS = 512
# Characters per text step. A step cannot be interrupted, so at most this many follow a pause or a screen lock.
TEXT_CHUNK_LENGTH = 16


@dataclass(frozen=True, slots=True)
class Motion:
    """Each field is an (x, y) pair, stored as the complex number x + yj."""

    delta_px: complex = 0
    target: complex | None = None
    notches: complex = 0


Step = Key | Text | Button | Motion


def get_action_types(roles: frozenset[Role]) -> tuple[type, ...]:
    types_by_role: dict[Role, tuple[type, ...]] = {
        Role.KEYBOARD: (Key, Text),
        Role.POINTER: (Move, Button, Scroll),
        Role.ABSOLUTE_POINTER: (MoveTo, Button, Scroll),
    }
    return (Status, *{action_type for role in roles for action_type in types_by_role.get(role, ())})


class InputPlanner:
    def __init__(self, *, smooth_motion: bool) -> None:
        self._smooth_motion = smooth_motion
        self._queue: deque[Step] = deque()
        self._previous_step: Step | None = None
        self._pending_releases: list[Key | Button] = []
        """The releases of the keys and buttons that would still be held after the last queued step."""
        self._interval_estimators = {action_type: UpdateIntervalEstimator() for action_type in (Move, MoveTo, Scroll)}
        self._remaining_frame_count = 1
        """Frames left to interpolate the last queued motion. A motion with a step after it takes one frame."""
        self._position: complex | None = None
        self._is_overflowing = False

    def enqueue_action(self, action: Key | Text | Button | Move | MoveTo | Scroll | Status) -> None:
        if isinstance(action, Status):
            if action.state == State.PAUSED:
                self._drop_queued_steps()
        elif isinstance(action, Move | MoveTo | Scroll):
            self._enqueue_motion(action)
        elif isinstance(action, Text):
            if self._has_capacity():
                text = unicodedata.normalize("NFC", action.text)
                self._queue += (
                    Text(action.t, text[offset : offset + TEXT_CHUNK_LENGTH])
                    for offset in range(0, len(text), TEXT_CHUNK_LENGTH)
                )
        else:
            self._enqueue_edge(action)

    def get_delay_s(self) -> float | None:
        if not self._queue:
            return None
        match self._previous_step, self._queue[0]:
            case Button(), _:
                return BUTTON_HOLD_S
            case Key(down=True), Key(down=False):
                return KEY_HOLD_S
            case Key() | Text(), Key() | Text():
                return KEY_GAP_S
            case Motion(), Motion() | Button():
                return FRAME_INTERVAL_S
            case _:
                # Across devices, the desktop preserves the order only if it has time to read the first event.
                return KEY_HOLD_S

    def pop_step(self) -> Step:
        step = self._queue.popleft()
        if isinstance(step, Motion):
            if not self._queue and self._remaining_frame_count > 1:
                step = self._split_first_frame(step)
            self._position = self._position if step.target is None else step.target
        self._is_overflowing &= bool(self._queue)
        self._previous_step = step
        return step

    def enqueue_releases(self) -> None:
        while self._pending_releases:
            self._queue.append(self._pending_releases.pop())

    def _drop_queued_steps(self) -> None:
        """Queued steps would reach the lock screen. Keep only the releases of presses that are already written."""
        queued_steps, self._queue = self._queue, deque()
        dropped_releases: set[Key | Button] = set()
        for edge in (step for step in queued_steps if isinstance(step, Key | Button)):
            release = replace(edge, t=0.0, down=False)
            if edge.down:
                dropped_releases.add(release)
            elif release in dropped_releases:
                dropped_releases.remove(release)
            else:
                self._queue.append(edge)
        self._pending_releases = [release for release in self._pending_releases if release not in dropped_releases]

    def _enqueue_edge(self, action: Key | Button) -> None:
        release = replace(action, t=0.0, down=False)
        if action.down and release not in self._pending_releases and self._has_capacity():
            self._pending_releases.append(release)
            self._queue.append(action)
        elif not action.down and release in self._pending_releases:
            self._pending_releases.remove(release)
            self._queue.append(action)

    def _enqueue_motion(self, action: Move | MoveTo | Scroll) -> None:
        if not (self._queue and isinstance(self._queue[-1], Motion)):
            if not self._has_capacity():
                return
            self._queue.append(Motion())
        queued = self._queue.pop()
        assert isinstance(queued, Motion)
        match action:
            case Move():
                merged = replace(queued, delta_px=queued.delta_px + complex(action.dx_px, action.dy_px))
            case MoveTo():
                merged = replace(queued, target=complex(action.x, action.y))
            case Scroll():
                merged = replace(queued, notches=queued.notches + complex(action.dx, action.dy))
        self._queue.append(merged)
        if self._smooth_motion:
            self._remaining_frame_count = self._interval_estimators[type(action)].estimate_frame_count(action.t)

    def _split_first_frame(self, motion: Motion) -> Motion:
        """Return one frame's fraction of `motion`, and queue the remainder."""
        fraction = 1 / self._remaining_frame_count
        self._remaining_frame_count -= 1
        target = motion.target
        if target is not None and self._position is not None:
            target = self._position + (target - self._position) * fraction
        first = Motion(motion.delta_px * fraction, target, motion.notches * fraction)
        self._queue.append(Motion(motion.delta_px - first.delta_px, motion.target, motion.notches - first.notches))
        return first

    def _has_capacity(self) -> bool:
        if len(self._queue) < MAX_QUEUE_STEPS:
            return True
        if not self._is_overflowing:
            log.warning("the output queue is full (%d steps); dropping new presses and motion", MAX_QUEUE_STEPS)
        self._is_overflowing = True
        return False


class KeyboardPointerWriter:
    """Routes each step to the keyboard writer or the pointer writer."""

    def __init__(self, keyboard: Writer[Key | Text] | None, pointer: Writer[Button | Motion] | None) -> None:
        self._keyboard = keyboard
        self._pointer = pointer

    def is_nonblocking(self, step: Step) -> bool:
        return self._get_writer(step).is_nonblocking(step)

    def write_step(self, step: Step) -> None:
        self._get_writer(step).write_step(step)

    def release_inputs(self) -> None:
        try:
            if self._pointer:
                self._pointer.release_inputs()
        finally:
            if self._keyboard:
                self._keyboard.release_inputs()

    def _get_writer(self, step: Step) -> Writer[Any]:
        writer = self._keyboard if isinstance(step, Key | Text) else self._pointer
        assert writer
        return writer


class RemainderAccumulator:
    """Quantizes fractional (x, y) deltas to integers, and adds the remainder to the next delta."""

    def __init__(self) -> None:
        self._remainder = 0j

    def quantize_delta(self, delta: complex) -> tuple[int, int]:
        self._remainder += delta
        # Rounded before truncation, so that ten deltas of 0.1 yield 1 despite floating-point error.
        x, y = int(round(self._remainder.real, 6)), int(round(self._remainder.imag, 6))
        self._remainder -= complex(x, y)
        return x, y
