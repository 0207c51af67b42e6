"""Resamples an X4's RF or baseband frames to the fixed axis `RANGE_M`, and removes the clutter."""

from math import exp

import numpy as np

from rfinput.samples import RangeFrame
from rfinput_recognizers.channels.uwb import RANGE_M, RESOLUTION_M, Echoes
from rfinput_recognizers.dsp.interpolation import compute_lanczos_kernel

CARRIERS_HZ = (7.29e9, 8.748e9)
LIGHT_M_S = 3e8
# The published filter has a time constant of 0.85 s, so the palm's arrival dominates its image. This one removes the
# palm.
CLUTTER_S = 0.06
# After a longer gap the radar has probably been restarted.
MAX_GAP_S = 0.5


def build_baseband_matrix(frame: RangeFrame) -> Echoes:
    """Return the matrix that converts the first channel of frames like `frame` to baseband on `RANGE_M`."""
    channel_mask = frame.channel == frame.channel[0]
    range_m = frame.range_m[channel_mask]
    bin_m = float(np.median(np.diff(range_m))) if len(range_m) > 1 else 0.0
    width_m = max(bin_m, RESOLUTION_M)
    bin_offsets = (RANGE_M[:, None] - frame.range_m) / width_m
    # Lanczos interpolation, which for RF is also the low-pass filter after mixing.
    kernel = compute_lanczos_kernel(bin_offsets, 5) * channel_mask * bin_m / width_m
    if not 0 < bin_m < RESOLUTION_M / 4 or frame.echo.imag.any():
        return np.asarray(kernel, np.complex128)
    # RF frames do not state their carrier frequency, so it is detected from the spectrum.
    mixers = np.exp(-4j * np.pi / LIGHT_M_S * np.outer(CARRIERS_HZ, frame.range_m))
    spectrum = np.abs(np.fft.rfft(frame.echo.real[channel_mask])) ** 2
    frequency_hz = np.fft.rfftfreq(len(range_m), 2 * bin_m / LIGHT_M_S)
    carrier_index = np.argmax([spectrum[np.abs(frequency_hz - carrier_hz) < 0.7e9].sum() for carrier_hz in CARRIERS_HZ])
    return np.asarray(2 * kernel * mixers[carrier_index])


class ClutterFilter:
    """A loopback filter: the clutter is an exponential moving average of the frames, and is subtracted from each."""

    def __init__(self, first_frame: RangeFrame) -> None:
        self._last_frame = first_frame
        self._matrix = build_baseband_matrix(first_frame)
        self.echo = self._clutter = self._matrix @ first_frame.echo
        self.moving = np.zeros_like(self.echo)
        self.step_s = 0.0

    def is_continued_by(self, frame: RangeFrame) -> bool:
        last_frame = self._last_frame
        has_same_bins = frame.range_m is last_frame.range_m or np.array_equal(frame.range_m, last_frame.range_m)
        return has_same_bins and frame.t - last_frame.t < MAX_GAP_S

    def update(self, frame: RangeFrame) -> Echoes:
        self.step_s, self._last_frame = frame.t - self._last_frame.t, frame
        self.echo = self._matrix @ frame.echo
        self.moving = exp(-self.step_s / CLUTTER_S) * (self.echo - self._clutter)
        self._clutter = self.echo - self.moving
        return np.asarray(self.moving)
