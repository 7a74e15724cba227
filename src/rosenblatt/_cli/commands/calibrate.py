"""`rosenblatt calibrate`"""

from typing import Annotated

from ..._base.errors import InputError
from ..._base.options import DecisionOptions, FileOptions
from ..._base.settings import changed_values
from ..flags import Data, ModelPath, Overwrite, output_option, with_flags
from ..writing.output import note, say
from ..writing.overwriting import check_outputs, protect


@with_flags
def calibrate(
    model: ModelPath,
    data: Data,
    output: Annotated[str, output_option("Save the model here.")],
    overwrite: Overwrite = False,
    *,
    decisions: DecisionOptions,
    file: FileOptions,
) -> None:
    """Set a model's probabilities and thresholds again, from fresh labelled rows."""
    check_outputs([data], [output])
    protect(overwrite, model=output)

    from ..._tables.model import TableClassifier
    from ..._tables.results.wording import decisions_of
    from ..._tables.saving.destination import Destination
    from ..loading import TERMINAL
    from ..tasks.table_job import labelled_file

    destination = Destination(output)
    owner = TableClassifier.load(model)
    if owner.saved.encoding is None:
        raise InputError("calibrate needs a model of a table: one from train, or a TableModel.")
    reader = labelled_file(owner, data, file, TERMINAL)
    owner.calibrate(reader, changed_values(decisions), TERMINAL)
    destination.save_last(owner.saved)
    say("Calibrated the probabilities.", *decisions_of(owner.saved))
    note(f"Saved the model to {output}.")
