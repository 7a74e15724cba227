"""How people spell numbers, dates, missing cells and labels."""

import re
import struct
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any, TypeVar

from .._base.errors import InputError
from .._base.text import Option, quoted
from .unicode import normalised

T = TypeVar("T")
MEMO_SIZE = 2**19  # answers that a `Memo` keeps

# "-" and "none" may be real labels or categories, so they are missing only among numbers.
MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "#NA", "NaN", "nan", "NULL", "null", "<NA>", r"\N")
REAL_WORDS = ("NA", "N/A", "n/a")  # among categories, as they may mean Namibia or "not applicable"
MISSING_NUMBER = (
    *MISSING,
    *("-", "--", "—", "–", ".", "na", "Na", "N.A.", "n.a.", "NAN", "Null", "#NULL!"),
    *("-nan", "None", "none", "NONE", "missing", "Missing", "MISSING"),
    *("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"),  # a spreadsheet's errors
)

PLAIN = re.compile(r"[+-]?([0-9]+(?:\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,4})?")
DATE = re.compile(
    r"((Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
    r"([A-Z][a-z]{2} +\d{1,2}(?= \d\d:)"
    r"|\d{4}[-/.年]\d{1,2}[-/.月]\d{1,2}日?|\d{1,2}[-/.]\d{1,2}[-/.](\d{4}|\d\d)"
    r"|\d{1,2}[- ][A-Za-z]{3,9}[- ,]+\d{2,4}|[A-Za-z]{3,9}\.? \d{1,2},? \d{4}|\d{4}-\d\d)"
    r"([T ,]+\d{1,2}:\d\d.*)?|\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[APap][Mm])?"
)
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d:\d\d)(\.\d+)?(Z|[+-][\d:]+)?)?")
_PROSE = re.compile(r"[^\W\d]")  # starts with a letter
CURRENCIES = "$€£¥₹"
_CURRENCY = re.compile(r"^([+-]?)[$€£¥₹] ?| ?[$€£¥₹]$")
# By decimal mark: a number with separators between its thousands. Group 1 starts with one.
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9][0-9]{{0,2}}([{separators}][0-9]{{3}})+({point}[0-9]*)?")
    for mark, separators, point in ((".", ", '’", r"\."), (",", ". '’", ","), (None, " '’", r"\."))
}


def plain_number(cell: str, decimal: str | None) -> str | None:
    """The cell as Python writes numbers, or None. With no `decimal` decided, a comma fails."""
    if decimal != "," and PLAIN.fullmatch(cell):
        return cell
    if _PROSE.match(cell):
        return None
    # Full-width digits and hard spaces are read; superscripts and the like must not become digits.
    text = cell.strip().translate(_TYPOGRAPHY)
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]  # as accountants write a negative amount
    is_percent = text.endswith("%")
    text = _CURRENCY.sub(lambda match: match[1] or "", text.removesuffix("%").rstrip())
    if grouped := _GROUPED[decimal].fullmatch(text):
        separator = grouped[1][0]
        text = text.replace(separator, "")
    if decimal == ",":
        text = "" if "." in text else text.replace(",", ".")
    if not PLAIN.fullmatch(text):
        return None
    if is_percent:
        sign, digits, exponent = Decimal(text).as_tuple()
        return str(Decimal((sign, digits, int(exponent) - 2)))
    return text


_TYPOGRAPHY = str.maketrans("０１２３４５６７８９．－＋％−\xa0\u202f\u2009", "0123456789.-+%-   ")


def plain_amount(cell: str, decimal: str | None, unit: str) -> str | None:
    """As `plain_number`, in a column with this unit. A cell may leave it out, but have no other."""
    if unit and any(sign in cell for sign in CURRENCIES if sign != unit):
        return None
    if unit not in (*CURRENCIES, "%", ""):
        cell = cell.removesuffix(unit).rstrip()
    return plain_number(cell, decimal)


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return plain_number(cell, ".") is not None or plain_number(cell, ",") is not None


class Missing:
    """What counts as a missing cell: the usual spellings, or else the user's `spellings`.

    Among numbers and labels, a given number counts however it is written: -999 is also -999.0.
    One such as -9,999, whose comma may part thousands, counts only as it is spelt.
    """

    def __init__(self, spellings: Sequence[str] | None, na_is_a_word: bool = True) -> None:
        self.labels = {"", *(MISSING if spellings is None else spellings)}  # in a file of text
        self.words = self.labels.difference(
            REAL_WORDS if spellings is None and na_is_a_word else ()
        )
        self.among_numbers = {"", *(MISSING_NUMBER if spellings is None else spellings)}
        with_points = (
            word if plain_number(word, ".") else word.replace(",", ".") for word in spellings or ()
        )
        self.values = {float(word) for word in with_points if PLAIN.fullmatch(word)}

    def has_value(self, cell: str, decimal: str | None) -> bool:
        """Whether the cell is a number whose value means that it is missing."""
        plain = plain_number(cell, decimal) if self.values else None
        return plain is not None and float(plain) in self.values


def choose_decimal(cells: Iterable[str], separator: str, known: str | None = None) -> str | None:
    """The mark that the number-like cells show, or else the `known` one. 1,234 shows nothing."""
    cells = list(cells)
    votes = {".": 0, ",": 0}
    unclear = None  # a cell that is a different number under each mark
    for cell in cells:
        if votes["."] > len(cells) / 2:
            break
        by_point, by_comma = plain_number(cell, "."), plain_number(cell, ",")
        if (by_point is None) != (by_comma is None):
            votes["." if by_point else ","] += 1
        elif by_point != by_comma and "," in cell and cell.lstrip("(+-")[:1] in "$£¥₹":
            votes["."] += 1  # amounts in these currencies have commas between their thousands
        elif by_point != by_comma and ("," in cell or separator == ";"):
            unclear = cell
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if unclear and not known:
        raise InputError(unclear_decimal(unclear))
    return known


def unclear_decimal(cell: str) -> str:
    """The message for a cell that is a different number under each decimal mark."""
    return (
        f"{quoted(cell)} may have a decimal mark or a thousands separator. "
        f"Say which is the decimal mark with {Option('decimal', '.')} or {Option('decimal', ',')}"
    )


def key_of(word: str) -> str | Decimal:
    """A name, label or category without its case, closing period or way to write a number."""
    if word.isascii() and word.isalnum() and (word.isdigit() or word[0].isalpha()):
        return Decimal(word) if word.isdigit() else word.lower()
    word = " ".join(normalised("NFKC", word).split())
    if moment := _MOMENT.fullmatch(word):  # as Arrow and Python each write a time
        date, time, fraction, zone = moment.groups("")
        zone = zone.replace("Z", "+0000").replace(":", "")
        return f"{date} {time or '00:00:00'}{fraction.rstrip('0.')}{zone}"
    number = plain_number(word, None)
    if number is None and "." not in word:
        number = plain_number(word, ",")
    if number is None or "%" in word:
        return word.casefold().removesuffix(".") or word
    return Decimal(number)


def places_by_key(places: dict[str, int]) -> dict[str | Decimal, int]:
    """The words' places by their keys. A key that two words share has the place −1."""
    by_key: dict[str | Decimal, int] = {}
    for word, place in places.items():
        key = key_of(word)
        by_key[key] = -1 if key in by_key else place
    return by_key


# For each key that is a truth value, the key of its other spelling.
_SAME: dict[Any, Any] = {"true": Decimal(1), "false": Decimal(0), 1: "true", 0: "false"}


def category_by_key(by_key: dict[str | Decimal, int], word: str) -> int:
    """The place of the category with the word's key, or −1. True is also 1, and false is 0."""
    key = key_of(word)
    return by_key.get(key if key in by_key else _SAME.get(key, key), -1)


class Memo(dict[str, T]):
    """A cache: `memo[word]` applies a rule to a word, and remembers the answer for short words."""

    def __init__(self, rule: Callable[[str], T], size: int = MEMO_SIZE) -> None:
        self.rule, self.size = rule, size

    def __missing__(self, word: str) -> T:
        if len(self) >= self.size:
            self.clear()
        answer = self.rule(word)
        if len(word) <= 100:
            self[word] = answer
        return answer


class Lookup:
    """Finds a word among known ones: as spelt, or else by its key if that is unambiguous."""

    def __init__(self, known: Iterable[str]) -> None:
        self.words = list(known)
        self._exact = dict(zip(self.words, range(len(self.words)), strict=True))
        self._by_key: dict[str | Decimal, int] | None = None
        self.loosely = Memo(self._find_by_key)

    def __reduce__(self) -> tuple[type, tuple[list[str]]]:
        return Lookup, (self.words,)

    def __call__(self, word: str) -> int:
        """The word's place among the known ones, or −1."""
        return self._exact[word] if word in self._exact else self.loosely[word]

    def _find_by_key(self, word: str) -> int:
        if self._by_key is None:
            self._by_key = places_by_key(self._exact)
        return self._by_key.get(key_of(word), -1)


def is_near(key: str, name: str) -> bool:
    """Whether a key could be a typo for a name: one character added, dropped, changed or swapped.

    Case and punctuation do not count. Names such as x1 and x2 are no typos for each other.
    """
    a, b = (re.sub(r"[\W_]", "", word[:100].lower()) for word in (key, name))
    if a != b and (min(len(a), len(b)) < 3 or re.sub(r"\d", "", a) == re.sub(r"\d", "", b)):
        return False
    while a and b and a[0] == b[0]:
        a, b = a[1:], b[1:]
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])


def fault_in_keys(
    absent: Sequence[str], unknown: Sequence[str], required: Sequence[str], is_empty: bool
) -> str | None:
    """Why a record that lacks some columns, and has some unknown keys, cannot be answered."""
    for name in absent[:100]:
        for key in unknown[:100]:
            if is_near(key, name):
                return f"The record lacks {name!r}, and has {key!r}. Correct the key."
    lacking = absent if is_empty else sorted(set(absent).intersection(required))
    if lacking:
        names = ", ".join(map(repr, lacking[:8]))
        return f"The record lacks {names}. If a value is missing, give its key with null."
    return None


def _as_float32(x: float) -> float:
    return struct.unpack("f", struct.pack("f", x))[0]


def spelling_of(cell: Any) -> str:
    """A cell of any type as a file would hold it. NumPy's and pandas' types go by their names."""
    kind = type(cell).__name__
    if kind in ("bool", "bool_"):
        return "true" if cell else "false"
    if isinstance(cell, float) or kind in ("float16", "float32"):
        x = float(cell)
        if abs(x) < 2**23 and x % 1 and _as_float32(x) == x:
            # Python widens a float32, and 0.1 becomes 0.10000000149…
            shorter = (float(f"{x:.{digits}g}") for digits in range(1, 10))
            return repr(next(y for y in shorter if _as_float32(y) == x))
        return repr(x).removesuffix(".0") if x == x else ""  # NaN differs from itself
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return "" if cell is None or kind in ("NaTType", "NAType") else str(cell)
