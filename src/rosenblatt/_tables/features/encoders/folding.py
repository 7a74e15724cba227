"""Folding a whole column of texts, as `Tokenizer.folded` does one."""

import functools
import operator
import re
import unicodedata

import numpy as np

from ...._io.columns import arrow
from ...._runtime import tokens
from ...._runtime.tokens import Tokenizer
from ...._runtime.unicode import normalised
from ..scanner import folding
from ..scanner.folding import BLOCK_BITS, BREAK, IN_TOKEN, LONGEST_FORM, Folded

CODE_POINTS = 0x110000
# By class of character: the kind of its first byte, and of its others.
_KINDS = {
    tokens.GAP: (0, 0),
    tokens.LETTER: (IN_TOKEN + folding.LETTER,) * 2,
    tokens.MARK: (IN_TOKEN + folding.LETTER + folding.MARK,) * 2,
    tokens.SYMBOL: (IN_TOKEN + folding.ALONE, IN_TOKEN),
    tokens.UNSPACED: (IN_TOKEN + folding.ALONE + folding.UNSPACED, IN_TOKEN),
    tokens.FLAG: (IN_TOKEN + folding.ALONE + folding.HALF_FLAG, IN_TOKEN),
}
_ASCII_SPACE = re.compile(r"\s", re.ASCII)
# Beside marks, the letters whose names start so can join the character before them.
_JOINING_LETTERS = ("HANGUL JUNGSEONG", "HANGUL JONGSEONG", "KIRAT RAI VOWEL")


def may_compose(character: str) -> bool:
    """Whether normalising may join it to the character before it, or move it past that one."""
    first = unicodedata.normalize("NFKD", character)[0]
    is_mark = unicodedata.category(first)[0] == "M"
    return is_mark or unicodedata.name(first, "").startswith(_JOINING_LETTERS)


class Folder:
    """Folds texts by one tokeniser's table, which it fills in as code points are met."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.table = np.zeros((CODE_POINTS, 4), np.uint64)
        self.is_filled = np.zeros(CODE_POINTS >> BLOCK_BITS, bool)  # by block
        self._fill(0)

    def _fill(self, block: int) -> None:
        """Make the rows for a block of code points."""
        points = range(block << BLOCK_BITS, (block + 1) << BLOCK_BITS)
        self.table[points] = np.array([self._row_for(chr(point)) for point in points], np.uint64)
        self.is_filled[block] = True

    def _row_for(self, character: str) -> tuple[int, int, int, int]:
        """A character's row in the table."""
        folded = self.tokenizer.folded(_ASCII_SPACE.sub(chr(BREAK), character))
        form = folded.encode()
        if len(form) > LONGEST_FORM:  # such a character is several once it is normalised
            return 0, 0, 0, folding.NEEDS_NORMALISING
        kinds: list[int] = []
        for part in folded:
            first, others = _KINDS[self.tokenizer.classes[ord(part)]]
            kinds += [first] + [others] * (len(part.encode()) - 1)
        flags = functools.reduce(operator.or_, kinds, 0)
        if may_compose(character):
            flags |= folding.NEEDS_NORMALISING
        return int.from_bytes(form, "little"), int.from_bytes(kinds, "little"), len(form), flags

    def folded(self, texts: arrow.Array) -> Folded:
        """Fold the texts. Only one with a character that needs it is normalised whole."""
        folded = self._by_code_point(texts)
        if doubtful := np.flatnonzero(folded.flags & folding.NEEDS_NORMALISING).tolist():
            cells = arrow.to_strings(texts)
            changes = {i: _composed(cells[i]) for i in doubtful}
            if any(cells[i] is not cell for i, cell in changes.items()):
                cells = [changes.get(i, cell) for i, cell in enumerate(cells)]
                folded = self._by_code_point(arrow.from_strings(cells))
        return folded

    def _by_code_point(self, texts: arrow.Array) -> Folded:
        """Fold each character alone.

        It starts again if the output had too little room, or the table lacked some block.
        """
        data, bounds = arrow.to_bytes(texts)
        breaks, flags = np.empty(len(bounds), np.int64), np.empty(len(texts), np.uint8)
        room = len(data) * 9 // 8 + len(bounds) + folding.RUN * LONGEST_FORM
        while True:
            out_data, kinds = (arrow.scratch(room, np.uint8) for _ in range(2))
            out = Folded(out_data, kinds, breaks, flags)
            was_filled = self.is_filled.copy()  # as another thread may fill a block meanwhile
            was_read = np.zeros_like(was_filled)
            had_room = folding.fold(data, bounds, self.table, out, was_read)
            lacking = was_read & ~was_filled
            if had_room and not lacking.any():
                return out
            if not had_room:
                room *= 2
            for block in np.flatnonzero(lacking).tolist():
                self._fill(block)


def _composed(text: str) -> str:
    """The text in NFKC. A space that this makes must not part two pieces, so it is unbreakable."""
    if unicodedata.is_normalized("NFKC", text):
        return text
    return normalised("NFKC", _ASCII_SPACE.sub("\n", text)).replace(" ", "\xa0")


folder_for = functools.cache(Folder)
