"""Mixes generated hands and real radar traces into the pools that training draws its batches from."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from rfinput.samples import Floats
from training.motions.dataset import Batch, encode_sequence, stack_sequences
from training.motions.generated import STREAM_FRAMES, LabeledSequence, generate_clip, generate_stream
from training.motions.radar import Trace, compose_sequence

RADAR_FRACTION = 0.2
# Generating a sequence costs about as much as a training step on it, so each is drawn about this many times.
DRAWS_PER_SEQUENCE = 6
# In batches. A stream takes 70 kB of memory.
INITIAL_SIZE, CAPACITY = 50, 500


class TrainingData(NamedTuple):
    radar_takes: Sequence[Trace]
    radar_background: Sequence[Trace]
    written_paths: Sequence[Floats]


def generate_sequence(data: TrainingData, frame_count: int, random: Generator) -> LabeledSequence:
    if random.random() < RADAR_FRACTION:
        return compose_sequence(random, data.radar_takes, data.radar_background, frame_count)
    return (generate_stream if frame_count == STREAM_FRAMES else generate_clip)(random, data.written_paths)


class SequencePool:
    """The most recently generated sequences of one length."""

    def __init__(self, data: TrainingData, frame_count: int, batch_size: int, seed: int) -> None:
        self._data, self._frame_count, self._batch_size = data, frame_count, batch_size
        self._random = np.random.default_rng((frame_count, seed))
        self._sequences: deque[Batch] = deque(maxlen=CAPACITY * batch_size)
        self._draw_count = 0

    def draw_batch(self) -> Batch:
        if self._draw_count % DRAWS_PER_SEQUENCE == 0:
            for _ in range(self._batch_size * (1 if self._draw_count else INITIAL_SIZE)):
                self._sequences.append(encode_sequence(generate_sequence(self._data, self._frame_count, self._random)))
        self._draw_count += 1
        indices = self._random.integers(len(self._sequences), size=self._batch_size)
        return stack_sequences([self._sequences[index] for index in indices])
