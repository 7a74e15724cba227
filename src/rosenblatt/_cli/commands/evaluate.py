"""`rosenblatt evaluate`"""

from ..._base.options import FileOptions
from ..flags import Data, Json, ModelPath, Overwrite, Report, with_flags
from ..writing.overwriting import check_outputs, protect


@with_flags
def evaluate(
    model: ModelPath,
    data: Data,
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
    from ..tasks.base import CommandRequest

    saved = read_model(model)
    task_of(saved).evaluate(saved, CommandRequest(data=data, file=file), report, as_json)
