"""Injects faults into a simulated device during a held drag, and times the daemon's recovery."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import get_args

from rfinput import plugins
from rfinput.actions import Button
from rfinput.cli.common import build_simulator_overrides
from rfinput.contracts import Fault, Simulator
from rfinput.daemon import Daemon
from rfinput.events import Event, Gesture, Rejection

FAULTS = get_args(Fault)
# Longer than any simulated gesture plus its decision delay.
GESTURE_TIMEOUT_S = 4.0
# Long enough for the subject to finish the motion that began the drag, and to return the hand.
MIN_FAULT_DURATION_S = 3.0
TIMEOUT_S = 90.0
MAX_ATTEMPTS = 10
# Its miss rate is too high, even without a fault, to measure recovery.
UNRELIABLE_GESTURE = "one_finger"


@dataclass(frozen=True)
class TrialResult:
    release_delay_s: float
    """From the fault to the button's release."""
    signal_delay_s: float
    """From the device's restoration to its first sample."""
    recovery_delay_s: float
    """From the device's restoration to the start of the first recognized gesture."""
    misses: list[str]
    """For each failed attempt before that gesture, the gesture names and rejection reasons emitted."""


def _wait_until(condition: Callable[[], object], timeout_s: float) -> bool:
    deadline_s = time.monotonic() + timeout_s
    while not condition() and time.monotonic() < deadline_s:
        time.sleep(0.01)
    return bool(condition())


def _measure_wait_s(condition: Callable[[], object], error_message: str) -> float:
    start_s = time.monotonic()
    if not _wait_until(condition, TIMEOUT_S):
        raise TimeoutError(error_message)
    return time.monotonic() - start_s


class _FaultHarness:
    """A daemon on a simulated device, with one of the simulator's gestures mapped to a drag."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._gesture_name = next(name for name in simulator.acts if name != UNRELIABLE_GESTURE)
        drag = {"gestures": {self._gesture_name: {"drag": "left", "seconds": 600}}, "continuous": {}}
        self.daemon = Daemon("desktop", build_simulator_overrides(simulator) | drag, outputs=[])
        self.daemon.event_listeners.append(self._handle_events)
        self.is_down = False
        self._event_descriptions: list[str] = []

    def _handle_events(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, Button):
                self.is_down = event.down
            elif isinstance(event, Gesture | Rejection):
                self._event_descriptions.append(event.name if isinstance(event, Gesture) else event.reason)

    def has_signal(self) -> bool:
        return any(not driver.sensor_error and driver.pipeline.observation.t for driver in self.daemon.drivers.values())

    def get_sensor_time(self) -> float:
        return max(driver.pipeline.observation.t for driver in self.daemon.drivers.values())

    def _attempt_toggle(self) -> bool:
        """Under load the simulator lags the wall clock, so `GESTURE_TIMEOUT_S` is measured in sensor time."""
        was_down, end_t = self.is_down, self.get_sensor_time() + GESTURE_TIMEOUT_S
        self._simulator.perform(self._gesture_name)
        _measure_wait_s(
            lambda: self.is_down != was_down or self.get_sensor_time() > end_t, "sensor time does not advance"
        )
        return self.is_down != was_down

    def toggle_drag(self) -> tuple[float, list[str]]:
        """Retry the gesture until the button toggles. Return that attempt's start time and the earlier misses."""
        misses = []
        while len(misses) < MAX_ATTEMPTS:
            attempt_start_s, self._event_descriptions = time.monotonic(), []
            if self._attempt_toggle():
                return attempt_start_s, misses
            misses.append("; ".join(self._event_descriptions) or "nothing")
        raise TimeoutError(f"{self._gesture_name} was not recognized in {MAX_ATTEMPTS} attempts: {misses}")

    def inject_fault(self, fault: Fault | None) -> TrialResult:
        self._simulator.fail(fault)
        fault_end_s = time.monotonic() + MIN_FAULT_DURATION_S
        release_delay_s = _measure_wait_s(lambda: not (fault and self.is_down), f"{fault}: the button was not released")
        _measure_wait_s(
            lambda: not (fault and self.has_signal()), f"{fault}: the driver did not detect the signal loss"
        )
        time.sleep(max(fault_end_s - time.monotonic(), 0))
        self._simulator.fail(None)
        restored_s = time.monotonic()
        signal_delay_s = _measure_wait_s(self.has_signal, f"{fault}: the driver did not reconnect")
        attempt_start_s, misses = self.toggle_drag()
        return TrialResult(release_delay_s, signal_delay_s, attempt_start_s - restored_s, misses)


def run_fault_trials(sensor: str, faults: Sequence[Fault | None]) -> list[TrialResult]:
    """Raise TimeoutError if the button stays down or gestures do not recover. A fault of None is a control trial."""
    with closing(plugins.simulators.load(sensor)(fast=False, show=False)) as simulator:
        harness = _FaultHarness(simulator)
        daemon_thread = threading.Thread(target=harness.daemon.serve)
        daemon_thread.start()
        try:
            _measure_wait_s(harness.has_signal, f"{sensor}: no sample was received")
            harness.toggle_drag()
            results = list(map(harness.inject_fault, faults))
        finally:
            harness.daemon.stop()
            daemon_thread.join()
        if harness.is_down:
            raise TimeoutError(f"{sensor}: the button was not released when the daemon stopped")
        return results
