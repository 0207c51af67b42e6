"""Reads the focused application on X11 from the window manager's _NET_ACTIVE_WINDOW property."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rfinput.desktop.focus import Focus, get_session_type


class X11Focus(Focus):
    @staticmethod
    def suits_session() -> bool:
        return get_session_type() == "x11"

    def __init__(self) -> None:
        from Xlib import X
        from Xlib.display import Display

        display_name = os.environ["DISPLAY"]
        with _translate_xlib_errors():
            # Without an explicit transport, Xlib falls back to TCP when the local server is not running.
            self._display = Display(f"unix/{display_name}" if display_name.startswith(":") else display_name)
            self._active_window_atom = self._display.intern_atom("_NET_ACTIVE_WINDOW")
            self._root = self._display.screen().root
            self._root.change_attributes(event_mask=X.PropertyChangeMask)
        self._application: str | None = None

    def fileno(self) -> int:
        return int(self._display.fileno())

    def look(self) -> str:
        with _translate_xlib_errors():
            while self._has_focus_changed() or self._application is None:
                self._application = self._get_active_window_class()
        return self._application

    def close(self) -> None:
        with suppress(OSError), _translate_xlib_errors():
            self._display.close()

    def _has_focus_changed(self) -> bool:
        events = [self._display.next_event() for _ in iter(self._display.pending_events, 0)]
        return any(getattr(event, "atom", None) == self._active_window_atom for event in events)

    def _get_active_window_class(self) -> str:
        from Xlib import Xatom
        from Xlib.error import XError

        active_window = self._root.get_full_property(self._active_window_atom, Xatom.WINDOW)
        if not (active_window and len(active_window.value) and active_window.value[0]):
            return ""
        try:
            wm_class = self._display.create_resource_object("window", active_window.value[0]).get_wm_class()
        except XError:
            # The window has just closed.
            return ""
        return str(wm_class[1]) if wm_class else ""


@contextmanager
def _translate_xlib_errors() -> Iterator[None]:
    from Xlib.error import ConnectionClosedError, DisplayError

    try:
        yield
    except (ConnectionClosedError, DisplayError) as error:
        raise ConnectionError(str(error)) from error
