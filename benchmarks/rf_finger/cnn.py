"""The paper's classifier: two convolution, two pooling and one fully connected layer, on three-frame images."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks.rf_finger import paper
from rfinput_recognizers.channels.tag_array import GESTURES
from rfinput_recognizers.inference import open_model
from tests.support.array_takes import CONDITIONS, SHEET, Movements, Take, simulate_takes
from training.tag_array.sessions import SimulatedRoom

TRAINING_STEPS = 6000


def compute_image(room: SimulatedRoom, take: Take) -> np.ndarray:
    signal = paper.resample_reads(room, take.reads)
    return paper.average_thirds(paper.compute_likelihood_maps(room, signal, paper.find_active_slice(signal))).astype(
        np.float32
    )


def train_network(subjects: Iterable[Movements], path: Path) -> None:
    import torch
    from torch import nn

    from training.onnx_export import export_onnx
    from training.tag_array.fitting import optimize_network

    examples = []
    for seed, movements in enumerate(subjects):
        room = SimulatedRoom.create_calibrated(SHEET, list(CONDITIONS.values())[seed % len(CONDITIONS)], seed)
        examples += [
            (compute_image(room, take), GESTURES.index(take.label)) for take in simulate_takes(movements, room, seed)
        ]
    images, labels = (torch.from_numpy(np.array(column)) for column in zip(*examples, strict=True))
    torch.manual_seed(0)
    network = nn.Sequential(
        *(nn.Conv2d(3, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Dropout(0.3), nn.Linear(32 * 3 * 5, 64), nn.ReLU(), nn.Linear(64, len(GESTURES))),
    )

    def compute_loss() -> torch.Tensor:
        indices = torch.randint(len(images), (64,))
        batch, batch_labels = images[indices].roll(torch.randint(-2, 3, (2,)).tolist(), (2, 3)), labels[indices]
        if torch.rand(()) < 0.5:
            batch, batch_labels = batch.flip(3), torch.tensor([1, 0, 2, 3, 5, 4])[batch_labels]
        return nn.functional.cross_entropy(network(batch), batch_labels)

    optimize_network(network, compute_loss, TRAINING_STEPS, 3e-3)
    export_onnx(network, {"images": images[:1]}, ["scores"], path)


class Classifier:
    def __init__(self, path: Path) -> None:
        self._session = open_model(path)

    def classify_image(self, image: np.ndarray) -> str:
        return GESTURES[self._session.run(None, {"images": image[None]})[0].argmax()]
