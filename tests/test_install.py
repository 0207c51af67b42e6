import json
import subprocess
import sys
from collections import Counter

import pytest

import rfinput
from tests.support.camera import get_clip_path, require_hand_models
from tests.support.radar_packets import encode_takes
from tests.support.subprocesses import ROOT, run_command
from training.people import draw_scored_segments, load_subjects

pytestmark = pytest.mark.slow


def build_wheel(output_directory):
    run_command(sys.executable, "-m", "build", "--wheel", "--outdir", output_directory, ROOT)
    return next(output_directory.glob("*.whl"))


def get_git_url(output_directory):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("get_requirement", [build_wheel, get_git_url])
def test_install_without_compiler_runs_demo_and_real_capture_outside_checkout(
    get_requirement, data, tmp_path, monkeypatch
):
    run_command(sys.executable, "-m", "venv", tmp_path / "venv")
    monkeypatch.setenv("CC", "/bin/false")
    run_command(tmp_path / "venv/bin/pip", "install", "--no-compile", get_requirement(tmp_path))
    lines = run_command(tmp_path / "venv/bin/rfinput", "demo", "--fast", "--output", "json", cwd=tmp_path).splitlines()
    assert sum(json.loads(line)["type"] == "gesture" for line in lines) == 6

    (subject,) = load_subjects("markovic")
    segments = draw_scored_segments((item for item in subject.segments if item.label.startswith("swipe")), 10)
    config_path = (data / "captures/ti/cfg/markovic_awr1642_sdk20.cfg").resolve()
    (tmp_path / "takes.dat").write_bytes(b"".join(encode_takes(subject, segments, config_path)[1]))
    replay = tmp_path / "venv/bin/rfinput", "replay", "--fast", "--config", config_path, "takes.dat"
    events = map(json.loads, run_command(*replay, cwd=tmp_path).splitlines())
    names = [event["name"] for event in events if event["type"] == "gesture"]
    assert names == [
        gesture.name for gesture in rfinput.gestures(rfinput.open_file(tmp_path / "takes.dat", config_path))
    ]
    assert (Counter(names) & Counter(item.label for item in segments)).total() >= 8


def test_wheel_replays_video_only_with_camera_extra(data, tmp_path):
    require_hand_models()
    run_command(sys.executable, "-m", "venv", tmp_path / "venv")
    wheel, install = build_wheel(tmp_path), (tmp_path / "venv/bin/pip", "install", "--no-compile")
    replay = tmp_path / "venv/bin/rfinput", "replay", "--fast", "--profile", "camera", get_clip_path(data, "thumbs_up")
    run_command(*install, wheel)
    assert "needs the extra `camera`" in subprocess.run(replay, cwd=tmp_path, capture_output=True, text=True).stderr
    run_command(*install, f"{wheel}[camera]")
    assert '"name": "thumbs_up"' in run_command(*replay, cwd=tmp_path)
