"""Randomised takes of three polyline gestures, for enrollment tests."""

import numpy as np

from tests.support.synthetic_hand import SyntheticHand

SHAPES = {
    "zed": (0.2, -0.2j, 0.2 - 0.2j),
    "vee": (0.1 - 0.2j, 0.2),
    "box": (0.2, 0.2 + 0.2j, 0.2j, 0),
}


def draw_shape(hand, shape, seed):
    rng = np.random.default_rng(seed)
    corners = np.array(SHAPES[shape]) * rng.uniform(0.85, 1.15) + rng.normal(0, 0.008, len(SHAPES[shape]))
    return hand.add_polyline(*corners, duration_s=rng.uniform(1, 1.4))


def create_take(shape, seed):
    return draw_shape(SyntheticHand(seed=seed), shape, seed)


def write_takes(directory, seeds=range(3), **shapes):
    """Write `directory/GESTURE/SEED.csv`. `shapes` maps gesture names to keys of `SHAPES`, and defaults to all."""
    for gesture, shape in (shapes or {shape: shape for shape in SHAPES}).items():
        for seed in seeds:
            create_take(shape, seed).save_csv(directory / gesture / f"{seed}.csv")
    return directory
