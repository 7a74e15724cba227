"""A trace as a table: for the terminal, a notebook, Markdown, LaTeX or a spreadsheet."""

import csv
import html
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from ..._base.catalogue import Language
from ..._base.text import for_latex, for_markdown, for_spreadsheet, printable, width_of
from .exact import spelt

if TYPE_CHECKING:
    from .results import Step, Visit

Quantity = float | Fraction | np.ndarray  # one of a step's numbers or vectors

LONGEST = 12  # entries of a vector shown in a table; CSV has them all
DIGITS = 16  # of an exact number that is shown whole
FIELDS = ["alpha", "coef", "intercept", "loss", "errors", "remaining"]
FIELDS += ["pocket_coef", "pocket_intercept", "pocket_errors"]
_SYMBOLS = {"alpha": "α", "coef": "w", "intercept": "b"}
_CSV_HEADS = {"coef": "w", "intercept": "b", "pocket_coef": "pocket_w"}
_CSV_HEADS |= {"pocket_intercept": "pocket_b", "pocket_errors": "record"}
_LATEX_HEADS = {"w": "$w$", "b": "$b$", "α": r"$\alpha$", "v": "$v$"}
_LATEX_HEADS |= {"φ(v)": r"$\varphi(v)$", "d−y": "$d-y$", "η(n)": r"$\eta(n)$"}
_NEURON_HEADS = ["v", "φ(v)", "d−y", "η(n)"]

ACTIVATION_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "threshold": lambda v: 1 if v > 0 else -1,
    "tanh": math.tanh,
    "sigmoid": lambda v: 1 / (1 + math.exp(min(-v, 700))),
    "relu": lambda v: max(v, 0),
    "linear": lambda v: v,
}


class Text(str):
    """A cell that holds words, which LaTeX must not set as mathematics."""


class TraceTable:
    """The ways to show a `Trace`, which inherits them and has the attributes declared here."""

    start: "Step"
    steps: list["Step"]
    visits: list["Visit"] | None
    y: np.ndarray
    classes: np.ndarray
    converged: bool
    stop_reason: str
    cycle: int | None
    gram: np.ndarray | None
    _cut: float
    _schedule: Any
    _as_fractions: bool
    _is_smooth: bool
    _floats_because: str | None
    _near_row: int | None
    _language: Language

    def _number(self, value: float | Fraction, digits: int = 6) -> str:
        """A number as text. A fraction that is too long to show is rounded, and marked with ~."""
        if isinstance(value, Fraction):
            if len(text := spelt(value, self._as_fractions)) <= DIGITS:
                return text
            return f"~{float(value):.{digits}g}"
        is_whole = value == int(value) and abs(value) < 1e15
        return str(int(value)) if is_whole else f"{value + 0:.{digits}g}"

    def _cell(self, value: Quantity, longest: int = LONGEST, digits: int = 6) -> str:
        """A number or a vector as text. A vector is cut short after `longest` entries."""
        if not isinstance(value, np.ndarray):
            return self._number(value, digits)
        shown = [self._cell(entry, longest, digits) for entry in value[:longest]]
        if len(value) > longest:
            shown.append("...")
        return f"({', '.join(shown)})"

    def _fields(self) -> list[str]:
        """The attributes that this trace's steps have."""
        return [name for name in FIELDS if getattr(self.start, name) is not None]

    def _figures(self, step: "Step", names: list[str], longest: int) -> Iterator[str]:
        """The cells for these attributes of a step."""
        for name in names:
            value = getattr(step, name)
            if name == "alpha" and value.shape[-1] > longest and (i := step.index) is not None:
                changed = value[i] if value.ndim == 1 else value[:, i]  # all of α is too long
                yield f"α{i + 1} = {self._cell(changed)}"
            else:
                yield self._cell(value, longest)

    def _moved(self, step: "Step") -> Text:
        """The classes that an update added the row to, and took it from."""
        if step.index is None:
            return Text()
        signs = {step.plane: "+" if step.change > 0 else "-", step.rival: "-"}
        moved = (f"{sign}{self.classes[k]}" for k, sign in signs.items() if k is not None)
        return Text(" ".join(moved))

    def _gram_cells(self) -> list[list[str]]:
        """The Gram matrix with its headings. It is empty unless there is one that fits a page."""
        if self.gram is None or len(self.gram) > LONGEST:
            return []
        names = [f"x{i + 1}" for i in range(len(self.gram))]
        lines = (
            [name, *map(self._number, row)] for name, row in zip(names, self.gram, strict=True)
        )
        return [[self._language("gram"), *names], *lines]

    @property
    def _is_neuron(self) -> bool:
        """Whether it is a run of Haykin's single neuron, whose table has his columns."""
        return self._schedule.algorithm.name == "error-correction" and len(self.classes) == 2

    def _neuron_cells(self, row: int, score: Any, change: Any) -> list[str]:
        """v, φ(v), d − y and η(n) for a visit, whose update added `change` times the row."""
        algorithm = self._schedule.algorithm
        v = score + type(score)(self._cut)
        output = ACTIVATION_FUNCTIONS[algorithm.activation](v)
        is_from_zero = algorithm.activation in ("sigmoid", "relu")  # its targets are 0 and 1
        error = (max(0, int(self.y[row])) if is_from_zero else int(self.y[row])) - output
        rate = ""
        if change and error:
            # Fixed increment and absolute correction step by η, whatever the error's size.
            rate = self._number(
                abs(change) if algorithm.rule in ("fixed", "absolute") else change / error
            )
        return [*map(self._number, (v, output, error)), rate]

    def _cells(self, longest: int = LONGEST, on_page: bool = False) -> list[list[str]]:
        """The headings, the start, then a line per update or visit. Rows are named as in books."""
        hidden = "remaining" if self._is_smooth else "errors"
        names = [name for name in self._fields() if name != hidden]
        if on_page and "pocket_errors" in names:  # a page has no room for it beside a pocket
            names.remove("loss")
        if self.visits is None or on_page:
            return self._cells_by_update(names, longest)
        return self._cells_by_visit(self.visits, names, longest)

    def _headings(self, names: Iterable[str]) -> list[str]:
        return [_SYMBOLS.get(name) or self._language(name) for name in names]

    def _cells_by_update(self, names: list[str], longest: int) -> list[list[str]]:
        is_many = len(self.classes) > 2
        leading = ["update", "row", "class"] if is_many else ["update", "row"]
        lines = [
            [*self._headings(leading), *_NEURON_HEADS * self._is_neuron, *self._headings(names)]
        ]
        for step in [self.start, *self.steps]:
            line = [str(step.number), row_names(step, longest)]
            if is_many:
                line.append(self._moved(step))
            elif self._is_neuron:
                is_start = step.index is None
                line += (
                    [""] * 4
                    if is_start
                    else self._neuron_cells(step.index or 0, step.score, step.change)
                )
            lines.append([*line, *self._figures(step, names, longest)])
        return lines

    def _cells_by_visit(
        self, visits: list["Visit"], names: list[str], longest: int
    ) -> list[list[str]]:
        figures = [list(self._figures(step, names, longest)) for step in [self.start, *self.steps]]
        lines = [
            self._headings(["visit", "row", "score", "class", "prediction", "updated", *names]),
            ["0", "", "", "", "", "", *figures[0]],
        ]
        for number, visit in enumerate(visits, 1):
            line = [
                str(number),
                f"x{visit.index + 1}",
                self._cell(visit.score, longest),
                Text(self._label(visit.index)),
                Text(visit.prediction),
                Text(self._language("yes" if visit.updated else "no")),
            ]
            if self._is_neuron:
                change = self.steps[visit.step - 1].change if visit.updated else 0
                v, *others = self._neuron_cells(visit.index, visit.score, change)
                line = [*line[:2], v, *others, *line[3:]]
            lines.append(line + figures[visit.step])
        if self._is_neuron:
            lines[0][2:3], lines[1][2:3] = _NEURON_HEADS, [""] * 4
        return lines

    def _label(self, row: int) -> Any:
        """A row's true class."""
        place = self.y[row] > 0 if len(self.classes) == 2 else self.y[row]
        return self.classes[int(place)]

    def _headline(self) -> str:
        """A sentence on how the run ended."""
        say = self._language
        last = self.steps[-1] if self.steps else self.start
        figures = {"updates": len(self.steps), "rows": last.remaining, "errors": last.errors}
        if self.stop_reason == "cycle":
            return say("cycle", updates=self.cycle)
        if last.pocket_errors:
            assert last.pocket_coef is not None
            w, b = self._cell(last.pocket_coef, 4), self._cell(last.pocket_intercept)
            key = "pocket" if len(self.classes) == 2 else "pockets"
            held = say(key, updates=len(self.steps), w=w, b=b, errors=last.pocket_errors)
            if self.stop_reason == "max_steps":
                return say("max_steps", **figures) + say.space + held
            return held
        if self.stop_reason != "converged" and not (last.remaining or last.errors):
            return say("solved", **figures)
        if self.stop_reason == "early_stopping":
            return say("tol", **figures)
        if self.stop_reason == "order" and self._is_smooth:
            return say("budget", **figures)
        return say(self.stop_reason, **figures)

    def _summary(self, escape: Callable[[Any], str] = printable) -> str:
        """How the run ended, what its classes are, and any warning about rounding."""
        say = self._language
        labels = list(map(str, self.classes.tolist()))
        sentences = [self._headline()]
        if len(labels) > 2:
            sentences.append(say("planes", classes=", ".join(labels)))
        elif not (labels[0] in ("-1", "-1.0", "−1") and labels[1] in ("1", "+1", "1.0")):
            sentences.append(say("signs", negative=labels[0], positive=labels[1]))
        if self._floats_because:
            sentences.append(say("in_floats", reason=say(self._floats_because)))
        if self._near_row is not None:
            sentences.append(say("rounding", row=f"x{self._near_row + 1}"))
        return escape(say.space.join(sentences))

    def _escaped(self, escape: Callable[[Any], str]) -> list[list[str]]:
        """The table's cells, with those that hold words escaped."""
        lines = self._cells()
        return [
            [escape(cell) if isinstance(cell, Text) else cell for cell in line] for line in lines
        ]

    def _tables(self, escape: Callable[[Any], str]) -> list[list[list[str]]]:
        """The cells of any Gram matrix, and then those of the run."""
        return [table for table in (self._gram_cells(), self._escaped(escape)) if table]

    def __repr__(self) -> str:
        tables = []
        for lines in self._tables(printable):
            widths = [max(map(width_of, column)) for column in zip(*lines, strict=True)]
            tables.append("\n".join("  ".join(map(_aligned_right, line, widths)) for line in lines))
        return "\n\n".join(tables) + "\n" + self._summary()

    def _repr_html_(self) -> str:
        tables = ""
        for head, *body in self._tables(lambda cell: html.escape(printable(cell))):
            rows = [f"<tr><th>{'</th><th>'.join(head)}</th></tr>"]
            rows += [f"<tr><td>{'</td><td>'.join(line)}</td></tr>" for line in body]
            tables += f"<table>{''.join(rows)}</table>"
        # The class keeps a notebook from reading a label's dollar signs as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{tables}'
            f"<p>{html.escape(self._summary())}</p></div>"
        )

    def to_markdown(self) -> str:
        """The table in Markdown, then how the run ended."""
        lines = []
        for head, *body in self._tables(for_markdown):
            lines += [
                *(f"| {' | '.join(line)} |" for line in [head, ["---:"] * len(head), *body]),
                "",
            ]
        return "\n".join([*lines, self._summary(for_markdown), ""])

    def to_latex(self) -> str:
        """A LaTeX `tabular`, then how the run ended. Only Chinese needs a package, such as ctex."""
        tables = (table for table in (self._gram_cells(), self._cells()) if table)
        lines = [line for table in tables for line in (*latex_table(table), "")]
        return "\n".join([*lines, self._summary(for_latex), ""])

    def to_csv(self) -> str:
        """A line per update, or per visit, and a column per number, as floats at full precision.

        The last column is empty but on the last line, where it gives the `stop_reason`.
        """
        text = io.StringIO()
        self._write_csv(text)
        return text.getvalue()

    def _write_csv(self, text: IO[str]) -> None:
        # `remaining` goes last, so that the other columns keep their places.
        names = sorted(self._fields(), key=lambda name: name == "remaining")
        head = ["update", "row"]
        for name in names:
            head += _numbered(_CSV_HEADS.get(name, name), getattr(self.start, name))
        lines: list[tuple[Step, str, list[object]]]  # a step, its row's name, and a visit's cells
        if self.visits is None:
            lines = [(step, row_names(step), []) for step in self.steps]
        else:
            head += [*_numbered("score", self.start.intercept), "prediction", "updated"]
            steps = [self.start, *self.steps]
            lines = []
            for visit in self.visits:
                cells = [*_floats(visit.score), for_spreadsheet(visit.prediction), visit.updated]
                lines.append((steps[visit.step], f"x{visit.index + 1}", cells))
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow([*head, "stop_reason"])
        for number, (step, row, visit_cells) in enumerate(lines, 1):
            values = [value for name in names for value in _floats(getattr(step, name))]
            ending = self.stop_reason if number == len(lines) else ""
            writer.writerow([step.number, row, *values, *visit_cells, ending])


def _aligned_right(cell: str, width: int) -> str:
    """Like `str.rjust`, but by the columns that the text takes on a terminal."""
    return " " * (width - width_of(cell)) + cell


def row_names(step: "Step", longest: int | None = None) -> str:
    """The row of a step as books name it, or the rows of a batch step."""
    rows = step.rows or ([] if step.index is None else [step.index])
    names = [f"x{row + 1}" for row in rows[:longest]]
    if len(names) < len(rows):
        names.append("...")
    return ", ".join(names)


def cells_by_heading(step: "Step") -> dict[str, Any]:
    """A step's numbers, under the headings that they have in CSV."""
    cells: dict[str, Any] = {}
    for name in FIELDS:
        if (value := getattr(step, name)) is not None:
            headings = _numbered(_CSV_HEADS.get(name, name), value)
            cells |= dict(zip(headings, np.ravel(value).tolist(), strict=True))
    return cells


def _floats(value: Quantity) -> list[float]:
    """The entries of a number or an array, as floats. A count stays an integer."""
    return [value] if isinstance(value, int) else np.asarray(value, float).ravel().tolist()


def _numbered(title: str, value: Any) -> list[str]:
    """A heading for each entry of the value: b for a number, w1 for a vector, w1_2 for a matrix."""
    return [title + "_".join(str(j + 1) for j in place) for place in np.ndindex(np.shape(value))]


def latex_table(cells: list[list[str]], is_ruled: bool = False) -> list[str]:
    """The lines of a `tabular`. The first cells are its headings.

    One that `is_ruled` is to be written in: it fills the page's width, with a box for each cell.
    """
    head, *body = cells
    columns, rule = "r" * len(head), ""
    if is_ruled:
        # A vector needs more room than a number.
        shares = [max(2, cell.count(",") + 2) if "(" in cell else 1.5 for cell in body[0]]
        widths = (
            rf"p{{\dimexpr {0.99 * share / sum(shares):.3f}\linewidth-2\tabcolsep}}|"
            for share in shares
        )
        columns, rule = "|" + "".join(widths), r" \hline"
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline"]
    lines += [" & ".join(_LATEX_HEADS.get(name, name) for name in head) + r" \\", r"\hline"]
    for first, *others in body:
        first = first if first.isdecimal() else _in_latex(first)
        lines.append(" & ".join([first, *map(_in_latex, others)]) + r" \\" + rule)
    return [*lines, *([] if is_ruled else [r"\hline"]), r"\end{tabular}"]


def _in_latex(cell: str) -> str:
    """A cell in LaTeX: words as text, and anything else as mathematics."""
    if isinstance(cell, Text) or not cell:
        return for_latex(cell)
    cell = re.sub(r"([xα])(\d+)", r"\1_{\2}", cell).replace("α", r"\alpha").replace("~", r"\sim ")
    return f"${cell}$"
