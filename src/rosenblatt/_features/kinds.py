"""Choosing each column's kind: from the options, else from its type, else from a sample."""

import re
from collections import Counter, defaultdict

from .._io.reader import no_columns
from .._io.schema import INDEXED, Schema, find_column, find_columns, names_of
from .._io.spelling import DATE, MISSING_NUMBER, is_number
from .._io.table import NESTED, Table
from .._options import KINDS, ColumnOptions, FileOptions
from .._text import Notify, listed, quoted
from .tokens import UNSPACED

_ID_NAME = re.compile(
    r"(?i:(.*[_. -])?(id|uuid|guid)|index|idx|row[_. ]?(no|num|number)?|no\.?|#|unnamed: \d+"
    r"|__index_level_\d+__|__null_dask_index__)|.*[a-z](Id|ID)|序号|编号"
)
_WITH_UNIT = re.compile(r"[+-]?\d[\d.,]* ?([^\W\d]{1,5}|°[CF]?)")
_UNSPACED = re.compile(f"[{UNSPACED}]")


def file_schema(table: Table, file: FileOptions, options: ColumnOptions, notify: Notify) -> Schema:
    """The schema of a file, whose label is one of its columns."""
    if not table.sample[0]:
        raise ValueError("it has no rows of data below its header.")
    real = _real_columns(table)
    if len(real) < 2:
        raise ValueError("it has one column, and training needs features and a label. Try `sep=`.")
    named = [j for j in real if not table.names[j].startswith("__")] or real  # a frame's index
    label = named[-1] if file.label is None else find_column(file.label, names_of(table), "label")
    return choose_schema(table, label, options, notify, file.missing)


def _real_columns(table: Table) -> list[int]:
    """All but those with neither a name nor a cell, which a closing separator makes."""
    return [j for j, name in enumerate(table.names) if name or table.types or any(table.sample[j])]


def choose_schema(
    table: Table,
    label: int | None,
    options: ColumnOptions,
    notify: Notify,
    missing: list[str] | None = None,
) -> Schema:
    """`label` is None if the labels are not in the table."""
    names, real = names_of(table), _real_columns(table)
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"more than one column is named {listed(twice)}. Rename them.")
    given, kinds, left_out = _given_kinds(options, names, label), {}, defaultdict(list)
    for j in real:
        if j == label or given.get(j) == "ignore":
            continue
        is_first = j == real[0] and len(real) - (label is not None) > 1
        kind = given.get(j) or _guess(table, j, names[j], is_first, missing, notify)
        if kind in KINDS:
            kinds[names[j]] = kind
        else:
            left_out[kind].append(names[j])
    for reason, columns in left_out.items():
        notify(
            f"Left out as {reason}: {listed(columns)}. "
            "To use one, name it with `numeric=`, `categorical=` or `text=`."
        )
    if not kinds:
        raise ValueError("no column is left to learn from.")
    if label is None:
        return Schema([*names, ""], table.has_header, "", kinds, missing)
    return Schema(names, table.has_header, names[label], kinds, missing)


def _given_kinds(options: ColumnOptions, names: list[str], label: int | None) -> dict[int, str]:
    given: dict[int, str] = {}
    for kind in ("ignore", *KINDS):
        for j in find_columns(getattr(options, kind), names, kind):
            if given.setdefault(j, kind) != kind or j == label:
                other = "the label (`label=`)" if j == label else f"given to `{given[j]}=`"
                raise ValueError(f"`{kind}=`: the column {quoted(names[j])} is already {other}.")
    return given


def check_options(schema: Schema, options: ColumnOptions) -> None:
    """Refuse options that contradict a schema which was not chosen by them."""
    if schema == INDEXED:
        if named := [kind for kind in ("ignore", *KINDS) if len(getattr(options, kind))]:
            raise no_columns(named[0])
        return
    for j, kind in _given_kinds(options, schema.names, None).items():
        if schema.kinds.get(schema.names[j], "ignore") != kind:
            raise ValueError(
                f"`{kind}=`: the model has fixed the kind of {quoted(schema.names[j])}."
            )


def _holds_ids(name: str, sample: list[str], unnamed: bool, is_first: bool) -> bool:
    """Of a column in which no cell repeats: named as ids are, or first and counting the rows."""
    cells = [cell.removesuffix(".0") for cell in sample]
    if (unnamed and is_first) or _ID_NAME.fullmatch(name):
        return not any("." in cell and is_number(cell) for cell in cells)
    counting = ([str(start + i) for i in range(len(cells))] for start in (0, 1))
    return is_first and len(cells) >= 50 and cells in counting


def _guess(
    table: Table, j: int, name: str, is_first: bool, missing: list[str] | None, notify: Notify
) -> str:
    """A kind of column, or the reason to leave this one out."""
    sample, declared = table.sample[j], table.types[j] if table.types else None
    if declared in ("category", "date"):
        return "categorical" if declared == "category" else "dates"
    absent = {*MISSING_NUMBER, *(missing or ())}
    counts = Counter(cell for cell in sample if cell not in absent)
    total = counts.total()
    if NESTED in counts:
        return "lists or records"
    unnamed = table.has_header and not table.names[j]
    if len(counts) == total > 1 and _holds_ids(name, sample, unnamed, is_first):
        return "row ids"
    if declared == "number":
        return "numeric"
    if _looks_numeric(counts):
        if declared != "string":
            return "numeric"
        if len(counts) > 20:
            notify(
                f"The column {quoted(name)} holds numbers as strings, so they are not read as "
                "numbers. If they are measurements, name it with `numeric=`."
            )
        return "categorical"
    return _kind_of_words(name, counts)


def _looks_numeric(counts: Counter[str]) -> bool:
    numbers = [cell for cell in counts if is_number(cell)]
    # A word or two among many different numbers is a slip, not a category.
    few_words = len(numbers) > 4 * (len(counts) - len(numbers))
    return few_words or 2 * sum(counts[cell] for cell in numbers) >= counts.total()


def _kind_of_words(name: str, counts: Counter[str]) -> str:
    total = counts.total()
    if 2 * sum(count for cell, count in counts.items() if DATE.fullmatch(cell)) > total:
        return "dates"
    units = {match and match[1] for match in map(_WITH_UNIT.fullmatch, counts)}
    if len(counts) > 5 and len(units) == 1 and None not in units:
        raise ValueError(
            f"the column {quoted(name)} holds numbers with a unit, such as "
            f"{quoted(next(iter(counts)))}. Remove the unit, or use `categorical=` or `ignore=`."
        )
    lengths = [len(cell.split()) + len(_UNSPACED.findall(cell)) / 2 for cell in counts]
    words = sum(lengths) / len(lengths)
    if words >= 6 or (words >= 2 and 2 * len(counts) > total):
        return "text"
    return "row ids" if total >= 20 and len(counts) > 0.95 * total else "categorical"
