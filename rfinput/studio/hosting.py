"""Starts the studio server inside a running driver when `rfinput studio` requests it over the control socket."""

import threading
from collections.abc import Mapping

from rfinput.daemon import Daemon
from rfinput.settings import Settings
from rfinput.studio.server import MAX_PORT, StudioServer
from rfinput.studio.source import Source

_servers: dict[Daemon, StudioServer] = {}
_lock = threading.Lock()


def handle_studio_request(daemon: Daemon, request: Mapping[str, object]) -> Mapping[str, object]:
    """Start a server on `request["port"]`, or close the one whose address is `request["close"]`.

    A daemon hosts one server, so each start closes the previous server and invalidates its token.
    """
    arguments = Settings(request)
    port, address_to_close = arguments.integer("port", 0, 0, MAX_PORT), arguments.text("close")
    with _lock:
        if daemon in _servers and address_to_close in ("", _servers[daemon].address):
            _servers.pop(daemon).close()
        if address_to_close:
            return {"address": ""}
        server = _servers[daemon] = StudioServer(daemon, Source("driver"), port)
    return {"address": server.address, "invitation": server.single_use_address, "profile": daemon.profile_name}
