"""The source of the studio's samples, which determines the features that the page offers."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

from rfinput.contracts import Simulator

REST_MOTION = "rest"


@dataclass
class SimulatedSubject:
    """Performs motions in a simulator instead of the user."""

    simulator: Simulator
    motion_by_gesture: dict[str, str] = field(default_factory=dict)
    """The simulator motion with which each gesture was enrolled."""

    def can_perform(self, gesture: str) -> bool:
        return self.motion_by_gesture.get(gesture, gesture) in self.simulator.acts

    def perform_motion(self, motion: str, gestures: Collection[str]) -> None:
        """A `motion` that is not in `gestures` is a calibration step, which every simulator supports."""
        is_supported = self.can_perform(motion) or motion not in gestures
        self.simulator.perform(self.motion_by_gesture.get(motion, motion) if is_supported else REST_MOTION)


@dataclass(frozen=True)
class Source:
    kind: Literal["driver", "sensor", "simulated", "recording"]
    """Only a driver, started by `rfinput run`, sends anything to the desktop."""
    label: str = ""
    is_scratch: bool = False
    """Whether the profile is a temporary copy that is deleted on exit."""
    subject: SimulatedSubject | None = None
