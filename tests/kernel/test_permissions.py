"""Device access for a non-root user. The guest's root is a temporary overlay, so the tests modify its real /etc."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from rfinput.actions import Role
from rfinput.setup import installation
from rfinput_backends.simulators.ti.mmwave import SimulatedMmwave
from tests.support.driver_process import format_sensor_options
from tests.support.kernel_guest import list_device_nodes
from tests.support.polling import wait_until
from tests.support.programs import BackgroundProcess
from tests.support.synthetic_hand import RFINPUT_COMMAND

NOBODY_ID = 65534
UNPRIVILEGED_PREFIX = ("setpriv", f"--reuid={NOBODY_ID}", f"--regid={NOBODY_ID}", "--clear-groups", "--inh-caps=-all")
SEATS_DIRECTORY = Path("/run/systemd/seats")
DRIVER_TIMEOUT_S = 900


def capture_output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True).stdout


@pytest.fixture
def rule_installer(tmp_path, monkeypatch):
    """Applies the rule as `rfinput setup` does. modprobe is stubbed: the guest has only preloaded modules."""
    (tmp_path / "modprobe").symlink_to(shutil.which("true"))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    change = installation.plan_udev_change()
    yield change.apply_steps
    for path in change.files:
        path.unlink(missing_ok=True)
    capture_output("udevadm", "control", "--reload")


@pytest.fixture
def active_seat(monkeypatch):
    """Gives the user nobody a home directory, access to Python, and the logind seat record that udev reads."""
    for directory in {*Path(sys.executable).resolve().parents, *Path(__file__).parents, *Path(sys.prefix).parents}:
        if not directory.stat().st_mode & 0o001:
            directory.chmod(directory.stat().st_mode | 0o001)
    home = Path("/run/someone")
    home.mkdir()
    os.chown(home, NOBODY_ID, NOBODY_ID)
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(home))
    SEATS_DIRECTORY.mkdir(parents=True)
    (SEATS_DIRECTORY / "seat0").write_text(f"IS_SEAT0=1\nACTIVE=1\nACTIVE_UID={NOBODY_ID}\n")
    yield
    shutil.rmtree(SEATS_DIRECTORY)
    if "system.posix_acl_access" in os.listxattr("/dev/uinput"):
        os.removexattr("/dev/uinput", "system.posix_acl_access")
    Path("/dev/uinput").chmod(0o600)


def test_doctor_reports_missing_permission_and_run_works_with_rule(active_seat, rule_installer, reader_factory):
    command = [*UNPRIVILEGED_PREFIX, *RFINPUT_COMMAND, "doctor", "--json", "--set=sensor.data_port=/nonexistent"]
    doctor = subprocess.run(command, capture_output=True, text=True)
    findings = {line["check"]: line for line in map(json.loads, doctor.stdout.splitlines())}
    assert doctor.returncode == 1 and "module" in findings, doctor.stderr
    assert (findings["module"]["status"], findings["permission"]["status"]) == ("ok", "fault")
    assert "/dev/uinput cannot be opened: Permission denied" in findings["permission"]["message"]
    assert "uaccess" in findings["permission"]["remedy"]

    rule_installer()
    with closing(SimulatedMmwave(fast=True)) as radar:
        for port in (Path(radar.settings[f"sensor.{name}_port"]) for name in ("cli", "data")):
            port.parent.chmod(0o755)
            os.chown(port, NOBODY_ID, -1)
        # Hide the radar's port until the test reads the keyboard's events.
        link = Path(radar.settings["sensor.cli_port"])
        link.rename(link.with_suffix(".away"))
        options = ["--wait", *format_sensor_options(radar), "--set=sensor.silence_limit_s=600"]
        with closing(BackgroundProcess(*UNPRIVILEGED_PREFIX, *RFINPUT_COMMAND, "run", *options)) as driver:
            wait_until(
                lambda: "rfinput keyboard" in list_device_nodes(),
                "the keyboard",
                lambda: driver.lines,
                DRIVER_TIMEOUT_S,
            )
            keyboard = reader_factory("rfinput keyboard")
            link.with_suffix(".away").rename(link)
            wait_until(
                lambda: "KEY_LEFTALT" in keyboard.get_pressed_keys(), "a chord", lambda: driver.lines, DRIVER_TIMEOUT_S
            )
            # The rule grants no read access to keyboards, including the virtual one.
            assert subprocess.run([*UNPRIVILEGED_PREFIX, "test", "-r", keyboard.device.path]).returncode == 1
        assert driver.get_exit_status() == 0


def test_udev_accepts_rule_and_marks_touchpad_external(rule_installer, output_factory):
    rule_installer()
    udev_log = capture_output("udevadm", "test", "/sys/class/misc/uinput")
    assert [line for line in udev_log.splitlines() if "70-rfinput.rules:" in line] == []
    assert "Reading rules file: /etc/udev/rules.d/70-rfinput.rules" in udev_log
    assert "run: 'uaccess'" in udev_log
    output_factory(Role.TOUCH)
    node = wait_until(lambda: list_device_nodes().get("rfinput touchpad"), "the touchpad")
    assert "ID_INPUT_TOUCHPAD_INTEGRATION=external" in capture_output(
        "udevadm", "test", f"/sys/class/input/{Path(node).name}"
    )
