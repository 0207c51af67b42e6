"""The output worker threads never block the driver, and release all inputs after a write error."""

import threading
import time
from itertools import pairwise

import pytest

from rfinput.actions import Key, Move, Touch
from rfinput.errors import OutputError
from rfinput.outputs.input_queue import InputPlanner, Motion
from rfinput.outputs.scheduler import OutputQueue, OutputScheduler
from rfinput.outputs.surface import TOUCHPAD
from rfinput.outputs.timing import FRAME_INTERVAL_S
from rfinput.outputs.touch_planner import TouchPlanner
from tests.support.polling import wait_until
from tests.support.programs import create_chord, create_glide


class FakeWriter:
    def __init__(self, nonblocking=True, on_write=lambda step: None):
        self.steps, self.threads, self.times = [], [], []
        self.is_released = False
        self._nonblocking, self._on_write = nonblocking, on_write

    def is_nonblocking(self, step):
        return self._nonblocking

    def write_step(self, step):
        self._on_write(step)
        self.steps.append(step)
        self.threads.append(threading.current_thread())
        self.times.append(time.monotonic())

    def release_inputs(self):
        self.is_released = True


def create_input_queue(writer):
    return OutputQueue((Key, Move), InputPlanner(smooth_motion=True), writer)


def test_only_first_step_is_written_on_calling_thread():
    queue = create_input_queue(writer := FakeWriter())
    scheduler = OutputScheduler([queue])
    wait_until(lambda: queue.is_ready, "the queue to be ready")
    scheduler.send_events(create_chord("ctrl", "t"))
    scheduler.close()
    assert writer.steps == create_chord("ctrl", "t")
    assert [thread is threading.current_thread() for thread in writer.threads] == [True, False, False, False]


def test_events_are_queued_until_ready_and_close_releases_keys():
    ready, writer = threading.Event(), FakeWriter()
    scheduler = OutputScheduler([create_input_queue(writer)], ready.wait)
    scheduler.send_events([Key(0, "ctrl", True)])
    assert not writer.steps
    ready.set()
    scheduler.close()
    assert writer.steps == create_chord("ctrl")
    with pytest.raises(OutputError, match="closed"):
        scheduler.send_events(create_chord("a"))


def test_blocked_writer_does_not_block_send_and_motion_is_merged():
    write_started, write_allowed = threading.Event(), threading.Event()
    writer = FakeWriter(nonblocking=False, on_write=lambda step: (write_started.set(), write_allowed.wait()))
    scheduler = OutputScheduler([create_input_queue(writer)])
    scheduler.send_events([Move(0, 1, 0)])
    write_started.wait()
    for t in range(1, 1001):
        scheduler.send_events([Move(t, 1, 0)])
    write_allowed.set()
    scheduler.close()
    assert writer.steps == [Motion(1), Motion(1000)]


def test_frames_keep_minimum_interval_after_stall():
    writer = FakeWriter(on_write=lambda step: time.sleep(0.1 * (len(writer.steps) == 5)))
    scheduler = OutputScheduler([OutputQueue((Touch,), TouchPlanner(TOUCHPAD), writer)])
    scheduler.send_events(create_glide("pinch", scale=2))
    scheduler.close()
    assert len(writer.steps) > 25
    # A lower bound, so CPU load cannot fail it.
    assert min(after - before for before, after in pairwise(writer.times)) >= FRAME_INTERVAL_S


def test_idle_worker_does_not_wake():
    class CountingPlanner(InputPlanner):
        poll_count = 0

        def get_delay_s(self):
            self.poll_count += 1
            return super().get_delay_s()

    planner = CountingPlanner(smooth_motion=True)
    scheduler = OutputScheduler([OutputQueue((Key,), planner, FakeWriter())])
    wait_until(lambda: planner.poll_count, "the first poll")
    for _ in range(10):
        scheduler.send_events([Move(0, 1, 1)])
        time.sleep(0.01)
    assert planner.poll_count == 1
    scheduler.close()


def raise_unplugged_error(step):
    raise OSError("unplugged")


def test_write_error_releases_all_queues_and_is_raised_by_next_send():
    key_writer, touch_writer = FakeWriter(), FakeWriter(nonblocking=False, on_write=raise_unplugged_error)
    ready = threading.Event()
    scheduler = OutputScheduler(
        [create_input_queue(key_writer), OutputQueue((Touch,), TouchPlanner(TOUCHPAD), touch_writer)], ready.wait
    )
    scheduler.send_events([Key(0, "ctrl", True), *create_glide("pinch", scale=2)])
    ready.set()
    wait_until(lambda: key_writer.is_released and touch_writer.is_released, "the release")
    with pytest.raises(OutputError, match="unplugged"):
        scheduler.send_events([])
    scheduler.close()


def test_write_error_after_last_send_is_raised_by_close():
    ready = threading.Event()
    scheduler = OutputScheduler([create_input_queue(FakeWriter(on_write=raise_unplugged_error))], ready.wait)
    scheduler.send_events(create_chord("a"))
    ready.set()
    with pytest.raises(OutputError, match="unplugged"):
        scheduler.close()
