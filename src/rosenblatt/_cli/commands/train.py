"""`rosenblatt train`"""

import os
from typing import Annotated

import typer

from ..._base.errors import InputError
from ..._base.options import FeatureOptions, FileOptions
from ..flags import (
    ALGORITHM_NAMES,
    Data,
    GivenSettings,
    Json,
    MergeLabels,
    Overwrite,
    Report,
    output_option,
    pairs_of,
    with_flags,
)
from ..writing.output import note, table_suffix
from ..writing.overwriting import check_outputs, protect


@with_flags
def train(
    data: Data,
    output: Annotated[str | None, output_option("Save the model here.")] = None,
    algorithm: Annotated[
        str | None, typer.Option(help=f"One of {ALGORITHM_NAMES}; by default the first.")
    ] = None,
    test: Annotated[str | None, typer.Option(metavar="DATA", help="Evaluate on this file.")] = None,
    holdout: Annotated[
        float | None, typer.Option(help="Or on this share of the rows, such as 0.2.")
    ] = None,
    cv: Annotated[
        int | None, typer.Option(min=2, metavar="K", help="Also cross-validate, on so many folds.")
    ] = None,
    permutations: Annotated[
        int,
        typer.Option(
            min=0, max=100_000, metavar="N", help="With --cv: test it against random labels."
        ),
    ] = 0,
    notes: Annotated[
        list[str] | None,
        typer.Option("--note", metavar="KEY=VALUE", help="Keep this in the model."),
    ] = None,
    suspects: Annotated[
        str | None, typer.Option(metavar="FILE", help="List the rows whose label seems wrong.")
    ] = None,
    report: Report = None,
    as_json: Json = False,
    stream: Annotated[
        bool, typer.Option("--stream", help="Keep the rows on disk, not in memory.")
    ] = False,
    checkpoint: Annotated[
        str | None, typer.Option(metavar="FILE", help="Save here as training goes.")
    ] = None,
    checkpoint_every: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="How often.")
    ] = 5.0,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the checkpoint.")] = False,
    from_model: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Go on training this model.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, max=4096, help="Train on a local Dask cluster.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Or on a running one.")
    ] = None,
    dashboard: Annotated[
        bool, typer.Option("--dashboard", help="Serve the local cluster's dashboard.")
    ] = False,
    merge_labels: MergeLabels = True,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show how each column is read, and stop.")
    ] = False,
    overwrite: Overwrite = False,
    *,
    given: GivenSettings,
    file: FileOptions,
    features: FeatureOptions,
) -> None:
    """Train a classifier on a table, or a tagger on sentences."""
    if holdout is not None and (test or not 0 < holdout < 1):
        raise InputError("--holdout takes a share between 0 and 1, and cannot go with --test.")
    if not checkpoint_every >= 0:
        raise InputError("--checkpoint-every must be a number of seconds.")
    if permutations and (not cv or from_model or features.auto):
        raise InputError(
            "--permutations needs --cv, and cannot go with --auto or --from-model, which have "
            "already used the true labels."
        )
    if resume and not checkpoint:
        raise InputError("--resume needs --checkpoint FILE.")
    if data == test == "-":
        raise InputError("Standard input can be read only once: give --test a file.")
    if dry_run:
        from ..tasks.dry_run import describe_columns

        describe_columns(data, file, features, as_json)
        return
    on_cluster = workers or scheduler
    if (workers and scheduler) or (on_cluster and (stream or data == "-")):
        raise InputError(
            "Choose one of --workers, --scheduler and --stream; workers cannot read standard input."
        )
    check_outputs([data, test], [output, report, checkpoint, suspects])
    table_suffix(suspects)  # it refuses a format that is not text
    # Of the outputs, only the new model may replace the old one.
    check_outputs([from_model], [report, checkpoint, suspects])
    protect(overwrite, model=output, model_=checkpoint, page=report, predictions=suspects)
    if test and test != "-":
        os.stat(test)  # a typo in its name should not cost the training

    from ..._tables.saving.destination import Destination
    from ..._tables.saving.model_file import read_model
    from ..tasks import task_for
    from ..tasks.base import Training

    destination = Destination(output) if output else None
    earlier = read_model(from_model) if from_model else None
    request = Training(
        data=data,
        file=file,
        output=destination,
        algorithm=algorithm,
        earlier=earlier,
        settings=given,
        features=features,
        test=test,
        holdout=holdout,
        report=report,
        as_json=as_json,
        merge_labels=merge_labels,
        checkpoint_every=checkpoint_every,
        dashboard=dashboard,
        cv=cv,
        permutations=permutations,
        notes=pairs_of(notes, "--note", "owner=support"),
        suspects=suspects,
        stream=stream,
        checkpoint=checkpoint,
        resume=resume,
        workers=workers,
        scheduler=scheduler,
    )
    task = task_for(data, file, earlier)
    task.train(task.accepted(request))
    note(f"Saved the model to {output}." if output else "The model was not saved: add -o FILE.")
