"""The detector's networks in PyTorch, and their conversion to and from the layout that the driver runs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from rfinput_recognizers.detector.features import FEATURE_COUNT
from rfinput_recognizers.detector.network import OUTPUT_COUNT, load_layers
from training.motions.dataset import NO_GESTURE_INDEX

HIDDEN_SIZE, LAYER_COUNT = 128, 2
State = tuple[Tensor, Tensor]


class DetectorNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.input = nn.Linear(FEATURE_COUNT, HIDDEN_SIZE)
        self.lstm = nn.LSTM(HIDDEN_SIZE, HIDDEN_SIZE, LAYER_COUNT, batch_first=True)
        self.output = nn.Linear(HIDDEN_SIZE, OUTPUT_COUNT)
        with torch.no_grad():
            self.output.bias[NO_GESTURE_INDEX] = 5
            # Forget gates start with memories of 2 to 60 frames.
            for layer in range(LAYER_COUNT):
                input_bias, forget_bias, _, _ = getattr(self.lstm, f"bias_ih_l{layer}").chunk(4)
                forget_bias.copy_(torch.linspace(0, 4, HIDDEN_SIZE))
                input_bias.copy_(-forget_bias / 2)

    def forward(self, features: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        hidden, state = self.lstm(torch.relu(self.input(features)), state)
        return self.output(hidden), state


def save_networks(networks: Sequence[DetectorNetwork], path: Path) -> None:
    """The values are rounded to the 8 significant bits of bfloat16, so that the file compresses better."""
    arrays = {
        f"{name}{index}": torch.stack(tensors).detach().bfloat16().half().numpy()
        for index, layers in enumerate(zip(*map(_export_layers, networks), strict=True))
        for name, tensors in zip(("weight", "bias"), zip(*layers, strict=True), strict=True)
    }
    with path.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def load_networks(path: Path) -> list[DetectorNetwork]:
    """The inverse of `save_networks`."""
    layers = [(torch.from_numpy(weights), torch.from_numpy(biases)) for weights, biases in load_layers(path)]
    return [
        _import_layers([(weights[index], biases[index]) for weights, biases in layers])
        for index in range(len(layers[0][0]))
    ]


def _export_layers(network: DetectorNetwork) -> list[tuple[Tensor, Tensor]]:
    recurrent = [
        (_reorder_gates(torch.cat([input_weight, hidden_weight], 1)), _reorder_gates(input_bias + hidden_bias))
        for input_weight, hidden_weight, input_bias, hidden_bias in network.lstm.all_weights
    ]
    return [(network.input.weight, network.input.bias), *recurrent, (network.output.weight, network.output.bias)]


def _import_layers(layers: Sequence[tuple[Tensor, Tensor]]) -> DetectorNetwork:
    network = DetectorNetwork()
    first, *recurrent, last = layers
    network.input.weight.data, network.input.bias.data = first
    network.output.weight.data, network.output.bias.data = last
    for parameters, (weight, bias) in zip(network.lstm.all_weights, recurrent, strict=True):
        values = (*_restore_gates(weight).chunk(2, dim=1), _restore_gates(bias), torch.zeros_like(bias))
        for parameter, value in zip(parameters, values, strict=True):
            parameter.data.copy_(value)
    return network


def _restore_gates(rows: Tensor) -> Tensor:
    input_gate, forget_gate, output_gate, candidate = rows.chunk(4)
    return torch.cat([2 * input_gate, 2 * forget_gate, candidate, 2 * output_gate])


def _reorder_gates(rows: Tensor) -> Tensor:
    input_gate, forget_gate, candidate, output_gate = rows.chunk(4)
    return torch.cat([input_gate / 2, forget_gate / 2, output_gate / 2, candidate])
