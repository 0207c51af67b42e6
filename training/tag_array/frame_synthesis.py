"""Approximates the reader, the cleaning and `TagImage` in array operations, which is much faster than read by read."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.signal import lfilter

from rfinput_backends.simulators.rfid.array_scene import ArrayScene
from rfinput_backends.simulators.rfid.radio import PAUSE_RANGE_S, Complexes
from rfinput_recognizers.dsp.smoothing import compute_smoothing_factor
from rfinput_recognizers.front_ends.tag_array import image
from rfinput_recognizers.front_ends.tag_array.image import FRAME_S, Frame

_WAVENUMBER_RAD_M = 19.2
_RSSI_STEP_NEPER = 0.5 / image.DB_PER_NEPER
_READS_PER_BATCH = 2048


def _smooth_rounds(values: Complexes, round_s: float, time_constant_s: float) -> Complexes:
    """Return each row's exponential mean of the rows before it."""
    factor = compute_smoothing_factor(round_s, time_constant_s)
    return np.asarray(lfilter([0, factor], [1, factor - 1], values, axis=0))


def _draw_complex_normal(random: Generator, *shape: int) -> NDArray[np.complex64]:
    return random.standard_normal((*shape, 2), dtype=np.float32).view(np.complex64)[..., 0]


def synthesize_frames(scene: ArrayScene, is_present: NDArray[np.bool_], random: Generator) -> Frame:
    """Return a frame for each element of `is_present`, from time 0, as measured by a random reader."""
    tag_count, frame_t = len(scene.epcs), FRAME_S * np.arange(len(is_present))
    round_s = tag_count / random.choice([random.uniform(170, 330), random.uniform(330, 620)], p=[0.25, 0.75])
    shape = (int(frame_t[-1] / round_s) + 2, tag_count)
    # Each row is an inventory round, in which the tags reply in a random or a fixed order.
    slots = np.broadcast_to(random.random(shape if random.random() < 0.8 else tag_count), shape)
    pauses_s = random.uniform(*PAUSE_RANGE_S, shape[0]) * (random.random(shape[0]) < 0.1 * round_s)
    round_t = round_s * (np.arange(shape[0]) - 1) + np.cumsum(pauses_s) - pauses_s[0]
    read_t, tags = round_t[:, None] + round_s * slots, np.tile(np.arange(tag_count), shape[0])
    batches = (slice(start, start + _READS_PER_BATCH) for start in range(0, len(tags), _READS_PER_BATCH))
    wavenumber = np.full(len(tags), _WAVENUMBER_RAD_M)
    field = np.concatenate(
        [scene.compute_subject_field(read_t.ravel()[batch], tags[batch], wavenumber[batch]) for batch in batches]
    )
    sensitivity = np.exp(random.uniform(0, 0.14) * _draw_complex_normal(random, tag_count))
    one_way = 1 + field.reshape(shape).astype(np.complex64) * sensitivity
    magnitude = np.abs(one_way)
    # Thermal noise grows as a tag fades. The remainder is the oscillator's noise and the error of the hop correction.
    noise = _draw_complex_normal(random, *shape) * np.hypot(
        0.008 * 5 ** random.random() / np.maximum(magnitude**2, 0.15), random.uniform(0, 0.02)
    )
    gain = 2 * np.log(magnitude) + random.uniform(0.5, 1.2) * noise.real
    dither = random.random(tag_count)
    gain = (np.rint(gain / _RSSI_STEP_NEPER + dither) - dither) * _RSSI_STEP_NEPER
    reflection = gain + 1j * (2 * np.angle(one_way) + noise.imag)
    # Drift since the calibration, common and for each tag, and a common offset for each hop.
    drift = _draw_complex_normal(random, tag_count) + 5j * random.normal()
    reflection += random.choice([0, 0.01, 0.03]) * drift + random.uniform(0, 0.02) * _draw_complex_normal(
        random, shape[0], 1
    )
    is_hand_recent = np.convolve(is_present, np.ones(round(image.BASELINE_HOLDOFF_S / FRAME_S)))[: len(frame_t)] > 0
    is_empty = np.interp(round_t, frame_t, is_hand_recent) == 0
    is_empty[0] = True
    # Users rest for longer between gestures than a session does, so less of an approach remains in their baseline.
    baseline = _smooth_rounds(reflection[is_empty], round_s, random.uniform(1, 3) * image.BASELINE_SMOOTHING_S)
    reflection -= baseline[np.cumsum(is_empty) - 1]
    is_read = random.random(shape) >= random.uniform(0, 0.15)
    last_round = np.maximum.accumulate(is_read * np.arange(shape[0])[:, None])
    reflection, read_t = (np.take_along_axis(values, last_round, axis=0) for values in (reflection, read_t))
    mean = _smooth_rounds(reflection, round_s, image.MEAN_SMOOTHING_S)
    current_round = np.searchsorted(round_t, frame_t, side="right") - 1
    indices = (current_round[:, None] - (read_t[current_round] > frame_t[:, None])) * tag_count + np.arange(tag_count)
    newest, mean, age_s = reflection.take(indices), mean.take(indices), frame_t[:, None] - read_t.take(indices)
    planes = [newest.real, newest.imag, mean.real, mean.imag, np.exp(-age_s / image.RECENCY_DECAY_S)]
    return np.stack(planes, axis=1, dtype=np.float32).reshape(len(frame_t), 5, scene.sheet.rows, scene.sheet.columns)
