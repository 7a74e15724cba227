"""What several commands do with a data file. This module is heavy: import it inside a command."""

from .._base.errors import InputError
from .._base.options import FileOptions
from .._tables.console import Console
from .._tables.data.dataset import MemoryDataset
from .._tables.data.plan import Plan
from .._tables.model import TableClassifier
from .writing.output import PROGRESS_AFTER, note

TERMINAL = Console(note, note, PROGRESS_AFTER)


def read_dataset(
    path: str, file: FileOptions, plan: Plan, keep_digits: bool = False
) -> MemoryDataset:
    """Read a file into memory, and tell the user how its columns were taken."""
    with TERMINAL.monitor("Reading") as monitor:
        dataset = MemoryDataset(plan.reader(path, file, note, keep_digits), plan, monitor)
    TERMINAL.describe(dataset.encoding.schema)
    return dataset


def load_table_model(path: str, command: str) -> TableClassifier:
    """Open a model for a command that does not apply to a tagger."""
    owner = TableClassifier.load(path)
    if owner.saved.algorithm.form == "sequence":
        raise InputError(f"{command} is for a model of rows, and {path} is a tagger.")
    return owner
