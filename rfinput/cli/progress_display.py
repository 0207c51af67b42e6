"""Draws progress bars on standard error, if that is a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rfinput.cli.log_stream import redirect_log
from rfinput.progress import current_display


@contextmanager
def show_progress() -> Iterator[None]:
    """The bars are erased at the end. Log messages, and results for the terminal, are printed above them."""
    terminal = sys.stderr
    if not (terminal and terminal.isatty()):
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    display = Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        TextColumn("{task.fields[position]}"),
        TimeRemainingColumn(compact=True),
        console=(console := Console(file=terminal, soft_wrap=True)),
        transient=True,
        # Redirected output goes to the console, so a pipe or a file must keep its own.
        redirect_stdout=sys.stdout.isatty(),
        disable=not console.is_interactive,
    )
    # While the display is active, sys.stderr is its proxy.
    with display, current_display.set(display), redirect_log(terminal, sys.stderr):
        yield
