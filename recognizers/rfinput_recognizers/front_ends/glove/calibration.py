"""Calibrates the glove: the baseline at rest, the tag on each finger, and the antennas' positions and height."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rfinput.contracts import Calibration, Prompt
from rfinput.errors import CalibrationError
from rfinput.samples import Floats, Measurement, TagRead
from rfinput_recognizers.channels.glove import FINGER_COUNT
from rfinput_recognizers.front_ends.glove.links import FrameAssembler
from rfinput_recognizers.front_ends.glove.localization import fit_mounting
from rfinput_recognizers.front_ends.glove.range_filter import ANTENNA_COUNT
from rfinput_recognizers.tag_cleaning.baseline import MIN_READS, Baseline, estimate_baseline
from rfinput_recognizers.tag_cleaning.cleaner import TagCleaner

FINGER_NAMES = ("thumb", "index finger", "middle finger", "ring finger", "little finger")
# A hopping reader takes 10 s to visit every channel.
STILL_S, WIGGLE_S, MOVE_S = 10.5, 2.5, 4.0
MOVE_M = 0.3
MOVES = {
    "right": ("to the right", (1, 0, 0)),
    "left": ("to the left", (-1, 0, 0)),
    "away": ("toward the screen", (0, 0, -1)),
}
# A finger that moves up and down by 1 cm changes its phase by this much within `WIGGLE_LAG_S`.
MIN_WIGGLE_RAD, WIGGLE_LAG_S = 0.15, 0.2
# An unrelated tag has a weak signal, and its noise varies between prompts.
NOISE_MARGIN = 1.5
MIN_RISE_M = 0.04
MAX_RESIDUAL_FRACTION = 0.25


def calibrate_glove(spacing_m: float) -> Calibration:
    text = "Rest your elbow, and hold the gloved hand still and palm down, below the middle of the antennas"
    measurements = yield Prompt(text, STILL_S, "still")
    baseline = estimate_baseline(measurements)
    noise = _measure_phase_variation(baseline, measurements)
    ports = sorted({port for _, port in baseline.curves})
    if len(ports) != ANTENNA_COUNT:
        raise CalibrationError(f"a glove needs three antennas, but tags were read on {ports}; check sensor.antennas")
    if len(epcs := {epc for epc, _ in baseline.curves}) < FINGER_COUNT:
        raise CalibrationError(f"only {len(epcs)} stable tags were read, but a glove has {FINGER_COUNT}")
    fingers: list[str] = []
    for finger_number, name in enumerate(FINGER_NAMES, start=1):
        measurements = yield Prompt(f"Wiggle only your {name} up and down", WIGGLE_S, f"finger {finger_number}")
        variations = _measure_phase_variation(baseline.select_tags(epcs - set(fingers)), measurements)
        wiggles = {epc: value - NOISE_MARGIN * noise.get(epc, 0) for epc, value in variations.items()}
        if max(wiggles.values(), default=0) < MIN_WIGGLE_RAD**2:
            raise CalibrationError(f"no new tag moved with your {name}; check its tag, and wiggle it further")
        fingers.append(max(wiggles, key=wiggles.__getitem__))
        if missing_ports := [port for port in ports if (fingers[-1], port) not in baseline.curves]:
            raise CalibrationError(
                f"antenna {missing_ports[0]} seldom reads your {name}; hold it flatter or raise the power"
            )
    baseline = baseline.select_tags(fingers)

    measurements = yield Prompt("Raise your hand by about 15 cm, wait, and come back", MOVE_S, "up")
    rise_m = -_measure_excursion(FrameAssembler(baseline, fingers, ports), measurements, sideways=False).mean()
    if abs(rise_m) < MIN_RISE_M:
        raise CalibrationError("the hand was not seen to rise; the antennas must hang above it and face down")
    baseline = replace(baseline, phase_sign=baseline.phase_sign * (1 if rise_m > 0 else -1))

    range_offsets_m = []
    for act, (phrase, _) in MOVES.items():
        text = f"Move your hand {100 * MOVE_M:.0f} cm {phrase}, the length of a sheet of paper; wait, and come back"
        measurements = yield Prompt(text, MOVE_S, act)
        range_offsets_m.append(
            _measure_excursion(FrameAssembler(baseline, fingers, ports), measurements, sideways=True)
        )
    moves_m = MOVE_M * np.array([direction for _, direction in MOVES.values()])
    antennas_m, residual_fraction = fit_mounting(spacing_m, moves_m, np.array(range_offsets_m))
    if residual_fraction > MAX_RESIDUAL_FRACTION:
        raise CalibrationError(
            "those moves fit no mounting; hang the antennas on three corners of a square that is in line with the desk"
        )
    return {
        "fingers": fingers,
        "height_m": round(float(antennas_m[0, 1]), 2),
        "antennas": {
            str(port): position.round(3).tolist() for port, position in zip(ports, antennas_m[:, ::2], strict=True)
        },
        "still": baseline.to_settings(),
    }


def _measure_phase_variation(baseline: Baseline, measurements: Sequence[Measurement]) -> dict[str, float]:
    """Return each tag's approximate mean squared phase change over `WIGGLE_LAG_S`. The sine removes pi jumps."""
    cleaner = TagCleaner(baseline, worn=False)
    series, wiggles = defaultdict(list), defaultdict(list)
    for sample in measurements:
        if isinstance(sample, TagRead) and (read := cleaner.clean_read(sample)):
            series[read.link].append((read.t, read.phase_rad))
    for link, rows in series.items():
        if len(rows) >= MIN_READS:
            t, phase = np.array(rows).T
            lagged_indices = np.minimum(np.searchsorted(t, t + WIGGLE_LAG_S), len(t) - 1)
            wiggles[cleaner.links[link][0]].append(np.mean(np.sin(phase[lagged_indices] - phase) ** 2))
    return {epc: float(np.mean(values)) for epc, values in wiggles.items()}


def _measure_excursion(links: FrameAssembler, measurements: Sequence[Measurement], *, sideways: bool) -> Floats:
    """Return the change of the hand's three ranges at the far end of the movement."""
    frames = [frame for read in measurements if isinstance(read, TagRead) and (frame := links.add_read(read))]
    if len(frames) < MIN_READS or sum(frame.is_first for frame in frames) > 1:
        raise CalibrationError("tracking was lost during the move; keep the palm down, or raise the reader's power")
    range_offsets_m = np.array([frame.range_offsets_m.mean(axis=0) for frame in frames])
    range_offsets_m -= range_offsets_m[:MIN_READS].mean(axis=0)
    distances_m = range_offsets_m.std(axis=1) if sideways else np.abs(range_offsets_m.mean(axis=1))
    return np.asarray(range_offsets_m[distances_m >= 0.93 * np.percentile(distances_m, 97)].mean(axis=0))
