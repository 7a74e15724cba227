"""What a user can say about a file and its columns. Each option is also a flag.

This module imports nothing heavy, because `--help` needs it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Annotated, Any, Literal

from .settings import (
    BOOLEAN,
    FRACTION,
    SIZE,
    Setting,
    Values,
    numbers,
    settings,
    settings_of,
    values_of,
)

FORMATS = (
    "csv",
    "whitespace",
    "jsonl",
    "arff",
    "svmlight",
    "fasttext",
    "xlsx",
    "xls",
    "ods",
    "parquet",
    "arrow",
    "npy",
)

SENTENCE_FORMATS = ("conllu", "conll", "pairs", "tokens", "segmented", "text")

# A model cannot start online with these options.
NEED_ALL_ROWS = (
    *("bins", "levels", "conjunctions", "cross", "tfidf", "min_count"),
    *("auto", "probability", "threshold", "abstain", "max_size"),
    *("vector", "weight", "increasing", "decreasing"),
)

# The neurons whose output is a probability, σ(slope·score), and that slope.
NEURON_SLOPES = {"sigmoid": 1.0, "tanh": 2.0}
ROLES = ("weight", "group", "time")  # the options that each name a column which is no feature
# What the reader makes of a column's cells.
CellType = Literal["numbers", "words", "text", "vectors", "labels"]
Columns = Sequence[str | int] | str
MaxSize = Annotated[
    int | str | None, Setting("Prune the model until its file fits, such as 250kB.", SIZE)
]


def _option(help: str, default: Any = None) -> Any:
    """A field of `FileOptions`, with the help of its flag."""
    return field(default=default, metadata={"help": help})


@dataclass
class FileOptions:
    """How to read a file. None leaves the decision to the reader."""

    format: str | None = _option(
        f"One of {', '.join(FORMATS)}; or for a tagger, {', '.join(SENTENCE_FORMATS)}."
    )
    encoding: str = _option("The text's encoding, such as gbk or utf-16.", "utf-8")
    sep: str | None = _option("The separator: one character, tab or whitespace.")
    decimal: str | None = _option("The decimal mark: . or ,")
    header: bool | None = _option("Whether the table starts with the columns' names.")
    skip_rows: int | None = _option("Lines to skip before the table.")
    quotes: bool = _option('Whether " quotes a cell.', True)
    missing: list[str] | None = _option("A spelling of a missing cell, in place of the usual ones.")
    sheet: str | None = _option("A workbook's sheet, by name or from 1.")
    label: str | None = _option("The label's column, by name or from 1. By default, the last.")
    label_sep: str | None = _option("What parts several labels in a cell; or none, for one label.")


def _are_columns(value: Any) -> bool:
    return hasattr(value, "__len__") and all(isinstance(column, str | Integral) for column in value)


COLUMNS = Values("a list of columns", _are_columns)


class ColumnType(Setting):
    """A column type. `operation` names its class in `_runtime/operations`."""

    def __init__(self, operation: str, cells: CellType, help: str) -> None:
        super().__init__(help, COLUMNS)
        self.operation, self.cells = operation, cells


@settings
class ColumnOptions:
    """Which columns are of which kind. Features come in the order of the kinds here."""

    ignore: Annotated[
        Columns, Setting("Columns to leave out. Repeat it, or use commas.", COLUMNS)
    ] = ()
    numeric: Annotated[
        Columns, ColumnType("numbers.Numbers", "numbers", "Columns that are numbers.")
    ] = ()
    categorical: Annotated[
        Columns, ColumnType("categories.Categories", "words", "Columns that are categories.")
    ] = ()
    text: Annotated[
        Columns, ColumnType("terms.WordTerms", "text", "Columns that are free text.")
    ] = ()
    sparse: Annotated[
        Columns,
        ColumnType("sparse.SparseCounts", "numbers", "Columns of counts, where missing is 0."),
    ] = ()
    date: Annotated[Columns, ColumnType("dates.Dates", "words", "Columns of dates or times.")] = ()
    vector: Annotated[
        Columns, ColumnType("vectors.Vectors", "vectors", "Columns of lists of numbers.")
    ] = ()
    day_first: Annotated[bool | None, Setting("Whether 01/02/2024 is in February.")] = None


def _up_to(least: int, most: int) -> Values:
    name = f"an integer from {least} to {most:,}"
    return numbers(name, Integral, lambda value: least <= value <= most)


def _are_pairs(value: Any) -> bool:
    return isinstance(value, str | list | tuple) and all(map(_are_columns, value))


def _is_range(value: Any) -> bool:
    is_pair = isinstance(value, list | tuple) and len(value) == 2
    return is_pair and all(map(_up_to(1, 10).contains, value)) and value[0] <= value[1]


def _parse_range(text: str) -> tuple[int, ...]:
    """The ends of a range such as "2-5". One number is both of them."""
    ends = tuple(map(int, re.split("[-,:]", text)))
    return (ends[0], ends[0]) if len(ends) == 1 else ends


PAIRS = Values('"all", or a list of pairs of columns', _are_pairs)
_RANGE = Values("two lengths from 1 to 10, such as (2, 5)", _is_range, _parse_range)


def purpose_of(threshold: Any) -> tuple[str, float] | None:
    """The name and the number in a threshold such as "cost=20"."""
    if not (
        match := re.fullmatch(r"(cost|precision|recall)=(\d+(?:\.\d*)?|\.\d+)", str(threshold))
    ):
        return None
    name, amount = match[1], float(match[2])
    most = 1e12 if name == "cost" else 1
    return (name, amount) if 0 < amount <= most else None


_PURPOSE = Values(
    'a purpose: "cost=20", "precision=0.9" or "recall=0.9"',
    lambda value: bool(purpose_of(value)),
    str,
)
_COLUMN = Values("a column", lambda value: isinstance(value, str | Integral), str)
_LABEL = Values(
    "a label", lambda value: isinstance(value, str | Real) or BOOLEAN.contains(value), str
)


@settings
class DecisionOptions:
    """How scores become answers. These can change without training."""

    positive: Annotated[
        str | float | None, Setting("Of two classes, the one that matters.", _LABEL)
    ] = None
    threshold: Annotated[
        float | Literal["f1", "balanced"] | str | None,
        Setting(
            "A probability to predict from; or cost=20, precision=0.9, recall=0.9.",
            FRACTION,
            _PURPOSE,
        ),
    ] = None
    abstain: Annotated[
        float | None,
        Setting("How often its confident answers must be right, such as 0.98.", FRACTION),
    ] = None


@settings
class FeatureOptions(DecisionOptions, ColumnOptions):
    """How columns become features, and scores become predictions."""

    multi_label: Annotated[bool, Setting("A row may have several labels, or none.")] = False
    scale: Annotated[bool, Setting("Standardise numeric columns.")] = True
    bins: Annotated[
        int, Setting("Ramps that give each numeric column a curve, such as 32.", _up_to(0, 1000))
    ] = 0
    levels: Annotated[
        Columns, Setting("Numeric columns whose values are also categories.", COLUMNS)
    ] = ()
    conjunctions: Annotated[
        int, Setting("Random units that each test several cells, such as 200.", _up_to(0, 10_000))
    ] = 0
    cross: Annotated[
        Sequence[Sequence[str | int]] | str,
        Setting("Two columns to pair, as A,B. Repeat it; all pairs the categorical ones.", PAIRS),
    ] = ()
    word_ngrams: Annotated[int, Setting("The longest word n-gram in text.", _up_to(1, 5))] = 1
    char_ngrams: Annotated[
        tuple[int, int] | None, Setting("Runs of characters within words, such as 2-5.", _RANGE)
    ] = None
    min_count: Annotated[
        int, Setting("The fewest rows in which a term must occur.", _up_to(1, 10**9))
    ] = 1
    tfidf: Annotated[
        bool | None, Setting("Weigh terms by TF-IDF, as averaged does by default.")
    ] = None
    auto: Annotated[
        bool, Setting("Choose the features, the margin and the epochs from the training rows.")
    ] = False
    probability: Annotated[bool, Setting("Calibrate the scores, to give probabilities.")] = False
    max_size: MaxSize = None
    increasing: Annotated[Columns, Setting("Numbers that may only raise the score.", COLUMNS)] = ()
    decreasing: Annotated[Columns, Setting("Numbers that may only lower the score.", COLUMNS)] = ()
    weight: Annotated[str | int | None, Setting("The column of the rows' weights.", _COLUMN)] = None
    group: Annotated[
        str | int | None, Setting("Rows with the same value here stay in one fold.", _COLUMN)
    ] = None
    time: Annotated[
        str | int | None, Setting("A column by which test rows come after training rows.", _COLUMN)
    ] = None


def options_set_in(options: FeatureOptions) -> list[str]:
    """The names of the options that are not at their defaults."""
    defaults = values_of(FeatureOptions())
    return [
        name
        for name, value in values_of(options, FeatureOptions).items()
        if (len(value) if defaults[name] == () else value != defaults[name])
        and (value or name != "tfidf")
    ]


def needs_calibration(options: FeatureOptions) -> bool:
    """Whether the options ask for probabilities, or for a decision that rests on them."""
    return options.probability or options.threshold is not None or options.abstain is not None


COLUMN_TYPES = {
    name: setting
    for name, setting in settings_of(ColumnOptions).items()
    if isinstance(setting, ColumnType)
}
