"""What the source-code targets share: their runtimes, their opening comment, and JSON."""

import json
import re
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ... import __version__
from ..._base.text import counted, printable
from ..._runtime.provenance import Provenance
from ..._tables.saving.saved import Saved
from .portable import Portable, portable_of
from .portable_tagger import PortableTagger, portable_tagger

RUNTIMES = Path(__file__).with_name("runtimes")
MOST_LISTED = 100  # columns or classes, in a comment
_PLAIN_IN_A_COMMENT = re.compile(r"[\w .,:;=+()\[\]#&!~^|'>-]|<(?![/!a-zA-Z])")


def runtime_text(name: str) -> str:
    return (RUNTIMES / name).read_text("utf-8")


def portable_or_tagger(saved: Saved) -> Portable | PortableTagger:
    is_tagger = saved.algorithm.form == "sequence"
    return portable_tagger(saved.tagger) if is_tagger else portable_of(saved)


def inputs_of(model: Portable | PortableTagger) -> list[str]:
    """The names of what an export reads: its columns, or else its kind of token, or "indices"."""
    if isinstance(model, PortableTagger):
        return [model.kind]
    return [column.name for column in model.columns] or ["indices"]


def as_json(model: object) -> str:
    """The model as ASCII JSON, with no < that could end a page's script.

    Dataclasses become objects.
    """
    text = json.dumps(model, default=vars, separators=(",", ":"), allow_nan=False)
    return text.replace("<", "\\u003c")


def for_comment(value: Any) -> str:
    """The value in quotes, with each character spelt out that could end any target's comment."""
    text = printable(value)[:200]
    spelt = (
        character if _PLAIN_IN_A_COMMENT.match(text, position) else f"{{U+{ord(character):04X}}}"
        for position, character in enumerate(text)
    )
    return f'"{"".join(spelt)}"'


def _listing(entries: Iterable[str]) -> list[str]:
    """An indented line for each of the first entries, and then a count of the rest."""
    lines = [f"  {entry}" for entry in entries]
    if len(lines) <= MOST_LISTED:
        return lines
    return [*lines[:MOST_LISTED], f"  and {len(lines) - MOST_LISTED:,} more"]


def opening_comment(
    model: Portable | PortableTagger, provenance: Provenance, usage: str, mark: str
) -> str:
    """What the model is, how to call it, and its columns. Each line starts with `mark`."""
    classes = counted(len(model.classes), "class", "classes")
    lines = [f"A perceptron of {classes}, exported by rosenblatt {__version__}.", ""]
    lines += textwrap.dedent(usage).strip().split("\n")
    if isinstance(model, Portable) and model.columns:
        columns = (f"{for_comment(column.name)}: {column.kind}" for column in model.columns)
        lines += ["", "Columns:", *_listing(columns)]
    lines += ["", "Classes:", *_listing(map(for_comment, model.classes))]
    if facts := provenance.sentences():
        lines += ["", "Provenance:", *_listing(map(for_comment, facts))]
    return "".join(f"{mark} {line}".rstrip() + "\n" for line in lines)


def script_usage(model: Portable | PortableTagger) -> str:
    """How to call an export in Python or JavaScript."""
    if isinstance(model, PortableTagger):
        lines = [
            "predict(tokens)  each token's tag",
            "scores(tokens)   each token's score for each of `classes`, without the transitions",
            *(["segment(text)    the words of a text"] if model.roles else []),
            "",
            f"The tokens are one sentence, as a list of {model.kind}.",
        ]
        return "\n".join(lines)
    scores = "one score, which speaks for the second class"
    lines = [
        f"predict(record)        its {'list of labels' if model.label_cuts else 'label'}",
        f"scores(record)         a list of {scores if len(model.intercepts) == 1 else 'scores'}",
        *(["probabilities(record)  a list of probabilities"] if model.calibration else []),
        *(["confident(record)      whether to trust that label"] if model.abstains else []),
        "classes                the labels, in the order of those lists",
        "",
        "A record has its numbers by index, or is a list of them."
        if model.indices
        else "A record has its cells by column, or is a list of them. A missing cell is a null.",
    ]
    return "\n".join(lines)
