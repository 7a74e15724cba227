"""What the commands do for each kind of model. It is heavy: import it inside a command."""

from ..._base.options import FileOptions
from ..._tables.saving.saved import Saved
from ..._tagging.files.formats import training_format
from .base import Task


def task_of(saved: Saved) -> Task:
    """The task that a saved model is for."""
    return _task(is_tagging=saved.algorithm.form == "sequence")


def task_for(data: str, file: FileOptions, earlier: Saved | None) -> Task:
    """The task to train: that of the model to continue, or else the one that the file calls for."""
    if earlier:
        return task_of(earlier)
    return _task(is_tagging=training_format(data, file) is not None)


def _task(is_tagging: bool) -> Task:
    if is_tagging:
        from .tagging import TaggingTask

        return TaggingTask()
    from .table import TableTask

    return TableTask()
