"""Output plug-ins: virtual input devices, pynput, notifications, network protocols and JSON lines."""
