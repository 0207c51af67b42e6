"""Measures how the work of `profile check` grows with the number of modes and applications."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.speed.processes import measure_cpu_s
from benchmarks.speed.table import SCALES, Row, check_linearity
from benchmarks.speed.workloads import write_profile
from rfinput.config.problems import find_problems
from rfinput.config.profile_check import check_profile
from rfinput.config.store import load_profile

LAYER_COUNT = 20


def measure_profile_check(directory: Path) -> Iterator[Row]:
    """The check is called in this process, since the command's start-up time would hide its growth."""
    paths = [_write_layered_profile(directory / f"layers{scale}.toml", scale * LAYER_COUNT) for scale in SCALES]
    times_s = [min(measure_cpu_s(partial(_check_file, path)) for _ in range(5)) for path in paths]
    results = [f"{1000 * time_s:.0f} ms" for time_s in times_s]
    measure = f"`profile check`, {LAYER_COUNT} modes and {LAYER_COUNT} applications"
    yield Row("command line", measure, results, check_linearity(*times_s))


def _check_file(path: Path) -> None:
    find_problems(check_profile(load_profile(path)))


def _write_layered_profile(path: Path, layer_count: int) -> Path:
    """Each mode leads to the next, and each application has its own key."""
    names = [f"layer{index}" for index in range(layer_count)]
    modes = {
        name: {"gestures": {"circle_cw": {"mode": next_name}, "swipe_up": "volumeup"}}
        for name, next_name in zip(names, [*names[1:], "default"], strict=True)
    }
    apps = {name: {"gestures": {"swipe_left": {"text": name}}} for name in names}
    return write_profile(path, {"gestures.circle_cw": {"mode": names[0]}, "modes": modes, "apps": apps})
