"""One pass over svmlight text. It takes the usual spellings, and gives up on any other."""

from typing import NamedTuple

from numpy import ndarray, uint64

from ..._core.compiled.compiler import compiled, inline
from .numbers import ONE, decimal, digits, sign

TAB, NEWLINE, SPACE, HASH, COLON = b"\t\n #:"
QUERY = tuple(b"qid:")
GAVE_UP = -1


class ScannedRows(NamedTuple):
    """Room for the result: a place per line or per colon, and one more for the ends."""

    rows: ndarray  # (lines, 3): the line from 0, and where its label starts and stops
    starts: ndarray  # each row's first entry
    indices: ndarray
    values: ndarray  # only the sign, for a value that is left over
    left: ndarray  # the entries whose values need more than one rounding
    left_text: ndarray  # their digits
    left_starts: ndarray


@inline
def skip_blanks(text: ndarray, cursor: uint64) -> uint64:
    while (text[cursor] == SPACE) | (text[cursor] == TAB):
        cursor += ONE
    return cursor


@inline
def ends_word(byte: int) -> bool:
    return (byte <= SPACE) | (byte == HASH)


@compiled
def scan(text: ndarray, out: ScannedRows) -> tuple[int, int]:
    """Fill `out` from text that ends with a line end.

    Returns the number of rows, or `GAVE_UP`; and the number of values left for the caller to read.
    """
    cursor, line, row, n_entries, n_left = uint64(0), 0, 0, uint64(0), 0
    out.starts[0] = out.left_starts[0] = 0
    while cursor < len(text):
        # The first word is the label, unless it has a colon.
        label_start = label_stop = cursor = skip_blanks(text, cursor)
        while not (ends_word(text[label_stop]) or text[label_stop] == COLON):
            label_stop += ONE
        label_stop = label_start if text[label_stop] == COLON else label_stop
        cursor = skip_blanks(text, label_stop)
        # Skip a query id, such as qid:3.
        matched = 0
        while matched < len(QUERY) and text[cursor + uint64(matched)] == QUERY[matched]:
            matched += 1
        if matched == len(QUERY):
            start = cursor + uint64(matched)
            cursor = digits(text, start, uint64(0))[0]
            if cursor == start or not ends_word(text[cursor]):
                return GAVE_UP, 0
            cursor = skip_blanks(text, cursor)
        # Read the pairs index:value, up to the line's end or a comment.
        while text[cursor] != NEWLINE and text[cursor] != HASH:
            colon, index = digits(text, cursor, uint64(0))
            if text[colon] != COLON or not 0 < colon - cursor < 19:
                return GAVE_UP, 0
            first, direction = sign(text, colon + ONE)
            cursor, value = decimal(text, first)
            if cursor == first or not ends_word(text[cursor]):
                return GAVE_UP, 0
            if value != value:  # NaN: its digits are left for the caller
                size, start = cursor - first, uint64(out.left_starts[n_left])
                for offset in range(size):
                    out.left_text[start + offset] = text[first + offset]
                out.left[n_left], out.left_starts[n_left + 1] = n_entries, start + size
                value, n_left = 1.0, n_left + 1
            out.indices[n_entries], out.values[n_entries] = index, direction * value
            cursor, n_entries = skip_blanks(text, cursor), n_entries + ONE
        if cursor > label_start:  # the line is not blank
            out.rows[row, 0], out.rows[row, 1], out.rows[row, 2] = line, label_start, label_stop
            row += 1
            out.starts[row] = n_entries
        while text[cursor] != NEWLINE:
            cursor += ONE
        cursor, line = cursor + ONE, line + 1
    return row, n_left
