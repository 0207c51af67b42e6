"""Worker threads that write queued steps, with the minimum delays that the desktop needs between them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf
from threading import Condition, Thread
from time import monotonic
from typing import Any, Protocol

from rfinput.errors import OutputError

# Long enough to drain full queues. A desktop that takes longer is considered unresponsive.
CLOSE_TIMEOUT_S = 30.0


class Planner[Item, Step](Protocol):
    """Converts actions to steps. A planner reads no clock, so a stall causes no burst of overdue steps."""

    def enqueue_action(self, action: Item) -> None: ...

    def get_delay_s(self) -> float | None:
        """Return the minimum delay between the previous step and the next, or None if no step is available."""

    def pop_step(self) -> Step: ...

    def enqueue_releases(self) -> None:
        """Queue the steps that release all held keys, buttons and contacts."""


class Writer[Step](Protocol):
    def is_nonblocking(self, step: Step) -> bool:
        """Return whether `write_step` will return without sleeping or waiting for another process."""

    def write_step(self, step: Step) -> None: ...

    def release_inputs(self) -> None:
        """Release all held inputs immediately, regardless of queued steps."""


@dataclass
class OutputQueue[Step]:
    """A planner and its writer. Steps are ordered within a queue; queues are independent of each other."""

    action_types: tuple[type, ...]
    planner: Planner[Any, Step]
    writer: Writer[Step]
    last_write_s: float = field(default=-inf, init=False)
    pending_step: Step | None = field(default=None, init=False)
    """Popped and not yet written."""
    is_ready: bool = field(default=False, init=False)

    def compute_wait_s(self) -> float | None:
        delay_s = self.planner.get_delay_s()
        return None if delay_s is None else max(0.0, self.last_write_s + delay_s - monotonic())


class OutputScheduler:
    """Runs one worker thread per queue. A worker blocks while its planner has no step."""

    def __init__(self, queues: Sequence[OutputQueue[Any]], wait_until_ready: Callable[[], None] = lambda: None) -> None:
        self._queues = queues
        self._wait_until_ready = wait_until_ready
        self._condition = Condition()
        self._is_closing = False
        self._error: Exception | None = None
        self._is_error_reported = False
        self._threads = [
            Thread(target=self._run_worker, args=(queue,), name="rfinput output", daemon=True) for queue in queues
        ]
        for thread in self._threads:
            thread.start()

    @property
    def last_write_s(self) -> float:
        return max((queue.last_write_s for queue in self._queues), default=-inf)

    def send_events(self, events: Sequence[object]) -> None:
        with self._condition:
            if self._is_closing:
                raise OutputError("the output is closed")
            for queue in self._queues:
                actions = [event for event in events if isinstance(event, queue.action_types)]
                if actions and not self._error:
                    for action in actions:
                        queue.planner.enqueue_action(action)
                    self._write_due_step(queue)
                    self._condition.notify_all()
            self._raise_recorded_error()

    def close(self) -> None:
        """Block until all steps and releases are written. Raise any error that `send_events` has not raised."""
        with self._condition:
            self._is_closing = True
            for queue in self._queues:
                queue.planner.enqueue_releases()
            self._condition.notify_all()
        deadline = monotonic() + CLOSE_TIMEOUT_S
        for thread in self._threads:
            thread.join(deadline - monotonic())
            if thread.is_alive():
                self._record_error(TimeoutError(f"the queued events were not written within {CLOSE_TIMEOUT_S:g} s"))
        if not self._is_error_reported:
            self._raise_recorded_error()

    def _write_due_step[Step](self, queue: OutputQueue[Step]) -> None:
        """Write on the calling thread if possible: waking the worker can take 5 ms while the driver is computing."""
        if queue.is_ready and queue.pending_step is None and queue.compute_wait_s() == 0:
            queue.pending_step = queue.planner.pop_step()
            if queue.writer.is_nonblocking(queue.pending_step):
                self._write_step(queue, queue.pending_step)

    def _run_worker[Step](self, queue: OutputQueue[Step]) -> None:
        try:
            self._wait_until_ready()
            while (step := self._wait_for_step(queue)) is not None:
                self._write_step(queue, step)
        except Exception as error:  # noqa: BLE001 - the next `send_events` raises it
            self._record_error(error)
        if self._error:
            # The failed device is likely to raise again, and only the first error is reported.
            with suppress(Exception):
                queue.writer.release_inputs()

    def _wait_for_step[Step](self, queue: OutputQueue[Step]) -> Step | None:
        with self._condition:
            queue.is_ready = True
            while not self._error:
                if queue.pending_step is not None:
                    return queue.pending_step
                wait_s = queue.compute_wait_s()
                if wait_s == 0:
                    queue.pending_step = queue.planner.pop_step()
                elif wait_s is None and self._is_closing:
                    break
                else:
                    self._condition.wait(wait_s)
            return None

    def _write_step[Step](self, queue: OutputQueue[Step], step: Step) -> None:
        try:
            queue.writer.write_step(step)
        except Exception as error:  # noqa: BLE001 - the next `send_events` raises it
            self._record_error(error)
        finally:
            with self._condition:
                # Measured after the write, so that a slow write cannot shorten the delay before the next step.
                queue.last_write_s = monotonic()
                queue.pending_step = None

    def _record_error(self, error: Exception) -> None:
        with self._condition:
            self._error = self._error or error
            self._condition.notify_all()

    def _raise_recorded_error(self) -> None:
        if self._error:
            self._is_error_reported = True
            raise OutputError(f"events cannot be delivered: {self._error}") from self._error
