"""The two training stages. The tracker is trained on the outputs of the finished encoder."""

import sys
import time
from collections.abc import Callable, Sequence
from math import inf
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.muon import Muon
from training.tag_array.augmentation import Sessions, augment_sessions
from training.tag_array.networks import HandTracker, PatchEncoder, build_histories
from training.tag_array.sessions import IGNORE_INDEX, NO_GESTURE

# The weights of the class losses, relative to the hand loss in tag pitches.
ENCODER_CLASS_WEIGHT, TRACKER_CLASS_WEIGHT = 2.0, 5.0
WINDOW_LENGTH, WARM_UP_LENGTH = 64, 12


class Schedule(NamedTuple):
    """The learning rate reaches zero at `step_count` or at `max_duration_s`, whichever is first."""

    step_count: int
    batch_size: int
    max_duration_s: float = inf
    learning_rate_scale: float = 1.0


def optimize_network(
    network: nn.Module,
    compute_loss: Callable[[], Tensor],
    step_count: int,
    learning_rate: float,
    max_duration_s: float = inf,
) -> None:
    """Use Muon for the weight matrices, where it needs a fraction of Adam's steps, and Adam for other parameters."""
    matrices = [weights for weights in network.parameters() if weights.dim() == 2 and min(weights.shape) > 8]
    other_parameters = [
        weights for weights in network.parameters() if not any(weights is matrix for matrix in matrices)
    ]
    optimizers = [
        Muon(matrices, learning_rate, weight_decay=0.03, momentum=0.95),
        torch.optim.Adam(other_parameters, learning_rate),
    ]
    recent_losses, start_s = [], time.monotonic()
    for step in range(1, step_count + 1):
        if (remaining := 1 - max((step - 1) / step_count, (time.monotonic() - start_s) / max_duration_s)) <= 0:
            print(f"{type(network).__name__} reached its time limit after {step - 1} steps", file=sys.stderr)
            break
        network.zero_grad()
        (loss := compute_loss()).backward()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate * min(step / 50, 1, 1.5 * remaining)
            optimizer.step()
        recent_losses.append(loss.detach())
        if step % max(step_count // 8, 1) == 0:
            print(
                f"{type(network).__name__} {step}/{step_count}: {torch.stack(recent_losses).mean():.4f}",
                file=sys.stderr,
            )
            recent_losses.clear()
    network.eval()


def compute_hand_loss(values: Tensor, hand: Tensor) -> Tensor:
    present, error = hand[..., -1], values - hand
    position_error, elongation_error = (
        (error[..., pair].square().sum(-1) + 0.003).sqrt() for pair in (slice(0, 2), slice(4, 6))
    )
    frame_loss = (
        position_error * (1 + (hand[..., 3] < 0.2)) + 0.5 * error[..., 2].abs() + error[..., 3].abs() + elongation_error
    )
    presence_loss = functional.binary_cross_entropy_with_logits(values[..., -1], present)
    return (frame_loss * present).sum() / present.sum().clamp(min=1) + 2 * presence_loss


def compute_class_loss(logits: Tensor, labels: Tensor) -> Tensor:
    class_weights = torch.tensor([2.0] * NO_GESTURE + [1.0])
    return functional.cross_entropy(logits.flatten(0, -2), labels.flatten(), class_weights)


def fit_patch_encoder(encoder: PatchEncoder, sessions: Sessions, schedule: Schedule) -> None:
    frames = Sessions(*(tensor.flatten(0, 1) for tensor in sessions))
    # Most frames have no hand or one at rest, and carry little information, so only some of those are kept.
    keep_probabilities = torch.where(frames.labels != NO_GESTURE, 1.0, 0.12 + 0.4 * frames.hand[:, -1])
    candidate_indices = (torch.rand(len(frames.hand)) < keep_probabilities).nonzero()[:, 0]

    def compute_loss() -> Tensor:
        indices = candidate_indices[torch.randint(len(candidate_indices), (schedule.batch_size,))]
        batch = augment_sessions(Sessions(*(tensor.index_select(0, indices) for tensor in frames)))
        values, _, logits, motion = encoder(batch.patches, batch.centres)
        motion_errors = (motion.unflatten(1, (-1, 4)) - batch.motion[..., :4]).abs() * batch.motion[..., 4:]
        return (
            compute_hand_loss(values, batch.hand)
            + ENCODER_CLASS_WEIGHT * compute_class_loss(logits, batch.labels)
            + motion_errors.sum((1, 2)).mean()
        )

    optimize_network(
        encoder, compute_loss, schedule.step_count, 6e-3 * schedule.learning_rate_scale, schedule.max_duration_s
    )


@torch.no_grad()
def encode_sessions(encoder: PatchEncoder, sessions: Sessions) -> list[Tensor]:
    """Return the encoder's values and features for an augmented copy of `sessions`, and its hand values and labels."""
    results = []
    for chunk in zip(*(tensor.split(4) for tensor in sessions), strict=True):
        batch = augment_sessions(Sessions(*chunk))
        results.append((*encoder(batch.patches, batch.centres)[:2], batch.hand, batch.labels))
    return [torch.cat(tensors) for tensors in zip(*results, strict=True)]


def _draw_windows(tensors: Sequence[Tensor], batch_size: int, length: int) -> list[Tensor]:
    rows = torch.randint(len(tensors[0]), (batch_size, 1))
    columns = torch.randint(tensors[0].shape[1] - length + 1, (batch_size, 1)) + torch.arange(length)
    return [tensor[rows, columns] for tensor in tensors]


def fit_hand_tracker(tracker: HandTracker, encoded: Sequence[Tensor], schedule: Schedule) -> None:
    """`encoded` is the result of `encode_sessions`."""

    def compute_loss() -> Tensor:
        values, features, hand, labels = _draw_windows(encoded, schedule.batch_size, WINDOW_LENGTH)
        tracked, logits, _ = tracker(build_histories(values), features)
        # A window may start in the middle of a gesture.
        warm_up_labels = labels[:, :WARM_UP_LENGTH]
        warm_up_labels[warm_up_labels != NO_GESTURE] = IGNORE_INDEX
        # Penalize jitter, which degrades pointing and handwriting more than a constant offset does.
        jitter = (tracked - hand)[..., :2].diff(dim=1).abs().sum(2) * hand[:, 1:, -1] * hand[:, :-1, -1]
        return (
            compute_hand_loss(tracked, hand)
            + 2 * jitter.mean()
            + TRACKER_CLASS_WEIGHT * compute_class_loss(logits, labels)
        )

    optimize_network(
        tracker, compute_loss, schedule.step_count, 5e-3 * schedule.learning_rate_scale, schedule.max_duration_s
    )
