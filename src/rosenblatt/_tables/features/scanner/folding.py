"""Folding texts by a table of code points: the compiled form of `Tokenizer.folded`."""

from typing import Any, NamedTuple

from numpy import int64, ndarray, uint8, uint64

from ...._core.compiled.bits import write_eight
from ...._core.compiled.compiler import compiled, inline

BREAK = 10  # a line feed. All ASCII white space becomes one, and one stands between two texts.
BLOCK_BITS = 7  # the table is filled in 128 code points at a time
LONGEST_FORM = 8  # bytes
RUN = 128  # bytes that are tried at once as ASCII

# A byte's kind is a sum of these flags. A byte between tokens has none.
IN_TOKEN = 1
LETTER = 2  # part of a letter or a digit, and so of a word
ALONE = 4  # the first byte of a character that starts a token wherever it stands
UNSPACED = 8  # the first byte of a letter in a script without spaces
MARK = 16  # part of an accent or vowel sign
HALF_FLAG = 32  # the first byte of a regional indicator
# One more flag describes a whole character: it may join the one before it, or its form is too long.
NEEDS_NORMALISING = 64

# The table's columns, for each code point: its folded form's bytes as one number, their kinds
# likewise, how many they are, and all their flags.
FORM, KINDS, SIZE, FLAGS = range(4)


class Folded(NamedTuple):
    """Folded texts. Text i lies between the bytes at breaks[i] and breaks[i + 1]."""

    data: ndarray
    kinds: ndarray  # by byte
    breaks: ndarray
    flags: ndarray  # by text: all that its characters beyond ASCII have, and perhaps others


@inline
def is_among(byte: Any, first: int, count: int) -> Any:
    """Whether the byte is one of so many from `first` on."""
    return uint8(byte - uint8(first)) < uint8(count)


@inline
def folded_ascii(byte: Any) -> Any:
    """An ASCII byte in lower case, or `BREAK` if it is white space."""
    is_space = (byte == ord(" ")) | is_among(byte, ord("\t"), 5)
    return uint8(BREAK) if is_space else uint8(byte + 32 * is_among(byte, ord("A"), 26))


@inline
def kind_of_ascii(byte: Any) -> Any:
    """The kind of a folded ASCII byte. The four separators from 28 on count as white space."""
    is_letter = is_among(byte, ord("a"), 26) | is_among(byte, ord("0"), 10) | (byte == ord("_"))
    is_gap = (byte == BREAK) | is_among(byte, 28, 4) | (byte == ord(".")) | (byte == ord(","))
    return uint8(0) if is_gap else uint8(IN_TOKEN + (LETTER if is_letter else ALONE))


@inline
def fold_as_ascii(data: ndarray, start: Any, count: Any, out: Folded, out_start: Any) -> Any:
    """Fold so many bytes if they are all ASCII, and say whether they were.

    The loops have no branch and read no table, so that the compiler vectorises them.
    """
    every_bit = uint8(0)
    for k in range(uint64(count)):
        every_bit = uint8(every_bit | data[uint64(start) + k])
    if every_bit >= 0x80:
        return False
    for k in range(uint64(count)):
        byte = folded_ascii(data[uint64(start) + k])
        out.data[uint64(out_start) + k] = byte
        out.kinds[uint64(out_start) + k] = kind_of_ascii(byte)
    return True


@inline
def decoded(data: ndarray, start: Any) -> tuple[Any, Any]:
    """The code point at `start`, and its size in bytes."""
    lead = int64(data[uint64(start)])
    if lead < 0x80:
        return lead, 1
    second = int64(data[uint64(start + 1)]) & 0x3F
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | second, 2
    tail = second << 6 | int64(data[uint64(start + 2)]) & 0x3F
    if lead < 0xF0:
        return (lead & 0x0F) << 12 | tail, 3
    return (lead & 0x07) << 18 | tail << 6 | int64(data[uint64(start + 3)]) & 0x3F, 4


@inline
def join_marks_and_flags(kinds: ndarray, start: Any, stop: Any) -> None:
    """Make a mark part of the symbol or unspaced letter before it, and two half flags one flag."""
    other_half = -1  # where the second half of the latest flag would start
    for place in range(start, stop):
        follows_non_letter = kinds[place - 1] & (IN_TOKEN + LETTER) == IN_TOKEN
        is_mark, is_half_flag = kinds[place] & MARK != 0, kinds[place] & HALF_FLAG != 0
        if is_mark & follows_non_letter | is_half_flag & (place == other_half):
            kinds[place] = IN_TOKEN
        elif is_half_flag:
            other_half = place + 4


@compiled
def fold(data: ndarray, bounds: ndarray, table: ndarray, out: Folded, blocks: ndarray) -> bool:
    """Fold each text data[bounds[i]:bounds[i + 1]] into `out`, and return whether it had room.

    It marks the `blocks` of code points that it read from the table.
    """
    written: Any = 0
    for i in range(len(bounds) - 1):
        out.data[written], out.kinds[written], out.breaks[i] = BREAK, 0, written
        written += 1
        cursor, stop, flags = int64(bounds[i]), int64(bounds[i + 1]), uint64(0)
        while cursor < stop:
            if written + len(data) - cursor + len(bounds) + RUN * LONGEST_FORM > len(out.data):
                return False
            end = min(cursor + RUN, stop)
            if fold_as_ascii(data, cursor, end - cursor, out, written):
                cursor, written = end, written + end - cursor
            while cursor < end:
                point, width = decoded(data, cursor)
                row = uint64(point)
                blocks[row >> uint64(BLOCK_BITS)] = True
                flags |= table[row, FLAGS]
                write_eight(out.data, written, table[row, FORM])
                write_eight(out.kinds, written, table[row, KINDS])
                cursor, written = cursor + width, written + int64(table[row, SIZE])
        out.flags[i] = flags
        if flags & uint64(MARK + HALF_FLAG):
            join_marks_and_flags(out.kinds, out.breaks[i] + 1, written)
    out.data[written], out.kinds[written], out.breaks[len(bounds) - 1] = BREAK, 0, written
    return True
