"""`rosenblatt learn`"""

import functools
import math
import os
import sys
from typing import Annotated

import typer

from ..._base.errors import InputError
from ..._base.options import NEED_ALL_ROWS, FeatureOptions, FileOptions
from ..._io.files.kinds import kind_of
from ..flags import (
    Data,
    GivenSettings,
    Json,
    Jsonl,
    Keep,
    Overwrite,
    output_option,
    settings_without,
    with_flags,
)
from ..writing.output import say_json
from ..writing.overwriting import check_outputs, protect

# The settings of training in epochs. `learn` makes one pass, in the rows' order.
_FOR_EPOCHS = ("max_iter", "max_updates", "tol", "shuffle", "shuffle_blocks", "warm_start")
_FOR_STOPPING = ("early_stopping", "validation_fraction", "n_iter_no_change")
_LEFT_OUT = {*_FOR_EPOCHS, *_FOR_STOPPING, *NEED_ALL_ROWS, *settings_without("online", "stream")}


@functools.partial(with_flags, without=_LEFT_OUT)
def learn(
    data: Data,
    output: Annotated[str, output_option("Save the model here.")],
    from_model: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Go on from this model.")
    ] = None,
    algorithm: Annotated[
        str | None, typer.Option(help="averaged (the default), primal or error-correction.")
    ] = None,
    save_every: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="How often to save and report.")
    ] = 10.0,
    keep: Keep = None,
    jsonl: Jsonl = False,
    as_json: Json = False,
    overwrite: Overwrite = False,
    *,
    given: GivenSettings,
    file: FileOptions,
    features: FeatureOptions,
) -> None:
    """Predict each row as it comes, and then learn from it if it has a label."""
    check_outputs([data], [output])
    protect(overwrite, model=output)
    goes_on = from_model and os.path.exists(output) and os.path.samefile(from_model, output)
    if kind_of(output) and not (overwrite or goes_on):
        raise InputError(
            f"{output} holds a model, and what it learnt would be lost. To go on from it, add "
            f"--from-model {output}. To replace it, add --overwrite."
        )
    if math.isnan(save_every):
        raise InputError("--save-every must be a number of seconds.")
    from ..._tables.model import TableClassifier
    from ..._tables.saving.model_file import read_model
    from ..tasks import task_for
    from ..tasks.learn_job import LearnJob
    from ..tasks.table_job import recipe_of
    from ..writing.writers import writer_for

    earlier = read_model(from_model) if from_model else None
    task_for(data, file, earlier).require_online()
    recipe = recipe_of(algorithm, given, features, earlier)
    writer = None if as_json else writer_for(sys.stdout, "", as_json=False, jsonl=jsonl)
    job = LearnJob(TableClassifier(earlier), recipe, output, save_every, writer, keep)
    job.run(data, file)
    if as_json:
        say_json(job.as_json())
