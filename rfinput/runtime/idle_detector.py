"""Detects an idle sensor, which is then polled less often: a thread wake-up costs more CPU time than a sample."""

from math import exp, inf

from rfinput.observations import Observation

IDLE_TIMEOUT_S = 2.0
# Shorter than the pause that ends a gesture, so the delay is back to zero before the gesture is decided.
IDLE_POLL_DELAY_S = 0.1
# A seated, breathing person's movement, integrated with this time constant, stays below this fraction of the
# smallest gesture.
ACTIVITY_THRESHOLD, ACTIVITY_TIME_CONSTANT_S = 0.5, 0.5


class IdleDetector:
    def __init__(self) -> None:
        self._t = self._last_activity_t = inf
        self._movement = 0.0

    @property
    def poll_delay_s(self) -> float:
        return IDLE_POLL_DELAY_S if self._t - self._last_activity_t > IDLE_TIMEOUT_S else 0.0

    def observe(self, observation: Observation, *, is_busy: bool, follows_hand: bool) -> None:
        """A resting hand is idle only if its movement is measured and no continuous recognizer tracks it."""
        t, features = observation.t, observation.features
        self._movement *= exp(min(self._t - t, 0) / ACTIVITY_TIME_CONSTANT_S)
        self._movement += features.movement if features else 0.0
        is_tracking = observation.contacts and (follows_hand or not features)
        if is_busy or is_tracking or self._movement > ACTIVITY_THRESHOLD or t < self._last_activity_t:
            self._last_activity_t = t
        self._t = t
