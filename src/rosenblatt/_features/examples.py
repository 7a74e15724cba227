"""Rows of cleaned cells, as a model that learns online takes them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._io.cells import Cells
from .._io.schema import Schema


class Examples(NamedTuple):
    """The columns of each kind are in the schema's order."""

    numbers: np.ndarray  # (rows, columns), with NaN for missing
    codes: np.ndarray  # (rows, columns): each category's place in `categories`
    categories: Sequence[tuple[int, str]]  # the different ones: a column's number and a word
    slots: np.ndarray  # of each category, or −1 until it is found
    texts: Sequence[Sequence[str]]  # by column
    cells: Cells | None = None  # the same rows, for the encoders that read only these

    @classmethod
    def of(cls, cells: Cells, schema: Schema) -> "Examples":
        names, categories = schema.read_as("words"), list[tuple[int, str]]()
        codes = np.empty((len(cells), len(names)), np.intp)
        for j, name in enumerate(names):
            codes[:, j] = cells.words[name].codes.astype(np.intp) + len(categories)
            categories += [(j, word) for word in cells.words[name].words.to_pylist()]
        texts = [cells.texts[name].array.to_pylist() for name in schema.read_as("text")]
        names = schema.read_as("numbers")
        numbers = cells.numbers_of(names).T if names else np.empty((len(cells), 0))
        return cls(numbers, codes, categories, np.full(len(categories), -1, np.int32), texts, cells)

    def take(self, part: slice) -> "Examples":
        return self._replace(
            numbers=self.numbers[part],
            codes=self.codes[part],
            texts=[column[part] for column in self.texts],
            cells=self.cells and self.cells.take(part),
        )
