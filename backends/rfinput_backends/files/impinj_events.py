"""Reads the event stream of an Impinj R700's IoT interface, saved as JSON lines."""

import json
import logging
from base64 import urlsafe_b64decode
from collections.abc import Iterator
from math import nan
from pathlib import Path
from typing import Any

import numpy as np

from rfinput.errors import InputError
from rfinput_backends.files.delimited import MAX_LINE_CHARACTERS, Chunk, open_text

log = logging.getLogger(__name__)
EVENT_KEY = "tagInventoryEvent"
UNITS = {"phase": "deg", "rssi": "cdbm", "frequency": "khz"}
"""The units that the interface defines."""
_NUMERIC_KEYS = {"phase": "phaseAngle", "rssi": "peakRssiCdbm", "frequency": "frequency", "antenna": "antennaPort"}


def is_event_stream(head: bytes) -> bool:
    return f'"{EVENT_KEY}"'.encode() in head or b'"inventoryStatusEvent"' in head


def read_event_rows(path: Path) -> Chunk:
    """Return a column for each of a reader log's roles. A missing number is NaN, and missing text is empty."""
    rows = list(_iterate_rows(path))
    return {
        role: np.array([row[role] for row in rows], dtype=object if role in ("epc", "time") else None)
        for role in ("line", "epc", "time", *_NUMERIC_KEYS)
    }


def _iterate_rows(path: Path) -> Iterator[dict[str, Any]]:
    with open_text(path) as file:
        for line_number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), start=1):
            # The stream's keepalive is an empty line.
            if not line.strip():
                continue
            try:
                parsed = json.loads(line)
                # A webhook delivers its events in batches.
                events = parsed if isinstance(parsed, list) else [parsed]
                rows = [_parse_event(event) | {"line": line_number} for event in events if EVENT_KEY in event]
            except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
                if line.endswith("\n") or len(line) == MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{path}, line {line_number}: this is not one reader event in JSON, "
                        f"of up to {MAX_LINE_CHARACTERS} characters: {error}; `jq -c` puts indented JSON on one line"
                    ) from error
                log.warning("%s, line %d: the file ends in the middle of this event; skipping it", path, line_number)
            else:
                yield from rows


def _parse_event(event: dict[str, Any]) -> dict[str, Any]:
    read = event[EVENT_KEY]
    # The reader sends the EPC in base64url, and in hexadecimal only on request.
    epc = read.get("epcHex") or urlsafe_b64decode(read.get("epc", "") + "==").hex()
    numbers = {role: nan if read.get(key) is None else float(read[key]) for role, key in _NUMERIC_KEYS.items()}
    return {"epc": str(epc), "time": str(event.get("timestamp") or ""), **numbers}
