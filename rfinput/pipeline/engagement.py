"""The engagement state machine: whether the driver currently accepts input.

ASLEEP --wake gesture--> COOLING --cooldown_s--> READY --gesture--> COOLING
READY, COOLING --hand outside the zone--> OUTSIDE --hand inside, or absent--> READY
READY, COOLING, OUTSIDE --timeout_s, if there is a wake gesture--> ASLEEP
any --pause--> PAUSED --resume--> ASLEEP if there is a wake gesture, else READY
"""

from enum import StrEnum
from math import inf

from rfinput.config.sections import EngagementConfig
from rfinput.observations import Observation


class State(StrEnum):
    PAUSED = "paused"
    ASLEEP = "asleep"
    OUTSIDE = "outside"
    READY = "ready"
    COOLING = "cooling"


class Engagement:
    def __init__(self, config: EngagementConfig) -> None:
        self._config = config
        self._initial_state = State.ASLEEP if config.wake else State.READY
        self.state = self._initial_state
        self.last_outside_t = -inf
        """When the hand was last seen outside the active zone, in any state."""
        self._last_activity_t = -inf
        self._last_gesture_t = -inf

    @property
    def is_engaged(self) -> bool:
        return self.state in (State.READY, State.COOLING)

    def pause(self) -> None:
        self.state = State.PAUSED

    def resume(self) -> None:
        if self.state is State.PAUSED:
            self.state = self._initial_state

    def record_activity(self, t: float) -> None:
        """Restart the sleep timeout."""
        self._last_activity_t = t

    def start_cooldown(self, t: float) -> None:
        self.state, self._last_gesture_t, self._last_activity_t = State.COOLING, t, t

    def observe(self, observation: Observation) -> None:
        t, config = observation.t, self._config
        is_outside = config.zone_m is not None and _is_outside(observation, config.zone_m)
        if is_outside:
            self.last_outside_t = t
        if self.state in (State.PAUSED, State.ASLEEP):
            return
        if config.wake and t - self._last_activity_t > config.timeout_s:
            self.state = State.ASLEEP
        elif is_outside:
            self.state = State.OUTSIDE
        elif t - self._last_gesture_t < config.cooldown_s:
            self.state = State.COOLING
        else:
            self.state = State.READY


def _is_outside(observation: Observation, zone_m: tuple[tuple[float, ...], ...]) -> bool:
    centre = observation.centre
    return centre is not None and not all(
        low <= coordinate <= high for coordinate, (low, high) in zip(centre, zone_m, strict=True)
    )
