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
    cells = zip(*(suggestion.cells for suggestion in chosen), strict=True)
    columns = dict(zip(reader.kept_names, map(list, cells), strict=True))
    label = owner.schema.label or "label"
    labels = columns.pop(label, [""] * len(chosen))
    if has_header := owner.schema.has_header:  # without one, a further column would be a feature
        columns[GUESSES] = [" | ".join(suggestion.classes) for suggestion in chosen]
    write_table(output, columns | {label: labels}, has_header)
    column = f"the column {quoted(label)}" if has_header else "the last column"
    note(f"Chose {counted(len(chosen), 'row')}, the most useful first. Fill in {column}.")
