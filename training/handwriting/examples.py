"""The training set: pairs of takes, in each of which one simulated subject writes the same class twice."""

from collections import defaultdict
from functools import cache
from multiprocessing import Pool

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rfinput.samples import Floats
from rfinput_recognizers.handwriting.shape import COMMANDS, JUNK, VOCABULARIES, Shape, extract_shape, list_classes
from training.handwriting import forms
from training.handwriting.negatives import generate_negative
from training.handwriting.writer import (
    add_hooks,
    add_transition,
    distort_path,
    render_form,
    rotate_path,
    simulate_sensor,
)
from training.people import load_subjects

FORMS = {"digits": forms.DIGITS, "letters": forms.LETTERS}
PEN_DATA_SETS = {"digits": "pendigits", "letters": "omniglot"}
# There are 11,000 pen digits and only 520 pen letters.
PEN_FRACTION = {"digits": 0.5, "letters": 0.15}
REVERSED_FRACTION = {"digits": 0.08, "letters": 0.03}
CAPITAL_FRACTION = 0.06
NEGATIVE_FRACTION = 0.16
COMMAND_FRACTION = 0.05
PAIRS_PER_JOB = 1000


@cache
def load_pen_traces(vocabulary: str) -> dict[str, list[Floats]]:
    traces = defaultdict(list)
    for subject in load_subjects(PEN_DATA_SETS[vocabulary]):
        for segment in subject.segments:
            traces[segment.label].append(np.array([frame.contacts[0][1:3] for frame in subject.get_take(segment)]))
    return traces


def generate_character_path(table: forms.Forms, name: str, random: Generator, noise_scale: float = 1.0) -> Floats:
    width, variants = table[name]
    return render_form(variants[random.integers(len(variants))], width, random, noise_scale)


def _draw_character_path(vocabulary: str, name: str, random: Generator) -> Floats:
    selector = random.random()
    if selector < PEN_FRACTION[vocabulary]:
        traces = load_pen_traces(vocabulary)[name]
        path = traces[random.integers(len(traces))]
    else:
        is_capital = name in forms.CAPITALS and selector > 1 - CAPITAL_FRACTION
        path = generate_character_path(forms.CAPITALS if is_capital else FORMS[vocabulary], name, random)
    path = distort_path(path, random, random.uniform(0.5, 1.3))
    return path[::-1] if random.random() < REVERSED_FRACTION[vocabulary] else path


def _draw_prototype(vocabulary: str, random: Generator) -> tuple[str, Floats]:
    selector = random.random()
    if selector < NEGATIVE_FRACTION:
        return JUNK, generate_negative(random)
    if selector < NEGATIVE_FRACTION + COMMAND_FRACTION:
        name = random.choice(list(COMMANDS))
        return name, rotate_path(generate_character_path(forms.COMMANDS, name, random, 0.7), random.normal(0, 0.08))
    name = random.choice(VOCABULARIES[vocabulary])
    return name, _draw_character_path(vocabulary, name, random)


def _simulate_take(name: str, prototype: Floats, random: Generator) -> Shape:
    path = add_hooks(distort_path(prototype, random, 0.6), random)
    if name != JUNK:
        # Commands are larger than characters, so their transitions are proportionally shorter.
        path = add_transition(path * (1.8 if name in COMMANDS else 1), random)
    return extract_shape(*simulate_sensor(path, random))


def simulate_pairs(
    vocabulary: str, seed: int, pair_count: int = PAIRS_PER_JOB
) -> tuple[list[int], NDArray[np.float16]]:
    random = np.random.default_rng(seed)
    prototypes = [_draw_prototype(vocabulary, random) for _ in range(pair_count)]
    shapes = [[_simulate_take(name, prototype, random) for _ in range(2)] for name, prototype in prototypes]
    return [list_classes(vocabulary).index(name) for name, _ in prototypes], np.array(shapes, dtype=np.float16)


def build_training_pairs(vocabulary: str, pair_count: int) -> tuple[NDArray[np.int64], NDArray[np.float16]]:
    """Return each pair's class index and its two shapes. The result does not depend on the number of cores."""
    # Load the traces before starting the pool, so that missing data is reported once and not by every worker.
    if set(load_pen_traces(vocabulary)) != set(VOCABULARIES[vocabulary]):
        raise SystemExit(f"people/{PEN_DATA_SETS[vocabulary]} is missing or incomplete")
    with Pool() as pool:
        results = pool.starmap(
            simulate_pairs, [(vocabulary, seed) for seed in range(-(-pair_count // PAIRS_PER_JOB))], chunksize=1
        )
    labels, shapes = zip(*results, strict=True)
    return np.concatenate(labels), np.concatenate(shapes)
