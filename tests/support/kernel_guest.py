"""Helpers for tests in the guest. The emulator can stall for seconds, so they wait for conditions, not fixed delays."""

import select
import threading
from contextlib import suppress
from pathlib import Path

from tests.support.polling import wait_until

# Only the kernel that with-uinput boots has this parameter on its command line.
IN_GUEST = Path("/proc/cmdline").exists() and "with-uinput" in Path("/proc/cmdline").read_text().split()


def list_device_nodes():
    """Return the event node path of each input device, keyed by device name."""
    nodes = {}
    for event in Path("/sys/class/input").glob("event*"):
        with suppress(OSError):  # the device was removed during the scan
            name = (event / "device/name").read_text().strip()
            if Path("/dev/input", event.name).exists():
                nodes[name] = f"/dev/input/{event.name}"
    return nodes


class EventReader:
    """Collects a device's events in the background, because the kernel buffers only the last few dozen."""

    def __init__(self, name):
        import evdev

        self._codes = evdev.ecodes
        self.device = evdev.InputDevice(wait_until(lambda: list_device_nodes().get(name), f"the device {name!r}"))
        self.events = []
        self._is_closing = False
        self._thread = threading.Thread(target=self._read_events, daemon=True)
        self._thread.start()

    def get_key_events(self):
        """Return the key and button events so far, as in ("KEY_A", 1) or ("BTN_LEFT", 0)."""
        changes = [
            (self._codes.keys[event.code], event.value)
            for event in list(self.events)
            if event.type == self._codes.EV_KEY
        ]
        return [(name if isinstance(name, str) else name[0], value) for name, value in changes]

    def get_pressed_keys(self):
        """Return the names of the keys and buttons pressed so far, in order."""
        return [name for name, value in self.get_key_events() if value == 1]

    def get_axis_values(self, axis):
        """Return the values reported so far for `axis`, such as "REL_X"."""
        type_and_code = (self._codes.ecodes[f"EV_{axis[:3]}"], self._codes.ecodes[axis])
        return [event.value for event in list(self.events) if (event.type, event.code) == type_and_code]

    def wait_for_key_events(self, count):
        wait_until(lambda: len(self.get_key_events()) >= count, f"{count} key events", self.get_key_events)
        return self.get_key_events()

    def wait_for_removal(self):
        wait_until(lambda: not self._thread.is_alive(), "the device to be removed")

    def close(self):
        self._is_closing = True
        self._thread.join()
        self.device.close()

    def _read_events(self):
        with suppress(OSError):  # the device was removed
            while not self._is_closing:
                if select.select([self.device], [], [], 0.1)[0]:
                    self.events.extend(self.device.read())
