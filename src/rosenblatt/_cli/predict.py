"""`rosenblatt predict`"""

from typing import Annotated

import typer

from .._options import FileOptions
from .flags import Data, Json, ModelPath, output_option, with_flags
from .output import destination, note
from .overwriting import check_outputs
from .writers import Csv, JsonLines, JsonObject


@with_flags
def predict(
    model: ModelPath,
    data: Data,
    output: Annotated[str | None, output_option("Write here, not to standard output.")] = None,
    scores: Annotated[bool, typer.Option("--scores", help="Add each row's scores.")] = False,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add each class's probability.")
    ] = False,
    top: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="Add the K likeliest classes.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add what each column or word gives the score.")
    ] = False,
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
    """Write a prediction for each row, in order, as CSV. A tagger fills in its column."""
    check_outputs([model, data], table=output)
    from .._features.base import Unmatched
    from .._io.pipe import Pipe, is_pipe
    from .._io.reader import Reader
    from .._persist.model_file import read_model
    from .loading import encoding_of, prepared
    from .predictions import Predictions

    if (saved := read_model(model)).tags_sequences:
        from . import tagging

        tagging.refuse_flags(scores=scores, probabilities=probabilities, top=top, explain=explain)
        tagging.refuse_flags(keep=keep, jsonl=jsonl)
        tagging.predict(saved.tagger, data, file, output, as_json)
        return
    encoding = encoding_of(saved)
    reader = Reader(data, encoding.schema, file, notify=note, needs_label=False, keep=keep)
    unmatched = Unmatched()
    if is_live := is_pipe(data) and output in (None, "-") and not as_json:
        reader.open_text = Pipe
    with destination(output) as out:
        writer = (JsonObject if as_json else JsonLines if jsonl else Csv)(out)
        predictions = Predictions(saved, encoding, writer, scores, probabilities, top, explain)
        at_once = (encoding.prepare(part) for cells in reader for part in encoding.split(cells))
        for rows in at_once if is_live else prepared(reader, encoding, "Predicting"):
            predictions.write(encoding.matrix(rows, unmatched), reader.kept_names, rows.kept)
            out.flush()
        writer.finish([*reader.kept_names, *predictions.names])
    unmatched.report(note)
