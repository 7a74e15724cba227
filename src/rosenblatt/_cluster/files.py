"""A folder of files, read, surveyed and encoded by the workers."""

import copy
import itertools
import os
import zlib
from typing import Any, NamedTuple

import numpy as np

from .._data.cells import Cells
from .._data.dataset import Plan, evaluate, fingerprint
from .._data.encoding import Encoding, Surprises
from .._data.evaluation import Evaluation
from .._data.options import ColumnOptions, FileOptions
from .._data.reader import Reader, note_skipped
from .._data.schema import Notify, Schema
from .._data.survey import Survey
from .._models.base import Model
from .._models.batch import Batch, joined
from .mixing import Mixed, balanced, reduce, share, submit

SHARD_BYTES = 2**26  # a larger file is cut into several shards


class Source(NamedTuple):
    path: str
    file: FileOptions
    columns: ColumnOptions
    plan: Plan


class Parsed(NamedTuple):
    kept: list[Cells]
    held: list[Cells]
    survey: Survey
    fingerprint: int
    dropped: int


def _look(source: Source) -> tuple[list[str], Schema | None, list[str]]:
    """The files, their schema as the first rows show it, and what the reader has to say."""
    notes: list[str] = []
    earlier = source.plan.earlier.schema if source.plan.earlier else None
    reader = Reader(source.path, source.file, source.columns, schema=earlier, notify=notes.append)
    next(iter(reader), None)
    return list(reader.parts), reader.schema, notes


def _parse(source: Source, schema: Schema, part: str) -> Parsed:
    reader = Reader(source.path, source.file, schema=schema, parts=[part])
    kept, held, survey, checksum, read = [], [], Survey(schema), 0, 0
    for cells in reader:
        own, aside = source.plan.split(cells, read)
        kept += [survey.add(own)] if own else []
        held += [aside] if aside else []
        checksum, read = fingerprint(cells, checksum), read + len(cells)
    return Parsed(kept, held, survey, checksum, reader.dropped)


def _survey(parsed: Parsed) -> Survey:
    return parsed.survey


def _merge(first: Any, second: Any) -> Any:
    return copy.deepcopy(first).merge(second)


def _outline(parsed: Parsed) -> tuple[list[int], int, int, int]:
    sizes = [cells.nbytes for cells in parsed.kept]
    return sizes, sum(map(len, parsed.held)), parsed.fingerprint, parsed.dropped


def _encode(parsed: Parsed, encoding: Encoding, first: int, last: int) -> Batch:
    cells = parsed.kept[first:last]
    return joined([Batch(encoding.matrix(part), encoding.targets(part.labels)) for part in cells])


def _inspect(parsed: Parsed, encoding: Encoding) -> Surprises:
    surprises = Surprises()
    for cells in parsed.kept:
        encoding.matrix(cells, surprises)
    return surprises


def _held(parsed: Parsed) -> list[Cells]:
    return parsed.held


def _counts(batch: Batch, classes: int) -> np.ndarray:
    return np.bincount(batch.targets, minlength=classes)


def _evaluate_shard(batch: Batch, model: Model, encoding: Encoding) -> Evaluation:
    result = Evaluation(encoding)
    result.add(model, batch.X, batch.targets)
    return result


def _evaluate_held(held: list[Cells], model: Model, encoding: Encoding) -> Evaluation:
    return evaluate(model, encoding, held, 0, Surprises())


class ClusterDataset:
    """Like a `Dataset`, with its rows on the workers. They must all see the files at one path."""

    batch = None

    def __init__(
        self,
        client: Any,
        path: str,
        file: FileOptions,
        columns: ColumnOptions,
        plan: Plan,
        notify: Notify,
    ) -> None:
        self.client = client
        source = share(client, Source(os.path.abspath(path), file, columns, plan))
        parts, schema, notes = submit(client, _look, source).result()
        for message in notes:
            notify(message)
        sent = share(client, schema)
        parsed = [submit(client, _parse, source, sent, part) for part in parts]
        survey = reduce(client, _merge, [submit(client, _survey, part) for part in parsed])
        self.encoding, self.classes = plan.conclude(survey, notify)
        self.rows, self.counts = survey.rows, survey.class_counts(self.encoding)
        self.sent = share(client, self.encoding)

        sizes, held, checksums, dropped = zip(
            *client.gather(client.map(_outline, parsed, pure=False)), strict=True
        )
        self.held_rows, self.fingerprint = sum(held), zlib.crc32(repr(checksums).encode())
        self.held = [
            submit(client, _held, part) for part, count in zip(parsed, held, strict=True) if count
        ]
        self.shards = [
            submit(client, _encode, part, self.sent, first, last)
            for part, own in zip(parsed, sizes, strict=True)
            for first, last in _runs(own)
        ]
        surprises = reduce(
            client, _merge, [submit(client, _inspect, part, self.sent) for part in parsed]
        )
        note_skipped(sum(dropped), notify)
        for message in surprises.notes():
            notify(message)
        if len(self.shards) == 1:
            notify(
                "This data makes one shard, so one worker trains it. Use a folder of several files."
            )

    def source(self, settings: Any, costs: np.ndarray) -> Mixed:
        client, classes = self.client, len(self.classes)
        counts = np.array(client.gather([submit(client, _counts, s, classes) for s in self.shards]))
        self.shards = balanced(client, self.shards, counts)
        return Mixed(client, settings, costs, self.shards, self.rows)

    def evaluate(self, model: Model, sample_size: int) -> tuple[Evaluation, Evaluation | None]:
        """No sample is kept, as rows stay on the workers."""
        client, sent = self.client, share(self.client, model)
        own = [submit(client, _evaluate_shard, shard, sent, self.sent) for shard in self.shards]
        held = [submit(client, _evaluate_held, part, sent, self.sent) for part in self.held]
        return reduce(client, _merge, own), reduce(client, _merge, held) if held else None


def _runs(sizes: list[int]) -> list[tuple[int, int]]:
    """Consecutive blocks, in runs of nearly equal size."""
    count = min(len(sizes), 1 + sum(sizes) // SHARD_BYTES)
    return list(itertools.pairwise(np.linspace(0, len(sizes), count + 1).astype(int).tolist()))
