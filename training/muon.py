"""The Muon optimizer in float32. PyTorch's uses bfloat16, which is 20 times slower on a CPU without native support."""

from collections.abc import Iterable
from math import sqrt

import torch
from torch import Tensor

_NEWTON_SCHULZ_COEFFICIENTS, _ITERATION_COUNT = (3.4445, -4.775, 2.0315), 5
# The RMS of a typical Adam update, so that both optimizers can share a learning rate.
_UPDATE_RMS = 0.2


def _orthogonalize_matrix(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalize_matrix(matrix.T).T
    a, b, c = _NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(_ITERATION_COUNT):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], learning_rate: float, weight_decay: float, momentum: float) -> None:
        super().__init__(list(matrices), {"lr": learning_rate})
        self._weight_decay, self._momentum = weight_decay, momentum
        self._mean_gradients = [torch.zeros_like(matrix) for matrix in self.param_groups[0]["params"]]

    @torch.no_grad()
    def step(self, closure: None = None) -> None:
        [group] = self.param_groups
        for matrix, mean_gradient in zip(group["params"], self._mean_gradients, strict=True):
            mean_gradient.lerp_(matrix.grad, 1 - self._momentum)
            update = _orthogonalize_matrix(matrix.grad.lerp(mean_gradient, self._momentum).flatten(1))
            matrix.mul_(1 - group["lr"] * self._weight_decay)
            matrix.sub_(update.reshape(matrix.shape), alpha=group["lr"] * _UPDATE_RMS * sqrt(max(update.shape)))
