"""The report of `separable`."""

from typing import Any

import numpy as np
from markupsafe import Markup

from .._catalogue import Language
from .._models.matrices import dense
from .._pipeline.answers import Answer
from ..plot import _separability
from ..plot._boundary import encoded_names
from ..plot._view import MAX_POINTS, NAMED_POINTS, axis_names
from .page import Destination, svg, write_page

PICTURES = 6
ROWS, COLUMNS = 60, 12  # in the table of the rows that an answer points to


def separability_report(
    path: Destination, data_name: str, answers: list[Answer], say: Language
) -> None:
    figures = [answer.figures() for answer in answers]
    apart = [a for a, own in zip(answers, figures, strict=True) if own["separable"]]
    others = [a for a, own in zip(answers, figures, strict=True) if not own["separable"]]
    # Both kinds of proof are pictured, if both occur.
    chosen = apart[: max(PICTURES // 2, PICTURES - len(others))]
    chosen += others[: PICTURES - len(chosen)]
    write_page(
        path,
        "separability.html",
        data_name,
        say,
        answers=answers,
        dataset=answers[0].question.dataset,
        apart=len(apart),
        together=sum(own["separable"] is False and own["exact"] for own in figures),
        shown=[(answer, _picture(answer, say), _table(answer, say)) for answer in chosen],
    )


def _picture(answer: Answer, say: Language) -> Markup | None:
    question, dataset = answer.question, answer.question.dataset
    negative, positive = question.names
    if positive is None or len(dataset.classes) < 2:
        return None
    classes = [say("the_rest") if negative is None else negative, positive]
    names = encoded_names(dataset.encoding)
    lines = [f"{say('line')} {line}" for line in answer.lines[:NAMED_POINTS]]
    proof = answer.verdict, answer.widest, MAX_POINTS, say, lines
    axes = axis_names(names, len(names), say=say)
    return svg(_separability.draw, *question.problem()[:2], classes, axes, *proof)


def _table(answer: Answer, say: Language) -> list[list[Any]]:
    """Headings, then the rows that it points to. Of many columns, some in which they differ."""
    dataset, rows = answer.question.dataset, answer.rows[:ROWS]
    if not len(rows):
        return []
    X, names = dense(dataset.batch.X[rows]), list(dataset.encoding.feature_names())
    columns = np.sort(np.argsort(np.ptp(X, axis=0) == 0, stable=True)[:COLUMNS]).tolist()
    more = ["…"] if len(names) > COLUMNS else []
    table = [[say("line"), say("class"), *(names[j] for j in columns), *more]]
    for row, values in zip(rows.tolist(), X, strict=True):
        written, label = (
            dataset.written_row(row),
            dataset.encoding.labels[dataset.batch.targets[row]],
        )
        cells = (written.get(j, f"{values[j]:g}") for j in columns)
        table.append([dataset.line_of(row), label, *cells, *more])
    return table
