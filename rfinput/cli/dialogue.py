"""Prompts the user, except with `--yes` or `--dry-run` or when stdin is not a terminal."""

import sys
from collections.abc import Iterable, Sequence


class ConsoleDialog:
    def __init__(self, *, assume_yes: bool, dry_run: bool) -> None:
        self._assume_yes = assume_yes
        self.is_interactive = sys.stdin is not None and sys.stdin.isatty() and not assume_yes and not dry_run
        self.is_preview_only = dry_run or not (assume_yes or self.is_interactive)

    def confirm_changes(self, title: str, changes: Iterable[str], prompt: str, *, default: bool) -> bool:
        """Print `changes` and return whether to apply them. An empty response selects `default`."""
        print(f"\n{title}", *(f"  {line}".rstrip() for line in changes), sep="\n", flush=True)
        if not self.is_interactive:
            return self._assume_yes and not self.is_preview_only
        while True:
            response = self.read_line(f"{prompt} [{'Y/n' if default else 'y/N'}]").lower()
            if response in ("", "y", "yes", "n", "no"):
                return response.startswith("y") if response else default

    def select_choice(self, prompt: str, choices: Sequence[str]) -> int | None:
        """Return the index of the selected item of `choices`, or None."""
        print(*(f"  {ordinal}. {choice}" for ordinal, choice in enumerate(choices, start=1)), sep="\n", flush=True)
        while response := self.read_line(f"{prompt} [a number, or Enter for none]"):
            if response.isdecimal() and 1 <= int(response) <= len(choices):
                return int(response) - 1
        return None

    def read_line(self, prompt: str) -> str:
        if not self.is_interactive:
            return ""
        print(f"{prompt} ", end="", file=sys.stderr, flush=True)
        if not (response := sys.stdin.readline()):
            # End of input (Ctrl+D) aborts; it must not count as confirmation.
            raise KeyboardInterrupt
        return response.strip()
