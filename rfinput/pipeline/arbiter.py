"""Decides which of the recognizers' results were intended. Live use, replay and `match` all go through it."""

from dataclasses import dataclass, replace

from rfinput import plugins
from rfinput.actions import Button, Phase
from rfinput.contracts import Take
from rfinput.events import Gesture, Manipulation, Ranking
from rfinput.observations import Observation
from rfinput.pipeline.counter_examples import Trajectory
from rfinput.pipeline.engagement import Engagement, State
from rfinput.pipeline.entry_exit import EntryExitDetector
from rfinput.pipeline.recognizer_set import RecognizerSet

# A movement that starts this soon after the hand was outside the zone is part of entering the zone.
ZONE_ENTRY_S = 0.25
# Two intervals describe one movement if they overlap by more than this fraction of the shorter one.
OVERLAP_THRESHOLD = 0.5
# A click this soon after a manipulation began was a quick pinch and release, and cancels the manipulation.
MAX_CLICK_S = 0.7


@dataclass
class _AcceptedManipulation:
    recognizer_name: str
    start_t: float
    last_step: Manipulation
    is_mapped: bool = False
    """Whether a `[continuous]` mapping acted on any of its steps."""

    @property
    def is_running(self) -> bool:
        return self.last_step.phase in (Phase.BEGIN, Phase.UPDATE)

    def overlaps(self, gesture: Gesture, *, is_linear: bool) -> bool:
        # A swipe begins late in its stroke, so while one steers, any overlap with a straight stroke counts.
        if is_linear and self.is_running and self.is_mapped and self.last_step.name == "swipe":
            return gesture.end > self.start_t
        return _is_same_movement(gesture, self.start_t, self.last_step.t)

    def has_identity(self, recognizer_name: str, manipulation_id: int | None) -> bool:
        return (recognizer_name, manipulation_id) == (self.recognizer_name, self.last_step.id)


class Arbiter:
    def __init__(self, recognizers: RecognizerSet) -> None:
        self._recognizers = recognizers
        self._config = recognizers.factory.profile.recognition.engagement
        self._opposites = plugins.load_opposites() | self._config.opposites
        self.engagement = Engagement(self._config)
        # A sensor that detects only movement cannot tell an entering hand from one that starts to move.
        self._entry_exit = EntryExitDetector() if recognizers.factory.front_end_type.sees_still_hand else None
        self._trajectory = Trajectory()
        self._last_gesture: Gesture | None = None
        self._manipulation: _AcceptedManipulation | None = None
        self._withheld_identity: tuple[str, int | None] | None = None

    def observe(self, observation: Observation) -> None:
        if self._entry_exit:
            self._entry_exit.observe(observation)
        if self._recognizers.counter_examples.gestures:
            self._trajectory.observe(observation)
        self.engagement.observe(observation)

    def end_stream(self) -> None:
        if self._entry_exit:
            self._entry_exit.end_stream()

    def get_rejection_reason(self, recognizer_name: str, gesture: Gesture) -> str:
        """Apply the rules in the order given in docs/architecture.md. Return the empty string if none rejects."""
        reason = (
            self._check_engagement(gesture)
            or self._check_previous_gesture(gesture)
            or self._check_sensitivity(gesture.name)
        )
        if reason or recognizer_name == self._recognizers.factory.example_recognizer_name:
            return reason
        return (
            self._check_replacement(recognizer_name, gesture.name)
            or self._check_background(self._trajectory, gesture.name, gesture.end, gesture.end)
            or self._check_manipulation(recognizer_name, gesture)
            or self._check_entry_exit(recognizer_name, gesture)
        )

    def resolve_conflict(self, recognizer_name: str, event: Gesture | Button) -> Manipulation | None:
        """Cancel the running manipulation if `event` shows that it was something else, and return its CANCEL step."""
        manipulation = self._running_manipulation
        if manipulation is None:
            return None
        if isinstance(event, Button):
            is_conflict = event.down and event.t - manipulation.start_t < MAX_CLICK_S
        else:
            is_conflict = not self._get_source_manipulation(recognizer_name, event) and event.end > manipulation.start_t
        return self.cancel_manipulation(event.t) if is_conflict else None

    def accept_gesture(self, recognizer_name: str, gesture: Gesture) -> bool:
        """Start the cooldown, and return whether the gesture's mapping should run."""
        is_wake_gesture = self.engagement.state is State.ASLEEP
        self.engagement.start_cooldown(gesture.t)
        self._last_gesture = gesture
        # A pinch that was mapped while it ran has had its effect, and must not zoom again as a discrete gesture.
        source = self._get_source_manipulation(recognizer_name, gesture)
        return not is_wake_gesture and not (source and source.is_mapped)

    def filter_step(self, recognizer_name: str, step: Manipulation) -> Manipulation | None:
        """Withhold a manipulation while it resembles the user's background. It begins at the step that does not."""
        identity = recognizer_name, step.id
        if step.phase is not Phase.BEGIN and identity != self._withheld_identity:
            return step
        is_withheld = step.phase in (Phase.END, Phase.CANCEL) or self._recognizers.counter_examples.covers_step(step)
        self._withheld_identity = identity if is_withheld else None
        return None if is_withheld else replace(step, phase=Phase.BEGIN)

    def accept_manipulation(self, recognizer_name: str, step: Manipulation, *, is_mapped: bool) -> bool:
        """Return whether `step` starts or continues the one manipulation that may run."""
        manipulation = self._running_manipulation
        if step.phase is Phase.BEGIN:
            if manipulation or not self._can_begin(step.t):
                return False
            manipulation = self._manipulation = _AcceptedManipulation(recognizer_name, step.t, step)
        elif not (manipulation and manipulation.has_identity(recognizer_name, step.id)):
            return False
        manipulation.last_step = step
        manipulation.is_mapped |= is_mapped
        self.engagement.record_activity(step.t)
        return True

    def cancel_manipulation(self, t: float) -> Manipulation | None:
        """Return the CANCEL step of the running manipulation, if there is one."""
        manipulation = self._running_manipulation
        if not manipulation:
            return None
        manipulation.last_step = replace(manipulation.last_step, phase=Phase.CANCEL)
        return replace(manipulation.last_step, t=t)

    def is_running(self, recognizer_name: str, step: Manipulation) -> bool:
        """Return whether `step` belongs to the manipulation that is running."""
        manipulation = self._running_manipulation
        return manipulation is not None and manipulation.has_identity(recognizer_name, step.id)

    def accept_pointer_action(self, t: float) -> bool:
        """The pointer is frozen while the same fingers pinch or swipe."""
        if self._running_manipulation or not self._can_begin(t):
            return False
        self.engagement.record_activity(t)
        return True

    def filter_ranking(self, recognizer_name: str, ranking: Ranking, take: Take) -> Ranking:
        """Apply the rules that need no stream context to the ranking of a single take."""
        kept = tuple(
            candidate
            for candidate in ranking.candidates
            if not self._check_replacement(recognizer_name, candidate.gesture)
        )
        if not (ranking.accepted and ranking.candidates):
            return replace(ranking, candidates=kept)
        name = ranking.candidates[0].gesture
        reason = self._check_sensitivity(name) or self._check_replacement(recognizer_name, name)
        if (
            not reason
            and name in self._recognizers.counter_examples.gestures
            and not self._recognizers.by_name[recognizer_name].learns_background
        ):
            reason = self._check_background(Trajectory(take, take[-1].t - take[0].t + 1), name, take[0].t, take[-1].t)
        return Ranking(kept, not reason, reason)

    def _check_engagement(self, gesture: Gesture) -> str:
        state, wake = self.engagement.state, self._config.wake
        if state is State.PAUSED:
            return "paused"
        if self.engagement.last_outside_t >= gesture.start - ZONE_ENTRY_S:
            return "the hand was entering or leaving the active zone"
        if state is State.ASLEEP and gesture.name != wake:
            return f"asleep until {wake}"
        return ""

    def _check_previous_gesture(self, gesture: Gesture) -> str:
        previous = self._last_gesture
        if previous is None:
            return ""
        if _is_same_movement(gesture, previous.start, previous.end):
            return f"this movement was already taken as {previous.name}"
        if gesture.start - previous.end < self._config.return_s and {gesture.name, previous.name} in self._opposites:
            return f"the hand was coming back from {previous.name}"
        if self.engagement.state is State.COOLING:
            return "too soon after the last gesture"
        return ""

    def _check_replacement(self, recognizer_name: str, gesture_name: str) -> str:
        is_built_in = recognizer_name != self._recognizers.factory.example_recognizer_name
        if is_built_in and gesture_name in self._recognizers.replaced_gestures:
            return f"it is unlike your own examples of {gesture_name}"
        return ""

    def _check_sensitivity(self, gesture_name: str) -> str:
        is_disabled = self._recognizers.factory.profile.recognition.sensitivity.get(gesture_name) == 0
        return f"the sensitivity of {gesture_name} is 0" if is_disabled else ""

    def _check_background(
        self, trajectory: Trajectory, gesture_name: str, first_end_t: float, last_end_t: float
    ) -> str:
        examples = self._recognizers.counter_examples.gestures.get(gesture_name, ())
        is_match = examples and trajectory.matches_any(examples, first_end_t, last_end_t)
        return "it resembles a movement in your background, counter-examples or other gestures" if is_match else ""

    def _check_manipulation(self, recognizer_name: str, gesture: Gesture) -> str:
        """The recognizer that follows a movement also names it, unless it has no such gesture, as for a circle."""
        manipulation = self._manipulation
        if manipulation is None:
            return ""
        is_cancelled = manipulation.last_step.phase is Phase.CANCEL
        if self._get_source_manipulation(recognizer_name, gesture):
            return "the touch gesture was cancelled" if is_cancelled else ""
        follower = self._recognizers.by_name[manipulation.recognizer_name]
        if is_cancelled or not (gesture.text or gesture.name in follower.gestures):
            return ""
        is_same_movement = manipulation.overlaps(gesture, is_linear=gesture.name in follower.linear_gestures)
        return "this movement was already taken as a touch gesture" if is_same_movement else ""

    def _check_entry_exit(self, recognizer_name: str, gesture: Gesture) -> str:
        # Written characters include straight strokes too, such as a space or an l.
        is_character = gesture.text and len(gesture.text.strip()) <= 1
        is_linear = is_character or gesture.name in self._recognizers.by_name[recognizer_name].linear_gestures
        if not (self._entry_exit and is_linear) or gesture.manipulation_id is not None:
            return ""
        if self._entry_exit.is_entry(gesture.start, gesture.end):
            return "the hand was coming into view"
        if self._entry_exit.is_exit(gesture.start, gesture.end):
            return "the hand was going out of view"
        return ""

    @property
    def _running_manipulation(self) -> _AcceptedManipulation | None:
        return self._manipulation if self._manipulation and self._manipulation.is_running else None

    def _get_source_manipulation(self, recognizer_name: str, gesture: Gesture) -> _AcceptedManipulation | None:
        manipulation = self._manipulation
        is_source = manipulation and manipulation.has_identity(recognizer_name, gesture.manipulation_id)
        return manipulation if is_source else None

    def _can_begin(self, t: float) -> bool:
        return self.engagement.is_engaged and t - self.engagement.last_outside_t > ZONE_ENTRY_S


def _is_same_movement(gesture: Gesture, start_t: float, end_t: float) -> bool:
    overlap_s = min(gesture.end, end_t) - max(gesture.start, start_t)
    return overlap_s > OVERLAP_THRESHOLD * min(gesture.end - gesture.start, end_t - start_t)
