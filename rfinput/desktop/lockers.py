"""Detects standalone screen lockers by process name. They send no notification, but run only during the lock."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

LOCKER_NAMES = ("swaylock", "i3lock", "slock", "hyprlock", "waylock", "gtklock", "xsecurelock", "xtrlock", "physlock")
# Shorter than the time to perform and recognize any gesture.
POLL_INTERVAL_S = 0.3
# Number of polls that read a process's name. The name changes on exec, and a wrapper script may take seconds to blur
# the screen before it executes the locker.
NEW_PROCESS_CHECK_COUNT = 40
EXISTING_PROCESS_CHECK_COUNT = 4


class LockerProcessWatcher:
    """Polls /proc. Only new processes and lockers are read, because reading all would use 1% of a core."""

    def __init__(self, on_change: Callable[[bool], None]) -> None:
        self._on_change = on_change
        self._remaining_checks: dict[str, int] = {}
        self._is_locked = False
        self._closed = threading.Event()
        self._scan_processes(EXISTING_PROCESS_CHECK_COUNT)
        self._thread = threading.Thread(target=self._poll_until_closed, name="lockers", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(POLL_INTERVAL_S)

    def _poll_until_closed(self) -> None:
        while not self._closed.wait(POLL_INTERVAL_S):
            self._scan_processes(NEW_PROCESS_CHECK_COUNT)

    def _scan_processes(self, check_count: int) -> None:
        entries = os.listdir("/proc")  # noqa: PTH208 - creating a Path per entry is 5 times slower
        self._remaining_checks = {pid: self._remaining_checks.get(pid, check_count) for pid in entries if pid.isdigit()}
        is_locked = False
        for pid in [pid for pid, remaining in self._remaining_checks.items() if remaining]:
            if _is_locker(pid):
                is_locked = True
            else:
                self._remaining_checks[pid] -= 1
        if is_locked != self._is_locked:
            self._is_locked = is_locked
            self._on_change(is_locked)


def _is_locker(pid: str) -> bool:
    """Ignore zombies and other users' lockers, which lock another screen. Root counts: some lockers run as root."""
    with suppress(OSError):
        process_directory = Path("/proc", pid)
        stat_line = (process_directory / "stat").read_text(errors="replace")
        name, _, stat_fields = stat_line.partition("(")[2].rpartition(") ")
        is_zombie = stat_fields.startswith("Z")
        return name in LOCKER_NAMES and not is_zombie and process_directory.stat().st_uid in (os.getuid(), 0)
    return False
