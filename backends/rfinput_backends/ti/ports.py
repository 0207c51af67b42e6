"""Finds a board's two serial ports."""

from collections import defaultdict
from collections.abc import Iterable

from serial.tools.list_ports_common import ListPortInfo

from rfinput.errors import SensorError

# The XDS110 debug probe of the evaluation boards, and the CP2105 of the antenna-on-package ones.
BOARD_USB_IDS = {(0x0451, 0xBEF3), (0x10C4, 0xEA70)}
_MANUAL_PORTS_HINT = "set cli_port and data_port under [sensor] in the profile"


def find_port_pairs(ports: Iterable[ListPortInfo]) -> list[list[ListPortInfo]]:
    """Return [command port, data port] for each attached board."""
    boards = defaultdict(list)
    for port in ports:
        if (port.vid, port.pid) in BOARD_USB_IDS:
            usb_port_path = (port.location or "").partition(":")[0]
            boards[port.vid, port.serial_number, usb_port_path].append(port)
    return [sorted(board, key=_compute_port_sort_key) for board in boards.values() if len(board) == 2]


def select_ports(ports: Iterable[ListPortInfo]) -> tuple[str, str]:
    """Return the command port and the data port. Raise SensorError unless exactly one board is attached."""
    pairs = find_port_pairs(ports)
    if not pairs:
        raise SensorError(
            f"no TI mmWave board was found on USB; plug one in, or {_MANUAL_PORTS_HINT}. `rfinput demo` needs none"
        )
    if len(pairs) > 1:
        description = "; ".join(f"{command.device} and {data.device}" for command, data in pairs)
        raise SensorError(f"there are several boards ({description}); {_MANUAL_PORTS_HINT}")
    command, data = pairs[0]
    return command.device, data.device


def _compute_port_sort_key(port: ListPortInfo) -> tuple[bool, str, int, str]:
    """Sort the command port first. Windows identifies it by label; elsewhere it is the lower USB interface."""
    label = f"{port.description} {port.interface}"
    is_named = "Enhanced" in label or "Application/User" in label
    return not is_named, port.location or "", len(port.device), port.device
