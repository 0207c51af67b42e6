"""The root directory of the checkout, and a runner for build and install commands."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def run_command(*command, **options):
    """Assert that `command` exits with status 0, and return its stdout."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
