"""Watches one desktop state value in a background thread, and reconnects when its server restarts."""

import select
import socket
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import closing

RECONNECT_DELAY_S = 1.0
# An unresponsive server must not block the driver's shutdown.
CLOSE_TIMEOUT_S = 0.5


class StateSource[State](ABC):
    """A server connection, opened by the constructor. Any failure raises `OSError`, and the watcher reconnects."""

    @abstractmethod
    def fileno(self) -> int:
        """Return a file descriptor that becomes readable when the state may have changed."""

    @abstractmethod
    def look(self) -> State:
        """Consume all pending messages and return the current state."""

    def acted(self) -> None:
        """Called after the driver has applied the state that `look` returned."""
        return

    @abstractmethod
    def close(self) -> None: ...


class StateWatcher[State]:
    def __init__(
        self,
        create_source: Callable[[], StateSource[State]],
        on_state: Callable[[State], None],
        on_error: Callable[[OSError], None],
    ) -> None:
        self.first_attempt_done = threading.Event()
        """Set after the first call of `on_state` or `on_error`."""
        self._create_source, self._on_state, self._on_error = create_source, on_state, on_error
        # Closing `_stop_writer` makes `_stop_reader` readable, which interrupts `select`.
        self._stop_writer, self._stop_reader = socket.socketpair()
        self._thread = threading.Thread(target=self._watch_until_closed, name="desktop", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop_writer.close()
        self._thread.join(CLOSE_TIMEOUT_S)

    def _watch_until_closed(self) -> None:
        with self._stop_reader:
            while True:
                try:
                    with closing(self._create_source()) as source:
                        self._watch_source(source)
                except OSError as error:
                    self._on_error(error)
                except Exception as error:  # noqa: BLE001 - if this thread exited, later locks would go undetected
                    self._on_error(TimeoutError(f"invalid response: {error!r}"))
                self.first_attempt_done.set()
                if select.select([self._stop_reader], [], [], RECONNECT_DELAY_S)[0]:
                    return

    def _watch_source(self, source: StateSource[State]) -> None:
        while True:
            self._on_state(source.look())
            source.acted()
            self.first_attempt_done.set()
            readable, _, _ = select.select([self._stop_reader.fileno(), source.fileno()], [], [])
            if self._stop_reader.fileno() in readable:
                return
