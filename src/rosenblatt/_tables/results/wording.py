"""A model's results in words, for `train` and `evaluate`."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..._base.document import Block, PrintedTable, Summary
from ..._base.text import Option, counted, quoted, spells_flags
from ..saving.saved import Saved
from .evaluation import Evaluation, Results
from .intervals import Hits

WIDEST = 30  # classes that are all printed, with their confusion matrix
WORST = 10  # classes, and confused pairs, that are printed when there are more
_METRIC_NAMES = {
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "macro F1",
    "top_5_accuracy": "top-5 accuracy",
    "auc": "AUC",
    "log_loss": "log loss",
    "micro_f1": "Micro F1",
    "coverage": "confident on",
    "confident_accuracy": "accuracy there",
}


def evaluation_summary(
    result: Results, slices: Mapping[str, Results] | None = None, all_classes: bool = False
) -> Summary:
    """All that `evaluate` gives of a table's model. Of many classes it prints only the worst."""
    worst_first = sorted((slices or {}).items(), key=lambda pair: pair[1].accuracy)

    def values() -> dict[str, Any]:
        by_slice = [
            {"value": value, "rows": part.rows, "accuracy": part.accuracy} | part.metrics()
            for value, part in worst_first
        ]
        return result.as_json() | ({"slices": by_slice} if by_slice else {})

    def blocks() -> Iterator[Block]:
        yield from result_lines("", result)
        if worst_first:
            rows = (
                [value or "(missing)", f"{part.rows:,}", f"{part.accuracy:.4f}", _span(part.hits)]
                for value, part in worst_first
            )
            yield from ("", PrintedTable([["value", "rows", "accuracy", "95% interval"], *rows]))
        name = "class" if isinstance(result, Evaluation) else "label"
        lines = result.per_class()
        if len(lines) <= WIDEST:
            yield from class_table(lines, name, "rows")
        else:
            lines = sorted(
                (line for line in lines if line["f1"] is not None),
                key=lambda line: (line["f1"], -line["rows"]),
            )
            yield from class_table(lines if all_classes else lines[:WORST], name, "rows")
            if not all_classes:
                where = "--all-classes" if spells_flags() else "`per_class`"
                yield f"These have the lowest F1, of {len(lines):,}. {where} gives them all."
        if isinstance(result, Evaluation):
            yield from confusion_table(result)

    return Summary(values, blocks)


def _span(hits: Hits) -> str:
    low, high = hits.interval()
    return f"{low:.4f} to {high:.4f}"


def interval_sentence(hits: Hits) -> str:
    return f"Its 95% interval is {_span(hits)}."


def result_lines(title: str, result: Results, is_main: bool = True) -> Iterator[Block]:
    """The accuracy and, for a main result, the other metrics.

    `title` says which rows these are, if they need a name.
    """
    metrics = result.metrics()
    del metrics["accuracy_interval"]
    measure, guess = "accuracy", "largest class"
    if metrics.pop("precision_at_1", None) is not None:
        measure, guess = "precision at 1", "commonest label"
    heading = f"{title} {measure}" if title else measure.capitalize()
    yield (
        f"{heading}: {result.top_accuracy:.4f} on "
        f"{counted(result.rows, 'row')} (always guessing the {guess}: {result.baseline:.4f})."
    )
    yield f"  {interval_sentence(result.top_hits)}"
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
    shown = [f"{names[key]} {value:.4f}" for key, value in metrics.items() if value is not None]
    yield (f"  {', '.join(shown)}.")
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
    """A table of each class's metrics. `name` and `unit` head its first two columns."""
    table = [[name, unit, "precision", "recall", "f1"]]
    for line in lines:
        label, rows, *shares = line.values()
        cells = ["-" if share is None else f"{share:.4f}" for share in shares]
        table.append([label, f"{rows:,}", *cells])
    yield ("")
    yield PrintedTable(table)


def confusion_table(result: Evaluation) -> Iterator[Block]:
    yield ("")
    if len(result.labels) > WIDEST:
        if pairs := result.confusions(WORST):
            where = "--json" if spells_flags() else "`confusion`"
            yield PrintedTable([["true", "predicted", "rows"], *pairs], left=2)
            yield f"These are confused most often. {where} has the whole confusion matrix."
        return
    lines = zip(result.labels, result.confusion(), strict=True)
    yield PrintedTable(
        [["true \\ predicted", *result.labels], *([label, *row] for label, row in lines)]
    )
