"""A model's results in words, for `train` and `evaluate`."""

from typing import TYPE_CHECKING, Any

from .._text import as_flags, counted
from .output import say, say_table

if TYPE_CHECKING:
    from .._pipeline.evaluation import Evaluation

WIDEST = 30  # labels in a printed confusion matrix
_NAMES = {"balanced_accuracy": "Balanced accuracy", "macro_f1": "macro F1"}
_NAMES |= {"auc": "AUC", "log_loss": "log loss"}


def say_result(title: str, result: "Evaluation", is_main: bool = True) -> None:
    say(
        f"{title}: {result.accuracy:.4f} on {counted(result.rows, 'row')} "
        f"(always guessing the largest class: {result.baseline:.4f})."
    )
    if is_main:
        figures = [f"{_NAMES[key]} {x:.4f}" for key, x in result.metrics().items() if x is not None]
        say(f"  {', '.join(figures)}.")
        if warning := result.warning():
            say(f"  {as_flags(warning)}")


def say_classes(lines: list[dict[str, Any]], name: str, unit: str) -> None:
    table = [[name, unit, "precision", "recall", "f1"]]
    for line in lines:
        label, rows, *shares = line.values()
        table.append([label, f"{rows:,}", *("-" if x is None else f"{x:.4f}" for x in shares)])
    say("")
    say_table(table)


def say_confusion(result: "Evaluation") -> None:
    say("")
    if len(result.labels) > WIDEST:
        say("The confusion matrix is too wide to print; --json has it.")
        return
    lines = zip(result.labels, result.confusion(), strict=True)
    say_table([["true \\ predicted", *result.labels], *([label, *row] for label, row in lines)])
