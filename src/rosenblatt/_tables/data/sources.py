"""Where a run's labelled rows come from. `_cluster` adds the tables that lie on Dask's workers."""

import contextlib
import functools
import os
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..._base.memory import NoRoom
from ..._base.options import FileOptions, options_set_in
from ..._base.text import Option, silent
from ..._core.algorithms.base import Algorithm
from ..._io.columns.cells import Cells
from ..._io.files.digest import base_name, digest_of
from ..._io.files.folders import files_in
from ..._io.frames import Frame, SparseMatrix
from ..._io.reader import Reader
from ..._runtime.schema import Schema
from ..._runtime.sketch import Sketch
from ..._runtime.targets import LabelSets, Targets
from ..console import SILENT, Console
from .dataset import Dataset, MemoryDataset, StreamedDataset
from .frames import frame_schema, labelled_reader
from .plan import Plan
from .sampling import sample_cells
from .seen import SeenRows
from .splitting import FirstRows, RoleColumns, Splitter, head_of, role_columns

ON_DISK_FROM = 2**30  # bytes of files


class Data:
    """Labelled rows, which a run may read several times. By default this process reads them."""

    traits: tuple[str, ...] = ()  # as in the table of capabilities
    classes: np.ndarray | None = None  # sorted, if the labels have a type of their own
    can_be_read_again = False  # while it is being read
    multi_label = False  # whether such labels come in sets
    name: str | None = None  # of its file

    def digest(self) -> str | None:
        """The digest of its file, if it has one."""
        return None

    def reader(self, plan: Plan, console: Console) -> Reader:
        raise NotImplementedError

    def _early_reader(self, plan: Plan) -> Reader:
        """A reader for a pass that comes before the one in which the rows are kept."""
        return self.reader(plan, SILENT)

    def role_columns(self, plan: Plan) -> list[RoleColumns]:
        """Read the rows' groups and times."""
        return role_columns(self._early_reader(plan))

    def head(self, plan: Plan) -> FirstRows | None:
        return head_of(self._early_reader(plan))

    def seen_rows(self, plan: Plan, sketch: Sketch | None) -> SeenRows:
        """Compare the first rows with the sketch of a model that is to go on with them."""
        assert plan.earlier is not None
        return seen_in(self._early_reader(plan), SeenRows(sketch, plan.earlier.schema))

    def splitter(self, plan: Plan, holdout: float, scrambles: bool = True) -> Splitter:
        """Look at the rows, and return their splitter. Unless it `scrambles`, it goes by place."""
        options = plan.features
        if options.group is not None or options.time is not None:
            return Splitter.of_roles(
                self.role_columns(plan), options, holdout, plan.seed, scrambles
            )
        head = self.head(plan) if scrambles else None
        return Splitter.of_rows(head, holdout, plan.seed) if head else Splitter(holdout, plan.seed)

    def sample(self, plan: Plan) -> tuple[Cells | None, Schema]:
        """Return an even sample of the training rows, and their schema."""
        reader = self._early_reader(plan)
        return sample_cells(reader, plan), reader.schema

    def read(self, plan: Plan, algorithm: Algorithm, console: Console) -> Dataset:
        """Read the rows, and keep their features for this algorithm to train on."""
        with console.monitor("Reading") as monitor:
            return MemoryDataset(self.reader(plan, console), plan, monitor)


def seen_in(reader: Reader, seen: SeenRows) -> SeenRows:
    for cells in () if seen.is_full else reader:
        seen.add(cells)
        if seen.is_full:
            break
    return seen


class FileData(Data):
    """A file, a folder or a pipe. With `stream`, its features are kept on disk.

    A copy of a pipe, if one is needed, lasts until `stack` is closed.
    """

    def __init__(
        self, path: str, file: FileOptions, stack: contextlib.ExitStack, stream: bool = False
    ) -> None:
        self.path, self.file, self.stack, self.stream = path, file, stack, stream
        self.can_be_read_again = can_be_read_again(path)
        self.traits = ("stream",) if stream else ()
        self.name = base_name(path)

    def digest(self) -> str | None:
        return digest_of(self.path)

    def lasting_path(self) -> str:
        """A path from which the rows can be read again and again."""
        if not can_be_read_again(self.path):
            self.path = self._copy_of_pipe()
        return self.path

    def reader(self, plan: Plan, console: Console) -> Reader:
        return plan.reader(self.path, self.file, console.inform)

    def _early_reader(self, plan: Plan) -> Reader:
        return plan.reader(self.lasting_path(), self.file, silent)

    def _copy_of_pipe(self) -> str:
        is_stdin = self.path == "-"
        folder = self.stack.enter_context(tempfile.TemporaryDirectory())
        copy = os.path.join(folder, "stdin" if is_stdin else os.path.basename(self.path))
        pipe = sys.stdin.fileno() if is_stdin else self.path
        with open(pipe, "rb") as source, open(copy, "wb") as target:
            shutil.copyfileobj(source, target)
        return copy

    def read(self, plan: Plan, algorithm: Algorithm, console: Console) -> Dataset:
        from ..fitting.warm_up import warm_up

        dataset: Dataset | None = None
        can_stream = not algorithm.obstacle("stream", *options_set_in(plan.features), *plan.traits)
        may_stream = can_stream and can_be_read_again(self.path)
        files = files_in(self.path) if os.path.isdir(self.path) else [Path(self.path)]
        is_large = may_stream and sum(map(os.path.getsize, files)) > ON_DISK_FROM
        with console.monitor("Reading") as monitor:
            if not (self.stream or is_large):
                way_out = f"Use {Option('stream', True)}." if can_stream else plan.way_out
                on_first_rows = functools.partial(warm_up, algorithm, self.path)
                with contextlib.suppress(*[NoRoom] * may_stream):
                    reader = self.reader(plan, console)
                    dataset = MemoryDataset(
                        reader, replace(plan, way_out=way_out), monitor, on_first_rows
                    )
            if dataset is None:
                if not self.stream:
                    console.inform(
                        "The rows are too many for memory, so they go to disk "
                        f"({Option('stream', True)})."
                    )
                dataset = StreamedDataset(self.reader(plan, console), plan, monitor)
        console.describe(dataset.encoding.schema)
        return dataset


def can_be_read_again(path: str) -> bool:
    """Whether it is a file or a folder. A pipe can be read only once."""
    return path != "-" and (os.path.isfile(path) or os.path.isdir(path))


class FrameData(Data):
    """A table in memory. `y` names the label's column, or is the labels as they were given."""

    classes: np.ndarray

    def __init__(
        self,
        source: Frame | SparseMatrix,
        y: Any,
        classes: np.ndarray,
        targets: Targets,
        weights: np.ndarray | None = None,
        missing: list[str] | None = None,
    ) -> None:
        self.source, self.y, self.missing = source, y, missing
        self.classes, self.targets, self.weights = classes, targets, weights
        self.multi_label = isinstance(targets, LabelSets)

    def reader(self, plan: Plan, console: Console) -> Reader:
        schema = plan.earlier_schema or frame_schema(
            self.source, self.y, plan.features, console.warn, self.missing
        )
        return labelled_reader(
            self.source, schema, self.classes, self.targets, console.inform, self.weights
        )
