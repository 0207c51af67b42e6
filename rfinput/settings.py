"""Validated access to one table of a profile. Every error message names the file, the key and the fix."""

import os
from collections.abc import Collection, Iterator, Mapping
from math import inf
from pathlib import Path
from typing import NoReturn

from rfinput.errors import ProfileError, suggest

# TOML has inf and nan, and integers that overflow a float.
_MAX_MAGNITUDE = 1e300
_EMPTY_TABLE: Mapping[str, object] = {}
BUILTIN_PROFILES_PACKAGE = "rfinput_profiles"


class Settings:
    """Code that passes a table to a plug-in calls `check_all_read` afterwards, so a misspelt key is never ignored."""

    def __init__(self, values: Mapping[str, object] | None = None, file: Path | None = None, prefix: str = "") -> None:
        self._values = _EMPTY_TABLE if values is None else values
        self._file = file
        self._prefix = prefix
        self._requested_keys: set[str] = set()
        self._subtables: dict[tuple[str, int], Settings] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __contains__(self, key: str) -> bool:
        self._requested_keys.add(key)
        return key in self._values

    def fail(self, key: str, problem: str) -> NoReturn:
        if self._file and self._file.parent.name == BUILTIN_PROFILES_PACKAGE:
            # The file belongs to the installed package, so the setting must be saved in the user's files.
            advice = f"To save a setting: rfinput setup --profile {self._file.stem} --set KEY=VALUE"
            raise ProfileError(f"the built-in profile {self._file.stem!r}: {self._prefix}{key}: {problem}. {advice}")
        location = f"{self._file}: " if self._file else ""
        raise ProfileError(f"{location}{self._prefix}{key}: {problem}")

    def check_all_read(self) -> None:
        for key in self._values:
            if key not in self._requested_keys:
                self.fail(key, f"unknown key; {suggest(key, self._requested_keys)}")

    def reject_unknown_keys(self) -> None:
        """Apply `check_all_read` to this table and to all that were opened through `table` or `nested`."""
        self.check_all_read()
        for subtable in self._subtables.values():
            subtable.reject_unknown_keys()

    def value(self, key: str, default: object = None) -> object:
        self._requested_keys.add(key)
        return self._values.get(key, default)

    def flag(self, key: str, default: bool) -> bool:
        value = self.value(key, default)
        if not isinstance(value, bool):
            self.fail(key, f"{value!r} should be true or false, without quotes")
        return value

    def number(self, key: str, default: float, low: float = -inf, high: float = inf) -> float:
        return self._check_number(key, self.value(key, default), low, high)

    def integer(self, key: str, default: int, low: float = -inf, high: float = inf) -> int:
        value = self.number(key, default, low, high)
        if value != round(value):
            self.fail(key, f"{value:g} should be a whole number, such as {round(value)}")
        return round(value)

    def numbers(self, key: str, default: tuple[float, ...], low: float = -inf, high: float = inf) -> tuple[float, ...]:
        """Return a list of numbers with the same length as `default`."""
        if key not in self:
            return default
        values = self.value(key)
        if not isinstance(values, list | tuple) or len(values) != len(default):
            self.fail(key, f"{values!r} should be a list of {len(default)} numbers")
        return tuple(self._check_number(key, value, low, high) for value in values)

    def text(self, key: str, default: str = "") -> str:
        value = self.value(key, default)
        if not isinstance(value, str):
            self.fail(key, f"{value!r} should be text in quotes")
        return value

    def texts(self, key: str, default: tuple[str, ...] = ()) -> tuple[str, ...]:
        values = self.value(key, default)
        if not isinstance(values, list | tuple) or not all(isinstance(value, str) for value in values):
            self.fail(key, f'{values!r} should be a list of strings, as in ["one", "two"]')
        return tuple(values)

    def choice[Word: str](self, key: str, default: Word, choices: Collection[Word]) -> Word:
        return self.one_of(key, self.text(key, default), choices) if key in self else default

    def one_of[Word: str](self, key: str, word: str, choices: Collection[Word]) -> Word:
        if word not in choices:
            self.fail(key, f"{word!r} is not valid; {suggest(word, choices)}")
        return next(choice for choice in choices if choice == word)

    def path(self, key: str) -> Path | None:
        """A relative path is resolved against the profile's directory."""
        text = self.text(key)
        if "\0" in text:
            self.fail(key, "a path cannot contain a NUL character")
        return (self._file.parent if self._file else Path()) / expand_home_directory(text) if text else None

    def table(self, key: str) -> Settings:
        return self.nested(key, self.value(key, _EMPTY_TABLE))

    def nested(self, key: str, values: object) -> Settings:
        """Wrap `values`, which is the value of `key` or an element of it. Repeated calls return the same object."""
        return self._subtables.setdefault((key, id(values)), self._wrap_table(key, values))

    def delegate_table(self, key: str) -> Settings:
        """Return a table whose keys a plug-in defines, and which `reject_unknown_keys` therefore skips."""
        return self._wrap_table(key, self.value(key, _EMPTY_TABLE))

    def _wrap_table(self, key: str, values: object) -> Settings:
        if not isinstance(values, Mapping):
            self.fail(key, f"{values!r} should be a table, as in [{self._prefix}{key}]")
        return Settings(values, self._file, f"{self._prefix}{key}.")

    def _check_number(self, key: str, value: object, low: float, high: float) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < _MAX_MAGNITUDE:
            self.fail(key, f"{value!r} should be a number, without quotes")
        if not low <= value <= high:
            nearest = min(max(value, low), high)
            self.fail(key, f"{value:g} is outside {low:g} to {high:g}; the nearest valid value is {nearest:g}")
        return float(value)


def expand_home_directory(path: str) -> Path:
    """Expand `~` as a shell does: `~name` is left unchanged if there is no such user, where pathlib would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
