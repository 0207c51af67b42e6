"""Frequency-domain model of the echoes that an X4 receives from rods in a room."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rfinput.samples import Floats
from rfinput_backends.simulators.uwb.body import Rods

LIGHT_M_S = 3e8
SAMPLES_PER_S = 23.328e9
DECIMATION = 8
CARRIERS_HZ = {3: 7.29e9, 4: 8.748e9}
# This gives an amplitude of 0.003 for a subject at 1.7 m, as in real recordings, whose RF noise is 2e-5.
ECHO_AT_ONE_METRE = 0.015
MIN_NOISE_AMPLITUDE = 2e-5
FULL_SCALE = 0.25
Spectra = NDArray[np.complex128]


@dataclass(frozen=True)
class Sweep:
    """The sweep settings that the host requested."""

    carrier_hz: float = CARRIERS_HZ[3]
    baseband: bool = True
    start_m: float = 0.0
    end_m: float = 1.0

    @property
    def range_m(self) -> Floats:
        bin_m = LIGHT_M_S / (2 * SAMPLES_PER_S) * (DECIMATION if self.baseband else 1)
        return np.asarray(bin_m * np.arange(np.floor(self.start_m / bin_m), np.ceil(self.end_m / bin_m) + 1))


class Radar:
    """One module in one room, with random impairments that are not exposed to other code."""

    def __init__(self, sweep: Sweep, random: np.random.Generator) -> None:
        self._random, self._sweep = random, sweep
        # `step_hz` is small enough that no echo aliases into the frame's range.
        step_hz = LIGHT_M_S / (2 * (max(sweep.end_m, 1.8) + 0.4))
        offset_hz = np.arange(-1.4e9, 1.4e9, step_hz)
        self._wavenumber = 4 * np.pi * (sweep.carrier_hz + offset_hz) / LIGHT_M_S
        # The pulse is about 1.4 GHz wide at -10 dB. Antenna ringing adds a tail to every echo.
        pulse = 10 ** (-2 * ((offset_hz - random.normal(0, 6e7)) / random.uniform(1.25e9, 1.7e9)) ** 2)
        ringing = random.normal(0, (0.12, 0.06, 0.03)) @ self._compute_delay_spectra(
            random.uniform((0.03, 0.08, 0.15), (0.08, 0.15, 0.3))
        )
        gain = ECHO_AT_ONE_METRE * random.lognormal(0, 0.4) * np.exp(2j * np.pi * random.random())
        self._pulse = (
            gain * pulse / pulse.sum() * (1 + ringing) * self._compute_delay_spectra(random.normal(0, 0.015, 1))[0]
        )
        range_wavenumber = 4 * np.pi * offset_hz / LIGHT_M_S if sweep.baseband else self._wavenumber
        self._range_transform = np.exp(1j * range_wavenumber[:, None] * sweep.range_m)
        clutter_ranges_m = np.append(random.uniform(0, 0.06, 2), random.uniform(0.1, max(sweep.end_m, 1.6), 14))
        self._clutter = (
            random.normal(0, 1, 16)
            * np.minimum(0.25 / (clutter_ranges_m + 0.01), 3)
            @ self._compute_delay_spectra(clutter_ranges_m)
        )
        self._desk_distance_m, self._desk_reflection = random.uniform(0.08, 0.4), random.uniform(0, 0.4)
        self._double_bounce_gain = random.uniform(0, 0.03)
        self._noise = MIN_NOISE_AMPLITUDE * 3 ** random.random() * (2 / np.sqrt(DECIMATION) if sweep.baseband else 1)
        self._jitter_m, self._gain_jitter = random.uniform(3e-6, 2e-5), random.uniform(2e-4, 2e-3)

    def simulate_frames(self, rods: Rods) -> Spectra:
        """Return one row per frame. The imaginary part is zero unless `Sweep.baseband` is set."""
        random, frame_count = self._random, len(rods.centre_m)
        direct = self._compute_echoes(rods, np.zeros(3))
        # Multipath: a desk reflection on either leg, and a double bounce between the subject and the radar's case.
        receiver_image_m = np.array([0, -2 * self._desk_distance_m, 0])
        spectra = direct - 2 * self._desk_reflection * self._compute_echoes(rods, receiver_image_m)
        spectra += self._double_bounce_gain * direct**2 + self._clutter
        jitter = self._compute_delay_spectra(random.normal(0, self._jitter_m, frame_count))
        spectra *= jitter * random.normal(1, self._gain_jitter, (frame_count, 1))
        echo = spectra * self._pulse @ self._range_transform
        echo += random.normal(0, self._noise, (frame_count, 2 * echo.shape[1])).view(np.complex128)
        real, imaginary = np.clip([echo.real, echo.imag], -FULL_SCALE, FULL_SCALE)
        return np.asarray(real + 1j * imaginary * self._sweep.baseband)

    def _compute_echoes(self, rods: Rods, receiver_m: Floats) -> Spectra:
        # float32 resolves a range to 0.1 micrometre, and is twice as fast as float64.
        outbound, rod_axes = (
            np.moveaxis(vectors, 2, 0).astype(np.float32, "C") for vectors in (rods.centre_m, rods.axis_m)
        )
        inbound = outbound - receiver_m.astype(np.float32)[:, None, None]
        outbound_m, inbound_m = (np.sqrt(np.square(path).sum(0)) + 1e-3 for path in (outbound, inbound))
        outbound, inbound = outbound / outbound_m, inbound / inbound_m
        # A rod reflects specularly at broadside. Its irregular surface adds a diffuse term at every angle.
        lobe = np.sinc((rod_axes * (outbound + inbound)).sum(0) * (self._sweep.carrier_hz / LIGHT_M_S))
        antenna_gain = (outbound[2] * inbound[2]).clip(0) ** 2
        amplitude = rods.amplitude_m * (0.85 * lobe + 0.15) * antenna_gain / (outbound_m * inbound_m + 0.003)
        phase = self._wavenumber.astype(np.float32)[:, None, None] * ((outbound_m + inbound_m) / 2)
        real, imaginary = (
            np.einsum("ktr,tr->tk", trig_function(phase), amplitude.astype(np.float32))
            for trig_function in (np.cos, np.sin)
        )
        return np.asarray(real - 1j * imaginary, np.complex128)

    def _compute_delay_spectra(self, range_m: Floats) -> Spectra:
        return np.asarray(np.exp(-1j * range_m[:, None] * self._wavenumber))
