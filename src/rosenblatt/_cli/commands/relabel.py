"""`rosenblatt relabel`"""

from typing import Annotated

import typer

from ..._base.errors import InputError
from ..._base.text import listed
from ..flags import ModelPath, Overwrite, output_option, pairs_of, with_flags
from ..writing.output import note, say
from ..writing.overwriting import check_outputs, protect


@with_flags
def relabel(
    model: ModelPath,
    output: Annotated[str, output_option("Save the model here.")],
    rename: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW", help="Give a class another name.")
    ] = None,
    drop: Annotated[
        list[str] | None, typer.Option(metavar="CLASS", help="Never predict this class again.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Rename and retire a model's classes, with no training."""
    renamed = pairs_of(rename, "--rename", "cards=card_payments")
    if not (renamed or drop):
        raise InputError("Say what to change, with --rename OLD=NEW or --drop CLASS.")
    if both := renamed.keys() & {*(drop or ())}:
        raise InputError(f"{listed(sorted(both))} cannot be both renamed and dropped.")
    check_outputs([], [output])
    protect(overwrite, model=output)
    from ..._tables.saving.destination import Destination
    from ..loading import TERMINAL, load_table_model

    destination = Destination(output)
    owner = load_table_model(model, "relabel")
    owner.relabel(renamed | dict.fromkeys(drop or ()), TERMINAL)
    destination.save_last(owner.saved)
    say(f"The classes are now {listed(owner.saved.class_names(), 30)}.")
    note(f"Saved the model to {output}.")
