"""Fits the detector's networks with PyTorch, each on its own batches."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from rfinput_recognizers.detector.classes import CLASSES
from training.motions.dataset import NO_GESTURE_INDEX
from training.motions.generated import CLIP_FRAMES, STREAM_FRAMES
from training.motions.network import DetectorNetwork, State
from training.motions.pools import SequencePool, TrainingData
from training.muon import Muon

LEARNING_RATE, WARM_UP_STEPS = 2e-3, 40
# On real hands, the mean of the weights over this many final steps does better than the last step's.
AVERAGED_STEPS = 2000
TIME_LOSS_WEIGHT = 0.25
# The frame count, the batch size and the weight in the loss.
POOL_SHAPES = ((STREAM_FRAMES, 16, 0.7), (CLIP_FRAMES, 24, 0.3))
# The fraction of sequences that continue from an earlier step's state, so that it stays valid over long streams.
CARRIED_STATE_FRACTION = 0.25
WARM_UP_FRAMES = 25
# Each network is denied this much more of its features than the one before, so that they rely on different details of
# the generated hand, and make different errors on a real one.
FEATURE_DROPOUT_STEP = 0.06


def compute_loss(outputs: Tensor, classes: Tensor, is_optional: Tensor, times_s: Tensor, weights: Tensor) -> Tensor:
    log_probabilities = outputs[..., : len(CLASSES)].log_softmax(-1)
    correct = log_probabilities.gather(-1, classes.long()[..., None])[..., 0]
    correct = torch.where(is_optional, torch.logaddexp(correct, log_probabilities[..., NO_GESTURE_INDEX]), correct)
    time_errors = nn.functional.smooth_l1_loss(
        outputs[..., len(CLASSES) :], times_s.float(), reduction="none", beta=0.1
    )
    return (TIME_LOSS_WEIGHT * time_errors.sum(-1) * (classes != NO_GESTURE_INDEX) - weights * correct).mean()


class NetworkTrainer:
    def __init__(self, network: DetectorNetwork, feature_dropout: float) -> None:
        self._network, self._feature_dropout = network, feature_dropout
        matrices = [network.input.weight, *(weight for weight in network.lstm.parameters() if weight.ndim == 2)]
        others = [
            parameter for parameter in network.parameters() if not any(parameter is matrix for matrix in matrices)
        ]
        self._optimizers = (
            Muon(matrices, LEARNING_RATE, weight_decay=0.05, momentum=0.95),
            torch.optim.Adam(others, betas=(0.9, 0.99)),
        )
        self._states: dict[SequencePool, State] = {}

    def run_step(self, pool_weights: dict[SequencePool, float], learning_rate: float) -> float:
        """Return the loss."""
        self._network.zero_grad()
        loss = torch.stack([weight * self._compute_batch_loss(pool) for pool, weight in pool_weights.items()]).sum()
        loss.backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), 0.3)
        for optimizer in self._optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate
            optimizer.step()
        return loss.item()

    def _compute_batch_loss(self, pool: SequencePool) -> Tensor:
        features, classes, is_optional, times_s, weights = map(torch.from_numpy, pool.draw_batch())
        sequence_count, frame_count, feature_count = features.shape
        # The rate varies by sequence from zero, so that the complete input of live use is familiar too.
        dropout = 2 * self._feature_dropout * torch.rand(sequence_count, 1, 1)
        features = features.float() * (torch.rand(sequence_count, 1, feature_count) >= dropout)
        is_carried, state = torch.rand(sequence_count, 1) < CARRIED_STATE_FRACTION, self._states.get(pool)
        outputs, (hidden, cell) = self._network(features, state and (state[0] * is_carried, state[1] * is_carried))
        self._states[pool] = hidden.detach(), cell.detach()
        is_scored = ~is_carried | (torch.arange(frame_count) >= WARM_UP_FRAMES)
        classes = torch.where(is_scored, classes, NO_GESTURE_INDEX)
        return compute_loss(outputs, classes, is_optional, times_s, weights * is_scored)


def fit_networks(
    networks: Sequence[DetectorNetwork], data: TrainingData, step_count: int, learning_rate: float
) -> Iterator[list[float]]:
    """Train in place, and yield each network's loss after each step. The final weights are those of the average."""
    torch.manual_seed(step_count)
    torch.set_flush_denormal(True)
    pools = {SequencePool(data, frames, size, seed=step_count): weight for frames, size, weight in POOL_SHAPES}
    trainers = [NetworkTrainer(network, FEATURE_DROPOUT_STEP * index) for index, network in enumerate(networks)]
    averages = [AveragedModel(network) for network in networks]
    for step in range(step_count):
        rate = learning_rate * min((step + 1) / WARM_UP_STEPS, 1 - step / step_count)
        yield [trainer.run_step(pools, rate) for trainer in trainers]
        if step >= step_count - AVERAGED_STEPS:
            for average, network in zip(averages, networks, strict=True):
                average.update_parameters(network)
    for average, network in zip(averages, networks, strict=True):
        network.load_state_dict(average.module.state_dict())
