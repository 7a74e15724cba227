"""Text columns whose words are hashed, and not kept."""

from collections.abc import Iterable

from ..schema import Schema
from ..tokens import TOKENIZERS
from .base import Features, Operation, Row

BUCKETS = 2**18
_MASK = 2**32 - 1


class HashedText(Operation):
    """Hashes a text's words into buckets. Each of its n different buckets has the value 1 / √n."""

    name = "hashed text"
    density = "sparse"
    takes_new_columns = False

    def select(self, schema: Schema) -> list[str]:
        return schema.columns("text")

    def encode(self, row: Row) -> Features:
        places: list[int] = []
        values: list[float] = []
        for j, name in enumerate(self.columns):
            words = set(TOKENIZERS[1].terms(row[name]))
            buckets = sorted(set(map(bucket_of, words)))
            places += [j * BUCKETS + bucket for bucket in buckets]
            values += [1 / len(buckets) ** 0.5 for _ in buckets]
        return places, values

    @property
    def width(self) -> int:
        return BUCKETS * len(self.columns)

    def feature_names(self) -> Iterable[str]:
        return (f"{name}: word bucket {j}" for name in self.columns for j in range(BUCKETS))


def bucket_of(word: str) -> int:
    """The word's bucket, as in scikit-learn's `HashingVectorizer`.

    It comes from the absolute value of MurmurHash3, read as a signed 32-bit number.
    """
    data = word.encode()
    state = 0
    for start in range(0, len(data), 4):
        block = int.from_bytes(data[start : start + 4], "little") * 0xCC9E2D51 & _MASK
        state ^= (block << 15 | block >> 17) * 0x1B873593 & _MASK
        if start + 4 <= len(data):
            state = ((state << 13 | state >> 19) * 5 + 0xE6546B64) & _MASK
    state ^= len(data)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        state = (state ^ state >> shift) * factor & _MASK
    return min(state, 2**32 - state) % BUCKETS
