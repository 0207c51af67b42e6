"""The built-in swipes and circles."""
