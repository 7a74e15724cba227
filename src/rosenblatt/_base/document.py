"""A result as sentences and tables, which print in a terminal and show as HTML in a notebook."""

import html
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from .text import printable, width_of


class PrintedTable(NamedTuple):
    """Rows of cells, of which the first are the headings. The first `left` columns hold words."""

    rows: Sequence[Sequence[object]]
    left: int = 1

    def lines(self) -> Iterator[str]:
        cells = [[printable(cell) for cell in row] for row in self.rows]
        widths = [max(map(width_of, column)) for column in zip(*cells, strict=True)]
        for row in cells:
            padded = []
            for j, cell in enumerate(row):
                padding = " " * (widths[j] - width_of(cell))
                padded.append(cell + padding if j < self.left else padding + cell)
            yield "  ".join(padded).rstrip()

    def html(self) -> str:
        def line(row: Sequence[object], tag: str) -> str:
            sides = ("left" if j < self.left else "right" for j in range(len(row)))
            cells = (
                f'<{tag} style="text-align: {side}">{_escaped(cell)}</{tag}>'
                for side, cell in zip(sides, row, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        head, *body = self.rows
        lines = "".join(line(row, "td") for row in body)
        return f"<table><thead>{line(head, 'th')}</thead><tbody>{lines}</tbody></table>"


Block = str | PrintedTable  # a string is one line, which may be empty


def _escaped(value: object) -> str:
    return html.escape(printable(value))


def as_text(blocks: Iterable[Block]) -> str:
    lines = ([printable(block)] if isinstance(block, str) else block.lines() for block in blocks)
    return "\n".join(line for of_block in lines for line in of_block)


def as_html(blocks: Iterable[Block]) -> str:
    parts = (
        f"<p>{_escaped(block.strip())}</p>" if isinstance(block, str) else block.html()
        for block in blocks
        if block
    )
    # The classes keep a notebook from reading users' dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


class Summary:
    """A result that prints as the command's does, and whose values are those of its JSON.

    Each key of `to_dict()` is also an attribute. Both forms are made only when they are wanted.
    """

    def __init__(
        self, values: Callable[[], dict[str, Any]], blocks: Callable[[], Iterable[Block]]
    ) -> None:
        self.lazy_values, self._blocks = values, blocks

    def to_dict(self) -> dict[str, Any]:
        """The values, as plain lists, numbers and strings."""
        values = self.lazy_values()
        return {
            key: list(value) if isinstance(value, Iterator) else value
            for key, value in values.items()
        }

    def __getattr__(self, name: str) -> Any:
        values = {} if name.startswith(("_", "lazy_")) else self.lazy_values()
        if name not in values:
            raise AttributeError(f"This result has no {name!r}. It has {', '.join(values)}.")
        return list(values[name]) if isinstance(values[name], Iterator) else values[name]

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())
