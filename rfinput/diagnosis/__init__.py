"""The checks of `rfinput doctor`. They change nothing and send no input."""
