"""Finds plug-ins through entry points, and imports each only when it is used."""

import logging
from collections.abc import Iterator
from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, distributions
from typing import Any, ClassVar, Protocol

from rfinput.contracts import Backend, FrontEnd, Output, Reader, Recognizer, Simulator
from rfinput.errors import PluginError, suggest

log = logging.getLogger(__name__)
# Defaults are package metadata rather than class attributes, so that finding one imports no plug-in.
DEFAULTS_GROUP = "rfinput.defaults"
OPPOSITES_GROUP = "rfinput.opposites"


class Pluggable(Protocol):
    group: ClassVar[str]


@cache
def _scan_entry_points() -> EntryPoints:
    """One scan serves all groups, because it reads the metadata of every installed package."""
    return EntryPoints(entry for package in distributions() for entry in package.entry_points)


@cache
def _get_entry_points(group: str) -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in _scan_entry_points().select(group=group)}


def _load_entry_point(entry: EntryPoint, noun: str) -> Any:
    try:
        return entry.load()
    except Exception as error:
        raise PluginError(f"the {noun} {entry.name!r} ({entry.value}) does not load: {error}") from error


@cache
def load_opposites() -> frozenset[frozenset[str]]:
    """Return the pairs of gestures that installed packages declare to be each other's return stroke."""
    pairs: set[frozenset[str]] = set()
    for entry in _get_entry_points(OPPOSITES_GROUP).values():
        try:
            pairs.update(map(frozenset, _load_entry_point(entry, "list of opposites")))
        except PluginError as error:
            log.warning("%s", error)
    return frozenset(pairs)


class Registry[Contract: Pluggable]:
    def __init__(self, contract: type[Contract], noun: str) -> None:
        self._contract = contract
        self._noun = noun

    def list_names(self) -> list[str]:
        return sorted(self._entries)

    def get_default_name(self, purpose: str = "") -> str:
        """Return the plug-in that is declared in `rfinput.defaults` as `GROUP`, or as `GROUP.purpose`."""
        key = ".".join(filter(None, (self._contract.group.removeprefix("rfinput."), purpose)))
        declared = _get_entry_points(DEFAULTS_GROUP).get(key)
        for name, entry in self._entries.items():
            if declared and entry.value == declared.value:
                return name
        raise PluginError(f"no installed {self._noun} is declared as {key!r} in {DEFAULTS_GROUP}; reinstall rfinput")

    def load(self, name: str) -> type[Contract]:
        if name not in self._entries:
            raise PluginError(f"there is no {self._noun} {name!r}; {suggest(name, self._entries)}")
        plugin = _load_entry_point(self._entries[name], self._noun)
        if not (isinstance(plugin, type) and issubclass(plugin, self._contract)):
            raise PluginError(f"the {self._noun} {name!r} is not a subclass of {self._contract.__name__}")
        return plugin

    def load_all(self) -> Iterator[tuple[str, type[Contract]]]:
        """Yield each name and class. A plug-in that fails to load is logged and skipped."""
        for name in self.list_names():
            try:
                yield name, self.load(name)
            except PluginError as error:
                log.warning("%s", error)

    @property
    def _entries(self) -> dict[str, EntryPoint]:
        return _get_entry_points(self._contract.group)


# The contracts are abstract classes, passed here only for `issubclass`.
# mypy: disable-error-code="type-abstract"
backends = Registry(Backend, "backend")
simulators = Registry(Simulator, "simulated sensor")
readers = Registry(Reader, "file reader")
front_ends = Registry(FrontEnd, "front end")
recognizers = Registry(Recognizer, "recognizer")
outputs = Registry(Output, "output")
