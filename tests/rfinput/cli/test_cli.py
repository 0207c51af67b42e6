import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import closing

import pytest

import rfinput as api
from rfinput.cli import main
from rfinput.config.store import get_user_profile_path
from rfinput.runtime.command_launcher import CommandLauncher
from rfinput_backends.simulators.ti.mmwave import SimulatedMmwave
from tests.support.driver_process import CliProcess, format_sensor_options
from tests.support.polling import wait_until
from tests.support.synthetic_hand import RFINPUT_COMMAND, SyntheticHand, run_cli
from tests.support.terminal import read_terminal_output

DEMO_GESTURES = ["swipe_left", "circle_cw", "swipe_right", "circle_ccw", "swipe_down", "swipe_up"]


def parse_events(result, event_type="gesture"):
    return [event for event in map(json.loads, result.stdout.splitlines()) if event["type"] == event_type]


@pytest.fixture
def swipe_file(tmp_path):
    return SyntheticHand().add_rest(0.2).add_swipe("left", 0.1).save_csv(tmp_path / "left.csv")


def test_demo_recognizes_scripted_gestures_without_evdev():
    program_without_evdev = "import sys; sys.modules['evdev'] = None; from rfinput.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", program_without_evdev, "demo", "--fast", "--output", "json"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert [event["name"] for event in parse_events(result)] == DEMO_GESTURES


def test_demo_renders_live_view_on_terminal():
    master_fd, slave_fd = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([*RFINPUT_COMMAND, "demo", "--fast"], stdout=slave_fd, env=environment) as demo:
        os.close(slave_fd)
        terminal_output = read_terminal_output(master_fd)
    assert demo.returncode == 0
    assert all(text in terminal_output for text in ("swipe_left", "would send alt+left", "●"))


@pytest.mark.slow
def test_replay_restarts_per_file_and_is_independent_of_speed(swipe_file, tmp_path):
    right_file = SyntheticHand().add_rest(0.2).add_swipe("right", 0.1).save_csv(tmp_path / "right.csv")
    result = run_cli("replay", "--fast", swipe_file.name, right_file, cwd=tmp_path)
    assert [(event["file"], event["name"]) for event in parse_events(result)] == [
        ("left.csv", "swipe_left"),
        (str(right_file), "swipe_right"),
    ]
    assert set(parse_events(result)[0]) >= {"start", "end", "t", "confidence"}
    assert run_cli("replay", "--fast", swipe_file).stdout == run_cli("replay", swipe_file).stdout


def test_match_reports_unreadable_file_and_ranks_others(swipe_file, tmp_path):
    (tmp_path / "empty.csv").write_text("t,id,x,y,z\n")
    files = ("none.csv", swipe_file, tmp_path / "empty.csv")
    result = run_cli("match", "--json", "--vocabulary", "motions", *files, expected_status=1)
    ranked, empty = map(json.loads, result.stdout.splitlines())
    assert (ranked["ranking"][0]["gesture"], len(ranked["ranking"]), ranked["accepted"]) == ("swipe_left", 6, True)
    assert not empty["accepted"]
    assert result.stderr == "rfinput: none.csv: No such file or directory\n"
    assert "did you mean 'motions'" in run_cli("match", "--vocabulary", "motion", swipe_file, expected_status=1).stderr


def test_python_api_recognizes_gestures_from_file_and_sensor(swipe_file):
    assert [gesture.name for gesture in api.gestures(api.open_file(swipe_file))] == ["swipe_left"]
    assert api.Matcher(vocabulary="motions").rank(api.open_file(swipe_file)).accepted
    with closing(SimulatedMmwave(fast=True)) as radar:
        profile = api.load_profile("desktop", radar.settings)
        with closing(api.gestures(api.open_sensor(profile), profile)) as gestures:
            assert [next(gestures).name for _ in DEMO_GESTURES] == DEMO_GESTURES


@pytest.mark.slow
def test_recording_replays_same_gestures_and_survives_failed_overwrite(tmp_path):
    recording_path = tmp_path / "show.rfi"
    with closing(SimulatedMmwave(fast=True)) as radar:
        run_cli("record", recording_path, "--seconds", radar.duration_s, *format_sensor_options(radar))
        assert (
            "exists already"
            in run_cli("record", recording_path, *format_sensor_options(radar), expected_status=1).stderr
        )
    assert (
        "no such port"
        in run_cli("record", recording_path, "--force", *format_sensor_options(radar), expected_status=1).stderr
    )
    assert [event["name"] for event in parse_events(run_cli("replay", "--fast", recording_path))] == DEMO_GESTURES
    assert json.loads(run_cli("inspect", "--json", recording_path).stdout)["kind"] == "point cloud"


@pytest.mark.slow
def test_recording_is_readable_after_sigkill(tmp_path):
    recording_path = tmp_path / "cut.rfi"
    with (
        closing(SimulatedMmwave(fast=False)) as radar,
        closing(CliProcess("record", recording_path, *format_sensor_options(radar))) as recorder,
    ):
        recorder.wait_until(
            lambda: recording_path.exists() and recording_path.stat().st_size > 1000, "samples in the file"
        )
        recorder.process.send_signal(signal.SIGKILL)
    assert json.loads(run_cli("inspect", "--json", recording_path).stdout)["frames"] >= 10


@pytest.mark.slow
def test_command_runs_only_after_allow_and_without_shell(swipe_file, tmp_path):
    marker_path = tmp_path / "a; touch b"
    run_cli("map", "swipe_left", f"{{ command = {json.dumps(['touch', str(marker_path)])} }}")
    profile, launcher = api.load_profile(), CommandLauncher()
    assert "nothing was allowed" in run_cli("profile", "allow", "desktop", input="\n", expected_status=1).stderr
    launcher.start_command(profile, profile.mapping.commands[0])
    run_cli("profile", "allow", "desktop", input="y\n")
    assert parse_events(run_cli("replay", "--fast", "--profile", "desktop", swipe_file), "command")
    assert parse_events(run_cli("replay", "--fast", swipe_file), "command")
    assert not marker_path.exists()
    launcher.start_command(profile, profile.mapping.commands[0])
    wait_until(marker_path.exists, "the command")
    run_cli("map", "swipe_left", '{ command = ["touch", "other"] }')
    assert "not allowed to run yet: touch other" in run_cli("profile", "check", "desktop").stderr


@pytest.mark.slow
def test_map_edits_profile_and_rejects_unknown_gesture():
    run_cli("map", "swipe_up", "ctrl+t", "--profile", "slides", "--app", "firefox")
    run_cli("map", "rotate", "{ increase = 'volumeup', decrease = 'volumedown' }", "--profile", "slides")
    saved_toml = get_user_profile_path("slides").read_text()
    assert "# blanks the screen" in saved_toml
    firefox_mode = api.load_profile("slides").mapping.layers["default", "firefox"]
    assert firefox_mode.gestures["swipe_up"][0].keys == ("ctrl", "t")
    assert "did you mean 'swipe_up'" in run_cli("map", "swipeup", "a", "--profile", "slides", expected_status=1).stderr
    assert get_user_profile_path("slides").read_text() == saved_toml


def test_plugin_load_error_is_reported_and_other_plugins_work(swipe_file, tmp_path):
    dist_info = tmp_path / "broken-1.dist-info"
    dist_info.mkdir()
    (dist_info / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (dist_info / "entry_points.txt").write_text("[rfinput.readers]\nacme = no_such_module:Reader\n")
    result = run_cli("replay", "--fast", swipe_file, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert "'acme' (no_such_module:Reader) does not load" in result.stderr
    assert parse_events(result)[0]["name"] == "swipe_left"


@pytest.mark.parametrize(
    ("arguments", "expected_hint"),
    [
        ("map wave ctrl+t", "neither built in nor enrolled; valid here: circle_ccw"),
        ("map swipe_up ctrl-t", "as in 'ctrl+t'"),
        ("map swipe_up a --mode writng", "no gesture switches to the mode 'writng'"),
        ("profile check rfid-array", "rfinput setup --profile rfid-array --set KEY=VALUE"),
    ],
)
def test_common_usage_error_prints_hint(arguments, expected_hint, capsys, caplog):
    main(arguments.split())
    assert expected_hint in capsys.readouterr().err + caplog.text


def test_calibrate_saves_printable_tag_sheet(tmp_path):
    sheet_path = tmp_path / "sheet.svg"
    result = run_cli("calibrate", "--profile", "rfid-array", "--sheet", sheet_path)
    assert result.stderr == f"rfinput: saved {sheet_path}; print it at 100% scale\n"
    assert "<svg" in sheet_path.read_text()


def test_status_does_not_import_slow_modules():
    program = "import sys; from rfinput.cli import main; main(['status']); print(*sys.modules)"
    imported_modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.split()
    assert "rfinput.control.client" in imported_modules
    assert not {"numpy", "logging", "platformdirs"} & set(imported_modules)
