"""Choosing each column's kind: from the options, else from its type, else from a sample."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._base.capabilities import require_compatible
from ..._base.errors import InputError
from ..._base.options import KINDS, ROLES, FeatureOptions, FileOptions, options_set_in
from ..._base.text import NESTED, Notify, Option, listed, quoted
from ..._io.columns.labels import likely_separator
from ..._io.schema import names_of
from ..._io.table import Source, Table
from ..._runtime.schema import INDEXED, Schema, find_column, find_columns
from ..._runtime.spelling import DATE, MISSING, MISSING_NUMBER, PLAIN, Lookup, is_number
from ..._runtime.tagging.tags import parts
from ..._runtime.tokens import LATEST, TOKENIZERS, UNSPACED

_ID_NAME = re.compile(
    r"(?i:(.*[_. -])?(id|uuid|guid)|index|idx|row[_. ]?(no|num|number)?|no\.?|#|unnamed: \d+)"
    r"|.*[a-z](Id|ID)|序号|编号"
)
_INDEX_NAME = re.compile(r"(?i:row[_. ]?names?|unnamed: 0|__index_level_\d+__|__null_dask_index__)")
_CODE = re.compile(r"(?![lIOoS][\d.,]*$)[^\W\d].*\d.*")  # but not l5 or O.3, which are slips
# A phone number starts with + or 0, or has brackets or hyphens. Other digits may be an amount.
_PERSONAL = re.compile(
    r"([^<>@]{0,80}<)?[^\s@]{1,64}@[^\s@]{1,200}\.\w{2,20}>?"
    r"|(?=[+0(]|\d+-\d+-|\d{3}[-. ]\d{3}[-. ]\d{4}$|\d{3}-\d{4}$)(?![+(]?\d*\.\d*\)?$)\+?([ ()./-]{0,3}\d){7,15}"
)
_BY_TYPE = {"category": "categorical", "text": "text", "date": "dates", "vector": "vector"}
LISTS = "lists or records"
FEW_ROWS = 20  # in fewer, a measurement may well go 1, 2, 3, …
_WITH_UNIT = re.compile(r"[+-]?\d[\d.,]* ?([^\W\d]{1,5}|°[CF]?)")
_FRACTION = re.compile(r"[+−-]?\d{1,3}/[1-9]\d{0,2}")


class _Column(NamedTuple):
    """Column j of a table."""

    table: Table
    j: int
    name: str
    is_first: bool = False  # among the table's real columns
    is_alone: bool = False  # whether it is the only one beside the label


def file_schema(
    table: Source, file: FileOptions, options: FeatureOptions, notify: Notify
) -> Schema:
    """The schema of a file, whose label is one of its columns."""
    if not isinstance(table, Table):
        return replace(INDEXED, label_sep=label_sep_of(table, None, options, file.label_sep))
    if not table.sample[0]:
        raise InputError("it has no rows of data below its header.")
    real = _real_columns(table)
    if len(real) < 2:
        raise InputError(
            f"it has one column, and training needs features and a label. Try {Option('sep')}."
        )
    names = names_of(table)
    if file.label is None:
        label = table.default_label(real)
        _check_default_label(table, label, real, names)
    else:
        label = find_column(file.label, names, "label")
    labels = Counter(table.sample[label])
    if _are_span_tags(labels):
        notify(
            "Warning: the labels are span tags, and a table's model sees each token alone. For a "
            "tagger, save a token and its tag on each line, with a blank line after each sentence."
        )
    missing = table.missing if file.missing is None else file.missing
    if missing is None and not table.types:
        _refuse_missing_like(labels)
    schema = choose_schema(table, label, options, notify, missing)
    schema.label_sep = label_sep_of(table, label, options, file.label_sep)
    if not schema.multi_label:
        note_label_lists(labels, notify)
    return schema


def _refuse_missing_like(labels: Counter[str]) -> None:
    """Refuse a label that is spelt like a missing cell, and is about as common as a class."""
    for word in filter(labels.get, MISSING[1:]):
        if labels[word] > 1 and labels[word] >= labels.total() * min(0.1, 0.5 / len(labels)):
            raise InputError(
                f"the label {quoted(word)} is common, and may be a class or a missing label. For "
                f"a class, use {Option('missing', '')}. To skip those rows, use "
                f"{Option('missing', word)}.",
                "missing",
            )


def _check_default_label(table: Table, label: int, real: list[int], names: list[str]) -> None:
    """Refuse a last column that cannot be the label, when the user has named none."""
    if _is_spill(table, label):
        sizes = {j: len(set(table.sample[j])) for j in real if not _is_spill(table, j)}
        # The likeliest is the last of those with the fewest values, but more than one.
        likely = min(reversed(sizes), key=lambda j: (sizes[j] < 2, sizes[j]))
        raise InputError(
            "its last column has no name and is almost empty, so it is not the label. Name the "
            f"label with {Option('label')}; it is most likely {quoted(names[likely])}."
        )
    labels = Counter(table.sample[label])
    if len(labels) > 5 and _are_dates(labels):
        raise InputError(
            f"its last column, {quoted(names[label])}, holds dates, so it is not the label. "
            f"Name the label with {Option('label')}."
        )


def _are_span_tags(labels: Iterable[str]) -> bool:
    """Whether all the labels are tags such as B-PER and O, and some name a type of span."""
    tags = [parts(label) for label in labels]
    roles = {role for role, _ in tags}
    return roles >= {"B", "O"} and all(roles) and any(span_type for _, span_type in tags)


def label_sep_of(
    source: Source, label: int | None, options: FeatureOptions, named_sep: str | None = None
) -> str | None:
    """What separates the labels on a row. None if a row has one label."""
    if named_sep:
        return named_sep
    return "," if options.multi_label or source.has_label_lists(label) else None


def note_label_lists(labels: Iterable[str], notify: Notify) -> None:
    """Warn if the labels look like lists, though each is read as one class."""
    if sep := likely_separator(labels):
        how = f"{Option('multi_label', True)}" if sep == "," else f"{Option('label_sep', sep)}"
        notify(
            f"Warning: the labels look like lists, joined by {sep!r}, and each different list "
            f"counts as a class of its own. For several labels on a row, use {how}."
        )


def _is_spill(table: Table, j: int) -> bool:
    """Whether a column only holds the ends of a few cells that had an unquoted separator."""
    name, cells = table.names[j], table.sample[j]
    unnamed = table.has_header and (not name or name.startswith("Unnamed: "))
    return unnamed and j > 0 and 2 * sum(map(bool, cells)) < len(cells)


def _real_columns(table: Table) -> list[int]:
    """All but those with neither a name nor a cell, which a closing separator makes."""
    return [j for j, name in enumerate(table.names) if name or table.types or any(table.sample[j])]


def choose_schema(
    table: Table,
    label: int | None,
    options: FeatureOptions,
    notify: Notify,
    missing: list[str] | None = None,
) -> Schema:
    """A table's schema, with each column's kind. `label` is None if the labels are elsewhere."""
    names, real = names_of(table), _real_columns(table)
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"more than one column is named {listed(twice)}. Rename them.")
    named_kinds = _named_kinds(options, names, label)
    is_alone = len(real) - (label is not None) == 1
    columns = [_Column(table, j, names[j], j == real[0], is_alone) for j in real if j != label]
    named = [named_kinds.get(column.j) for column in columns]
    kinds = _choose_kinds(columns, named, missing, notify, tries_dates=options.auto)
    if not kinds:
        raise InputError("no column is left to learn from.")
    roles = roles_in(names, options)
    if label is None:
        return Schema([*names, ""], table.has_header, "", kinds, missing, roles=roles)
    return Schema(names, table.has_header, names[label], kinds, missing, roles=roles)


def roles_in(names: list[str], options: FeatureOptions) -> dict[str, str]:
    """The columns that weigh or split the rows."""
    wanted = {role: name for role in ROLES if (name := getattr(options, role)) is not None}
    return {role: names[find_column(name, names, role)] for role, name in wanted.items()}


def kinds_of_keys(
    table: Table,
    options: FeatureOptions,
    missing: list[str] | None,
    notify: Notify,
    is_whole: bool = False,
) -> dict[str, str]:
    """The kinds of some records' keys. The options may name keys that have not come yet.

    Unless it `is_whole`, the table has only the keys that are new.
    """
    kind_by_name: dict[str, str] = {}
    for kind in ("ignore", *KINDS):
        names = getattr(options, kind)
        if isinstance(names, str):
            names = [names]
        for name in names:  # which may be one key, or several with commas between them
            kind_by_name |= dict.fromkeys({str(name), *str(name).split(",")}, kind)
    for name in (options.group, options.time):
        if name is not None:
            kind_by_name[str(name)] = "ignore"
    is_alone = is_whole and len(table.names) == 1
    columns = [_Column(table, j, name, False, is_alone) for j, name in enumerate(table.names)]
    kinds = list(kind_by_name.values())
    places = map(Lookup(kind_by_name), (column.name for column in columns))
    named = [kinds[place] if place >= 0 else None for place in places]
    return without_vectors(_choose_kinds(columns, named, missing, notify), notify)


def without_vectors(kinds: dict[str, str], notify: Notify) -> dict[str, str]:
    """Leave out the vector columns: a model that starts online has no rows to scale them by."""
    if vectors := [name for name, kind in kinds.items() if kind == "vector"]:
        notify(f"Left out as {LISTS}: {listed(vectors)}. To use vectors, train on some rows first.")
    return {name: kind for name, kind in kinds.items() if kind != "vector"}


def _choose_kinds(
    columns: list[_Column],
    named: list[str | None],
    missing: list[str] | None,
    notify: Notify,
    tries_dates: bool = False,
) -> dict[str, str]:
    """Each column's kind: the one `named` by the user, or a guess. One that is left out has none.

    This is the one place where kinds are decided.
    """
    kinds: dict[str, str] = {}
    left_out: dict[str, list[_Column]] = defaultdict(list)  # by the reason
    for column, kind in zip(columns, named, strict=True):
        kind = kind or _guess(column, missing, notify)
        if kind == "dates" and tries_dates:  # `auto` will see whether they help
            kind = "date"
        if kind in KINDS:
            kinds[column.name] = kind
        elif kind != "ignore":
            left_out[kind].append(column)
    for reason, unused in left_out.items():
        _note_left_out(unused, reason, notify)
    return kinds


def _note_left_out(columns: list[_Column], reason: str, notify: Notify) -> None:
    """Say why these columns are left out, and which options would bring one in."""
    cells = (cell for column in columns for cell in column.table.sample[column.j] if cell)
    if all(map(is_number, cells)):
        ways = f"{Option('numeric')} or {Option('categorical')}"
    elif reason == "dates":
        ways = f"{Option('date')}, {Option('categorical')} or {Option('text')}"
    else:
        ways = f"{Option('categorical')} or {Option('text')}"
    advice = "" if reason == LISTS else f" To use one, name it with {ways}."
    notify(f"Left out as {reason}: {listed([column.name for column in columns])}.{advice}")


def _named_kinds(options: FeatureOptions, names: list[str], label: int | None) -> dict[int, str]:
    """By column, the kind that the options give it, which may be "ignore"."""
    kinds: dict[int, str] = {}
    for kind in ("ignore", *KINDS):
        for j in find_columns(getattr(options, kind), names, kind):
            if kinds.setdefault(j, kind) != kind or j == label:
                other = (
                    f"the label ({Option('label')})" if j == label else f"given to `{kinds[j]}=`"
                )
                raise InputError(
                    f"{Option(kind)}: the column {quoted(names[j])} is already {other}.", kind
                )
    for role, name in roles_in(names, options).items():
        j = names.index(name)
        if j == label or (role == "weight" and kinds.get(j) in KINDS):
            raise InputError(
                f"{Option(role)}: the column {quoted(name)} is the label or a feature.", role
            )
        kinds.setdefault(j, "ignore")  # the user may name a group or a time as a feature too
    return kinds


def check_options(schema: Schema, options: FeatureOptions, *traits: str) -> None:
    """Refuse options, and other traits of a job, that do not suit rows with this schema."""
    of_rows = {"several labels": schema.multi_label, "sparse rows": schema == INDEXED}
    require_compatible(*traits, *options_set_in(options), *filter(of_rows.get, of_rows))
    if options.multi_label and not schema.multi_label:
        raise InputError(
            f"{Option('multi_label')} is fixed by the model, which takes one label a row.",
            "multi_label",
        )
    if not schema.kinds:  # sparse rows have no columns, and those of records are yet to come
        return
    for j, kind in _named_kinds(options, schema.names, None).items():
        if schema.kinds.get(schema.names[j], "ignore") != kind:
            raise InputError(
                f"{Option(kind)}: the model has fixed the kind of {quoted(schema.names[j])}.", kind
            )


def _holds_ids(column: _Column) -> bool:
    """Whether a column only tells the rows apart, to judge by its name and its cells."""
    table, j, name, is_first, is_alone = column
    cells = [cell.removesuffix(".0") for cell in table.sample[j]]
    filled = [cell for cell in cells if cell not in MISSING_NUMBER]
    if len(cells) < 2:  # one record cannot show it, so its key must
        return bool(_ID_NAME.fullmatch(name))
    if len(filled) < 2 or any("." in cell and is_number(cell) for cell in filled):
        return False
    unique = len(set(filled)) == len(filled)
    unnamed_first = is_first and not is_alone and table.has_header and not table.names[j]
    if unnamed_first or _INDEX_NAME.fullmatch(name):  # an index repeats after frames are joined
        return unique or all(map(str.isdigit, filled))
    mostly_unique = unique or (len(filled) >= FEW_ROWS and len(set(filled)) >= 0.8 * len(filled))
    if mostly_unique and _ID_NAME.fullmatch(name):
        return True
    return not is_alone and _counts_rows(cells)


def _counts_rows(cells: list[str]) -> bool:
    """Whether it goes up by one, with some gaps or restarts. An hour or a month restarts often."""
    if len(cells) < FEW_ROWS or not all(re.fullmatch("[0-9]{1,18}", cell) for cell in cells):
        return False
    numbers = np.array(cells, np.int64)
    steps = np.diff(numbers)
    mostly_by_one = 2 * int(np.sum(steps == 1)) > len(steps)
    ends = numbers[:-1][steps <= 0]  # the last number before each restart
    restarts_irregularly = len(set(ends)) > 1 and len(cells) >= 40 * len(ends)
    return mostly_by_one and (len(ends) <= 2 or restarts_irregularly)


def _guess(column: _Column, missing: list[str] | None, notify: Notify) -> str:
    """A kind of column, or the reason to leave this one out."""
    table, j, name, *_ = column
    declared = table.types[j] if table.types else None
    if declared in _BY_TYPE:
        return _BY_TYPE[declared]
    if _is_spill(table, j):
        return "unnamed and almost empty"
    absent = {*MISSING_NUMBER, *(missing or ())}
    counts = Counter(cell for cell in table.sample[j] if cell not in absent)
    if NESTED in counts:
        return LISTS
    if _are_personal(counts):
        return "personal data"
    if _holds_ids(column):
        return "row ids"
    if declared == "number":
        return _kind_of_numbers(column, counts, notify)
    if _looks_numeric(counts):
        if _holds_codes(counts):
            notify(
                f"The column {quoted(name)} holds codes, some of them all digits, so they are "
                f"categories. See {Option('ignore')}."
            )
            return "categorical"
        if declared != "string":
            return _kind_of_numbers(column, counts, notify)
        seem_measured = len(counts) > 20 or any("." in cell for cell in counts)
        if seem_measured and all(map(is_number, counts)):
            notify(
                f"The column {quoted(name)} holds numbers as strings, so they are not read as "
                f"numbers. If they are measurements, name it with {Option('numeric')}."
            )
        return "categorical"
    if declared is None and all(_FRACTION.fullmatch(cell) or is_number(cell) for cell in counts):
        notify(
            f"Warning: the column {quoted(name)} holds fractions such as 1/2, which are read as "
            "words, not as numbers. Write them as decimals, or scale the column to whole numbers."
        )
    return _kind_of_words(name, counts)


def _kind_of_numbers(column: _Column, counts: Counter[str], notify: Notify) -> str:
    """Choose between "sparse" and "numeric", and say so if the column looks like an id."""
    table, j, name, is_first, is_alone = column
    rows = counts.total()
    # A key that a third of the records leave out may be sparse.
    if table.absent and rows and 3 * table.absent[j] >= table.absent[j] + rows:
        small = sum(
            n for cell, n in counts.items() if PLAIN.fullmatch(cell) and abs(float(cell)) <= 3
        )
        if 2 * small >= rows:  # counts or flags, which a record leaves out when they are 0
            return "sparse"
    counts_up = is_first and rows >= 8 and list(counts) == [*map(str, range(1, rows + 1))]
    if not is_alone and (counts_up or (rows >= FEW_ROWS and _ID_NAME.fullmatch(name))):
        notify(
            f"The column {quoted(name)} looks like an id, but is used as a number. See "
            f"{Option('ignore')}."
        )
    return "numeric"


def _looks_numeric(counts: Counter[str]) -> bool:
    numbers = [cell for cell in counts if is_number(cell)]
    # A word or two among many different numbers is a slip, not a category.
    few_words = len(numbers) > 4 * (len(counts) - len(numbers))
    return few_words or 2 * sum(counts[cell] for cell in numbers) >= counts.total()


def _holds_codes(counts: Counter[str]) -> bool:
    """Whether, beside cells of digits, too many are like the ticket KX 2291 to be slips."""
    others = [cell for cell in counts if not cell.isdigit()]
    codes = sum(bool(_CODE.fullmatch(cell)) for cell in others)
    letters = [cell for cell in others if len(cell) == 1 and cell.isupper()]  # as berths A and B
    rows_with_letters = sum(counts[cell] for cell in letters)
    has_letters = len(others) == len(letters) > 1 and 10 * rows_with_letters >= counts.total()
    return has_letters or codes >= max(2, 0.05 * len(counts), 0.8 * len(others))


def _are_personal(counts: Counter[str]) -> bool:
    """Whether most of the different cells are e-mail addresses or phone numbers."""
    return 2 * sum(
        bool(_PERSONAL.fullmatch(cell)) and not DATE.fullmatch(cell) for cell in counts
    ) > len(counts)


def _are_dates(counts: Counter[str]) -> bool:
    return 2 * sum(count for cell, count in counts.items() if DATE.fullmatch(cell)) > counts.total()


def _kind_of_words(name: str, counts: Counter[str]) -> str:
    """The kind of a column that does not hold numbers, or the reason to leave it out."""
    total = counts.total()
    if _are_dates(counts):
        return "dates"
    matches = [match for match in map(_WITH_UNIT.fullmatch, counts) if match]
    with_commonest_unit = max(Counter(match[1] for match in matches).values(), default=0)
    if with_commonest_unit > max(5, 0.8 * len(counts)):
        raise InputError(
            f"the column {quoted(name)} holds numbers with a unit, such as "
            f"{quoted(matches[0][0])}. Remove the unit, or use {Option('categorical')} or "
            f"{Option('ignore')}."
        )
    words_per_cell = sum(map(_count_words, counts)) / len(counts)
    if words_per_cell >= 6 or (words_per_cell >= 2 and 2 * len(counts) > total):
        return "text"
    return "row ids" if total >= 20 and len(counts) > 0.95 * total else "categorical"


def _count_words(cell: str) -> float:
    """About how many words a cell has. In a script without spaces, two characters make one."""
    unspaced = 0 if cell.isascii() else cell.translate(TOKENIZERS[LATEST].classes).count(UNSPACED)
    return len(cell.split()) + unspaced / 2
