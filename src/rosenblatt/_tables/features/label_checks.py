"""Checks on a file's label, whatever mistake may have caused them to fail."""

from collections import Counter
from collections.abc import Collection, Iterable

from ..._base.errors import InputError
from ..._base.text import NESTED, Notify, Option, counted, quoted
from ..._io.census import Tally
from ..._io.columns.lists import likely_separator
from ..._io.schema import names_of
from ..._io.table import Table
from ..._runtime.spelling import MISSING

FEW_CLASSES, FEW_ROWS = 10, 30


def check_labels(
    table: Table,
    label: int,
    census: list[Tally],
    sep: str | None,
    missing: list[str] | None,
    notify: Notify,
    unused: Collection[str] = (),
) -> None:
    """Refuse labels that cannot be what the user means. `sep` parts them, if a row has several.

    `unused` names the columns that are to be no features.
    """
    labels, name = census[label].counts, quoted(names_of(table)[label])
    if sep:
        return
    if missing is None and not table.types:
        _refuse_missing_like(labels)
    if table.is_live:
        return
    classes, rows = len(labels), labels.total()
    if classes > FEW_CLASSES and classes > 0.9 * rows and table.elsewhere:
        raise InputError(
            f"the label {name} has {classes:,} different values in {counted(rows, 'row')}, so it "
            f"is not a class. Name another column with {Option('label')}.{table.elsewhere}"
        )
    _refuse_second_header(table, label, census)
    if other := _giveaway(table, label, census, unused):
        notify(
            f"Warning: the column {quoted(other)} alone gives the label {name} on every row. If "
            f"it will not be known when you predict, leave it out with {Option('ignore')}."
        )
    note_label_lists(labels, notify)


def note_label_lists(labels: Iterable[str], notify: Notify) -> None:
    """Warn if the labels look like lists, though their parts do not occur alone."""
    if sep := likely_separator(labels):
        how = f"{Option('multi_label', True)}" if sep == "," else f"{Option('label_sep', sep)}"
        notify(
            f"Warning: the labels look like lists, joined by {sep!r}, and each different list "
            f"counts as a class of its own. For several labels on a row, use {how}."
        )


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


def _is_few_valued(counts: Counter[str]) -> bool:
    return counts.total() >= FEW_ROWS and 5 * len(counts) <= counts.total()


def _refuse_second_header(table: Table, label: int, census: list[Tally]) -> None:
    """Refuse a first row that shares no value with any other, where all the others share theirs."""
    columns = [j for j, (counts, _) in enumerate(census) if _is_few_valued(counts)]
    if table.has_header and not table.types and label in columns and len(columns) > 1:
        lone = ([cell for cell, rows in census[j].counts.items() if rows == 1] for j in columns)
        if all(cells == table.sample[j][:1] for j, cells in zip(columns, lone, strict=True)):
            raise InputError(
                f"{table.unit} {getattr(table, 'first_line', 2)} looks like a second header, as "
                "no other row has its values, such as the label "
                f"{quoted(table.sample[label][0])}. Delete it."
            )


def _giveaway(table: Table, label: int, census: list[Tally], unused: Collection[str]) -> str | None:
    """The name of a column of few values from which the label follows, among the first rows."""
    labels = table.sample[label]
    if len(set(labels)) < 2 or len(table.names) < 3 or NESTED in labels:
        return None
    for j, cells in enumerate(table.sample):
        if j != label and _is_few_valued(census[j].counts) and _is_few_valued(Counter(cells)):
            pairs = set(zip(cells, labels, strict=True))
            if len(pairs) == len(set(cells)) and names_of(table)[j] not in unused:
                return names_of(table)[j]
    return None
