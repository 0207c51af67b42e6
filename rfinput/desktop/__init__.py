"""Desktop state for the driver: screen lock, system sleep and the focused application."""

from rfinput.desktop.monitor import monitor_desktop

__all__ = ["monitor_desktop"]
