"""`evaluate`."""

import json
from argparse import Namespace

from rfinput.api import evaluate_profile, plot_confusion
from rfinput.cli.common import load_selected_profile
from rfinput.cli.progress_display import show_progress
from rfinput.enrollment.evaluation import REJECTED_LABEL, ConfusionMatrix


@show_progress()
def handle_evaluate(options: Namespace) -> None:
    profile = load_selected_profile(options)
    confusion = evaluate_profile(profile, options.directory or None, config=options.config)
    if options.json:
        totals = {"takes": confusion.counts.total(), "right": confusion.correct_count}
        fields = {"made": confusion.gestures, "answers": confusion.predicted_labels, "matrix": confusion.matrix}
        print(json.dumps(fields | totals))
    else:
        _print_confusion_matrix(confusion)
    if options.plot:
        plot_confusion(confusion, options.plot, title=profile.name)


def _print_confusion_matrix(confusion: ConfusionMatrix) -> None:
    labels = [prediction or REJECTED_LABEL for prediction in confusion.predicted_labels]
    label_width = max(map(len, [*labels, "true"])) + 4
    print(
        f"{'    true':<{label_width}}"
        + "".join(f"{ordinal:>4}" for ordinal in range(1, len(labels)))
        + f" {REJECTED_LABEL}"
    )
    for ordinal, label in enumerate(labels[:-1], start=1):
        counts = confusion.matrix[ordinal - 1] if ordinal <= len(confusion.gestures) else []
        print(f"{ordinal:>3} {label:<{label_width - 4}}" + "".join(f"{count or '.':>4}" for count in counts))
    take_count = confusion.counts.total()
    correct_count = confusion.correct_count
    print(f"\n{correct_count} of {take_count} takes right and accepted ({100 * correct_count / take_count:.0f}%)")
    for actual, predicted, count in confusion.list_confusions()[:5]:
        print(f"{predicted} was ranked first for {count} takes of {actual}")
