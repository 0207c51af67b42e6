"""Reports the progress of long operations to the display that the command line installs. Without one it is inert."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf
from typing import TYPE_CHECKING

from rfinput.samples import Sample

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

current_display: ContextVar[Progress | None] = ContextVar("current_display", default=None)


def track_items[Item](items: Collection[Item], description: str) -> Iterator[Item]:
    """Yield `items`, and show how many have been processed."""
    if (display := current_display.get()) is None:
        yield from items
        return
    with _add_task(display, description, len(items)) as task_id:
        for index, item in enumerate(items):
            display.update(task_id, completed=index, position=f"{index + 1} of {len(items)}")
            yield item


def track_samples[Item: Sample](samples: Iterable[Item], description: str) -> Iterator[Item]:
    """Yield `samples`, and show the time reached. A file's duration is unknown until it has been read."""
    if (display := current_display.get()) is None:
        yield from samples
        return
    first_t, shown_s = inf, -1
    with _add_task(display, description, None) as task_id:
        for sample in samples:
            first_t = min(first_t, sample.t)
            if (elapsed_s := int(sample.t - first_t)) != shown_s:
                shown_s = elapsed_s
                display.update(task_id, position=f"{elapsed_s // 60}:{elapsed_s % 60:02} of the recording")
            yield sample


@contextmanager
def _add_task(display: Progress, description: str, total: int | None) -> Iterator[TaskID]:
    task_id = display.add_task(description, total=total, position="")
    try:
        yield task_id
    finally:
        display.remove_task(task_id)
