"""Our rules for characters as tables, so that an export does not depend on its host's Unicode."""

import functools
import unicodedata
from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

from ..._runtime.tokens import TOKENIZERS


class Ranges(NamedTuple):
    """A table by code point. Each of `values` holds from its entry in `firsts` up to the next."""

    firsts: list[int]
    values: list[str]


def characters() -> list[str]:
    """The characters that a table must cover.

    They are all those of the planes in use, and the first of each empty or private stretch.
    """
    stretches = range(0x40001), range(0xE0000, 0xE1001), [0xF0000, 0xFFFFE, 0x100000, 0x10FFFE]
    return [chr(code) for stretch in stretches for code in stretch]


@functools.cache
def ranges_of(rule: Callable[[str], str]) -> Ranges:
    """The rule's value for every character, as a table."""
    ranges = Ranges([], [])
    for value, run in groupby(characters(), rule):
        ranges.firsts.append(ord(next(run)))
        ranges.values.append(value)
    return ranges


@functools.cache
def changes_by(rule: Callable[[str], str]) -> dict[str, str]:
    """What the rule makes of each character that it changes."""
    return {character: new for character in characters() if (new := rule(character)) != character}


def classes_of(version: int) -> Ranges:
    """Each character's class in this version of the tokeniser."""
    return ranges_of(TOKENIZERS[version].classes.rule)


def ascii_classes(version: int) -> str:
    """The classes of the 128 ASCII characters, a letter for each."""
    return bytes(range(128)).decode().translate(TOKENIZERS[version].classes)


def folds_of(version: int) -> dict[str, str]:
    """The folded form of each character that has one, and that can be in normalised text."""
    folds = changes_by(TOKENIZERS[version].folds.rule).items()
    return {old: new for old, new in folds if unicodedata.is_normalized("NFKC", old)}


def _decomposed(character: str) -> str:
    """The character in NFKD, unless it is a Hangul syllable."""
    is_hangul = "가" <= character <= "힣"  # those are decomposed by arithmetic
    return character if is_hangul else unicodedata.normalize("NFKD", character)


def decompositions() -> dict[str, str]:
    return changes_by(_decomposed)


def _combining_class(character: str) -> str:
    return str(unicodedata.combining(character))


def combining_classes() -> Ranges:
    return ranges_of(_combining_class)


def compositions() -> list[tuple[int, int, int]]:
    """Each two code points that compose, and the one that they become. Hangul is left out."""
    triples = []
    for character in decompositions():
        codes = unicodedata.decomposition(character).split()
        is_pair = len(codes) == 2 and not codes[0].startswith("<")
        if is_pair and unicodedata.is_normalized("NFC", character):
            triples.append((int(codes[0], 16), int(codes[1], 16), ord(character)))
    return sorted(triples)
