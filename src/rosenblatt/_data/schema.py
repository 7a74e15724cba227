"""What each column is: decided from a sample for training, and matched by name afterwards."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from .._text import listed, quoted
from .columnar import NESTED
from .options import ColumnOptions, FileOptions
from .spelling import DATE, MISSING_NUMBER, Lookup, is_number
from .table import Table
from .words import UNSPACED

Notify = Callable[[str], None]
_ID_NAME = re.compile(
    r"(?i:(.*[_. -])?(id|uuid|guid)|index|idx|row[_. ]?(no|num|number)?|no\.?|#|unnamed: \d+"
    r"|__index_level_\d+__|__null_dask_index__)|.*[a-z](Id|ID)|序号|编号"
)
_WITH_UNIT = re.compile(r"[+-]?\d[\d.,]* ?([^\W\d]{1,5}|°[CF]?)")
_UNSPACED = re.compile(f"[{UNSPACED}]")


@dataclass
class Schema:
    """Columns by name. An svmlight file has none."""

    names: list[str]  # all of the training file's, in order
    has_header: bool
    label: str | None  # "" if its name is not known
    numeric: list[str]
    categorical: list[str]
    text: list[str]
    missing: list[str] | None = None  # the spellings of a missing cell, if not the usual ones

    @property
    def features(self) -> list[str]:
        return self.numeric + self.categorical + self.text


def names_of(table: Table) -> list[str]:
    """A column without a name is called x1, x2, … by its place."""
    taken = set(table.names)
    return [
        name or (f"x{j}" if f"x{j}" not in taken else f"column {j}")
        for j, name in enumerate(table.names, 1)
    ]


def find_column(wanted: str, names: list[str], flag: str) -> int:
    place = Lookup(names)(wanted.strip())
    if place < 0 and re.fullmatch(r"-?[0-9]+", wanted) and 1 <= abs(int(wanted)) <= len(names):
        place = int(wanted) - 1 if int(wanted) > 0 else len(names) + int(wanted)
    if place < 0:
        raise ValueError(f"{flag}: there is no column {quoted(wanted)} among {listed(names, 20)}.")
    return place


def find_columns(wanted: list[str] | None, names: list[str], flag: str) -> list[int]:
    parts = (
        part for item in wanted or () for part in ([item] if item in names else item.split(","))
    )
    return [find_column(part, names, flag) for part in parts]


def decide_schema(
    table: Table, file: FileOptions, options: ColumnOptions, notify: Notify
) -> Schema:
    names = names_of(table)
    if not table.sample[0]:
        raise ValueError("it has no rows of data below its header.")
    blank = {j for j, name in enumerate(table.names) if not name and not any(table.sample[j])}
    real = [j for j in range(len(names)) if j not in blank]
    named = [j for j in real if not table.names[j].startswith("__")] or real  # a frame's index
    label = named[-1] if file.label is None else find_column(file.label, names, "--label")
    if len(real) < 2:
        raise ValueError("it has one column, and training needs features and a label. Try --sep.")
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"more than one column is named {listed(twice)}. Rename them.")

    given: dict[int, str] = {}
    for kind in ("ignore", "numeric", "categorical", "text"):
        for j in find_columns(getattr(options, kind), names, f"--{kind}"):
            if given.setdefault(j, kind) != kind or j == label:
                other = "the label (--label)" if j == label else f"given to --{given[j]}"
                raise ValueError(f"--{kind}: the column {quoted(names[j])} is already {other}.")
    groups: dict[str, list[str]] = {"numeric": [], "categorical": [], "text": []}
    for j in real:
        if j != label:
            unnamed = table.has_header and not table.names[j]
            kind = given.get(j) or _kind(
                names[j], table.sample[j], unnamed, j == real[0] and len(real) > 2, file.missing
            )
            groups.setdefault(kind, []).append(names[j])
    for reason in ("row ids", "dates", "lists or records"):
        if reason in groups:
            notify(
                f"Left out as {reason}: {listed(groups[reason])}. "
                "To use one, name it with --numeric, --categorical or --text."
            )
    schema = Schema(
        names,
        table.has_header,
        names[label],
        groups["numeric"],
        groups["categorical"],
        groups["text"],
        file.missing,
    )
    if not schema.features:
        raise ValueError("no column is left to learn from.")
    return schema


def _holds_ids(name: str, sample: list[str], unnamed: bool, first: bool) -> bool:
    """Of a column in which no cell repeats: named as ids are, or first and counting the rows."""
    cells = [cell.removesuffix(".0") for cell in sample]
    if (unnamed and first) or _ID_NAME.fullmatch(name):
        return not any("." in cell and is_number(cell) for cell in cells)
    counting = ([str(start + i) for i in range(len(cells))] for start in (0, 1))
    return first and len(cells) >= 50 and cells in counting


def _kind(
    name: str, sample: list[str], unnamed: bool, first: bool, missing: list[str] | None
) -> str:
    absent = {*MISSING_NUMBER, *(missing or ())}
    counts = Counter(cell for cell in sample if cell not in absent)
    total = counts.total()
    if NESTED in counts:
        return "lists or records"
    unique = len(counts) == total > 1
    if unique and _holds_ids(name, sample, unnamed, first):
        return "row ids"
    numbers = [cell for cell in counts if is_number(cell)]
    # A word or two among many different numbers is a slip, not a category.
    few_words = len(numbers) > 4 * (len(counts) - len(numbers))
    if few_words or 2 * sum(counts[cell] for cell in numbers) >= total:
        return "numeric"
    if 2 * sum(count for cell, count in counts.items() if DATE.fullmatch(cell)) > total:
        return "dates"
    units = {match and match[1] for match in map(_WITH_UNIT.fullmatch, counts)}
    if len(counts) > 5 and len(units) == 1 and None not in units:
        raise ValueError(
            f"the column {quoted(name)} holds numbers with a unit, such as "
            f"{quoted(next(iter(counts)))}. Remove the unit, or use --categorical or --ignore."
        )
    lengths = [len(cell.split()) + len(_UNSPACED.findall(cell)) / 2 for cell in counts]
    words = sum(lengths) / len(lengths)
    if words >= 6 or (words >= 2 and 2 * len(counts) > total):
        return "text"
    return "row ids" if total >= 20 and len(counts) > 0.95 * total else "categorical"


def match_schema(
    schema: Schema, table: Table, label: str | None, needs_label: bool, notify: Notify
) -> dict[str, int]:
    """The place in `table` of each of the schema's features and, if needed, its label."""
    assert schema.label is not None
    names = names_of(table)
    find = Lookup(names)
    places = {name: find(name) for name in [*schema.features, schema.label]}
    by_name = table.has_header and (
        schema.has_header or min(places[n] for n in schema.features) >= 0
    )
    if not by_name:
        width = max((j + 1 for j, cells in enumerate(table.sample) if any(cells)), default=0)
        whole = schema.names[: 1 + max(map(schema.names.index, places))]
        forms = (
            schema.names,
            whole,
            [n for n in schema.names if n != schema.label],
            [n for n in whole if n != schema.label],
        )
        form = next((f for n in (len(names), width) for f in forms if len(f) == n), None)
        if form is None:
            raise ValueError(
                f"its {len(names)} columns cannot be matched by name, and the training file had "
                f"{len(schema.names)}, with the label."
            )
        if label is not None and schema.label in form:
            form = [name for name in form if name != schema.label]
            form.insert(find_column(label, names, "--label"), schema.label)
        order = {name: j for j, name in enumerate(form)}
        places = {name: order.get(name, -1) for name in places}
        if schema.has_header or table.has_header:
            notify(
                "Only one of this file and the training file has a header: columns match by place."
            )
    taken = {places[name] for name in schema.features}
    if label is not None:
        places[schema.label] = find_column(label, names, "--label")
        if places[schema.label] in taken:
            raise ValueError(f"--label: the column {quoted(label)} is one of the model's features.")
    elif by_name and needs_label and not schema.label:
        spare = [j for j, cells in enumerate(table.sample) if any(cells) and j not in taken]
        if spare:
            places[""] = spare[-1]
            notify(f"The label is {quoted(names[spare[-1]])} (--label).")
    if not needs_label:
        del places[schema.label]
    if absent := [name for name, place in places.items() if place < 0]:
        if absent == [""]:
            raise ValueError("it has no column for the label, beside the model's features.")
        absent = [name for name in absent if name]
        hint = " Name the label's column with --label." if absent == [schema.label] else ""
        raise ValueError(f"it has no column {listed(absent)}. It has {listed(names, 20)}.{hint}")
    repeats = Counter(names)
    if twice := [name for name, place in places.items() if repeats[names[place]] > 1]:
        raise ValueError(f"more than one column is named {listed(twice)}. Rename them.")
    return places
