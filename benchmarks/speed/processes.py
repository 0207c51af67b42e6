"""Measures the CPU time and the memory of calls and of child processes. It needs Linux's /proc."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

RFINPUT_PATH = str(Path(sys.executable).with_name("rfinput"))
MEMORY_POLL_INTERVAL_S = 0.01


class Usage(NamedTuple):
    cpu_s: float
    peak_mb: float


def measure_cpu_s(function: Callable[[], object]) -> float:
    start_s = time.process_time()
    function()
    return time.process_time() - start_s


def measure_process(command: Sequence[object], input_path: Path = Path(os.devnull)) -> Usage:
    """The memory is polled, because a child's `ru_maxrss` includes that of the process that started it."""
    start_s, peak_mb = _get_children_cpu_s(), 0.0
    with input_path.open("rb") as stdin, tempfile.TemporaryFile("w+") as stderr:
        process = subprocess.Popen(list(map(str, command)), stdin=stdin, stdout=subprocess.DEVNULL, stderr=stderr)
        while process.poll() is None:
            peak_mb = max(peak_mb, read_memory_mb(process.pid))
            time.sleep(MEMORY_POLL_INTERVAL_S)
        if process.returncode:
            stderr.seek(0)
            raise RuntimeError(f"{command[:2]} exited with status {process.returncode}: {stderr.read()}")
    return Usage(_get_children_cpu_s() - start_s, peak_mb)


def measure_startup_s(*command: str) -> float:
    return min(measure_process(command).cpu_s for _ in range(10))


def read_memory_mb(pid: int, field: str = "VmHWM") -> float:
    """Read `field` of /proc/PID/status. The default, VmHWM, is the peak resident set size."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith(field)), 0.0)


def read_cpu_time_s(pid: int) -> float:
    """Return the CPU time of the threads of `pid` that are still running."""
    return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def _get_children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
