"""A trace as a table: for the terminal, a notebook, Markdown, LaTeX or a spreadsheet."""

import csv
import html
import io
from collections.abc import Callable
from typing import IO, Any

import numpy as np

from .._text import counted, for_latex, for_markdown, printable

LONGEST = 12  # entries of a vector shown in a table; CSV has them all
_ENDINGS = {
    "converged": "Converged after {updates}.",
    "order": "The given order made {updates}; the last weights make {errors}.",
    "max_steps": "Cut short after {updates}: raise max_steps to see more.",
    "max_iter": "Ran all its epochs: {updates}; the last weights make {errors}.",
    "budget": "Used up its budget: {updates}; the last weights make {errors}.",
    "tol": "Stopped for lack of progress after {updates}; the last weights make {errors}.",
}
_ENDINGS["early_stopping"] = _ENDINGS["tol"]
_LATEX_HEADS = {"w": "$w$", "b": "$b$", "α": r"$\alpha$"}


def number(value: float) -> str:
    return f"{value + 0:.6g}" if value != int(value) or abs(value) >= 1e15 else str(int(value))


def _cell(value: Any) -> str:
    if not isinstance(value, np.ndarray):
        return number(value)
    shown = [number(entry) for entry in value[:LONGEST]]
    if len(value) > LONGEST:
        shown.append("...")
    return f"({', '.join(shown)})"


class TraceTable:
    start: Any
    steps: list[Any]
    classes: np.ndarray
    converged: bool
    stop_reason: str

    def _columns(self) -> dict[str, str]:
        """The attribute of a step under each heading."""
        columns = {"α": "alpha", "w": "coef", "b": "intercept", "loss": "loss", "errors": "errors"}
        columns |= {"pocket w": "pocket_coef", "pocket b": "pocket_intercept"}
        columns |= {"record": "pocket_errors"}
        return {
            head: name for head, name in columns.items() if getattr(self.start, name) is not None
        }

    def _cells(self) -> list[list[str]]:
        """The headings, the start, then a line per update. Rows are named from x1, as in books."""
        columns = self._columns()
        lines = [["update", "row", *columns]]
        for step in (self.start, *self.steps):
            row = "" if step.index is None else f"x{step.index + 1}"
            values = (_cell(getattr(step, name)) for name in columns.values())
            lines.append([str(step.number), row, *values])
        return lines

    def _summary(self, escape: Callable[[Any], str] = printable) -> str:
        errors = (self.steps[-1] if self.steps else self.start).errors
        figures = {
            "updates": counted(len(self.steps), "update"),
            "errors": counted(errors, "error"),
        }
        ending = _ENDINGS[self.stop_reason].format(**figures)
        if self.stop_reason in ("max_iter", "tol", "early_stopping") and not self.converged:
            ending = f"Did not converge. {ending}"
        ending = ending.replace("max_steps", escape("max_steps"))
        return (
            f"{ending} Class {escape(self.classes[1])} is +1, and {escape(self.classes[0])} is -1."
        )

    def __repr__(self) -> str:
        lines = self._cells()
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = ("  ".join(map(str.rjust, line, widths)) for line in lines)
        return "\n".join([*table, self._summary()])

    def _repr_html_(self) -> str:
        head, *body = self._cells()
        rows = [f"<tr><th>{'</th><th>'.join(head)}</th></tr>"]
        rows += [f"<tr><td>{'</td><td>'.join(line)}</td></tr>" for line in body]
        # The class keeps a notebook from reading a label's dollar signs as mathematics.
        summary = f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(self._summary())}</p>'
        return f"<table>{''.join(rows)}</table>{summary}"

    def to_markdown(self) -> str:
        """The table in Markdown, then how the run ended."""
        head, *body = self._cells()
        table = (f"| {' | '.join(line)} |" for line in [head, ["---:"] * len(head), *body])
        return "\n".join([*table, "", self._summary(for_markdown), ""])

    def to_latex(self) -> str:
        """A LaTeX `tabular` that needs no package, then how the run ended."""
        head, *body = self._cells()
        lines = [rf"\begin{{tabular}}{{{'r' * len(head)}}}", r"\hline"]
        lines += [" & ".join(_LATEX_HEADS.get(name, name) for name in head) + r" \\", r"\hline"]
        for update, row, *values in body:
            cells = [update, row and f"$x_{{{row[1:]}}}$", *(f"${value}$" for value in values)]
            lines.append(" & ".join(cells) + r" \\")
        return "\n".join([*lines, r"\hline", r"\end{tabular}", "", self._summary(for_latex), ""])

    def to_csv(self) -> str:
        """A line per update and a column per number, at full precision.

        The last column is empty but on the last line, where it gives the `stop_reason`.
        """
        self._write_csv(text := io.StringIO())
        return text.getvalue()

    def _write_csv(self, text: IO[str]) -> None:
        head = ["update", "row"]
        columns = self._columns()
        for title, name in columns.items():
            value, title = getattr(self.start, name), title.replace("α", "alpha").replace(" ", "_")
            head += [f"{title}{j + 1}" for j in range(len(value))] if np.ndim(value) else [title]
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow([*head, "stop_reason"])
        for step in self.steps:
            values = [
                x for name in columns.values() for x in np.ravel(getattr(step, name)).tolist()
            ]
            ending = self.stop_reason if step is self.steps[-1] else ""
            writer.writerow([step.number, f"x{step.index + 1}", *values, ending])
