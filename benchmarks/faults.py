"""Kills, silences and unplugs each simulated device during a held drag, with fault-free trials as a control.

python -m benchmarks.faults [--times N] [SENSOR...]
"""

import argparse
import logging
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

from rfinput import plugins
from tests.support.fault_trials import FAULTS, run_fault_trials


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sensors", nargs="*", default=plugins.simulators.list_names())
    parser.add_argument("--times", type=int, default=20)
    options = parser.parse_args(arguments)
    print("simulated; maximum delay in seconds to: button release, first sample, start of the first recognized gesture")
    for sensor in options.sensors:
        # Trials mostly sleep, so the faults run in parallel, each on a separate simulated device.
        with ProcessPoolExecutor(len(FAULTS) + 1, initializer=logging.disable, initargs=[logging.WARNING]) as pool:
            trials = {
                fault: pool.submit(run_fault_trials, sensor, [fault] * options.times) for fault in (*FAULTS, None)
            }
        for fault, future in trials.items():
            results = future.result()
            max_delays_s = map(
                max,
                zip(
                    *((result.release_delay_s, result.signal_delay_s, result.recovery_delay_s) for result in results),
                    strict=True,
                ),
            )
            late_summary = f"over 3 s: {sum(result.recovery_delay_s > 3 for result in results)} of {len(results)}"
            misses = [miss for result in results for miss in result.misses]
            print(
                f"{sensor:<11} {fault or 'no fault':<10}",
                *(f"{delay_s:5.2f}" for delay_s in max_delays_s),
                late_summary,
                *misses,
                sep="  ",
                flush=True,
            )


if __name__ == "__main__":
    main()
