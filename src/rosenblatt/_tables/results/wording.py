"""A model's results in words, for `train` and `evaluate`."""

from collections.abc import Iterator
from typing import Any

from ..._base.document import Block, Summary, Table
from ..._base.text import Option, counted, quoted, spells_flags
from ..saving.saved import Saved
from .evaluation import Evaluation, Results

WIDEST = 30  # labels in a printed confusion matrix
_METRIC_NAMES = {
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "macro F1",
    "auc": "AUC",
    "log_loss": "log loss",
    "micro_f1": "Micro F1",
    "coverage": "confident on",
    "confident_accuracy": "accuracy there",
}


def evaluation_summary(result: Results) -> Summary:
    """All that `evaluate` gives of a table's model."""

    def blocks() -> Iterator[Block]:
        yield from result_lines("", result)
        has_one_label = isinstance(result, Evaluation)
        yield from class_table(result.per_class(), "class" if has_one_label else "label", "rows")
        if isinstance(result, Evaluation):
            yield from confusion_table(result)

    return Summary(result.figures, blocks)


def result_lines(title: str, result: Results, is_main: bool = True) -> Iterator[Block]:
    """The accuracy and, for a main result, the other metrics.

    `title` says which rows these are, if they need a name.
    """
    metrics = result.metrics()
    measure, guess = "accuracy", "largest class"
    if metrics.pop("precision_at_1", None) is not None:
        measure, guess = "precision at 1", "commonest label"
    heading = f"{title} {measure}" if title else measure.capitalize()
    yield (
        f"{heading}: {result.top_accuracy:.4f} on "
        f"{counted(result.rows, 'row')} (always guessing the {guess}: {result.baseline:.4f})."
    )
    if result.seen_share:
        yield (
            f"  About {round(result.seen_share, 1):.0%} of these are its training rows, so it will "
            "do worse on new ones."
        )
    if not is_main:
        return
    names = _METRIC_NAMES.copy()
    if positive := getattr(result, "positive_label", None):
        names["average_precision"] = f"average precision for {quoted(positive)}"
    figures = [f"{names[key]} {value:.4f}" for key, value in metrics.items() if value is not None]
    yield (f"  {', '.join(figures)}.")
    if warning := result.warning():
        yield (f"  {warning}")


def decisions_of(saved: Saved) -> list[str]:
    """Sentences on a model's threshold and its score's direction, where those were asked for."""
    encoding = saved.encoding
    calibration = saved.model.calibration
    if not (encoding and saved.model.is_binary):
        return []
    options = encoding.options
    first, second = map(quoted, encoding.labels)
    lines = []
    if calibration and options.threshold is not None:
        # A threshold that is given as a goal, not a number, is for the rarer class by default.
        is_by_default = options.positive is None and isinstance(options.threshold, str)
        has_positive_class = is_by_default or options.positive is not None
        if encoding.positive_place() == 0 and has_positive_class:
            label, least = first, 1 - calibration.threshold
        else:
            label, least = second, calibration.threshold
        why = f", the rarer class ({Option('positive')})," if is_by_default else ""
        lines.append(f"It predicts {label}{why} from a probability of {least:.4g}.")
    if len(options.increasing) or len(options.decreasing):
        lines.append(f"The score that is monotone speaks for {second}, and against {first}.")
    return lines


def class_table(lines: list[dict[str, Any]], name: str, unit: str) -> Iterator[Block]:
    """A table of each class's figures. `name` and `unit` head its first two columns."""
    table = [[name, unit, "precision", "recall", "f1"]]
    for line in lines:
        label, rows, *shares = line.values()
        cells = ["-" if share is None else f"{share:.4f}" for share in shares]
        table.append([label, f"{rows:,}", *cells])
    yield ("")
    yield Table(table)


def confusion_table(result: Evaluation) -> Iterator[Block]:
    yield ("")
    if len(result.labels) > WIDEST:
        where = "--json" if spells_flags() else "to_dict()"
        yield f"The confusion matrix is too wide to print; {where} has it."
        return
    lines = zip(result.labels, result.confusion(), strict=True)
    yield Table([["true \\ predicted", *result.labels], *([label, *row] for label, row in lines)])
