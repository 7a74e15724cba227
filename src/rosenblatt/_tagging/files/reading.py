"""Reading a file of sentences, to train on it or to tag it."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import chain
from typing import Any

from ..._base.errors import InputError
from ..._base.options import SENTENCE_FORMATS, FileOptions
from ..._base.text import Notify, Option, quoted
from ..._io.files.text_file import TextFile
from ..evaluation import Tagged
from ..schemes import bmes
from ..tagger import Tagger
from .conll import Columns, SentenceBlock, line_blocks, looks_like_columns
from .formats import marked_format, named_format
from .inline import has_pairs, read_pairs, read_tokens

_TITLES = {
    "conllu": "CoNLL-U",
    "conll": "CoNLL columns",
    "pairs": "word/TAG pairs",
    "tokens": "a table with a row for each token",
    "segmented": "segmented text",
    "text": "plain text, a sentence a line",
}


class SentenceFile:
    """An open file of sentences, in any of their formats.

    `model` is the tagger that it is read for, if there is one yet. `tagged` says whether the file
    must have tags.
    """

    def __init__(
        self, file: TextFile, options: FileOptions, model: Tagger | None, tagged: bool
    ) -> None:
        self.file = file
        head = file.head_lines(500)
        if tagged and not any(map(str.strip, head)):
            raise InputError("it is empty.")
        self.format = (
            named_format(file.name, options)
            or marked_format(head)
            or _guessed_format(head, model, tagged)
        )
        if tagged and self.format == "text":
            raise InputError("plain text has no tags. If spaces part its words, it is segmented.")
        if model and self.format == "segmented" and not model.segments:
            raise InputError("this model was not trained on segmented text.")
        if self.format == "segmented":
            _require_spaces(head)
        self.label = options.label
        self.by_character = model and model.lexicon.kind == "characters"
        self.columns = None
        if self.format.startswith("conll"):
            self.columns = Columns(file, self.format == "conllu")
            if options.label:
                self.columns.choose(options.label)
            elif model:
                _follow(self.columns, model, tagged)

    @property
    def title(self) -> str:
        tags = (
            f", with the tags in {self.columns.label_name} ({Option('label')})"
            if self.columns
            else ""
        )
        return f"{_TITLES[str(self.format)]} ({Option('format')}){tags}"

    def _blocks(self, with_tags: bool) -> Iterator[SentenceBlock]:
        assert self.columns is not None
        for block in self.columns.blocks(with_tags):
            if self.by_character:
                for word in chain.from_iterable(block.words):
                    if len(word) > 1:
                        raise InputError(f"the model tags single characters, not {quoted(word)}.")
            yield block

    def _inline(self, needs_tags: bool = True) -> Tagged:
        if self.format == "pairs":
            return read_pairs(self.file)
        return read_tokens(self.file, self.label, needs_tags)

    def tagged(self) -> Iterator[Tagged]:
        """Yield batches of sentences, with the tags that the file gives them."""
        if self.columns:
            yield from ((block.words, block.tags) for block in self._blocks(with_tags=True))
            return
        if self.format in ("pairs", "tokens"):
            yield self._inline()
            return
        for lines in line_blocks(self.file):
            sentences = [words for words in map(str.split, lines) if words]
            yield list(map("".join, sentences)), list(map(bmes, sentences))

    def predicted(self, model: Tagger) -> Iterator[tuple[list[str], list[list[Any]]]]:
        """Tag or segment the file, a batch at a time.

        Yields the lines to write; and each sentence's tags, or its words if it was segmented.
        """
        if self.columns:
            for block in self._blocks(with_tags=False):
                taggings = model.tag(block.words)
                all_tags = list(map(str, chain.from_iterable(taggings)))
                yield self.columns.filled(block, all_tags), taggings
            return
        if self.format in ("pairs", "tokens"):
            yield _one_a_line(model, self._inline(needs_tags=False)[0])
            return
        for lines in line_blocks(self.file):
            if model.segments:
                if self.format == "segmented":
                    lines = ["".join(line.split()) for line in lines]
                segmented = model.segment(lines)
                yield list(map(" ".join, segmented)), segmented
                continue
            sentences: list[Sequence[str]] = list(map(str.split, lines))
            if model.lexicon.kind == "characters":
                sentences = list(map("".join, sentences))
            yield _one_a_line(model, sentences)


def _one_a_line(model: Tagger, sentences: Sequence[Any]) -> tuple[list[str], list[list[Any]]]:
    """Tag the sentences. Returns a line for each word with its tag, and the taggings."""
    taggings = model.tag(sentences)
    written: list[str] = []
    for words, tags in zip(sentences, taggings, strict=True):
        written += [*map("{}\t{}".format, words, tags), ""]
    return written, taggings


def _require_spaces(head: list[str]) -> None:
    """Refuse segmented text in which something else than spaces parts the words."""
    text = "".join(head)
    if has_pairs(head):
        raise InputError(f"its lines are of word/TAG pairs. Use {Option('format', 'pairs')}.")
    for mark in "|/_｜":
        if text.count(mark) > max(len(head), text.count(" ") / 3):
            raise InputError(f"{mark} seems to part its words. Put a space in place of each.")


def _guessed_format(head: list[str], model: Tagger | None, tagged: bool) -> str:
    """Return the format of a file that neither names nor marks one, from its first lines."""
    if not model or looks_like_columns(head, set(map(str, model.classes.tolist()))):
        return "conll"
    if not tagged:
        return "text"
    return "segmented" if model.segments else "conll"


def _follow(columns: Columns, model: Tagger, tagged: bool) -> None:
    """Take the column that the model was trained on. It is added if the file has no such column."""
    if model.column is not None and columns.width == model.width:
        columns.label = model.column
    elif not (tagged or columns.is_conllu):
        tags = set(map(str, model.classes.tolist()))
        if columns.width in (1, model.column) or not columns.holds_tags(tags):
            columns.label = columns.width


@contextlib.contextmanager
def open_sentences(
    path: str,
    options: FileOptions,
    model: Tagger | None,
    tagged: bool,
    notify: Notify,
    open_text: type[TextFile] = TextFile,
) -> Iterator[SentenceFile]:
    """Open a file of sentences. An `InputError` while it is open gets the file's name."""
    for option in fields(options):
        is_set = getattr(options, option.name) != option.default
        if is_set and option.name not in ("format", "encoding", "label"):
            raise InputError(
                f"{Option(option.name)} is for tables, and does not apply to sentences.",
                option.name,
            )
    if options.format not in (None, *SENTENCE_FORMATS):
        raise InputError(
            f"For a tagger, {Option('format')} must be one of {', '.join(SENTENCE_FORMATS)}."
        )
    if model and model.lexicon.kind == "features":
        raise InputError("This tagger takes your own features, so it can be used only in Python.")
    name = "standard input" if path == "-" else path
    try:
        with contextlib.closing(open_text(path, options.encoding)) as file:
            sentences = SentenceFile(file, options, model, tagged)
            notify(f"Reading {name}: {sentences.title}.")
            yield sentences
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
