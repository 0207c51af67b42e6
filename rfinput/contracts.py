"""The plug-in base classes. Each names its entry-point group; built-in plug-ins register the same way."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import Any, ClassVar, Literal

from rfinput.actions import Action, Role
from rfinput.errors import CalibrationError
from rfinput.events import Event, Ranking, Status
from rfinput.observations import HandState, Observation, Stage
from rfinput.samples import Contact, Kind, Measurement, Sample
from rfinput.settings import Settings

Take = Sequence[Observation]
NORMAL_SENSITIVITY = 0.5
Fault = Literal["killed", "silent", "unplugged"]
"""killed: the device restarts and loses its settings. silent: it is connected but sends nothing. unplugged: absent."""


@dataclass(frozen=True)
class Prompt:
    """One step of a calibration or enrollment: an instruction to the user, and the duration to record."""

    text: str
    seconds: float
    act: str
    """The name of the equivalent motion for `Simulator.perform`."""
    is_optional: bool = False
    """If so, the user may skip it, and it then receives no samples."""


Calibration = Generator[Prompt, Sequence[Measurement], Mapping[str, object]]
"""Yields prompts, receives the samples recorded during each, and returns settings. It may raise `CalibrationError`."""


@dataclass(frozen=True)
class Download:
    """A file that a backend needs and that is not part of its package."""

    description: str
    """What it is, who publishes it, and under which licence."""
    url: str
    sha256: str
    size_bytes: int
    path: Path
    """Where the backend expects it."""


class Backend(ABC):
    """Decodes a device protocol. The constructor only validates the `[sensor]` table; `samples` opens the device."""

    group: ClassVar[str] = "rfinput.backends"
    kind: Kind
    is_in_air: ClassVar[bool] = True
    """False for a mouse or a touch surface, whose own bounds are the active zone."""
    is_live: ClassVar[bool] = True
    """False if the source blocks until the driver reads, as a pipe does. Late samples are then not dropped."""
    is_private = False
    """True for a camera: it is closed while the driver is paused, and `rfinput setup` never selects it unasked."""
    slack_s = 0.0
    """The delay currently allowed before a read. A device that timestamps its samples can be polled this slowly."""

    @abstractmethod
    def __init__(self, settings: Settings) -> None: ...

    @abstractmethod
    def samples(self) -> Generator[Sample]:
        """Yield samples, and a `Tick` after each `TICK_S` without one. Closing the generator closes the device."""

    @property
    def udev_rule(self) -> str:
        """The udev line that gives the user this one device, if it needs one. `rfinput setup` offers to install it."""
        return ""

    def list_missing_files(self) -> Sequence[Download]:
        """Return the files that `samples` needs and lacks. `rfinput setup` offers to download them."""
        return ()

    def allow_slack(self, seconds: float) -> None:
        self.slack_s = seconds

    @classmethod
    def discover(cls) -> Mapping[str, Mapping[str, object]]:
        """Return each attached device's `[sensor]` settings by description, without opening it or using the network."""
        return {}


class Simulator(ABC):
    """A simulated device with a simulated subject. A real backend reads it."""

    group: ClassVar[str] = "rfinput.simulators"
    settings: Mapping[str, object]
    """The dotted profile keys that connect to it and configure the pipeline for it, such as `sensor.backend`."""
    acts: tuple[str, ...]
    """The gestures that the subject can perform."""
    duration_s: float
    """The sensor time at which the demonstration script ends."""

    @abstractmethod
    def __init__(self, *, fast: bool, show: bool = True) -> None:
        """With `show`, the subject runs the demonstration script; otherwise it rests until `perform` is called."""

    @abstractmethod
    def perform(self, act: str) -> None:
        """Start the subject on a gesture or a `Prompt.act`. Thread-safe."""

    @abstractmethod
    def fail(self, fault: Fault | None) -> None:
        """Inject `fault` until the next call. None restores the device at the same address."""

    @abstractmethod
    def close(self) -> None: ...


class Reader(ABC):
    """A file format. The constructor reads no more than the header."""

    group: ClassVar[str] = "rfinput.readers"
    format: ClassVar[str]
    last_resort: ClassVar[bool] = False
    """True if the format has no signature, so it is tried after the formats that have one."""
    kind: Kind

    def __init__(self, path: Path, config: Path | None) -> None:
        self.path = path

    @staticmethod
    @abstractmethod
    def recognises(head: bytes, path: Path) -> bool:
        """Return whether a file that begins with `head` has this format. It runs on every file, so it must be fast."""

    @abstractmethod
    def samples(self) -> Iterator[Measurement]: ...

    def details(self) -> Mapping[str, object]:
        """Return extra fields for `rfinput inspect`. Called after the samples have been read."""
        return {}


class FrontEnd(ABC):
    """Converts the samples of one sensor arrangement to observations. No I/O, no wall clock, no look-ahead."""

    group: ClassVar[str] = "rfinput.front_ends"
    kind: ClassVar[Kind]
    gives_contacts: ClassVar[bool]
    max_contacts: ClassVar[float] = inf
    """1 if it tracks the hand as a whole."""
    sees_still_hand: ClassVar[bool] = False
    """If true, a new contact means that a hand entered the field of view; otherwise it may only have begun to move."""
    can_split_finger: ClassVar[bool] = False
    """If true, two contacts may be one finger and the palm, so only their relative movement shows a second finger."""

    @abstractmethod
    def __init__(self, settings: Settings, *, with_features: bool) -> None:
        """Features cost CPU time, so `with_features` is true only when a recognizer needs them."""

    @abstractmethod
    def observe(self, sample: Sample) -> Observation | None:
        """Return None while a frame is incomplete. A `Tick` always yields an observation."""

    def calibration(self) -> Calibration:
        """Yield the prompts that determine this front end's settings, such as the mounting or the tag positions."""
        yield from ()
        return {}

    def sheet(self) -> str:
        """Return a printable SVG of the positions of the sensor's parts."""
        raise CalibrationError("this sensor has no layout to print; only a tag array has one")

    def stages(self) -> Sequence[Stage]:
        """Return the intermediate results of the newest observation, for display. They are computed on demand."""
        return ()


class ModelCache:
    """Keeps what was fitted to the user's takes until the takes, the front end's settings or the code change.

    A model may hold scalars, strings, lists, tuples, frozensets, dicts, NumPy arrays and instances of `types`. Loaded
    arrays are read-only. This base class stores nothing.
    """

    def add_dependencies(self, *values: object) -> ModelCache:
        """Return a cache whose models also depend on the `repr` of `values`, such as a recognizer's settings."""
        return self

    def load_model(self, name: str, types: Collection[type] = ()) -> Any:
        """Return None if the model is missing or damaged."""
        return None

    def save_model(self, name: str, model: object, types: Collection[type] = ()) -> None:
        return

    def load_or_fit[Model](self, name: str, fit: Callable[[], Model], types: Collection[type] = ()) -> Model:
        model: Model | None = self.load_model(name, types)
        if model is None:
            self.save_model(name, model := fit(), types)
        return model


@dataclass(frozen=True)
class RecognizerSetup:
    settings: Settings = field(default_factory=Settings)
    """The profile's `[recognizer.NAME]` table."""
    examples: Mapping[str, Sequence[Take]] = field(default_factory=dict)
    """The user's takes by gesture, each processed by a new front end when it is first accessed."""
    background: Sequence[Take] = ()
    """The user's takes of non-gesture movement."""
    sensitivity: Mapping[str, float] = field(default_factory=dict)
    """From 0 (never) to 1 (readily), for the gestures that are not at `NORMAL_SENSITIVITY`."""
    is_in_air: bool = True
    """The backend's `is_in_air`. On a surface, contact itself shows intent."""
    sees_still_hand: bool = True
    """The front end's `sees_still_hand`."""
    shared: dict[Hashable, object] = field(default_factory=dict)
    """Common to the recognizers of one stream, for work that several of them need."""
    can_split_finger: bool = False
    """The front end's `can_split_finger`."""
    cache: ModelCache = field(default_factory=ModelCache)
    """For what is fitted to `examples` and `background`, so that a start need not process them."""


class Recognizer(ABC):
    """Detects gestures in observations. No I/O, no wall clock, no look-ahead."""

    group: ClassVar[str] = "rfinput.recognizers"
    needs_contacts: ClassVar[bool] = True
    min_contacts: ClassVar[int] = 1
    needs_features: ClassVar[bool] = False
    is_continuous: ClassVar[bool] = False
    """If true, it must respond to a resting hand's first movement without a polling delay."""
    adapts: ClassVar[bool] = False
    """If true, it adapts to the user's examples of its gestures; otherwise those examples replace the gestures."""
    learns_background: ClassVar[bool] = False
    """If false, the driver rejects its gestures that resemble ones that it finds in the user's background."""
    gestures: frozenset[str] = frozenset()
    """The gesture names that it can report."""
    linear_gestures: frozenset[str] = frozenset()
    """The gestures that are one straight stroke, which a hand entering or leaving the sensor's view also makes."""
    continuous_sources: Mapping[str, tuple[str, ...]] = {}
    """For each gesture that summarises a manipulation, the `[continuous]` keys under which that can be mapped."""
    manner: ClassVar[str] = ""
    """Instructions that prompts append to its gesture names, such as "starting from a fist"."""
    roles: frozenset[Role] = frozenset()
    """The virtual devices for the actions and text that it emits directly, as a pointer does."""
    types_text: ClassVar[bool] = False
    """If true, it receives `record_input`, and an enrolled gesture whose name is one character types that character."""
    controls: frozenset[str] = frozenset()
    """The names that a mapping can pass to `control`."""

    @abstractmethod
    def __init__(self, setup: RecognizerSetup) -> None: ...

    @abstractmethod
    def update(self, observation: Observation) -> Sequence[Event]: ...

    @abstractmethod
    def reset(self) -> None:
        """Discard the stream state. The driver releases any held inputs."""

    def rank(self, take: Take) -> Ranking | None:
        """Rank a take that holds one whole gesture, without changing the stream state. None if unsupported."""
        return None

    @property
    def has_stream_model(self) -> bool:
        """False until `fit_stream_model` has run, unless its result was cached or there is nothing to fit."""
        return True

    def fit_stream_model(self) -> None:
        """Fit what takes seconds and only `update` needs. A starting driver calls `update` meanwhile."""
        return

    @classmethod
    def fit_settings(cls, takes: Mapping[str, Take]) -> Mapping[str, object]:
        """Return `[recognizer.NAME]` settings that suit the user who made `takes`, one for each gesture name."""
        return {}

    def merge(self, other: Recognizer) -> Recognizer | None:
        """Return one recognizer to run in place of this and `other`, if the two must decide together."""
        return None

    def record_input(self, action: Action) -> Sequence[Event]:
        """Called after the pipeline has sent text, or pressed a key or a button, for any recognizer or mapping."""
        return ()

    def control(self, name: str, t: float) -> Sequence[Event]:
        return ()


class Output(ABC):
    """Receives every event and handles the types that it supports."""

    group: ClassVar[str] = "rfinput.outputs"
    reaches_desktop: ClassVar[bool] = True
    """False if it sends no input to the desktop. The driver starts commands only if an open output does."""
    requirements: ClassVar[frozenset[Literal["uinput", "x11"]]] = frozenset()
    """The Linux facilities that it needs, for `rfinput doctor` to check."""
    can_block: ClassVar[bool] = True
    """If true, the driver calls it on a thread of its own, so that a stall delays nothing else."""

    @abstractmethod
    def __init__(self, settings: Settings, roles: frozenset[Role]) -> None:
        """`settings` is the profile's `[output.NAME]` table."""

    @abstractmethod
    def send(self, events: Sequence[Event], source: str) -> None:
        """Deliver the events of one sample, in order, without blocking. `source` is the file name, or empty if live."""

    @classmethod
    def can_send(cls, action: Action) -> bool:
        """Validation names a mapping whose action no output of the profile can send."""
        return True

    def track(self, t: float, contacts: Sequence[Contact]) -> None:
        """Called whenever the contacts change. `contacts` is empty while the driver is not engaged."""
        return

    def track_hands(self, t: float, hands: Sequence[HandState]) -> None:
        """Called whenever the hands change. They are estimated from the contacts if the sensor tracks no skeleton."""
        return

    def track_status(self, status: Status) -> None:
        """Called with the driver's status once it is known, which no event reports, and whenever it changes."""
        return

    @abstractmethod
    def close(self) -> None:
        """Flush pending events and release all held inputs."""
