"""Starts the programs that a profile maps gestures to, once the user has allowed them.

Profiles are shared between users, so consent is stored outside the profile, for each exact argument list.
"""

import json
import logging
import shlex
import subprocess
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from rfinput.config.profile import Profile
from rfinput.io.storage import get_data_directory, write_atomically

log = logging.getLogger(__name__)
# Limits the number of processes when a gesture repeatedly starts a program that hangs.
MAX_RUNNING_COMMANDS = 16


def _get_consent_directory(profile_path: Path) -> Path:
    return get_data_directory() / "allowed" / sha256(bytes(profile_path.resolve())).hexdigest()[:32]


def _get_consent_path(profile_path: Path, arguments: Sequence[str]) -> Path:
    return _get_consent_directory(profile_path) / sha256(json.dumps(arguments).encode()).hexdigest()


def is_allowed(profile: Profile, arguments: Sequence[str]) -> bool:
    return _get_consent_path(profile.path, arguments).exists()


def allow_commands(profile: Profile) -> None:
    for arguments in profile.mapping.commands:
        write_atomically(_get_consent_path(profile.path, arguments), json.dumps(arguments).encode())


def revoke_commands(profile_path: Path) -> None:
    for file in _get_consent_directory(profile_path).glob("*"):
        file.unlink()


def format_command(arguments: Sequence[str]) -> str:
    """Control characters are escaped, so that a command cannot hide part of itself on a terminal."""
    return "".join(
        character if character.isprintable() else ascii(character)[1:-1] for character in shlex.join(arguments)
    )


class CommandLauncher:
    def __init__(self) -> None:
        self._processes: list[subprocess.Popen[bytes]] = []

    def start_command(self, profile: Profile, arguments: Sequence[str]) -> None:
        self._processes = [process for process in self._processes if process.poll() is None]
        if not is_allowed(profile, arguments):
            log.warning(
                "not running %s until you allow it: rfinput profile allow %s", format_command(arguments), profile.path
            )
        elif len(self._processes) >= MAX_RUNNING_COMMANDS:
            log.warning(
                "not running %s: %d earlier commands have not ended", format_command(arguments), MAX_RUNNING_COMMANDS
            )
        else:
            try:
                devnull = subprocess.DEVNULL
                self._processes.append(
                    subprocess.Popen(arguments, stdin=devnull, stdout=devnull, start_new_session=True)
                )
            except OSError as error:
                log.warning("cannot run %s: %s", format_command(arguments), error.strerror)
