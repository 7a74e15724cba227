"""`rosenblatt evaluate`"""

from typing import Annotated

import typer

from ..._base.options import FileOptions
from ..flags import By, Data, Json, ModelPath, Overwrite, Report, with_flags
from ..writing.overwriting import check_outputs, protect


@with_flags
def evaluate(
    model: ModelPath,
    data: Data,
    by: By = None,
    all_classes: Annotated[
        bool, typer.Option("--all-classes", help="List every class, however many there are.")
    ] = False,
    report: Report = None,
    as_json: Json = False,
    overwrite: Overwrite = False,
    *,
    file: FileOptions,
) -> None:
    """Measure a model on labelled data."""
    check_outputs([model, data], [report])
    protect(overwrite, page=report)
    from ..._tables.saving.model_file import read_model
    from ..tasks import task_of
    from ..tasks.base import Evaluating

    saved = read_model(model)
    request = Evaluating(
        data=data, file=file, report=report, as_json=as_json, all_classes=all_classes, by=by
    )
    task = task_of(saved)
    task.evaluate(saved, task.accepted(request))
