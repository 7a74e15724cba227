"""`rosenblatt predict`"""

import csv
import json
from typing import Annotated, Any

import typer

from .._options import FileOptions
from .._text import for_spreadsheet, printable
from .flags import Data, Json, ModelPath, output_option, with_flags
from .output import destination, note
from .overwriting import check_outputs


@with_flags
def predict(
    model: ModelPath,
    data: Data,
    output: Annotated[str | None, output_option("Write here, not to standard output.")] = None,
    scores: Annotated[bool, typer.Option("--scores", help="Add each row's scores.")] = False,
    keep: Annotated[
        list[str] | None, typer.Option(help="Columns to carry through, such as an id.")
    ] = None,
    jsonl: Annotated[
        bool, typer.Option("--jsonl", help="Write JSON Lines, with labels exactly as trained.")
    ] = False,
    as_json: Json = False,
    *,
    file: FileOptions,
) -> None:
    """Write a prediction for each row, in order, as CSV."""
    check_outputs([model, data], table=output)
    from .._features.base import Unmatched
    from .._io.cells import Words
    from .._io.reader import Reader
    from .loading import open_model, prepared

    saved, encoding = open_model(model)
    reader = Reader(data, encoding.schema, file, notify=note, needs_label=False, keep=keep)
    labels, unmatched = encoding.labels, Unmatched()
    names = ["prediction"]
    if scores:
        names += [f"score_{label}" for label in labels] if len(labels) > 2 else ["score"]
    with destination(output) as out:
        writer = (_JsonObject if as_json else _JsonLines if jsonl else _Csv)(out)
        texts = list(map(writer.text, labels))
        for rows in prepared(reader, encoding, "Predicting"):
            if clash := set(reader.kept_names) & set(names):
                raise ValueError(f"--keep: the output has its own column {clash.pop()!r}.")
            X, head = encoding.matrix(rows, unmatched), [*reader.kept_names, *names]
            kept = [Words(own.codes, list(map(writer.text, own.words))) for own in rows.kept]
            for part, values in saved.model.in_parts(X):
                words = [own.take(part) for own in kept] + [
                    Words(saved.model.decide(values), texts)
                ]
                writer.write(
                    head, [own.tolist() for own in words] + (values.T.tolist() if scores else [])
                )
        writer.finish([*reader.kept_names, *names])
    unmatched.report(note)


class _Csv:
    def __init__(self, out: Any) -> None:
        self.writer, self.terminal = csv.writer(out, lineterminator="\n"), out.isatty()
        self.started = False

    def text(self, word: str) -> str:
        return for_spreadsheet(printable(word) if self.terminal or "\x1b" in word else word)

    def write(self, names: list[str], columns: list[list[Any]]) -> None:
        self.finish(names)
        self.writer.writerows(zip(*columns, strict=True))

    def finish(self, names: list[str]) -> None:
        if not self.started:
            self.writer.writerow(map(self.text, names))
        self.started = True


class _JsonLines:
    text = staticmethod(str)

    def __init__(self, out: Any) -> None:
        self.out, self.rows = out, 0

    def write(self, names: list[str], columns: list[list[Any]]) -> None:
        for row in zip(*columns, strict=True):
            self.out.write(self.line(json.dumps(dict(zip(names, row, strict=True)))))
            self.rows += 1

    def line(self, text: str) -> str:
        return text + "\n"

    def finish(self, names: list[str]) -> None:
        pass


class _JsonObject(_JsonLines):
    OPENING = '{"predictions": ['

    def line(self, text: str) -> str:
        return (", " if self.rows else self.OPENING) + text

    def finish(self, names: list[str]) -> None:
        self.out.write(f'{"" if self.rows else self.OPENING}], "rows": {self.rows}}}\n')
