"""`rosenblatt suggest`"""

from typing import Annotated

import typer

from ..._base.errors import InputError
from ..._base.options import FileOptions
from ..._base.text import counted, quoted
from ..flags import Data, ModelPath, output_option, with_flags
from ..writing.output import note
from ..writing.overwriting import check_outputs


@with_flags
def suggest(
    model: ModelPath,
    data: Data,
    count: Annotated[int, typer.Option(min=1, help="How many rows to choose.")] = 100,
    output: Annotated[str | None, output_option("Write the rows here.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a file, and any labels in it.")
    ] = False,
    *,
    file: FileOptions,
) -> None:
    """Write the rows that are most worth labelling, in a file to fill in and train on."""
    check_outputs([model, data], table=output)
    from ..._io.files.kinds import require_kind
    from ..._io.reader import Reader
    from ..._tables.features.guessing import GUESSES
    from ..._tables.results.suggestions import label_among
    from ..loading import load_table_model
    from ..writing.writers import write_table

    if output and not overwrite:  # an earlier file of suggestions may have been filled in
        require_kind(output, (), "Choose another name, or add --overwrite.")
    owner = load_table_model(model, "suggest")
    reader = Reader(data, owner.schema, file, notify=note, needs_label=False)
    reader.keeps_too = lambda name: True
    chosen = owner.suggest(reader, count)
    if not (chosen and reader.kept_names):
        raise InputError(f"{reader.name} has no rows with columns to suggest.")
    schema, names = owner.schema, list(reader.kept_names)
    columns = list(zip(*(suggestion.cells for suggestion in chosen), strict=True))
    labels = ("",) * len(chosen)
    if (position := label_among(names, schema)) is not None:
        labels, _ = columns.pop(position), names.pop(position)
    if schema.has_header:
        label = schema.label or "label"
        guesses = [" | ".join(suggestion.classes) for suggestion in chosen]
        write_table(
            output, dict(zip(names, columns, strict=True)) | {GUESSES: guesses, label: labels}
        )
        where = f"the column {quoted(label)}"
    else:  # columns match by position, so the label keeps its own, and there is none for guesses
        position = schema.names.index(schema.label or "")
        columns.insert(position, labels)
        write_table(output, {f"x{j + 1}": cells for j, cells in enumerate(columns)}, header=False)
        where = f"column {position + 1}"
    note(f"Chose {counted(len(chosen), 'row')}, the most useful first. Fill in {where}.")
