"""Pausing on screen lock, session switch and sleep, with fake services on a real D-Bus."""

import shutil
import subprocess

import pytest

from rfinput.desktop import lock, monitor
from tests.support.fake_desktop import FakeDbusService, FakeLogind, run_driver, start_message_bus
from tests.support.polling import wait_until

pytest_plugins = ["tests.support.fake_desktop"]


class FakeScreenSaver(FakeDbusService):
    is_active = False

    def GetActive(self, path):
        return "b", {"/" + self.name.replace(".", "/"): self.is_active}[path]

    def set_active(self, is_active):
        self.is_active = is_active
        self.emit_signal("/ScreenSaver", self.name, "ActiveChanged", "b", is_active)


@pytest.fixture
def driver_factory(resources, tmp_path, capsys):
    (tmp_path / "p.toml").write_text("[gestures]\nswipe_up = 'a'\nswipe_left = { hold = 'shift', seconds = 600 }")
    return lambda: resources.add(run_driver(tmp_path / "p.toml", capsys))


def test_screen_lock_releases_keys_and_pauses_until_unlock(bus, resources, driver_factory):
    logind, driver = resources.add(FakeLogind()), driver_factory()
    driver.wait_for_status(held_by=[])
    assert driver.perform_swipe("left") == "+shift"
    logind.set_session_properties(LockedHint=True)
    driver.wait_for_status(held_by=[lock.SCREEN_LOCK_REASON])
    assert driver.perform_swipe() == "-shift"
    logind.set_session_properties(LockedHint=False)
    driver.wait_for_status(held_by=[])
    assert driver.perform_swipe() == "+a -a"


def test_locker_process_pauses_driver_until_it_exits(driver_factory, tmp_path, monkeypatch):
    monkeypatch.setenv("WAYLAND_DISPLAY", str(tmp_path / "none"))
    driver = driver_factory()
    driver.wait_for_status(held_by=[])
    (tmp_path / "swaylock").symlink_to(shutil.which("cat"))
    with subprocess.Popen([tmp_path / "swaylock"], stdin=subprocess.PIPE):
        driver.wait_for_status(held_by=[monitor.LOCKER_PROCESS_REASON])
        assert driver.perform_swipe() == ""
    driver.wait_for_status(held_by=[])
    assert driver.perform_swipe() == "+a -a"


def test_driver_starts_paused_if_screen_is_locked(bus, resources, driver_factory):
    resources.add(FakeLogind(locked=True))
    assert driver_factory().perform_swipe() == ""


def test_driver_is_paused_until_logind_responds(bus, resources, driver_factory, monkeypatch):
    monkeypatch.setattr(monitor, "FIRST_RESPONSE_TIMEOUT_S", 0)
    logind = resources.add(FakeLogind())
    logind.replies_enabled.clear()
    driver = driver_factory()
    assert driver.perform_swipe() == ""
    logind.replies_enabled.set()
    driver.wait_for_status(held_by=[])
    assert driver.perform_swipe() == "+a -a"


def test_session_switch_pauses_driver_and_switching_back_keeps_user_pause(bus, resources, driver_factory):
    logind, driver = resources.add(FakeLogind()), driver_factory()
    logind.set_session_properties(Active=False)
    driver.wait_for_status(held_by=[lock.SESSION_SWITCH_REASON])
    assert driver.perform_swipe() == ""
    driver.daemon.set_pause_reason("user", True)
    logind.set_session_properties(Active=True)
    driver.wait_for_status(held_by=["user"])
    assert driver.perform_swipe() == ""


def test_every_sleep_is_delayed_until_keys_are_released(bus, resources, driver_factory):
    logind, driver = resources.add(FakeLogind()), driver_factory()
    for _ in range(2):
        driver.wait_for_status(held_by=[])
        assert driver.perform_swipe("left") == "+shift"
        assert logind.is_sleep_inhibited()
        logind.set_preparing_for_sleep(True)
        wait_until(lambda: not logind.is_sleep_inhibited(), "the release of the sleep inhibitor")
        assert driver.read_key_events() == "-shift"
        assert driver.perform_swipe() == ""
        logind.set_preparing_for_sleep(False)


@pytest.mark.parametrize("service_name", ["org.freedesktop.ScreenSaver", "org.cinnamon.ScreenSaver"])
def test_screen_saver_started_after_driver_pauses_it_until_exit(bus, resources, driver_factory, service_name):
    driver = driver_factory()
    screen_saver = resources.add(FakeScreenSaver(service_name))
    screen_saver.set_active(True)
    driver.wait_for_status(held_by=[lock.SCREEN_SAVER_REASON])
    assert driver.perform_swipe() == ""
    screen_saver.close()
    driver.wait_for_status(held_by=[])
    assert driver.perform_swipe() == "+a -a"


def test_lock_state_survives_bus_restart(resources, driver_factory, tmp_path_factory, monkeypatch):
    bus_directory = tmp_path_factory.mktemp("bus")
    first_bus = resources.add(start_message_bus(bus_directory, monkeypatch))
    resources.add(FakeLogind(locked=True))
    driver = driver_factory()
    driver.wait_for_status(held_by=[lock.SCREEN_LOCK_REASON])
    first_bus.close()
    assert driver.perform_swipe() == ""
    resources.add(start_message_bus(bus_directory, monkeypatch))
    logind = resources.add(FakeLogind())
    driver.wait_for_status(held_by=[])
    logind.set_session_properties(LockedHint=True)
    driver.wait_for_status(held_by=[lock.SCREEN_LOCK_REASON])


def test_missing_bus_logs_warning_and_does_not_pause(driver_factory, monkeypatch, caplog):
    monkeypatch.setenv("WAYLAND_DISPLAY", "none")
    monkeypatch.setattr(monitor, "FIRST_RESPONSE_TIMEOUT_S", None)
    assert driver_factory().perform_swipe() == "+a -a"
    assert "does not report its lock state" in caplog.text
    assert "per-application" not in caplog.text


def test_locker_is_detected_after_delayed_exec(driver_factory, tmp_path, monkeypatch):
    monkeypatch.setenv("WAYLAND_DISPLAY", str(tmp_path / "none"))
    monkeypatch.setattr("rfinput.desktop.lockers.POLL_INTERVAL_S", 0.05)
    driver = driver_factory()
    (tmp_path / "i3lock").symlink_to(shutil.which("cat"))
    with subprocess.Popen(["sh", "-c", 'sleep 0.4; exec "$0"', tmp_path / "i3lock"], stdin=subprocess.PIPE):
        driver.wait_for_status(held_by=[monitor.LOCKER_PROCESS_REASON])


def test_invalid_response_does_not_stop_lock_watcher(bus, resources, driver_factory, monkeypatch):
    logind, driver = resources.add(FakeLogind()), driver_factory()
    driver.wait_for_status(held_by=[])
    with monkeypatch.context() as patch:
        patch.setattr(lock.LogindSource, "_read_session_reasons", lambda self: int("nonsense"))
        logind.set_session_properties(LockedHint=True)
        driver.wait_for_status(held_by=["logind, which has not said whether the screen is locked"])
    driver.wait_for_status(held_by=[lock.SCREEN_LOCK_REASON])
