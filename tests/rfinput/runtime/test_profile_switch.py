"""Profile switches, reloads, pauses and shutdown when they overlap."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from rfinput.actions import Key
from rfinput.config.store import create_profile
from rfinput.daemon import Daemon
from rfinput.errors import RfinputError
from tests.support.fake_desktop import ScriptedSensor
from tests.support.polling import DEFAULT_TIMEOUT_S, wait_until


class GatedDaemon:
    """A daemon whose loads of the profile `first` can be blocked."""

    def __init__(self):
        self.first_path = create_profile("first", b'gestures.swipe_up = { hold = "a", seconds = 600 }')
        create_profile("second", b'gestures.swipe_up = "b"')
        self.sensor, self.key_events, self.loaded_names = ScriptedSensor(), [], []
        self.load_blocked, self.load_allowed = threading.Event(), threading.Event()
        self.load_allowed.set()
        self.daemon = Daemon("first", outputs=[], create_sensor=self._create_sensor)
        self.daemon.event_listeners.append(self._record_keys)
        self.daemon.load_listeners.append(lambda profile: self.loaded_names.append(profile.name))
        self.supervisor = threading.Thread(target=self.daemon.serve)

    def block_reload(self):
        self.load_allowed.clear()
        self.first_path.write_bytes(self.first_path.read_bytes() + b"\n# edited")
        assert self.load_blocked.wait(DEFAULT_TIMEOUT_S)

    def perform_swipe(self):
        self.sensor.perform_motion(lambda hand: hand.add_rest().add_swipe("up"))

    def _create_sensor(self, profile):
        if profile.name == "first" and not self.load_allowed.is_set():
            self.load_blocked.set()
            assert self.load_allowed.wait(DEFAULT_TIMEOUT_S)
        return self.sensor

    def _record_keys(self, events):
        self.key_events += [(event.key, event.down) for event in events if isinstance(event, Key)]


@pytest.fixture
def gated_daemon():
    gated_daemon = GatedDaemon()
    gated_daemon.supervisor.start()
    wait_until(lambda: gated_daemon.loaded_names, "the first load")
    yield gated_daemon
    gated_daemon.load_allowed.set()
    gated_daemon.daemon.stop()
    gated_daemon.supervisor.join()


def test_reload_in_progress_does_not_undo_a_switch(gated_daemon):
    gated_daemon.block_reload()
    with ThreadPoolExecutor() as executor:
        switch = executor.submit(gated_daemon.daemon.switch_profile, "second")
        # A switch that is not serialised with the reload completes in this time, and is then overwritten.
        threading.Timer(0.5, gated_daemon.load_allowed.set).start()
        switch.result(DEFAULT_TIMEOUT_S)
    wait_until(lambda: len(gated_daemon.loaded_names) == 3, "the reload and the switch")
    gated_daemon.perform_swipe()
    assert gated_daemon.daemon.profile_name == "second"
    assert gated_daemon.key_events == [("b", True), ("b", False)]


def test_pause_takes_effect_before_returning_while_a_profile_loads(gated_daemon):
    gated_daemon.perform_swipe()
    gated_daemon.block_reload()
    gated_daemon.daemon.set_pause_reason("user", True)
    assert gated_daemon.key_events == [("a", True), ("a", False)]
    gated_daemon.load_allowed.set()
    wait_until(lambda: len(gated_daemon.loaded_names) == 2, "the reload")
    gated_daemon.perform_swipe()
    assert gated_daemon.key_events == [("a", True), ("a", False)]


def test_stop_releases_inputs_without_waiting_for_a_reload(gated_daemon):
    gated_daemon.perform_swipe()
    gated_daemon.block_reload()
    gated_daemon.daemon.stop()
    gated_daemon.supervisor.join(DEFAULT_TIMEOUT_S)
    assert not gated_daemon.supervisor.is_alive()
    assert gated_daemon.key_events == [("a", True), ("a", False)]
    with pytest.raises(RfinputError, match="has stopped"):
        gated_daemon.load_allowed.set()
        gated_daemon.daemon.switch_profile("second")
