"""Runs the detector's LSTMs one frame at a time. That is four matrix products, so NumPy needs no other runtime.

Networks that were trained on generated hands make different errors on real ones, so several are averaged. The first
axis of every array selects the network.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from rfinput.errors import ProfileError
from rfinput_recognizers.detector.classes import CLASSES, NO_GESTURE
from rfinput_recognizers.detector.features import FEATURE_COUNT, Array
from rfinput_recognizers.inference import MODELS_DIRECTORY, compute_softmax

BUILTIN_WEIGHTS = MODELS_DIRECTORY / "detector.npz"
# After the class logits come the times since the gesture's start and since its end, in seconds.
OUTPUT_COUNT = len(CLASSES) + 2
Layer = tuple[Array, Array]


class FrameOutput(NamedTuple):
    probabilities: list[float]
    """For each of `CLASSES`, that it has just been made."""
    start_t: float
    end_t: float


def load_layers(path: Path) -> list[Layer]:
    """Return the weight and bias of the input layer, of each LSTM layer, and of the output layer."""
    try:
        with np.load(path) as arrays:
            layers = [
                (arrays[f"weight{index}"].astype(np.float32), arrays[f"bias{index}"].astype(np.float32))
                for index in range(len(arrays) // 2)
            ]
        if layers[0][0].shape[2] != FEATURE_COUNT:
            raise ValueError(f"it has {layers[0][0].shape[2]} inputs, not {FEATURE_COUNT}")
        if (count := Network(layers).step(np.zeros(FEATURE_COUNT, np.float32)).shape[1]) != OUTPUT_COUNT:
            raise ValueError(f"it has {count} outputs, not {OUTPUT_COUNT}")
    except (BadZipFile, EOFError, LookupError, OSError, TypeError, ValueError) as error:
        raise ProfileError(f"{path} is not a model from `python -m training.motions`: {error}") from error
    return layers


@cache
def load_builtin_layers() -> list[Layer]:
    return load_layers(BUILTIN_WEIGHTS)


class Network:
    def __init__(self, layers: list[Layer]) -> None:
        self._input, *self._recurrent, self._output = layers
        self.reset()

    def reset(self) -> None:
        self._hidden = [np.zeros((len(bias), bias.shape[1] // 4), np.float32) for _, bias in self._recurrent]
        self._cells = [hidden.copy() for hidden in self._hidden]

    def step(self, features: Array) -> Array:
        """Return the outputs of each network."""
        values = np.maximum(self._input[0] @ features + self._input[1], 0)
        for index, (weight, bias) in enumerate(self._recurrent):
            # The three gates are stored halved, since sigmoid(x) = (1 + tanh(x / 2)) / 2: one tanh serves all rows.
            inputs = np.concatenate((values, self._hidden[index]), axis=1)
            activations = np.tanh((weight @ inputs[..., None])[..., 0] + bias)
            activations = activations.reshape(len(bias), 4, -1).swapaxes(0, 1)
            input_gate, forget_gate, output_gate = 0.5 + 0.5 * activations[:3]
            self._cells[index] = cell = forget_gate * self._cells[index] + input_gate * activations[3]
            self._hidden[index] = values = output_gate * np.tanh(cell)
        outputs: Array = np.matvec(self._output[0], values) + self._output[1]
        return outputs


def average_outputs(outputs: Array) -> tuple[list[float], list[float]]:
    """Return the probabilities and the two times. A network's times count as much as it sees a gesture."""
    probabilities = compute_softmax(outputs[:, : len(CLASSES)])
    # The margin above 1 keeps the sum positive when no network sees a gesture.
    weights = 1.001 - probabilities[:, CLASSES.index(NO_GESTURE)]
    times_s = weights @ outputs[:, len(CLASSES) :] / weights.sum()
    return (probabilities.sum(0) / len(outputs)).tolist(), times_s.tolist()
