"""The result of one check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "warning", "fault"]
    """With "warning" the driver works but is degraded; with "fault" it does not work."""
    message: str
    remedy: str = ""
    figures: dict[str, float] | None = None
