"""`rosenblatt trace`"""

import re
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from ..._base.catalogue import Language
from ..._base.errors import InputError
from ..._base.options import FeatureOptions, FileOptions
from ..._base.text import counted
from ..flags import (
    ALGORITHM_NAMES,
    Data,
    GivenSettings,
    Json,
    Lang,
    MergeLabels,
    Overwrite,
    Positive,
    Report,
    algorithm_of,
    output_option,
    with_flags,
)
from ..writing.output import destination, note, say_json
from ..writing.overwriting import check_outputs, protect

if TYPE_CHECKING:
    import numpy as np

    from ..._classroom.traces.results import Trace
    from ..._core.training.start import Start
    from ..._tables.features.encoding import Encoding

T = TypeVar("T")
STYLES = ("text", "markdown", "latex", "csv")


@with_flags
def trace(
    data: Data,
    algorithm: Annotated[str, typer.Option(help=f"One of {ALGORITHM_NAMES}.")] = "primal",
    order: Annotated[
        str | None, typer.Option(help="The rows to visit, from 1, such as 1,3,3 or x1,x3,x3.")
    ] = None,
    repeat: Annotated[
        bool, typer.Option("--repeat", help="Take --order again, until a pass makes no update.")
    ] = False,
    positive: Positive = None,
    classes: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="All the classes, in the order of w's rows.")
    ] = None,
    check: Annotated[
        str | None, typer.Option(metavar="ANSWER.csv", help="Mark this table against the run.")
    ] = None,
    max_steps: Annotated[int, typer.Option(min=1, help="The most updates to show.")] = 1000,
    coef_init: Annotated[
        str | None, typer.Option(metavar="W1,W2", help="The starting w; with ; between classes.")
    ] = None,
    intercept_init: Annotated[str | None, typer.Option(metavar="B", help="The starting b.")] = None,
    visits: Annotated[
        bool, typer.Option("--visits", help="List every row visited, not only the updates.")
    ] = False,
    lang: Lang = "en",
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
    overwrite: Overwrite = False,
    *,
    given: GivenSettings,
    file: FileOptions,
    columns: FeatureOptions,
) -> None:
    """Print every update of a run: unscaled, in file order and exact, as worked by hand."""
    if style not in STYLES:
        raise InputError(f"--style must be one of {', '.join(STYLES)}.")
    if check and not as_json and style != "text":
        raise InputError("--check prints a verdict and no table, so it takes no --style.")
    check_outputs([data, check], [animate, report], table=output)
    kind = "page" if str(animate).lower().endswith((".html", ".htm")) else "picture"
    protect(overwrite, **{kind: animate}, page_=report, data=output)
    # Rows are taken in the file's order, except by Pocket, which draws them at random.
    configured = algorithm_of(algorithm, given, {"shuffle": algorithm == "pocket"})
    language = Language(lang)
    import numpy as np

    from ..._classroom.traces.recording import TraceRequest, record
    from ..._tables.data.plan import Plan
    from ..._tables.recipe import with_typed_labels
    from ..loading import read_dataset

    plan = Plan(replace(columns, scale=scale), merge_labels, traits=frozenset({"trace"}))
    dataset = read_dataset(data, file, plan, keep_digits=not scale)
    encoding = dataset.encoding
    rows = None if order is None else _rows_to_visit(order, dataset.rows)
    start = _start(coef_init, intercept_init, encoding.width)
    if (animate or report) and len(dataset.classes) > 2 and positive is None:
        raise InputError("--animate and --report follow one hyperplane, so they need two classes.")
    if getattr(configured, "margin", 0) == "auto":
        note(
            "This run also updates on rows that are right by less than a margin, half the mean "
            "‖x̂‖² so far. For the book's rule, add --margin 0."
        )

    request = TraceRequest(
        order=rows,
        max_steps=max_steps,
        start=start,
        visits=visits,
        exact=None if scale else dataset.as_written,
        # The table shows fractions if the user wrote any.
        as_fractions="/" in f"{coef_init}{intercept_init}{given.get('eta0')}",
        language=language,
        repeats=repeat,
    )
    present = dataset.classes
    if classes is not None or positive is not None:  # the labels are then taken as they are spelt
        present = np.array(encoding.labels)
        named = classes and [_as_spelt(label, encoding) for label in classes.split(",")]
        request = request._replace(
            classes=named, positive=positive and _as_spelt(positive, encoding)
        )
    configured = with_typed_labels(configured, encoding, present)
    run = record(configured, present, dataset.batch, request)
    if scale:
        run._floats_because = "scaled"
        run._near_row = None
    _respell_classes(run, dict(zip(present.tolist(), encoding.labels, strict=True)))

    feature_names = None
    if (animate or report) and encoding.width <= 2:
        from ..._tables.results.report import encoded_names

        feature_names = encoded_names(encoding)
    if animate:
        from ...plot import animate as animation

        animation(run, feature_names=feature_names).save(animate)
    if report:
        from ..._classroom.pages.trace import trace_report

        trace_report(report, data, run, algorithm, feature_names)
    writes_text = output or not as_json  # with --json, any text goes only to a file
    if check:
        from ..._classroom.homework.marking import mark_answer

        result = mark_answer(check, file.encoding, run, dataset.as_written())
        if as_json:
            say_json(result.as_json())
        if writes_text:
            with destination(output) as out:
                print(*result.sentences(run, language), sep="\n", file=out)
    else:
        if as_json:
            say_json(_as_json(run))
        if writes_text:
            _write_table(run, style, output)
    if run.truncated:
        note(
            "The trace was cut short. Raise --max-steps, or ask `rosenblatt separable` if it can "
            "end."
        )


def _rows_to_visit(order: str, n_rows: int) -> "np.ndarray":
    """The rows that --order lists, counted from 0."""
    import numpy as np

    rows = np.array(_numbers(order.lower().replace("x", ""), int, "--order")) - 1
    if rows.min() < 0 or rows.max() >= n_rows:
        raise InputError(f"--order must list rows from 1 to {n_rows}.")
    return rows


def _respell_classes(run: "Trace", file_spellings: dict[Any, str]) -> None:
    """Replace the run's classes by their spellings in the file, which may not have them all."""
    import numpy as np

    spellings = {label: file_spellings.get(label, str(label)) for label in run.classes.tolist()}
    run.classes = np.array(list(spellings.values()))
    if run.visits:
        run.visits = [
            visit._replace(prediction=spellings[visit.prediction]) for visit in run.visits
        ]


def _write_table(run: "Trace", style: str, output: str | None) -> None:
    with destination(output) as out:
        if style == "csv":  # row by row, as a column for each weight can be too much to hold
            run._write_csv(out)
        elif style == "text":
            out.write(f"{run}\n")
        else:
            out.write(run.to_markdown() if style == "markdown" else run.to_latex())


def _as_spelt(label: str, encoding: "Encoding") -> str:
    """The label as the file spells it, if the file has it."""
    place = encoding.find_class(label.strip())
    return encoding.labels[place] if place >= 0 else label.strip()


def _numbers(text: str, parse: Callable[[str], T], flag: str) -> list[T]:
    """Parse a flag's list of numbers, such as 1,2 or (1, −2)."""
    words = re.split(r"[,\s]+", text.strip("()[] ").replace("−", "-"))
    try:
        return [parse(word) for word in words]
    except (ValueError, ArithmeticError):
        raise InputError(f"{flag} takes finite numbers with commas between them.") from None


def _fraction(text: str) -> Fraction:
    """Parse a fraction or a decimal exactly, unless its exponent is beyond ±300."""
    if "/" not in text and abs(Decimal(text).adjusted()) > 300:
        raise InputError(text)
    return Fraction(text)


def _start(coef_init: str | None, intercept_init: str | None, width: int) -> "Start":
    """The starting w and b, as fractions. Each is None unless its flag was given."""
    import numpy as np

    w = b = None
    if coef_init:
        planes = [_numbers(plane, _fraction, "--coef-init") for plane in coef_init.split(";")]
        if len(set(map(len, planes))) > 1:
            raise InputError("--coef-init needs as many numbers for each class.")
        w = np.array(planes)
    if intercept_init:
        b = np.array(_numbers(intercept_init.replace(";", ","), _fraction, "--intercept-init"))
    if w is not None and w.shape[1] != width:
        raise InputError(
            f"--coef-init needs {counted(width, 'weight')}, one for each feature, not "
            f"{w.shape[1]}. b goes in --intercept-init."
        )
    return w, b


def _plain(value: Any) -> Any:
    """The value as JSON can hold it: with floats for fractions, and lists for arrays."""
    if hasattr(value, "astype"):
        return value.astype(float).tolist()
    return float(value) if isinstance(value, Fraction) else value


def _as_json(run: "Trace") -> dict[str, Any]:
    """What `trace --json` prints. The steps and the visits are iterators, as they may be many."""
    names = ["index", "epoch", "score", "change", *run._fields()]
    if len(run.classes) > 2:
        names += ["plane", "rival"]
    if run.start.rows is not None:
        names.append("rows")
    values = {"classes": run.classes.tolist(), "updates": len(run)}
    for name in ("converged", "stop_reason", "truncated", "cycle", "exact"):
        values[name] = getattr(run, name)
    if run.gram is not None:
        values["gram"] = _plain(run.gram)
    values["steps"] = ({name: _plain(getattr(step, name)) for name in names} for step in run.steps)
    if run.visits is not None:
        values["visits"] = (
            visit._asdict() | {"score": _plain(visit.score)} for visit in run.visits
        )
    return values
