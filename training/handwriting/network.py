"""A network with two branches: one for the point sequence, and one for a raster image that ignores stroke order."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from rfinput_recognizers.handwriting.shape import SHAPE_POINT_COUNT

IMAGE_SIZE = 16
EMBEDDING_SIZE = 64


def _create_conv1d(input_size: int, output_size: int, kernel_size: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv1d(input_size, output_size, kernel_size, stride, kernel_size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm1d(output_size), nn.ReLU())


def _create_conv2d(input_size: int, output_size: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(input_size, output_size, 3, stride, 1, bias=False), nn.BatchNorm2d(output_size), nn.ReLU()
    )


def _create_dense(input_size: int, output_size: int) -> nn.Module:
    return nn.Sequential(nn.Linear(input_size, output_size, bias=False), nn.BatchNorm1d(output_size), nn.ReLU())


class Network(nn.Module):
    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.register_buffer("pixels", torch.linspace(-1.1, 1.1, IMAGE_SIZE))
        self.sequence_encoder = nn.Sequential(
            _create_conv1d(6, 48, 5),
            _create_conv1d(48, 64, 5, 2),
            _create_conv1d(64, 64, 5),
            _create_conv1d(64, 96, 5, 2),
            _create_conv1d(96, 96, 5),
            _create_conv1d(96, 128, 5, 2),
            _create_conv1d(128, 128, 5),
        )
        self.sequence_projection = _create_dense(4 * 128, 160)
        self.image_encoder = nn.Sequential(
            _create_conv2d(4, 32),
            _create_conv2d(32, 48, 2),
            _create_conv2d(48, 48),
            _create_conv2d(48, 64, 2),
            _create_conv2d(64, 64),
            nn.Flatten(),
            _create_dense(64 * (IMAGE_SIZE // 4) ** 2, 96),
        )
        self.sequence_head = nn.Linear(160, class_count)
        self.image_head = nn.Linear(96, class_count)
        self.embedding = nn.Sequential(_create_dense(160 + 96, 160), nn.Linear(160, EMBEDDING_SIZE))

    def compute_branch_outputs(self, shapes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return each branch's logits, and a unit embedding that is similar for one subject's takes of a character."""
        points = shapes.transpose(1, 2)
        steps = points[:, :, 1:] - points[:, :, :-1]
        midpoints = (points[:, :, 1:] + points[:, :, :-1]) / 2
        lengths = (steps.square().sum(1, keepdim=True) + 1e-6).sqrt()
        headings = steps / lengths
        # Scale each axis separately, so that a narrow letter keeps its detail.
        rescaled = midpoints / (midpoints.abs().amax(2, keepdim=True) + 0.15)
        activations = self.sequence_encoder(torch.cat([midpoints, rescaled, headings], 1))
        sequence_features = self.sequence_projection(
            torch.cat([activations.mean(2), activations.amax(2), activations[:, :, 0], activations[:, :, -1]], 1)
        )
        image_features = self.image_encoder(self._rasterize_path(rescaled, headings, lengths))
        embedding = functional.normalize(self.embedding(torch.cat([sequence_features, image_features], 1)))
        return self.sequence_head(sequence_features), self.image_head(image_features), embedding

    def forward(self, shapes: Tensor) -> tuple[Tensor, Tensor]:
        sequence_logits, image_logits, embedding = self.compute_branch_outputs(shapes)
        return combine_logits(sequence_logits, image_logits).softmax(1), embedding

    def _rasterize_path(self, points: Tensor, headings: Tensor, lengths: Tensor) -> Tensor:
        """Return an image with one channel for each of four stroke orientations."""
        x, y = headings[:, :1], headings[:, 1:]
        vertical, diagonal = y * y - x * x, 2 * x * y
        intensity = 5 * lengths * torch.cat([vertical, -vertical, diagonal, -diagonal], 1).relu()
        pixel_weights = torch.exp(-((points[:, :, None] - self.pixels[:, None]) / 0.15).square())
        rows = (intensity[:, :, None] * pixel_weights[:, 1:]).reshape(-1, 4 * IMAGE_SIZE, SHAPE_POINT_COUNT - 1)
        return (rows @ pixel_weights[:, 0].transpose(1, 2)).reshape(-1, 4, IMAGE_SIZE, IMAGE_SIZE)


def combine_logits(sequence_logits: Tensor, image_logits: Tensor) -> Tensor:
    return 0.65 * sequence_logits + 0.45 * image_logits
