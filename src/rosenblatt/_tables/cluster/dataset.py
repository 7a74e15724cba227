"""A table in many parts, which the workers read, survey and encode."""

import copy
import functools
import itertools
import math
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from distributed import Client, Future

from ..._base.text import Notify
from ..._core.algorithms.base import Algorithm
from ..._core.models.batch import Batch, joined
from ..._core.models.matrices import slices
from ..._core.training.monitor import Monitor
from ..._io.reader import Reader, note_skipped
from ..._runtime.schema import Schema
from ..._runtime.targets import rows_by_class
from ..data.dataset import Dataset, relatively_weighted
from ..data.plan import Plan
from ..data.seen import Footprint
from ..data.subsets import Subset, restricted, thinned
from ..features.encoders.base import Unmatched
from ..features.encoding import Encoding, Rows
from ..features.survey import Survey
from ..results.evaluation import Labelled, Results, evaluate
from ..saving.saved import Saved
from .mixing import Mixed, balanced, reduce, share, size_of, submit

SHARD_BYTES = 2**26  # a larger part is cut into several shards
MOST_SHARDS = 2000  # past this they grow, as the scheduler would be the limit

T = TypeVar("T")
# A part is a file's path, or the future of a frame's partition, which a worker gets resolved.
OpenPart = Callable[[Any], Reader]


class Parts(NamedTuple):
    """A table that the workers can read, part by part."""

    open_part: OpenPart
    parts: list[Any]
    schema: Schema


class Parsed(NamedTuple):
    """What a worker keeps of one part."""

    kept: list[Rows]
    held: list[Rows]
    survey: Survey
    fingerprint: int
    dropped: Counter[str]
    footprint: Footprint | None


def _parse(job: tuple[OpenPart, Plan, Schema], part: Any, number: int) -> Parsed:
    """Read a part, split it into training and held-out rows, and survey the former."""
    open_part, plan, schema = job
    reader = open_part(part)
    plan = replace(plan, splitter=plan.splitter.for_part(number))
    survey = Survey(plan.encoding_for(schema), plan.seed, plan.grows)
    pieces = list(plan.pieces(reader, lambda: survey.encoding))
    kept = [piece.kept for piece in pieces if piece.kept]
    held = [piece.held for piece in pieces if piece.held]
    for rows in kept:
        survey.add(rows)
    checksum = pieces[-1].fingerprint if pieces else 0
    footprint = (
        functools.reduce(Footprint.merge, (piece.footprint for piece in pieces)) if pieces else None
    )
    return Parsed(kept, held, survey, checksum, reader.dropped, footprint)


def _survey(parsed: Parsed) -> Survey:
    return parsed.survey


def _footprint(parsed: Parsed) -> Footprint | None:
    return parsed.footprint


def _merge(first: Any, second: Any) -> Any:
    """Merge two results, of which either may be None, without changing them."""
    if first is None or second is None:
        return second if first is None else first
    return copy.deepcopy(first).merge(second)


def _outline(parsed: Parsed) -> tuple[list[int], int, int, Counter[str]]:
    """Return a part's training blocks' bytes, held-out count, fingerprint and dropped rows."""
    sizes = [rows.nbytes for rows in parsed.kept]
    return sizes, sum(map(len, parsed.held)), parsed.fingerprint, parsed.dropped


def _encode(parsed: Parsed, encoding: Encoding, mean_weight: float, run: tuple[int, int]) -> Batch:
    batches = map(encoding.batch, parsed.kept[slice(*run)])
    return relatively_weighted(joined(list(batches)), mean_weight)


def _unmatched(parsed: Parsed, encoding: Encoding) -> Unmatched:
    unmatched = Unmatched()
    for rows in parsed.kept:
        encoding.matrix(rows, unmatched)
    return unmatched


def _held(parsed: Parsed) -> list[Rows]:
    return parsed.held


def _counts(batch: Batch, classes: int) -> np.ndarray:
    return rows_by_class(batch.targets, classes)


def _apply(shard: Batch, job: tuple[Callable[[Batch], T], Subset]) -> T | None:
    """Call the function on the shard's chosen rows, or return None if it has none."""
    function, rows = job
    batch = restricted(shard, rows)
    return function(batch) if len(batch.targets) else None


def _evaluate_held(held: list[Rows], saved: Saved) -> Results:
    return evaluate(saved, (Labelled.of(rows, saved.table_encoding()) for rows in held))


class ClusterDataset(Dataset):
    """A dataset whose rows stay on the workers, as shards of features."""

    place = "cluster"

    def __init__(self, client: Client, table: Parts, plan: Plan, notify: Notify) -> None:
        open_part, parts, schema = table
        self.client, self.plan = client, plan
        job = share(client, (open_part, plan, schema))
        parsed = [submit(client, _parse, job, part, k) for k, part in enumerate(parts)]
        survey = reduce(client, _merge, [submit(client, _survey, part) for part in parsed])
        self.encoding, self.classes = plan.conclude(copy.deepcopy(survey), notify)
        self.rows, self.counts = survey.rows, survey.class_counts(self.encoding)
        self.footprint = reduce(
            client, _merge, [submit(client, _footprint, part) for part in parsed]
        )
        self.mean_weight = survey.weight / survey.rows
        self.shared_encoding = share(client, self.encoding)

        outlines = client.gather(client.map(_outline, parsed, pure=False))
        block_sizes, held_counts, checksums, dropped = zip(*outlines, strict=True)
        self.held_rows = sum(held_counts)
        self.fingerprint = zlib.crc32(repr(checksums).encode())
        self.held = [
            submit(client, _held, part)
            for part, count in zip(parsed, held_counts, strict=True)
            if count
        ]
        self.shards = self._encoded_shards(parsed, block_sizes)
        self.dropped = sum(dropped, Counter())
        note_skipped(self.dropped, notify)
        unmatched = [submit(client, _unmatched, part, self.shared_encoding) for part in parsed]
        reduce(client, _merge, unmatched).report(notify)
        if len(self.shards) == 1:
            notify(
                "This data makes one shard, so one worker trains it. Use a folder of several files."
            )

    def _encoded_shards(
        self, parsed: list[Future], block_sizes: Sequence[list[int]]
    ) -> list[Future]:
        """Encode the parts as shards: a large part as several, and many small ones together."""
        shard_bytes = max(SHARD_BYTES, sum(map(sum, block_sizes)) // MOST_SHARDS)
        shards = [
            submit(self.client, _encode, part, self.shared_encoding, self.mean_weight, run)
            for part, sizes in zip(parsed, block_sizes, strict=True)
            for run in _runs(sizes, shard_bytes)
        ]
        together = math.ceil(len(shards) / MOST_SHARDS)
        if together <= 1:
            return shards
        groups = slices(len(shards), together)
        return [submit(self.client, joined, shards[group]) for group in groups]

    @functools.cached_property
    def _balanced(self) -> list[Future]:
        """The shards, each a fair sample."""
        client, classes = self.client, len(self.classes)
        counts = np.array(
            client.gather([submit(client, _counts, shard, classes) for shard in self.shards])
        )
        self.shards = balanced(client, self.shards, counts)
        return self.shards

    def _sizes(self, rows: Subset) -> list[int]:
        """Count the chosen rows in each shard."""
        job = share(self.client, (size_of, rows))
        counts = self.client.gather(
            [submit(self.client, _apply, shard, job) for shard in self._balanced]
        )
        return [count or 0 for count in counts]

    def count(self, rows: Subset) -> int:
        return sum(self._sizes(rows)) if rows else self.rows

    def source(
        self, algorithm: Algorithm, class_weights: np.ndarray, monitor: Monitor, rows: Subset
    ) -> Mixed:
        shards = self._balanced
        if rows:
            job = share(self.client, (_same, rows))
            used = itertools.compress(shards, self._sizes(rows))
            shards = [submit(self.client, _apply, shard, job) for shard in used]
        return Mixed(self.client, algorithm, class_weights, shards, self.count(rows))

    def reduce(self, function: Callable[[Batch], T], rows: Subset = ()) -> T | None:
        job = share(self.client, (function, rows))
        results = [submit(self.client, _apply, shard, job) for shard in self._balanced]
        return reduce(self.client, _merge, results)

    def sample(self, size: int) -> Batch:
        return submit(self.client, thinned, self._balanced[0], size).result()

    def evaluate_held(self, saved: Saved, sample_size: int) -> Results | None:
        """Evaluate on the held-out rows, if any. No sample is kept, as they stay on the workers."""
        shared_model = share(self.client, saved)
        results = [submit(self.client, _evaluate_held, held, shared_model) for held in self.held]
        return reduce(self.client, _merge, results) if results else None


def _same(batch: Batch) -> Batch:
    return batch


def _runs(sizes: list[int], shard_bytes: int) -> list[tuple[int, int]]:
    """Group consecutive blocks into runs of nearly equal size, each as its start and stop."""
    count = min(len(sizes), 1 + sum(sizes) // shard_bytes)
    return list(itertools.pairwise(np.linspace(0, len(sizes), count + 1).astype(int).tolist()))
