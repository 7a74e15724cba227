"""Choosing each column's kind: from the options, else from its type, else from a sample."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from ..._base.capabilities import require_compatible
from ..._base.errors import InputError
from ..._base.options import COLUMN_TYPES, ROLES, FeatureOptions, FileOptions, options_set_in
from ..._base.text import Notify, Option, listed, quoted
from ..._io.census import Tally, census_of
from ..._io.columns.lists import are_indicators, likely_separator, separator_in
from ..._io.record_table import RecordTable
from ..._io.schema import names_of
from ..._io.table import Source, Table
from ..._runtime.schema import INDEXED, Schema, find_column, find_columns
from ..._runtime.spelling import MISSING_NUMBER, Lookup, is_number
from ..._runtime.tagging.tags import parts
from .guessing import LISTS, SampledColumn, are_dates, guess, is_spill, may_be_codes, unit_of
from .label_checks import check_labels

FEW_CODES = 10


def file_schema(
    table: Source, file: FileOptions, options: FeatureOptions, notify: Notify
) -> Schema:
    """The schema of a file, whose label is one of its columns."""
    if not isinstance(table, Table):
        return replace(INDEXED, label_sep=label_sep_of(table, None, options, file.label_sep))
    if not table.sample[0]:
        raise InputError("it has no rows of data below its header.")
    table.look_ahead()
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
    census = census_of(table)
    labels = census[label].counts
    if _are_span_tags(labels):
        notify(
            "Warning: the labels are span tags, and a table's model sees each token alone. For a "
            "tagger, save a token and its tag on each line, with a blank line after each sentence."
        )
    missing = table.missing if file.missing is None else file.missing
    label_sep = label_sep_of(table, label, options, file.label_sep, labels)
    names = names_of(table)
    unused = {names[j] for j in find_columns(options.ignore, names, "ignore")}
    unused.update(roles_in(names, options).values())
    check_labels(table, label, census, label_sep, missing, notify, unused)
    schema = choose_schema(table, label, options, notify, missing, census)
    schema.label_sep = label_sep
    schema.indicators = are_indicators(table.lists_in(label))
    if table.decimal == "," or (schema.units and table.decimal):
        schema.decimal = table.decimal
    return schema


def _check_default_label(table: Table, label: int, real: list[int], names: list[str]) -> None:
    """Refuse a last column that cannot be the label, when the user has named none."""
    if is_spill(table, label):
        sizes = {j: len(set(table.sample[j])) for j in real if not is_spill(table, j)}
        # The likeliest is the last of those with the fewest values, but more than one.
        likely = min(reversed(sizes), key=lambda j: (sizes[j] < 2, sizes[j]))
        raise InputError(
            "its last column has no name and is almost empty, so it is not the label. Name the "
            f"label with {Option('label')}; it is most likely {quoted(names[likely])}."
        )
    labels = Counter(table.sample[label])
    if len(labels) > 5 and are_dates(labels):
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
    source: Source,
    label: int | None,
    options: FeatureOptions,
    named_sep: str | None = None,
    counts: Counter[str] | None = None,
) -> str | None:
    """What separates the labels on a row, given their `counts`. None if a row has one label."""
    if named_sep:
        return None if named_sep == "none" else named_sep
    if source.has_label_lists(label):
        return ","
    if counts is None and label is not None and isinstance(source, Table):
        counts = Counter(source.sample[label])
    if sep := separator_in(counts or {}):
        return sep
    return (likely_separator(counts or ()) or ",") if options.multi_label else None


def _real_columns(table: Table) -> list[int]:
    """All but those with neither a name nor a cell, which a closing separator makes."""
    return [j for j, name in enumerate(table.names) if name or table.types or any(table.sample[j])]


def choose_schema(
    table: Table,
    label: int | None,
    options: FeatureOptions,
    notify: Notify,
    missing: list[str] | None = None,
    census: list[Tally] | None = None,
) -> Schema:
    """A table's schema, with each column's kind. `label` is None if the labels are elsewhere."""
    names, real = names_of(table), _real_columns(table)
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"more than one column is named {listed(twice)}. Rename them.")
    named_kinds = _named_types(options, names, label)
    is_alone = len(real) - (label is not None) == 1
    census = census or census_of(table)
    may_ask = not table.is_live and type(table) is not RecordTable
    columns = [
        SampledColumn(
            table,
            j,
            names[j],
            _present(census[j].counts, missing),
            census[j].share,
            j == real[0],
            is_alone,
            may_ask,
        )
        for j in real
        if j != label
    ]
    named = [named_kinds.get(column.j) for column in columns]
    column_types = _choose_types(columns, named, notify, tries_dates=options.auto)
    if not column_types:
        raise InputError("no column is left to learn from.")
    roles = roles_in(names, options)
    schema = Schema(
        names,
        table.has_header,
        "" if label is None else names[label],
        column_types,
        missing,
        roles=roles,
    )
    schema.names += [""] * (label is None)
    for column, kind in zip(columns, named, strict=True):
        if column_types.get(column.name) == "numeric":
            if (unit := unit_of(column)) is not None:
                schema.units[column.name] = unit
            if not kind and may_be_codes(column):
                schema.levels.append(column.name)
    return schema


def _present(counts: Counter[str], missing: list[str] | None) -> Counter[str]:
    absent = {*MISSING_NUMBER, *(missing or ())}
    return Counter({cell: rows for cell, rows in counts.items() if cell not in absent})


def roles_in(names: list[str], options: FeatureOptions) -> dict[str, str]:
    """The columns that weigh or split the rows."""
    wanted = {role: name for role in ROLES if (name := getattr(options, role)) is not None}
    return {role: names[find_column(name, names, role)] for role, name in wanted.items()}


def types_of_keys(
    table: Table,
    options: FeatureOptions,
    missing: list[str] | None,
    notify: Notify,
    is_whole: bool = False,
) -> dict[str, str]:
    """The column types of some records' keys. The options may name keys that have not come yet.

    Unless it `is_whole`, the table has only the keys that are new.
    """
    type_by_name: dict[str, str] = {}
    for kind in ("ignore", *COLUMN_TYPES):
        names = getattr(options, kind)
        if isinstance(names, str):
            names = [names]
        for name in names:  # which may be one key, or several with commas between them
            type_by_name |= dict.fromkeys({str(name), *str(name).split(",")}, kind)
    for name in (options.group, options.time):
        if name is not None:
            type_by_name[str(name)] = "ignore"
    is_alone = is_whole and len(table.names) == 1
    columns = [
        SampledColumn(
            table, j, name, _present(Counter(table.sample[j]), missing), is_alone=is_alone
        )
        for j, name in enumerate(table.names)
    ]
    column_types = list(type_by_name.values())
    places = map(Lookup(type_by_name), (column.name for column in columns))
    named = [column_types[place] if place >= 0 else None for place in places]
    # A stream cannot take a column both as numbers and as categories, so it goes by their count.
    named = [
        kind
        or ("categorical" if may_be_codes(column) and len(column.counts) <= FEW_CODES else None)
        for column, kind in zip(columns, named, strict=True)
    ]
    return without_vectors(_choose_types(columns, named, notify), notify)


def without_vectors(column_types: dict[str, str], notify: Notify) -> dict[str, str]:
    """Leave out the vector columns: a model that starts online has no rows to scale them by."""
    if vectors := [name for name, kind in column_types.items() if kind == "vector"]:
        notify(f"Left out as {LISTS}: {listed(vectors)}. To use vectors, train on some rows first.")
    return {name: kind for name, kind in column_types.items() if kind != "vector"}


def _choose_types(
    columns: list[SampledColumn],
    named: list[str | None],
    notify: Notify,
    tries_dates: bool = False,
) -> dict[str, str]:
    """Each column's kind: the one `named` by the user, or a guess. One that is left out has none.

    This is the one place where column types are decided.
    """
    column_types: dict[str, str] = {}
    left_out: dict[str, list[SampledColumn]] = defaultdict(list)  # by the reason
    for column, kind in zip(columns, named, strict=True):
        kind = kind or guess(column, notify)
        if kind == "dates" and tries_dates:  # `auto` will see whether they help
            kind = "date"
        if kind in COLUMN_TYPES:
            column_types[column.name] = kind
        elif kind != "ignore":
            left_out[kind].append(column)
    for reason, unused in left_out.items():
        _note_left_out(unused, reason, notify)
    return column_types


def _note_left_out(columns: list[SampledColumn], reason: str, notify: Notify) -> None:
    """Say why these columns are left out, and which options would bring one in."""
    if all(is_number(cell) for column in columns for cell in column.counts):
        ways = f"{Option('numeric')} or {Option('categorical')}"
    elif reason == "dates":
        ways = f"{Option('date')}, {Option('categorical')} or {Option('text')}"
    else:
        ways = f"{Option('categorical')} or {Option('text')}"
    advice = "" if reason == LISTS else f" To use one, name it with {ways}."
    notify(f"Left out as {reason}: {listed([column.name for column in columns])}.{advice}")


def _named_types(options: FeatureOptions, names: list[str], label: int | None) -> dict[int, str]:
    """By column, the kind that the options give it, which may be "ignore"."""
    column_types: dict[int, str] = {}
    for kind in ("ignore", *COLUMN_TYPES):
        for j in find_columns(getattr(options, kind), names, kind):
            if column_types.setdefault(j, kind) != kind or j == label:
                other = (
                    f"the label ({Option('label')})"
                    if j == label
                    else f"given to `{column_types[j]}=`"
                )
                raise InputError(
                    f"{Option(kind)}: the column {quoted(names[j])} is already {other}.", kind
                )
    for role, name in roles_in(names, options).items():
        j = names.index(name)
        if j == label or (role == "weight" and column_types.get(j) in COLUMN_TYPES):
            raise InputError(
                f"{Option(role)}: the column {quoted(name)} is the label or a feature.", role
            )
        column_types.setdefault(j, "ignore")  # the user may name a group or a time as a feature too
    return column_types


def check_options(schema: Schema, options: FeatureOptions, *traits: str) -> None:
    """Refuse options, and other traits of a job, that do not suit rows with this schema."""
    of_rows = {"several labels": schema.multi_label, "sparse rows": schema == INDEXED}
    require_compatible(*traits, *options_set_in(options), *filter(of_rows.get, of_rows))
    if options.multi_label and not schema.multi_label:
        raise InputError(
            f"{Option('multi_label')} is fixed by the model, which takes one label a row.",
            "multi_label",
        )
    if not schema.column_types:  # sparse rows have no columns, and those of records are yet to come
        return
    for j, kind in _named_types(options, schema.names, None).items():
        if schema.column_types.get(schema.names[j], "ignore") != kind:
            raise InputError(
                f"{Option(kind)}: the model has fixed the kind of {quoted(schema.names[j])}.", kind
            )
