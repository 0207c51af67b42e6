"""Compares a raw radar frame's processing, from packets to position, with SciPy's 2-D FFT of that frame."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.fft import fft2

from benchmarks.dual_radar.loopback import PERIOD_S, encode_packets, simulate_writing_loop
from benchmarks.speed.processes import measure_cpu_s
from benchmarks.speed.table import Row, check_maximum
from rfinput.samples import AdcFrame
from rfinput.settings import Settings
from rfinput_backends.dca1000.alignment import ClockAligner
from rfinput_backends.dca1000.reassembly import Reassembler
from rfinput_recognizers.front_ends.dual_radar.front_end import DualRadarFrontEnd
from tests.support.dual_radar_scenes import LAYOUTS

MAX_FFT_RATIO = 1.5


def measure_radar_frame() -> Iterator[Row]:
    adc_frames = simulate_writing_loop()
    return (_measure_frames(adc_frames, lane_count) for lane_count in (2, 4))


def _measure_frames(adc_frames: Sequence[AdcFrame], lane_count: int) -> Row:
    layouts = [replace(layout, lane_count=lane_count) for layout in LAYOUTS]
    reassemblers, aligner = [Reassembler(layout.frame_bytes) for layout in layouts], ClockAligner([PERIOD_S] * 2)
    front_end = DualRadarFrontEnd(Settings(), with_features=False)

    def process_packets(radar: int, packets: list[bytes], arrival_s: float) -> None:
        for raw in [raw for packet in packets for raw in reassemblers[radar].add_packet(packet)]:
            decoded = layouts[radar].decode_frame(raw, raw.frame_index * PERIOD_S, radar)
            for frame in aligner.add_frame(decoded, arrival_s):
                front_end.observe(frame)

    times_s = []
    for frame, packets in zip(adc_frames, encode_packets(adc_frames, lane_count), strict=True):
        cube = frame.iq.astype(np.float32).view(np.complex64)[..., 0]
        calls = partial(process_packets, frame.radar, packets, frame.t), partial(fft2, cube, axes=(0, 2))
        times_s.append(list(map(measure_cpu_s, calls)))
    rfinput_ms, fft_ms = 1000 * np.median(times_s, axis=0)
    return Row(
        "dual-radar, simulated",
        f"one raw frame, {lane_count} lanes",
        [f"{rfinput_ms:.2f} ms, {rfinput_ms / fft_ms:.1f} times"],
        check_maximum(rfinput_ms / fft_ms, MAX_FFT_RATIO, " times"),
        f"2-D FFT: {fft_ms:.2f} ms",
    )
