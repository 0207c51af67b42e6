"""The region of the desktop that absolute pointer positions map to."""

from typing import NamedTuple

from rfinput.settings import Settings


class DesktopArea(NamedTuple):
    """In fractions of the whole desktop."""

    left: float
    top: float
    width: float
    height: float

    @classmethod
    def from_settings(cls, settings: Settings) -> DesktopArea:
        area = cls(*settings.numbers("area", (0.0, 0.0, 1.0, 1.0), 0, 1))
        # The tolerance of 0.01 allows for rounded fractions such as 0.667 + 0.334.
        if min(area.width, area.height) == 0 or max(area.left + area.width, area.top + area.height) > 1.01:
            settings.fail("area", "[left, top, width, height] must lie within the desktop, as in [0.5, 0, 0.5, 1]")
        return area

    def map_position(self, position: complex, column_count: int, row_count: int) -> tuple[int, int]:
        """Map `position` (x + yj, each 0 to 1 within the area) to a column and row of a grid over the desktop."""
        return _compute_cell_index(position.real, self.left, self.width, column_count), _compute_cell_index(
            position.imag, self.top, self.height, row_count
        )


def _compute_cell_index(fraction: float, start: float, length: float, cell_count: int) -> int:
    # Clamped to just below 1, because the far edge belongs to the adjacent monitor.
    clamped_fraction = min(max(fraction, 0.0), 1 - 1e-9)
    return min(int((start + clamped_fraction * length) * cell_count), cell_count - 1)
