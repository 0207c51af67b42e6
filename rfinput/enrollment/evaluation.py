"""Measures the classification accuracy of a profile's gestures."""

from collections import Counter
from dataclasses import dataclass, field

from rfinput.events import Ranking
from rfinput.io.example_store import BACKGROUND, Examples
from rfinput.pipeline.counter_examples import CounterExamples
from rfinput.pipeline.factory import PipelineFactory
from rfinput.pipeline.ranking import rank_samples, rank_take
from rfinput.pipeline.training import fit_recognizers, observe_examples
from rfinput.progress import track_items

MAX_FOLDS = 5
REJECTED_LABEL = "(none)"


@dataclass
class ConfusionMatrix:
    gestures: list[str]
    counts: Counter[tuple[str, str | None]] = field(default_factory=Counter)
    """By actual and accepted gesture; the latter is None for a rejection."""
    top_rank_counts: Counter[tuple[str, str]] = field(default_factory=Counter)

    def add_ranking(self, actual: str, ranking: Ranking) -> None:
        predicted = ranking.candidates[0].gesture if ranking.candidates else None
        self.counts[actual, predicted if ranking.accepted else None] += 1
        if predicted:
            self.top_rank_counts[actual, predicted] += 1

    @property
    def predicted_labels(self) -> list[str | None]:
        """The column labels: the actual gestures, any other predicted gestures, and None for rejection."""
        other_labels = sorted({predicted for _, predicted in self.counts if predicted} - set(self.gestures))
        return [*self.gestures, *other_labels, None]

    @property
    def matrix(self) -> list[list[int]]:
        labels = self.predicted_labels
        return [[self.counts[actual, predicted] for predicted in labels] for actual in self.gestures]

    @property
    def correct_count(self) -> int:
        return sum(self.counts[gesture, gesture] for gesture in self.gestures)

    @property
    def accuracy(self) -> float:
        """The fraction of the takes that were both right and accepted."""
        return self.correct_count / max(self.counts.total(), 1)

    def list_confusions(self) -> list[tuple[str, str, int]]:
        """Return (actual gesture, top-ranked gesture, count) for each misclassification, the most frequent first."""
        return [
            (actual, predicted, count)
            for (actual, predicted), count in self.top_rank_counts.most_common()
            if actual != predicted
        ]


def cross_validate(factory: PipelineFactory, fold_count: int = MAX_FOLDS) -> ConfusionMatrix:
    """Rank each take with recognizers that were fitted without it. Gestures with a single take are not tested."""
    takes = observe_examples(factory)
    testable_takes = {name: group for name, group in takes.items() if name != BACKGROUND and len(group) > 1}
    confusion = ConfusionMatrix(list(testable_takes))
    fold_count = min(fold_count, max(map(len, testable_takes.values()), default=0))
    scan_cache: dict[int, CounterExamples] = {}
    for fold in track_items(range(fold_count), "cross-validating"):
        training_takes = {
            name: [take for index, take in enumerate(group) if index % fold_count != fold]
            for name, group in testable_takes.items()
        }
        recognizers = fit_recognizers(factory, {**takes, **training_takes}, scan_cache=scan_cache)
        for name, group in testable_takes.items():
            for take in group[fold::fold_count]:
                confusion.add_ranking(name, rank_take(recognizers, take))
    return confusion


def evaluate_examples(factory: PipelineFactory, examples: Examples) -> ConfusionMatrix:
    """Rank the held-out `examples` with recognizers that are fitted to the enrolled takes."""
    confusion = ConfusionMatrix([name for name in examples.takes if name != BACKGROUND])
    recognizers = fit_recognizers(factory)
    labelled_takes = [(name, take) for name in confusion.gestures for take in examples.takes[name]]
    for name, take in track_items(labelled_takes, "ranking takes"):
        confusion.add_ranking(name, rank_samples(recognizers, take))
    return confusion
