"""The report of `separable`."""

from typing import Any

import numpy as np
from markupsafe import Markup

from .._base.catalogue import Language
from .._core.models.matrices import dense
from .._drawing.page import Destination, page_of, svg
from .._drawing.style import short
from .._drawing.view import MAX_POINTS, NAMED_POINTS, axis_names
from .._tables.data.dataset import MemoryDataset
from .._tables.results.report import encoded_names
from . import picture as _separability
from .answers import Finding

PICTURES = 6
ROWS, COLUMNS = 60, 12  # in the table of the rows that an answer points to


def separability_report(
    path: Destination, data_name: str, answers: list[Finding], say: Language
) -> None:
    """Write the page that lists the answers, with a picture and a table for a few of them."""
    apart, others = [], []
    proven_together = 0
    for answer in answers:
        values = answer.as_json()
        if values["separable"]:
            apart.append(answer)
        else:
            others.append(answer)
        if values["separable"] is False and values["exact"]:
            proven_together += 1
    # Both kinds of proof are pictured, if both occur.
    chosen = apart[: max(PICTURES // 2, PICTURES - len(others))]
    chosen += others[: PICTURES - len(chosen)]
    page_of(
        __package__,
        "separability.html",
        data_name,
        say,
        answers=answers,
        dataset=answers[0].question.dataset,
        apart=len(apart),
        together=proven_together,
        shown=[(answer, _picture(answer, say), _table(answer, say)) for answer in chosen],
    ).save(path)


def _picture(answer: Finding, say: Language) -> Markup | None:
    """The picture of an answer, or None unless it is about two classes."""
    question, dataset = answer.question, answer.question.dataset
    negative, positive = question.names
    if positive is None or len(dataset.classes) < 2:
        return None
    classes = [say("the_rest") if negative is None else negative, positive]
    names = encoded_names(dataset.encoding)
    lines = [f"{say('line')} {line}" for line in answer.lines[:NAMED_POINTS]]
    proof = answer.verdict, answer.max_margin, MAX_POINTS, say, lines
    axes = axis_names(names, len(names), say=say)
    X, is_positive = question.problem()[:2]
    if max(X.max(), -X.min()) > 1e150:  # the axes would overflow
        return None
    return svg(_separability.draw, X, is_positive, classes, axes, *proof)


def _table(answer: Finding, say: Language) -> list[list[Any]]:
    """Headings, then the rows that the answer points to. Of many columns, some that differ."""
    dataset, rows = answer.question.dataset, answer.rows[:ROWS]
    if not len(rows):
        return []
    columns = _columns_of(dataset, rows)
    by_interest = sorted(columns, key=lambda name: len(set(columns[name])) == 1)[:COLUMNS]
    shown = [name for name in columns if name in by_interest]
    more = ["…"] if len(columns) > COLUMNS else []
    table = [[say("line"), say("class"), *shown, *more]]
    for i, row in enumerate(rows.tolist()):
        label = dataset.encoding.labels[dataset.batch.row_classes[row]]
        table.append([dataset.line_of(row), label, *(columns[name][i] for name in shown), *more])
    return table


def _columns_of(dataset: MemoryDataset, rows: np.ndarray) -> dict[str, list[str]]:
    """The cells of these rows, by column: a number as written, a category, or a text's words."""
    X, encoding = dense(dataset.batch.X[rows]), dataset.encoding
    names = list(encoding.feature_names())
    written = list(map(dataset.written_row, rows.tolist()))
    columns: dict[str, list[str]] = {}
    for operation, column, block in encoding.blocks():
        if operation.name in ("categorical", "text"):
            words = operation.vocabularies[operation.columns.index(column)].words
            present = ([words[j] for j in np.flatnonzero(row[block])] for row in X)
            columns[column] = [short(" ".join(cell), 60) for cell in present]
            continue
        for j in range(block.start, block.stop):
            pairs = zip(written, X[:, j], strict=True)
            columns[names[j]] = [str(cells.get(j, f"{value:g}")) for cells, value in pairs]
    return columns
