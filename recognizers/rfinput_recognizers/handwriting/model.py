"""Runs a handwriting model."""

from typing import NamedTuple

import numpy as np

from rfinput.samples import Floats
from rfinput_recognizers.handwriting.shape import Shape
from rfinput_recognizers.inference import MODELS_DIRECTORY, open_model


class Prediction(NamedTuple):
    probabilities: Floats
    """The probability of each class in `list_classes(vocabulary)`; they sum to 1."""
    embedding: Floats
    """A unit vector that is similar for two takes of the same character by the same writer."""


class Model:
    def __init__(self, vocabulary: str) -> None:
        path = MODELS_DIRECTORY / f"{vocabulary}.onnx"
        self._session = open_model(path)

    def classify_shape(self, shape: Shape) -> Prediction:
        probabilities, embedding = self._session.run(None, {"shape": shape[None]})
        return Prediction(probabilities[0].astype(np.float64), embedding[0].astype(np.float64))
