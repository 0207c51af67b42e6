"""A small network over windows, fitted with NumPy: one layer shared by all steps, and two over the whole window."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from numpy.random import Generator

from rfinput_recognizers.enrolled.augmentation import Indices, WindowGenerator
from rfinput_recognizers.enrolled.hand_takes import Array, HandTake
from rfinput_recognizers.enrolled.windows import STEP_COUNT, compute_features

STEP_UNIT_COUNT, WINDOW_UNIT_COUNT = 24, 96
# Networks fitted to the same few takes make different errors, which their mean lacks.
NETWORK_COUNT = 3
WINDOW_COUNT, CHUNK_SIZE = 24_000, 2000
BATCH_SIZE, TRAINING_STEP_COUNT, WARM_UP_STEP_COUNT = 128, 1000, 30
LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 3e-3, 0.05, 0.2
# Fewer gestures than this need fewer windows and steps. The background needs as many as a few gestures.
FULL_BUDGET_GESTURE_COUNT, BACKGROUND_WEIGHT = 10, 4
Parameters = list[Array]
"""The three layers' weights and then their biases. For prediction, each has a leading axis of networks."""


def run_layers(parameters: Parameters, features: Array, mask: Array | float = 1.0) -> tuple[Array, Array, Array]:
    """Return the activations of both hidden layers, and the probabilities."""
    first, second, third, first_bias, second_bias, third_bias = parameters
    steps = np.maximum(features.reshape(-1, features.shape[-1]) @ first + first_bias, 0)
    steps = steps.reshape(*first.shape[:-2], len(features), -1) * mask
    hidden = np.maximum(steps @ second + second_bias, 0)
    logits = hidden @ third + third_bias
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return steps, hidden, odds / odds.sum(axis=-1, keepdims=True)


def predict_probabilities(parameters: Parameters, windows: Array) -> Array:
    return np.asarray(run_layers(parameters, compute_features(windows))[2].mean(axis=0))


def fit_classifier(gestures: Sequence[Sequence[HandTake]], background: Sequence[Array]) -> Parameters:
    random = np.random.default_rng(0)
    generator = WindowGenerator(gestures, background, random)
    budget_fraction = min((len(gestures) + BACKGROUND_WEIGHT) / (FULL_BUDGET_GESTURE_COUNT + BACKGROUND_WEIGHT), 1)
    chunks = (generator.generate_windows(CHUNK_SIZE) for _ in range(ceil(budget_fraction * WINDOW_COUNT / CHUNK_SIZE)))
    features, labels = zip(*((compute_features(windows), labels) for windows, labels in chunks), strict=True)
    dataset = np.concatenate(features), np.concatenate(labels)
    step_count = round(budget_fraction * TRAINING_STEP_COUNT)
    networks = [_fit_network(*dataset, len(gestures) + 1, step_count, random) for _ in range(NETWORK_COUNT)]
    return [np.stack(arrays) for arrays in zip(*networks, strict=True)]


def _fit_network(features: Array, labels: Indices, class_count: int, step_count: int, random: Generator) -> Parameters:
    """Minimise the cross entropy by AdamW."""
    shapes = [
        (features.shape[-1], STEP_UNIT_COUNT),
        (STEP_COUNT * STEP_UNIT_COUNT, WINDOW_UNIT_COUNT),
        (WINDOW_UNIT_COUNT, class_count),
    ]
    parameters: Parameters = [random.standard_normal(shape, np.float32) / shape[0] ** 0.5 for shape in shapes]
    parameters += [np.zeros((1, unit_count), np.float32) for _, unit_count in shapes]
    means, variances = ([np.zeros_like(array) for array in parameters] for _ in range(2))
    for step in range(step_count):
        rows = random.integers(len(features), size=BATCH_SIZE)
        mask = (random.random((BATCH_SIZE, shapes[1][0]), np.float32) > DROPOUT) / np.float32(1 - DROPOUT)
        gradients = compute_gradients(parameters, features[rows], labels[rows], mask)
        rate = LEARNING_RATE * min((step + 1) / WARM_UP_STEP_COUNT, 1 - step / step_count)
        for array, mean, variance, gradient in zip(parameters, means, variances, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            variance += 0.01 * (gradient * gradient + 1e-14 - variance)
            array -= rate * (mean / np.sqrt(variance) + WEIGHT_DECAY * array)
    return parameters


def compute_gradients(parameters: Parameters, features: Array, labels: Indices, mask: Array) -> Parameters:
    steps, hidden, output_errors = run_layers(parameters, features, mask)
    output_errors[np.arange(len(labels)), labels] -= 1
    output_errors /= len(labels)
    hidden_errors = output_errors @ parameters[2].T * (hidden > 0)
    step_errors = (hidden_errors @ parameters[1].T * (steps > 0) * mask).reshape(-1, parameters[0].shape[1])
    inputs, errors = (
        (features.reshape(len(step_errors), -1), steps, hidden),
        (step_errors, hidden_errors, output_errors),
    )
    weight_gradients = [values.T @ error for values, error in zip(inputs, errors, strict=True)]
    return weight_gradients + [error.sum(axis=0, keepdims=True) for error in errors]
