"""The radars' positions and two-range trilateration. A position is x + iy in metres from the writing area's centre."""

from dataclasses import dataclass
from math import sqrt

from rfinput.settings import Settings

# Below 30 degrees between the beams, errors across them are more than doubled.
MIN_BEAM_SINE = 0.5
MIN_RADAR_DISTANCE_M = 0.2


@dataclass(frozen=True)
class Geometry:
    front: complex
    side: complex

    @classmethod
    def from_settings(cls, settings: Settings) -> Geometry:
        geometry = cls(
            complex(*settings.numbers("front_m", (0, 0.5), -3, 3)),
            complex(*settings.numbers("side_m", (-0.5, 0), -3, 3)),
        )
        for key, position in (("front_m", geometry.front), ("side_m", geometry.side)):
            if abs(position) < MIN_RADAR_DISTANCE_M:
                settings.fail(key, f"a radar must be at least {MIN_RADAR_DISTANCE_M} m from the writing area's centre")
        if abs(geometry.beam_sine) < MIN_BEAM_SINE:
            settings.fail("side_m", "the radars must look at the middle from directions 30 to 150 degrees apart")
        return geometry

    @property
    def beam_sine(self) -> float:
        """The sine of the angle between the beams."""
        rotation = self.side / self.front
        return rotation.imag / abs(rotation)

    def intersect_ranges(self, front_m: float, side_m: float) -> complex | None:
        """Return the intersection of the range circles on the writer's side of the baseline, or None."""
        baseline = self.side - self.front
        along = (front_m**2 - side_m**2) / (2 * abs(baseline) ** 2) + 0.5
        across_squared = (front_m / abs(baseline)) ** 2 - along**2
        if across_squared < 0:
            return None
        return self.front + baseline * complex(along, sqrt(across_squared) * (1 if self.beam_sine > 0 else -1))
