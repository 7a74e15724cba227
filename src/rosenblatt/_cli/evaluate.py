"""`rosenblatt evaluate`"""

from .._options import FileOptions
from .flags import Data, Json, ModelPath, Report, with_flags
from .metrics import say_result
from .output import say, say_json, say_table
from .overwriting import check_outputs

WIDEST = 30  # labels in a printed confusion matrix


@with_flags
def evaluate(
    model: ModelPath, data: Data, report: Report = None, as_json: Json = False, *, file: FileOptions
) -> None:
    """Measure a model on labelled data."""
    check_outputs([model, data], [report])
    from .loading import SAMPLE_SIZE, evaluate_file, open_model

    saved, encoding = open_model(model)
    result = evaluate_file(saved, encoding, data, file, SAMPLE_SIZE if report else 0)
    if report:
        from .._report import model_report

        model_report(report, data, saved, encoding, {"test": result}, trained=False)
    if as_json:
        figures = {"rows": result.rows, "accuracy": result.accuracy, "baseline": result.baseline}
        by_class = {"classes": result.labels, "per_class": result.per_class()}
        say_json(figures | result.metrics() | by_class | {"confusion": result.confusion()})
        return
    say_result("Accuracy", result)
    say("")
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
