"""Read files, and run commands, inside the test's own process."""

import contextlib
import io
import json
import os

from rosenblatt._cli import app
from rosenblatt._data.dataset import Dataset, Plan
from rosenblatt._data.options import ColumnOptions, FileOptions
from rosenblatt._data.reader import Reader
from rosenblatt._models.matrices import dense
from rosenblatt._training.monitor import Monitor


def read(path, notes=None, **options):
    """The file as unscaled training data."""
    own = {name: options.pop(name) for name in vars(ColumnOptions()) if name in options}
    columns, notify = ColumnOptions(**own), ([] if notes is None else notes).append
    reader = Reader(str(path), FileOptions(**options), columns, notify=notify)
    return Dataset(reader, Plan(scale=False, merge_labels=columns.merge_labels), Monitor())


def features(dataset):
    return dense(dataset.batch.X)


def run(command, *more):
    """A command's standard output. Bad input raises, where the real program would exit 2."""
    with contextlib.redirect_stdout(io.StringIO()) as out:
        code = app([*command.split(), *map(os.fspath, more)], standalone_mode=False)
    assert not code
    return out.getvalue()


def run_json(command, *more):
    return json.loads(run(command, *more, "--json"))
