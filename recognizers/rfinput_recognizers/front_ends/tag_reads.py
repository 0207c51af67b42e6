"""The generic RFID front end: any worn or fixed tags on any antennas, with unknown positions."""

from math import asinh, exp, hypot, inf, log1p, pi, remainder, sqrt

import numpy as np

from rfinput.contracts import FrontEnd
from rfinput.observations import Channel, Features, Observation, Quantity, View
from rfinput.samples import Kind, Sample, TagRead
from rfinput.settings import Settings
from rfinput_recognizers.dsp.smoothing import compute_smoothing_factor

FRAME_S = 0.04
# A reader needs about this long to read every tag once.
INVENTORY_ROUND_S = 0.15
# Between reads that are further apart, the phase may have wrapped any number of times.
MAX_STEP_S = 0.5
# Unrelated tags pass by all day, so silent links expire and the number of links is limited.
LINK_TIMEOUT_S = 10.0
MAX_LINKS = 256
# A hand changes the RSSI by about this much for each radian of phase.
DB_PER_RAD = 4.0
# The time constants of the moving averages whose differences measure movement.
FAST_SMOOTHING_S = 0.07
SLOW_SMOOTHING_S = 0.12
# At rest the fast and slow averages differ by less than `REST_RAD`. Frequency hops add errors, so `HOPPING_REST_RAD`
# applies for `HOPPING_S` after one.
REST_RAD = 0.07
HOPPING_REST_RAD = 0.16
HOPPING_S = 1.0
# The smallest gesture, in seconds times the square root of the motion in radians.
MIN_GESTURE_MOVEMENT = 0.13

QUANTITIES = (
    Quantity("strength", 1.0, {View.LEVEL: 1.5, View.SHAPE: 0.7, View.HEADING: 0.7, View.EXTENT: 0.7}),
    Quantity("phase", 0.1, {View.SHAPE: 0.3}),
    Quantity("phase rate", 0.2, {View.LEVEL: 4.0}, absent=0.0),
    Quantity("phase speed", 0.2, {View.EXTENT: 0.7}, absent=0.0),
    Quantity("presence", 0.3, {View.LEVEL: 2.0, View.SHAPE: 1.0}, absent=0.0),
    Quantity("tremor", 0.2, {View.MEAN: 0.7}, absent=0.0),
    Quantity("jerkiness", 0.2, {View.MEAN: 0.7}, absent=0.0),
)
_NOISE_RAD = 0.05


class _Link:
    """The state of one tag on one antenna.

    Each frequency has its own phase and RSSI offsets, so only steps within one frequency are used, and the phase is
    extrapolated across a hop. Steps are taken modulo pi, since readers add pi to the phase at random.
    """

    def __init__(self, read: TagRead) -> None:
        self.last_read = read
        self._last_hop_t = -inf
        self._phase_rad = self._rate_rad_s = self._speed_rad_s = 0.0
        # Phase and RSSI as one complex number, and a cascade of three moving averages of it.
        self._point = self._fast_mean = self._slow_mean = self._slowest_mean = 0j

    def update(self, read: TagRead) -> None:
        last_read, self.last_read = self.last_read, read
        step_s = max(read.t - last_read.t, 0.0)
        fast_factor = compute_smoothing_factor(step_s, FAST_SMOOTHING_S)
        slow_factor = compute_smoothing_factor(step_s, SLOW_SMOOTHING_S)
        is_same_frequency = read.frequency_mhz == last_read.frequency_mhz
        if not is_same_frequency:
            self._last_hop_t = read.t
        if is_same_frequency and step_s < MAX_STEP_S:
            step_rad = remainder(read.phase_rad - last_read.phase_rad, pi)
            self._rate_rad_s += fast_factor * (step_rad / max(step_s, 1e-4) - self._rate_rad_s)
            self._speed_rad_s += fast_factor * (abs(step_rad) / max(step_s, FRAME_S) - self._speed_rad_s)
        else:
            step_rad = self._rate_rad_s * min(step_s, FAST_SMOOTHING_S)
            self._rate_rad_s *= 1 - slow_factor / 2
        self._phase_rad += step_rad
        self._point += complex(
            step_rad, (read.rssi_dbm - last_read.rssi_dbm) / DB_PER_RAD if is_same_frequency else 0.0
        )
        self._fast_mean += fast_factor * (self._point - self._fast_mean)
        self._slow_mean += slow_factor * (self._fast_mean - self._slow_mean)
        self._slowest_mean += slow_factor * (self._slow_mean - self._slowest_mean)

    def compute_presence(self, t: float) -> float:
        return exp(min(0.0, 1 - (t - self.last_read.t) / INVENTORY_ROUND_S))

    def measure_motion_rad(self, t: float) -> float:
        rest_rad = HOPPING_REST_RAD if t - self._last_hop_t < HOPPING_S else REST_RAD
        return max(0.0, abs(self._fast_mean - self._slow_mean) * self.compute_presence(t) - rest_rad)

    def compute_values(self, t: float) -> tuple[float, ...]:
        """Return the values in the order of `QUANTITIES`."""
        slope = log1p(abs(self._slow_mean - self._slowest_mean) / _NOISE_RAD)
        tremor = log1p(abs(self._fast_mean - 2 * self._slow_mean + self._slowest_mean) / _NOISE_RAD)
        rate, speed = asinh(self._rate_rad_s / 2), log1p(self._speed_rad_s)
        return self.last_read.rssi_dbm, self._phase_rad, rate, speed, self.compute_presence(t), tremor, tremor - slope


class TagReadsFrontEnd(FrontEnd):
    kind = Kind.TAG_READS
    gives_contacts = False

    def __init__(self, settings: Settings, *, with_features: bool) -> None:
        self._with_features = with_features
        self._links: dict[tuple[str, int], _Link] = {}
        self._channels: tuple[Channel, ...] = ()
        self._frame_t = -inf
        self._next_frame_t = -inf
        self._has_new_reads = False

    def observe(self, sample: Sample) -> Observation | None:
        t = sample.t
        if isinstance(sample, TagRead):
            self._add_read(sample)
            if t < self._next_frame_t:
                return None
        elif t < self._next_frame_t or not self._has_new_reads:
            return Observation(t, fresh=False)
        features = self._extract_features(t) if self._with_features else None
        self._frame_t, self._next_frame_t, self._has_new_reads = t, t + FRAME_S, False
        return Observation(t, features=features)

    def _add_read(self, read: TagRead) -> None:
        if not self._links:
            self._frame_t, self._next_frame_t = read.t, read.t + INVENTORY_ROUND_S
        self._has_new_reads = True
        key = (read.epc, read.antenna)
        if key in self._links:
            self._links[key].update(read)
            return
        recent_links = sorted(self._links.items(), key=lambda item: item[1].last_read.t)[1 - MAX_LINKS :]
        self._links = {link_key: link for link_key, link in recent_links if read.t - link.last_read.t < LINK_TIMEOUT_S}
        self._links[key] = _Link(read)
        self._channels = ()

    def _extract_features(self, t: float) -> Features:
        self._channels = self._channels or tuple(
            Channel(f"{quantity.name} {epc} {antenna}", quantity)
            for epc, antenna in self._links
            for quantity in QUANTITIES
        )
        links = self._links.values()
        motion_rad = hypot(*(link.measure_motion_rad(t) for link in links))
        movement = sqrt(motion_rad) * min(t - self._frame_t, INVENTORY_ROUND_S) / MIN_GESTURE_MOVEMENT
        return Features(self._channels, np.array([link.compute_values(t) for link in links]).ravel(), movement)
