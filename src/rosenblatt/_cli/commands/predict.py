"""`rosenblatt predict`"""

import os
from typing import Annotated

import typer

from ..._base.errors import InputError
from ..._base.options import FileOptions
from ..flags import Data, Json, Jsonl, Keep, ModelPath, Overwrite, output_option, with_flags
from ..writing.overwriting import check_outputs, protect, writes_folder


@with_flags
def predict(
    model: ModelPath,
    data: Data,
    output: Annotated[
        str | None, output_option("Write to this file or folder, not standard output.")
    ] = None,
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
    keep: Keep = None,
    jsonl: Jsonl = False,
    only: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Write the rows of this class, unchanged.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, max=4096, help="For a folder: use a local Dask cluster.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Or a running one.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="For a folder: skip the parts that are done.")
    ] = False,
    as_json: Json = False,
    overwrite: Overwrite = False,
    *,
    file: FileOptions,
) -> None:
    """Write a prediction for each row, in order, as CSV. A tagger fills in its column."""
    if only is not None and (scores or probabilities or top or explain or keep or jsonl or as_json):
        raise InputError(
            "--only writes rows unchanged, so it takes no flag that shapes the output."
        )
    if workers and scheduler:
        raise InputError("Choose one of --workers and --scheduler.")
    if not writes_folder(data, output):
        if workers or scheduler or resume or (only is not None and os.path.isdir(data)):
            raise InputError("This needs a folder of parts as DATA, and a folder after -o.")
        check_outputs([model, data], table=output, writes_any_format=only is not None)
    from ..._tables.saving.model_file import read_model
    from ..tasks import task_of
    from ..tasks.base import Predicting

    request = Predicting(
        data=data,
        file=file,
        output=output,
        as_json=as_json,
        scores=scores,
        probabilities=probabilities,
        top=top,
        explain=explain,
        keep=keep,
        jsonl=jsonl,
        only=only,
        workers=workers,
        scheduler=scheduler,
        resume=resume,
    )
    saved = read_model(model)
    if not writes_folder(data, output):
        copies_rows = only is not None or saved.algorithm.form == "sequence"
        protect(overwrite, **{"data" if copies_rows else "predictions": output})
    task = task_of(saved)
    task.predict(saved, task.accepted(request))
