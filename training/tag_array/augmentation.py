"""Mirrors and conjugates patches, as a mirrored hand and a reader with the other phase sign would."""

from typing import NamedTuple

import torch
from torch import Tensor

from rfinput_recognizers.front_ends.tag_array.patch import PATCH_SIDE, PATCH_SIZE, PLANE_COUNT, SIGNAL_SIZE
from training.tag_array.sessions import NO_GESTURE

# Label map per mirrored axis: mirroring x swaps left and right swipes; either axis reverses a rotation.
_MIRRORED_LABELS = {0: [1, 0, 2, 3, 5, 4, NO_GESTURE], 1: [0, 1, 2, 3, 5, 4, NO_GESTURE]}
# The palm is usually below the fingertips, so y is mirrored less often than x.
_MIRROR_PROBABILITIES = (0.5, 0.15)
_ELONGATION_DIAGONAL_INDEX, _ROTATION_INDEX = 5, 3


class Sessions(NamedTuple):
    """The fields of `Session`, stacked along a first axis."""

    patches: Tensor
    centres: Tensor
    hand: Tensor
    motion: Tensor
    labels: Tensor


def _get_mirrored_order(axis: int) -> Tensor:
    """Return the permutation of a patch's values that mirrors x (`axis` 0) or y (1)."""
    order = torch.arange(PATCH_SIZE)
    planes = order[: 2 * SIGNAL_SIZE].view(2, -1)[:, :-PLANE_COUNT].unflatten(1, (-1, PATCH_SIDE, PATCH_SIDE))
    mask = order[2 * SIGNAL_SIZE :].split(PATCH_SIDE)[1 - axis]
    planes[:], mask[:] = planes.flip(-1 - axis), mask.flip(0)
    return order


def augment_sessions(sessions: Sessions) -> Sessions:
    """Return a float32 copy in which each element of the first axis is transformed at random."""
    patches, centres, hand, motion = (tensor.to(torch.float32, copy=True) for tensor in sessions[:4])
    labels = sessions.labels
    for axis, probability in enumerate(_MIRROR_PROBABILITIES):
        is_mirrored = torch.rand(len(patches)) < probability
        patches[is_mirrored] = patches[is_mirrored].index_select(-1, _get_mirrored_order(axis))
        signs = (1 - 2.0 * is_mirrored).view(-1, *[1] * (labels.dim() - 1))
        for values in (centres[..., axis], hand[..., axis], hand[..., _ELONGATION_DIAGONAL_INDEX]):
            values *= signs
        motion[..., [axis, _ROTATION_INDEX]] *= signs[..., None, None]
        labels = torch.where((signs < 0) & (labels >= 0), torch.tensor(_MIRRORED_LABELS[axis])[labels.clamp(0)], labels)
    patches[..., SIGNAL_SIZE : 2 * SIGNAL_SIZE] *= torch.randn(signs.shape).sign()[..., None]
    return Sessions(patches, centres, hand, motion, labels)
