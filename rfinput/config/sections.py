"""The four sections of a parsed profile: sensor, recognition, mapping and output."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from rfinput.config.bindings import Binding, ContinuousBinding, Dial, Hold, RunCommand, Step
from rfinput.observations import Side
from rfinput.samples import Kind
from rfinput.settings import Settings

DEFAULT_MODE = "default"


@dataclass(frozen=True)
class SensorConfig:
    kind: Kind | None
    """The required sample kind; None accepts any."""
    part_names: tuple[str, ...]
    """The names of the `[sensors.NAME]` tables, each of which is merged over this profile to give one sensor's."""
    settings: Settings
    """The `[sensor]` table, which the backend reads."""
    front_end_settings: Settings
    """The `[front_end.NAME]` tables."""


@dataclass(frozen=True)
class EngagementConfig:
    zone_m: tuple[tuple[float, ...], ...] | None = None
    """The minimum and maximum of x, y and z."""
    wake: str = ""
    timeout_s: float = 10.0
    cooldown_s: float = 0.3
    return_s: float = 0.7
    opposites: frozenset[frozenset[str]] = frozenset()
    """The user's pairs, in addition to those that plug-ins declare."""


@dataclass(frozen=True)
class RecognitionConfig:
    engagement: EngagementConfig
    sensitivity: Mapping[str, float]
    recognizer_settings: Settings
    """The `[recognizer.NAME]` tables."""
    hand_side: Side = "right"
    """The hand that the contacts belong to, if the sensor cannot tell."""


@dataclass(frozen=True)
class Mode:
    """A set of mappings, including those inherited from the default mode."""

    recognizers: tuple[str, ...]
    gestures: Mapping[str, Binding]
    continuous: Mapping[str, ContinuousBinding]
    timeout_s: float
    """The time without a gesture after which the default mode is restored; 0 disables the timeout."""
    table: Settings
    """The source table, to locate errors that are detected after the recognizers are loaded."""

    def iterate_steps(self) -> Iterator[Step]:
        for binding in self.gestures.values():
            yield from binding
        for continuous_binding in self.continuous.values():
            if isinstance(continuous_binding, Dial):
                yield from continuous_binding.increase + continuous_binding.decrease


@dataclass(frozen=True)
class MappingConfig:
    modes: Mapping[str, Mode]
    applications: Mapping[str, tuple[str, ...]]
    """The application name patterns of each `[apps.NAME]` table."""
    layers: Mapping[tuple[str, str], Mode]
    """Each mode with no application, as (NAME, ""), and the default mode in each application, as (DEFAULT_MODE, NAME).

    Together they hold every binding and recognizer. The other combinations are too many to list.
    """
    initial_mode: str = DEFAULT_MODE
    initial_application_rule: str = ""
    """The studio starts a trial in the mode or the `[apps.NAME]` table that is being edited."""
    fists: Mapping[Side, Hold] = field(default_factory=dict)
    """What each hand holds while it is a fist, in every mode."""

    @property
    def default_mode(self) -> Mode:
        return self.modes[DEFAULT_MODE]

    @property
    def steps(self) -> list[Step]:
        mode_steps = (step for mode in self.layers.values() for step in mode.iterate_steps())
        return [*mode_steps, *self.fists.values()]

    @property
    def commands(self) -> list[tuple[str, ...]]:
        return list(dict.fromkeys(step.arguments for step in self.steps if isinstance(step, RunCommand)))

    @property
    def recognizer_names(self) -> list[str]:
        """The recognizers of all modes, in order of first use."""
        return list(dict.fromkeys(name for mode in self.layers.values() for name in mode.recognizers))

    def merge_layers(self, mode_name: str, application_rule: str) -> Mode:
        """Return the effective mappings. A mode is the user's explicit choice, so it overrides the application's."""
        if layer := self.layers.get((mode_name, application_rule)):
            return layer
        mode, base = self.layers[mode_name, ""], self.layers[DEFAULT_MODE, application_rule]
        gestures, continuous = mode.table.table("gestures"), mode.table.table("continuous")
        return replace(
            mode,
            recognizers=mode.recognizers if "recognizers" in mode.table else base.recognizers,
            gestures={**base.gestures, **{name: item for name, item in mode.gestures.items() if name in gestures}},
            continuous={**base.continuous, **{name: mode.continuous[name] for name in continuous}},
        )

    def find_application_rule(self, application: str) -> str:
        """Return the name of the first `[apps.NAME]` table that matches `application`, or the empty string."""
        for name, patterns in self.applications.items():
            if application and any(fnmatchcase(application.lower(), pattern.lower()) for pattern in patterns):
                return name
        return ""


@dataclass(frozen=True)
class OutputConfig:
    names: tuple[str, ...]
    has_feedback: bool
    settings: Settings
    """The `[output.NAME]` tables."""
