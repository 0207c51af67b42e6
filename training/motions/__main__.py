"""python -m training.motions [--radar all|training|none] [--steps N] [--from FILE] [--to FILE]"""

import argparse
from itertools import batched
from pathlib import Path

import numpy as np

from rfinput_recognizers.detector.network import BUILTIN_WEIGHTS
from training.motions.fitting import LEARNING_RATE, fit_networks
from training.motions.network import DetectorNetwork, load_networks, save_networks
from training.motions.pools import TrainingData
from training.motions.real import iterate_written_paths, load_radar_background, load_radar_takes

NETWORK_COUNT = 3
REPORT_STEPS = 100
# Neighbouring characters are alike, so a sample of them is enough.
WRITTEN_PATH_STRIDE = 6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    radar_help = "non-test radar takes to train on: `training` for tuning, `none` to test on an unseen subject"
    parser.add_argument("--radar", choices=["all", "training", "none"], default="training", help=radar_help)
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--learning-rate", type=float, default=LEARNING_RATE)
    parser.add_argument("--from", type=Path, dest="initial_weights", help="continue from these weights")
    parser.add_argument("--to", type=Path, default=BUILTIN_WEIGHTS)
    options = parser.parse_args()
    takes = [] if options.radar == "none" else load_radar_takes(with_development=options.radar == "all")
    data = TrainingData(takes, load_radar_background(), list(iterate_written_paths())[::WRITTEN_PATH_STRIDE])
    if options.initial_weights:
        networks = load_networks(options.initial_weights)
    else:
        networks = [DetectorNetwork() for _ in range(NETWORK_COUNT)]
    step = 0
    for losses in batched(
        fit_networks(networks, data, options.steps, options.learning_rate), REPORT_STEPS, strict=False
    ):
        step += len(losses)
        print(f"step {step}: losses {np.mean(losses, axis=0).round(4)}", flush=True)
    save_networks(networks, options.to)


if __name__ == "__main__":
    main()
