"""Text columns: one feature for each word."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from .._io import arrow
from .._io.cells import Cells
from .._models.matrices import csr_of, side_by_side
from .._onnx import Graph
from .._options import FeatureOptions
from .._state import State, Tree
from .._text import Notify, listed, quoted
from .base import Encoder, Features, Unmatched
from .tokens import Bags, tokenize
from .vocabulary import Vocabulary, WordCounts

MAX_WORDS = 2**18  # of a column
LONGEST = 100  # bytes in a word that is worth a feature


class Text(Encoder[list[Bags]]):
    """Each of a text's n different words has the value 1 / √n. Unseen words only count in n."""

    name = "text"
    density = "sparse"

    def __init__(self, columns: Sequence[str], options: FeatureOptions) -> None:
        super().__init__(columns, options)
        self.seen = [WordCounts() for _ in columns]
        self.vocabularies: list[Vocabulary] = []

    def prepare(self, cells: Cells) -> list[Bags]:
        return [Bags.of(tokenize(cells.texts[name].array)) for name in self.columns]

    def observe(self, part: list[Bags]) -> None:
        for seen, bags in zip(self.seen, part, strict=True):
            short = arrow.lengths(bags.words) <= LONGEST
            counts = np.bincount(bags.codes, minlength=len(short))
            seen.add(arrow.take(bags.words, short), counts[short])
        self._stay_bounded()

    def merge(self, other: Self) -> None:
        for own, theirs in zip(self.seen, other.seen, strict=True):
            own.merge(theirs)
        self._stay_bounded()

    def _stay_bounded(self) -> None:
        for seen in self.seen:
            if seen.at_least > 2 * MAX_WORDS:
                seen.keep_commonest(MAX_WORDS)

    def finish(self, notify: Notify) -> None:
        for name, seen in zip(self.columns, self.seen, strict=True):
            if len(seen) >= MAX_WORDS:
                notify(f"The column {quoted(name)} keeps its {MAX_WORDS:,} commonest words.")
            seen.keep_commonest(MAX_WORDS)
            self.vocabularies.append(Vocabulary(sorted(seen.seen())))
        self.seen = []

    def transform(self, part: list[Bags], unmatched: Unmatched) -> Features:
        return side_by_side(
            [
                csr_of(
                    bags.unit_values(),
                    vocabulary.find(bags.words)[bags.codes],
                    bags.starts,
                    len(vocabulary),
                )
                for vocabulary, bags in zip(self.vocabularies, part, strict=True)
            ]
        )

    @property
    def width(self) -> int:
        return sum(map(len, self.vocabularies))

    def feature_names(self) -> Iterable[str]:
        for name, vocabulary in zip(self.columns, self.vocabularies, strict=True):
            yield from (f"{name}: {word}" for word in vocabulary.words)

    def state(self) -> Tree:
        return {"by_column": [{"words": vocabulary.words} for vocabulary in self.vocabularies]}

    def restore(self, state: State) -> None:
        columns = state.children("by_column", len(self.columns))
        self.seen, self.vocabularies = [], [Vocabulary(own.strings("words")) for own in columns]

    def onnx(self, graph: Graph) -> str:
        raise cannot_export(self.columns)


def cannot_export(columns: Sequence[str]) -> ValueError:
    return ValueError(
        f"The text in {listed(columns)} cannot be exported: ONNX has no operator that splits "
        "words as training did."
    )
