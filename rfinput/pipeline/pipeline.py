"""Samples in, events out. There is no I/O and no wall clock here, so live use and replay run the same code."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rfinput.actions import Button, Key, Phase, Text
from rfinput.config.bindings import Stick
from rfinput.contracts import Recognizer
from rfinput.events import Candidate, ClickState, Event, Gesture, Intent, IntentState, Manipulation, Rejection, Status
from rfinput.held_pose import HeldPose
from rfinput.observations import HandState, Observation
from rfinput.pipeline.arbiter import Arbiter
from rfinput.pipeline.engagement import State
from rfinput.pipeline.fists import FistMapper
from rfinput.pipeline.hand_estimator import HandEstimator
from rfinput.pipeline.held_inputs import HeldInputTracker
from rfinput.pipeline.mapping import Mapper
from rfinput.pipeline.recognizer_set import RecognizerSet
from rfinput.pipeline.stick_hold import StickHold
from rfinput.samples import Sample
from rfinput.ticks import generate_ticks, insert_ticks


class Pipeline:
    """The state of one stream. Creating a pipeline resets `recognizers`."""

    def __init__(self, recognizers: RecognizerSet) -> None:
        self.recognizers = recognizers
        self.front_end = recognizers.factory.create_front_end()
        self._arbiter = Arbiter(recognizers)
        self._engagement = self._arbiter.engagement
        self._mapper = Mapper(recognizers.factory.profile.mapping, self._run_control)
        self._held_inputs = HeldInputTracker()
        self._fists = FistMapper(recognizers.factory.profile.mapping.fists)
        self._hand_estimator = HandEstimator(recognizers.factory.profile.recognition.hand_side)
        self._hands: tuple[HandState, ...] | None = None
        self._stick_hold: tuple[str, StickHold] | None = None
        """The name of the recognizer whose manipulation is held, and the hold."""
        self._t = 0.0
        self._held_pose: HeldPose | None = None
        self.intent: IntentState | None = None
        """The newest intent state, for display; None until a recognizer reports one."""
        self.status = self._get_status()
        self.observation = Observation(0.0, fresh=False)
        """The newest observation, for display."""
        self.interrupt()

    @property
    def is_engaged(self) -> bool:
        return self._engagement.is_engaged

    @property
    def has_held_inputs(self) -> bool:
        return self._held_inputs.has_held_inputs or self._fists.has_closed_fist

    @property
    def hands(self) -> tuple[HandState, ...]:
        """The hands of the newest observation, estimated on demand; empty while the driver is not engaged."""
        if self._hands is None:
            self._hands = self._hand_estimator.estimate_hands(self.observation)
        return self._hands if self.is_engaged else ()

    @property
    def has_continuous_recognizer(self) -> bool:
        return any(recognizer.is_continuous for recognizer in self._active_recognizers.values())

    def replay(self, samples: Iterable[Sample]) -> Iterator[Event]:
        """Yield all events of a finite stream."""
        for sample in insert_ticks(samples):
            yield from self.process_sample(sample)
        for tick in self.end_stream():
            yield from self.process_sample(tick)
        yield from self.interrupt()

    def end_stream(self) -> Iterator[Sample]:
        """Return the ticks to process after the last sample, so that the last gesture is decided."""
        self._arbiter.end_stream()
        return generate_ticks(self._t)

    def process_sample(self, sample: Sample) -> list[Event]:
        self._t = sample.t
        observation = self.front_end.observe(sample)
        if observation is None:
            return []
        self.observation, self._hands = observation, None
        self._arbiter.observe(observation)
        events = self._held_inputs.filter_events(self._mapper.advance_time(observation.t))
        if self._held_pose and self._held_pose.has_ended(observation):
            events += self._held_inputs.filter_events(self._release_pose())
        events += self._update_status()
        if self._engagement.state not in (State.PAUSED, State.OUTSIDE):
            events += self._report_inputs(self._map_fists())
            if self._stick_hold:
                events += self._held_inputs.filter_events(self._advance_stick_hold(*self._stick_hold))
            for name, recognizer in self._active_recognizers.items():
                for event in recognizer.update(observation):
                    events += self._report_inputs(self._held_inputs.filter_events(self._route_event(name, event)))
            events += self._update_status()
        return events

    def interrupt(self) -> list[Event]:
        """Discard the movement in progress and release all held inputs."""
        return [*self._interrupt_gestures(), *self._fists.release_all(self._t)]

    def discard_hands(self) -> None:
        """Report no hands until the next observation, so that the last grip of a stalled sensor is not sent again."""
        self._hands = ()

    def _interrupt_gestures(self) -> list[Event]:
        self._stick_hold = None
        self._active_recognizers = self.recognizers.get_active(self._mapper.mode)
        for recognizer in self._active_recognizers.values():
            recognizer.reset()
        self._mapper.clear_holds()
        self.intent = IntentState.ABSENT if self.intent else None
        cancellation = self._arbiter.cancel_manipulation(self._t)
        return [*([cancellation] if cancellation else []), *self._held_inputs.release_all(self._t)]

    def pause(self) -> list[Event]:
        self._engagement.pause()
        return self._update_status()

    def resume(self) -> list[Event]:
        self._engagement.resume()
        return self._update_status()

    def set_application(self, application: str) -> list[Event]:
        self._mapper.set_application(application)
        return self._update_status()

    def send_control(self, name: str) -> list[Event]:
        """Act as if a gesture mapped to the control `name` had been accepted."""
        events = self._held_inputs.filter_events(self._run_control(name, self._t)) if self.is_engaged else []
        return self._report_inputs(events)

    def _report_inputs(self, events: list[Event]) -> list[Event]:
        """Tell the recognizer that types text of each input in `events`, and append its responses."""
        inputs = [
            event for event in events if isinstance(event, Text) or (isinstance(event, Key | Button) and event.down)
        ]
        recognizer = self._find_text_recognizer() if inputs else None
        return (
            events + [event for action in inputs for event in recognizer.record_input(action)] if recognizer else events
        )

    def _find_text_recognizer(self) -> Recognizer | None:
        return next((recognizer for recognizer in self._active_recognizers.values() if recognizer.types_text), None)

    def _get_status(self) -> tuple[State, str, str]:
        state = State.READY if self.is_engaged else self._engagement.state
        return state, self._mapper.mode_name, self._mapper.application_rule

    def _update_status(self) -> list[Event]:
        """A change of state, mode or application rule releases all held inputs. A fist outlasts a change of mode."""
        status = self._get_status()
        if status == self.status:
            return []
        is_mode_change, self.status = status[::2] == self.status[::2], status
        return [*(self._interrupt_gestures() if is_mode_change else self.interrupt()), Status(self._t, *status)]

    def _map_fists(self) -> list[Event]:
        if not self.recognizers.factory.profile.mapping.fists:
            return []
        if self._fists.has_closed_fist:
            self._engagement.record_activity(self._t)
        return list(self._fists.map_hands(self._t, self.hands))

    def _advance_stick_hold(self, recognizer_name: str, hold: StickHold) -> Iterator[Event]:
        step = hold.update(self.observation)
        is_running = self._arbiter.accept_manipulation(recognizer_name, step, is_mapped=True)
        if not is_running or step.phase is Phase.END:
            self._stick_hold = None
        if is_running:
            yield step
            yield from self._mapper.map_manipulation(step)

    def _hold_stick(self, recognizer_name: str, step: Manipulation) -> Manipulation:
        """A recognizer ends a manipulation when the hand rests. Return an UPDATE step if a joystick continues it."""
        binding = self._mapper.get_continuous_binding(step)
        if step.phase is not Phase.END or not isinstance(binding, Stick):
            return step
        hold = StickHold.create_if_deflected(binding, step, self.observation)
        if not (hold and self._arbiter.is_running(recognizer_name, step)):
            return step
        self._stick_hold = recognizer_name, hold
        return replace(step, phase=Phase.UPDATE)

    def _route_event(self, recognizer_name: str, event: Event) -> Iterator[Event]:
        if isinstance(event, Gesture):
            yield from self._handle_gesture(recognizer_name, event)
        elif isinstance(event, Manipulation):
            is_mapped = self._mapper.get_continuous_binding(event) != "none"
            step = self._arbiter.filter_step(recognizer_name, self._hold_stick(recognizer_name, event))
            if step and self._arbiter.accept_manipulation(recognizer_name, step, is_mapped=is_mapped):
                yield step
                yield from self._mapper.map_manipulation(step)
        elif isinstance(event, ClickState):
            yield event
        elif isinstance(event, Intent):
            self.intent = event.state
            yield event
        elif isinstance(event, Rejection) or (isinstance(event, Button) and not event.down):
            yield event
        else:
            if isinstance(event, Button):
                yield from self._resolve_conflict(recognizer_name, event)
            if self._arbiter.accept_pointer_action(event.t):
                self._mapper.record_activity(event.t)
                yield event

    def _resolve_conflict(self, recognizer_name: str, event: Gesture | Button) -> Iterator[Event]:
        if cancellation := self._arbiter.resolve_conflict(recognizer_name, event):
            yield cancellation
            yield from self._mapper.map_manipulation(cancellation)

    def _handle_gesture(self, recognizer_name: str, gesture: Gesture) -> Iterator[Event]:
        if gesture.is_pose and self._held_pose and self._held_pose.name == gesture.name:
            return
        if reason := self._arbiter.get_rejection_reason(recognizer_name, gesture):
            yield Rejection(
                gesture.start, gesture.end, gesture.t, reason, (Candidate(gesture.name, gesture.confidence),)
            )
            return
        is_enrolled = recognizer_name == self.recognizers.factory.example_recognizer_name
        if is_enrolled and len(gesture.name) == 1 and self._find_text_recognizer():
            gesture = replace(gesture, text=gesture.name)
        yield from self._resolve_conflict(recognizer_name, gesture)
        yield gesture
        if gesture.is_pose:
            yield from self._release_pose()
            self._held_pose = HeldPose(gesture.name, self.observation)
        if self._arbiter.accept_gesture(recognizer_name, gesture):
            yield from self._mapper.map_gesture(gesture)

    def _release_pose(self) -> Iterator[Event]:
        self._held_pose = None
        return self._mapper.release_pose(self._t)

    def _run_control(self, name: str, t: float) -> Sequence[Event]:
        providers = (recognizer for recognizer in self._active_recognizers.values() if name in recognizer.controls)
        return [event for recognizer in providers for event in recognizer.control(name, t)]
