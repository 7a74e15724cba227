"""`rosenblatt train`"""

from typing import Annotated

import typer

from .._data.options import ColumnOptions, FileOptions
from .._text import counted
from .flags import ALGORITHM_NAMES, Data, Given, Json, Report, output_option, with_flags
from .output import check_outputs, note, say, say_json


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
    scale: Annotated[bool, typer.Option(help="Standardise numeric columns.")] = True,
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
        int | None, typer.Option(min=1, help="Train on a local Dask cluster.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Or on a running one.")
    ] = None,
    dashboard: Annotated[
        bool, typer.Option("--dashboard", help="Serve the local cluster's dashboard.")
    ] = False,
    *,
    given: Given,
    file: FileOptions,
    columns: ColumnOptions,
) -> None:
    """Train a classifier on a file."""
    if holdout is not None and (test or not 0 < holdout < 1):
        raise ValueError("--holdout takes a share between 0 and 1, and cannot go with --test.")
    if resume and not checkpoint:
        raise ValueError("--resume needs --checkpoint FILE.")
    if data == test == "-":
        raise ValueError("Standard input can be read only once: give --test a file.")
    check_outputs([data, test], [output, report, checkpoint])

    from .._data.model_file import write_model
    from .job import Job

    job = Job(data, file, columns, algorithm, given, from_model)
    job.prepare(scale, holdout or 0.0, stream, test)
    job.save_as_it_goes(checkpoint, checkpoint_every, resume)
    with job.cluster(workers, scheduler, dashboard):
        saved = job.run()
        if output:
            write_model(saved, output)
        results = job.evaluate(saved, sample=bool(report))
    if report:
        from .._report import model_report

        model_report(report, data, saved, job.dataset.encoding, results, trained=True)

    record, encoding = saved.model.record, job.dataset.encoding
    figures = {
        "algorithm": saved.algorithm,
        "rows": job.dataset.rows,
        "features": encoding.width,
        "classes": encoding.labels,
        "epochs": record.n_iter,
        "updates": record.n_updates,
        "converged": record.converged,
        "stop_reason": record.stop_reason,
        **{f"{name}_accuracy": result.accuracy for name, result in results.items()},
        **({"test_rows": results["test"].rows} if "test" in results else {}),
    }
    if as_json:
        say_json(figures)
    else:
        sizes = counted(job.dataset.rows, "row"), counted(encoding.width, "feature")
        say(
            f"Trained the {saved.algorithm} perceptron on {', '.join(sizes)} and "
            f"{len(encoding.labels):,} classes."
        )
        say(record.summary())
        for name, result in results.items():
            say(
                f"{name.capitalize()} accuracy: {result.accuracy:.4f} on "
                f"{counted(result.rows, 'row')} "
                f"(always guessing the largest class: {result.baseline:.4f})."
            )
    note(f"Saved the model to {output}." if output else "The model was not saved: add -o FILE.")
