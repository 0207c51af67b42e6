"""Trains the finger counter on subjects simulated with a mixture of physical models."""

import argparse
from functools import partial
from math import inf
from pathlib import Path

import numpy as np
import torch

from rfinput_recognizers.finger_count.model import MODEL_PATH
from training.uwb.examples import PHYSICAL_MODELS, TrainingExample, simulate_data_set, simulate_random_example
from training.uwb.fitting import save_model, train_network


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.uwb", description=__doc__)
    parser.add_argument(
        "--people",
        type=int,
        nargs=len(PHYSICAL_MODELS),
        default=[40_000] * len(PHYSICAL_MODELS),
        metavar=tuple(map(str.upper, PHYSICAL_MODELS)),
        help="number of subjects for each physical model; 0 leaves the model out",
    )
    parser.add_argument("--steps", type=int, default=22_000)
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=inf, help="shorten the schedule to fit this training time")
    parser.add_argument("--from", dest="initial_path", type=Path, help="an ONNX file to continue from")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--cache", type=Path, help="a directory that caches the simulated examples between runs")
    parser.add_argument("--workers", type=int, help="number of simulating processes; default: one per core")
    parser.add_argument(
        "--to", type=Path, default=MODEL_PATH, help="output ONNX file; the last layer is saved beside it"
    )
    options = parser.parse_args()
    if options.cache:
        options.cache.mkdir(parents=True, exist_ok=True)
    data_sets = [
        simulate_data_set(
            partial(simulate_random_example, model_name),
            subject_count,
            options.cache and options.cache / f"{model_name}-{subject_count}.npz",
            options.workers,
        )
        for model_name, subject_count in zip(PHYSICAL_MODELS, options.people, strict=True)
        if subject_count
    ]
    examples = TrainingExample(*map(np.concatenate, zip(*data_sets, strict=True)))
    with torch.device(options.device):
        network = train_network(
            examples,
            options.steps,
            batch_size=options.batch,
            max_duration_s=options.seconds,
            initial_path=options.initial_path,
        )
    save_model(network, examples, options.to)


if __name__ == "__main__":
    main()
