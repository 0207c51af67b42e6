"""The network's classes for the last row of an image. A class index is a column of the output layer."""

import numpy as np

from rfinput.samples import Floats

COUNTS = ("one_finger", "two_fingers", "three_fingers", "four_fingers", "five_fingers")
SEQUENTIAL_CLASSES = [0, 1, 2, 3, 4]
"""The class index of each count whose fingers were just raised one after another."""
SIMULTANEOUS_CLASSES = [0, 5, 6, 7, 8]
"""The class index of each count whose fingers were just raised together. One finger has one class for both."""
FOLDED_CLASS, ABSENT_CLASS, OTHER_CLASS = 9, 10, 11
"""The fingers were just folded; the hand is absent, arriving or leaving; anything else."""
NO_COUNT_CLASSES = [FOLDED_CLASS, ABSENT_CLASS, OTHER_CLASS]
CLASS_COUNT = 12


def compute_count_probabilities(probabilities: Floats) -> Floats:
    """Return the probability of each count, summed over its sequential and its simultaneous class."""
    return np.append(probabilities[0], probabilities[SEQUENTIAL_CLASSES[1:]] + probabilities[SIMULTANEOUS_CLASSES[1:]])
