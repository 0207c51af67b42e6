"""Measures every sensor and interface, and prints one table with each target met or missed.

Times are CPU times unless a row says wall clock. Those of commands include start-up.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.speed.interfaces import measure_interfaces
from benchmarks.speed.live import measure_idle, measure_startup, measure_wire_latency
from benchmarks.speed.matching import measure_generated_matching, measure_recorded_matching
from benchmarks.speed.profile_check import measure_profile_check
from benchmarks.speed.radar_frame import measure_radar_frame
from benchmarks.speed.table import Row, format_table
from benchmarks.speed.workloads import Workload, list_workload_factories
from rfinput import plugins

Part = Callable[[Path], Iterable[Row]]
"""Takes an empty directory for its files."""


def list_parts() -> dict[str, Part]:
    def measure_workload(create_workload: Callable[[Path], Workload], directory: Path) -> Iterable[Row]:
        return measure_interfaces(create_workload(directory))

    return {
        "startup": measure_startup,
        "profile-check": measure_profile_check,
        "match/simulated": lambda directory: measure_generated_matching(),
        "match/real": lambda directory: measure_recorded_matching(),
        "frame/dual-radar": lambda directory: measure_radar_frame(),
        "latency/mmwave": measure_wire_latency,
        **{f"idle/{sensor}": partial(measure_idle, sensor) for sensor in plugins.simulators.list_names()},
        **{f"files/{name}": partial(measure_workload, create) for name, create in list_workload_factories().items()},
    }


def main() -> None:
    parts = list_parts()
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument(
        "selectors", nargs="*", metavar="PART", help=f"a name, or the word before or after its /: {', '.join(parts)}"
    )
    selectors = parser.parse_args().selectors
    aliases = {name: {name, *name.split("/")} for name in parts}
    if unknown := set(selectors).difference(*aliases.values()):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    rows = []
    with tempfile.TemporaryDirectory() as root_directory, threadpool_limits(1):
        # An installed program has its bytecode, so the commands cache theirs whatever the environment says.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        for name in (name for name in parts if not selectors or not aliases[name].isdisjoint(selectors)):
            print(f"measuring {name}", file=sys.stderr)
            directory = Path(tempfile.mkdtemp(dir=root_directory))
            os.environ.update({f"XDG_{kind}_HOME": f"{directory}/{kind}" for kind in ("CONFIG", "DATA", "STATE")})
            # The control socket is here too, so a driver that the user is running is left alone.
            os.environ["XDG_RUNTIME_DIR"] = str(directory)
            try:
                rows += parts[name](directory)
            except (RuntimeError, SystemExit) as error:
                rows.append(Row(name, "not measured", [str(error).strip().splitlines()[-1]]))
    print(format_table(rows))
    verdicts = [row.target.is_met for row in rows if row.target]
    print(f"\n{sum(verdicts)} of {len(verdicts)} targets met; load average {os.getloadavg()[1]:.1f}")


if __name__ == "__main__":
    main()
