"""The driver loop for one stream, which connects a pipeline to a sensor, the outputs and the wall clock."""

import logging
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain

from rfinput.contracts import Backend, Reader
from rfinput.errors import SensorError
from rfinput.events import Event, Status
from rfinput.observations import HandState
from rfinput.pipeline.pipeline import Pipeline
from rfinput.pipeline.recognizer_set import RecognizerSet
from rfinput.progress import track_samples
from rfinput.runtime.dispatcher import OutputDispatcher
from rfinput.runtime.idle_detector import IdleDetector
from rfinput.runtime.isolated_output import MAX_PENDING_CALLS
from rfinput.runtime.lag_detector import MAX_LAG_S, MIN_SENSOR_WAIT_S, LagDetector
from rfinput.samples import Contact, Sample, Tick
from rfinput.ticks import TICK_S, insert_ticks

log = logging.getLogger(__name__)
RECONNECT_INTERVAL_S = 0.5
CLOSED_WHILE_PAUSED = "the sensor is closed while the driver is paused"
SampleListener = Callable[[Sample, Pipeline, Sequence[Event]], None]


class SensorYieldedError(SensorError):
    """The sensor is closed on purpose, so that another program can use it. The driver always waits for it."""


class Driver:
    """Releases all held inputs however the stream ends. Other threads may control it while it runs."""

    def __init__(self, recognizers: RecognizerSet, dispatcher: OutputDispatcher) -> None:
        self.pipeline = Pipeline(recognizers)
        self.sample_listeners: list[SampleListener] = []
        """Called in the driver's thread after each sample, once its events have been sent."""
        self.sensor_error = "starting"
        """Why a live sensor gives no samples; empty while it does."""
        self.last_received_s = time.monotonic()
        self.stop_requested = threading.Event()
        self._dispatcher = dispatcher
        self._source = ""
        self._is_paused = self._closes_private_sensor = False
        self.private_sensor_closed = threading.Event()
        """Clear only while this driver has a sensor open that `is_private`."""
        self.private_sensor_closed.set()
        self._application = ""
        self._contacts: tuple[Contact, ...] = ()
        self._hands: tuple[HandState, ...] = ()
        self._status: tuple[str, str, str] | None = None
        self._lock = threading.RLock()

    @property
    def has_held_inputs(self) -> bool:
        """A hand that an output has received counts too, since it may be gripping."""
        return self.pipeline.has_held_inputs or bool(self._hands)

    def apply_change(self, change: Callable[[Pipeline], Sequence[Event]]) -> None:
        """Apply `change` to the pipeline between two samples, and send the resulting events."""
        with self._lock:
            self._send_events(change(self.pipeline))

    def set_paused(self, is_paused: bool, *, keeps_sensor: bool = False) -> None:
        """Without `keeps_sensor`, a sensor that `is_private` is closed during the pause."""
        with self._lock:
            self._is_paused, self._closes_private_sensor = is_paused, is_paused and not keeps_sensor
            self.apply_change(Pipeline.pause if is_paused else Pipeline.resume)

    def set_application(self, application: str) -> None:
        with self._lock:
            self._application = application
            self.apply_change(lambda pipeline: pipeline.set_application(application))

    def release_inputs(self) -> None:
        with self._lock:
            self._dispatcher.send_events(self.pipeline.interrupt(), self._source, owner=self)
            self._send_contacts(())
            self.pipeline.discard_hands()
            self._send_hands(())

    def restart(self, recognizers: RecognizerSet | None = None) -> None:
        """Create a new pipeline, keeping the pause state and the focused application."""
        with self._lock:
            self.release_inputs()
            self.pipeline = Pipeline(recognizers or self.pipeline.recognizers)
            self.pipeline.set_application(self._application)
            if self._is_paused:
                self.pipeline.pause()

    def replay_file(self, file: Reader, source: str, *, fast: bool) -> None:
        self._source = source
        samples = self._apply_backpressure(insert_ticks(track_samples(file.samples(), "replaying")))
        self._process_samples(chain(samples if fast else pace_samples(samples), self._generate_final_ticks()))

    def run_sensor(self, sensor: Backend, *, wait_for_sensor: bool = False) -> None:
        """Run until a stop is requested or the stream ends.

        Reconnect after a `SensorError`. One before the first measurement is raised, unless `wait_for_sensor` is set.
        """
        while not self.stop_requested.is_set():
            try:
                with closing(self._read_until_paused(sensor) if sensor.is_private else sensor.samples()) as samples:
                    source = samples if sensor.is_live else self._apply_backpressure(samples)
                    self._process_samples(
                        chain(self._filter_live_samples(source, sensor.is_live), self._generate_final_ticks()),
                        sensor.allow_slack,
                    )
                return
            except SensorError as error:
                wait_for_sensor = wait_for_sensor or not self.sensor_error or isinstance(error, SensorYieldedError)
                if not wait_for_sensor:
                    raise
                if str(error) != self.sensor_error:
                    log.warning("%s; waiting for the sensor", error)
                self.sensor_error = str(error)
                self.restart()
                self.stop_requested.wait(RECONNECT_INTERVAL_S)

    def wait_for_outputs(self, max_pending_count: int = 0) -> None:
        """Block until no output is more than `max_pending_count` deliveries behind, or a stop is requested."""
        start_s = time.monotonic()
        while self._dispatcher.pending_count > max_pending_count and not self.stop_requested.wait(TICK_S):
            # No sample is processed meanwhile, so nothing else would end a hold on the other outputs.
            if self.has_held_inputs and self._dispatcher.reaches_desktop and time.monotonic() - start_s > MAX_LAG_S:
                self.release_inputs()

    def _read_until_paused(self, sensor: Backend) -> Generator[Sample]:
        self.private_sensor_closed.clear()
        try:
            with closing(sensor.samples()) as samples:
                while not self._closes_private_sensor:
                    if (sample := next(samples, None)) is None:
                        return
                    yield sample
            raise SensorYieldedError(CLOSED_WHILE_PAUSED)
        finally:
            self.private_sensor_closed.set()

    def _apply_backpressure(self, samples: Iterable[Sample]) -> Iterator[Sample]:
        """A file or a pipe can wait, so none of its events is dropped for a slow output."""
        for sample in samples:
            self.wait_for_outputs(MAX_PENDING_CALLS // 2)
            yield sample

    def _process_samples(
        self, samples: Iterable[Sample], set_poll_delay: Callable[[float], None] | None = None
    ) -> None:
        idle_detector = IdleDetector()
        try:
            for sample in samples:
                if self.stop_requested.is_set():
                    break
                with self._lock:
                    pipeline, previous_observation = self.pipeline, self.pipeline.observation
                    events = pipeline.process_sample(sample)
                    if events or pipeline.observation is not previous_observation:
                        self._send_events(events)
                        if set_poll_delay:
                            # Sample listeners display the signal live, so they disable the polling delay.
                            is_busy = bool(events or self.sample_listeners or self.has_held_inputs)
                            idle_detector.observe(
                                pipeline.observation, is_busy=is_busy, follows_hand=pipeline.has_continuous_recognizer
                            )
                            set_poll_delay(idle_detector.poll_delay_s)
                    for listener in self.sample_listeners:
                        listener(sample, pipeline, events)
        finally:
            self.release_inputs()

    def _send_events(self, events: Sequence[Event]) -> None:
        self._dispatcher.send_events(events, self._source, owner=self)
        self._send_contacts(self.pipeline.observation.contacts if self.pipeline.is_engaged else ())
        self._send_hands(self.pipeline.hands if self._dispatcher.tracks_hands else ())
        if self.pipeline.status != self._status:
            self._status = self.pipeline.status
            self._dispatcher.send_status(Status(self.pipeline.observation.t, *self._status))

    def _send_hands(self, hands: tuple[HandState, ...]) -> None:
        if hands != self._hands:
            self._hands = hands
            self._dispatcher.send_hands(self.pipeline.observation.t, hands)

    def _send_contacts(self, contacts: tuple[Contact, ...]) -> None:
        if contacts != self._contacts:
            self._contacts = contacts
            self._dispatcher.send_contacts(self.pipeline.observation.t, contacts)

    def _generate_final_ticks(self) -> Iterator[Sample]:
        yield from self.pipeline.end_stream()

    def _filter_live_samples(self, samples: Iterator[Sample], drops_backlog: bool) -> Iterator[Sample]:
        lag_detector, was_stale = LagDetector(), False
        requested_s = time.monotonic()
        off_cpu_s = requested_s - time.thread_time()
        for sample in samples:
            self.last_received_s = now_s = time.monotonic()
            # Exclude the backend's CPU time from the wait. `thread_time` is a system call, so short gaps skip it.
            if (waited_s := now_s - requested_s) > MIN_SENSOR_WAIT_S:
                previous_off_cpu_s, off_cpu_s = off_cpu_s, now_s - time.thread_time()
                waited_s = min(waited_s, off_cpu_s - previous_off_cpu_s)
            if self.sensor_error:
                # A backend may block while it starts its device, and has no backlog then.
                lag_detector = LagDetector()
                if not isinstance(sample, Tick):
                    log.info("ready")
                    self.sensor_error = ""
            is_stale = drops_backlog and lag_detector.is_stale(sample.t, now_s, waited_s)
            if is_stale and not was_stale:
                log.warning("the driver fell behind the sensor; dropping the movement that it missed")
                self.release_inputs()
            if self.stop_requested.is_set() or not is_stale:
                yield sample
            was_stale, requested_s = is_stale, time.monotonic()


def pace_samples(samples: Iterable[Sample]) -> Iterator[Sample]:
    """Yield `samples` in real time. A stall is not caught up, and a gap is shortened to at most `2 * TICK_S`."""
    due_s, previous_t = time.monotonic(), None
    for sample in samples:
        step_s = 0.0 if previous_t is None else min(sample.t - previous_t, 2 * TICK_S)
        now_s = time.monotonic()
        due_s, previous_t = max(due_s + step_s, now_s - TICK_S), sample.t
        if due_s > now_s:
            time.sleep(due_s - now_s)
        yield sample
