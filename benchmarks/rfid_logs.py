"""Compares real RFID logs with the simulated reader, and measures tag cleaning on real stationary tags."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from math import isnan, nan, pi
from threading import Thread

import numpy as np

from rfinput.errors import SensorError
from rfinput.io.sources import open_file, open_sensor
from rfinput.runtime.driver import RECONNECT_INTERVAL_S
from rfinput.samples import TagRead
from rfinput_backends.simulators.rfid.llrp_reader import SimulatedReader
from rfinput_backends.simulators.rfid.radio import Conditions, Radio
from rfinput_recognizers.tag_cleaning.baseline import HALF_BAND_MHZ, estimate_baseline
from rfinput_recognizers.tag_cleaning.cleaner import TagCleaner
from tests.support.tag_recordings import count_false_gestures, load_still_takes
from tests.support.tag_scenes import TagsInLine
from training.people import get_data_directory, load_subjects

HEADINGS = (
    *("RSSI dBm", "phase noise rad", "RSSI noise dB", "pi jumps %", "gaps %", "longest gap s"),
    *("dwell s", "slope rad/MHz", "off the line rad"),
)


def compute_link_statistics(reads: Sequence[TagRead]) -> list[float]:
    """Return `HEADINGS` for the link with most reads. Noise is estimated from consecutive reads on one channel."""
    links = defaultdict(list)
    for read in dict.fromkeys(reads):
        links[read.epc, read.antenna].append(read)
    link_reads = max(links.values(), key=len)
    t, mhz, phase, rssi = np.array([(r.t, r.frequency_mhz or 0, r.phase_rad, r.rssi_dbm) for r in link_reads]).T
    is_same_channel, steps_s = np.diff(mhz) == 0, np.diff(t)
    phase_steps = np.angle(np.exp(2j * np.diff(phase)))[is_same_channel] / 2
    is_inlier = np.abs(phase_steps) <= np.percentile(np.abs(phase_steps), 68)
    noise = [np.abs(phase_steps[is_inlier]).max() / np.sqrt(2), np.diff(rssi)[is_same_channel].std() / np.sqrt(2)]
    jump_percent = 100 * np.mean(np.cos(np.diff(phase)[is_same_channel]) < 0)
    gap_statistics = [100 * np.mean(steps_s > 3 * np.median(steps_s)), steps_s.max()]
    hop_statistics = [nan] * 3
    if not is_same_channel.all():
        slope = estimate_baseline(link_reads).curves[link_reads[0].epc, link_reads[0].antenna][1] / HALF_BAND_MHZ
        residuals = np.exp(2j * (phase - slope * mhz))
        offsets = np.array(
            [np.angle(residuals[mhz == channel_mhz].mean() / residuals.mean()) / 2 for channel_mhz in np.unique(mhz)]
        )
        line = np.polynomial.Polynomial.fit(np.unique(mhz), offsets, 1)
        hop_statistics = [np.median(np.diff(t[1:][~is_same_channel])), slope, (offsets - line(np.unique(mhz))).std()]
    return [np.median(rssi), *noise, jump_percent, *gap_statistics, *hop_statistics]


def simulate_takes(rssi_dbm: float, tag_count: int, duration_s: float, **conditions: object) -> Iterable[list[TagRead]]:
    scene = TagsInLine(tag_count, rssi_dbm=rssi_dbm)
    return (Radio(scene, Conditions(**conditions), seed).generate_tag_reads(duration_s) for seed in range(20))


def compare_logs() -> None:
    def load_log(name: str, until_s: float = np.inf) -> list[list[TagRead]]:
        return [
            [
                read
                for read in open_file(get_data_directory() / "captures/rfid-logs" / name).samples()
                if read.t < until_s
            ]
        ]

    rows = {
        "real: `hop` stills, 12 channels": [
            take for session in load_subjects("hop") for take in load_still_takes(session)
        ],
        "simulated like them": simulate_takes(-59, 1, 8, reads_per_s=20),
        "real: Octane log, 50 channels": load_log("octane_java_fcc_static_51cm.csv"),
        "simulated like it": simulate_takes(-52, 1, 20, reads_per_s=23),
        "real: `rfgra` before the gesture": load_log("rfgra_up.txt", 1.5),
        "real: Zebra log": load_log("zebra_fx7500.csv"),
        "real: ItemTest log, worn tags": load_log("itemtest_comma_quoted.csv"),
        "simulated, one frequency, 35 tags": simulate_takes(-50, 35, 20, hopping=False),
    }
    print("| Reads |", " | ".join(HEADINGS), "|\n|" + "---|" * (len(HEADINGS) + 1))
    for name, takes in rows.items():
        table = np.array([compute_link_statistics(take) for take in takes])
        values = [*np.median(table[:, :3], axis=0), *table[:, 3:5].mean(axis=0), *np.median(table[:, 5:], axis=0)]
        print(f"| {name} |", " | ".join("" if isnan(value) else f"{value:.2g}" for value in values), "|")


def measure_phase_cleaning() -> None:
    raw_rad, clean_rad = [], []
    for reads in (take for session in load_subjects("hop") for take in load_still_takes(session)):
        cleaner = TagCleaner(estimate_baseline(reads[: len(reads) // 2]), worn=False)
        test_reads = reads[len(reads) // 2 :]
        phases = np.array([read.phase_rad for read in test_reads])
        raw_rad.append(np.std((phases - np.angle(np.exp(1j * phases).mean()) + pi) % (2 * pi)))
        clean_rad.append(
            np.sqrt(
                np.mean([clean_read.phase_rad**2 for read in test_reads if (clean_read := cleaner.clean_read(read))])
            )
        )
    print(
        f"real still tags, {len(raw_rad)} takes: "
        f"median scatter {np.median(raw_rad):.2f} rad raw, {np.median(clean_rad):.3f} clean"
    )


def measure_recovery_s(fault: str, fault_duration_s: float) -> float:
    """Time from the reader's restoration to the first read, reconnecting every `RECONNECT_S` like the driver."""
    with closing(SimulatedReader(Radio(TagsInLine(), Conditions(pauses_per_s=0)), fast=False)) as reader:
        backend, restore_times = open_sensor(**reader.sensor_settings), []

        def inject_fault() -> None:
            reader.fail(fault)
            time.sleep(fault_duration_s)
            reader.fail(None)
            restore_times.append(time.monotonic())

        fault_thread = Thread(target=inject_fault)
        while True:
            try:
                for sample in backend.samples():
                    if isinstance(sample, TagRead) and restore_times:
                        return time.monotonic() - restore_times[0]
                    if isinstance(sample, TagRead) and fault_thread.ident is None:
                        fault_thread.start()
            except SensorError:
                time.sleep(RECONNECT_INTERVAL_S)


def main() -> None:
    compare_logs()
    measure_phase_cleaning()
    sessions = load_subjects("hop")
    take_count = sum(len(load_still_takes(session)) for session in sessions)
    print(f"gestures in {take_count} real still takes: {sum(map(count_false_gestures, sessions))}")
    for fault in ("killed", "silent", "unplugged"):
        max_recovery_s = max(measure_recovery_s(fault, fault_duration_s) for fault_duration_s in (0.6, 1.6, 2.3, 3.7))
        print(f"{fault}: first read at most {max_recovery_s:.2f} s after the reader is restored")


if __name__ == "__main__":
    main()
