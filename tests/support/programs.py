"""Action builders, and the programs that receive output in tests: an X server, a GTK window and libinput."""

import json
import os
import re
import signal
import subprocess
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from rfinput.actions import Key, Phase, Touch
from tests.support.polling import wait_until

SCREEN_SIZE_PX = (1024, 768)
# The kernel drops events when a reader is not scheduled in time to empty its buffer.
HIGH_PRIORITY_PREFIX = ("nice", "-n", "-15")


def create_chord(*keys):
    return [Key(0, key, True) for key in keys] + [Key(0, key, False) for key in reversed(keys)]


def create_glide(gesture, fingers=2, **values):
    return [Touch(0, Phase.BEGIN, gesture, fingers), Touch(0, Phase.END, gesture, fingers, glide_s=0.2, **values)]


class BackgroundProcess:
    """A subprocess whose stdout and stderr are collected in `lines`."""

    def __init__(self, *command, **environment):
        self._process = subprocess.Popen(
            command, env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self.lines = []
        self._reader = threading.Thread(target=self._read_lines, daemon=True)
        self._reader.start()

    def wait_until(self, condition, description):
        def check_condition():
            is_running = self._reader.is_alive()
            result = condition()
            assert result or is_running, (
                f"{self._process.args} exited while waiting for {description}\n{self._get_output_tail()}"
            )
            return result

        return wait_until(check_condition, description, self._get_output_tail)

    def send_signal(self, signal_number):
        self._process.send_signal(signal_number)

    def get_exit_status(self):
        """Return None while the process is running."""
        return self._process.poll()

    def close(self):
        self._process.terminate()
        self._process.send_signal(signal.SIGCONT)
        self._process.wait()
        self._reader.join(10)
        self._process.stdout.close()

    def _get_output_tail(self):
        return "\n".join(self.lines[-60:])

    def _read_lines(self):
        for line in self._process.stdout:
            self.lines.append(line.rstrip())


@contextmanager
def run_x_server(*command):
    """Yield the server, with its free `display`. Auto-repeat is off, because a stall can prolong a key press."""
    with closing(BackgroundProcess(*command, "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-r")) as server:
        display_number = server.wait_until(lambda: next(filter(str.isdigit, server.lines), None), "the display number")
        server.display = f":{display_number}"
        yield server


class Window(BackgroundProcess):
    def __init__(self, display):
        script = Path(__file__).with_name("window.py")
        disabled_services = {"NO_AT_BRIDGE": "1", "GIO_USE_VFS": "local", "GSETTINGS_BACKEND": "memory"}
        display_environment = {"DISPLAY": display, "GDK_BACKEND": "x11", "GTK_IM_MODULE": "gtk-im-context-simple"}
        super().__init__(
            "/usr/bin/python3",
            "-I",
            str(script),
            DBUS_SESSION_BUS_ADDRESS="disabled:",
            **disabled_services,
            **display_environment,
        )
        self.wait_until(lambda: self.get_events("ready"), "the window to get the focus")

    def get_events(self, kind):
        return [json.loads(line) for line in list(self.lines) if line.startswith(f'{{"kind": "{kind}"')]

    def wait_for_events(self, kind, count):
        self.wait_until(lambda: len(self.get_events(kind)) >= count, f"{count} {kind} events")
        return self.get_events(kind)

    def send_and_read_text(self, output, actions):
        """Send `actions`, wait until the window has received them all, then return and clear its text."""
        self.lines.clear()
        output.send([*actions, *create_chord("f12")], "")
        return self.wait_for_events("text", 1)[0]["text"]


class Libinput(BackgroundProcess):
    """`libinput debug-events`, with tapping enabled so that an unintended tap is reported."""

    def __init__(self):
        super().__init__(*HIGH_PRIORITY_PREFIX, "stdbuf", "-oL", "libinput", "debug-events", "--enable-tap")

    def wait_for_device(self, name):
        """Return the latest DEVICE_ADDED line for the device `name`."""
        find_added_lines = lambda: [line for line in self.lines if re.search(rf"DEVICE_ADDED +{name} +seat", line)]  # noqa: E731
        return self.wait_until(find_added_lines, f"libinput to add {name!r}")[-1]

    def get_events(self, prefix):
        """Return the type and the text after the timestamp of each event whose type matches the regex `prefix`."""
        matches = (re.search(rf"({prefix}\w*) +[+-][\d.]+s\s*(.*)", line) for line in list(self.lines))
        return [(match[1], match[2]) for match in matches if match]

    def parse_gestures(self):
        """Return the pinches and swipes that have ended."""
        finished = []
        for kind, details in self.get_events("GESTURE_(?:PINCH|SWIPE)"):
            numbers = [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", details)]
            if kind.endswith("BEGIN"):
                gesture = LibinputGesture(kind.split("_")[1].lower(), int(numbers[0]))
            elif kind.endswith("UPDATE"):
                gesture.update(*numbers[3:])
            else:
                gesture.is_cancelled = "cancelled" in details
                finished.append(gesture)
        return finished

    def wait_for_gestures(self, count):
        self.wait_until(lambda: len(self.parse_gestures()) >= count, f"{count} gestures")
        return self.parse_gestures()

    def get_unexpected_lines(self):
        """Return scroll, tap, motion, key and error lines, except warnings caused by the emulator's slowness."""
        unexpected = re.compile(r"POINTER_|KEYBOARD_KEY|[Jj]ump|bug:|error")
        return [line for line in self.lines if unexpected.search(line) and not re.search("too slow|rate limit", line)]


@dataclass
class LibinputGesture:
    kind: str
    finger_count: int
    scales: list[float] = field(default_factory=list)
    rotation_deg: float = 0.0
    """Counter-clockwise."""
    travel: complex = 0j
    """Right and up, in libinput's normalized units."""
    is_cancelled: bool = False

    @property
    def scale(self):
        return self.scales[-1]

    def update(self, right, down, scale=1.0, clockwise_deg=0.0):
        self.travel += complex(right, -down)
        self.scales.append(scale)
        self.rotation_deg -= clockwise_deg
