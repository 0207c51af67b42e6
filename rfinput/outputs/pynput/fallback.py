"""Keys and scrolling in place of the touch gestures that pynput cannot send."""

from collections.abc import Iterable, Iterator
from math import isfinite, log

from rfinput.actions import Key, Phase, Scroll, Touch
from rfinput.config.keys import parse_chord
from rfinput.events import Event
from rfinput.outputs.warn import WarnOnce
from rfinput.settings import Settings

# The approximate zoom factor of one ctrl+plus in a browser or an image viewer.
ZOOM_STEP = 1.2
# Image viewers rotate in right angles.
ROTATION_STEP_DEG = 90.0
MIN_SWIPE_MM = 15.0
MM_PER_NOTCH = 5.0
# The step count changes only this far beyond the midpoint between two steps, so that jitter does not repeat a chord.
_HYSTERESIS_STEPS = 0.15
_MAX_STEPS = 20

_GESTURES = ("zoom_in", "zoom_out", "swipe_left", "swipe_right", "swipe_up", "swipe_down")
# As on a touchpad, a swipe to the left switches to the workspace on the right.
_DEFAULT_CHORDS = {
    "darwin": ("cmd+plus", "cmd+minus", "ctrl+right", "ctrl+left", "ctrl+up", "ctrl+down"),
    "win32": ("ctrl+plus", "ctrl+minus", "ctrl+win+right", "ctrl+win+left", "win+tab", "win+d"),
    "x11": ("ctrl+plus", "ctrl+minus", "ctrl+alt+right", "ctrl+alt+left", "ctrl+alt+down", "ctrl+alt+up"),
}


class TouchFallback:
    def __init__(self, settings: Settings, platform: str) -> None:
        # Rotation has no default: ctrl+r rotates an image in one program and reloads the page in another.
        defaults = dict(zip(_GESTURES, _DEFAULT_CHORDS.get(platform, _DEFAULT_CHORDS["x11"]), strict=True))
        self._chords: dict[str, tuple[str, ...]] = {}
        for gesture, default in (defaults | {"rotate_left": "", "rotate_right": ""}).items():
            chord = settings.text(gesture, default)
            try:
                self._chords[gesture] = parse_chord(chord) if chord else ()
            except ValueError as error:
                settings.fail(gesture, str(error))
        self._warn_once = WarnOnce()
        self._held_keys: set[str] = set()
        self._is_active = False
        self._zoom_steps = self._rotation_steps = 0
        self._travel_mm = 0j

    def replace_touches(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            if isinstance(event, Touch):
                yield from self._convert_touch(event)
                continue
            if isinstance(event, Key):
                (self._held_keys.add if event.down else self._held_keys.discard)(event.key)
            yield event

    def _convert_touch(self, touch: Touch) -> Iterator[Event]:
        if touch.phase is Phase.BEGIN:
            self._is_active, self._zoom_steps, self._rotation_steps, self._travel_mm = True, 0, 0, 0j
        is_valid = touch.scale > 0 and isfinite(touch.scale + touch.rotation_deg + touch.right_mm + touch.up_mm)
        if self._is_active and is_valid and touch.phase is not Phase.CANCEL:
            yield from self._convert_pinch(touch) if touch.gesture == "pinch" else self._convert_swipe(touch)
        self._is_active &= touch.phase in (Phase.BEGIN, Phase.UPDATE)

    def _convert_pinch(self, touch: Touch) -> Iterator[Event]:
        zoom_delta = _compute_step_delta(log(touch.scale, ZOOM_STEP), self._zoom_steps)
        rotation_delta = _compute_step_delta(touch.rotation_deg / ROTATION_STEP_DEG, self._rotation_steps)
        self._zoom_steps += zoom_delta
        self._rotation_steps += rotation_delta
        for gesture in (
            ["zoom_in"] * zoom_delta
            + ["zoom_out"] * -zoom_delta
            + ["rotate_left"] * rotation_delta
            + ["rotate_right"] * -rotation_delta
        ):
            yield from self._iterate_chord_keys(gesture, touch.t)

    def _convert_swipe(self, touch: Touch) -> Iterator[Event]:
        travel_mm = complex(touch.right_mm, touch.up_mm)
        if touch.fingers <= 2:
            notches, self._travel_mm = (travel_mm - self._travel_mm) / MM_PER_NOTCH, travel_mm
            if notches:
                yield Scroll(touch.t, notches.real, notches.imag)
        elif touch.phase is Phase.END and abs(travel_mm) >= MIN_SWIPE_MM:
            # A chord cannot be undone, so it is sent at END, when the swipe can no longer be cancelled.
            if abs(touch.right_mm) > abs(touch.up_mm):
                yield from self._iterate_chord_keys("swipe_right" if touch.right_mm > 0 else "swipe_left", touch.t)
            else:
                yield from self._iterate_chord_keys("swipe_up" if touch.up_mm > 0 else "swipe_down", touch.t)

    def _iterate_chord_keys(self, gesture: str, t: float) -> Iterator[Key]:
        if not self._chords[gesture]:
            self._warn_once(f"{gesture} does nothing with pynput until it is given a chord under [output.pynput]")
        keys = [key for key in self._chords[gesture] if key not in self._held_keys]
        yield from (Key(t, key, True) for key in keys)
        yield from (Key(t, key, False) for key in reversed(keys))


def _compute_step_delta(target_steps: float, current_steps: int) -> int:
    difference = min(max(target_steps, -_MAX_STEPS), _MAX_STEPS) - current_steps
    steps = int(abs(difference) + 0.5 - _HYSTERESIS_STEPS)
    return steps if difference > 0 else -steps
