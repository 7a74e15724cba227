"""What the commands do with sentences."""

import json
import os
from dataclasses import replace
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ..._base.options import FileOptions
from ..._base.settings import changed_values, settings_of
from ..._base.text import listed, printable
from ..._core.training.monitor import Monitor
from ..._core.training.start import seed_of
from ..._io.files.digest import base_name, digest_of
from ..._io.files.pipe import Pipe, is_pipe
from ..._io.files.text_file import TextFile
from ..._runtime.provenance import Provenance
from ..._runtime.tagging.lexicon import kind_of
from ..._tables.saving.saved import Saved
from ..._tagging.evaluation import TagEvaluation, Tagged, in_batches
from ..._tagging.files.reading import open_sentences
from ..._tagging.holdout import held_out
from ..._tagging.pruning import train_within_size
from ..._tagging.settings import SequenceAlgorithm as Settings
from ..._tagging.tagger import Tagger
from ..._tagging.wording import (
    evaluation_summary,
    inspection,
    result_lines,
    shared_json,
    title_of,
)
from ..writing.output import PROGRESS_AFTER, destination, note, say, say_json, show
from .base import Evaluating, Predicting, Task, Training


class TaggingTask(Task):
    """Tagging each token of a sentence."""

    title = "a tagger"
    flags = settings_of(Settings)

    def require_online(self) -> None:
        raise InputError(
            "learn is for tables. For a tagger, use train, with --from-model to go on."
        )

    def train(self, request: Training) -> None:
        if request.algorithm not in (None, Settings.name):
            raise InputError("--algorithm is for tables, and does not apply to a tagger.")
        earlier = request.earlier
        earlier_tagger = earlier.tagger if earlier else None
        defaults = earlier.algorithm.values() if earlier else {}
        values = defaults | request.settings | changed_values(request.features)
        settings = Settings(**values).checked()

        sentences: list[Any] = []
        taggings: list[Any] = []
        with open_sentences(request.data, request.file, earlier_tagger, True, note) as source:
            for batch_sentences, batch_taggings in source.tagged():
                sentences += batch_sentences
                taggings += batch_taggings
            fewest_tags = 1 if earlier_tagger else 2
            if len({tag for tagging in taggings for tag in tagging}) < fewest_tags:
                raise InputError("training needs tokens with at least two different tags.")
        splits = _split((sentences, taggings), request.holdout, settings)

        with Monitor(delay=0 if settings.verbose else PROGRESS_AFTER) as monitor:
            kind = kind_of(sentences) or "words"
            saved = train_within_size(settings, kind, *splits["train"], monitor, earlier_tagger)
        if not saved.max_size:  # a pruned tagger has no bytes to spare
            lineage = (earlier.lineage if earlier else Provenance()).noting(request.notes)
            rows = sum(map(len, splits["train"][1]))
            name, digest = base_name(request.data), digest_of(request.data)
            saved.provenance = replace(lineage, data=name, rows=rows, digest=digest)
        elif request.notes:
            raise InputError("--note cannot go with --max-size for a tagger.")
        model = saved.tagger
        if columns := source.columns:
            model.column, model.width = columns.label, columns.width
        if request.output:
            request.output.save_last(saved)

        results = {name: TagEvaluation(model, in_batches(split)) for name, split in splits.items()}
        if request.test:
            results["test"] = _measure(model, request.test, request.file)
        scored = "the held-out sentences" if request.holdout else "the training sentences"
        _report(request.report, request.data, saved, results, _sentences_of(request.test) or scored)
        if request.as_json:
            say_json(_training_json(saved, results))
        else:
            _say_training(saved, results)

    def evaluate(self, saved: Saved, request: Evaluating) -> None:
        result = _measure(saved.tagger, request.data, request.file)
        _report(request.report, request.data, saved, {"test": result}, _sentences_of(request.data))
        show(evaluation_summary(result), request.as_json)

    def predict(self, saved: Saved, request: Predicting) -> None:
        model = saved.tagger
        as_json = request.as_json
        open_text = Pipe if is_pipe(request.data) and not as_json else TextFile
        taggings: list[list[Any]] = []  # for --json, which prints them all at the end
        with (
            open_sentences(request.data, request.file, model, False, note, open_text) as source,
            destination(request.output) as out,
        ):
            for lines, predictions in source.predicted(model):
                if as_json:
                    taggings += predictions
                    continue
                if out.isatty():
                    lines = ["\t".join(map(printable, line.split("\t"))) for line in lines]
                out.write(source.file.line_end.join([*lines, ""]))
                out.flush()
            if as_json:
                print(json.dumps({"predictions": taggings, "rows": len(taggings)}), file=out)

    def describe(self, saved: Saved, top: int, as_json: bool) -> None:
        show(inspection(saved, top), as_json)


def _split(tagged: Tagged, holdout: float | None, settings: Settings) -> dict[str, Tagged]:
    """The sentences to "train" on and, with a `holdout`, those to "test" on."""
    if not holdout:
        return {"train": tagged}
    sentences, taggings = tagged
    is_held = held_out(sentences, holdout, seed_of(settings.random_state))
    if is_held.all() or not is_held.any():
        raise InputError("There are too few sentences for --holdout.")
    splits: dict[str, Tagged] = {}
    for name, is_chosen in (("train", ~is_held), ("test", is_held)):
        places = np.flatnonzero(is_chosen).tolist()
        splits[name] = [sentences[i] for i in places], [taggings[i] for i in places]
    return splits


def _measure(model: Tagger, path: str, file: FileOptions) -> TagEvaluation:
    """Measure a tagger on a file of tagged sentences."""
    with open_sentences(path, file, model, True, note) as source:
        result = TagEvaluation(model, source.tagged())
        if not result.rows:
            raise InputError("it has no token.")
    if result.unknown_labels:
        unknown = listed(sorted(result.unknown_labels))
        note(f"Tags that the model does not know count as errors: {unknown}.")
    return result


def _sentences_of(path: str | None) -> str:
    """What a report calls the sentences of a file. It is empty if there is no file."""
    name = "standard input" if path == "-" else os.path.basename(path or "")
    return f"the sentences of {name}" if name else ""


def _report(
    path: str | None, data: str, saved: Saved, results: dict[str, TagEvaluation], scored: str
) -> None:
    """Write a report, if a `path` was given. `scored` names the sentences that were measured."""
    if path:
        from ..._tagging.report import tagger_report

        tagger_report(data, saved, results, scored).save(path)


def _training_json(saved: Saved, results: dict[str, TagEvaluation]) -> dict[str, Any]:
    """What `train --json` prints."""
    values = shared_json(saved)
    values["rows"] = results["train"].rows
    values |= {f"{name}_accuracy": result.accuracy for name, result in results.items()}
    if test := results.get("test"):
        values["test_rows"] = test.rows
        values |= {f"test_{metric}": value for metric, value in test.metrics().items()}
    if saved.pruning:
        values["pruning"] = saved.pruning._asdict()
    values["sentences"] = results["train"].sentences
    return values


def _say_training(saved: Saved, results: dict[str, TagEvaluation]) -> None:
    say(f"Trained {title_of(saved.tagger)}.", saved.tagger.record.summary())
    if saved.pruning:
        say(saved.pruning.summary("token"))
    for name, result in results.items():
        say(*result_lines(f"{name.capitalize()} accuracy", result))
