"""One update, written out as it is worked by hand."""

from fractions import Fraction

import numpy as np

from ..._core.models.matrices import dense
from ..traces.results import Step, Trace
from ..traces.table import Quantity, row_names

ENTRIES = 3  # of a vector


def number(value: float) -> str:
    """A number to four digits, with a true minus sign, and never as −0."""
    return f"{value + 0:.4g}".replace("-", "−")


def arithmetic(trace: Trace, step: Step, last: Step) -> list[str]:
    """A heading, then a line for each thing that changed since the step before, `last`."""
    say = trace._language

    def show(value: Quantity) -> str:
        return trace._cell(value, ENTRIES, 4).replace("-", "−").replace("...", "…")

    def plus(value: float | Fraction) -> str:
        return f"− {show(-value)}" if value < 0 else f"+ {show(value)}"

    left_key = "left_errors" if trace._is_smooth else "left"
    left = say(left_key, errors=step.errors, rows=step.remaining)
    if step.pocket_errors is not None:
        left += say("in_pocket", record=f"{step.pocket_errors:,}")
    if (i := step.index) is None:
        w = "α = 0" if step.coef is None else f"w = {show(step.coef)}"
        return [say("start", left=left), f"{w},  b = {show(step.intercept)}"]
    heading = say("step", number=f"{step.number:,}", total=f"{len(trace):,}", left=left)
    if step.rows and step.coef is not None and last.coef is not None:
        return [
            heading,
            say("batch_rows", names=row_names(step, 2 * ENTRIES)),
            f"w = {show(last.coef)} + {show(step.coef - last.coef)} = {show(step.coef)}",
            f"b = {show(last.intercept)} {plus(step.intercept - last.intercept)} = "
            + show(step.intercept),
        ]
    x = dense(trace.X[i : i + 1])[0]
    y = "+1" if trace.y[i] > 0 else "−1"
    lines = [
        heading,
        say("scored", row=f"x{i + 1}", x=show(x), y=y, score=show(step.score)),
    ]
    if step.alpha is not None and last.alpha is not None:
        old, new = last.alpha[i], step.alpha[i]
        lines.append(f"α{i + 1} = {show(old)} {plus(new - old)} = {show(new)}")
    if step.coef is not None and last.coef is not None:
        before = last.coef.astype(float)
        added = float(step.change) * x
        rounding = 1e-5 * max(np.abs(before).max(), np.abs(added).max())
        total = f"{show(last.coef)} {plus(step.change)}·{show(x)}"
        # What the update does not explain is the penalty's doing.
        if np.abs(before + added - step.coef.astype(float)).max() > rounding:
            total += f" − {say('penalty')}"
        lines.append(f"w = {total} = {show(step.coef)}")
    if change := step.intercept - last.intercept:
        lines.append(f"b = {show(last.intercept)} {plus(change)} = {show(step.intercept)}")
    return lines
