"""Base class of simulated firmwares: serial lines that can be unplugged, a command thread and a transmitter thread."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from rfinput.contracts import Fault
from rfinput_backends.simulators.pseudo_terminal import PseudoTerminal


class SerialDevice(ABC):
    def __init__(self, *line_names: str) -> None:
        """Start the command thread. A subclass must initialize its own state before it calls this."""
        self._directory = TemporaryDirectory(prefix="rfinput-device-")
        self._paths = [Path(self._directory.name, name) for name in line_names]
        self._stopping, self._unplugged = threading.Event(), threading.Event()
        self._transmitter_thread: threading.Thread | None = None
        self._fault: Fault | None = None
        self._plug_in()

    @property
    def is_running(self) -> bool:
        return self._transmitter_thread is not None and self._transmitter_thread.is_alive()

    def fail(self, fault: Fault | None) -> None:
        self._fault = fault
        if fault == "unplugged":
            self._unplug()
        elif self._unplugged.is_set():
            self._plug_in()
        if fault == "killed":
            self._stopping.set()

    def close(self) -> None:
        self._unplug()
        self._directory.cleanup()

    @abstractmethod
    def _serve_commands(self) -> None:
        """Respond to commands until `_unplugged` is set."""

    def _start_transmitter(self, transmit: Callable[[], None]) -> None:
        """Run `transmit` on a new thread. It must return when `_stopping` is set."""
        self._stop_transmitter()
        self._stopping.clear()
        self._transmitter_thread = threading.Thread(target=transmit, daemon=True)
        self._transmitter_thread.start()

    def _stop_transmitter(self) -> None:
        self._stopping.set()
        if self._transmitter_thread:
            self._transmitter_thread.join()
        self._transmitter_thread = None

    def _write_frame(self, line: PseudoTerminal, frame: bytes) -> None:
        line.write(frame, lambda: not (self._stopping.is_set() or self._fault))

    def _plug_in(self) -> None:
        self._lines = list(map(PseudoTerminal, self._paths))
        self._unplugged.clear()
        self._command_thread = threading.Thread(target=self._serve_commands, daemon=True)
        self._command_thread.start()

    def _unplug(self) -> None:
        if not self._unplugged.is_set():
            self._unplugged.set()
            self._command_thread.join()
            self._stop_transmitter()
            for line in self._lines:
                line.close()
