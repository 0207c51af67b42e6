"""Decides when a static pose has ended, both for the input that it holds and for the recognizer that may repeat it."""

from itertools import combinations
from math import dist, inf

from rfinput.observations import Observation

# The RMS change of the distances between the fingertips that ends a pose. Lowering one finger makes about 2.5 cm.
MAX_SHAPE_CHANGE_M = 0.015
# A shorter change or loss of the hand is a tracker glitch.
RELEASE_S = 0.15


class HeldPose:
    def __init__(self, name: str, observation: Observation) -> None:
        self.name = name
        self._gaps_m = _compute_gaps_m(observation)
        self._last_held_t = observation.t

    def has_ended(self, observation: Observation) -> bool:
        gaps_m = _compute_gaps_m(observation)
        change_m = dist(gaps_m, self._gaps_m) / len(gaps_m) ** 0.5 if len(gaps_m) == len(self._gaps_m) > 0 else inf
        if observation.fresh and change_m < MAX_SHAPE_CHANGE_M:
            self._last_held_t = observation.t
        return observation.t - self._last_held_t > RELEASE_S


def _compute_gaps_m(observation: Observation) -> list[float]:
    return [dist(first[1:], second[1:]) for first, second in combinations(observation.contacts, 2)]
