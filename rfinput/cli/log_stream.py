"""Redirects the log's handlers, which keep the stream that they were created with."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def redirect_log(old_stream: object, new_stream: object) -> Iterator[None]:
    handlers = [
        handler
        for handler in logging.getLogger().handlers
        if isinstance(handler, logging.StreamHandler) and handler.stream is old_stream
    ]
    for handler in handlers:
        handler.setStream(new_stream)
    try:
        yield
    finally:
        for handler in handlers:
            handler.setStream(old_stream)
