"""A soak test of both radars over loopback."""

import argparse
import multiprocessing
import os
import resource
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import count
from multiprocessing.connection import Connection

import numpy as np

from rfinput.config.store import load_profile
from rfinput.io.sources import open_sensor
from rfinput.pipeline.pipeline import Pipeline
from rfinput.pipeline.training import build_recognizers
from rfinput.samples import AdcFrame, Floats, Kind
from rfinput_backends.simulators.motion_script import MotionScript
from rfinput_backends.simulators.ti.dca1000_card import (
    PAYLOAD_BYTES,
    Dca1000Card,
    Packetizer,
    encode_lvds,
    find_free_ports,
)
from rfinput_backends.simulators.ti.dual_radar import DIGIT_MOTIONS, RADAR_NAMES, sample_fingertip_path
from rfinput_backends.simulators.ti.encoder import Chip
from rfinput_backends.simulators.ti.firmware import TiBoard
from tests.support.dual_radar_scenes import LAYOUTS, SKEW_S, simulate_frames

# This many frames fill a whole number of packets, so the same packets can be sent in a loop.
LOOP_FRAME_COUNT = 3 * 91
PERIOD_S = LAYOUTS[0].frame_period_s
WARM_UP_S = 10


def simulate_writing_loop() -> list[AdcFrame]:
    """Simulate the digit 8 and the return to its start position."""
    script = MotionScript([DIGIT_MOTIONS["8"]])
    start, end = (sample_fingertip_path(script, np.array([t])) for t in (0.0, script.duration_s))

    def compute_fingertip(times: Floats) -> Floats:
        return_progress = np.clip(times - script.duration_s, 0, 1)[:, None]
        return sample_fingertip_path(script, times) + (start - end) * return_progress**2 * (3 - 2 * return_progress)

    return list(simulate_frames(compute_fingertip, LOOP_FRAME_COUNT * PERIOD_S, seed=1000))


def encode_packets(adc_frames: list[AdcFrame], lane_count: int = 2) -> list[list[bytes]]:
    packetizers = [Packetizer() for _ in RADAR_NAMES]
    return [
        packetizers[frame.radar].split_packets(encode_lvds(frame.iq, lane_count, q_first=True)) for frame in adc_frames
    ]


def serve_radars(parent: Connection, packet_loss_rate: float) -> None:
    """Runs in a subprocess and, like a real card, ignores backpressure. Only packet headers are built while sending."""
    packets, ports, random = encode_packets(simulate_writing_loop()), find_free_ports(4), np.random.default_rng(0)
    cards = [Dca1000Card(*ports[:2]), Dca1000Card(*ports[2:])]
    # The precomputed frames of the two radars are consistent only if both start at the same time.
    both_started = threading.Barrier(2)

    def stream_frames(radar: int, commands: object) -> Iterator[bytes]:
        both_started.wait()
        sequence_numbers, start_s = count(), time.monotonic() + radar * SKEW_S
        for frame_index in count():
            time.sleep(max(start_s + frame_index * PERIOD_S - time.monotonic(), 0))
            payloads = [packet[10:] for packet in packets[2 * (frame_index % LOOP_FRAME_COUNT) + radar]]
            numbered = zip(payloads, random.random(len(payloads)).tolist(), sequence_numbers, strict=False)
            cards[radar].send_packets(
                [
                    struct.pack("<IQ", n + 1, n * PAYLOAD_BYTES)[:10] + data
                    for data, draw, n in numbered
                    if draw >= packet_loss_rate
                ]
            )
            yield b""

    boards = [TiBoard(Chip("1843"), partial(stream_frames, radar), fast=True) for radar in range(2)]
    parts = zip(RADAR_NAMES, cards, boards, strict=True)
    parent.send(
        {name: card.sensor_settings | {"cli_port": board.sensor_settings["cli_port"]} for name, card, board in parts}
    )
    parent.recv()
    for device in (*boards, *cards):
        device.close()


def get_peak_rss_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure_loopback(duration_s: float, packet_loss_rate: float) -> None:
    context = multiprocessing.get_context("spawn")
    parent_connection, child_connection = context.Pipe()
    sender = context.Process(target=serve_radars, args=(child_connection, packet_loss_rate), daemon=True)
    sender.start()
    profile = load_profile("dual-radar", {"sensor": {"backend": "dca1000", **parent_connection.recv()}})
    pipeline = Pipeline(build_recognizers(profile, Kind.ADC))
    frame_counts, damaged_count, tracked_count, digit_count = [0, 0], 0, 0, 0
    first_t, last_t, warm_snapshot = [0.0, 0.0], [0.0, 0.0], None
    with closing(open_sensor(profile).samples()) as samples:
        for sample in samples:
            digit_count += sum(getattr(event, "name", "") == "8" for event in pipeline.process_sample(sample))
            if isinstance(sample, AdcFrame):
                first_t[sample.radar] = first_t[sample.radar] if frame_counts[sample.radar] else sample.t
                frame_counts[sample.radar], last_t[sample.radar] = frame_counts[sample.radar] + 1, sample.t
                # Reception starts in the middle of each radar's first frame, so that frame is not counted as damaged.
                damaged_count += frame_counts[sample.radar] > 1 and not sample.received.all()
                tracked_count += sample.radar == 1 and pipeline.observation.fresh
            if warm_snapshot is None and sample.t >= WARM_UP_S:
                warm_snapshot = time.monotonic(), time.process_time(), get_peak_rss_mb()
            if warm_snapshot and sample.t >= duration_s:
                break
        cpu_fraction = (time.process_time() - warm_snapshot[1]) / (time.monotonic() - warm_snapshot[0])
    parent_connection.send("stop")
    sender.join()
    lost_counts = [
        round((last - first) / PERIOD_S) + 1 - received
        for first, last, received in zip(first_t, last_t, frame_counts, strict=True)
    ]
    print(
        f"{duration_s:g} s with {100 * packet_loss_rate:g}% of packets dropped: "
        f"{sum(frame_counts)} frames, {sum(lost_counts)} lost, ",
        end="",
    )
    print(f"{damaged_count} incomplete; hand tracked in {100 * tracked_count / frame_counts[1]:.1f}%; ", end="")
    print(f"{digit_count} of {duration_s / (LOOP_FRAME_COUNT * PERIOD_S):.1f} digits typed")
    print(
        f"  {100 * cpu_fraction:.1f}% of a core; "
        f"at most {warm_snapshot[2]:.1f} MB after {WARM_UP_S} s and {get_peak_rss_mb():.1f} MB ",
        end="",
    )
    print(f"at the end; load average {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("duration_s", type=float, metavar="SECONDS")
    parser.add_argument("--lost", type=float, default=0.0, metavar="FRACTION", help="fraction of packets to drop")
    options = parser.parse_args()
    measure_loopback(options.duration_s, options.lost)


if __name__ == "__main__":
    main()
