"""Each operation as ONNX nodes, which compute its features in float64."""

import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ..._runtime.operations.base import Operation
from ..._runtime.operations.categories import Categories
from ..._runtime.operations.conjunctions import Conjunctions
from ..._runtime.operations.crosses import Crosses
from ..._runtime.operations.indices import Indices
from ..._runtime.operations.levels import Levels
from ..._runtime.operations.numbers import Numbers
from ..._runtime.operations.ramps import Ramps
from ..._runtime.operations.vectors import Vectors
from ..._runtime.vocabulary import NOWHERE
from .onnx_graph import Graph, Places

FEW_CATEGORIES = 1000  # up to which the graph also knows each one's likely other spellings
WIDEST = 2**22  # of svmlight's indices


def features_of(graph: Graph, operation: Operation) -> str | Places:
    """Add the operation's nodes, and return their output's name."""
    return WRITERS[operation.name](graph, operation)


def _numbers(graph: Graph, operation: Numbers) -> str:
    numbers = graph.numbers(operation.columns)
    filled = graph.op("Where", graph.op("IsNaN", numbers), operation.means, numbers)
    return graph.op("Div", graph.op("Sub", filled, operation.offsets), operation.scales)


def _category_places(graph: Graph, operation: Categories) -> dict[str, str]:
    """For each column, add a value that holds the place of each row's category.

    A graph cannot clean a cell, so it lists the spellings that are likely.
    """
    by_column = {}
    for name, vocabulary in zip(operation.columns, operation.vocabularies, strict=True):
        cells = ["0", "1", "false", "true", "False", "True", *graph.missing, *operation.spellings]
        if len(vocabulary) <= FEW_CATEGORIES:
            for word in vocabulary.words:
                cells += [word.lower(), word.upper(), word.capitalize(), word.title()]
                cells += [f" {word}", f"{word} ", f" {word} ", f"{word}  "]
        words = ("" if cell.strip() in graph.missing else cell.strip() for cell in cells)
        places = vocabulary.find(unicodedata.normalize("NFC", word) for word in words)
        spelt = {cell: place for cell, place in zip(cells, places, strict=True) if place != NOWHERE}
        by_column[name] = graph.category(name, vocabulary.places | spelt)
    return by_column


def _categories(graph: Graph, operation: Categories) -> Places:
    return Places(graph.op("Concat", *_category_places(graph, operation).values(), axis=1))


def _ramps(graph: Graph, ramps: Ramps) -> str:
    numbers = graph.op("Gather", graph.numbers(ramps.columns), ramps.sources, axis=1)
    rises = graph.op("Div", graph.op("Sub", numbers, ramps.lows), ramps.highs - ramps.lows)
    heights = graph.op("Min", graph.op("Max", rises, 0.0), 1.0)
    features = graph.op("Div", graph.op("Sub", heights, ramps.centres), ramps.scales)
    return graph.op("Where", graph.op("IsNaN", numbers), 0.0, features)


def _crosses(graph: Graph, crosses: Crosses) -> Places:
    # Each column's level, which is negative where the cell is unknown or missing.
    levels = {}
    places = _category_places(graph, crosses.words)
    for name, vocabulary in zip(places, crosses.words.vocabularies, strict=True):
        levels[name] = graph.op("Sub", places[name], vocabulary.first)
    for name, edges in zip(crosses.numeric, crosses.edges, strict=True):
        x = graph.numbers([name])
        above = graph.whole(graph.op("Greater", x, np.append(edges, np.inf)))
        is_missing = graph.op("IsNaN", x)
        levels[name] = graph.op("Where", is_missing, -1, graph.op("ReduceSum", above, [1]))
    blocks = []
    for left, right, stride, start, _ in crosses.layout():
        place = graph.op("Add", graph.op("Mul", levels[left], stride), levels[right])
        unknown = graph.op("Less", graph.op("Min", levels[left], levels[right]), 0)
        blocks.append(graph.op("Where", unknown, -1, graph.op("Add", place, start)))
    return Places(graph.op("Concat", *blocks, axis=1))


def _levels(graph: Graph, levels: Levels) -> Places:
    blocks = []
    for name, edges, first in levels.layout():
        x = graph.numbers([name])
        above = graph.op(
            "ReduceSum", graph.whole(graph.op("Greater", x, np.append(edges, np.inf))), [1]
        )
        blocks.append(graph.op("Where", graph.op("IsNaN", x), -1, graph.op("Add", above, first)))
    return Places(graph.op("Concat", *blocks, axis=1))


def _conjunctions(graph: Graph, units: Conjunctions) -> Places:
    columns = [graph.numbers(units.columns)] if units.columns else []
    if units.words.width:  # each category as the value of its bit; an unknown one's is in no set
        places = _category_places(graph, units.words).values()
        for place, known in zip(places, units.words.vocabularies, strict=True):
            bits = np.append(
                np.full(known.first, 2.0**40), 2.0 ** np.append(np.arange(len(known)), 40)
            )
            columns.append(graph.op("Gather", bits, place))
    values = graph.op("Gather", graph.op("Concat", *columns, axis=1), units.sources.T, axis=1)
    thresholds = units.thresholds.T
    passed = graph.double(graph.op("Greater", values, thresholds))
    if units.words.width:
        halves = graph.op("Mul", graph.op("Div", thresholds, values), 0.5)
        is_odd = graph.op("GreaterOrEqual", graph.op("Sub", halves, graph.op("Floor", halves)), 0.5)
        passed = graph.op(
            "Where", len(units.columns) <= units.sources.T, graph.double(is_odd), passed
        )
    outcomes = graph.op("MatMul", passed, 2.0 ** np.arange(len(units.sources)))
    return Places(graph.op("Add", graph.whole(outcomes), units.firsts.astype(np.int64)))


def _sparse(graph: Graph, operation: Operation) -> str:
    numbers = graph.numbers(operation.columns)
    return graph.op("Where", graph.op("IsNaN", numbers), 0.0, numbers)


def _vectors(graph: Graph, operation: Vectors) -> str:
    blocks = []
    for name, mean, scale in zip(operation.columns, operation.means, operation.scales, strict=True):
        vector = graph.input(name, float, len(mean))
        features = graph.op("Div", graph.op("Sub", vector, mean), scale)
        blocks.append(graph.op("Where", graph.op("IsNaN", features), 0.0, features))
    return graph.op("Concat", *blocks, axis=1)


def _indices(graph: Graph, operation: Indices) -> str:
    if (last := int(operation.indices[-1])) > WIDEST:
        raise InputError(
            f"svmlight indices above {WIDEST:,} cannot be exported: ONNX input is dense."
        )
    return graph.op("Gather", graph.input("X", float, last + 1), operation.indices, axis=1)


WRITERS: dict[str, Callable[[Graph, Any], str | Places]] = {
    "numeric": _numbers,
    "categorical": _categories,
    "sparse": _sparse,
    "vector": _vectors,
    "ramps": _ramps,
    "levels": _levels,
    "crosses": _crosses,
    "conjunctions": _conjunctions,
    "indices": _indices,
}
