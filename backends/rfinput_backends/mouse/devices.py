"""Finds mice and touchpads through their world-readable sysfs attributes, without opening them."""

import struct
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rfinput.errors import SensorError, suggest
from rfinput_backends.mouse.contacts import ABS_MT_POSITION_X, REL_X

SYSFS_INPUT_DIRECTORY = Path("/sys/class/input")
RULE_FILE = "/etc/udev/rules.d/70-rfinput-mouse.rules"
_KEY_A = 30


@dataclass(frozen=True)
class PointingDevice:
    node: Path
    name: str
    is_touchpad: bool

    @property
    def udev_rule(self) -> str:
        """A rule for this device only. Characters that are special to udev or a shell become wildcards."""
        pattern = "".join(
            character if character.isascii() and (character.isalnum() or character in " .:/_-") else "*"
            for character in self.name
        )
        match_keys = f'SUBSYSTEM=="input", KERNEL=="event*", ATTRS{{name}}=="{pattern}"'
        return f'{match_keys}, ENV{{ID_INPUT_KEYBOARD}}!="1", TAG+="uaccess"'


def list_pointing_devices() -> list[PointingDevice]:
    """Exclude keyboards, for privacy, and rfinput's virtual devices, which would create a feedback loop."""
    devices = []
    for event_directory in sorted(SYSFS_INPUT_DIRECTORY.glob("event*")):
        with suppress(OSError):
            name = (event_directory / "device/name").read_text(errors="replace").strip()
            is_touchpad = _has_capability(event_directory, "abs", ABS_MT_POSITION_X)
            if (
                (is_touchpad or _has_capability(event_directory, "rel", REL_X))
                and not _has_capability(event_directory, "key", _KEY_A)
                and not name.startswith("rfinput ")
            ):
                devices.append(PointingDevice(Path("/dev/input", event_directory.name), name, is_touchpad))
    return devices


def find_device(name_or_path: str) -> PointingDevice:
    """`name_or_path` is a device name, or the path of a device node or of a symlink to one."""
    devices = list_pointing_devices()
    for device in devices:
        if name_or_path == device.name or (
            name_or_path.startswith("/") and Path(name_or_path).resolve() == device.node
        ):
            return device
    if not devices:
        raise SensorError("no mouse or touchpad is attached")
    suggestion = suggest(name_or_path, (device.name for device in devices))
    message = (
        f"there is no mouse or touchpad {name_or_path!r}" if name_or_path else "name one with device under [sensor]"
    )
    raise SensorError(f"{message}; {suggestion}")


def _has_capability(event_directory: Path, capability: str, code: int) -> bool:
    words = (event_directory / "device/capabilities" / capability).read_text().split()[::-1]
    index, bit = divmod(code, 8 * struct.calcsize("l"))
    return index < len(words) and bool(int(words[index], 16) >> bit & 1)
