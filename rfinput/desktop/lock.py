"""Reads pause reasons (screen lock, session switch, sleep) over D-Bus. A signal only triggers a new query."""

import os
from typing import Any, Literal

from rfinput.desktop.bus import Bus
from rfinput.desktop.watcher import StateSource

PauseReasons = frozenset[str] | None
"""The strings that `rfinput status` shows, or None if no service on this bus has the user's lock state."""
SCREEN_LOCK_REASON = "the screen lock"
SESSION_SWITCH_REASON = "a switch to another session"
SYSTEM_SLEEP_REASON = "system sleep"
SCREEN_SAVER_REASON = "the screen saver"
_LOGIND, _MANAGER_PATH = "org.freedesktop.login1", "/org/freedesktop/login1"
_SCREEN_SAVER_SERVICES = tuple(
    f"org.{desktop}.ScreenSaver" for desktop in ("freedesktop", "gnome", "cinnamon", "mate", "xfce")
)


class BusSource(StateSource[PauseReasons]):
    def __init__(self, bus_type: Literal["SESSION", "SYSTEM"], services: tuple[str, ...], *signals: str) -> None:
        self._bus = Bus(bus_type)
        try:
            for service in services:
                self._bus.subscribe_to_signals(service, *signals)
        except OSError:
            self._bus.close()
            raise

    def fileno(self) -> int:
        return self._bus.fileno()

    def close(self) -> None:
        self._bus.close()


class LogindSource(BusSource):
    def __init__(self) -> None:
        super().__init__("SYSTEM", (_LOGIND,), "PropertiesChanged", "PrepareForSleep", "SessionNew", "SessionRemoved")
        self._is_preparing_for_sleep = False
        self._sleep_inhibitor: Any = None
        """While this file descriptor is open, logind delays sleep, so that held keys can be released first."""

    def look(self) -> PauseReasons:
        for _ in self._bus.iterate_until_stable():
            self._is_preparing_for_sleep = bool(
                self._bus.get_property(_LOGIND, _MANAGER_PATH, f"{_LOGIND}.Manager.PreparingForSleep")
            )
            if not self._is_preparing_for_sleep and self._sleep_inhibitor is None:
                self._sleep_inhibitor = self._call_manager(
                    "Inhibit", "ssss", "sleep", "rfinput", "Releasing held keys", "delay"
                )
            reasons = self._read_session_reasons()
        return frozenset({SYSTEM_SLEEP_REASON, *(reasons or ())}) if self._is_preparing_for_sleep else reasons

    def acted(self) -> None:
        if self._is_preparing_for_sleep:
            self._release_sleep_inhibitor()

    def close(self) -> None:
        self._release_sleep_inhibitor()
        super().close()

    def _read_session_reasons(self) -> PauseReasons:
        """Query the user's sessions that have a seat: a user service has no session, and a remote one never locks."""
        current_uid = os.getuid()
        sessions = self._call_manager("ListSessions") or ()
        # Under sudo, root has no session, so the sessions of all users count.
        session_paths = [path for _, uid, _, seat, path in sessions if seat and current_uid in (uid, 0)]
        if not session_paths:
            return None
        active_paths = [
            path for path in session_paths if self._bus.get_property(_LOGIND, path, f"{_LOGIND}.Session.Active")
        ]
        # Without a pause, the uinput device would send input to the greeter or to another user's session.
        if not active_paths:
            return frozenset({SESSION_SWITCH_REASON})
        return frozenset(
            SCREEN_LOCK_REASON
            for path in active_paths
            if self._bus.get_property(_LOGIND, path, f"{_LOGIND}.Session.LockedHint")
        )

    def _call_manager(self, method: str, signature: str | None = None, *arguments: object) -> Any:
        return self._bus.call_method(_LOGIND, _MANAGER_PATH, f"{_LOGIND}.Manager.{method}", signature, *arguments)

    def _release_sleep_inhibitor(self) -> None:
        if self._sleep_inhibitor is not None:
            self._sleep_inhibitor.close()
            self._sleep_inhibitor = None


class ScreenSaverSource(BusSource):
    """Queries the ScreenSaver services, for desktops that do not report the lock to logind."""

    def __init__(self) -> None:
        super().__init__("SESSION", _SCREEN_SAVER_SERVICES, "ActiveChanged")

    def look(self) -> PauseReasons:
        for _ in self._bus.iterate_until_stable():
            responses = [
                self._bus.call_method(service, "/" + service.replace(".", "/"), f"{service}.GetActive")
                for service in _SCREEN_SAVER_SERVICES
            ]
        if set(responses) == {None}:
            return None
        return frozenset(SCREEN_SAVER_REASON for is_active in responses if is_active)
