"""Plots of the raw samples, for a front end that does not implement `stages`."""

from collections.abc import Sequence

import numpy as np

from rfinput.observations import Stage
from rfinput.samples import Measurement, RangeFrame, TagRead

RAW_WINDOW_S = 1.0
MAX_CHANNEL_COUNT, MAX_LINK_COUNT = 4, 64


class RawStageBuilder:
    def __init__(self) -> None:
        self._link_indices: dict[tuple[str, int], int] = {}
        """The curve index of each (EPC, antenna) link, which stays the same while the link is not being read."""

    def build_stages(self, samples: Sequence[Measurement]) -> list[Stage]:
        """`samples` must cover the last `RAW_WINDOW_S` seconds."""
        if frames := [sample for sample in samples if isinstance(sample, RangeFrame)]:
            return _build_range_time_stages(frames)
        for read in (reads := [sample for sample in samples if isinstance(sample, TagRead)]):
            if len(self._link_indices) < MAX_LINK_COUNT:
                self._link_indices.setdefault((read.epc, read.antenna), len(self._link_indices))
        return self._build_link_stages(reads) if self._link_indices else []

    def _build_link_stages(self, reads: Sequence[TagRead]) -> list[Stage]:
        values = np.full((2, len(self._link_indices)), np.nan)
        for read in reads:
            if (link_index := self._link_indices.get((read.epc, read.antenna))) is not None:
                values[:, link_index] = read.phase_rad, read.rssi_dbm
        return [
            Stage("Phase of each tag, as read", "curves", values[0], ("time (s)", "phase (rad)")),
            Stage("Strength of each tag", "curves", values[1], ("time (s)", "RSSI (dBm)")),
        ]


def _build_range_time_stages(frames: Sequence[RangeFrame]) -> list[Stage]:
    latest_frame, stages = frames[-1], []
    baseline = np.mean([frame.echo for frame in frames if frame.echo.shape == latest_frame.echo.shape], axis=0)
    channels = np.unique(latest_frame.channel)[:MAX_CHANNEL_COUNT]
    for channel in channels:
        bin_mask = latest_frame.channel == channel
        range_m, echo = latest_frame.range_m[bin_mask], latest_frame.echo[bin_mask]
        axes, extent = ("time (s)", "range (m)"), (0, 0, range_m[0], range_m[-1])
        suffix = f", channel {channel}" if len(channels) > 1 else ""
        stages.append(Stage(f"Echo{suffix}", "profile", np.abs(echo), axes, extent))
        stages.append(Stage(f"Moving echo{suffix}", "profile", np.abs(echo - baseline[bin_mask]), axes, extent))
    return stages
