"""The paper's CNN. It is trained on held-out writers, so its weights are never saved."""

import io
import warnings
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from rfinput_recognizers.inference import open_model
from tests.support.dual_radar_paper import IMAGE_SIZE_PX

BATCH_SIZE = 32
EPOCHS = 25


def create_network() -> nn.Module:
    """29,354 parameters, as in the paper."""
    layers: list[nn.Module] = []
    for input_channels, output_channels in ((3, 16), (16, 32), (32, 64)):
        layers += [nn.Conv2d(input_channels, output_channels, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Dropout(0.5), nn.Linear(64 * (IMAGE_SIZE_PX // 8) ** 2, 10))


def train_network(images: NDArray[np.float32], digits: NDArray[np.int64]) -> Any:
    """Return an ONNX session that maps the input "pictures" to digit probabilities."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    model, inputs, labels = create_network(), torch.from_numpy(images), torch.from_numpy(digits)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.003)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(inputs)).split(BATCH_SIZE):
            # The paper has 15 times as many takes. One-pixel shift augmentation compensates in part.
            shifted = inputs[batch].roll(torch.randint(-1, 2, (2,)).tolist(), (2, 3))
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(shifted), labels[batch]).backward()
            optimizer.step()
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        softmax_model, dynamic_axes = nn.Sequential(model, nn.Softmax(1)).eval(), {"pictures": {0: "count"}}
        torch.onnx.export(
            softmax_model, (inputs[:1],), file, input_names=["pictures"], dynamic_axes=dynamic_axes, dynamo=False
        )
    return open_model(file.getvalue())
