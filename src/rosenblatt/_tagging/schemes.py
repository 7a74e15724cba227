"""Finding the scheme that some taggings follow, mending their typos, and counting spans."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .._base.errors import InputError
from .._base.text import quoted
from .._runtime.tagging.tags import Scheme, allowed, parts, spans, with_role


def _faults(
    scheme: Scheme, tags: Sequence[Any], codes: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """Whether each token's tag is impossible where it stands. No sentence may be empty."""
    is_allowed = allowed(scheme, tags)  # its rows: after each tag, first, and last
    first_tokens, last_tokens = starts[:-1], starts[1:] - 1
    previous = np.roll(codes, 1)
    previous[first_tokens] = len(tags)
    faults = ~is_allowed[previous, codes]
    faults[last_tokens] |= ~is_allowed[-1, codes[last_tokens]]
    return faults


def mistyped_tag(counts: Mapping[Any, int]) -> Any:
    """A tag that marks no span, among so many that do that it must be a typo; or else None."""
    odd = [tag for tag, tokens in counts.items() if tokens and not parts(tag)[0]]
    has_spans = any(role in ("B", "I") and kind for role, kind in map(parts, counts))
    is_rare = sum(map(counts.__getitem__, odd)) <= 0.02 * sum(counts.values()) + 1
    return odd[0] if odd and has_spans and is_rare and len(counts) > len(odd) + 1 else None


def not_a_span_tag(tag: Any) -> str:
    return (
        f"has the tag {quoted(str(tag))}, while the others mark spans, as B-PER and O do. Correct "
        "it."
    )


def scheme_of(tags: Sequence[Any], codes: np.ndarray, starts: np.ndarray) -> Scheme | None:
    """The scheme that these taggings follow, but for a few typos."""
    if (
        typo := mistyped_tag(
            dict(zip(tags, np.bincount(codes, minlength=len(tags)).tolist(), strict=True))
        )
    ) is not None:
        token = int(np.argmax(codes == list(tags).index(typo)))
        raise InputError(
            f"Sentence {np.searchsorted(starts, token, 'right')} {not_a_span_tag(typo)}"
        )
    roles = {parts(tag)[0] for tag in tags}
    if "E" in roles and roles <= {"I", "E", "O"}:
        return "ioe"
    if "" in roles or not roles & {"B", "I"}:
        return None
    if roles & {"E", "S"}:
        return "bmes" if _faults("bmes", tags, codes, starts).mean() <= 0.05 else None
    iob2_faults = _faults("iob2", tags, codes, starts).sum()
    iob1_faults = _faults("iob1", tags, codes, starts).sum()
    return "iob2" if iob2_faults <= iob1_faults else "iob1"


def mended(
    scheme: Scheme | None, tags: list[Any], codes: np.ndarray, starts: np.ndarray
) -> tuple[list[Any], np.ndarray]:
    """The tags and each token's code, with the typos against the scheme put right.

    A stray I- that opens a span becomes B-, and in IOB1 a needless B- becomes I-.
    """
    if scheme not in ("iob2", "iob1"):
        return tags, codes
    faults = _faults(scheme, tags, codes, starts)
    if not faults.any():
        return tags, codes
    names = np.array(tags, object)[codes]
    names[faults] = [with_role(tag, "B" if scheme == "iob2" else "I") for tag in names[faults]]
    different, codes = np.unique(names, return_inverse=True)
    return different.tolist(), codes.astype(np.int32)


def bmes(words: Iterable[str]) -> list[str]:
    """Each character's tag: it begins, is in the middle of or ends a word, or is a single one."""
    tags: list[str] = []
    for word in words:
        if len(word) > 1:
            tags.extend("B" + "M" * (len(word) - 2) + "E")
        elif len(word) == 1:
            tags.append("S")
    return tags


class SpanCounts:
    """Counts, by type, of the spans that were found rightly, are true, and were predicted."""

    def __init__(self) -> None:
        self.right, self.true, self.predicted = Counter[str](), Counter[str](), Counter[str]()
        self._parts: dict[Any, tuple[str, str]] = {}  # each tag's role and type

    def add(self, true: Sequence[Any], predicted: Sequence[Any]) -> None:
        """Count the spans in one sentence's true and predicted tags."""
        new_tags = {*true, *predicted} - self._parts.keys()
        self._parts |= {tag: parts(tag) for tag in new_tags}
        true_spans = set(spans(map(self._parts.__getitem__, true)))
        predicted_spans = set(spans(map(self._parts.__getitem__, predicted)))
        self.right.update(kind for kind, _, _ in true_spans & predicted_spans)
        self.true.update(kind for kind, _, _ in true_spans)
        self.predicted.update(kind for kind, _, _ in predicted_spans)

    def metrics(self, kind: str | None = None) -> dict[str, float]:
        """Precision, recall and F1, of one type or of all. As in conlleval, 0 / 0 is 0."""
        right, true, predicted = (
            counts.total() if kind is None else counts[kind]
            for counts in (self.right, self.true, self.predicted)
        )
        return {
            "precision": right / (predicted or 1),
            "recall": right / (true or 1),
            "f1": 2 * right / (true + predicted or 1),
        }
