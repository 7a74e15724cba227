"""`rosenblatt compare`"""

import contextlib
from typing import Annotated

import typer

from ..._base.errors import InputError
from ..._base.options import FileOptions
from ..._base.text import counted
from ..flags import By, Data, Json, Overwrite, Report, with_flags
from ..writing.output import note, show, table_suffix
from ..writing.overwriting import check_outputs, protect

# For each requirement, the verdicts that meet it.
_ACCEPTED = {"better": {"better"}, "not-worse": {"better", "unclear"}}


@with_flags
def compare(
    old: Annotated[str, typer.Argument(metavar="OLD", help="The model in use.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The model that may replace it.")],
    data: Data,
    by: By = None,
    changed: Annotated[
        str | None, typer.Option(metavar="FILE", help="List the rows whose answer changed.")
    ] = None,
    require: Annotated[
        str | None, typer.Option(metavar="better|not-worse", help="Exit with 1 unless NEW is so.")
    ] = None,
    report: Report = None,
    as_json: Json = False,
    overwrite: Overwrite = False,
    *,
    file: FileOptions,
) -> None:
    """Say whether a new model is better than an old one, on rows that neither has seen."""
    if require not in (None, *_ACCEPTED):
        raise InputError("--require must be better or not-worse.")
    check_outputs([old, new, data], [changed, report])
    table_suffix(changed)  # it refuses a format that is not text
    protect(overwrite, page=report, predictions=changed)
    from ..._tables.data.sources import FileData
    from ..._tables.results.comparison import Comparison
    from ..loading import TERMINAL, load_table_model
    from ..tasks.table_job import labelled_file
    from ..writing.writers import write_table

    owners = [load_table_model(path, "compare") for path in (old, new)]
    with contextlib.ExitStack() as stack:
        path = FileData(data, file, stack).lasting_path()
        before, after = (
            owner.outcomes(labelled_file(owner, path, file, TERMINAL), TERMINAL, by)
            for owner in owners
        )
    comparison = Comparison(before, after)
    if require and (leak := comparison.leak()):
        raise InputError(leak)
    if changed:
        columns = comparison.changed_rows()
        write_table(changed, columns)
        note(f"Listed {counted(len(columns['line']), 'changed row')} in {changed}.")
    if report:
        from ..._tables.results.report import comparison_report

        comparison_report(data, comparison).save(report)
    show(comparison.summary(), as_json)
    if require and comparison.verdict not in _ACCEPTED[require]:
        raise typer.Exit(1)
