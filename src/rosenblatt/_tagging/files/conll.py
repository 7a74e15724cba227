"""Sentences from CoNLL-U, CoNLL columns, segmented text or plain text, and tags written back."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from ..._base.errors import InputError
from ..._base.text import Option, counted, quoted
from ..._io.files.text_file import TextFile
from ..._runtime.spelling import is_number
from ..._runtime.tagging.tags import parts
from ..schemes import mistyped_tag, not_a_span_tag

CONLLU = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_UPOS = CONLLU.index("UPOS")
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # a contraction's range, or an empty node
_COMMENT = re.compile(r"# *[\w.:-]+( \w+)? *= |# *(newdoc|newpar)\s*$|# *(begin|end) document\b")
_TABBED_CELL = re.compile(r"(?:^|(?<=\t)) *([^\t]*?) *(?=\t|$)")
_SPACED_CELL = re.compile(r"([^ ]+)")


class SentenceBlock(NamedTuple):
    """Some whole sentences."""

    lines: list[str]
    words: list[list[str]]
    tags: list[list[str]]  # empty unless they were asked for
    places: list[int]  # each word's line in `lines`


def _cells(line: str) -> list[str]:
    """Split a line at its tabs or, with none, its spaces. Other white space may be a token."""
    line = line.rstrip(" \t")
    if "\t" not in line:
        return [cell for cell in line.split(" ") if cell]
    return [cell.strip(" ") for cell in line.split("\t")] if " " in line else line.split("\t")


def looks_like_columns(lines: list[str], tags: set[str]) -> bool:
    """Whether text that a tagger is given has a token on each line, rather than a sentence."""
    rows = [line for line in lines if line.strip() and not _COMMENT.match(line)]
    cells = [_cells(line.rstrip("\n")) for line in rows]
    if len(rows) < 2 or Counter(map(len, cells)).most_common(1)[0][1] < 0.9 * len(rows):
        return False
    tagged = sum(not tags.isdisjoint(row_cells[1:]) for row_cells in cells)
    has_breaks = 0 < sum(not line.strip() for line in lines) < len(rows) - 1
    has_tabs = all("\t" in line.strip() for line in rows)
    return 2 * tagged > len(rows) or has_tabs or (has_breaks and len(cells[0]) == 1)


class Columns:
    """A file with a token on each line, and a blank line after each sentence.

    `word` and `label` are the places of the columns that hold the words and the tags.
    """

    def __init__(self, file: TextFile, is_conllu: bool) -> None:
        self.file, self.is_conllu = file, is_conllu
        head = [line.rstrip("\n") for line in file.head_lines(500) if line.strip()]
        rows = [_cells(line) for line in head if not line.startswith(("#", "-DOCSTART-"))]
        if is_conllu:
            self.width = len(CONLLU)
        else:
            self.width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 1
        has_ids = len(rows) > 1 and all(re.fullmatch(r"\d+([-.]\d+)?", row[0]) for row in rows)
        self.is_numbered = is_conllu or (has_ids and self.width > 2 and rows[0][0][0] in "01")
        self.word = 1 if self.is_numbered else 0
        self.label = _UPOS if is_conllu else self.width - 1
        # CoNLL-2012 has a document, its part, and a number before the word. Its width varies.
        self.is_ragged = (
            bool(rows)
            and not self.is_numbered
            and all(map(_is_from_2012, rows))
            and rows[0][2] == "0"
        )
        if self.is_ragged:
            self.word, self.label = 3, 4
            self.width = min(map(len, rows))

    def choose(self, label: str) -> None:
        """Take the tags from the column of this number or, in CoNLL-U, of this name."""
        if self.is_conllu and label.upper() in CONLLU:
            self.label = CONLLU.index(label.upper())
        elif label.isdecimal() and 1 <= int(label) <= self.width:
            self.label = int(label) - 1
        else:
            names = f", or one of {', '.join(CONLLU)}" if self.is_conllu else ""
            raise InputError(
                f"{Option('label')} must be a column's number from 1 to {self.width}{names}, not "
                f"{quoted(label)}.",
                "label",
            )

    @property
    def label_name(self) -> str:
        return CONLLU[self.label] if self.is_conllu else f"column {self.label + 1}"

    def _is_comment(self, line: str, opens_sentence: bool) -> bool:
        """Whether a line that starts with # is a comment. Outside CoNLL-U, # can be a token."""
        if self.is_numbered or _COMMENT.match(line):
            return True
        return opens_sentence and line.startswith("# ") and len(_cells(line)) != self.width

    def holds_tags(self, tags: set[str]) -> bool:
        """Whether the label's column has mostly these tags, or blanks to be filled in."""
        rows = map(_cells, map(str.rstrip, self.file.head_lines(500)))
        cells = [row[self.label] for row in rows if len(row) == self.width]
        return 2 * sum(cell in tags or cell == "_" for cell in cells) >= len(cells)

    def blocks(self, with_tags: bool) -> Iterator[SentenceBlock]:
        """Yield the file in blocks, each of which ends with a whole sentence."""
        if self.label == self.word:
            raise InputError(f"{self.label_name} holds the words, so it cannot hold the tags.")
        pending: list[str] = []  # the lines of a sentence that has not ended
        start = 1  # the number of the first of them
        for _, piece in self.file.pieces():
            lines = piece.split("\n")[:-1]
            end = next((i for i in range(len(lines), 0, -1) if _is_blank(lines[i - 1])), 0)
            if end:
                whole = pending + lines[:end]
                yield self._block(whole, start, with_tags)
                start += len(whole)
                pending = []
            pending += lines[end:]
        yield self._block(pending, start, with_tags)

    def _block(self, lines: list[str], start: int, with_tags: bool) -> SentenceBlock:
        block = SentenceBlock(lines, [], [], [])
        opens_sentence = True
        interned: dict[str, str] = {}  # so that equal words share one string
        for i, line in enumerate(lines):
            if _is_blank(line) or line.startswith("-DOCSTART-"):
                opens_sentence = True
                continue
            if line[0] == "#" and self._is_comment(line, opens_sentence):
                continue
            cells = _cells(line)
            if len(cells) == self.width - 1 and line.startswith("  "):
                cells.insert(0, " ")  # the token is a space
            if len(cells) != self.width and not (self.is_ragged and len(cells) > self.label):
                raise InputError(
                    f"line {start + i} has {counted(len(cells), 'column')}, and should have "
                    f"{self.width}{', with tabs between them' if self.is_conllu else ''}."
                )
            if self.is_numbered and not cells[0].isdecimal():
                if _NOT_A_WORD.fullmatch(cells[0]):
                    continue
                raise InputError(f"line {start + i} starts with {quoted(cells[0])}, not an ID.")
            if opens_sentence or (self.is_conllu and cells[0] == "1"):
                block.words.append([])
                block.tags.append([])
                opens_sentence = False
            block.words[-1].append(interned.setdefault(cells[self.word], cells[self.word]))
            block.places.append(i)
            if with_tags:
                tag = cells[self.label]
                if not tag or (tag == "_" and self.label_name == "UPOS"):
                    raise InputError(f"line {start + i} has no tag in {self.label_name}.")
                block.tags[-1].append(interned.setdefault(tag, tag))
        tags = list(chain.from_iterable(block.tags))
        if (typo := mistyped_tag(Counter(tags))) is not None:
            raise InputError(
                f"line {start + block.places[tags.index(typo)]} {not_a_span_tag(typo)}"
            )
        return block

    def filled(self, block: SentenceBlock, tags: Sequence[str]) -> list[str]:
        """The block's lines with these tags, in a new column if the label is past the last."""
        lines = list(block.lines)
        for place, tag in zip(block.places, tags, strict=True):
            line = lines[place]
            if self.label == self.width:
                is_spaced = self.width > 1 and "\t" not in line.strip()
                lines[place] = line.rstrip(" \t") + (" " if is_spaced else "\t") + tag
            elif " " not in line:
                cells = line.split("\t")
                cells[self.label] = tag
                lines[place] = "\t".join(cells)
            elif line.startswith("  ") and self.label == len(_cells(line)):
                lines[place] = line.rstrip().rpartition(" ")[0] + " " + tag  # the token is a space
            else:
                pattern = _TABBED_CELL if "\t" in line.rstrip(" \t") else _SPACED_CELL
                cell = list(pattern.finditer(line))[self.label]
                lines[place] = line[: cell.start(1)] + tag + line[cell.end(1) :]
        return lines


def _is_from_2012(cells: list[str]) -> bool:
    """Whether a row starts as in CoNLL-2012: a document, its part, and the word's number."""
    return (
        len(cells) > 5
        and not cells[0].isdecimal()
        and cells[1].isdecimal()
        and cells[2].isdecimal()
    )


def _is_blank(line: str) -> bool:
    return not line or line.isspace()


def line_blocks(file: TextFile) -> Iterator[list[str]]:
    """Yield the lines of each piece, for text with a sentence on each line."""
    return (piece.split("\n")[:-1] for _, piece in file.pieces())


def has_tagged_tokens(lines: list[str], only_spans: bool) -> bool:
    """Whether a file of unknown format has a token and its tag on each line, in sentences."""
    rows = [
        _cells(line.rstrip("\n")) for line in lines if line.strip() and not _COMMENT.match(line)
    ]
    if not rows:
        return False
    breaks = sum(bool(line.strip()) and not below.strip() for line, below in pairwise(lines))
    if breaks and all(map(_is_from_2012, rows)):
        return rows[0][2] == "0"
    [(width, rows_of_width)] = Counter(map(len, rows)).most_common(1)
    if width < 2 or rows_of_width < 0.9 * len(rows) or not 0 < 2 * breaks <= len(rows):
        return False

    # Tags that mark spans, such as B-PER, are proof enough.
    tags = [row[-1] for row in rows]
    roles = {parts(tag)[0] for tag in tags}
    if "" not in roles and len(roles) > 1 and roles & {"B", "I"} and not is_number(rows[0][0]):
        return True

    # Other tags must be words, and fewer than the words that they tag.
    is_numbered = rows[0][0] in ("0", "1") and width > 2
    words = [row[1 if is_numbered else 0] for row in rows]
    is_worded = 2 * sum(map(is_number, words)) < len(rows) and len(set(words)) > len(set(tags))
    is_plain = not only_spans or (
        width == 2 and breaks >= 5 and not any(" " in word for word in words)
    )
    return is_plain and breaks > 1 and is_worded and not any(map(is_number, tags))
