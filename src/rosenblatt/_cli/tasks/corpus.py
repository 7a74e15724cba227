"""`predict` from a folder to a folder: one file for each part, on several processes or on Dask."""

import contextlib
import json
import multiprocessing
import os
import re
import signal
import threading
import time
from collections.abc import Generator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from ..._base import threads
from ..._base.errors import InputError
from ..._base.text import counted, flag, options_as_flags
from ..._core.training.monitor import Monitor
from ..._io.files.atomic import remove_drafts, replacing, stamp_of
from ..._io.files.folders import files_in, parts_of
from ..._io.formats.registry import COMPRESSED, format_by_suffix
from ..._tables.saving.model_file import checksum_for
from ..._tables.saving.saved import Saved
from ..writing.output import note
from .base import Predicting
from .table_answers import Answering, check_request

RECORD = "_rosenblatt.json"  # in the output folder: the model and the flags that it was made with
SOURCES = "_rosenblatt.sources"  # there too: a line for each output, with what it was made from
MAY_CHANGE = ("output", "workers", "scheduler", "resume")  # when a run is resumed
NOTE_EVERY = 3.0  # seconds
SMALL = 2**22  # bytes: less input than this is done sooner than other processes could start
MOST_NOTES = 20  # different notes about the parts' cells


class CorpusPart(NamedTuple):
    """A file to read, and the file to write for it."""

    source: str
    target: str


class PartOutcome(NamedTuple):
    """How one part went."""

    part: CorpusPart
    rows: int
    kept_rows: int
    notes: list[str]
    error: str | None


CorpusJob = tuple[Saved, Predicting]


def predict_parts(saved: Saved, request: Predicting) -> None:
    """Write a file of answers for each part of a folder that does not have one yet."""
    folder = Path(str(request.output)).resolve()
    request = replace(request, data=os.path.realpath(request.data))
    if folder.is_relative_to(request.data):
        raise InputError("The output folder cannot be the input folder, or lie within it.")
    check_request(saved, request)
    parts = _parts_for(request, folder)
    _begin(folder, saved, request)
    sources = _Sources(folder, parts)
    left = sources.left
    if len(left) < len(parts):
        note(f"Skipping {counted(len(parts) - len(left), 'part')} that an earlier run finished.")
    progress = _Progress(len(left), is_filter=request.only is not None)
    answer_parts = _on_dask if request.workers or request.scheduler else _on_cores
    with contextlib.closing(answer_parts((saved, request), left)) as outcomes:
        for outcome in outcomes:
            progress.add(outcome)
            if not outcome.error:
                sources.finish(outcome.part)
    remove_drafts(folder)  # a worker that was lost may have left some
    note(progress.summary())
    if progress.failed:
        raise InputError(
            f"{counted(progress.failed, 'part')} failed, as named above, and the others are "
            "written. Mend those, and repeat the command with --resume."
        )


def _parts_for(request: Predicting, folder: Path) -> list[CorpusPart]:
    """Pair each file of the input with a file of its own in the output `folder`."""
    by_target: dict[Path, str] = {}
    for source in parts_of(request.data):
        target = folder / Path(source).relative_to(request.data)
        if request.only is None:
            target = target.with_name(_name_of_answers(target.name, request))
        elif target.suffix.lower() == ".zip":  # which is not written
            target = target.with_suffix("")
        if by_target.setdefault(target, source) != source:
            raise InputError(f"{source} and {by_target[target]} would both be written to {target}.")
    return [CorpusPart(source, str(target)) for target, source in by_target.items()]


def _name_of_answers(name: str, request: Predicting) -> str:
    """The name of the file that holds the answers for the file `name`.

    Unless a flag says otherwise, JSON Lines is answered in JSON Lines, and all else in CSV. The
    compression stays, except that ZIP is not written.
    """
    match = re.search(f"{COMPRESSED}$", name, re.IGNORECASE)
    plain_name = name[: match.start()] if match else name
    compression = match[0].lower().removesuffix(".zip") if match else ""
    in_format = format_by_suffix(plain_name)
    stem = Path(plain_name).stem if in_format else plain_name
    if request.as_json:
        suffix = ".json"
    elif request.jsonl or in_format == "jsonl":
        suffix = ".jsonl"
    else:
        suffix = ".csv"
    return stem + suffix + compression


def _begin(folder: Path, saved: Saved, request: Predicting) -> None:
    """Make the folder; or check that its parts were made as this run's will be."""
    flags = {name: value for name, value in asdict(request).items() if name not in MAY_CHANGE}
    file_flags = flags.pop("file")
    record = {"model": checksum_for(saved), **file_flags, **flags}
    if request.resume and (folder / RECORD).exists():
        try:
            earlier = dict(json.loads((folder / RECORD).read_bytes()))
        except (ValueError, TypeError):
            raise InputError(f"{folder / RECORD} is damaged. Choose a new folder.") from None
        for name, value in record.items():
            if earlier.get(name) != value:
                what = {"model": "model", "data": "input folder", "as_json": "--json"}.get(name)
                raise InputError(
                    f"{folder} was begun with another {what or flag(name)}. Repeat the first "
                    "command with --resume, or choose a new folder."
                )
        return
    folder.mkdir(parents=True, exist_ok=True)
    if any(not name.startswith(".") for name in os.listdir(folder)):
        advice = "" if request.resume else " To go on with an earlier run, add --resume."
        raise InputError(f"{folder} is not empty. Choose a new folder.{advice}")
    with replacing(folder / RECORD, text=True) as file:
        json.dump(record, file)


class _Sources:
    """The record of which file each output was made from. It deletes the outputs that are stale."""

    def __init__(self, folder: Path, parts: list[CorpusPart]) -> None:
        self.folder = folder
        self.stamps = {self._name(part): str(stamp_of(part.source)) for part in parts}
        earlier: dict[str, str | None] = {}
        if (folder / SOURCES).exists():
            for line in (folder / SOURCES).read_text("ascii", "replace").splitlines():
                with contextlib.suppress(ValueError, TypeError):  # a kill may cut the last line
                    earlier.update([json.loads(line)])
        done = {
            name
            for name, stamp in self.stamps.items()
            if earlier.get(name) == stamp and (folder / name).exists()
        }
        written = {os.path.relpath(file, folder) for file in files_in(str(folder))}
        for name in written & (earlier.keys() | self.stamps.keys()) - done:
            (folder / name).unlink()
        self.left = [part for part in parts if self._name(part) not in done]
        with replacing(folder / SOURCES, text=True) as file:
            for name, stamp in self.stamps.items():
                print(json.dumps([name, stamp if name in done else None]), file=file)

    def _name(self, part: CorpusPart) -> str:
        return os.path.relpath(part.target, self.folder)

    def finish(self, part: CorpusPart) -> None:
        with open(self.folder / SOURCES, "a", encoding="ascii") as file:
            print(json.dumps([self._name(part), self.stamps[self._name(part)]]), file=file)


def answer_part(job: CorpusJob, part: CorpusPart) -> PartOutcome:
    """Write one part's answers. A bad or unreadable part gives an outcome with an error."""
    notes: list[str] = []
    answering = Answering(*job, notes.append, part.source)
    try:
        os.makedirs(os.path.dirname(part.target), exist_ok=True)
        answering.run(part.target, Monitor())
    except (InputError, OSError) as error:
        named = str(error) if part.source in str(error) else f"{part.source}: {error}"
        return PartOutcome(part, rows=0, kept_rows=0, notes=[], error=named)
    about_cells = [message for message in notes if not message.startswith("Reading ")]
    return PartOutcome(part, answering.rows, answering.kept_rows, about_cells, error=None)


_job: CorpusJob  # in a worker process


def _start_worker(job: CorpusJob) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent will end its workers

    def end_with_the_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_the_parent, daemon=True).start()
    threads.THREADS = 1  # each core has a process, so more blocks at once would only take memory


def _answer_in_worker(part: CorpusPart) -> PartOutcome:
    with options_as_flags():
        return answer_part(_job, part)


def _on_cores(job: CorpusJob, parts: list[CorpusPart]) -> Generator[PartOutcome, None, None]:
    """Answer the parts on a process for each core, or in this process if there is little to do."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    count = min(cores or 1, len(parts))
    if count < 2 or sum(os.path.getsize(part.source) for part in parts) < SMALL:
        yield from (answer_part(job, part) for part in parts)
        return
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker, (job,))
    try:
        futures = [pool.submit(_answer_in_worker, part) for part in parts]
        yield from (future.result() for future in as_completed(futures))
    except BrokenProcessPool:
        raise InputError(
            "A worker was killed, perhaps for lack of memory. Repeat the command with --resume."
        ) from None
    finally:
        for worker in multiprocessing.active_children():
            worker.terminate()
        pool.shutdown(cancel_futures=True)


def _on_dask(job: CorpusJob, parts: list[CorpusPart]) -> Generator[PartOutcome, None, None]:
    """Answer the parts on a cluster, whose workers must all see both folders at these paths.

    Dask repeats the work of a worker that is lost.
    """
    import distributed

    from ..._tables.cluster.connect import connect
    from ..._tables.cluster.mixing import share, submit

    _, request = job
    with connect(request.workers, request.scheduler) as client:
        sent = share(client, job)
        futures = [submit(client, answer_part, sent, part) for part in parts]
        yield from (
            future.result() for future in distributed.as_completed(futures, loop=client.loop)
        )


class _Progress:
    """Totals over the finished parts, which it reports now and then."""

    def __init__(self, parts: int, is_filter: bool) -> None:
        self.parts = parts
        self.is_filter = is_filter
        self.said: set[str] = set()  # the notes so far, without their numbers
        self.done = self.failed = self.rows = self.kept_rows = self.bytes = 0
        self.start = self.last_note = time.monotonic()

    def add(self, outcome: PartOutcome) -> None:
        if outcome.error:
            self.failed += 1
            note(f"Failed: {outcome.error}")
            return
        self.done += 1
        self.bytes += os.path.getsize(outcome.part.source)
        self.rows += outcome.rows
        self.kept_rows += outcome.kept_rows
        for message in outcome.notes:
            kind = re.sub(r"[\d,.]+", "", message)
            if kind not in self.said and len(self.said) < MOST_NOTES:
                self.said.add(kind)
                note(f"{outcome.part.source}: {message}")
        if time.monotonic() > self.last_note + NOTE_EVERY and self.done + self.failed < self.parts:
            self.last_note = time.monotonic()
            note(self.summary())

    def summary(self) -> str:
        seconds = max(time.monotonic() - self.start, 1e-6)
        kept = f", of which {self.kept_rows:,} were kept" if self.is_filter else ""
        return (
            f"Wrote {self.done:,} of {counted(self.parts, 'part')}: {counted(self.rows, 'row')}"
            f"{kept}. That is {self.rows / seconds:,.0f} rows and "
            f"{self.bytes / seconds / 1e6:,.1f} MB of files a second."
        )
