"""Rows of results as CSV, JSON Lines or one JSON object."""

import csv
import json
from collections.abc import Mapping, Sequence
from typing import IO, Any

from ..._base.text import for_spreadsheet, printable
from ..._runtime.answers import CellStyle
from .output import destination, table_suffix


class CsvWriter(CellStyle):
    """Writes rows as CSV that is safe to open in a spreadsheet."""

    def __init__(self, out: IO[str], sep: str = ",") -> None:
        self.writer = csv.writer(out, lineterminator="\n", delimiter=sep)
        self.is_terminal = out.isatty()
        self.has_header = False

    def text(self, word: str) -> str:
        return for_spreadsheet(printable(word) if self.is_terminal or "\x1b" in word else word)

    def truth(self, value: bool) -> str:
        return "true" if value else "false"

    def labels(self, labels: list[str], sep: str) -> str:
        return self.text(sep.join(labels))

    def mapping(self, values: dict[str, float]) -> str:
        return self.text("; ".join(f"{name} {value:+.6g}" for name, value in values.items()))

    def write(self, names: list[str], columns: list[list[Any]]) -> None:
        self._write_header_once(names)
        self.writer.writerows(zip(*columns, strict=True))

    def write_error(self, names: list[str], message: str) -> None:
        """Write an error in place of a row that could not be answered."""
        cells = [self.text(f"error: {message}") if name == "prediction" else "" for name in names]
        self.write(names, [[cell] for cell in cells])

    def finish(self, names: list[str]) -> None:
        """End the output. Even one with no rows has a header."""
        self._write_header_once(names)

    def _write_header_once(self, names: list[str]) -> None:
        if not self.has_header:
            self.writer.writerow(map(self.text, names))
        self.has_header = True


class JsonLinesWriter(CellStyle):
    """Writes each row as a JSON object on a line of its own."""

    def __init__(self, out: IO[str]) -> None:
        self.out = out
        self.rows = 0

    def write(self, names: list[str], columns: list[list[Any]]) -> None:
        for row in zip(*columns, strict=True):
            self.out.write(self.line(json.dumps(dict(zip(names, row, strict=True)))))
            self.rows += 1

    def write_error(self, names: list[str], message: str) -> None:
        self.write(["prediction", "error"], [[None], [message]])

    def line(self, text: str) -> str:
        """A row's JSON, with whatever parts it from the other rows."""
        return text + "\n"

    def finish(self, names: list[str]) -> None:
        pass


class JsonObjectWriter(JsonLinesWriter):
    """Writes one JSON object, which holds the list of the rows and their number."""

    OPENING = '{"predictions": ['

    def line(self, text: str) -> str:
        return (", " if self.rows else self.OPENING) + text

    def finish(self, names: list[str]) -> None:
        opening = "" if self.rows else self.OPENING
        self.out.write(f'{opening}], "rows": {self.rows}}}\n')


Writer = CsvWriter | JsonLinesWriter


def writer_for(out: IO[str], suffix: str, as_json: bool, jsonl: bool) -> Writer:
    """The writer that the flags ask for, or else that suits the suffix of the output's name."""
    if as_json or (suffix == ".json" and not jsonl):
        return JsonObjectWriter(out)
    if jsonl or suffix in (".jsonl", ".ndjson"):
        return JsonLinesWriter(out)
    return CsvWriter(out, "\t" if suffix == ".tsv" else ",")


def write_table(
    path: str | None, columns: Mapping[str, Sequence[Any]], header: bool = True
) -> None:
    """Write whole columns to a file or to standard output, in the format that the name says."""
    with destination(path) as out:
        writer = writer_for(out, table_suffix(path), as_json=False, jsonl=False)
        if isinstance(writer, CsvWriter):
            writer.has_header = not header

        def cell(value: Any) -> Any:
            if isinstance(value, bool):
                return writer.truth(value)
            return writer.text(value) if isinstance(value, str) else value

        writer.write(list(columns), [list(map(cell, column)) for column in columns.values()])
        writer.finish(list(columns))
