"""Tables that lie on a cluster, as the data of a run."""

import copy
import functools
import os
from dataclasses import replace
from itertools import chain
from typing import Any

from distributed import Client

from ..._base.options import FileOptions
from ..._core.algorithms.base import Algorithm
from ..._io.columns.cells import Cells, concatenate
from ..._io.files.digest import base_name
from ..._io.reader import Reader
from ..._runtime.schema import Schema
from ..._runtime.sketch import Sketch
from ..console import SILENT, Console
from ..data.dataset import Dataset
from ..data.plan import Plan
from ..data.sampling import sample_cells
from ..data.seen import SeenRows
from ..data.sources import Data, seen_in
from ..data.splitting import HEAD_ROWS, FirstRows, RoleColumns, head_of, role_columns
from .dataset import ClusterDataset, OpenPart, Parts
from .mixing import share, submit

SAMPLED_PARTS = 64


class ClusterData(Data):
    """A table in parts, which only the workers read."""

    traits = ("cluster",)

    def __init__(self, client: Client) -> None:
        self.client = client

    def parts(self, plan: Plan, console: Console) -> Parts:
        """Return the parts, and their schema as the first one shows it."""
        raise NotImplementedError

    def role_columns(self, plan: Plan) -> list[RoleColumns]:
        client = self.client
        open_part, parts, _ = self.parts(plan, SILENT)
        job = share(client, open_part)
        by_part = client.gather([submit(client, _role_columns, job, part) for part in parts])
        return list(chain.from_iterable(by_part))

    def head(self, plan: Plan) -> FirstRows | None:
        client = self.client
        open_part, parts, _ = self.parts(plan, SILENT)
        job = share(client, open_part)
        heads: list[FirstRows | None] = []
        for part in parts:
            heads.append(submit(client, _head, job, part).result())
            found = [head for head in heads if head]
            rows = sum(head.rows for head in found)
            if rows > HEAD_ROWS or any(head.sizes is None for head in found):
                cells = concatenate([head.cells for head in found]).take(slice(HEAD_ROWS))
                return FirstRows(cells, found[0].schema, rows * len(parts) / len(heads), None)
        if not found:
            return None
        sizes = [len(head.cells) if head else 0 for head in heads]
        return FirstRows(concatenate([head.cells for head in found]), found[0].schema, rows, sizes)

    def seen_rows(self, plan: Plan, sketch: Sketch | None) -> SeenRows:
        open_part, parts, schema = self.parts(plan, SILENT)
        job = share(self.client, (open_part, SeenRows(sketch, schema)))
        return submit(self.client, _seen, job, parts[0]).result()

    def sample(self, plan: Plan) -> tuple[Cells | None, Schema]:
        """The sample is from parts that are spread over the table."""
        client = self.client
        open_part, parts, schema = self.parts(plan, SILENT)
        chosen = list(enumerate(parts))[:: 1 + len(parts) // SAMPLED_PARTS]
        job = share(client, (open_part, plan, 1 / len(chosen)))
        samples = client.gather([submit(client, _sample, job, part, k) for k, part in chosen])
        filled = [cells for cells in samples if cells]
        return concatenate(filled) if filled else None, schema

    def read(self, plan: Plan, algorithm: Algorithm, console: Console) -> Dataset:
        return ClusterDataset(self.client, self.parts(plan, console), plan, console.inform)


def _head(open_part: OpenPart, part: Any) -> FirstRows | None:
    return head_of(open_part(part))


def _seen(job: tuple[OpenPart, SeenRows], part: Any) -> SeenRows:
    open_part, seen = job
    return seen_in(open_part(part), copy.deepcopy(seen))


def _role_columns(open_part: OpenPart, part: Any) -> list[RoleColumns]:
    return role_columns(open_part(part))


def _sample(job: tuple[OpenPart, Plan, float], part: Any, number: int) -> Cells | None:
    open_part, plan, fraction = job
    plan = replace(plan, splitter=plan.splitter.for_part(number))
    return sample_cells(open_part(part), plan, fraction)


class FolderData(ClusterData):
    """A file, or a folder of them. The workers must all see it at this path."""

    def __init__(self, client: Client, path: str, file: FileOptions) -> None:
        super().__init__(client)
        self.path, self.file = os.path.abspath(path), file
        self.name = base_name(path)

    def parts(self, plan: Plan, console: Console) -> Parts:
        job = share(self.client, (self.path, self.file, plan))
        files, schema, notes = submit(self.client, _look, job).result()
        for message in notes:
            console.inform(message)
        console.describe(schema)
        return Parts(functools.partial(_open_file, self.path, schema, self.file), files, schema)


def _look(job: tuple[str, FileOptions, Plan]) -> tuple[list[str], Schema, list[str]]:
    """The files, their schema as the first rows show it, and what the reader has to say."""
    path, file, plan = job
    notes: list[str] = []
    reader = plan.reader(path, file, notes.append)
    next(iter(reader), None)
    return list(reader.parts), reader.schema, notes


def _open_file(folder: str, schema: Schema, file: FileOptions, part: str) -> Reader:
    return Reader(folder, schema, file, parts=[part])
