"""Unicode's normal forms, in time that grows only with the length of the text."""

import functools
import unicodedata
from typing import Literal

from .._base.errors import InputError

MOST_MARKS = 256  # on one character. Normalising sorts them, which takes quadratic time.


@functools.cache
def _is_mark(character: str) -> bool:
    return bool(unicodedata.combining(unicodedata.normalize("NFKD", character)[0]))


def normalised(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Return the text in this form, or refuse it if one character has too many marks."""
    if len(text) > MOST_MARKS and not text.isascii():
        for start in range(0, len(text) - MOST_MARKS // 2, MOST_MARKS // 2):
            # Any run that is too long covers one of these stretches.
            if _is_mark(text[start]) and all(map(_is_mark, text[start : start + MOST_MARKS // 2])):
                raise InputError("A text has hundreds of accents or other marks on one character.")
    return unicodedata.normalize(form, text)
