"""Long commands show their progress on a terminal, and nowhere else."""

import json
import os
import pty
import subprocess

import pytest

from rfinput.cli import main
from tests.support.synthetic_hand import RFINPUT_COMMAND, SyntheticHand
from tests.support.terminal import read_terminal_output

pytestmark = pytest.mark.usefixtures("takes_directory")


@pytest.fixture
def takes_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for direction in ("left", "up"):
        (tmp_path / "takes" / direction).mkdir(parents=True)
        for index in range(2):
            hand = SyntheticHand().add_rest(0.3 + index / 10).add_swipe(direction, 0.2)
            hand.save_csv(tmp_path / "takes" / direction / f"{index}.csv")


def run_with_terminal(*arguments):
    """Return the command's piped stdout, and what it wrote to the terminal on its stderr."""
    master_fd, slave_fd = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    command = [*RFINPUT_COMMAND, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=slave_fd, env=environment, text=True) as process:
        os.close(slave_fd)
        terminal_output = read_terminal_output(master_fd)
        return process.stdout.read(), terminal_output


@pytest.mark.parametrize(
    ("arguments", "description"),
    [
        (["evaluate", "--profile", "mine", "--json"], "cross-validating"),
        (["match", "--profile", "mine", "--json", "takes/left/0.csv", "takes/up/0.csv"], "matching"),
        (["replay", "--profile", "mine", "--fast", "takes/left/0.csv"], "replaying"),
        (["inspect", "--json", "--trace", "trace.csv", "--no-smoothing", "takes/left/0.csv"], "tracing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_progress_appears_only_on_terminal_and_leaves_results_unchanged(arguments, description, capfd):
    assert not main(["enroll", "--profile", "mine", "--from", "takes"])
    assert not main(arguments)
    piped = capfd.readouterr()
    assert description not in piped.err
    stdout, terminal_output = run_with_terminal(*arguments)
    assert description in terminal_output
    assert stdout == piped.out
    assert list(map(json.loads, stdout.splitlines()))


def test_enroll_shows_progress_and_keeps_its_messages():
    _, terminal_output = run_with_terminal("enroll", "--profile", "mine", "--from", "takes")
    assert "storing gestures" in terminal_output
    assert "rfinput: enrolled 4 takes of 2 gestures" in terminal_output


def test_error_during_progress_is_printed_and_cursor_is_restored():
    _, terminal_output = run_with_terminal("match", "--vocabulary", "motions", "missing.csv")
    assert "rfinput: missing.csv: No such file or directory" in terminal_output
    assert terminal_output.rindex("\x1b[?25h") > terminal_output.rindex("\x1b[?25l")
