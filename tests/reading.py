"""Read files, and run commands, inside the test's own process."""

import contextlib
import io
import json
import os

import typer

from rosenblatt._base.options import FeatureOptions, FileOptions
from rosenblatt._base.text import options_as_flags
from rosenblatt._cli import app
from rosenblatt._core.models.matrices import dense
from rosenblatt._core.training.monitor import Monitor
from rosenblatt._tables.data.dataset import MemoryDataset
from rosenblatt._tables.data.plan import Plan

COMMANDS = typer.main.get_command(app)  # building them takes longer than most commands do


def read(path, notes=None, merge_labels=True, **options):
    """The file as unscaled training data. Errors name flags, as on the command line."""
    own = {name: options.pop(name) for name in vars(FeatureOptions()) if name in options}
    plan = Plan(FeatureOptions(scale=False, **own), merge_labels)
    notify = ([] if notes is None else notes).append
    with options_as_flags():
        return MemoryDataset(
            plan.reader(str(path), FileOptions(**options), notify), plan, Monitor()
        )


def cells_of(path, keep):
    """The reader's batches, with these columns passed through."""
    reader = Plan().reader(str(path), FileOptions(), print)
    reader.keep = keep
    return list(reader)


def features(dataset):
    return dense(dataset.batch.X)


def run(command, *more):
    """A command's standard output. Bad input raises, where the real program would exit 2."""
    with contextlib.redirect_stdout(io.StringIO()) as out:
        code = COMMANDS([*command.split(), *map(os.fspath, more)], standalone_mode=False)
    assert not code
    return out.getvalue()


def run_json(command, *more):
    return json.loads(run(command, *more, "--json"))
