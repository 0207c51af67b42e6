"""The control socket's client. It has few imports, because `status` and `pause` must start quickly."""

import json
import os
import socket
import stat
from collections.abc import Generator
from zlib import crc32

from rfinput.errors import RfinputError

# Loading a profile with many enrolled gestures takes seconds.
REPLY_TIMEOUT_S = 30


class NotRunningError(RfinputError):
    """No driver listens on the control socket."""


def get_socket_path() -> str:
    """There is one socket per configuration directory, in a directory that only this user can access."""
    if not hasattr(socket, "AF_UNIX"):
        raise NotRunningError("this system has no Unix sockets, so a running driver cannot be controlled")
    # A socket path is limited to about 100 bytes, which rules out the configuration directory.
    runtime_directory = os.environ.get("XDG_RUNTIME_DIR") or "/tmp"
    directory = f"{runtime_directory}/rfinput-{os.getuid()}"
    try:
        os.mkdir(directory, 0o700)  # noqa: PTH102
    except FileExistsError:
        status = os.lstat(directory)
        if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
            raise RfinputError(f"{directory} must be a directory that only you can access; remove it") from None
    # The path is only hashed, so it need not match platformdirs, which takes longer to import than all other modules.
    config_directory = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")  # noqa: PTH111
    return f"{directory}/{crc32(os.fsencode(f'{config_directory}/rfinput')):08x}.sock"


def stream_replies(
    command: str, timeout_s: float | None = REPLY_TIMEOUT_S, **arguments: object
) -> Generator[dict[str, object]]:
    path = get_socket_path()
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout_s)
        try:
            connection.connect(path)
        except FileNotFoundError, ConnectionRefusedError:
            raise NotRunningError("the driver is not running; start it with `rfinput run`") from None
        connection.sendall(json.dumps({"command": command, **arguments}).encode() + b"\n")
        try:
            with connection.makefile("rb") as lines:
                for reply in map(json.loads, lines):
                    if "error" in reply:
                        raise RfinputError(reply["error"])
                    yield reply
        except TimeoutError:
            raise RfinputError("the driver does not answer; if Ctrl+Z has suspended it, `fg` resumes it") from None


def send_request(command: str, **arguments: object) -> dict[str, object]:
    for reply in stream_replies(command, REPLY_TIMEOUT_S, **arguments):
        return reply
    raise NotRunningError("the driver stopped before it answered")
