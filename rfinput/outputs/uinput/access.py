"""Checks whether this process can create virtual devices."""

import os
from importlib.util import find_spec
from pathlib import Path

DEVICE_NODE = Path("/dev/uinput")
# The rule's file must sort before 73-seat-late.rules, where the tag takes effect.
_ACCESS_INSTRUCTIONS = """\
`rfinput setup` grants access only to the user who is logged in locally. To do the same manually:

  echo 'KERNEL=="uinput", SUBSYSTEM=="misc", TAG+="uaccess", OPTIONS+="static_node=uinput"' \\
    | sudo tee /etc/udev/rules.d/70-rfinput-uinput.rules
  echo uinput | sudo tee /etc/modules-load.d/rfinput.conf
  sudo udevadm control --reload
  sudo modprobe uinput
  sudo udevadm trigger --sysname-match=uinput

Any program of yours can then type and click. Do not join the group 'input' instead: it can read every keyboard.
On X11, --output pynput needs no such access."""


def get_access_error() -> str | None:
    """Return an error message with instructions if uinput is unusable, otherwise None."""
    if find_spec("evdev") is None:
        return (
            "the uinput output needs Linux and the evdev package: pip install evdev-binary\n"
            "On macOS and Windows, use --output pynput."
        )
    if not DEVICE_NODE.exists():
        return f"{DEVICE_NODE} does not exist: the kernel's uinput module is not loaded.\n{_ACCESS_INSTRUCTIONS}"
    try:
        os.close(os.open(DEVICE_NODE, os.O_RDWR))
    except OSError as error:
        return f"{DEVICE_NODE} cannot be opened: {error.strerror}.\n{_ACCESS_INSTRUCTIONS}"
    return None
