"""`rosenblatt calibrate`"""

from typing import Annotated

from ..._base.errors import InputError
from ..._base.options import DecisionOptions, FileOptions
from ..._base.settings import changed_values
from ..flags import Data, ModelPath, output_option, with_flags
from ..writing.output import note, say
from ..writing.overwriting import check_outputs


@with_flags
def calibrate(
    model: ModelPath,
    data: Data,
    output: Annotated[str, output_option("Save the model here.")],
    *,
    decisions: DecisionOptions,
    file: FileOptions,
) -> None:
    """Set a model's probabilities, threshold and cut again, from fresh labelled rows."""
    check_outputs([data], [output])
    from ..._tables.model import TableClassifier
    from ..._tables.results.wording import decisions_of
    from ..loading import TERMINAL
    from ..tasks.table_job import labelled_file

    owner = TableClassifier.load(model)
    if owner.saved.encoding is None:
        raise InputError("calibrate needs a model of a table: one from train, or a TableModel.")
    reader = labelled_file(owner, data, file, TERMINAL)
    owner.calibrate(reader, changed_values(decisions), TERMINAL)
    owner.save(output)
    say("Calibrated the probabilities.", *decisions_of(owner.saved))
    note(f"Saved the model to {output}.")
