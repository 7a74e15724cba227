"""The playground: one page on which to move points and watch a perceptron learn them."""

import csv
import io
import re
import shlex
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import datasets
from ..._base.catalogue import Language
from ..._base.errors import InputError
from ..._base.text import for_spreadsheet, printable
from ..._drawing.page import Destination, page_of
from ..._drawing.view import axis_names
from ..traces.exact import exactly

MOST_POINTS = 200
_ALGORITHMS = ("primal", "dual", "pocket", "averaged", "kernel")
_DECIMAL = re.compile(r"-?\d{1,15}(\.\d{1,20})?")  # what the page's script reads


class FilePoints(NamedTuple):
    """The user's points, from a file, to offer beside the presets."""

    name: str
    X: np.ndarray
    positive: np.ndarray
    columns: Sequence[str]  # the two features, and the label
    classes: Sequence[str]


def _points(X: Any, y: Any) -> list[tuple[str, str, int]]:
    """The points as the page's script reads them: two exact decimals, and a label of ±1."""
    points = [
        (repr(x1), repr(x2), 1 if label > 0 else -1)
        for (x1, x2), label in zip(exactly(X), y, strict=True)
    ]
    if not all(_DECIMAL.fullmatch(decimal) for point in points for decimal in point[:2]):
        raise InputError("The playground's numbers have at most 15 digits, and 20 decimal places.")
    return points


def _presets() -> dict[str, list[tuple[str, str, int]]]:
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    drawn = {
        "textbook": datasets.textbook(),
        **{gate: datasets.logic_gate(gate) for gate in ("and", "or", "xor")},
        "narrow": datasets.separable(16, margin=0.15, random_state=1),
        "noisy": datasets.two_gaussians(40),
        "ring": (np.vstack([2 * circle, 0.8 * circle[::2]]), [-1] * 12 + [1] * 6),
    }
    return {name: _points(np.round(X, 1), y) for name, (X, y) in drawn.items()} | {"empty": []}


def _as_csv(cells: Sequence[str]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(map(for_spreadsheet, cells))
    return text.getvalue()


def playground_page(path: Destination, say: Language, user_points: FilePoints | None) -> None:
    """Write the playground. It opens on the user's points, if there are any."""
    presets = _presets()
    columns = ["x1", "x2", "y"]
    classes = ["-1", "1"]
    menu = [(name, say(name)) for name in (*presets, "own_points")]
    if user_points:
        presets["file"] = _points(user_points.X, user_points.positive)
        columns = list(user_points.columns)
        classes = list(user_points.classes)
        menu.insert(0, ("file", printable(user_points.name)))
    data = {
        "presets": presets,
        "first": menu[0][0],
        "most": MOST_POINTS,
        "header": _as_csv(columns),
        "classes": [_as_csv([label]) for label in classes],
        "flags": f" --positive {shlex.quote(for_spreadsheet(classes[1]))}" if user_points else "",
    }
    page_of(
        __package__,
        "playground.html",
        "",
        say,
        data=data,
        presets=menu,
        algorithms=[(name, say(f"{name}_form")) for name in _ALGORITHMS],
        ties=[(name, say(f"tie_{name}")) for name in ("book", "update", "positive", "negative")],
        labels=axis_names(columns[:2], 2, say=say),
        classes=classes,
    ).save(path)
