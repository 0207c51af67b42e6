"""Per-class accuracy checks. An overall accuracy can stay high while one class is never recognized."""

from collections import defaultdict
from collections.abc import Iterable

Results = Iterable[tuple[str, bool]]
"""For each take, its true class and whether it was recognized correctly."""


def assert_class_recall(results: Results, classes: Iterable[str], min_recall: float, **min_recalls: float) -> None:
    """Assert that every class in `classes` has takes, and a recall of at least `min_recall`.

    `min_recalls` overrides the minimum for single classes.
    """
    outcomes = defaultdict(list)
    for name, is_correct in results:
        outcomes[name].append(is_correct)
    assert outcomes.keys() == set(classes), f"the takes cover the classes {sorted(outcomes)}"
    failures = [
        f"{name!r} is {sum(correct)}/{len(correct)}, below {minimum}"
        for name, correct in outcomes.items()
        if sum(correct) / len(correct) < (minimum := min_recalls.get(name, min_recall))
    ]
    assert not failures, f"recall of {'; '.join(failures)}"


def count_correct(results: Results) -> int:
    return sum(is_correct for _, is_correct in results)
