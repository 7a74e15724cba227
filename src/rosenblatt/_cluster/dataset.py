"""A table in many parts, which the workers read, survey and encode."""

import copy
import functools
import itertools
import os
import zlib
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._algorithms.base import Algorithm
from .._features.base import Unmatched
from .._features.encoding import Encoding, Rows
from .._features.survey import Survey
from .._io.reader import Reader, note_skipped
from .._io.schema import Schema
from .._models.base import Model
from .._models.batch import Batch, joined
from .._options import FileOptions
from .._pipeline.dataset import Dataset
from .._pipeline.evaluation import Evaluation, evaluate
from .._pipeline.plan import Plan
from .._text import Notify
from .._training.monitor import Monitor
from .mixing import Mixed, balanced, reduce, share, submit

SHARD_BYTES = 2**26  # a larger part is cut into several shards

OpenPart = Callable[[Any], Reader]


class Parsed(NamedTuple):
    """What a worker keeps of one part."""

    kept: list[Rows]
    held: list[Rows]
    survey: Survey
    fingerprint: int
    dropped: Counter[str]


def _parse(job: tuple[OpenPart, Plan, Schema], part: Any) -> Parsed:
    open_part, plan, schema = job
    reader, survey = open_part(part), Survey(plan.encoding_for(schema))
    pieces = list(plan.pieces(reader, lambda: survey.encoding))
    kept, held = [p.kept for p in pieces if p.kept], [p.held for p in pieces if p.held]
    for rows in kept:
        survey.add(rows)
    return Parsed(kept, held, survey, pieces[-1].fingerprint if pieces else 0, reader.dropped)


def _survey(parsed: Parsed) -> Survey:
    return parsed.survey


def _merge(first: Any, second: Any) -> Any:
    return copy.deepcopy(first).merge(second)


def _outline(parsed: Parsed) -> tuple[list[int], int, int, Counter[str]]:
    sizes = [rows.nbytes for rows in parsed.kept]
    return sizes, sum(map(len, parsed.held)), parsed.fingerprint, parsed.dropped


def _encode(parsed: Parsed, encoding: Encoding, first: int, last: int) -> Batch:
    return joined([encoding.batch(rows) for rows in parsed.kept[first:last]])


def _unmatched(parsed: Parsed, encoding: Encoding) -> Unmatched:
    unmatched = Unmatched()
    for rows in parsed.kept:
        encoding.matrix(rows, unmatched)
    return unmatched


def _held(parsed: Parsed) -> list[Rows]:
    return parsed.held


def _counts(batch: Batch, classes: int) -> np.ndarray:
    return np.bincount(batch.targets, minlength=classes)


def _evaluate_shard(batch: Batch, model: Model, encoding: Encoding) -> Evaluation:
    result = Evaluation(encoding)
    result.add(model, batch.X, batch.targets)
    return result


def _evaluate_held(held: list[Rows], model: Model, encoding: Encoding) -> Evaluation:
    return evaluate(model, encoding, held, 0, Unmatched())


class ClusterDataset(Dataset):
    """The rows stay on the workers. `open_part` makes a reader of each of `parts` there."""

    place = "cluster"

    def __init__(
        self,
        client: Any,
        open_part: OpenPart,
        parts: list[Any],
        schema: Schema,
        plan: Plan,
        notify: Notify,
    ) -> None:
        self.client, self.plan = client, plan
        job = share(client, (open_part, plan, schema))
        parsed = [submit(client, _parse, job, part) for part in parts]
        survey = reduce(client, _merge, [submit(client, _survey, part) for part in parsed])
        self.encoding, self.classes = plan.conclude(copy.deepcopy(survey), notify)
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
        self.dropped = sum(dropped, Counter())
        note_skipped(self.dropped, notify)
        unmatched = [submit(client, _unmatched, part, self.sent) for part in parsed]
        reduce(client, _merge, unmatched).report(notify)
        if len(self.shards) == 1:
            notify(
                "This data makes one shard, so one worker trains it. Use a folder of several files."
            )

    def source(self, algorithm: Algorithm, class_weights: np.ndarray, monitor: Monitor) -> Mixed:
        client, classes = self.client, len(self.classes)
        counts = np.array(client.gather([submit(client, _counts, s, classes) for s in self.shards]))
        self.shards = balanced(client, self.shards, counts)
        return Mixed(client, algorithm, class_weights, self.shards, self.rows)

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


def read_folder(
    client: Any, path: str, file: FileOptions, plan: Plan, notify: Notify
) -> ClusterDataset:
    """The workers must all see the files at this path."""
    path = os.path.abspath(path)
    parts, schema, notes = submit(client, _look, share(client, (path, file, plan))).result()
    for message in notes:
        notify(message)
    open_part = functools.partial(_open_file, path, schema, file)
    return ClusterDataset(client, open_part, parts, schema, plan, notify)


def _look(job: tuple[str, FileOptions, Plan]) -> tuple[list[str], Schema, list[str]]:
    """The files, their schema as the first rows show it, and what the reader has to say."""
    (path, file, plan), notes = job, list[str]()
    reader = plan.reader(path, file, notes.append)
    next(iter(reader), None)
    return list(reader.parts), reader.schema, notes


def _open_file(folder: str, schema: Schema, file: FileOptions, part: str) -> Reader:
    return Reader(folder, schema, file, parts=[part])
