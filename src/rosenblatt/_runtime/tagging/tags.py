"""Tags that mark spans: which sequences are possible, and where the spans are."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

import numpy as np

Scheme = Literal["iob2", "iob1", "ioe", "bmes"]
SCHEMES = ("iob2", "iob1", "ioe", "bmes")  # the last is also known as BIOES and BILOU
IMPOSSIBLE = -1e30
_PREFIXED = re.compile(r"(?P<role>[BIESMLUO])(?:[-_](?P<kind>.+))?")  # as B-PER
_SUFFIXED = re.compile(r"(?P<kind>.+)[-_](?P<role>[BIESMLU])")  # as PER-B
_SAME = {"M": "I", "L": "E", "U": "S"}  # other schemes' letters for the same roles


def parts(tag: Any) -> tuple[str, str]:
    """A tag's role (B, I, E, S or O) and its span's type, or ("", "") if it has another form."""
    if not isinstance(tag, str):
        return "", ""
    for pattern in (_PREFIXED, _SUFFIXED):
        if match := pattern.fullmatch(tag):
            return _SAME.get(match["role"], match["role"]), match["kind"] or ""
    return "", ""


def with_role(tag: str, role: str) -> str:
    """The tag with another role, such as B-PER for I-PER."""
    return role + tag[1:] if _PREFIXED.fullmatch(tag) else tag[:-1] + role


def allowed(scheme: Scheme | None, tags: Sequence[Any]) -> np.ndarray:
    """Whether each tag may follow each of the K tags, may come first, and may come last.

    The shape is (K + 2, K).
    """
    if scheme in (None, "ioe"):  # one form or the other of IOE allows any sequence
        return np.ones((len(tags) + 2, len(tags)), bool)
    # One more tag, an O, stands for the edge of the sentence. In the tables below, a row is the
    # earlier tag and a column is the later one.
    role, kind = map(np.array, zip(*map(parts, tags), ("O", ""), strict=True))
    is_open = np.isin(role, ["B", "I"])[:, None]
    goes_on = is_open & (kind[:, None] == kind)
    if scheme == "bmes":
        table = np.where(np.isin(role, ["I", "E"]), goes_on, ~is_open)
    else:
        table = goes_on | (role != ("I" if scheme == "iob2" else "B"))
    return np.vstack([table[:, :-1], table[:-1, -1]])


def spans(tagging: Iterable[tuple[str, str]]) -> Iterator[tuple[str, int, int]]:
    """The type, start and stop of each span, as conlleval finds them, from the tags' `parts`."""
    start, last_role, last_kind = None, "O", ""
    for t, (role, kind) in enumerate([*tagging, ("O", "")]):
        goes_on = role in ("I", "E") and last_role in ("B", "I") and kind == last_kind
        if not goes_on:
            if start is not None:
                yield last_kind, start, t
            start = None if role in ("O", "") else t
        last_role, last_kind = role, kind
