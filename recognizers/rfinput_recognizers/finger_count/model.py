"""The network and its output layer, which can be refitted to one user."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rfinput.samples import Floats
from rfinput_recognizers.finger_count.classes import NO_COUNT_CLASSES
from rfinput_recognizers.finger_count.image import Image
from rfinput_recognizers.inference import MODELS_DIRECTORY, compute_softmax, open_model

MODEL_PATH = MODELS_DIRECTORY / "finger_count.onnx"
# The network's rising probability for a row depends on this many later rows.
LOOKAHEAD_ROWS = 6
# The weight of the simulated exemplars of a count that has user examples. They only prevent forgetting.
RETRAINED_CLASS_WEIGHT = 0.1
# The penalty on changes to the trained weights. A take's images overlap, so they are not independent evidence.
L2_PENALTY = 0.01


class NetworkOutput(NamedTuple):
    embedding: Floats
    """The embedding of the image's last row."""
    rising_probabilities: Floats
    """For each row but the last `LOOKAHEAD_ROWS`, the probability that a finger is rising."""


class Network:
    def __init__(self, path: Path) -> None:
        self._session = open_model(path)

    def evaluate_image(self, image: Image) -> NetworkOutput:
        return NetworkOutput(
            *(output[0].astype(np.float64) for output in self._session.run(None, {"image": image[None]}))
        )


@dataclass(frozen=True, eq=False)
class OutputLayer:
    weights: Floats
    """A column for each class; the last row is the bias."""
    exemplars: Floats
    """The embeddings of a subset of the training examples."""
    label_mask: NDArray[np.bool_]
    """For each exemplar and each class, whether the class is a correct label."""

    def predict_probabilities(self, embedding: Floats) -> Floats:
        return compute_softmax(embedding @ self.weights[:-1] + self.weights[-1])

    def compute_novelty_distance(self, embedding: Floats, class_index: int) -> float:
        """Return the RMS distance to the nearest exemplar of `class_index`, in standard deviations of the embedding."""
        return float(
            np.sqrt(np.square(self.exemplars[self.label_mask[:, class_index]] - embedding).mean(1).min(initial=np.inf))
        )

    def fit_examples(self, embeddings: Floats, label_mask: NDArray[np.bool_]) -> OutputLayer:
        """Fit a new layer to `embeddings` and the exemplars by logistic regression, regularized toward this one."""
        from scipy.optimize import minimize

        is_retrained = np.array(label_mask.any(0))
        is_retrained[NO_COUNT_CLASSES] = False
        old_weights, new_weights = _compute_balanced_weights(self.label_mask), _compute_balanced_weights(label_mask)
        old_weights[self.label_mask @ is_retrained] *= RETRAINED_CLASS_WEIGHT
        # The exemplars' targets are the current predictions, so the exemplars alone would not change the weights.
        soft_targets = self.predict_probabilities(self.exemplars)
        exemplars = np.vstack([self.exemplars, embeddings])
        inputs = np.column_stack([exemplars, np.ones(len(exemplars))])
        sample_weights = np.append(old_weights, new_weights)[:, None]

        def compute_loss_and_gradient(flat_change: Floats) -> tuple[float, Floats]:
            change = flat_change.reshape(self.weights.shape)
            probabilities = compute_softmax(inputs @ (self.weights + change)) + 1e-30
            label_probabilities = probabilities[len(old_weights) :] * label_mask
            label_totals = label_probabilities.sum(1)
            exemplar_loss = -old_weights @ np.vecdot(soft_targets, np.log(probabilities[: len(old_weights)]))
            loss = exemplar_loss - new_weights @ np.log(label_totals)
            targets = np.vstack([soft_targets, label_probabilities / label_totals[:, None]])
            gradient = inputs.T @ (sample_weights * (probabilities - targets))
            return float(loss + L2_PENALTY * flat_change @ flat_change), (gradient + 2 * L2_PENALTY * change).ravel()

        solution = minimize(
            compute_loss_and_gradient, np.zeros(self.weights.size), jac=True, method="L-BFGS-B", tol=1e-5
        )
        return OutputLayer(
            self.weights + solution.x.reshape(self.weights.shape), exemplars, np.vstack([self.label_mask, label_mask])
        )


@cache
def load_model(path: Path) -> tuple[Network, OutputLayer]:
    with np.load(path.with_suffix(".npz")) as arrays:
        layer = OutputLayer(arrays["weights"].astype(np.float64), arrays["known"].astype(np.float64), arrays["right"])
    return Network(path), layer


def _compute_balanced_weights(label_mask: NDArray[np.bool_]) -> Floats:
    """Return sample weights that sum to 1 within each group of examples with the same labels."""
    _, group_indices, group_sizes = np.unique(label_mask, axis=0, return_inverse=True, return_counts=True)
    return np.asarray(1 / group_sizes[group_indices.ravel()])
