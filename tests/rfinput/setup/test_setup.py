"""`rfinput setup` in a temporary root. The programs that change the system are stubs that log their arguments."""

import io
import os
import sys
import threading
from dataclasses import replace
from functools import partial
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from types import SimpleNamespace

import pytest
from serial.tools.list_ports_common import ListPortInfo

from rfinput import load_profile, open_file, open_sensor, stream
from rfinput.cli import main
from rfinput.config.device import get_device_path
from rfinput.config.profile_check import check_profile
from rfinput.config.store import create_profile, get_user_profile_path, list_builtin_profiles, load_sensor_profiles
from rfinput.config.user_state import read_selected_profile
from rfinput.contracts import Download
from rfinput.enrollment.prompt_runner import Countdown
from rfinput.samples import Kind
from rfinput.setup import discovery, installation
from rfinput_backends.camera import model_files
from tests.support.camera import require_hand_models
from tests.support.gesture_takes import draw_shape, write_takes
from tests.support.synthetic_hand import SyntheticHand, format_key_events

setup = import_module("rfinput.cli.setup")
TI_USB_ID, XETHRU_USB_ID, OTHER_USB_ID = (0x0451, 0xBEF3), (0x03EB, 0x6124), (0x0403, 0x6001)


class FakeContactSensor:
    """A contact sensor whose synthetic hand performs the prompted motions."""

    kind, is_live, udev_rule, missing_files = Kind.CONTACTS, True, "", ()

    def __init__(self):
        self.hand, self.skips_swipes = SyntheticHand(), False

    def handle_feedback(self, feedback):
        if not isinstance(feedback, Countdown) or feedback.remaining_s:
            return
        motion = feedback.prompt.act
        self.hand.add_rest(0.5)
        if motion == "reach":
            self.hand.add_polyline(0.3, 0.3j, -0.3, -0.3j, 0.3, 0.3j, -0.3, -0.3j, 0, duration_s=5)
        elif motion.startswith("swipe_") and not self.skips_swipes:
            self.hand.add_swipe(motion.removeprefix("swipe_"), rest_s=3).add_move(-self.hand.position, 2)

    def list_missing_files(self):
        return self.missing_files

    def samples(self):
        while True:
            yield (self.hand.samples or self.hand.add_rest(0.1).samples).pop(0)


@pytest.fixture
def fake_system(tmp_path, monkeypatch, isolated_home):
    root, command_log, ports, sensor = tmp_path / "root", tmp_path / "commands", [], FakeContactSensor()
    mice, cameras = [SimpleNamespace(name="Some Mouse")], {}
    (root / "run/systemd/system").mkdir(parents=True)
    command_log.touch()
    (tmp_path / "bin").mkdir()
    scripts = dict.fromkeys(("udevadm", "modprobe", "systemctl"), f'echo "${{0##*/}} $*" >>{command_log}')
    scripts["sudo"] = f'echo "sudo $1" >>{command_log}; [ "$1" = --non-interactive ] && shift; exec "$@"'
    for name, script in scripts.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setattr(installation, "ROOT", root)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr("rfinput_backends.serial_ports.comports", lambda: ports)
    monkeypatch.setattr("rfinput_backends.mouse.backend.list_pointing_devices", lambda: mice)
    monkeypatch.setattr("rfinput_backends.camera.backend.list_cameras", lambda: cameras)
    # No device is opened, whichever backend the profile names.
    monkeypatch.setattr(setup, "open_sensor", lambda profile: sensor)
    monkeypatch.setattr("rfinput.cli.prompts.print_feedback", sensor.handle_feedback)

    def attach_device(usb_id, *devices):
        for device in devices:
            ports.append(ListPortInfo(device, skip_link_detection=True))
            ports[-1].vid, ports[-1].pid, ports[-1].serial_number = *usb_id, devices[0]

    def run_setup(*options, terminal_input=None):
        """With `terminal_input`, stdin is a terminal; otherwise it is a pipe that answers "y"."""
        monkeypatch.setattr(sys, "stdin", io.StringIO("y\n" * 9 if terminal_input is None else terminal_input))
        sys.stdin.isatty = lambda: terminal_input is not None
        return main(["setup", *options])

    def list_files():
        paths = (path for directory in (root, isolated_home / "config") for path in directory.rglob("*"))
        return sorted(path.name for path in paths if path.is_file())

    unit_path = isolated_home / "config/systemd/user/rfinput.service"
    return SimpleNamespace(
        root=root,
        command_log=command_log,
        sensor=sensor,
        cameras=cameras,
        attach_device=attach_device,
        run_setup=run_setup,
        list_files=list_files,
        unit_path=unit_path,
    )


@pytest.fixture
def system_with_radar(fake_system):
    fake_system.attach_device(TI_USB_ID, "/dev/ttyACM0", "/dev/ttyACM1")
    return fake_system


def test_setup_with_usb_radar_writes_profile_rule_and_service(system_with_radar, capsys):
    assert system_with_radar.run_setup("--yes") == 0
    profile, stdout = load_profile(), capsys.readouterr().out
    assert profile.values.get("sensor") == {"backend": "ti_uart"}
    assert profile.recognition.engagement.zone_m
    assert "Found a TI mmWave radar on /dev/ttyACM0 and /dev/ttyACM1" in stdout
    assert "Recognised 4 of 6" in stdout
    rule_path = system_with_radar.root / "etc/udev/rules.d" / installation.UDEV_RULE_FILE
    assert rule_path.read_text() == installation.read_packaged_file(installation.UDEV_RULE_FILE)
    assert f"ExecStart={sys.executable} -P -m rfinput run --wait\n" in system_with_radar.unit_path.read_text()
    commands = system_with_radar.command_log.read_text().splitlines()
    assert set(commands) > {"sudo --non-interactive", "modprobe uinput", "systemctl --user restart rfinput.service"}
    assert all(f"{command}\n" in stdout for command in commands if not command.startswith("sudo"))


@pytest.mark.parametrize(("options", "expected_status"), [(["--dry-run"], 0), (["--dry-run", "--yes"], 0), ([], 1)])
def test_dry_run_and_piped_confirmations_change_nothing(system_with_radar, capsys, options, expected_status):
    assert system_with_radar.run_setup(*options) == expected_status
    stdout = capsys.readouterr().out
    assert all(text in stdout for text in ("device.toml", 'TAG+="uaccess"', "ExecStart=", "Nothing was changed"))
    assert (system_with_radar.list_files(), system_with_radar.command_log.read_text()) == ([], "")


@pytest.mark.slow
def test_default_answers_save_and_calibrate_but_install_nothing(system_with_radar):
    assert system_with_radar.run_setup(terminal_input="\n" * 4) == 0
    assert (system_with_radar.list_files(), system_with_radar.command_log.read_text()) == (["device.toml"], "")


def test_end_of_input_is_not_a_confirmation(system_with_radar):
    assert system_with_radar.run_setup(terminal_input="") == 130
    assert system_with_radar.list_files() == []


@pytest.mark.slow
def test_service_is_not_installed_when_recognition_fails(system_with_radar, caplog):
    system_with_radar.sensor.skips_swipes = True
    assert system_with_radar.run_setup("--yes") == 1
    assert "too few" in caplog.text
    assert not system_with_radar.unit_path.exists()


def test_edited_rule_is_diffed_backed_up_and_installed_once(system_with_radar, capsys):
    rule_path = system_with_radar.root / "etc/udev/rules.d" / installation.UDEV_RULE_FILE
    rule_path.parent.mkdir(parents=True)
    rule_path.write_text("# mine\n")
    system_with_radar.run_setup(terminal_input="y\ny\nn\nn\n")
    assert "-# mine" in capsys.readouterr().out
    assert rule_path.with_name(f"{rule_path.name}.~1~").read_text() == "# mine\n"
    system_with_radar.run_setup("--dry-run")
    assert "The udev rule is installed" in capsys.readouterr().out


def test_sudo_failure_is_reported_and_setup_continues(system_with_radar, tmp_path, caplog, capsys):
    (tmp_path / "bin/sudo").write_text("#!/bin/sh\nexit 1\n")
    assert system_with_radar.run_setup(terminal_input="y\ny\ny\nn\n") == 1
    assert "failed with status 1" in caplog.text
    assert "in use, but a step above failed" in capsys.readouterr().out
    assert load_profile().recognition.engagement.zone_m


def test_choosing_among_several_sensors_preserves_user_profile_text(system_with_radar):
    system_with_radar.attach_device(TI_USB_ID, "/dev/ttyACM2", "/dev/ttyACM3")
    system_with_radar.attach_device(OTHER_USB_ID, "/dev/ttyUSB0")
    create_profile("mine", b"# my own\n[gestures]\nswipe_up = 'a'\n")
    assert system_with_radar.run_setup("--yes", "--profile", "mine") == 1
    assert system_with_radar.run_setup("--profile", "mine", terminal_input="3\n2\ny\nn\ny\n") == 0
    assert get_user_profile_path("mine").read_text().startswith("# my own\n[gestures]\nswipe_up = 'a'\n")
    assert load_profile("mine").values.get("sensor")["data_port"] == "/dev/ttyACM3"
    assert read_selected_profile() == "mine"


def test_xethru_x4_is_discovered(fake_system):
    fake_system.attach_device(XETHRU_USB_ID, "/dev/ttyACM0")
    settings = [candidate.settings for candidate in discovery.discover_sensors() if not candidate.is_fallback]
    assert settings == [{"backend": "xethru"}]


def test_undiscoverable_sensor_is_configured_from_builtin_profile(fake_system, tmp_path, monkeypatch, capsys):
    template_path = tmp_path / "reader.toml"
    template_path.write_text('description = "Tags"\nrecognizers = []\n[sensor]\nbackend = "llrp"\nhost = "localhost"\n')
    monkeypatch.setattr(discovery, "list_builtin_profiles", lambda: {"reader": template_path})
    assert fake_system.run_setup("--dry-run") == 0
    assert "2. reader: Tags" in capsys.readouterr().out
    assert fake_system.run_setup(terminal_input="2\nhost=127.0.0.1\n\ny\nn\nn\nn\n") == 0
    assert load_profile().values.get("sensor") == {"backend": "llrp", "host": "127.0.0.1"}


def test_mouse_is_listed_but_never_selected_automatically(fake_system):
    assert fake_system.run_setup("--yes") == 1
    assert "device.toml" not in fake_system.list_files()
    assert fake_system.run_setup(terminal_input="1\ny\nn\nn\n") == 0
    assert load_profile().values.get("sensor") == {"backend": "evdev", "device": "Some Mouse"}


def test_camera_is_offered_but_never_selected_automatically(fake_system, capsys):
    fake_system.cameras["/dev/video7"] = "the camera Cam"
    fake_system.sensor.kind = Kind.HANDS
    assert fake_system.run_setup("--yes") == 1
    assert "1. the camera Cam" in capsys.readouterr().out
    assert fake_system.run_setup(terminal_input="1\ny\nn\nn\nn\n") == 0
    assert read_selected_profile() == "camera"
    assert load_profile("camera").values.get("sensor") == {"backend": "camera", "device": "/dev/video7"}


@pytest.fixture
def published_file(system_with_radar, tmp_path, monkeypatch):
    """A file that the sensor lacks, on a loopback server."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (source := tmp_path / "published/model.bin").parent.mkdir()
    source.write_bytes(b"weights")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=source.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/model.bin"
        download = Download("a model", url, sha256(b"weights").hexdigest(), 7, tmp_path / "models/model.bin")
        system_with_radar.sensor.missing_files = [download]
        yield SimpleNamespace(source=source, download=download)
        server.shutdown()


def test_model_is_downloaded_only_after_consent(system_with_radar, published_file, capsys):
    assert system_with_radar.run_setup("--dry-run") == 0
    assert published_file.download.url in capsys.readouterr().out
    assert system_with_radar.run_setup(terminal_input="y\nn\nn\n\n") == 1
    assert not published_file.download.path.exists()
    assert system_with_radar.run_setup(terminal_input="n\ny\nn\nn\n") == 0
    assert published_file.download.path.read_bytes() == b"weights"


@pytest.mark.parametrize(
    ("content", "message"), [(b"weigh", "SHA-256"), (b"weights2", "SHA-256"), (None, "cannot download")]
)
def test_failed_download_saves_nothing(system_with_radar, published_file, caplog, content, message):
    published_file.source.write_bytes(content) if content else published_file.source.unlink()
    assert system_with_radar.run_setup("--yes") == 1
    assert message in caplog.text
    assert not published_file.download.path.exists() and not system_with_radar.unit_path.exists()


def test_real_hand_models_are_taken_from_a_directory(system_with_radar, published_file, monkeypatch):
    directory = require_hand_models()
    monkeypatch.delenv(model_files.DIRECTORY_VARIABLE)
    missing_files = [replace(file, url=published_file.download.url) for file in model_files.list_missing_models()]
    system_with_radar.sensor.missing_files = missing_files
    assert system_with_radar.run_setup("--models", str(directory), terminal_input="y\nn\ny\nn\nn\n") == 0
    assert (len(missing_files), model_files.list_missing_models()) == (2, [])


def test_invalid_setting_saves_nothing(fake_system, capsys):
    assert fake_system.run_setup("--yes", "--set", "sensor.backend=ti_urat") == 1
    assert "did you mean 'ti_uart'" in capsys.readouterr().err
    assert fake_system.list_files() == []


def test_setup_refuses_to_run_under_sudo(fake_system, monkeypatch, capsys):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setenv("SUDO_USER", "someone")
    assert fake_system.run_setup("--yes") == 1
    assert "without sudo" in capsys.readouterr().err


def read_sensor_settings(name):
    return {part: profile.values["sensor"] for part, profile in load_sensor_profiles(name).items()}


@pytest.mark.slow
def test_one_setup_and_one_enrollment_serve_every_builtin_profile_that_suits_the_sensor(fake_system, tmp_path):
    assert fake_system.run_setup("--set", "sensor.backend=stdin", terminal_input="y\nn\ny\nn\n") == 0
    assert main(["enroll", "--from", str(write_takes(tmp_path / "takes", vee="vee"))]) == 0
    zone_m = load_profile().recognition.engagement.zone_m
    names = [name for name, path in list_builtin_profiles().items() if "[sensor]" not in path.read_text()]
    assert zone_m and {"media", "slides", "pointer", "writing", "vrchat"} <= set(names)
    file = open_file(draw_shape(SyntheticHand().add_rest(), "vee", 7).add_rest().save_csv(tmp_path / "vee.csv"))
    for name in names:
        assert main(["profile", "use", name]) == main(["map", "vee", "f9"]) == 0
        profile = load_profile(name, {"engagement.wake": ""})
        assert (profile.values["sensor"], profile.recognition.engagement.zone_m) == ({"backend": "stdin"}, zone_m)
        assert format_key_events(stream(file, profile)) == "+f9 -f9"


def test_sensor_with_a_builtin_profile_selects_it_and_its_copy_keeps_the_shared_sensor(fake_system, monkeypatch):
    monkeypatch.setattr(setup, "open_sensor", open_sensor)
    assert fake_system.run_setup("--profile", "uwb", "--set", "sensor.port=/x", terminal_input="y\nn\nn\nn\n") == 0
    assert main(["map", "one_finger", "a"]) == 0
    assert "[sensor]" not in get_user_profile_path("uwb").read_text()
    assert read_sensor_settings("uwb") == {"uwb": {"backend": "xethru", "front_end": "uwb", "port": "/x"}}


def test_setup_adds_and_changes_a_sensor(fake_system, monkeypatch):
    monkeypatch.setattr(setup, "open_sensor", open_sensor)
    answers = {"terminal_input": "y\nn\nn\nn\n"}
    fake_system.attach_device(XETHRU_USB_ID, "/dev/ttyACM0")
    assert fake_system.run_setup(**answers) == 0
    assert fake_system.run_setup("--add-sensor", "table", "--set", "sensor.backend=tuio", **answers) == 0
    uwb, tuio = {"backend": "xethru", "front_end": "uwb"}, {"backend": "tuio"}
    assert (read_selected_profile(), read_sensor_settings("uwb")) == ("uwb", {"uwb": uwb})
    assert read_sensor_settings("media") == {"media:main": uwb, "media:table": tuio}
    assert (
        main(["map", "swipe_up", "a", "--profile", "media:table"])
        == main(["map", "swipe_up", "b", "--profile", "media"])
        == 0
    )
    assert fake_system.run_setup("--change-sensor", "--set", "sensor.backend=stdin", **answers) == 0
    assert read_sensor_settings("media") == {"media:main": {"backend": "stdin"}, "media:table": tuio}
    assert read_selected_profile() == "desktop"
    assert "xethru" in get_device_path().with_name("device.toml~").read_text()


def test_named_profile_for_a_second_sensor_leaves_the_shared_one(fake_system, monkeypatch):
    monkeypatch.setattr(setup, "open_sensor", open_sensor)
    for options in (["--set", "sensor.backend=stdin"], ["--profile", "table", "--set", "sensor.backend=tuio"]):
        assert fake_system.run_setup(*options, terminal_input="y\nn\nn\nn\n") == 0
    assert [load_profile(name).values["sensor"]["backend"] for name in ("media", "table")] == ["stdin", "tuio"]


def test_setup_offers_to_share_the_sensor_calibration_and_takes_of_an_earlier_profile(fake_system, tmp_path):
    text = 'sensor.backend = "stdin"\nengagement.zone_m.x = [-1, 1]\n\n# Mine\n[gestures]\n'
    path = create_profile("desktop", text.encode())
    assert main(["enroll", "--from", str(write_takes(tmp_path / "takes", vee="vee"))]) == main(["map", "vee", "a"]) == 0
    assert fake_system.run_setup(terminal_input="y\nn\nn\nn\n") == 0
    assert path.read_text() == '\n# Mine\n[gestures]\nvee = "a"\n'
    for name in ("desktop", "media"):
        factory = check_profile(load_profile(name)).factory
        assert (factory.enrolled_gestures, factory.profile.recognition.engagement.zone_m[0]) == ({"vee"}, (-1, 1))


def test_sensor_that_needs_its_own_rule_gets_it_once_beside_the_users_lines(fake_system, capsys):
    fake_system.sensor.udev_rule = 'ATTRS{name}=="Some Mouse", TAG+="uaccess"'
    path = fake_system.root / "etc/udev/rules.d" / installation.SENSOR_RULES_FILE
    path.parent.mkdir(parents=True)
    path.write_text("# mine")
    assert fake_system.run_setup("--dry-run", "--set", "sensor.backend=evdev") == 0
    assert fake_system.sensor.udev_rule in capsys.readouterr().out
    assert fake_system.run_setup(terminal_input="1\ny\nn\ny\nn\nn\n") == 0
    assert path.read_text() == f"# mine\n{fake_system.sensor.udev_rule}\n"
    capsys.readouterr()
    fake_system.run_setup("--dry-run")
    assert "Sensor permission" not in capsys.readouterr().out
