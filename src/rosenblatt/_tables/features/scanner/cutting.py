"""Cutting a folded text into spans of bytes: its tokens, or its runs of characters."""

from typing import Any, NamedTuple

from numpy import ndarray, uint64

from ...._core.compiled.bits import BITS, bits_where, count_bits, lowest_bit
from ...._core.compiled.compiler import inline
from .folding import ALONE, BREAK, IN_TOKEN, LETTER, UNSPACED, Folded

SPACE = 32
AT_ONCE = 4  # places that `list_bits` writes, wanted or not, between two tests


class Spans(NamedTuple):
    """Room for one text's spans. Span k has the bytes from firsts[k] to just before stops[k]."""

    firsts: ndarray
    stops: ndarray
    characters: ndarray  # where each character of the present piece starts


@inline
def list_bits(bits: Any, offset: Any, out: ndarray, count: Any) -> Any:
    """After the `count` in `out`, list `offset` plus each set bit's place. Returns the total."""
    new_count = count + count_bits(bits)
    for start in range(count, new_count, AT_ONCE):
        for k in range(AT_ONCE):
            out[uint64(start) + uint64(k)] = offset + lowest_bit(bits)
            bits &= bits - uint64(1)  # clears that bit
    return new_count


@inline
def cut_tokens(text: Folded, start: Any, stop: Any, spans: Spans) -> Any:
    """List the tokens, and return their count. It takes 64 bytes at a time, as one bit each."""
    opened = closed = 0
    for offset in range(start, stop + 1, BITS):
        letters = bits_where(text.kinds, offset, LETTER)
        after_letters = bits_where(text.kinds, offset - 1, LETTER)
        opens = bits_where(text.kinds, offset, ALONE) | letters & ~after_letters
        gaps = ~bits_where(text.kinds, offset, IN_TOKEN)
        closes = (opens | gaps) & bits_where(text.kinds, offset - 1, IN_TOKEN)
        in_text = ~uint64(0) >> uint64(max(offset + BITS - 1 - stop, 0))  # up to the break
        opened = list_bits(opens & in_text, offset, spans.firsts, opened)
        closed = list_bits(closes & in_text, offset, spans.stops, closed)
    return opened


@inline
def add_unspaced_pairs(text: Folded, tokens: Any, spans: Spans) -> Any:
    """After the tokens, list each two unspaced letters that touch. Returns the count of all."""
    count = tokens
    for k in range(uint64(1), uint64(tokens)):
        left, right = spans.firsts[k - uint64(1)], spans.firsts[k]
        are_unspaced = text.kinds[left] & text.kinds[right] & UNSPACED != 0
        # The pair is written in any case, as a branch would often be mispredicted.
        spans.firsts[uint64(count)], spans.stops[uint64(count)] = left, spans.stops[k]
        count += are_unspaced & (spans.stops[k - uint64(1)] == right)
    return count


@inline
def cut_characters(
    text: Folded, cursor: Any, stop: Any, shortest: int, longest: int, spans: Spans
) -> Any:
    """List the runs of characters, and return their count.

    It writes a space over the break at each end of a piece, so a text can be cut only once.
    """
    data, starts, count = text.data, spans.characters, 0
    data[stop] = BREAK
    while cursor < stop:
        if data[cursor] == BREAK:
            cursor += 1
            continue
        data[cursor - 1], starts[0], characters = SPACE, cursor - 1, 1
        while data[uint64(cursor)] != BREAK:
            starts[uint64(characters)] = cursor
            # Only a byte that is not a UTF-8 continuation starts a character.
            characters += data[uint64(cursor)] & 0xC0 != 0x80
            cursor += 1
        data[cursor], starts[characters], starts[characters + 1] = SPACE, cursor, cursor + 1
        cursor += 1
        for size in range(shortest, longest + 1):
            for k in range(characters + 2 - size):
                spans.firsts[uint64(count)] = starts[uint64(k)]
                spans.stops[uint64(count)] = starts[uint64(k + size)]
                count += 1
    return count
