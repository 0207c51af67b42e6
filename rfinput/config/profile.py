"""Parses a profile's TOML into its sensor, recognition, mapping and output sections."""

import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import Any

from rfinput import plugins
from rfinput.config.bindings import (
    CONTINUOUS_GESTURES,
    SwitchMode,
    parse_binding,
    parse_continuous_binding,
    parse_fist_binding,
)
from rfinput.config.sections import (
    DEFAULT_MODE,
    EngagementConfig,
    MappingConfig,
    Mode,
    OutputConfig,
    RecognitionConfig,
    SensorConfig,
)
from rfinput.errors import ProfileError
from rfinput.observations import Side
from rfinput.samples import Kind
from rfinput.settings import Settings

FORMAT_VERSION = 1
MAX_PROFILE_BYTES = 1 << 20
_SIDES: tuple[Side, ...] = ("left", "right")


@dataclass(frozen=True)
class Sharing:
    """What a profile takes from the user's device, which all profiles share."""

    sensor_key_path: tuple[str, ...] | None = None
    """The table of `device.toml` that provides the sensor and its calibration, if one does."""
    has_examples: bool = False
    other_gestures: frozenset[str] = frozenset()
    """The gestures enrolled for the user's sensors or this file's. One may be mapped even where it has no takes."""
    build_for_kind: Callable[[Kind], Profile] | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Profile:
    path: Path
    examples_directory: Path
    values: Mapping[str, Any]
    """The TOML values in effect, with the device's, the sensor's own table and overrides merged in."""
    sensor: SensorConfig
    recognition: RecognitionConfig
    mapping: MappingConfig
    output: OutputConfig
    sharing: Sharing = Sharing()

    @property
    def name(self) -> str:
        return self.path.stem

    def select_kind(self, kind: Kind) -> Profile:
        """Return this profile with the shared calibration and takes that apply to samples of `kind`."""
        return self.sharing.build_for_kind(kind) if self.sharing.build_for_kind else self


def read_toml(path: Path) -> dict[str, object]:
    if path.stat().st_size > MAX_PROFILE_BYTES:
        raise ProfileError(f"{path}: the profile exceeds the maximum size of {MAX_PROFILE_BYTES >> 20} MB")
    return parse_toml(path.read_bytes(), path)


def parse_toml(content: bytes, path: Path) -> dict[str, object]:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ProfileError(f"{path}: this is not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise ProfileError(f"{path}: this is not valid TOML: {error}") from error


def parse_profile(values: Mapping[str, object], path: Path, examples_directory: Path) -> Profile:
    """Check the core's keys. Plug-in tables and gesture names are checked by `rfinput.pipeline.validation`."""
    table = Settings(values, path)
    if table.integer("version", FORMAT_VERSION, 1) > FORMAT_VERSION:
        table.fail("version", f"it was made by a newer rfinput; this one reads version {FORMAT_VERSION}")
    table.text("description")
    sections = _parse_sensor(table), _parse_recognition(table), _parse_mapping(table), _parse_output(table)
    table.reject_unknown_keys()
    return Profile(path, examples_directory, values, *sections)


def _parse_sensor(table: Settings) -> SensorConfig:
    return SensorConfig(
        kind=table.choice("kind", Kind.CONTACTS, list(Kind)) if "kind" in table else None,
        part_names=tuple(table.delegate_table("sensors")),
        settings=table.delegate_table("sensor"),
        front_end_settings=_delegate_plugin_tables(table, "front_end", plugins.front_ends.list_names()),
    )


def _parse_recognition(table: Settings) -> RecognitionConfig:
    sensitivity = table.table("sensitivity")
    return RecognitionConfig(
        engagement=_parse_engagement(table.table("engagement")),
        sensitivity={name: sensitivity.number(name, 0, 0, 1) for name in sensitivity},
        recognizer_settings=_delegate_plugin_tables(table, "recognizer", plugins.recognizers.list_names()),
        hand_side=table.table("hands").choice("side", _SIDES[1], _SIDES),
    )


def _parse_engagement(table: Settings) -> EngagementConfig:
    zone, opposites, defaults = table.table("zone_m"), table.table("opposites"), EngagementConfig()
    bounds = tuple(zone.numbers(axis, (-inf, inf)) for axis in "xyz")
    for axis, (low, high) in zip("xyz", bounds, strict=True):
        if low >= high:
            zone.fail(axis, f"the lower bound comes first, as in [{high:g}, {low:g}]")
    return EngagementConfig(
        zone_m=bounds if list(zone) else None,
        wake=table.text("wake"),
        timeout_s=table.number("timeout_s", defaults.timeout_s, 1, 3600),
        cooldown_s=table.number("cooldown_s", defaults.cooldown_s, 0, 10),
        return_s=table.number("return_s", defaults.return_s, 0, 10),
        opposites=frozenset(frozenset((name, opposites.text(name))) for name in opposites),
    )


def _parse_output(table: Settings) -> OutputConfig:
    installed = plugins.outputs.list_names()
    return OutputConfig(
        names=_parse_plugin_names(table, "outputs", (plugins.outputs.get_default_name(),), installed),
        has_feedback=table.flag("feedback", True),
        settings=_delegate_plugin_tables(table, "output", installed),
    )


def _delegate_plugin_tables(table: Settings, key: str, installed: list[str]) -> Settings:
    tables = table.delegate_table(key)
    for name in tables:
        tables.one_of(name, name, installed)
    return tables


def _parse_plugin_names(table: Settings, key: str, default: tuple[str, ...], installed: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(table.one_of(key, name, installed) for name in table.texts(key, default)))


def _parse_mapping(table: Settings) -> MappingConfig:
    modes, apps = _parse_modes(table), table.table("apps")
    applications = {name: apps.table(name).texts("match", (f"*{name}*",)) for name in apps}
    fists = {side: hold for side in _SIDES if (hold := parse_fist_binding(table.table("hands"), f"{side}_fist"))}
    return MappingConfig(modes, applications, _parse_layers(modes, apps), fists=fists)


def _parse_modes(table: Settings) -> dict[str, Mode]:
    unmapped = Mode((plugins.recognizers.get_default_name(),), {}, {}, 0.0, table)
    modes = {DEFAULT_MODE: _parse_mode(table, unmapped, timeout_s=0.0)}
    tables = table.table("modes")
    for name in tables:
        if name == DEFAULT_MODE:
            tables.fail(name, "the default mode is the top level of the file; give this one another name")
        mode_table = tables.table(name)
        modes[name] = _parse_mode(mode_table, modes[DEFAULT_MODE], mode_table.number("timeout_s", 0, 0, 3600))
    return modes


def _parse_layers(modes: Mapping[str, Mode], apps: Settings) -> dict[tuple[str, str], Mode]:
    layers = {(name, ""): mode for name, mode in modes.items()}
    layers |= {(DEFAULT_MODE, app): _parse_mode(apps.table(app), modes[DEFAULT_MODE], timeout_s=0.0) for app in apps}
    for layer in layers.values():
        for gesture, binding in layer.gestures.items():
            for step in binding:
                if isinstance(step, SwitchMode) and step.mode not in modes:
                    layer.table.table("gestures").one_of(f"{gesture}.mode", step.mode, modes)
    return layers


def _parse_mode(table: Settings, inherited: Mode, timeout_s: float) -> Mode:
    gestures, continuous = table.table("gestures"), table.table("continuous")
    continuous_bindings = {
        continuous.one_of(name, name, CONTINUOUS_GESTURES): parse_continuous_binding(continuous, name)
        for name in continuous
    }
    return Mode(
        recognizers=_parse_plugin_names(table, "recognizers", inherited.recognizers, plugins.recognizers.list_names()),
        gestures={**inherited.gestures, **{name: parse_binding(gestures, name) for name in gestures}},
        continuous={**inherited.continuous, **continuous_bindings},
        timeout_s=timeout_s,
        table=table,
    )
