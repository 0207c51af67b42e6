"""Serves the page and its WebSocket, and rejects every other client.

The page can map gestures to keystrokes, so the server listens on loopback only, every path begins with a token
generated at startup, and a request with a different Host or Origin header is rejected.
"""

import asyncio
import json
import logging
import os
import secrets
import socket
import threading
from contextlib import closing, suppress
from http import HTTPStatus
from importlib.resources import files
from pathlib import PurePosixPath

from websockets.asyncio.server import ServerConnection, serve
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from rfinput.daemon import Daemon
from rfinput.errors import RfinputError
from rfinput.studio.page_commands import PageSession
from rfinput.studio.source import Source

log = logging.getLogger(__name__)
LOOPBACK_ADDRESS, MAX_PORT = "127.0.0.1", 65535
SOCKET_PATH = "socket"
MAX_PAGE_COUNT = 8
MAX_REQUEST_BYTES = 1 << 16
MAX_QUEUED_COMMANDS = 16
CLOSE_TIMEOUT_S = 2.0
_CONTENT_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_COMMON_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "Connection": "close",
}
# Browsers open speculative connections and close them unused, and websockets logs each one as an error.
_websockets_log = logging.getLogger(f"{__name__}.websockets")
_websockets_log.setLevel(logging.CRITICAL)


class StudioServer:
    def __init__(self, daemon: Daemon, source: Source, port: int = 0) -> None:
        if not 0 <= port <= MAX_PORT:
            raise RfinputError(f"invalid port {port}; use 1 to {MAX_PORT}, or 0 for any free port")
        try:
            listener = socket.create_server((LOOPBACK_ADDRESS, port))
        except OSError as error:
            reason = os.strerror(error.errno or 0)
            raise RfinputError(f"cannot listen on port {port}: {reason}; choose another with --port") from error
        port = listener.getsockname()[1]
        self._daemon, self._source = daemon, source
        self._hosts = [f"{name}:{port}" if port != 80 else name for name in (LOOPBACK_ADDRESS, "localhost")]
        self._token, self._single_use_token = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        self.address = f"http://{self._hosts[0]}/{self._token}/"
        self.single_use_address = f"http://{self._hosts[0]}/{self._single_use_token}/"
        """Redirects to `address` once. It is passed on the browser's command line, which other users can read."""
        self._files = {file.name: file for file in (files(__package__) / "static").iterdir()}
        self._page_count = 0
        self._closed = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run_event_loop, args=[listener], name="studio", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closed.set)
        self._thread.join(CLOSE_TIMEOUT_S)

    def _run_event_loop(self, listener: socket.socket) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve_until_closed(listener))

    async def _serve_until_closed(self, listener: socket.socket) -> None:
        async with serve(
            self._handle_connection,
            sock=listener,
            process_request=self._handle_http_request,
            compression=None,
            max_size=MAX_REQUEST_BYTES,
            close_timeout=CLOSE_TIMEOUT_S / 2,
            server_header=None,
            logger=_websockets_log,
        ):
            await self._closed.wait()

    def _handle_http_request(self, connection: ServerConnection, request: Request) -> Response | None:
        """Return the HTTP response, or None to accept a WebSocket handshake."""
        hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
        if len(hosts) != 1 or hosts[0] not in self._hosts:
            return _create_error_response(HTTPStatus.FORBIDDEN, "The Host header does not match the studio.")
        token, slash, name = request.path.partition("?")[0].removeprefix("/").partition("/")
        if (origins or name == SOCKET_PATH) and origins != [f"http://{hosts[0]}"]:
            return _create_error_response(HTTPStatus.FORBIDDEN, "The Origin header does not match the studio.")
        if self._single_use_token and _is_matching_token(token, self._single_use_token):
            self._single_use_token, token, slash = "", self._token, ""
        if not _is_matching_token(token, self._token):
            return _create_error_response(
                HTTPStatus.FORBIDDEN, "Open the address that `rfinput studio` printed at its last start."
            )
        if not slash:
            return _create_response(HTTPStatus.FOUND, b"", "text/plain", Location=f"/{self._token}/")
        if name == SOCKET_PATH:
            if self._page_count >= MAX_PAGE_COUNT:
                return _create_error_response(HTTPStatus.SERVICE_UNAVAILABLE, "Too many pages are open.")
            return None
        file = self._files.get(name or "index.html")
        if file is None or (content_type := _CONTENT_TYPES.get(PurePosixPath(file.name).suffix)) is None:
            return _create_error_response(HTTPStatus.NOT_FOUND, "There is no such file.")
        return _create_response(HTTPStatus.OK, file.read_bytes(), content_type)

    async def _handle_connection(self, connection: ServerConnection) -> None:
        """The server sends only responses to requests, so no messages accumulate for a stalled page."""
        commands: asyncio.Queue[dict[str, object]] = asyncio.Queue(MAX_QUEUED_COMMANDS)
        self._page_count += 1
        with closing(PageSession(self._daemon, self._source)) as session, suppress(ConnectionClosed):
            # Commands run sequentially and may take seconds, so frame requests bypass their queue.
            command_task = asyncio.create_task(_process_commands(commands, session, connection))
            try:
                async for message in connection:
                    if (request := _parse_request(message)) is None or commands.full():
                        await connection.close(CloseCode.POLICY_VIOLATION, "invalid JSON object or full command queue")
                    elif request.get("command") == "get_frame":
                        await _send_response(request, session, connection)
                    else:
                        commands.put_nowait(request)
            finally:
                self._page_count -= 1
                command_task.cancel()


async def _process_commands(
    commands: asyncio.Queue[dict[str, object]], session: PageSession, connection: ServerConnection
) -> None:
    with suppress(ConnectionClosed):
        while True:
            await _send_response(await commands.get(), session, connection)


async def _send_response(request: dict[str, object], session: PageSession, connection: ServerConnection) -> None:
    await connection.send(await asyncio.to_thread(_execute_request, request, session))


def _execute_request(request: dict[str, object], session: PageSession) -> str:
    try:
        return json.dumps({"id": request.get("id"), "result": session.handle_request(request)}, allow_nan=False)
    except (RfinputError, OSError) as error:
        return json.dumps({"id": request.get("id"), "error": str(error)})
    except Exception as error:
        log.exception("studio command %r failed", request.get("command"))
        return json.dumps({"id": request.get("id"), "error": f"internal error (a bug in rfinput): {error!r}"})


def _parse_request(message: str | bytes) -> dict[str, object] | None:
    with suppress(ValueError, RecursionError):
        if isinstance(request := json.loads(message), dict):
            return request
    return None


def _is_matching_token(token: str, expected_token: str) -> bool:
    return secrets.compare_digest(token.encode(errors="replace"), expected_token.encode())


def _create_error_response(status: HTTPStatus, text: str) -> Response:
    return _create_response(status, f"{text}\n".encode(), "text/plain")


def _create_response(status: HTTPStatus, body: bytes, content_type: str, **extra_headers: str) -> Response:
    content_headers = {"Content-Type": f"{content_type}; charset=utf-8", "Content-Length": str(len(body))}
    return Response(status.value, status.phrase, Headers(_COMMON_HEADERS | content_headers | extra_headers), body)
