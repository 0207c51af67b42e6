"""Logs from a separate thread, so that a full pipe on standard error cannot block a driver that holds keys."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from rfinput.cli.log_stream import redirect_log
from rfinput.io.streams import write_unbuffered
from rfinput.runtime.background_worker import BackgroundWorker

MAX_PENDING_MESSAGES = 1000
FLUSH_TIMEOUT_S = 0.5


class _BackgroundStream:
    def __init__(self, worker: BackgroundWorker) -> None:
        self._worker = worker

    def write(self, text: str) -> None:
        if self._worker.pending_count < MAX_PENDING_MESSAGES:
            self._worker.submit_call(partial(write_unbuffered, sys.stderr, text))


@contextmanager
def log_in_background() -> Iterator[None]:
    worker = BackgroundWorker("log")
    with redirect_log(sys.stderr, _BackgroundStream(worker)):
        try:
            yield
        finally:
            worker.stop_when_idle()
            with suppress(OSError):
                worker.wait_until_idle(FLUSH_TIMEOUT_S)
