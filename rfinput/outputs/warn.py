"""Logs each distinct warning once, for conditions that recur with every gesture."""

import logging

log = logging.getLogger(__name__)


class WarnOnce:
    def __init__(self) -> None:
        self._logged_messages: set[str] = set()

    def __call__(self, message: str) -> None:
        if message not in self._logged_messages:
            self._logged_messages.add(message)
            log.warning("%s", message)
