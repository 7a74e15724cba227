"""`rosenblatt evaluate`"""

from .._options import FileOptions
from .._text import counted
from .flags import Data, Json, ModelPath, Report, with_flags
from .output import say, say_json, say_table
from .overwriting import check_outputs

WIDEST = 30  # labels in a printed confusion matrix


@with_flags
def evaluate(
    model: ModelPath, data: Data, report: Report = None, as_json: Json = False, *, file: FileOptions
) -> None:
    """Measure a model on labelled data."""
    check_outputs([model, data], [report])
    from .loading import evaluate_file, open_model

    saved, encoding = open_model(model)
    result = evaluate_file(saved, encoding, data, file, sample=bool(report))
    if report:
        from .._report import model_report

        model_report(report, data, saved, encoding, {"test": result}, trained=False)
    if as_json:
        figures = {"rows": result.rows, "accuracy": result.accuracy, "baseline": result.baseline}
        by_class = {"classes": result.labels, "per_class": result.per_class()}
        say_json(figures | by_class | {"confusion": result.confusion()})
        return
    say(
        f"Accuracy: {result.accuracy:.4f} on {counted(result.rows, 'row')} "
        f"(always guessing the largest class: {result.baseline:.4f}).",
        "",
    )
    table = [["class", "rows", "precision", "recall", "f1"]]
    for line in result.per_class():
        label, rows, *shares = line.values()
        table.append([label, f"{rows:,}", *("-" if x is None else f"{x:.4f}" for x in shares)])
    say_table(table)
    say("")
    if len(result.labels) > WIDEST:
        say("The confusion matrix is too wide to print; --json has it.")
        return
    lines = zip(result.labels, result.confusion(), strict=True)
    say_table([["true \\ predicted", *result.labels], *([label, *row] for label, row in lines)])
