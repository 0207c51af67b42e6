"""Corrects each read for frequency hops, pi jumps, the phase sign and drift, and drops duplicates and unknown tags."""

from math import inf, isfinite, pi, remainder
from typing import NamedTuple

from rfinput.samples import TagRead
from rfinput_recognizers.dsp.smoothing import compute_smoothing_factor
from rfinput_recognizers.tag_cleaning.baseline import HALF_BAND_MHZ, POLYNOMIAL_TERM_COUNT, Baseline, Link
from rfinput_recognizers.tag_cleaning.unwrapping import FixedTagUnwrapper, WornTagUnwrapper

# After a longer gap between reads, a tag's phase may have wrapped any number of times.
MAX_READ_GAP_S = 0.5


class CleanRead(NamedTuple):
    t: float
    link: int
    """An index into `TagCleaner.links`."""
    phase_rad: float
    """The unwrapped phase relative to the baseline, at its centre frequency. It falls as the path gets longer.

    For a worn tag, the first read and each read after a gap are known only modulo pi.
    """
    gain_db: float
    """The RSSI relative to the baseline."""
    after_gap: bool
    band_position: float


class _LinkState:
    def __init__(self, index: int, curves: tuple[float, ...], unwrapper: FixedTagUnwrapper | WornTagUnwrapper) -> None:
        self.index = index
        self.phase, self.strength = list(curves[:POLYNOMIAL_TERM_COUNT]), list(curves[POLYNOMIAL_TERM_COUNT:])
        self.unwrapper = unwrapper
        self.t = -inf
        self.step_s = 0.0


class TagCleaner:
    def __init__(self, baseline: Baseline, *, worn: bool) -> None:
        """`worn` tags can move any distance from their calibrated position; fixed tags are only perturbed."""
        self.baseline = baseline
        self.links: tuple[Link, ...] = tuple(baseline.curves)
        relative_half_band = HALF_BAND_MHZ / baseline.centre_mhz
        self._states_by_index = [
            _LinkState(
                index, baseline.curves[link], WornTagUnwrapper(relative_half_band) if worn else FixedTagUnwrapper()
            )
            for index, link in enumerate(self.links)
        ]
        self._states = dict(zip(self.links, self._states_by_index, strict=True))

    def clean_read(self, read: TagRead) -> CleanRead | None:
        """Return None for a tag that is not in the baseline, and for a duplicate, non-finite or out-of-band read."""
        state = self._states.get((read.epc, read.antenna))
        if state is None or read.t <= state.t or not isfinite(read.phase_rad + read.rssi_dbm):
            return None
        baseline = self.baseline
        # The polynomials do not extrapolate to another band.
        if abs(x := baseline.compute_band_position(read.frequency_mhz)) > 2:
            return None
        state.step_s, state.t = read.t - state.t, read.t
        channel_rad, channel_db = baseline.channels.get((read.antenna, read.frequency_mhz or 0.0), (0.0, 0.0))
        a, b, c, d = state.phase
        baseline_rad = a + x * (b + x * (c + x * d))
        wrapped_rad = baseline.phase_sign * remainder(read.phase_rad - channel_rad - baseline_rad, pi)
        a, b, c, d = state.strength
        gain_db = read.rssi_dbm - channel_db - (a + x * (b + x * (c + x * d)))
        after_gap = state.step_s > MAX_READ_GAP_S
        phase_rad = (
            state.unwrapper.start_track(wrapped_rad, x)
            if after_gap
            else state.unwrapper.unwrap_phase(wrapped_rad, x, state.step_s)
        )
        return CleanRead(read.t, state.index, phase_rad, gain_db, after_gap, x)

    def update_baseline(self, read: CleanRead, time_constant_s: float) -> None:
        """Move the baseline toward the link's newest `read`, so that it follows drift and moved furniture."""
        state = self._states_by_index[read.link]
        smoothing_factor = compute_smoothing_factor(min(state.step_s, MAX_READ_GAP_S), time_constant_s)
        errors = (state.phase, self.baseline.phase_sign * read.phase_rad), (state.strength, read.gain_db)
        for curve, error in errors:
            curve[0] += smoothing_factor * error
            curve[1] += smoothing_factor * error * read.band_position / 2
