"""One update, written out as it is worked by hand."""

import numpy as np

from .._models.matrices import dense
from .._text import counted
from .._trace.recording import Step, Trace

ENTRIES = 3  # of a vector


def number(value: float) -> str:
    return f"{value + 0:.4g}".replace("-", "−")


def _vector(values: np.ndarray) -> str:
    return f"({', '.join([*map(number, values[:ENTRIES]), *'…' * (len(values) > ENTRIES)])})"


def _plus(value: float) -> str:
    return f"{'−' if value < 0 else '+'} {number(abs(value))}"


def arithmetic(trace: Trace, step: Step, last: Step) -> list[str]:
    """A heading, then a line for each thing that changed since the step before, `last`."""
    errors = counted(step.errors, "error")
    if step.pocket_errors is not None:
        errors += f" (pocket: {step.pocket_errors:,})"
    if (i := step.index) is None:
        w = "α = 0" if step.coef is None else f"w = {_vector(step.coef)}"
        return [f"Start: {errors}", f"{w},  b = {number(step.intercept)}"]
    x, y = dense(trace.X[i : i + 1])[0], "+1" if trace.y[i] > 0 else "−1"
    lines = [
        f"Update {step.number:,} of {len(trace):,} leaves {errors}",
        f"Row x{i + 1} = {_vector(x)} has y = {y}, and scored {number(step.score)}",
    ]
    if step.alpha is not None and last.alpha is not None:
        old, new = last.alpha[i], step.alpha[i]
        lines.append(f"α{i + 1} = {number(old)} {_plus(new - old)} = {number(new)}")
    if step.coef is not None and last.coef is not None:
        added = step.change * x
        rounding = 1e-5 * max(np.abs(last.coef).max(), np.abs(added).max())
        plain = np.abs(last.coef + added - step.coef).max() <= rounding
        total = f"{_vector(last.coef)} {_plus(step.change)}·{_vector(x)}"
        lines.append(f"w = {total}{'' if plain else ' − penalty'} = {_vector(step.coef)}")
    if change := step.intercept - last.intercept:
        lines.append(f"b = {number(last.intercept)} {_plus(change)} = {number(step.intercept)}")
    return lines
