"""The output of front ends. All later pipeline stages are sensor-independent."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple

from rfinput.samples import Contact, Floats, Skeleton

Side = Literal["left", "right"]


class View(Enum):
    """A transform of the channels of one quantity over a whole movement."""

    LEVEL = auto()
    """The raw values."""
    CHANGE = auto()
    """The values minus their mean: translation-invariant."""
    SHAPE = auto()
    """Invariant to translation and scale."""
    HEADING = auto()
    """The direction in which the values change."""
    MEAN = auto()
    """This and the following views are order-invariant, so the phase of a repeated movement does not matter."""
    EXTENT = auto()
    """The amplitude of each channel's variation, on a log scale."""
    WINDING = auto()
    """The ratio of the path's length to its size, on a log scale."""


@dataclass(frozen=True, slots=True, eq=False)
class Quantity:
    """A physical quantity that one or more channels measure in the same unit."""

    name: str
    resolution: float
    """The smallest significant difference."""
    trust: Mapping[View, float]
    """The prior weight of each view. If empty, enrolled gestures ignore the quantity."""
    absent: float | None = None
    """The substitute for a missing value. None repeats the last value."""
    min_spread: float = 0.0
    """The least squared distance between repetitions of a gesture, relative to the variance of all gestures.

    It is a prior for sensors on which a few consecutive takes can be much more alike than later ones."""

    def channels(self, parts: Iterable[object] = ("",)) -> tuple[Channel, ...]:
        return tuple(Channel(f"{self.name} {part}".strip(), self) for part in parts)


class Channel(NamedTuple):
    name: str
    quantity: Quantity


@dataclass(frozen=True, slots=True, eq=False)
class Features:
    """The feature vector of one observation, from which gestures are learnt."""

    channels: tuple[Channel, ...]
    """Reuse the same tuple object while the channels are unchanged, so that consumers can skip the lookup."""
    values: Floats
    """One for each channel; NaN where it is missing."""
    movement: float
    """The movement since the previous features: 0 at rest, and summing to at least 1 over the smallest gesture."""


class HandState(NamedTuple):
    """The pose of one hand, from a sensor that tracks its skeleton."""

    side: Side
    position: tuple[float, float, float]
    """The centre of the palm in the user's frame, in metres."""
    orientation: tuple[float, float, float, float]
    """A unit quaternion, x, y, z, w. The identity is the palm facing down (-y) with the fingers forward (-z)."""
    curls: tuple[float, ...]
    """For each finger, thumb first: from 0, straight, to 1, fully bent."""
    grip: float
    """From 0, an open hand, to 1, a fist."""
    pinch: float
    """From 0, the thumb and index fingertips far apart, to 1, touching."""


@dataclass(frozen=True, slots=True, eq=False)
class Observation:
    t: float
    contacts: tuple[Contact, ...] = ()
    """Sorted by id. A front end that tracks the whole hand gives one; one that cannot localise it gives none."""
    fresh: bool = True
    """False if nothing was measured at `t`, in which case the contacts have their last measured positions."""
    features: Features | None = None
    clarity: float = 1.0
    """From 0 to 1: the fraction of the movement in the sensor's field of view that is due to the hand."""
    range_m: float | None = None
    """The hand's distance from the sensor, if the front end measures it."""
    hands: tuple[HandState, ...] = ()
    """At most one for each side. Empty unless the sensor tracks skeletons."""
    skeletons: tuple[Skeleton, ...] = ()
    """The landmarks of those of `hands` that were measured at `t`."""

    @property
    def centre(self) -> tuple[float, float, float] | None:
        """The mean of the contacts."""
        contacts = self.contacts
        if len(contacts) <= 1:
            return contacts[0][1:] if contacts else None
        _, x, y, z = zip(*contacts, strict=True)
        return sum(x) / len(x), sum(y) / len(y), sum(z) / len(z)


@dataclass(frozen=True, slots=True, eq=False)
class Stage:
    """A snapshot of one intermediate result of a front end, for display."""

    title: str
    style: Literal["curves", "profile", "map", "points", "lines"]
    """curves: scalars to plot over time. profile: a 1-D array. map: a 2-D grid, bottom row first. points: x, y rows.
    lines: a row of x1, y1, x2, y2 for each line segment."""
    values: Floats
    axes: tuple[str, str] = ("", "")
    """The horizontal and vertical axis labels, with units. For curves and a profile, the horizontal axis is time."""
    extent: tuple[float, float, float, float] | None = None
    """Left, right, bottom and top. A profile uses only the last two."""
