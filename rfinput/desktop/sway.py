"""Reads the focused application from sway's IPC socket; see sway-ipc(7)."""

import json
import os
import select
import socket
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rfinput.desktop.focus import Focus

REPLY_TIMEOUT_S = 5.0
_MAGIC = b"i3-ipc"
_HEADER = struct.Struct("=6sII")
_SUBSCRIBE, _GET_TREE = 2, 4
# These do not change the focus, and some programs change their title many times per second.
_IGNORED_CHANGES = ("title", "mark", "urgent")


class SwayFocus(Focus):
    @staticmethod
    def suits_session() -> bool:
        return bool(os.environ.get("SWAYSOCK"))

    def __init__(self) -> None:
        self._socket = _connect_socket(Path(os.environ["SWAYSOCK"]))
        self._is_subscribed = False
        self._is_stale = True
        self._application = ""

    def fileno(self) -> int:
        return self._socket.fileno()

    def look(self) -> str:
        if not self._is_subscribed:
            # Switching to an empty workspace emits no window event.
            self._is_subscribed = self._send_request(_SUBSCRIBE, b'["window", "workspace"]')["success"]
        while select.select([self._socket], [], [], 0)[0]:
            self._receive_message()
        while self._is_stale:
            self._is_stale = False
            focused = next((node for node in _iterate_nodes(self._send_request(_GET_TREE)) if node.get("focused")), {})
            self._application = focused.get("app_id") or focused.get("window_properties", {}).get("class") or ""
        return self._application

    def close(self) -> None:
        self._socket.close()

    def _send_request(self, request_type: int, payload: bytes = b"") -> Any:
        self._socket.sendall(_HEADER.pack(_MAGIC, len(payload), request_type) + payload)
        while True:
            message_type, message = self._receive_message()
            if message_type == request_type:
                return message

    def _receive_message(self) -> tuple[int, Any]:
        _, size, message_type = _HEADER.unpack(self._read_exactly(_HEADER.size))
        # Sway forwards window titles unchanged, and they may be invalid UTF-8.
        message = json.loads(self._read_exactly(size).decode(errors="replace"))
        self._is_stale |= "change" in message and message["change"] not in _IGNORED_CHANGES
        return message_type, message

    def _read_exactly(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            if not (chunk := self._socket.recv(size - len(data))):
                raise ConnectionError("sway closed the IPC connection")
            data += chunk
        return bytes(data)


def _connect_socket(socket_path: Path) -> socket.socket:
    """Try `socket_path`, then the other sockets in its directory: the name has sway's PID, so a restart changes it."""
    for path in (socket_path, *socket_path.parent.glob(f"sway-ipc.{os.getuid()}.*.sock")):
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(REPLY_TIMEOUT_S)
        if connection.connect_ex(os.fspath(path)) == 0:
            return connection
        connection.close()
    raise ConnectionError(f"sway is not listening on {socket_path}")


def _iterate_nodes(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield node
    for child in (*node.get("nodes", ()), *node.get("floating_nodes", ())):
        yield from _iterate_nodes(child)
