"""Trains the model for a sheet of tags. All training data is synthetic; no recordings are used."""

import argparse
import sys
from math import inf
from pathlib import Path
from random import Random

import numpy as np
import torch

from rfinput_backends.simulators.rfid.array_scene import Sheet
from rfinput_recognizers.channels.tag_array import HAND_MODEL_FILE
from rfinput_recognizers.front_ends.tag_array.patch import PATCH_SIZE
from rfinput_recognizers.inference import MODELS_DIRECTORY
from training.onnx_export import export_onnx
from training.onnx_import import import_onnx
from training.tag_array import fitting, networks
from training.tag_array.augmentation import Sessions
from training.tag_array.sessions import SCENE_TYPES, simulate_sessions

SHEET_FRACTIONS = {Sheet(): 0.85, Sheet(4, 5): 0.06, Sheet(3, 4): 0.02, Sheet(7, 9): 0.07}
# The random field spans many laws of reflection, so it needs the most data.
SEQUENCE_COUNTS = {"dipoles": 200, "reflectors": 200, "random-field": 1500}
FINE_TUNING_RATE_SCALE = 0.6


def load_sessions(scene_name: str, cache_directory: Path | None) -> dict[str, np.ndarray]:
    """Return an array for each field of `Session`, from `cache_directory` if it has them."""
    cache_path = cache_directory and cache_directory / f"{scene_name}.npz"
    if cache_path and cache_path.exists():
        return dict(np.load(cache_path))
    first_seed, sequence_count = 100_000 * list(SCENE_TYPES).index(scene_name), SEQUENCE_COUNTS[scene_name]
    sheets = Random(0).choices(list(SHEET_FRACTIONS), list(SHEET_FRACTIONS.values()), k=sequence_count)
    sessions = [
        session
        for seed, sheet in enumerate(sheets, first_seed)
        for session in simulate_sessions(sheet, seed, scene_name)
    ]
    arrays = {field: np.array([getattr(session, field) for session in sessions]) for field in Sessions._fields}
    if cache_path:
        np.savez(cache_path, **arrays)
    return arrays


def export_model(model: networks.HandStep, path: Path) -> None:
    inputs = {
        "patch": torch.zeros(1, PATCH_SIZE),
        "centre": torch.zeros(1, 2),
        "state": torch.zeros(networks.STATE_SIZE),
    }
    export_onnx(model, inputs, ["hand", "next"], path)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.tag_array", description=__doc__)
    parser.add_argument("--steps", type=int, nargs=2, default=(6000, 2000), help="training steps per network")
    parser.add_argument("--batch", type=int, nargs=2, default=(1024, 40), help="batch size per network")
    parser.add_argument("--seconds", type=float, nargs=2, default=[inf] * 2, help="maximum training time per network")
    parser.add_argument("--leave-out", nargs="+", choices=SCENE_TYPES, default=(), help="scene models to exclude")
    parser.add_argument("--cache", type=Path, help="a directory that caches the simulated sessions between runs")
    parser.add_argument("--from", dest="initial_directory", type=Path, help="the directory of a model to continue from")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--to", type=Path, default=MODELS_DIRECTORY, help="output directory (default: the package's)")
    options = parser.parse_args()
    for directory in filter(None, (options.cache, options.to)):
        directory.mkdir(parents=True, exist_ok=True)
    groups = [load_sessions(name, options.cache) for name in SCENE_TYPES if name not in options.leave_out]
    sessions = Sessions(
        *(
            torch.from_numpy(np.concatenate([group.pop(field) for group in groups])).to(options.device)
            for field in Sessions._fields
        )
    )
    print("training on", len(sessions.hand), "sessions", file=sys.stderr)
    rate_scale = FINE_TUNING_RATE_SCALE if options.initial_directory else 1.0
    schedules = [
        fitting.Schedule(*row, rate_scale) for row in zip(options.steps, options.batch, options.seconds, strict=True)
    ]
    torch.manual_seed(0)
    with torch.device(options.device):
        model = networks.HandStep()
        if options.initial_directory:
            import_onnx(model, export_model, options.initial_directory / HAND_MODEL_FILE)
        fitting.fit_patch_encoder(model.encoder, sessions, schedules[0])
        fitting.fit_hand_tracker(model.tracker, fitting.encode_sessions(model.encoder, sessions), schedules[1])
    export_model(model.cpu(), options.to / HAND_MODEL_FILE)


if __name__ == "__main__":
    main()
