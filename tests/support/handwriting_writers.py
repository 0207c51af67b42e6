"""Loads real writers' characters as strokes, split into development and held-out writers."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from rfinput_recognizers.dsp.segmentation import Stroke
from training.people import RecordedSubject, load_subjects

Writer = Mapping[str, Sequence[Stroke]]

# Every fourth writer, from the first, is in the development set. The others are held out for evaluation.
DEVELOPMENT_STRIDE = 4


def select_split[Item](items: Sequence[Item], development: bool) -> list[Item]:
    return [item for index, item in enumerate(items) if (index % DEVELOPMENT_STRIDE == 0) == development]


def load_writers(data_set: str, is_selected: Callable[[str], bool], development: bool) -> list[Writer]:
    def load_strokes(person: RecordedSubject) -> Writer:
        rows = {
            label.lower(): [
                np.array([(frame.t, *frame.contacts[0][1:]) for frame in person.get_take(segment)]) for segment in takes
            ]
            for label, takes in person.group_by_label().items()
            if is_selected(label)
        }
        return {label: [Stroke(take[:, 0], take[:, 1:]) for take in takes] for label, takes in rows.items()}

    return [load_strokes(person) for person in select_split(load_subjects(data_set), development)]
