"""Encodes real takes as the UART packets of a TI board."""

import numpy as np

from rfinput_backends.simulators.ti.encoder import Chip, encode_packet
from rfinput_backends.ti.config import read_config

PERIOD_S = 0.1


def encode_takes(writer, segments, config_path, pause_s=1.5):
    """Return the chip (the AWR1642 on SDK 2.0 that recorded the takes), its packets and each take's end time.

    Each take is followed by `pause_s` of empty frames, which its end time includes.
    """
    velocity_bin_m_s = read_config(config_path).velocity_bin_m_s
    empty_points, frames, end_times_s = np.empty((0, 5)), [], []
    for segment in segments:
        points_by_frame = {round(cloud.t / PERIOD_S): cloud.points for cloud in writer.get_take(segment)}
        frames += [
            points_by_frame.get(frame_index, empty_points)
            for frame_index in range(max(points_by_frame) + 1 + round(pause_s / PERIOD_S))
        ]
        end_times_s.append(len(frames) * PERIOD_S)
    chip = Chip("1642", (2, 0, 0, 4))
    return (
        chip,
        [
            encode_packet(chip, frame_number, points, velocity_bin_m_s)
            for frame_number, points in enumerate(frames, start=1)
        ],
        end_times_s,
    )
