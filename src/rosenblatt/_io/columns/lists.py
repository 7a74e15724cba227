"""Lists in cells. The same rules hold for labels and for features."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..._base.text import NESTED
from ..._runtime.records import is_scalar
from ..._runtime.spelling import PLAIN, is_number, spelling_of

SEPARATORS = ",;| "
ALONE = 0.8  # the share of a list's parts that must also occur alone
TRUE, FALSE = ("1", "1.0", "true"), ("0", "0.0", "false")
_ITEM = r"""'[^']*+'|"[^"]*+"|[-+]?[\d.]++(?:[eE][-+]?\d++)?+"""
_BRACKETED = re.compile(rf"\[\s*+((?:(?:{_ITEM})[,\s]*+)*+)\]")


def bracketed(cell: str) -> list[str] | None:
    """The items of a list as Python, NumPy or JSON writes it. None for any other cell."""
    match = _BRACKETED.fullmatch(cell.strip())
    if not match:
        return None
    return [item[1:-1] if item[0] in "'\"" else item for item in re.findall(_ITEM, match[1])]


def items_in(cell: str, sep: str) -> list[str]:
    """The items in a cell of text, which is read as ['a', 'b'], or else split at `sep`."""
    items = bracketed(cell)
    return cell.split(sep) if items is None else items


def separator_in(counts: Mapping[str, int]) -> str | None:
    """What parts the lists in some cells, each with its number of rows. None if they are no lists.

    They are lists if they have brackets, or if their parts also occur alone or in any position.
    """
    cells = {cell: rows for cell, rows in counts.items() if cell}
    if cells and all(bracketed(cell) is not None for cell in cells):
        return ","
    for sep in SEPARATORS:
        lists = {
            cell: [part for part in map(str.strip, cell.split(sep)) if part]
            for cell in cells
            if sep in cell and not is_number(cell)
        }
        parts = Counter[str]()
        for cell, items in lists.items():
            parts.update(dict.fromkeys(items, cells[cell]))
        whole = set(cells)  # the parts that are values in their own right
        if sep != " " and len(set(map(len, lists.values()))) > 1:
            firsts = {part for items in lists.values() for part in items[:1]}
            whole |= firsts.intersection(part for items in lists.values() for part in items[1:])
        if len(parts) > 1 and sum(parts[part] for part in whole) >= ALONE * parts.total():
            return sep
    return None


def likely_separator(cells: Iterable[str]) -> str | None:
    """Return a character that splits some cell into parts which are each in another cell too."""
    different = set(cells)
    for sep in SEPARATORS.strip():
        lists = [set(map(str.strip, cell.split(sep))) for cell in different]
        uses = Counter(part for parts in lists for part in parts)
        if any(len(parts) > 1 and min(map(uses.__getitem__, parts)) > 1 for parts in lists):
            return sep
    return None


def are_vectors(lists: Sequence[Sequence[str]]) -> bool:
    """Whether the lists that are not empty all hold equally many numbers, and at least two."""
    lengths = set(map(len, lists)) - {0}
    firsts = (item for items in lists[:20] for item in items[:20])
    return len(lengths) == 1 and lengths != {1} and all(map(PLAIN.fullmatch, firsts))


def are_indicators(lists: Sequence[Sequence[str]]) -> bool:
    """Whether each list says, by a 0 or a 1 at each place, which labels a row has."""
    items = {item for items in lists for item in items}
    has_repeats = any(len(set(items)) < len(items) for items in lists)
    is_one_hot = any(tuple(items) == ("1", "0") for items in lists)  # a set would be in order
    return (
        len(set(map(len, lists))) == 1 and items <= {*TRUE, *FALSE} and (has_repeats or is_one_hot)
    )


def indicated(items: Sequence[str]) -> list[str]:
    """The places, from 0, of the ones among some indicators."""
    return [str(place) for place, item in enumerate(items) if item.strip() in TRUE]


def items_of(cell: Iterable[Any]) -> tuple[str, ...]:
    """Spell the items of a typed list. One that is itself a list is `NESTED`.

    The items of a mapping from names to 0 and 1 are the names that have a 1.
    """
    if isinstance(cell, Mapping):
        marks = items_of(cell.values())
        if not {*marks} <= {*TRUE, *FALSE}:
            return (NESTED,)
        return tuple(str(name) for name, mark in zip(cell, marks, strict=True) if mark in TRUE)
    items = tuple(cell)
    if all(type(item) is str for item in items):  # the usual case, and much faster
        return items
    return tuple(spelling_of(item) if is_scalar(item) else NESTED for item in items)
