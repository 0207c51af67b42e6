"""Input injection through the desktop's API, with pynput: X11, macOS and Windows."""
