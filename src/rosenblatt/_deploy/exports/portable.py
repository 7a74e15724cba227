"""A table's model as plain lists and numbers, which every source-code target reads.

The operations reduce to a few kinds of term. A `column` is a place in `Portable.columns`, and a
`place` is that of a term's first feature. runtimes/table.py shows what each kind means.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import combinations, pairwise
from typing import Any, Literal

import numpy as np

from ..._base.errors import InputError
from ..._core.models.kernel import KernelModel
from ..._core.models.matrices import Matrix, csr
from ..._runtime.calibration import Calibration
from ..._runtime.heads import SparseHead
from ..._runtime.operations.base import Operation
from ..._runtime.operations.categories import Categories
from ..._runtime.operations.conjunctions import Conjunctions
from ..._runtime.operations.crosses import Crosses
from ..._runtime.operations.dates import HOURS, KNOTS, MONTHS, WEEKDAYS, Dates
from ..._runtime.operations.indices import Indices
from ..._runtime.operations.levels import Levels
from ..._runtime.operations.numbers import Numbers, RawNumbers
from ..._runtime.operations.ramps import Ramps
from ..._runtime.operations.terms import Characters, WordTerms
from ..._runtime.operations.vectors import Vectors
from ..._runtime.tensors import as_whole_numbers
from ..._tables.saving.idle_terms import without_idle_terms
from ..._tables.saving.saved import Saved

CellKind = Literal["number", "category", "text", "date", "vector"]


@dataclass
class WeightRows:
    """A sparse matrix, row by row. An entry is its value times `step`."""

    counts: list[int]  # of each row's entries
    places: list[int]  # each entry's column
    values: list[float]  # whole numbers, if the step allows it
    step: float

    @staticmethod
    def of(matrix: Matrix) -> "WeightRows":
        rows = csr(matrix, copy=True)
        rows.eliminate_zeros()
        values, step = as_whole_numbers(rows.data) or (rows.data, 1.0)
        counts = np.diff(rows.indptr).tolist()
        return WeightRows(counts, rows.indices.tolist(), values.tolist(), step)


@dataclass
class Column:
    """A column that the model reads."""

    name: str
    kind: CellKind
    length: int = 0  # of a vector
    unit: str | None = None  # as in `Schema.units`


@dataclass
class Part:
    """A number that is worked out from a cell. Terms read it as a column after the real ones.

    It is a date's hour, its weekday from Monday as 0, or its month from 1; the days from it to the
    date in column `other`; or a vector's entry at the place `other`.
    """

    kind: Literal["hour", "weekday", "month", "days", "entry"]
    column: int
    other: int = 0


@dataclass
class Number:
    """One feature, (x − offset) / scale. A missing cell is `mean`, or an error if that is None."""

    column: int
    mean: float | None
    offset: float
    scale: float
    place: int
    usual: list[float] | None = None  # its `Calibration.ranges`
    is_sparse: bool = False  # whether 0 says as little as a missing cell


@dataclass
class Ramp:
    """One feature, (height − centre) / scale. The height is 0 at `low`, and 1 at `high`."""

    column: int
    low: float
    high: float
    centre: float
    scale: float
    place: int


@dataclass
class Factor:
    """Gives a cell a level: its place among the `categories`, or how many `edges` it is above."""

    column: int
    categories: list[str]
    edges: list[float]


@dataclass
class OneHotTerm:
    """A feature for each level of a factor, or for each pair of levels of two."""

    factors: list[int]
    strides: list[int]  # how far each factor's level moves the place
    place: int


@dataclass
class Conjunction:
    """A feature for each outcome of the tests x > threshold. The first test is the lowest bit."""

    columns: list[int]
    thresholds: list[float]
    place: int
    # By test: −1; or a factor, whose level must then be among the bits of the threshold.
    factors: list[int]


@dataclass
class Bag:
    """A feature for each of a text's known terms, which are word n-grams or of characters."""

    column: int
    characters: bool
    shortest: int
    longest: int
    terms: list[str]
    texts: int  # how many there were in training
    rows: list[int] | None  # with TF-IDF, the training texts that had each term
    place: int
    recurring: list[str] | None  # as in `WordTerms`


@dataclass
class Portable:
    """A table's model as plain data. The scores are unit·(features·weights + intercepts)."""

    classes: list[Any]
    # A row for each feature or support vector, and a column for each class; or one for two classes.
    weights: WeightRows
    intercepts: list[float]
    unit: float
    cut: float  # of two classes, the second wins above this score
    cut_is_positive: bool  # and whether it wins at it
    calibration: Calibration | None
    names: list[str]  # of all the columns in training
    expected: list[str]  # the columns whose absence from a record is looked into
    required: list[str]  # those that a record must have
    decimal: str | None
    missing_words: list[str]
    missing_numbers: list[str]  # the spellings of a missing cell among numbers
    missing_values: list[float]  # numbers that stand for a missing one, such as -999
    columns: list[Column] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    day_first: bool | None = None
    numbers: list[Number] = field(default_factory=list)
    ramps: list[Ramp] = field(default_factory=list)
    factors: list[Factor] = field(default_factory=list)
    one_hots: list[OneHotTerm] = field(default_factory=list)
    conjunctions: list[Conjunction] = field(default_factory=list)
    bags: list[Bag] = field(default_factory=list)
    indices: list[int] = field(default_factory=list)  # of sparse rows: each feature's index
    label_cuts: list[float] | None = None  # with several labels: the score from which each is given
    tokenizer: int | None = None  # its version, if the model reads text
    kernel: dict[str, Any] | None = None  # the fields of a `Kernel`
    vectors: WeightRows | None = None  # a kernel's support vectors

    def column_numbers(self, names: list[str]) -> list[int]:
        """The places of these columns in `columns`."""
        numbers = {column.name: number for number, column in enumerate(self.columns)}
        return [numbers[name] for name in names]

    def add_part(self, part: Part) -> int:
        """Return the number of the column that terms read it as."""
        self.parts.append(part)
        return len(self.columns) + len(self.parts) - 1

    def holds_words(self, column: int) -> bool:
        return column < len(self.columns) and self.columns[column].kind == "category"

    @property
    def outputs(self) -> list[str]:
        """The names of the functions that an export offers."""
        outputs = ["predict", "scores"]
        if self.calibration:
            outputs.append("probabilities")
        if self.abstains:
            outputs.append("confident")
        return outputs

    @property
    def abstains(self) -> bool:
        return bool(self.calibration and self.calibration.least_confidence is not None)


def portable_of(saved: Saved) -> Portable:
    """Reduce a saved model of a table to plain data."""
    saved = without_idle_terms(saved)
    model = saved.model
    encoding = saved.table_encoding()
    head = model.head()
    w, b = model.weights.output()
    unit = model.weights.unit
    if head and not isinstance(head, SparseHead):
        w, b, unit = head.w.T, head.b, head.unit
    least_positive = model.calibration.least_positive if model.calibration else 0.0
    cuts = np.clip(least_positive, -1e308, 1e308)  # JSON has no infinity
    missing, schema = encoding.reader.missing, encoding.schema
    portable = Portable(
        classes=model.classes.tolist(),
        weights=WeightRows.of(w.T),
        intercepts=b.tolist(),
        unit=unit,
        cut=0.0 if model.multi_label else float(cuts),
        label_cuts=np.broadcast_to(cuts, len(b)).tolist() if model.multi_label else None,
        cut_is_positive=bool(model.zero_is_positive or model.calibration),
        calibration=saved.calibration and replace(saved.calibration.shared_part(), evidence=None),
        names=schema.names,
        expected=[name for name in schema.column_types if name in encoding.reader.expected],
        required=schema.required or [],
        decimal=schema.decimal,
        missing_words=sorted(missing.words),
        missing_numbers=sorted(missing.among_numbers),
        missing_values=sorted(missing.values),
    )
    kinds: dict[str, CellKind] = dict.fromkeys(schema.read_as("numbers"), "number")
    for name in schema.read_as("words"):
        kinds[name] = "date" if schema.column_types[name] == "date" else "category"
    kinds |= dict.fromkeys(schema.read_as("vectors"), "vector")
    portable.columns = [
        Column(name, kinds.get(name, "text"), 0, schema.units.get(name))
        for name in schema.column_types
    ]
    for operation, place in zip(encoding.operations, encoding.starts, strict=False):
        REDUCERS[operation.name](portable, operation, place)
    if portable.calibration:
        ranges = portable.calibration.ranges if portable.abstains else {}
        for term in portable.numbers:
            if term.column < len(portable.columns):
                term.usual = list(ranges.get(portable.columns[term.column].name, ())) or None
        portable.calibration = replace(portable.calibration, ranges={})
    if isinstance(model, KernelModel) and not head:
        portable.kernel = vars(model.kernel)
        portable.vectors = WeightRows.of(model.vectors)
    if len(portable.classes) < 2:
        raise InputError("A model cannot be exported until it has seen two classes.")
    return portable


def _numbers(portable: Portable, operation: Numbers, place: int) -> None:
    has_means = not isinstance(operation, RawNumbers)
    means = [
        mean if has_means and not math.isnan(mean) else None for mean in operation.means.tolist()
    ]
    scaling = zip(means, operation.offsets.tolist(), operation.scales.tolist(), strict=True)
    for column, (mean, offset, scale) in zip(
        portable.column_numbers(operation.columns), scaling, strict=True
    ):
        portable.numbers.append(Number(column, mean, offset, scale, place))
        place += 1


def _sparse(portable: Portable, operation: Operation, place: int) -> None:
    for j, column in enumerate(portable.column_numbers(operation.columns)):
        portable.numbers.append(
            Number(column, mean=0.0, offset=0.0, scale=1.0, place=place + j, is_sparse=True)
        )


def _ramps(portable: Portable, ramps: Ramps, place: int) -> None:
    columns = portable.column_numbers(ramps.columns)
    shapes = np.column_stack([ramps.lows, ramps.highs, ramps.centres, ramps.scales]).tolist()
    for j, (low, high, centre, scale) in enumerate(shapes):
        column = columns[ramps.sources[j]]
        portable.ramps.append(Ramp(column, low, high, centre, scale, place + j))


def _add_factor(portable: Portable, factor: Factor) -> int:
    """Add the factor unless an equal one is there, and return its place in `factors`.

    So a cross shares its column's factor if their categories are the same.
    """
    if factor not in portable.factors:
        portable.factors.append(factor)
    return portable.factors.index(factor)


def _category_factors(portable: Portable, operation: Categories) -> list[int]:
    """Add a factor for each of the operation's columns, and return their places."""
    columns = portable.column_numbers(operation.columns)
    return [
        _add_factor(portable, Factor(column, list(vocabulary.words), edges=[]))
        for column, vocabulary in zip(columns, operation.vocabularies, strict=True)
    ]


def _categories(portable: Portable, operation: Categories, place: int) -> None:
    factors = _category_factors(portable, operation)
    for factor, vocabulary in zip(factors, operation.vocabularies, strict=True):
        portable.one_hots.append(OneHotTerm([factor], [1], place + vocabulary.first))


def _crosses(portable: Portable, crosses: Crosses, place: int) -> None:
    factors = _category_factors(portable, crosses.words)
    for column, edges in zip(portable.column_numbers(crosses.numeric), crosses.edges, strict=True):
        factors.append(_add_factor(portable, Factor(column, [], edges.tolist())))
    by_name = dict(zip([*crosses.words.columns, *crosses.numeric], factors, strict=True))
    for left, right, stride, start, _ in crosses.layout():
        portable.one_hots.append(
            OneHotTerm([by_name[left], by_name[right]], [stride, 1], place + start)
        )


def _levels(portable: Portable, levels: Levels, place: int) -> None:
    for name, edges, first in levels.layout():
        factor = _add_factor(portable, Factor(portable.column_numbers([name])[0], [], edges))
        portable.one_hots.append(OneHotTerm([factor], [1], place + first))


def _conjunctions(portable: Portable, units: Conjunctions, place: int) -> None:
    columns = np.array(portable.column_numbers([*units.columns, *units.words.columns]))
    factors = [-1] * len(units.columns)
    if units.words.width:
        factors += _category_factors(portable, units.words)
    for sources, thresholds, first in zip(
        units.sources.T, units.thresholds.T.tolist(), units.firsts.tolist(), strict=True
    ):
        tested = columns[sources].tolist()
        portable.conjunctions.append(
            Conjunction(tested, thresholds, place + first, [factors[j] for j in sources])
        )


def _dates(portable: Portable, dates: Dates, place: int) -> None:
    portable.day_first = dates.day_first
    columns = portable.column_numbers(dates.columns)
    for column in columns:
        for part, levels in (
            (Part("hour", column), range(HOURS)),
            (Part("weekday", column), range(WEEKDAYS)),
            (Part("month", column), range(1, MONTHS + 1)),
        ):
            factor = Factor(portable.add_part(part), [], [level + 0.5 for level in levels[:-1]])
            portable.one_hots.append(OneHotTerm([_add_factor(portable, factor)], [1], place))
            place += len(levels)
    for pair in combinations(columns, 2):
        for first, second in (pair, pair[::-1]):
            days = portable.add_part(Part("days", first, second))
            for low, high in pairwise(KNOTS.tolist()):
                portable.ramps.append(Ramp(days, low, high, centre=0.0, scale=1.0, place=place))
                place += 1


def _vectors(portable: Portable, vectors: Vectors, place: int) -> None:
    columns = portable.column_numbers(vectors.columns)
    for column, means, scale in zip(columns, vectors.means, vectors.scales.tolist(), strict=True):
        portable.columns[column].length = len(means)
        for i, mean in enumerate(means.tolist()):
            entry = portable.add_part(Part("entry", column, i))
            portable.numbers.append(Number(entry, mean, mean, scale, place))
            place += 1


def _terms(portable: Portable, operation: WordTerms, place: int) -> None:
    options = operation.options
    characters = isinstance(operation, Characters)
    if characters and options.char_ngrams:
        shortest, longest = options.char_ngrams
    else:
        shortest, longest = 1, options.word_ngrams
    portable.tokenizer = operation.tokenizer
    columns = portable.column_numbers(operation.columns)
    for column, vocabulary in zip(columns, operation.vocabularies, strict=True):
        bag = Bag(
            column=column,
            characters=characters,
            shortest=shortest,
            longest=longest,
            terms=list(vocabulary.words),
            texts=operation.texts,
            rows=vocabulary.rows.tolist() if options.tfidf else None,
            place=place + vocabulary.first,
            recurring=None if operation.recurring is None else sorted(operation.recurring),
        )
        portable.bags.append(bag)


def _indices(portable: Portable, operation: Indices, place: int) -> None:
    portable.indices = operation.indices.tolist()


# By an operation's name, the function that adds its terms. Their features start at the given place.
REDUCERS: dict[str, Callable[[Portable, Any, int], None]] = {
    "numeric": _numbers,
    "categorical": _categories,
    "sparse": _sparse,
    "text": _terms,
    "characters": _terms,
    "ramps": _ramps,
    "levels": _levels,
    "crosses": _crosses,
    "conjunctions": _conjunctions,
    "date": _dates,
    "vector": _vectors,
    "indices": _indices,
}
