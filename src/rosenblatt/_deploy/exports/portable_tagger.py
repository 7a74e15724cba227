"""A tagger as plain lists and numbers. runtimes/tagger.py shows what they mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._runtime.tagging.lexicon import split_keys
from ..._runtime.tagging.tags import parts
from ..._runtime.tagging.templates import TEMPLATES
from ..._tagging.tagger import Tagger
from .portable import WeightRows


@dataclass
class Template:
    """Two attributes of the tokens nearby, and the pairs of their values that have weights."""

    attributes: list[int]
    offsets: list[int]
    value: float
    gaps: list[int]  # each pair's first string, as the rise from the pair before
    seconds: list[int] | None  # each pair's second string, unless the two attributes are one


@dataclass
class PortableTagger:
    """A tagger as plain data. The `strings` count from 1, and 0 is a place beyond the sentence."""

    classes: list[Any]
    kind: str
    strings: list[str]
    templates: list[Template]
    weights: WeightRows  # a row for each pair of each template, in order
    intercepts: list[float]
    transitions: list[list[float]]
    first: list[float]
    last: list[float]
    roles: list[tuple[str, str]] | None  # of a segmenter's tags

    @property
    def outputs(self) -> list[str]:
        """The names of the functions that an export offers."""
        return ["predict", "scores", "segment"] if self.roles else ["predict", "scores"]


def portable_tagger(tagger: Tagger) -> PortableTagger:
    """Reduce a tagger to plain data."""
    head = tagger.chain_head()
    definitions = TEMPLATES[tagger.lexicon.kind]
    template_numbers, firsts, seconds = split_keys(head.keys[1:])
    templates = []
    for number, (a, a_offset, b, b_offset) in enumerate(definitions.table.tolist()):
        value = float(definitions.values[number]) if len(definitions.values) else 1.0
        in_template = template_numbers == number
        gaps = np.diff(firsts[in_template], prepend=0).tolist()
        is_one_attribute = (a, a_offset) == (b, b_offset)
        others = None if is_one_attribute else seconds[in_template].tolist()
        templates.append(Template([a, b], [a_offset, b_offset], value, gaps, others))
    return PortableTagger(
        classes=head.classes.tolist(),
        kind=head.lexicon.kind,
        strings=list(head.lexicon.numbers),
        templates=templates,
        weights=WeightRows.of(head.w[1:]),
        intercepts=head.b.tolist(),
        transitions=head.transitions.tolist(),
        first=head.first.tolist(),
        last=head.last.tolist(),
        roles=list(map(parts, head.classes.tolist())) if head.segments else None,
    )
