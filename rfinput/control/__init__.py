"""The running driver's control interface: JSON lines over a Unix socket."""
