"""Each tag's phase and RSSI against frequency while nothing moves. Calibration stores this baseline in the profile."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from math import isfinite, pi

import numpy as np

from rfinput.errors import CalibrationError
from rfinput.samples import Floats, Sample, TagRead
from rfinput.settings import Settings

Link = tuple[str, int]
"""An EPC and an antenna port."""

# A cubic is enough to fit the multipath of a room over a band of 25 MHz.
POLYNOMIAL_TERM_COUNT = 4
HALF_BAND_MHZ = 12.5
# In units of one read's weight. It keeps each coefficient near zero until enough frequencies constrain it.
_RIDGE_PENALTY = np.diag([0.0, 0.01, 0.1, 0.2])
MIN_READS = 5
# Up to 50 m of cable. With channels 0.5 MHz apart, slopes are unambiguous up to pi rad/MHz.
_SLOPES_RAD_MHZ = np.arange(-3, 3, 0.01)
# A steeper slope comes from the delay of cables and filters, whose sign is known.
_MIN_DELAY_SLOPE_RAD_MHZ = 0.05
# Uniformly random phases have a standard deviation of 0.9 rad; a weak tag at rest has 0.3 rad.
MAX_PHASE_DEVIATION_RAD = 0.35


@dataclass(frozen=True)
class Baseline:
    centre_mhz: float
    curves: Mapping[Link, tuple[float, ...]]
    """Polynomials in the band position, lowest order first: the reported phase modulo pi, then the RSSI."""
    channels: Mapping[tuple[int, float], tuple[float, float]]
    """The phase (rad) and RSSI (dB) offsets that the reader adds, by antenna and frequency."""
    phase_sign: int
    """1 if the reported phase falls with distance, -1 if it rises. Calibration on a single frequency gives 1."""

    def compute_band_position(self, frequency_mhz: float | None) -> float:
        return 0.0 if frequency_mhz is None else (frequency_mhz - self.centre_mhz) / HALF_BAND_MHZ

    def select_tags(self, epcs: Collection[str]) -> Baseline:
        curves = {link: curve for link, curve in self.curves.items() if link[0] in epcs}
        return Baseline(self.centre_mhz, curves, self.channels, self.phase_sign)

    def to_settings(self) -> dict[str, object]:
        """Return plain TOML values for a separate table."""
        return {
            "centre_mhz": round(self.centre_mhz, 3),
            "phase_sign": self.phase_sign,
            "links": {f"{epc}-{antenna}": _round_values(curve) for (epc, antenna), curve in self.curves.items()},
            "channels": [_round_values((*key, *offsets)) for key, offsets in self.channels.items()],
        }

    @classmethod
    def from_settings(cls, table: Settings) -> Baseline:
        """An empty table gives a baseline without tags."""
        links, curves = table.table("links"), {}
        for name in links:
            epc, _, antenna = name.rpartition("-")
            if not antenna.isdecimal():
                links.fail(name, "it should be named EPC-ANTENNA; run `rfinput calibrate` again")
            curves[epc, int(antenna)] = links.numbers(name, (0.0,) * 2 * POLYNOMIAL_TERM_COUNT, -1000, 1000)
        rows = table.value("channels", [])
        if not isinstance(rows, list) or not all(map(_is_channel_row, rows)):
            table.fail("channels", "it should be rows of four numbers; run `rfinput calibrate` again")
        sign = table.integer("phase_sign", 1, -1, 1) or table.fail("phase_sign", "it should be 1 or -1")
        channels = {(round(antenna), mhz): (rad, db) for antenna, mhz, rad, db in rows}
        baseline = cls(table.number("centre_mhz", 915, 100, 10_000), curves, channels, sign)
        table.check_all_read()
        return baseline


def estimate_baseline(samples: Iterable[Sample]) -> Baseline:
    """Unstable tags are omitted. Hopping over all 50 channels takes 10 s; fewer suffice, as the curves are smooth."""
    reads_by_antenna: defaultdict[int, defaultdict[str, list[TagRead]]] = defaultdict(lambda: defaultdict(list))
    frequencies = set()
    for read in samples:
        if isinstance(read, TagRead):
            reads_by_antenna[read.antenna][read.epc].append(read)
            frequencies.add(read.frequency_mhz or 0.0)
    reported_frequencies = frequencies - {0.0}
    centre_mhz = (min(reported_frequencies) + max(reported_frequencies)) / 2 if reported_frequencies else 915.0
    curves: dict[Link, tuple[float, ...]] = {}
    channels: dict[tuple[int, float], tuple[float, float]] = {}
    slopes, link_count = [], 0
    for antenna, reads_by_epc in sorted(reads_by_antenna.items()):
        tables = {
            epc: np.array([(read.frequency_mhz or centre_mhz, read.phase_rad, read.rssi_dbm) for read in reads])
            for epc, reads in sorted(reads_by_epc.items())
            if len(reads) >= MIN_READS
        }
        if tables:
            link_count += len(tables)
            slopes.append(_estimate_common_slope(tables.values(), centre_mhz))
            fits = {epc: _fit_curves(table, centre_mhz, slopes[-1]) for epc, table in tables.items()}
            stable_fits = {epc: fit for epc, fit in fits.items() if fit[1][:, 1].std() < MAX_PHASE_DEVIATION_RAD}
            curves |= {(epc, antenna): curve for epc, (curve, _) in stable_fits.items()}
            channels |= {
                (antenna, mhz): offsets
                for mhz, offsets in _estimate_channel_offsets([residuals for _, residuals in stable_fits.values()])
            }
    if not link_count:
        raise CalibrationError("no tag was read; check the antenna's cable, its port and the power")
    if not curves:
        raise CalibrationError("the tags' phases did not keep still; keep away from them and try again")
    return Baseline(centre_mhz, curves, channels, -1 if np.median(slopes) > _MIN_DELAY_SLOPE_RAD_MHZ else 1)


def _estimate_common_slope(tables: Iterable[Floats], centre_mhz: float) -> float:
    """Doubling the phases removes pi jumps. Of slopes that fit equally well, the smallest in magnitude is chosen."""
    coherence = np.zeros(len(_SLOPES_RAD_MHZ))
    for table in tables:
        mhz, frequency_indices = np.unique(table[:, 0], return_inverse=True)
        cosines, sines = np.cos(2 * table[:, 1]), np.sin(2 * table[:, 1])
        sums = np.bincount(frequency_indices, cosines) + 1j * np.bincount(frequency_indices, sines)
        coherence += np.abs(np.exp(-2j * np.outer(_SLOPES_RAD_MHZ, mhz - centre_mhz)) @ sums)
    return float(_SLOPES_RAD_MHZ[np.argmax(coherence * (1 - 0.01 * np.abs(_SLOPES_RAD_MHZ)))])


def _fit_curves(table: Floats, centre_mhz: float, slope_rad_mhz: float) -> tuple[tuple[float, ...], Floats]:
    """Return the polynomial coefficients, and a row for each read: frequency, phase residual and RSSI residual."""
    mhz, phase, rssi = table.T
    design_matrix = np.vander((mhz - centre_mhz) / HALF_BAND_MHZ, POLYNOMIAL_TERM_COUNT, increasing=True)
    pseudo_inverse = np.linalg.solve(design_matrix.T @ design_matrix + _RIDGE_PENALTY, design_matrix.T)
    curve = np.zeros(POLYNOMIAL_TERM_COUNT)
    curve[1] = slope_rad_mhz * HALF_BAND_MHZ
    curve[0] = np.angle(np.exp(2j * (phase - design_matrix @ curve)).sum()) / 2
    for _ in range(3):
        curve += pseudo_inverse @ _wrap_modulo_pi(phase - design_matrix @ curve)
    strength = pseudo_inverse @ rssi
    residuals = np.column_stack([mhz, _wrap_modulo_pi(phase - design_matrix @ curve), rssi - design_matrix @ strength])
    return (*curve.tolist(), *strength.tolist()), residuals


def _estimate_channel_offsets(link_residuals: list[Floats]) -> Iterable[tuple[float, tuple[float, float]]]:
    residuals = np.vstack([np.empty((0, 3)), *link_residuals])
    mhz, frequency_indices, read_counts = np.unique(residuals[:, 0], return_inverse=True, return_counts=True)
    # Two pseudo-counts shrink an offset that is estimated from few reads.
    rad, db = (np.bincount(frequency_indices, column) / (read_counts + 2) for column in residuals[:, 1:].T)
    return zip(mhz.tolist(), zip(rad.tolist(), db.tolist(), strict=True), strict=True)


def _wrap_modulo_pi(phase_rad: Floats) -> Floats:
    return (phase_rad + pi / 2) % pi - pi / 2


def _round_values(values: Iterable[float]) -> list[float]:
    return [round(value, 3) for value in values]


def _is_channel_row(row: object) -> bool:
    return (
        isinstance(row, list)
        and len(row) == 4
        and all(isinstance(value, int | float) and isfinite(value) for value in row)
    )
