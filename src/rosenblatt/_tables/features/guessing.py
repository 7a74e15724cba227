"""The type of a column that the user has not named, from a tally of its cells."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from ..._base.errors import InputError
from ..._base.text import NESTED, Notify, Option, listed, quoted
from ..._io.columns.lists import are_vectors, separator_in
from ..._io.table import Table
from ..._runtime.spelling import CURRENCIES, DATE, PLAIN, is_number
from ..._runtime.tokens import LATEST, TOKENIZERS, UNSPACED

_ID_NAME = re.compile(
    r"(?i:(.*[_. -])?(id|uuid|guid)|index|idx|row[_. ]?(no|num|number)?|no\.?|#|unnamed: \d+)"
    r"|.*[a-z](Id|ID)|序号|编号"
)
_INDEX_NAME = re.compile(r"(?i:row[_. ]?names?|unnamed: 0|__index_level_\d+__|__null_dask_index__)")
_CODE = re.compile(r"(?![lIOoS][\d.,]*$)[^\W\d].*\d.*")  # but not l5 or O.3, which are typos
# A phone number starts with + or 0, or has brackets or hyphens. Other digits may be an amount.
_PERSONAL = re.compile(
    r"([^<>@]{0,80}<)?[^\s@]{1,64}@[^\s@]{1,200}\.\w{2,20}>?"
    r"|(?=[+0(]|\d+-\d+-|(\d{3}[-. ]){2}\d{4}$|\d{3}-\d{4}$)(?![+(]?\d*\.\d*\)?$)"
    r"\+?([ ()./-]{0,3}\d){7,15}"
)
_WITH_UNIT = re.compile(r"[+-]?\d[\d.,]* ?([^\W\d]{1,5}(/[^\W\d]{1,3})?|°[CF]?)")
_DIGITS = re.compile("[0-9]{1,18}")
_FRACTION = re.compile(r"[+−-]?\d{1,3}/[1-9]\d{0,2}")
_BY_TYPE = {"category": "categorical", "text": "text", "date": "dates", "vector": "vector"}
LISTS = "lists or records"
GUESSES = "likeliest_predictions"  # the column that `suggest` adds, which must not be learnt from
FEW_ROWS = 20  # in fewer, whole numbers may well never repeat
FEW_COUNTED = 12  # rows. In fewer, a measurement may well go 1, 2, 3, …


class SampledColumn(NamedTuple):
    """Column j of a table, with the rows that have each of its cells but the missing ones."""

    table: Table
    j: int
    name: str
    counts: Counter[str]
    share: float = 1.0  # of its different cells, which `counts` has
    is_first: bool = False  # among the table's real columns
    is_alone: bool = False  # whether it is the only one beside the label
    may_ask: bool = False  # whether a doubt can be put to the user, as it cannot in a stream

    @property
    def declared(self) -> str | None:
        return self.table.types[self.j] if self.table.types else None


def guess(column: SampledColumn, notify: Notify) -> str:
    """A type of column, or the reason to leave this one out."""
    table, j, name, counts, *_ = column
    if name == GUESSES:
        return "a model's guesses"
    if _mostly(counts, _is_personal):
        return "personal data"
    if column.declared in _BY_TYPE:
        return _BY_TYPE[column.declared]
    if is_spill(table, j):
        return "unnamed and almost empty"
    if lists := table.lists_in(j):
        if any(NESTED in items for items in lists):
            return LISTS
        return "vector" if are_vectors(lists) else "text"
    if NESTED in counts:
        return LISTS
    if _holds_ids(column):
        return "row ids"
    if column.declared == "number" or _looks_numeric(counts):
        if column.declared != "number" and _holds_codes(counts):
            notify(
                f"The column {quoted(name)} holds codes, some of them all digits, so they are "
                f"categories. See {Option('ignore')}."
            )
            return "categorical"
        if column.declared != "string" or all(map(is_number, counts)):
            return _kind_of_numbers(column, notify)
        return "categorical"
    if _mostly(counts, _WITH_UNIT.fullmatch) and unit_of(column):
        return "numeric"
    if column.declared is None and all(
        _FRACTION.fullmatch(cell) or is_number(cell) for cell in counts
    ):
        notify(
            f"Warning: the column {quoted(name)} holds fractions such as 1/2, which are read as "
            "words, not as numbers. Write them as decimals, or scale the column to whole numbers."
        )
    return _kind_of_words(counts)


def unit_of(column: SampledColumn) -> str | None:
    """The unit of a column's numbers, such as $ or kg. It is "" if they only have separators.

    None if they are written plainly, or are not numbers.
    """
    cells = [cell for cell in column.counts if not PLAIN.fullmatch(cell)]
    units = {sign for cell in cells if is_number(cell) for sign in CURRENCIES + "%" if sign in cell}
    matches = list(filter(None, map(_WITH_UNIT.fullmatch, cells)))
    if len(matches) > max(5, 0.8 * len(column.counts)):
        by_unit = Counter(match[1] for match in matches)
        if 3 * max(by_unit.values()) > len(matches):  # else they are codes, such as seats
            units |= by_unit.keys()
    if len(units) > 1:
        raise InputError(
            f"the column {quoted(column.name)} holds numbers in several units: "
            f"{listed(sorted(units))}. Convert them to one, or use {Option('categorical')} or "
            f"{Option('ignore')}."
        )
    return units.pop() if units else "" if any(map(is_number, cells)) else None


def may_be_codes(column: SampledColumn) -> bool:
    """Whether it holds digits in strings that recur, which may be categories too."""
    counts = column.counts
    are_short = all(cell.isdigit() and len(cell) < 7 for cell in counts)
    return column.declared == "string" and are_short and 2 < len(counts) <= counts.total() / 3


def is_spill(table: Table, j: int) -> bool:
    """Whether a column only holds the ends of a few cells that had an unquoted separator."""
    name, cells = table.names[j], table.sample[j]
    unnamed = table.has_header and (not name or name.startswith("Unnamed: "))
    return unnamed and j > 0 and 2 * sum(map(bool, cells)) < len(cells)


def _mostly(counts: Counter[str], test: Callable[[str], object]) -> bool:
    return 2 * sum(bool(test(cell)) for cell in counts) > len(counts)


def _is_personal(cell: str) -> bool:
    return bool(_PERSONAL.fullmatch(cell)) and not DATE.fullmatch(cell)


def are_dates(counts: Counter[str]) -> bool:
    return _mostly(counts, DATE.fullmatch)


def _whole_numbers(cells: Collection[str]) -> np.ndarray | None:
    digits = [cell.removesuffix(".0") for cell in cells]
    return np.array(digits, np.int64) if all(map(_DIGITS.fullmatch, digits)) else None


def _holds_ids(column: SampledColumn) -> bool:
    """Whether a column only tells the rows apart, to judge by its name and its cells."""
    table, j, name, counts, share, is_first, is_alone, _ = column
    if len(table.sample[j]) < 2:  # one record cannot show it, so its key must
        return bool(_ID_NAME.fullmatch(name))
    rows, numbers = counts.total(), _whole_numbers(counts)
    if rows < 2 or (numbers is None and any("." in cell and is_number(cell) for cell in counts)):
        return False
    is_unique = len(counts) == rows
    unnamed_first = is_first and not is_alone and table.has_header and not table.names[j]
    if unnamed_first or _INDEX_NAME.fullmatch(name):  # an index repeats after frames are joined
        return is_unique or numbers is not None
    if _ID_NAME.fullmatch(name) and (is_unique or FEW_ROWS <= rows <= 1.25 * len(counts)):
        return True
    if is_alone or numbers is None or rows < FEW_COUNTED:
        return False
    # A count of the rows starts at 0 or 1, and skips few numbers.
    if (
        is_unique
        and numbers.min() * share <= (1 if share == 1 else 10)
        and numbers.max() * share < 1.5 * rows
    ):
        return True
    head = _whole_numbers(table.sample[j])
    return head is not None and (_restarts(head) or _restarts(head[::-1]))


def _restarts(numbers: np.ndarray) -> bool:
    """Whether it goes up by one, and seldom starts again. An hour or a month often does."""
    steps = np.diff(numbers)
    ends = numbers[:-1][steps < 0]  # the last number before each restart
    is_irregular = len(set(ends)) > 1 and len(numbers) >= 40 * len(ends)
    is_counted = len(numbers) >= FEW_ROWS and 2 * int(np.sum(steps == 1)) > len(steps)
    return is_counted and (0 < len(ends) <= 2 or is_irregular)


def _kind_of_numbers(column: SampledColumn, notify: Notify) -> str:
    """Choose between "sparse" and "numeric". It refuses numbers that may well be row ids."""
    table, j, name, counts, share, _, is_alone, may_ask = column
    rows = counts.total()
    # A key that a third of the records leave out may be sparse.
    if table.absent and rows and 2 * table.absent[j] >= sum(map(bool, table.sample[j])):
        small = sum(
            n for cell, n in counts.items() if PLAIN.fullmatch(cell) and abs(float(cell)) <= 3
        )
        if 2 * small >= rows:  # counts or flags, which a record leaves out when they are 0
            return "sparse"
    if is_alone or rows < FEW_ROWS:
        return "numeric"
    if may_ask and len(counts) == rows and (numbers := _whole_numbers(counts)) is not None:
        expected_repeats = (rows / share) ** 2 / (2 * (int(np.ptp(numbers)) + 1))  # of measurements
        are_long = numbers.min() >= 10**5 and numbers.max() < 10 * int(numbers.min())
        if expected_repeats >= 8 or are_long:
            raise InputError(
                f"the column {quoted(name)} holds whole numbers that never repeat, so it may be a "
                f"row id. If so, use {Option('ignore', name)}. If it is a measurement, use "
                f"{Option('numeric', name)}."
            )
    if _ID_NAME.fullmatch(name):
        notify(
            f"The column {quoted(name)} looks like an id, but is used as a number. See "
            f"{Option('ignore')}."
        )
    return "numeric"


def _looks_numeric(counts: Counter[str]) -> bool:
    numbers = [cell for cell in counts if is_number(cell)]
    # A word or two among many different numbers is a typo, not a category.
    few_words = len(numbers) > 4 * (len(counts) - len(numbers))
    return few_words or 2 * sum(counts[cell] for cell in numbers) >= counts.total()


def _holds_codes(counts: Counter[str]) -> bool:
    """Whether cells of digits are codes: they have leading zeros, or other codes stand among them.

    A typo in a number does not come again and again, and is not like the ticket KX 2291.
    """
    others = [cell for cell in counts if not cell.isdigit()]
    if not others:
        return any(len(cell) > 1 and cell[0] == "0" for cell in counts)
    codes = sum(bool(_CODE.fullmatch(cell)) for cell in others)
    recurring = [counts[cell] for cell in others if counts[cell] > 1 and not is_number(cell)]
    has_words = (
        len(recurring) > (len(counts) > FEW_ROWS)
        and 10 * sum(recurring) >= counts.total()
        and not any(map(is_number, others))
    )
    return has_words or codes >= max(2, 0.05 * len(counts), 0.8 * len(others))


def _kind_of_words(counts: Counter[str]) -> str:
    """The type of a column that does not hold numbers, or the reason to leave it out."""
    if are_dates(counts):
        return "dates"
    words_per_cell = sum(map(_count_words, counts)) / len(counts)
    rows = counts.total() - max(counts.values()) + 1  # a stock answer counts once
    is_varied = 2 * len(counts) > (rows if len(counts) >= FEW_ROWS else counts.total())
    if (
        words_per_cell >= 6
        or (words_per_cell >= 2 and is_varied)
        or separator_in(counts) not in (None, " ")
    ):
        return "text"
    return (
        "row ids"
        if counts.total() >= FEW_ROWS and len(counts) > 0.95 * counts.total()
        else "categorical"
    )


def _count_words(cell: str) -> float:
    """About how many words a cell has. In a script without spaces, two characters make one."""
    unspaced = 0 if cell.isascii() else cell.translate(TOKENIZERS[LATEST].classes).count(UNSPACED)
    return len(cell.split()) + unspaced / 2
