import re

import numpy as np
import pytest

from rfinput_recognizers.handwriting.shape import COMMANDS, SHAPE_POINT_COUNT, VOCABULARIES
from training.handwriting import forms
from training.handwriting.examples import FORMS, simulate_pairs


def test_every_class_has_forms_with_valid_syntax():
    assert {name: tuple(table) for name, table in FORMS.items()} == VOCABULARIES
    assert set(forms.COMMANDS) == set(COMMANDS)
    for table in (forms.DIGITS, forms.LETTERS, forms.CAPITALS, forms.COMMANDS):
        for _, variants in table.values():
            for form in variants:
                assert re.fullmatch(r"(\d\d\.?|\|)( (\d\d\.?|\|))+", re.sub(r"[()]", "", form).replace("/", " ")), form
                assert not set("()/") & set(re.sub(r"\([^()]*\)", "", form)), form


def test_simulated_pairs_are_normalized_and_deterministic(data):
    labels, pairs = simulate_pairs("letters", seed=5, pair_count=50)
    assert pairs.shape == (len(labels), 2, SHAPE_POINT_COUNT, 2)
    assert np.abs(pairs).max(axis=(2, 3)) == pytest.approx(1)
    assert np.array_equal(pairs, simulate_pairs("letters", seed=5, pair_count=50)[1])
