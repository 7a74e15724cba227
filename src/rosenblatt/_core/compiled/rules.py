"""How the training loop calls an update rule. The rules themselves are in `_algorithms`."""

from typing import Any

from .compiler import by_type


@by_type
def error(rule: Any, y: float, s: float) -> float:
    """Zero if a row with label y = ±1 and score s needs no update; else ŵ += rate · error · x̂."""
    raise NotImplementedError


@by_type
def rate(rule: Any, n: int, s: float, norm: float) -> float:
    """η for the row that follows n others, with score s and ‖x̂‖² = norm."""
    return rule.eta


@by_type
def observe(rule: Any, n: int, norm: float) -> None:
    """Show the rule a row's ‖x̂‖² before the row is scored."""
