"""Reading the cells of a run's table as a student types them."""

import re
import unicodedata
from fractions import Fraction
from typing import NamedTuple

from ..._base.catalogue import Language
from ..._base.errors import InputError
from ..._base.text import quoted

_SIGNS = str.maketrans({"−": "-", "–": "-", "‐": "-", "⁄": "/"})
_NUMBER = re.compile(
    r"[-+]?(\d{1,30}/\d{1,30}"  # a fraction
    r"|(\d{1,30}\.?|\d{0,30}\.(?P<decimals>\d{1,30}))(?P<exponent>e[-+]?\d{1,2})?)"
)
_TRANSPOSED = re.compile(r"(?<=[])])\s*(\^?\{?(T|t|⊤|\\top)\}?|['′])$")


class Typed(NamedTuple):
    """A number, and how far off it may be for having been rounded."""

    value: Fraction
    slack: Fraction

    def matches(self, expected: Fraction | float) -> bool:
        return abs(self.value - Fraction(expected)) <= self.slack


def plain(text: str) -> str:
    """The text with full-width forms, subscripts, ½ and the many minus signs as ASCII."""
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text)  # so that 1½ does not become 11/2
    return unicodedata.normalize("NFKC", text).translate(_SIGNS).strip("\r\n ")


def split(text: str, sep: str) -> list[str]:
    """Split a line into its cells. A separator inside quotes or brackets does not count."""
    if sep == "|":
        text = text.strip("|")
    mark = r"\s" if sep == " " else re.escape(sep)
    # A piece of a cell is "…", (…), […] or any one character but the separator.
    piece = rf"""(?:"[^"]*"|\([^()]*\)|\[[^][]*\]|[^{mark}])"""
    # Between spaces a cell cannot be empty. Between other separators it can.
    pattern = f"{piece}+" if sep == " " else f"({piece}*){mark}"
    return [cell.strip().strip('"').strip() for cell in re.findall(pattern, text + sep)]


def rows_in(cell: str, say: Language) -> list[int]:
    """The rows, from 0, that a cell such as 3, 3.0, x_3 or "x1, x3" names."""
    names = re.sub(r"[${}]|\.0", "", cell.lower())
    if not re.fullmatch(r"x?_?\d{1,9}([, ]+x?_?\d{1,9})*", names):
        raise InputError(say("answer_row", cell=quoted(cell)))
    return [int(row) - 1 for row in re.findall(r"\d+", names)]


def numbers_in(cell: str, names: list[str], say: Language) -> list[Typed]:
    """A cell's number for each of these headings: a single one, or a vector such as (1, -2)."""
    count, bare = len(names), _TRANSPOSED.sub("", cell.strip("$"))
    if count == 1:
        may_be_a_vector = names[0] in ("w1", "pocket_w1")  # with one feature, w prints as (3)
        if re.fullmatch(r"\([\d.,/ ]+\)", bare) and not may_be_a_vector:
            raise InputError(say("answer_brackets", cell=quoted(cell)))
        words = [bare.replace(",", ".")]  # it may have a decimal comma
    elif bare == "0":  # as books write the zero vector
        words = [bare] * count
    else:
        words = re.split(r"\s*[,;]\s*|\s+", re.sub(r"[][()]", "", bare).strip())
    if len(words) != count:
        raise InputError(say("answer_vector", cell=quoted(cell), count=count))
    return [_number(word, say) for word in words]


def _number(text: str, say: Language) -> Typed:
    """Parse a number. One with two or more decimal places may have been rounded."""
    # Spaces after a sign, and on either side of a fraction's bar, are dropped.
    digits = re.sub(r"(?<=[-+/]) +| +(?=/)", "", text.strip("()~' ").lower())
    match = _NUMBER.fullmatch(digits)
    divides_by_zero = re.search("/0+$", digits)
    if not match or divides_by_zero:
        raise InputError(say("answer_number", cell=quoted(text)))
    value = Fraction(digits)
    places = len(match["decimals"] or "")
    rounding = Fraction(1, 2 * 10**places) if places >= 2 and not match["exponent"] else 0
    float_error = abs(value) / 2**50
    return Typed(value, rounding + float_error)
