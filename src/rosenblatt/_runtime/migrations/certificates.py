"""Old certificates, whose versions differ only in how they read words."""

from typing import TypeVar

from ..encoding import RowEncoding
from ..operations.hashed_text import HashedText

E = TypeVar("E", bound=RowEncoding)


def encoding_of(version: int, encoding: E) -> E:
    """Make an untrained encoding read text as a certificate of this version did, and return it."""
    if version < 4:
        encoding.schema.na_is_a_word = False
        if text := encoding.operation("text"):
            text.recurring = None
    if version < 3 and (text := encoding.operation("text")):
        is_hashed = version == 1
        old = HashedText(encoding.schema, text.options) if is_hashed else text.changed(tokenizer=1)
        encoding.operations[encoding.operations.index(text)] = old
    return encoding
