"""Synthetic contact streams for scenario tests, and helpers that run the pipeline and the CLI."""

import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np

from rfinput.actions import Key
from rfinput.config.profile import parse_profile
from rfinput.events import Gesture
from rfinput.io.example_store import Examples
from rfinput.pipeline.pipeline import Pipeline
from rfinput.pipeline.training import build_recognizers
from rfinput.samples import Contact, Contacts, Kind

RFINPUT_COMMAND = [sys.executable, "-m", "rfinput"]
SWIPE_DIRECTIONS = {"left": -1, "right": 1, "up": 1j, "down": -1j}


class SyntheticHand:
    """Builds a stream of contacts, one movement after another. Positions are complex: right + 1j * up, in metres."""

    def __init__(self, position=0j, finger_offsets=(0j,), rate_hz=60, noise_m=0.001, seed=0):
        self.samples, self.t, self.position = [], 0.0, position
        self._finger_offsets, self._step_s, self._noise_m = np.array(finger_offsets), 1 / rate_hz, noise_m
        self._rng = np.random.default_rng(seed)

    def add_motion(self, duration_s, get_offset=lambda progress: 0, get_finger_scale=lambda progress: 1, eased=True):
        start_position, finger_offsets = self.position, self._finger_offsets
        for phase in np.linspace(0, 1, round(duration_s / self._step_s) + 1)[1:]:
            progress = phase**3 * (10 - 15 * phase + 6 * phase**2) if eased else phase
            self.position = start_position + get_offset(progress)
            self._finger_offsets = finger_offsets * get_finger_scale(progress)
            self.t += self._step_s
            tips = self.position + self._finger_offsets
            points = np.c_[tips.real, tips.imag, 0 * tips.real] + self._rng.normal(0, self._noise_m, (len(tips), 3))
            contacts = tuple(Contact(index, *row) for index, row in enumerate(points.tolist()))
            self.samples.append(Contacts(self.t, contacts))
        return self

    def add_rest(self, duration_s=1.0):
        return self.add_motion(duration_s)

    def add_absence(self, duration_s=1.0):
        self.t += duration_s
        return self

    def add_move(self, displacement, duration_s=0.4, eased=True):
        return self.add_motion(duration_s, lambda progress: displacement * progress, eased=eased)

    def add_swipe(self, direction, rest_s=1.0):
        return self.add_move(0.3 * SWIPE_DIRECTIONS[direction]).add_rest(rest_s)

    def add_circle(self, turns=1, rest_s=1.0):
        """Counter-clockwise; negative `turns` are clockwise."""
        return self.add_motion(1.0, lambda progress: 0.12 * (np.exp(2j * np.pi * turns * progress) - 1)).add_rest(
            rest_s
        )

    def add_polyline(self, *corners, duration_s=1.2):
        corner_progress = np.linspace(0, 1, len(corners) + 1)
        return self.add_motion(duration_s, lambda progress: np.interp(progress, corner_progress, [0, *corners]))

    def add_pinch(self, factor, duration_s=0.6):
        """A complex `factor` also rotates the fingers."""
        return self.add_motion(duration_s, get_finger_scale=lambda progress: factor**progress)

    def save_csv(self, path):
        rows = (
            f"{sample.t:.4f},{contact.id},{contact.x:.5f},{contact.y:.5f},{contact.z:.5f}\n"
            for sample in self.samples
            for contact in sample.contacts
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("t,id,x,y,z\n" + "".join(rows))
        return path


def parse_test_profile(text=""):
    return parse_profile(tomllib.loads(text), Path("test.toml"), Path("no examples"))


def create_pipeline(text="", kind=Kind.CONTACTS, examples=None):
    return Pipeline(build_recognizers(parse_test_profile(text), kind, examples or Examples()))


def collect_events(hand, text=""):
    return list(create_pipeline(text).replay(hand.samples))


def get_gesture_names(emitted):
    return [event.name for event in emitted if isinstance(event, Gesture)]


def format_key_events(emitted):
    """Format presses and releases as in "+ctrl +t -t -ctrl"."""
    return " ".join(("+" if event.down else "-") + event.key for event in emitted if isinstance(event, Key))


def run_cli(*arguments, expected_status=0, **options):
    result = subprocess.run(
        [*RFINPUT_COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == expected_status, result.stderr
    return result
