"""The flags of `train` and `learn`, as a job for the owner of a table's model."""

import contextlib
import os
from dataclasses import replace
from fractions import Fraction

from ..._base.options import FeatureOptions, FileOptions
from ..._base.text import flag
from ..._io.reader import Reader
from ..._tables.console import SILENT, Console
from ..._tables.data.sources import Data, FileData, can_be_read_again
from ..._tables.model import TableClassifier
from ..._tables.recipe import Choice, Recipe
from ..._tables.results.evaluation import Results
from ..._tables.run import RunOptions
from ..._tables.saving.saved import Saved
from ..flags import GivenSettings, algorithm_of
from .base import Training


def recipe_of(
    name: str | None, settings: GivenSettings, options: FeatureOptions, earlier: Saved | None
) -> Recipe:
    """Return what the flags ask for. The settings of a model that goes on are the defaults."""
    settings = {  # only a trace works in fractions
        key: float(value) if isinstance(value, Fraction) else value
        for key, value in settings.items()
    }
    name = name or (earlier.algorithm.name if earlier else "averaged")
    defaults = earlier.algorithm.values() if earlier and earlier.algorithm.name == name else None
    return Recipe(algorithm_of(name, settings, defaults), options, frozenset(settings))


def data_of(request: Training, recipe: Recipe, stack: contextlib.ExitStack) -> Data:
    """Return the training data. Any cluster lasts until `stack` is closed."""
    if not (request.workers or request.scheduler):
        return FileData(request.data, request.file, stack, request.stream)
    recipe.require("cluster", *run_options_of(request).traits)  # before a cluster is started
    from ..._tables.cluster.connect import connect
    from ..._tables.cluster.sources import FolderData

    client = stack.enter_context(connect(request.workers, request.scheduler, request.dashboard))
    return FolderData(client, request.data, request.file)


def run_options_of(request: Training) -> RunOptions:
    def measure_quietly(saved: Saved, sample_size: int) -> Results:
        return measure_test_file(TableClassifier(saved), request, SILENT, sample_size)

    return RunOptions(
        merge_labels=request.merge_labels,
        holdout=request.holdout or 0.0,
        cv=request.cv,
        permutations=request.permutations,
        notes=request.notes,
        suspects=bool(request.suspects),
        curve=bool(request.report),
        curve_tester=measure_quietly if request.test and can_be_read_again(request.test) else None,
        checkpoint=request.checkpoint,
        checkpoint_every=request.checkpoint_every,
        resume=request.resume,
    )


def measure_test_file(
    owner: TableClassifier, request: Training, console: Console, sample_size: int
) -> Results:
    """Evaluate on --test. The label is known by now, and --format holds only for a like file."""
    path = str(request.test)
    is_alike = os.path.splitext(request.data)[1] == os.path.splitext(path)[1]
    file = replace(request.file, label=None, format=request.file.format if is_alike else None)
    return owner.evaluate(labelled_file(owner, path, file, console), console, sample_size)


def labelled_file(owner: TableClassifier, path: str, file: FileOptions, console: Console) -> Reader:
    return Reader(path, owner.schema, file, notify=console.inform)


def flags_of(choice: Choice) -> list[str]:
    """The words of a command line that make this choice."""
    return [word for name, value in choice.items() for word in _as_words(name, value)]


def _as_words(name: str, value: object) -> list[str]:
    """The words of a command line that give an option this value."""
    if value is True:
        return [flag(name)]
    if isinstance(value, list):
        return [word for columns in value for word in (flag(name), columns)]
    if isinstance(value, dict):
        return [flag(name), ",".join(f"{label}={weight:g}" for label, weight in value.items())]
    if isinstance(value, tuple):
        return [flag(name), "-".join(map(str, value))]
    return [flag(name), str(value).removesuffix(".0")]
