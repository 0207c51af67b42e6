"""Generated gesture paths, and simplified sensor models that convert a path to each kind of sample."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from rfinput import plugins
from rfinput.contracts import Recognizer, Take
from rfinput.events import Gesture
from rfinput.samples import Contact, Contacts, Floats, Kind, Measurement, PointCloud, RangeFrame, TagRead
from rfinput.settings import Settings
from rfinput.ticks import generate_ticks, insert_ticks

RATE_HZ = 100
TAG_POSITIONS_M = np.array([(x, y, -0.3) for x in (-0.25, 0.25) for y in (-0.25, 0.25)])
RANGE_BINS_M = np.arange(0.0, 2.4, 0.075)


def generate_shape(seed: int) -> Floats:
    """Return the cosine series coefficients of a smooth shape about 20 cm across."""
    return np.random.default_rng(seed).normal(0, 0.05, (5, 3)) * (1, 1, 0.3)


def generate_gesture_path(
    coefficients: Floats, random: np.random.Generator, duration_s: float = 1.0, scale: float = 1.0
) -> Floats:
    """Return a hand path at `RATE_HZ`, with random variation in timing, scale and shape."""
    progress = np.linspace(0, 1, round(duration_s * RATE_HZ)) ** random.uniform(0.85, 1.15)
    cosine_basis = np.cos(np.pi * np.outer(progress, np.arange(1, len(coefficients) + 1)))
    return np.asarray(
        scale * random.uniform(0.9, 1.1) * cosine_basis @ (coefficients + random.normal(0, 0.003, coefficients.shape))
    )


def create_rest_path(duration_s: float) -> Floats:
    return np.zeros((round(duration_s * RATE_HZ), 3))


def generate_random_reaches(random: np.random.Generator, duration_s: float) -> Floats:
    """Return a path of 0.5 s reaches between random targets, without pauses."""
    progress = (1 - np.cos(np.linspace(0, np.pi, RATE_HZ // 2)))[:, None] / 2
    targets = random.normal(0, 0.08, (round(2 * duration_s) + 1, 3)) * (1, 1, 0.3)
    return concatenate_paths([progress * step for step in np.diff(targets, axis=0)])


def concatenate_paths(paths: Iterable[Floats]) -> Floats:
    """Translate each path so that it starts at the end point of the previous one."""
    return np.cumsum(np.concatenate([np.diff(path, axis=0, prepend=path[:1]) for path in paths]), axis=0)


def simulate_samples(kind: Kind, path: Floats, random: np.random.Generator, start_t: float = 0.0) -> list[Measurement]:
    times = (start_t + np.arange(len(path)) / RATE_HZ).tolist()
    if kind is Kind.CONTACTS:
        noisy_path = path + random.normal(0, 0.0003, path.shape)
        return [Contacts(t, (Contact(0, *position),)) for t, position in zip(times, noisy_path.tolist(), strict=True)]
    if kind is Kind.POINT_CLOUD:
        return _simulate_point_clouds(times, path, random)
    return (
        _simulate_tag_reads(times, path, random)
        if kind is Kind.TAG_READS
        else _simulate_range_frames(times, path, random)
    )


def _simulate_point_clouds(times: Sequence[float], path: Floats, random: np.random.Generator) -> list[Measurement]:
    hand = np.c_[path[:, 0], 0.8 + path[:, 1], path[:, 2]]
    velocity = np.gradient(np.linalg.norm(hand, axis=1)) * RATE_HZ
    is_moving = np.linalg.norm(np.gradient(hand, axis=0), axis=1) * RATE_HZ > 0.03
    rows = np.c_[hand, velocity, np.full(len(hand), 50.0)]
    noise = (0.01, 0.01, 0.01, 0.05, 5)
    return [PointCloud(times[i], random.normal(rows[i], noise, (8 * is_moving[i], 5))) for i in range(0, len(path), 4)]


def _simulate_tag_reads(times: Sequence[float], path: Floats, random: np.random.Generator) -> list[Measurement]:
    """Read four tags round-robin. The reader hops every 0.2 s and adds pi to 10% of the phases."""
    reads: list[Measurement] = []
    for index, t in enumerate(times):
        tag, frequency_mhz = index % len(TAG_POSITIONS_M), 902.75 + 0.5 * (int(t / 0.2) * 17 % 50)
        distance_m = float(np.linalg.norm(path[index] - TAG_POSITIONS_M[tag]))
        phase = (
            0.3 * frequency_mhz
            - 4 * np.pi * distance_m * frequency_mhz / 300
            + np.pi * (random.random() < 0.1)
            + random.normal(0, 0.03)
        )
        rssi = round(2 * (-65 - 40 * np.log10(distance_m) + random.normal(0, 0.2))) / 2
        reads.append(TagRead(t, f"E{tag}", 1, frequency_mhz, phase % (2 * np.pi), rssi))
    return reads


def _simulate_range_frames(times: Sequence[float], path: Floats, random: np.random.Generator) -> list[Measurement]:
    """Three antennas half a wavelength apart, with static clutter much stronger than the hand's echo."""
    antennas = np.array([(0, 0, -0.6), (0.04, 0, -0.6), (0, 0.04, -0.6)])
    clutter = np.random.default_rng(0).normal(0, 10, (3, len(RANGE_BINS_M), 2)) @ (1, 1j)
    channel, range_m = np.arange(3).repeat(len(RANGE_BINS_M)), np.tile(RANGE_BINS_M, 3)
    frames: list[Measurement] = []
    for index in range(0, len(path), 2):
        distance_m = np.linalg.norm(path[index] - antennas, axis=1)[:, None]
        hand_echo = 3 * np.exp(-(((RANGE_BINS_M - distance_m) / 0.1) ** 2) - 4j * np.pi * distance_m / 0.075)
        noise = random.normal(0, 0.02, (*clutter.shape, 2)) @ (1, 1j)
        frames.append(RangeFrame(times[index], channel, range_m, (clutter + hand_echo + noise).ravel()))
    return frames


def observe_take(samples: Sequence[Measurement], *, with_trailing_ticks: bool = False) -> Take:
    """Run the generic front end for the kind of `samples`."""
    front_end = plugins.front_ends.load(samples[0].kind.replace(" ", "_"))(Settings(), with_features=True)
    trailing_ticks = generate_ticks(samples[-1].t) if with_trailing_ticks else ()
    return [
        observation
        for sample in (*insert_ticks(samples), *trailing_ticks)
        if (observation := front_end.observe(sample))
    ]


def spot_gestures(recognizer: Recognizer, samples: Sequence[Measurement]) -> list[Gesture]:
    recognizer.reset()
    events = (
        event
        for observation in observe_take(samples, with_trailing_ticks=True)
        for event in recognizer.update(observation)
    )
    return [event for event in events if isinstance(event, Gesture)]


def join_takes(
    takes: Iterable[Sequence[Measurement]], gap_s: float
) -> tuple[list[Measurement], list[tuple[float, float]]]:
    """Concatenate `takes` with gaps of `gap_s`. Return the stream and each take's start and end time."""
    stream: list[Measurement] = []
    spans = []
    for take in takes:
        start = stream[-1].t + gap_s if stream else 0.0
        stream += [replace(sample, t=sample.t - take[0].t + start) for sample in take]
        spans.append((start, stream[-1].t))
    return stream, spans
