"""Lists and opens serial ports, and reports the cause of a failure as a SensorError."""

import errno
import sys

import serial
from serial.tools.list_ports import comports
from serial.tools.list_ports_common import ListPortInfo

from rfinput.errors import SensorError

if sys.platform == "win32":
    PORT_ERRORS: tuple[type[Exception], ...] = (OSError,)
else:
    import termios

    # pyserial propagates termios.error when it flushes an unplugged port.
    PORT_ERRORS: tuple[type[Exception], ...] = (OSError, termios.error)


def list_serial_ports() -> list[ListPortInfo]:
    try:
        return list(comports())
    except TypeError as error:
        # pyserial passes None to int() if a USB device is removed while it reads the device's attributes.
        raise SensorError("a USB device was unplugged during the search for the radar; try again") from error


def open_port(device: str, baud: int, timeout_s: float) -> serial.Serial:
    try:
        return serial.Serial(device, baud, timeout=timeout_s, write_timeout=2, exclusive=True)
    except serial.SerialException as error:
        causes: dict[int | None, str] = {
            errno.ENOENT: "there is no such port",
            errno.EACCES: "permission denied; run `rfinput setup`, or join its group (dialout, uucp) and log in again",
            errno.EBUSY: "another program has it open",
            errno.EAGAIN: "another program has it open",
        }
        raise SensorError(f"cannot open {device}: {causes.get(error.errno, error)}") from error
