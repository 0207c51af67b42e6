"""The demo's terminal view: the hand's trajectory, the recognized gestures and their mapped actions."""

import time
from collections import deque
from collections.abc import Sequence

from rich.console import Console
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text as StyledText

from rfinput.actions import Button, Command, Key, Phase, Scroll, Text, Touch
from rfinput.cli.text_plots import Point, draw_trace
from rfinput.events import Event, Gesture, Rejection
from rfinput.observations import Observation
from rfinput.runtime.command_launcher import format_command

ROW_COUNT = 16
SPAN_M = 0.75
TRAIL_DURATION_S = 1.5
REDRAW_INTERVAL_S = 1 / 25


class LiveView:
    """If stdout is not a terminal, prints one line per gesture or rejection instead of rendering panels."""

    def __init__(self, title: str, *, is_sending: bool) -> None:
        self._title = title
        self._action_prefix = "sent" if is_sending else "would send"
        self._console = Console()
        self._live = Live(console=self._console, auto_refresh=False)
        self._trail: deque[tuple[float, Point]] = deque()
        self._bounds: tuple[float, float, float, float] | None = None
        self._log_lines: deque[StyledText] = deque(maxlen=ROW_COUNT)
        self._last_render_s = 0.0
        self._t = 0.0

    def __enter__(self) -> LiveView:
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._render_panels()
            self._live.stop()

    def update(self, observation: Observation, events: Sequence[Event]) -> None:
        self._t = observation.t
        if observation.fresh and (centre := observation.centre):
            x, y, _ = centre
            self._trail.append((self._t, (x, y)))
            left, right, bottom, top = self._bounds or (x, x, y, y)
            self._bounds = min(left, x), max(right, x), min(bottom, y), max(top, y)
        while self._trail and self._t - self._trail[0][0] > TRAIL_DURATION_S:
            self._trail.popleft()
        for log_line in filter(None, (self._format_event(event, events) for event in events)):
            self._log_lines.append(log_line)
            if not self._console.is_terminal:
                self._console.print(log_line, soft_wrap=True)
        if self._console.is_terminal and time.monotonic() - self._last_render_s > REDRAW_INTERVAL_S:
            self._render_panels()

    def _format_event(self, event: Event, events: Sequence[Event]) -> StyledText | None:
        if isinstance(event, Rejection):
            return StyledText(f"{event.t:5.1f} s  ignored: {event.reason}", "dim")
        if not isinstance(event, Gesture):
            return None
        actions = _format_actions(events)
        outcome = (f"{self._action_prefix} {actions}", "green") if actions else ("not mapped", "dim")
        return StyledText.assemble(f"{event.t:5.1f} s  ", (f"{event.name:<12}", "bold"), " ", outcome)

    def _render_panels(self) -> None:
        left, right, bottom, top = self._bounds or (0, 0, 0, 0)
        centre = ((left + right) / 2, (bottom + top) / 2)
        points = [point for _, point in self._trail]
        trace = StyledText("\n".join(draw_trace(points, centre, SPAN_M, ROW_COUNT)), "cyan")
        log_text = StyledText("\n", no_wrap=True, overflow="ellipsis").join(self._log_lines)
        layout = Table.grid(expand=True)
        layout.add_column(width=2 * ROW_COUNT + 2)
        layout.add_column(ratio=1)
        layout.add_row(
            Panel(trace, title="hand", subtitle=f"{self._t:.1f} s", padding=0),
            Panel(log_text, title=StyledText(self._title), height=ROW_COUNT + 2, padding=0),
        )
        self._live.update(layout, refresh=True)
        self._last_render_s = time.monotonic()


def _format_actions(events: Sequence[Event]) -> str:
    descriptions: list[str] = []
    is_in_chord = False
    for event in events:
        match event:
            case Key(key=key, down=True):
                descriptions.append(f"{descriptions.pop()}+{key}" if is_in_chord else key)
            case Button(button=button, down=True):
                descriptions.append(f"{button} button")
            case Text(text=text):
                descriptions.append(repr(text))
            case Scroll():
                descriptions.append("scroll")
            case Touch(phase=Phase.END, gesture=gesture):
                descriptions.append(f"touchpad {gesture}")
            case Command(arguments=arguments):
                descriptions.append(format_command(arguments))
        is_in_chord = isinstance(event, Key) and event.down
    return ", ".join(descriptions)
