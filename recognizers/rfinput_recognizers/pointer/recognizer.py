"""Turns the hand's path into pointer motion, buttons and scrolling."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from math import inf

from rfinput.actions import Action, Button, ButtonName, Role, Scroll
from rfinput.contracts import Recognizer, RecognizerSetup
from rfinput.events import ClickState, Event
from rfinput.observations import Observation
from rfinput.samples import Contact
from rfinput_recognizers.pointer.cursor import AbsoluteCursor, Cursor, RelativeCursor
from rfinput_recognizers.pointer.dwell_click import DwellDetector
from rfinput_recognizers.pointer.dwell_menu import DwellMenu
from rfinput_recognizers.pointer.hand_tracker import Hand, HandTracker
from rfinput_recognizers.pointer.pair_translation import PairTranslationDetector
from rfinput_recognizers.pointer.press_detector import ButtonAction, ClickDecision, PressDetector
from rfinput_recognizers.pointer.tap_click import TapDetector
from rfinput_recognizers.pointer.thrust_click import ThrustDetector

# Thumb and finger must close by this much to press, so that fingers held near each other do not.
PINCH_TRAVEL_M = 0.015
MIN_FINGER_COUNTS = {"pinch": 2, "tap": 5}
# Two methods that respond to one movement do so within this time.
DUPLICATE_CLICK_S = 0.5
# A dwell's progress is reported in this many steps. The first few are withheld, since any slow movement reaches them.
PROGRESS_STEP_COUNT, MIN_PROGRESS_STEPS = 20, 3


class Mode(Enum):
    POINTING = auto()
    SCROLLING = auto()
    CLUTCHED = auto()


MODE_CONTROLS = {"clutch": Mode.CLUTCHED, "scroll": Mode.SCROLLING}
NEXT_CLICK_CONTROLS = ("next_right", "next_middle", "next_double", "next_drag")


class Pointer(Recognizer):
    is_continuous = True
    controls = frozenset({"recenter", "drag", "dwell", *MODE_CONTROLS, *NEXT_CLICK_CONTROLS})

    def __init__(self, setup: RecognizerSetup) -> None:
        settings = setup.settings
        self._is_absolute = settings.flag("absolute", False)
        self._gain_px_per_m = settings.number("gain_px_per_m", 4000, 100, 100_000)
        self._reach = complex(*settings.numbers("reach_m", (0.4, 0.225), 0.01, 10))
        self._centre = complex(*settings.numbers("centre_m", (0, 0))) if "centre_m" in settings else None
        self._min_noise_m = settings.number("noise_m", 0.0003, 0.00001, 0.1)
        self._click_method = settings.choice("click", "auto", ("auto", "tap", "push", "pinch", "dwell", "none"))
        self._push_m = settings.number("push_m", 0.03, 0.005, 0.3)
        self._pinch_m = settings.number("pinch_m", 0.025, 0.005, 0.3)
        self._dwell_s = settings.number("dwell_s", 0.8, 0.2, 10)
        self._dwell_radius_m = settings.number("dwell_radius_m", 0.006, 0.001, 0.1)
        self._has_menu = settings.flag("dwell_menu", False)
        # With a relative pointer the desktop's acceleration hides where the cursor is, and so what it points at.
        if self._has_menu and not self._is_absolute:
            settings.fail("dwell_menu", "it needs absolute = true")
        self._has_menu &= self._click_method == "dwell"
        self._notches_per_m = settings.number("scroll_notches_per_m", 60, -1000, 1000)
        self._scroll_fingers = settings.integer("scroll_fingers", 0, 0, 10)
        self._max_fingers = settings.integer("most_fingers", 5, 1, 10)
        if self._max_fingers < (min_count := MIN_FINGER_COUNTS.get(self._click_method, 1)):
            settings.fail("most_fingers", f'click = "{self._click_method}" needs at least {min_count}')
        self._merges_pairs = setup.can_split_finger and self._max_fingers == 1 and self._scroll_fingers != 2
        # Each method acts only on a sensor that can see it, so "auto" enables all but the dwell.
        self._methods = {"tap", "push", "pinch"} if self._click_method == "auto" else {self._click_method}
        self._stroke_detector: TapDetector | ThrustDetector | None = None
        if "push" in self._methods and not setup.sees_still_hand:
            self._methods, self._stroke_detector = self._methods - {"push"}, ThrustDetector()
        elif "tap" in self._methods:
            self._stroke_detector = TapDetector(setup)
        # A relative pointer cannot address the centre of the screen, so recentring also needs the absolute pointer.
        self.roles = frozenset({Role.ABSOLUTE_POINTER} if self._is_absolute else {Role.POINTER, Role.ABSOLUTE_POINTER})
        # The user's choice outlasts a reset, which a hand that leaves the active zone causes.
        self._is_dwell_paused = False
        self._click_state = ClickState(0.0)
        self.reset()

    def reset(self) -> None:
        self._tracker = HandTracker(self._min_noise_m)
        self._pair_translation, self._is_pair_gesture = PairTranslationDetector(), False
        self._cursor: Cursor = (
            AbsoluteCursor(self._reach, self._centre) if self._is_absolute else RelativeCursor(self._gain_px_per_m)
        )
        self._dwell_detector = DwellDetector(self._dwell_s, self._dwell_radius_m)
        self._menu = DwellMenu()
        self._press_detectors = self._create_press_detectors()
        if self._stroke_detector:
            self._stroke_detector.reset()
        self._last_click: tuple[float, object] = (-inf, None)
        """The time of the last button action, and the detector that decided it."""
        self._hand: Hand | None = None
        self._mode = Mode.POINTING
        self._next_click = ""
        self._is_button_down = self._is_dragging = False

    def _create_press_detectors(self) -> list[PressDetector | DwellDetector]:
        detectors: dict[str, PressDetector | DwellDetector] = {
            "pinch": PressDetector(PINCH_TRAVEL_M, self._pinch_m),
            "push": PressDetector(self._push_m, needs_pointing=self._click_method == "auto"),
            "dwell": self._dwell_detector,
        }
        return [detector for method, detector in detectors.items() if method in self._methods]

    def update(self, observation: Observation) -> Sequence[Event]:
        return [*self._follow_hand(observation), *self._report_click_state(observation.t)]

    def _follow_hand(self, observation: Observation) -> list[Action]:
        if self._merges_pairs:
            observation = self._merge_pair(observation)
        t, hand, decisions = observation.t, self._tracker.update(observation), dict[object, ClickDecision]()
        mode = self._select_mode(hand) if hand else self._mode
        if self._stroke_detector:
            decision = self._stroke_detector.update(observation)
            decisions[self._stroke_detector] = decision if mode is Mode.POINTING else ClickDecision()
        if hand is None:
            release = self._handle_hand_loss(t) if self._tracker.is_lost(t) else []
            return release + self._apply_decisions(t, decisions)
        step = hand.position - self._hand.position if self._hand else 0j
        self._hand = hand
        if self._has_menu and isinstance(self._cursor, AbsoluteCursor):
            self._menu.update(*self._cursor.screen_position)
        for detector in self._press_detectors:
            decisions[detector] = detector.update(hand) if mode is Mode.POINTING else detector.update_suspended(hand)
        # The detector keeps running meanwhile: a restarted one would not act until the hand had moved again.
        if not self._can_dwell:
            decisions.pop(self._dwell_detector, None)
        actions = self._apply_decisions(t, decisions)
        if mode is not Mode.POINTING:
            self._cursor.skip_step(step)
            if mode is Mode.SCROLLING and step:
                actions.append(Scroll(t, step.real * self._notches_per_m, step.imag * self._notches_per_m))
        elif not any(decision.is_frozen for decision in decisions.values()):
            actions += self._cursor.follow_hand(hand, step)
        return actions

    @property
    def _can_dwell(self) -> bool:
        return bool(self._menu.item) if self._menu.is_open else not self._is_dwell_paused

    def _merge_pair(self, observation: Observation) -> Observation:
        """Track the centre, which does not jump when a finger splits. A pair clutches unless it moves as one."""
        is_translating = self._pair_translation.update(observation)
        self._is_pair_gesture = len(observation.contacts) > 1 and not is_translating
        centre = observation.centre
        return replace(observation, contacts=(Contact(0, *centre),)) if centre else observation

    def _select_mode(self, hand: Hand) -> Mode:
        if self._mode is not Mode.POINTING:
            return self._mode
        if hand.finger_count == self._scroll_fingers:
            return Mode.SCROLLING
        return Mode.CLUTCHED if hand.finger_count > self._max_fingers or self._is_pair_gesture else Mode.POINTING

    def _apply_decisions(self, t: float, decisions: Mapping[object, ClickDecision]) -> list[Action]:
        actions: list[Action] = []
        for detector, (_, undo_since_t, button_action) in decisions.items():
            last_t, last_detector = self._last_click
            # The method that holds the button, or has just clicked, excludes the others.
            if detector is not last_detector and (t - last_t < DUPLICATE_CLICK_S or self._is_dragging):
                continue
            if undo_since_t is not None:
                actions += self._cursor.undo_motion(t, undo_since_t)
            if button_action:
                self._last_click, self._is_dragging = (t, detector), button_action is ButtonAction.DRAG_START
                actions += self._create_button_actions(t, button_action)
        return actions

    def _report_click_state(self, t: float) -> list[Event]:
        step_count = int(self._dwell_detector.progress * PROGRESS_STEP_COUNT) if self._can_dwell else 0
        state = ClickState(
            t,
            "release"
            if self._is_button_down and not self._is_dragging
            else self._next_click.removeprefix("next_") or "left",
            "none" if "dwell" not in self._methods else "paused" if self._is_dwell_paused else "on",
            step_count / PROGRESS_STEP_COUNT if step_count >= MIN_PROGRESS_STEPS else 0.0,
            self._has_menu,
            self._menu.item,
        )
        has_changed, self._click_state = state != self._click_state, state
        return [state] if has_changed else []

    def _select_menu_item(self, t: float, item: str) -> list[Action]:
        if item == "pause":
            return self._toggle_dwell(t)
        self._next_click, self._is_dwell_paused = "" if item == "left" else f"next_{item}", False
        return self._set_left_button(t, False)

    def _toggle_dwell(self, t: float) -> list[Action]:
        """A paused dwell could not end a drag, so the button is released."""
        if "dwell" not in self._methods:
            return []
        self._is_dwell_paused = not self._is_dwell_paused
        return self._set_left_button(t, False)

    def _create_button_actions(self, t: float, button_action: ButtonAction) -> list[Action]:
        if self._menu.item:
            return self._select_menu_item(t, self._menu.item)
        if button_action is ButtonAction.DRAG_START or button_action is ButtonAction.DRAG_END or self._is_button_down:
            return self._set_left_button(t, button_action is ButtonAction.DRAG_START)
        next_click, self._next_click = self._next_click, ""
        if next_click == "next_drag":
            return self._set_left_button(t, True)
        button: ButtonName = (
            "right" if next_click == "next_right" or button_action is ButtonAction.LONG_CLICK else "left"
        )
        if next_click == "next_middle":
            button = "middle"
        click: list[Action] = [Button(t, button, True), Button(t, button, False)]
        return click * (2 if next_click == "next_double" else 1)

    def _set_left_button(self, t: float, is_down: bool) -> list[Action]:
        has_changed, self._is_button_down = is_down != self._is_button_down, is_down
        return [Button(t, "left", is_down)] if has_changed else []

    def _handle_hand_loss(self, t: float) -> list[Action]:
        self._hand = None
        self._is_dragging = False
        self._menu = DwellMenu()
        for detector in self._press_detectors:
            detector.reset()
        return self._set_left_button(t, False)

    def control(self, name: str, t: float) -> Sequence[Event]:
        if name == "recenter":
            return self._cursor.recenter(t, self._hand)
        if name == "dwell":
            return self._toggle_dwell(t)
        if name == "drag":
            return self._set_left_button(t, self._hand is not None and not self._is_button_down)
        if name in MODE_CONTROLS:
            self._mode = Mode.POINTING if self._mode is MODE_CONTROLS[name] else MODE_CONTROLS[name]
        elif name in NEXT_CLICK_CONTROLS:
            self._next_click = "" if self._next_click == name else name
        return []
