"""Measures the baseline and each tag's grid position. Rows run from the user's top left, whatever the mounting."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rfinput.contracts import Calibration, Prompt
from rfinput.errors import CalibrationError
from rfinput.samples import Floats, Measurement, TagRead
from rfinput_recognizers.front_ends.tag_array.image import compute_reflection
from rfinput_recognizers.front_ends.tag_array.layout import Layout
from rfinput_recognizers.tag_cleaning.baseline import Baseline, estimate_baseline
from rfinput_recognizers.tag_cleaning.cleaner import TagCleaner

# A hopping reader needs this long to visit all 50 channels.
BASELINE_DURATION_S = 11.0
STEP_S = 0.05
# A sliding finger stays on a tag longer than this, and a hand that swings past does not.
TOUCH_S = 0.25
NOISE_FLOOR = 0.03
# A finger on a tag changes its reflection at least this many times as much as a finger on a distant row.
MIN_CONTRAST = 1.8
# Two tags of one row whose peaks are closer in time than this fraction of the median step are not adjacent.
MIN_STEP_FRACTION = 0.25


def calibrate_array(layout: Layout) -> Calibration:
    baseline = estimate_baseline(
        (yield Prompt("Sit as you usually do, and keep your hands in your lap", BASELINE_DURATION_S, "rest"))
    )
    antennas = [antenna for _, antenna in baseline.curves]
    main_antenna = max(set(antennas), key=antennas.count)
    baseline = replace(
        baseline, curves={link: curve for link, curve in baseline.curves.items() if link[1] == main_antenna}
    )
    if len(baseline.curves) < layout.rows * layout.columns:
        raise CalibrationError(
            f"{len(baseline.curves)} tags were read steadily, but {layout.rows} rows of {layout.columns} need "
            f"{layout.rows * layout.columns}; bring the antenna closer, "
            "or set rows and columns under [front_end.tag_array]"
        )
    touches = []
    for row in range(1, layout.rows + 1):
        text = f"Slide one fingertip slowly along row {row} from the top, from left to right, touching the sheet"
        touches.append(_measure_touches(baseline, (yield Prompt(text, 2.5 + 0.5 * layout.columns, f"row {row}"))))
    epcs = [epc for epc, _ in baseline.curves]
    ordered_epcs = [epcs[index] for index in _assign_tags(np.array(touches), layout.columns)]
    return {"tags": ordered_epcs, "scene": baseline.select_tags(ordered_epcs).to_settings()}


def _measure_touches(baseline: Baseline, measurements: Sequence[Measurement]) -> Floats:
    """Return two rows: each tag's peak deviation from the median of all tags, and the time of that peak."""
    from scipy.ndimage import uniform_filter1d

    cleaner = TagCleaner(baseline, worn=False)
    reads = [
        clean_read for read in measurements if isinstance(read, TagRead) and (clean_read := cleaner.clean_read(read))
    ]
    if not reads:
        raise CalibrationError("the tags were no longer read; check the reader and try again")
    t, link_indices = np.array([read.t for read in reads]), np.array([read.link for read in reads])
    values = np.array([compute_reflection(read) for read in reads])
    times = np.arange(t[0], t[-1] + STEP_S, STEP_S)
    series = np.zeros((len(cleaner.links), len(times)), dtype=complex)
    for index in np.unique(link_indices):
        series[index] = np.interp(times, t[link_indices == index], values[link_indices == index])
    # The median removes the palm and the arm, which affect all tags equally.
    deviations = np.abs(series - np.median(series.real, axis=0) - 1j * np.median(series.imag, axis=0))
    deviations = uniform_filter1d(deviations, round(TOUCH_S / STEP_S), axis=1)
    peak = deviations.max(axis=1, keepdims=True)
    weights = np.maximum(deviations - 0.6 * peak, 1e-9)
    return np.stack([peak[:, 0], weights @ times / weights.sum(axis=1)])


def _assign_tags(touches: Floats, columns: int) -> list[int]:
    """Assign to each row the tags with its highest contrast, ordered by peak time. Unrelated tags stay unassigned."""
    from scipy.optimize import linear_sum_assignment

    peaks, times = touches[:, 0], touches[:, 1]
    # Relative to each tag's lowest peak, since a weak, unrelated tag is noisy during every row.
    contrast = peaks / peaks.min(axis=0).clip(NOISE_FLOOR)
    _, assignment = linear_sum_assignment(np.repeat(np.log(contrast + 1), columns, axis=0), maximize=True)
    order = []
    for row, tag_indices in enumerate(assignment.reshape(-1, columns)):
        steps_s = np.diff(np.sort(times[row, tag_indices]))
        if contrast[row, tag_indices].min() < MIN_CONTRAST or steps_s.min() <= MIN_STEP_FRACTION * np.median(steps_s):
            raise CalibrationError(
                f"the finger was not seen on each tag of row {row + 1} in turn; "
                "slide it slowly over their middles, with the other fingers curled"
            )
        order += tag_indices[np.argsort(times[row, tag_indices])].tolist()
    return order
