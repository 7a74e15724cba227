"""Finding a category in C and SQL, which have no Unicode rules to make a cell's key with.

They trim a cell, and try three tables in turn. Each entry is what the library itself finds.
"""

import string
import unicodedata
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple

from ..._runtime.dates import EPOCH, readings_of
from ..._runtime.spelling import PLAIN, key_of
from ..._runtime.vocabulary import NOWHERE, CategoryList
from ..._tables.features.encoders.dates import DateOrder

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_TRUTHS = {
    **dict.fromkeys(("yes", "y", "t", "on"), "true"),
    **dict.fromkeys(("no", "n", "f", "off"), "false"),
}
_EXACT_DIGITS = 15  # two numbers of no more digits than this are two floats


class Spellings(NamedTuple):
    """A column's levels, by three ways to look at a cell."""

    exact: dict[str, int]  # the cell as it is; a level of −1 ends the search
    by_key: dict[str, int]  # in small letters, and without a closing period
    by_number: dict[float, int]  # as a plain number


def spellings_of(categories: list[str], missing: list[str]) -> Spellings:
    """The tables that find these categories. `missing` lists the spellings of a missing cell."""
    vocabulary = CategoryList(categories)
    tables = Spellings(exact={}, by_key={}, by_number={})
    for word in [*categories, "true", "false", "1", "0"]:
        key = key_of(word)
        if word in missing or (level := vocabulary.find_loosely(word)) == NOWHERE:
            continue
        if isinstance(key, Decimal) and len(key.normalize().as_tuple().digits) <= _EXACT_DIGITS:
            tables.by_number[float(key)] = level
            if PLAIN.fullmatch(word):
                continue
        for form in _forms_of(word):
            if vocabulary.find_loosely(form) == level:
                tables.by_key[_simple_key(form)] = level
    for word, level in vocabulary.places.items():
        if vocabulary.find_loosely(word) != level:  # another category has the same key
            tables.exact.update({word: level, unicodedata.normalize("NFD", word): level})
    tables.exact.update(dict.fromkeys(missing, vocabulary.places.get("", NOWHERE)))
    return tables


def typed_spellings(categories: list[str]) -> dict[str, int]:
    """How a database writes those categories that it may have read as booleans or as dates."""
    order = DateOrder()
    order.observe("", categories)
    levels = {}
    for level, word in enumerate(categories):
        by_day, by_month = readings_of(word)
        # `shown` holds True if some date must have its day first, and False if its month.
        moment = by_day if True in order.shown else by_month
        if truth := _TRUTHS.get(word.lower()):
            levels[truth] = level
        elif moment and (by_day == by_month or len(order.shown) == 1):
            written = str(EPOCH + timedelta(seconds=moment.local))
            levels |= dict.fromkeys([written, written.removesuffix(" 00:00:00")], level)
    return levels


def _forms_of(word: str) -> list[str]:
    """The ways in which a cell is likely to spell the word."""
    cases = [word, word.lower(), word.upper(), word.title(), word.capitalize(), str(key_of(word))]
    return [unicodedata.normalize(form, case) for form in ("NFC", "NFD") for case in cases]


def _simple_key(cell: str) -> str:
    """The key that C and SQL can make: small ASCII letters, and no closing period."""
    return cell.translate(_ASCII_LOWER).removesuffix(".") or cell
