"""Reads what a command writes to a pseudo-terminal."""

import os
from contextlib import suppress


def read_terminal_output(master_fd):
    """Read until every slave descriptor is closed, which Linux reports as EIO, and close `master_fd`."""
    output = b""
    with suppress(OSError):
        while chunk := os.read(master_fd, 1 << 16):
            output += chunk
    os.close(master_fd)
    return output.decode()
