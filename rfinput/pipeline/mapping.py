"""Maps gestures to actions with the bindings of the current mode."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from math import copysign, inf, log, trunc
from typing import assert_never

from rfinput.actions import Action, Button, Command, Key, Phase, Request, Role, Scroll, Text, Touch, Value
from rfinput.config import bindings
from rfinput.config.bindings import Binding, ContinuousBinding, Dial, Hold, Step, Stick
from rfinput.config.sections import DEFAULT_MODE, MappingConfig, Mode
from rfinput.events import Event, Gesture, Manipulation

# A 20 cm hand movement maps to 80 mm, most of the width of a touchpad.
TOUCHPAD_MM_PER_M = 400.0
NOTCHES_PER_M = 60.0
# A tracking glitch must not cause a burst of key presses.
MAX_DIAL_STEPS_PER_UPDATE = 5
# A hand does not come back exactly to where it started, so an axis is zero within this fraction of its full scale.
DEAD_ZONE = 0.2


def get_required_roles(mode: Mode) -> set[Role]:
    roles = {role for step in mode.iterate_steps() for role in bindings.get_step_roles(step)}
    continuous_bindings = mode.continuous.values()
    keyword_roles = (("touch", Role.TOUCH), ("scroll", Role.POINTER))
    return roles | {role for keyword, role in keyword_roles if keyword in continuous_bindings}


def list_zero_values(config: MappingConfig) -> list[Value]:
    """Return the release of each game button and axis that `config` can set."""
    holds = (step for step in config.steps if isinstance(step, Hold))
    continuous = (binding for mode in config.layers.values() for binding in mode.continuous.values())
    zeros = {name: 0.0 for binding in continuous if isinstance(binding, Stick) for name in binding.axis_names}
    zeros |= {hold.name: type(hold.value)(0) for hold in holds}
    return [Value(0.0, name, zero) for name, zero in zeros.items() if name]


def list_actions(binding: Binding | ContinuousBinding) -> list[Action]:
    """Return an example of each action that `binding` can produce."""
    match binding:
        case "none":
            return []
        case "touch":
            return [Touch(0.0, Phase.BEGIN, "pinch")]
        case "scroll":
            return [Scroll(0.0, 0.0, 1.0)]
        case Stick(axis_names):
            return [Value(0.0, name, 1.0) for name in axis_names if name]
        case Dial(increase, decrease):
            return list_actions(increase + decrease)
    mapper = Mapper(MappingConfig({}, {}, {}), lambda name, t: ())
    return [event for event in mapper.run_binding(binding, 0.0) if isinstance(event, Action)]


class Mapper:
    def __init__(self, config: MappingConfig, run_control: Callable[[str, float], Sequence[Event]]) -> None:
        self._config = config
        self._merge_layers = cache(config.merge_layers)
        self._run_control = run_control
        self.mode_name = config.initial_mode
        self.application_rule = config.initial_application_rule
        """The name of the `[apps.NAME]` table that applies, if any."""
        self._last_activity_t = inf
        self._hold_deadlines: dict[Hold, float] = {}
        self._toggled_values: dict[str, bool | float] = {}
        self._pose_holds: list[Hold] = []
        self._pose_modes: tuple[str, str] | None = None
        """The modes before and after the last pose."""
        self._scrolled_m = (0.0, 0.0)
        self._dial_position = 0

    @property
    def mode(self) -> Mode:
        return self._merge_layers(self.mode_name, self.application_rule)

    def set_application(self, application: str) -> None:
        self.application_rule = self._config.find_application_rule(application)

    def record_activity(self, t: float) -> None:
        """Restart the mode's timeout."""
        self._last_activity_t = t

    def clear_holds(self) -> None:
        self._hold_deadlines.clear()

    def advance_time(self, t: float) -> Iterator[Event]:
        """Release the holds that have timed out, and apply the mode's timeout."""
        if self._hold_deadlines:
            for hold in [hold for hold, deadline_t in self._hold_deadlines.items() if t >= deadline_t]:
                yield from self._toggle_hold(hold, t)
        if self.mode.timeout_s and t - self._last_activity_t > self.mode.timeout_s:
            self.mode_name = DEFAULT_MODE

    def map_gesture(self, gesture: Gesture) -> Iterator[Event]:
        self._last_activity_t = gesture.t
        if gesture.name in self.mode.gestures:
            holds, mode_name = set(self._hold_deadlines), self.mode_name
            yield from self.run_binding(self.mode.gestures[gesture.name], gesture.t)
            if gesture.is_pose:
                self._pose_holds = [hold for hold in self._hold_deadlines if hold not in holds]
                self._pose_modes = mode_name, self.mode_name
        elif gesture.text:
            yield Text(gesture.t, gesture.text)

    def release_pose(self, t: float) -> Iterator[Event]:
        """Undo the holds and the change of mode that the last pose made, unless something else already has."""
        for hold in self._pose_holds:
            if hold in self._hold_deadlines:
                yield from self._toggle_hold(hold, t)
        if self._pose_modes and self.mode_name == self._pose_modes[1]:
            self.mode_name = self._pose_modes[0]
        self._pose_holds, self._pose_modes = [], None

    def get_continuous_binding(self, manipulation: Manipulation) -> ContinuousBinding:
        is_pan = manipulation.name == "swipe" and manipulation.fingers == 2
        return self.mode.continuous.get("pan" if is_pan else manipulation.name, "none")

    def map_manipulation(self, manipulation: Manipulation) -> Iterator[Event]:
        self._last_activity_t = manipulation.t
        if manipulation.phase is Phase.BEGIN:
            self._scrolled_m, self._dial_position = (0.0, 0.0), 0
        binding = self.get_continuous_binding(manipulation)
        if binding == "touch":
            yield self._map_to_touch(manipulation)
        elif isinstance(binding, Stick):
            yield from _map_to_stick(binding, manipulation)
        elif manipulation.phase is Phase.CANCEL:
            return
        elif binding == "scroll":
            yield from self._map_to_scroll(manipulation)
        elif isinstance(binding, Dial):
            yield from self._map_to_dial(binding, manipulation)

    def _map_to_touch(self, manipulation: Manipulation) -> Touch:
        t, phase = manipulation.t, manipulation.phase
        if manipulation.name == "swipe":
            right_mm, up_mm = manipulation.right_m * TOUCHPAD_MM_PER_M, manipulation.up_m * TOUCHPAD_MM_PER_M
            return Touch(t, phase, "swipe", manipulation.fingers, right_mm=right_mm, up_mm=up_mm)
        # One native pinch carries both values, but each is forwarded only if the mode binds it to "touch".
        scale = manipulation.scale if self.mode.continuous.get("pinch") == "touch" else 1.0
        rotation_deg = manipulation.rotation_deg if self.mode.continuous.get("rotate") == "touch" else 0.0
        return Touch(t, phase, "pinch", scale=scale, rotation_deg=rotation_deg)

    def _map_to_scroll(self, manipulation: Manipulation) -> Iterator[Event]:
        (right_m, up_m), self._scrolled_m = self._scrolled_m, (manipulation.right_m, manipulation.up_m)
        if (right_m, up_m) != self._scrolled_m:
            dx_m, dy_m = manipulation.right_m - right_m, manipulation.up_m - up_m
            yield Scroll(manipulation.t, dx_m * NOTCHES_PER_M, dy_m * NOTCHES_PER_M)

    def _map_to_dial(self, dial: Dial, manipulation: Manipulation) -> Iterator[Event]:
        position = normalize_manipulation(manipulation, dial.step)[0 if dial.axis == "x" else -1]
        # Hysteresis: a whole step is needed in either direction, so a hand resting on a boundary does not chatter.
        step_count = trunc(position - self._dial_position)
        self._dial_position += step_count
        for _ in range(min(abs(step_count), MAX_DIAL_STEPS_PER_UPDATE)):
            yield from self.run_binding(dial.increase if step_count > 0 else dial.decrease, manipulation.t)

    def run_binding(self, binding: Binding, t: float) -> Iterator[Event]:
        for step in binding:
            yield from self._run_step(step, t)

    def _run_step(self, step: Step, t: float) -> Iterator[Event]:
        match step:
            case bindings.TapKeys(keys):
                yield from (Key(t, key, True) for key in keys)
                yield from (Key(t, key, False) for key in reversed(keys))
            case Hold():
                yield from self._toggle_hold(step, t)
            case bindings.ToggleValue(name, value):
                self._toggled_values[name] = type(value)(0) if self._toggled_values.get(name) == value else value
                yield Value(t, name, self._toggled_values[name], is_held=False)
            case bindings.Click(button, count):
                yield from (Button(t, button, down) for down in (True, False) * count)
            case bindings.ScrollWheel(dx, dy):
                yield Scroll(t, dx, dy)
            case bindings.SyntheticTouch(gesture, duration_s, fingers, scale, rotation_deg, right_mm, up_mm):
                yield Touch(t, Phase.BEGIN, gesture, fingers)
                yield Touch(t, Phase.END, gesture, fingers, scale, rotation_deg, right_mm, up_mm, duration_s)
            case bindings.TypeText(text):
                yield Text(t, text)
            case bindings.RunCommand(arguments):
                yield Command(t, arguments)
            case bindings.SwitchMode(mode):
                self.mode_name = DEFAULT_MODE if mode == self.mode_name else mode
            case bindings.Control(name):
                yield from self._run_control(name, t)
            case bindings.SwitchProfile(name):
                yield Request(t, "use", name)
            case bindings.Pause():
                yield Request(t, "pause")
            case _:
                assert_never(step)

    def _toggle_hold(self, hold: Hold, t: float) -> Iterator[Event]:
        down = self._hold_deadlines.pop(hold, None) is None
        if down:
            # The timeout of an earlier value of the same name must not cut this one short.
            for replaced in [other for other in self._hold_deadlines if hold.name and other.name == hold.name]:
                del self._hold_deadlines[replaced]
            self._hold_deadlines[hold] = t + hold.timeout_s
        return create_hold_actions(hold, t, down=down)


def create_hold_actions(hold: Hold, t: float, *, down: bool) -> Iterator[Event]:
    yield from (Key(t, key, down) for key in (hold.keys if down else reversed(hold.keys)))
    if hold.button:
        yield Button(t, hold.button, down)
    if hold.name:
        yield Value(t, hold.name, hold.value if down else type(hold.value)(0))


def normalize_manipulation(manipulation: Manipulation, unit: float) -> tuple[float, ...]:
    if manipulation.name == "pinch":
        return (log(manipulation.scale, unit),)
    if manipulation.name == "rotate":
        # Clockwise is positive, as on a volume knob.
        return (-manipulation.rotation_deg / unit,)
    return manipulation.right_m / unit, manipulation.up_m / unit


def _map_to_stick(stick: Stick, manipulation: Manipulation) -> Iterator[Event]:
    has_ended = manipulation.phase in (Phase.END, Phase.CANCEL)
    for name, deflection in zip(
        stick.axis_names, normalize_manipulation(manipulation, abs(stick.full_scale)), strict=True
    ):
        if name:
            # The value rises from the edge of the dead zone, and equals the deflection from twice that on.
            magnitude = min(abs(deflection), 2 * (abs(deflection) - DEAD_ZONE), 1.0)
            value = 0.0 if has_ended or magnitude <= 0 else copysign(magnitude, deflection * stick.full_scale)
            yield Value(manipulation.t, name, value)
