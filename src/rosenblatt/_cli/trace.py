"""`rosenblatt trace`"""

import re
from dataclasses import replace
from typing import Annotated, Any

import typer

from .._options import FeatureOptions, FileOptions
from .flags import (
    ALGORITHM_NAMES,
    Data,
    Given,
    Json,
    MergeLabels,
    Report,
    algorithm_of,
    output_option,
    with_flags,
)
from .output import destination, note, say_json
from .overwriting import check_outputs

STYLES = ("text", "markdown", "latex", "csv")


@with_flags
def trace(
    data: Data,
    algorithm: Annotated[str, typer.Option(help=f"One of {ALGORITHM_NAMES}.")] = "primal",
    order: Annotated[
        str | None, typer.Option(help="The rows to visit, from 1, such as 1,3,3 or x1,x3,x3.")
    ] = None,
    max_steps: Annotated[int, typer.Option(min=1, help="The most updates to show.")] = 1000,
    coef_init: Annotated[str | None, typer.Option(metavar="W1,W2", help="The starting w.")] = None,
    intercept_init: Annotated[float | None, typer.Option(help="The starting b.")] = None,
    scale: Annotated[bool, typer.Option(help="Standardise numeric columns.")] = False,
    style: Annotated[
        str, typer.Option(metavar="|".join(STYLES), help="The table's form.")
    ] = "text",
    output: Annotated[str | None, output_option("Write the table here.")] = None,
    animate: Annotated[
        str | None, typer.Option(metavar="FILE.gif", help="Write an animation.")
    ] = None,
    report: Report = None,
    as_json: Json = False,
    merge_labels: MergeLabels = True,
    *,
    given: Given,
    file: FileOptions,
    columns: FeatureOptions,
) -> None:
    """Print every update of a two-class run: unscaled and in file order, as worked by hand."""
    if style not in STYLES:
        raise ValueError(f"--style must be one of {', '.join(STYLES)}.")
    check_outputs([data], [animate, report], table=output)
    configured = algorithm_of(algorithm, given, {"shuffle": False})
    import numpy as np

    from .._pipeline.plan import Plan
    from .._pipeline.training import with_typed_labels
    from .._trace.recording import record
    from .loading import read_dataset

    dataset = read_dataset(data, file, Plan(replace(columns, scale=scale), merge_labels))
    dataset.require_two_classes()
    encoding, rows = dataset.encoding, None
    if order is not None:
        rows = np.array(_numbers(order.lower().replace("x", ""), int, "--order")) - 1
        if rows.min() < 0 or rows.max() >= dataset.rows:
            raise ValueError(f"--order must list rows from 1 to {dataset.rows}.")
    w = None if coef_init is None else np.array(_numbers(coef_init, float, "--coef-init"))
    b = None if intercept_init is None else np.array(intercept_init)
    configured = with_typed_labels(configured, encoding, dataset.classes)
    run = record(configured, dataset.classes, dataset.batch, rows, max_steps, (w, b))
    run.classes = np.array(encoding.labels)
    names = None
    if (animate or report) and encoding.width <= 2:
        from ..plot._boundary import encoded_names

        names = encoded_names(encoding)
    if animate:
        from ..plot import animate as animation

        animation(run, feature_names=names).save(animate)
    if report:
        from .._report import trace_report

        trace_report(report, data, run, algorithm, names)
    if as_json:
        ending = {
            "converged": run.converged,
            "stop_reason": run.stop_reason,
            "truncated": run.truncated,
        }
        steps = (_fields(step, run._columns().values()) for step in run.steps)
        say_json({"classes": encoding.labels, "updates": len(run), **ending, "steps": steps})
    if output or not as_json:
        with destination(output) as out:
            if style == "csv":  # a column for each weight can be too much to hold
                run._write_csv(out)
            else:
                out.write(f"{run}\n" if style == "text" else getattr(run, f"to_{style}")())
    if run.truncated:
        note(
            "The trace was cut short. Raise --max-steps, or ask `rosenblatt separable` if it can "
            "end."
        )


def _numbers(text: str, kind: type, flag: str) -> list[Any]:
    try:
        return [kind(part) for part in re.split(r"[,\s]+", text.strip())]
    except ValueError:
        raise ValueError(f"{flag} takes numbers with commas between them.") from None


def _fields(step: Any, names: Any) -> dict[str, Any]:
    values = {name: getattr(step, name) for name in ("index", "epoch", "score", "change", *names)}
    return {name: x.tolist() if hasattr(x, "tolist") else x for name, x in values.items()}
