"""A model's results in words, for `train` and `evaluate`."""

from typing import TYPE_CHECKING

from .._text import as_flags, counted
from .output import say

if TYPE_CHECKING:
    from .._pipeline.evaluation import Evaluation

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
