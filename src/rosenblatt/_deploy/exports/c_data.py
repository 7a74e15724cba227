"""Writing constants in C: arrays, strings, and the tables that runtimes/types.h declares."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, groupby

from ..._base.errors import InputError
from .spellings import Spellings
from .unicode_tables import Ranges

Value = float | str  # a number, or an expression in C

_NEEDS_ESCAPING = re.compile(rb'[^ -~]|["\\?<*]')
_PER_LINE = 2000  # items or bytes; a compiler need not take a line of more than 4,095 characters


class Constants:
    """A header's definitions so far. A method that returns a string gives an expression in C."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.lines: list[str] = []

    def define(self, kind: str, value: str, name: str = "", is_array: bool = False) -> str:
        """Define a constant of this type, and return its full name. One without is numbered."""
        name = name or f"data{len(self.lines)}"
        full_name = f"{self.prefix}_{name}"
        brackets = "[]" if is_array else ""
        self.lines.append(f"static {kind} const {full_name}{brackets} = {value};")
        return full_name

    def array(self, kind: str, values: Iterable[Value], name: str = "") -> str:
        """Define an array, and return its name. C has no empty array, so that one gets a 0."""
        literals = list(map(literal, values)) or ["0"]
        per_line = _PER_LINE // 25
        starts = range(0, len(literals), per_line)
        lines = (",".join(literals[start : start + per_line]) for start in starts)
        return self.define(kind, "{\n" + ",\n".join(lines) + "}", name, is_array=True)

    def record(self, kind: str, value: str, name: str = "") -> str:
        """Define one of the runtime's structs, and return its name."""
        return self.define(f"{self.prefix}_{kind}", value, name)

    def records(self, kind: str, rows: Sequence[Sequence[Value]], width: int) -> None:
        """Define an array of structs, named after their kind. A row that starts with −1 ends it."""
        ended = [*rows, [-1, *[0] * (width - 1)]]
        self.array(f"{self.prefix}_{kind}", (braced(*row) for row in ended), f"{kind}s")

    def runs(self, lengths: Sequence[int]) -> str:
        """Return the value of an `rb_runs`: the lengths, and where every eighth run starts."""
        if max(lengths, default=0) >= 2**16:
            raise InputError("A category of over 65,535 bytes cannot be exported to C.")
        marks = [0, *accumulate(lengths)][::8]
        padding = [0] * (-len(lengths) % 8)  # up to a multiple of eight
        return braced(self.array("uint16_t", [*lengths, *padding]), self.array("uint32_t", marks))

    def dictionary(self, strings: Iterable[str]) -> tuple[str, list[int]]:
        """Return the value of an `rb_dictionary`, and the order in which it holds the strings."""
        encoded = [string.encode() for string in strings]
        bucket_count = len(encoded) + 1
        buckets = [_bucket_of(string, bucket_count) for string in encoded]
        sizes = [0] * bucket_count
        for bucket in buckets:
            sizes[bucket] += 1
        order = sorted(range(len(encoded)), key=buckets.__getitem__)
        held = [encoded[i] for i in order]
        bucket_runs = self.runs(sizes)
        string_runs = self.runs(list(map(len, held)))
        return braced(bucket_count, bucket_runs, string_runs, string_literal(b"".join(held))), order

    def spellings(self, spellings: Spellings, name: str = "") -> str:
        """Define an `rb_spellings`, and return its name."""
        dictionaries, level_arrays = [], []
        for table in (spellings.exact, spellings.by_key):
            dictionary, order = self.dictionary(table)
            dictionaries.append(dictionary)
            levels = list(table.values())
            level_arrays.append(self.array("int32_t", [levels[i] for i in order]))
        numbers = sorted(spellings.by_number)
        levels = [spellings.by_number[number] for number in numbers]
        level_arrays.append(self.array("int32_t", levels))
        value = braced(*dictionaries, *level_arrays, len(numbers), self.array("double", numbers))
        return self.record("spellings", value, name)

    def ranges(self, ranges: Ranges, values: Iterable[int], name: str) -> None:
        """Define an `rb_ranges`, which has these values in place of the ranges' strings."""
        arrays = self.array("uint32_t", ranges.firsts), self.array("uint8_t", values)
        self.record("ranges", braced(len(ranges.firsts), *arrays), name)

    def mapping(self, strings: dict[str, str], name: str) -> None:
        """Define an `rb_mapping` from characters, which must be in rising order, to strings."""
        codes = list(map(ord, strings))
        encoded = [string.encode() for string in strings.values()]
        # Within a run of consecutive code points, each one less its index is the same.
        runs = groupby(range(len(codes)), lambda i: codes[i] - i)
        starts = [next(run) for _, run in runs]
        arrays = (
            self.array("uint32_t", [codes[start] for start in starts]),
            self.array("uint16_t", [*starts, len(codes)]),
            self.array("uint16_t", [0, *accumulate(map(len, encoded))]),
        )
        value = braced(len(starts), *arrays, string_literal(b"".join(encoded)))
        self.record("mapping", value, name)


def literal(value: Value) -> str:
    """The value as C spells it. A string is taken to be C already."""
    if isinstance(value, float) and math.isnan(value):
        return "NAN"
    return str(int(value) if isinstance(value, bool) else value)


def braced(*values: Value) -> str:
    return "{" + ",".join(map(literal, values)) + "}"


def string_literal(data: bytes) -> str:
    """The bytes as a string in C, over as many lines as they need.

    A byte is in octal if it could end the string, start a trigraph or look like markup.
    """
    per_line = _PER_LINE // 4
    pieces = (data[start : start + per_line] for start in range(0, len(data) or 1, per_line))
    escaped = (_NEEDS_ESCAPING.sub(_in_octal, piece) for piece in pieces)
    return "\n".join(f'"{piece.decode()}"' for piece in escaped)


def _in_octal(byte: re.Match[bytes]) -> bytes:
    return b"\\%03o" % ord(byte[0])


def _bucket_of(data: bytes, count: int) -> int:
    """The string's bucket, as `rb_hash` and `rb_bucket_of` in runtimes/cells.h find it."""
    state = 2166136261
    for byte in data:
        state = (state ^ byte) * 16777619 % 2**32
    return (state * 2654435761 % 2**32) * count >> 32
