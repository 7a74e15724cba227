"""Cutting a text into terms. Saved models depend on every detail here, so it has versions.

A version is two tables by code point: the folded form, and the class. Tokens follow from the
classes alone, so a port to another language needs only those tables and a short loop.
"""

import re
import unicodedata
from collections.abc import Callable
from itertools import pairwise

from .unicode import normalised

# The classes of character.
GAP, LETTER, SYMBOL = " ", "l", "s"
UNSPACED = "u"  # a letter of a script that is written without spaces between its words
MARK = "m"  # an accent or vowel sign, which belongs to the character before it
FLAG = "f"  # a regional indicator: two of them make a flag

# It is matched against a text's classes. A token is an unspaced letter (group 1), a run of
# letters, or a flag or symbol, each with its marks.
_TOKEN = re.compile(r"(um*)|[lm]+|(?:ff|[sf])m*")
_ASCII_TOKEN = re.compile(r"\w+|[^\s.,]")
_PIECE = re.compile(r"\S+", re.ASCII)
# How Unicode's names start in scripts without spaces, and in those whose vowels are optional.
_UNSPACED_SCRIPTS = (
    *("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "BOPOMOFO", "YI ", "THAI", "LAO ", "KHMER"),
    *("MYANMAR", "TIBETAN", "TAI ", "NEW TAI", "JAVANESE", "BALINESE"),
)
_ABJADS = ("ARABIC", "HEBREW", "SYRIAC")


class _Table(dict[int, str]):
    """A table for `str.translate` that is filled in by a rule as code points are met."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self.rule = rule

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self.rule(chr(code)))


class Tokenizer:
    """One version of the rules by which a text is folded and cut into terms."""

    def __init__(self, fold: Callable[[str], str], class_of: Callable[[str], str]) -> None:
        self.folds, self.classes = _Table(fold), _Table(class_of)

    def folded(self, text: str) -> str:
        """The text without the differences that do not matter, such as case."""
        if text.isascii():
            return text.lower()
        return normalised("NFKC", text).translate(self.folds)

    def terms(self, text: str, longest: int = 1) -> list[str]:
        """Words and symbols, and each run of up to `longest` of them, joined by spaces.

        Where there are no spaces, each character is a word, and each pair is a term too.
        """
        if text.isascii():
            words = _ASCII_TOKEN.findall(text.lower())
            pairs = []
        else:
            text = self.folded(text)
            matches = list(_TOKEN.finditer(text.translate(self.classes)))
            words = [text[match.start() : match.end()] for match in matches]
            pairs = [
                text[left.start() : right.end()]
                for left, right in pairwise(matches)
                if left[1] and right[1] and left.end() == right.start()  # unspaced, and touching
            ]
        terms = words + pairs
        for size in range(2, longest + 1):
            terms += [" ".join(words[i : i + size]) for i in range(len(words) - size + 1)]
        return terms

    def character_runs(self, text: str, shortest: int, longest: int) -> list[str]:
        """Runs of characters in each piece between spaces, which gets a space at either end."""
        pieces = [f" {piece} " for piece in map(self.folded, _PIECE.findall(text)) if piece]
        sizes = range(shortest, longest + 1)
        return [
            piece[i : i + n] for piece in pieces for n in sizes for i in range(len(piece) - n + 1)
        ]


def _fold(character: str) -> str:
    """The character without case, or nothing if a writer may as well leave it out."""
    name, category = unicodedata.name(character, ""), unicodedata.category(character)
    # In Turkish these pair with i and I, which elsewhere pair with each other.
    if character in "İı":
        return "i"
    if name == "ZERO WIDTH SPACE":
        return " "
    is_invisible = category == "Cf" and not name.startswith(("TAG ", "CANCEL TAG"))
    is_vowel_point = category == "Mn" and name.startswith(_ABJADS)
    if is_invisible or is_vowel_point or name.startswith(("VARIATION SELECTOR", "ARABIC TATWEEL")):
        return ""
    return character.casefold()


def _class_of(character: str) -> str:
    name, category = unicodedata.name(character, ""), unicodedata.category(character)
    if character.isspace() or character in ".,":
        return GAP
    if category[0] == "M" or category == "Cf":  # tag characters spell the flags of regions
        return MARK
    if category[0] == "L" and name.startswith(_UNSPACED_SCRIPTS):
        return UNSPACED
    if category[0] in "LN" or character == "_":
        return LETTER
    return FLAG if name.startswith("REGIONAL INDICATOR") else SYMBOL


def _class_in_version_1(character: str) -> str:
    # Thai, kana and the CJK ideographs.
    if re.match(
        "[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]", character
    ):
        return UNSPACED
    # Letters and digits, combining accents, and the scripts of India and Sri Lanka.
    if re.match("[\\w\u0300-\u036f\u0900-\u0dff]", character):
        return LETTER
    return GAP if re.match(r"[\s.,]", character) else SYMBOL


TOKENIZERS = {1: Tokenizer(str.casefold, _class_in_version_1), 2: Tokenizer(_fold, _class_of)}
LATEST = max(TOKENIZERS)
