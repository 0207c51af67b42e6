"""Trains the word model with the CTC loss, on examples that are generated meanwhile."""

import multiprocessing
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from multiprocessing.queues import Queue
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from rfinput.samples import Floats
from rfinput_recognizers.handwriting.words.alphabet import CLASSES
from rfinput_recognizers.handwriting.words.features import FEATURE_COUNT, FRAME_STRIDE, PADDING_FRAMES, Frames
from training.muon import Muon
from training.onnx_export import export_onnx
from training.words.examples import ExampleGenerator
from training.words.glyphs import build_glyph_bank
from training.words.network import Network
from training.words.recordings import RecordedWord

# Traces are padded to the next of these lengths.
BUCKET_LENGTHS = (36, 54, 72, 96, 120, 144, 168, 198, 228, 264, 306, 360, 432, 540)
# The glyph bank is replaced after this many examples.
EXAMPLES_PER_BANK = 12_000
GLYPHS_PER_CHARACTER = 150
# Generating a batch costs about as much as training on it, so each step draws from this many recent batches.
REPLAY_CAPACITY = 300
MIN_REPLAY_SIZE = 20
WARMUP_STEPS = 50
REPORT_STEPS = 250
WEIGHT_DECAY = 0.03


@dataclass(frozen=True)
class TrainingData:
    words: Sequence[RecordedWord]
    glyphs: dict[str, list[Floats]]
    word_probabilities: Mapping[str, float]


@dataclass(frozen=True)
class TrainingOptions:
    duration_s: float
    device: str
    worker_count: int
    batch_frames: int
    """The number of input frames in a batch, whatever the length of its traces."""
    steps_per_batch: int
    """The number of steps after which a new batch is generated."""
    learning_rate: float
    seed: int


class Batch(NamedTuple):
    frames: NDArray[np.float16]
    output_lengths: list[int]
    targets: list[int]
    target_lengths: list[int]


def generate_batches(data: TrainingData, batch_frames: int, seed: int) -> Iterator[Batch]:
    random = np.random.default_rng(seed)
    buckets: dict[int, list[tuple[str, Frames]]] = defaultdict(list)
    while True:
        glyph_bank = build_glyph_bank(data.glyphs, GLYPHS_PER_CHARACTER, random)
        generator = ExampleGenerator(glyph_bank, data.words, data.word_probabilities, random)
        for _ in range(EXAMPLES_PER_BANK):
            text, frames = generator.generate_example()
            length = next((length for length in BUCKET_LENGTHS if length >= len(frames) + PADDING_FRAMES), None)
            if length:
                buckets[length].append((text, frames))
                if len(buckets[length]) * length >= batch_frames:
                    yield create_batch(buckets.pop(length), length)


def create_batch(examples: Sequence[tuple[str, Frames]], length: int) -> Batch:
    padded = np.zeros((len(examples), length, FEATURE_COUNT), dtype=np.float16)
    for row, (_, frames) in zip(padded, examples, strict=True):
        row[: len(frames)] = frames
    return Batch(
        padded,
        [-(-(len(frames) + PADDING_FRAMES) // FRAME_STRIDE) for _, frames in examples],
        [CLASSES.index(character) for text, _ in examples for character in text],
        [len(text) for text, _ in examples],
    )


def _run_worker(queue: Queue[Batch], data: TrainingData, batch_frames: int, seed: int) -> None:
    for batch in generate_batches(data, batch_frames, seed):
        queue.put(batch)


def stream_batches(data: TrainingData, options: TrainingOptions) -> Iterator[Batch]:
    """Without workers, generate the batches in this process."""
    if not options.worker_count:
        return generate_batches(data, options.batch_frames, options.seed)
    context = multiprocessing.get_context("fork")
    queue: Queue[Batch] = context.Queue(200)
    for index in range(options.worker_count):
        arguments = queue, data, options.batch_frames, 1000 * options.seed + index
        context.Process(target=_run_worker, args=arguments, daemon=True).start()
    return iter(queue.get, None)


def compute_loss(network: Network, batch: Batch, device: str) -> torch.Tensor:
    """Return the mean CTC loss for each character."""
    frames = torch.from_numpy(batch.frames).to(device).float()
    # Vary each repetition of a batch with a random linear map of the directions and the positions.
    transforms = torch.eye(2, device=device) + 0.05 * torch.randn(len(frames), 2, 2, device=device)
    directions = functional.normalize(frames[..., :2] @ transforms, dim=2) * frames[..., :2].norm(dim=2, keepdim=True)
    frames = torch.cat([directions, frames[..., 2:4] @ transforms, frames[..., 4:]], 2)
    with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
        log_probabilities = network(frames)
    loss = functional.ctc_loss(
        log_probabilities.transpose(0, 1),
        torch.tensor(batch.targets, device=device),
        tuple(batch.output_lengths),
        tuple(batch.target_lengths),
        reduction="sum",
        zero_infinity=True,
    )
    return loss / len(batch.targets)


def train_network(network: Network, data: TrainingData, options: TrainingOptions) -> Iterator[str]:
    """Train in place, and yield a progress report every `REPORT_STEPS`. The learning rate follows the wall clock."""
    start_s = time.monotonic()
    # Workers must be forked before the accelerator is initialized.
    batches = stream_batches(data, options)
    network.to(options.device).train()
    weights = {parameter for parameter in network.encoder.parameters() if parameter.ndim > 1}
    matrices = [parameter for parameter in network.parameters() if parameter in weights]
    optimizers = (
        Muon(matrices, options.learning_rate, WEIGHT_DECAY, momentum=0.95),
        torch.optim.Adam((parameter for parameter in network.parameters() if parameter not in weights), fused=True),
    )
    random = np.random.default_rng(options.seed)
    replay = deque(islice(batches, MIN_REPLAY_SIZE), maxlen=REPLAY_CAPACITY)
    step, mean_loss = 0, torch.zeros((), device=options.device)
    while (progress := (time.monotonic() - start_s) / options.duration_s) < 1:
        step += 1
        if step % options.steps_per_batch == 0:
            replay.append(next(batches))
        loss = compute_loss(network, replay[random.integers(len(replay))], options.device)
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = options.learning_rate * min(step / WARMUP_STEPS, 1, 1.4 * (1 - progress))
            optimizer.step()
        mean_loss += (loss.detach() - mean_loss) / min(step, 100)
        if step % REPORT_STEPS == 0:
            yield f"{progress:.0%}: step {step}, loss {mean_loss:.3f}"
    network.cpu().eval()


def export_network(network: Network, path: Path) -> None:
    export_onnx(
        network,
        {"frames": torch.zeros(1, BUCKET_LENGTHS[0], FEATURE_COUNT)},
        ["log_probabilities"],
        path,
        int8_size_threshold=1000,
        dynamic_axes={"frames": {1: "frame_count"}, "log_probabilities": {1: "output_count"}},
    )
