"""The dimensions of the tag array, and the tag at each grid position."""

from dataclasses import dataclass

from rfinput.settings import Settings

MIN_SIDE_TAGS, MAX_SIDE_TAGS = 3, 20


@dataclass(frozen=True)
class Layout:
    rows: int = 5
    columns: int = 7
    pitch_m: float = 0.03
    epcs: tuple[str, ...] = ()
    """Row by row from the user's top left. Empty until calibration."""

    @classmethod
    def from_settings(cls, settings: Settings) -> Layout:
        return cls(
            settings.integer("rows", cls.rows, MIN_SIDE_TAGS, MAX_SIDE_TAGS),
            settings.integer("columns", cls.columns, MIN_SIDE_TAGS, MAX_SIDE_TAGS),
            settings.number("pitch_m", cls.pitch_m, 0.02, 0.05),
            settings.texts("tags"),
        )

    @property
    def is_complete(self) -> bool:
        return len(set(self.epcs)) == len(self.epcs) == self.rows * self.columns

    @property
    def half_size_m(self) -> tuple[float, float]:
        return self.columns * self.pitch_m / 2, self.rows * self.pitch_m / 2
