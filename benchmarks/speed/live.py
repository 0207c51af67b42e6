"""Measures `rfinput run` on a device's wire protocol: start-up, idle load, and latency from a frame's last byte."""

import json
import os
import select
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from benchmarks.speed.interfaces import MAX_SAMPLE_P99_MS
from benchmarks.speed.processes import RFINPUT_PATH, measure_startup_s, read_cpu_time_s, read_memory_mb
from benchmarks.speed.table import Row, check_maximum
from benchmarks.speed.workloads import write_profile
from rfinput import plugins
from rfinput.cli.common import build_simulator_overrides
from rfinput_backends.simulators.pseudo_terminal import PseudoTerminal
from tests.support.radar_packets import encode_takes
from training.people import draw_scored_segments, get_data_directory, load_subjects

MAX_IDLE_PERCENT = {"mmwave": 1, "uwb": 1, "rfid-array": 2, "rfid-glove": 2, "dual-radar": 6}
MAX_READY_S = 1.5
MAX_STARTUP_PER_INTERPRETER = 5
# The driver polls an idle sensor less often after 2 s.
WARM_UP_S, IDLE_MEASUREMENT_S = 3.0, 8.0
LATENCY_TAKE_COUNT = 150
# Five times the target latency.
OUTPUT_TIMEOUT_S = 0.01


@contextmanager
def _start_driver(*arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    command = [RFINPUT_PATH, "run", "--output", "json", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as driver:
        try:
            yield driver
        finally:
            driver.terminate()
            driver.communicate()


def _wait_until_ready(driver: subprocess.Popen[bytes]) -> None:
    lines = []
    while b"ready" not in (line := driver.stderr.readline()):
        lines.append(line.decode())
        if not line:
            raise RuntimeError(f"the driver exited before it was ready: {''.join(lines)}")


def measure_idle(sensor: str, directory: Path) -> Iterator[Row]:
    """The simulator runs in this process, so it is not counted. A subject is in view, and at rest."""
    label = f"{sensor}, simulated"
    with closing(plugins.simulators.load(sensor)(fast=False, show=False)) as simulator:
        profile_path = write_profile(directory / "live.toml", build_simulator_overrides(simulator))
        start_s = time.perf_counter()
        with _start_driver("--profile", str(profile_path)) as driver:
            _wait_until_ready(driver)
            ready_s = time.perf_counter() - start_s
            time.sleep(WARM_UP_S)
            start_cpu_s = read_cpu_time_s(driver.pid)
            time.sleep(IDLE_MEASUREMENT_S)
            percent = 100 * (read_cpu_time_s(driver.pid) - start_cpu_s) / IDLE_MEASUREMENT_S
            result = f"{percent:.1f}% of a core, {read_memory_mb(driver.pid):.0f} MB"
    yield Row(label, "`run` is ready (wall clock)", [f"{ready_s:.2f} s"], check_maximum(ready_s, MAX_READY_S, " s"))
    target = check_maximum(percent, MAX_IDLE_PERCENT[sensor], "%") if sensor in MAX_IDLE_PERCENT else None
    yield Row(label, "`run`, idle", [result], target)


def measure_startup(directory: Path) -> Iterator[Row]:
    interpreter_s = measure_startup_s(sys.executable, "-c", "pass")
    with closing(plugins.simulators.load("mmwave")(fast=False, show=False)) as simulator:
        profile_path = write_profile(directory / "live.toml", build_simulator_overrides(simulator))
        with _start_driver("--profile", str(profile_path)) as driver:
            _wait_until_ready(driver)
            times_s = {name: measure_startup_s(RFINPUT_PATH, name) for name in ("--help", "status")}
    for name, time_s in times_s.items():
        ratio = time_s / interpreter_s
        target = check_maximum(ratio, MAX_STARTUP_PER_INTERPRETER, " times")
        baseline = f"bare Python: {1000 * interpreter_s:.0f} ms"
        yield Row("command line", f"`{name}`", [f"{1000 * time_s:.0f} ms, {ratio:.1f} times"], target, baseline)


def measure_wire_latency(directory: Path) -> Iterator[Row]:
    """Only frames that complete a mapped gesture produce a key and are timed. They are also the slowest frames."""
    config_path = (get_data_directory() / "captures/ti/cfg/markovic_awr1642_sdk20.cfg").resolve()
    (subject,) = load_subjects("markovic")
    segments = draw_scored_segments(subject.segments, LATENCY_TAKE_COUNT)
    _, packets, _ = encode_takes(subject, segments, config_path, pause_s=0.9)
    settings = f"--set=sensor.data_port={directory / 'port'}", f"--set=sensor.config={config_path}"
    latencies_s = []
    with closing(PseudoTerminal(directory / "port")) as port, _start_driver(*settings) as driver:
        while not select.select([driver.stderr], [], [], 0.1)[0]:
            port.write(packets[-1], lambda: True)
        _wait_until_ready(driver)
        start_s = time.perf_counter()
        for packet in packets:
            # Output that appears after the first chunk is late, and is timed from the previous frame.
            for chunk, timeout_s in ((packet[:-1], 0.001), (packet[-1:], OUTPUT_TIMEOUT_S)):
                start_s = time.perf_counter() if len(chunk) == 1 else start_s
                port.write(chunk, lambda: True)
                if select.select([driver.stdout], [], [], timeout_s)[0]:
                    elapsed_s = time.perf_counter() - start_s
                    lines = os.read(driver.stdout.fileno(), 1 << 16).splitlines()
                    latencies_s += [elapsed_s] * any(json.loads(line)["type"] == "key" for line in lines)
    median_ms, p99_ms = 1000 * np.percentile(latencies_s, [50, 99])
    yield Row(
        "mmwave, real (markovic)",
        f"`run`, last byte to key, {len(latencies_s)} gestures (wall clock)",
        [f"p99 {p99_ms:.2f} ms; median {median_ms:.2f} ms"],
        check_maximum(p99_ms, MAX_SAMPLE_P99_MS, " ms"),
    )
