"""Adapts the model's class probabilities to a user's examples."""

from collections.abc import Sequence

import numpy as np

from rfinput.samples import Floats
from rfinput_recognizers.handwriting.model import Prediction

# An exemplar's weight is exp((cosine similarity - UNIT_WEIGHT_SIMILARITY) / SIMILARITY_TEMPERATURE), and the model's
# weight is 1. Both values were tuned on the development writers.
UNIT_WEIGHT_SIMILARITY = 0.65
SIMILARITY_TEMPERATURE = 0.05


class ExemplarAdapter:
    def __init__(self, examples: Sequence[tuple[int, Prediction]]) -> None:
        """Each example is a class index and the model's prediction for a take of that class."""
        self._class_indices = np.array([class_index for class_index, _ in examples], dtype=np.int64)
        self._embeddings = np.array([prediction.embedding for _, prediction in examples])

    def adapt_probabilities(self, prediction: Prediction) -> tuple[Floats, bool]:
        """Blend `prediction.probabilities` with weights from the cosine similarity to each class's nearest exemplar.

        Return the class probabilities, and whether the exemplar weights sum to more than the model's weight of 1.
        """
        if not len(self._class_indices):
            return prediction.probabilities, False
        weights = np.zeros_like(prediction.probabilities)
        similarity = self._embeddings @ prediction.embedding
        np.maximum.at(
            weights, self._class_indices, np.exp((similarity - UNIT_WEIGHT_SIMILARITY) / SIMILARITY_TEMPERATURE)
        )
        return (prediction.probabilities + weights) / (1 + weights.sum()), bool(weights.sum() > 1)
