"""Measures the studio's frame rate, and the driver's overhead with an open and a stalled page. Simulated; Linux only.

python -m benchmarks.studio [--sensor NAME] [--seconds S]
"""

import os
import threading
import time
from argparse import ArgumentParser
from contextlib import closing
from itertools import cycle
from pathlib import Path

import numpy as np

from rfinput import plugins
from rfinput.daemon import Daemon
from rfinput.samples import Tick
from rfinput.studio.scratch import create_scratch_profile
from rfinput.studio.server import StudioServer
from rfinput.studio.source import SimulatedSubject, Source
from tests.support.polling import wait_until
from tests.support.studio import launch_chromium

MOTION_INTERVAL_S = 4.0
# Long enough to fill the page's buffers: 8 s of samples and 12 movements.
WARM_UP_S = 50.0
# A frame counts if it has new stages and the browser paints before the next frame arrives.
FRAME_COUNTER_SCRIPT = """async () => {
  const { addListener } = await import("./store.js");
  let hasNewStages = false;
  window.paintedFrameCount = 0;
  addListener("frame", undefined, (frame) => (hasNewStages ||= Boolean(frame.stages)));
  const countFrame = () => {
    window.paintedFrameCount += hasNewStages;
    hasNewStages = false;
    requestAnimationFrame(countFrame);
  };
  countFrame();
}"""


def get_resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def get_studio_cpu_s():
    threads = (thread for thread in threading.enumerate() if thread.name.startswith(("studio", "asyncio")))
    return sum(time.clock_gettime(time.pthread_getcpuclockid(thread.ident)) for thread in threads)


def perform_motions(simulator, duration_s):
    for motion, _ in zip(cycle(simulator.acts), range(round(duration_s / MOTION_INTERVAL_S)), strict=False):
        simulator.perform(motion)
        time.sleep(MOTION_INTERVAL_S)


def measure_driver(label, daemon, simulator, duration_s):
    (driver,) = daemon.drivers.values()
    delays_s, thread_times_s = [], []

    def record_timing(sample, pipeline, events):
        if not isinstance(sample, Tick):
            delays_s.append(time.monotonic() - driver.last_received_s)
            thread_times_s.append(time.thread_time())

    daemon.sample_listeners.append(record_timing)
    before_mb = get_resident_mb()
    perform_motions(simulator, duration_s)
    daemon.sample_listeners.remove(record_timing)
    thread_ms = 1000 * np.diff(thread_times_s).mean()
    median_ms, p99_ms = 1000 * np.percentile(delays_s, [50, 99])
    print(
        f"{label:<8} {len(delays_s)} samples, {thread_ms:.2f} ms of the sensor's thread each; "
        f"arrival to sent {median_ms:.2f} ms, p99 {p99_ms:.2f} ms; memory {get_resident_mb() - before_mb:+.1f} MB"
    )


def measure_with_page(browser, address, daemon, simulator, duration_s):
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto(address)
    page.evaluate(FRAME_COUNTER_SCRIPT)
    perform_motions(simulator, WARM_UP_S)
    browser_session = browser.new_browser_cdp_session()

    def read_counters():
        processes = browser_session.send("SystemInfo.getProcessInfo")["processInfo"]
        browser_s = sum(process["cpuTime"] for process in processes)
        return np.array([page.evaluate("paintedFrameCount"), time.monotonic(), browser_s, get_studio_cpu_s()])

    initial_counters = read_counters()
    measure_driver("open", daemon, simulator, duration_s)
    frame_count, wall_s, browser_s, server_s = read_counters() - initial_counters
    print(
        f"{'':<8} {frame_count / wall_s:.1f} frames a second; processor time for each: "
        f"{1000 * browser_s / frame_count:.1f} ms in the browser, {1000 * server_s / frame_count:.1f} ms in the server"
    )
    debugger = page.context.new_cdp_session(page)
    debugger.send("Debugger.enable")
    debugger.send("Debugger.pause")
    measure_driver("stalled", daemon, simulator, duration_s)


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--sensor", default="dual-radar")
    parser.add_argument("--seconds", type=float, default=40)
    options = parser.parse_args()
    with (
        closing(plugins.simulators.load(options.sensor)(fast=False, show=False)) as simulator,
        create_scratch_profile("desktop", simulator.settings) as name,
    ):
        daemon = Daemon(name, outputs=[])
        daemon_thread = threading.Thread(target=daemon.serve, daemon=True)
        daemon_thread.start()
        wait_until(lambda: daemon.drivers and not daemon.drivers[name].sensor_error, "the sensor")
        source = Source("simulated", options.sensor, is_scratch=True, subject=SimulatedSubject(simulator))
        with closing(StudioServer(daemon, source)) as server, launch_chromium() as browser:
            perform_motions(simulator, 2 * MOTION_INTERVAL_S)
            measure_driver("no page", daemon, simulator, options.seconds)
            measure_with_page(browser, server.address, daemon, simulator, options.seconds)
        daemon.stop()
        daemon_thread.join()
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
