"""What a tagger's export in Python runs. `portable_tagger.PortableTagger` describes its model."""

from array import array
from collections.abc import Iterable, Sequence
from itertools import accumulate
from operator import add
from typing import Any

from ...._runtime.tagging.tags import spans
from ...._runtime.tagging.templates import ATTRIBUTES
from ...._runtime.unicode import normalised
from .rows import SparseRows


def _plus(first: Iterable[float], second: Iterable[float]) -> "array[float]":
    """Two vectors' sum in float32, as in training, so that ties fall alike."""
    return array("f", map(add, first, second))


class Tagger:
    """Scores each token by its features, and finds the best chain of tags."""

    def __init__(self, model: dict[str, Any]) -> None:
        self.model, self.classes = model, model["classes"]
        self.weights = SparseRows(model["weights"])
        self.numbers = {string: number for number, string in enumerate(model["strings"], 1)}
        self.into = list(zip(*model["transitions"], strict=True))  # by the tag that follows
        first_row = 0
        for template in model["templates"]:
            firsts = list(accumulate(template["gaps"]))
            pairs = zip(firsts, template["seconds"] or firsts, strict=True)
            template["rows"] = {pair: row for row, pair in enumerate(pairs, first_row)}
            first_row += len(firsts)

    def predict(self, tokens: Sequence[str]) -> list[Any]:
        return [self.classes[tag] for tag in self._best_path(self.scores(tokens))]

    def scores(self, tokens: Sequence[str]) -> list[list[float]]:
        attributes, all_scores = self._attributes(tokens), []
        for t in range(len(tokens)):
            sums = array("f", [0] * len(self.classes))
            for template in self.model["templates"]:
                pair = tuple(
                    attributes[attribute][t + offset] if 0 <= t + offset < len(tokens) else 0
                    for attribute, offset in zip(
                        template["attributes"], template["offsets"], strict=True
                    )
                )
                if pair in template["rows"]:
                    for tag, weight in self.weights.entries(template["rows"][pair]):
                        sums[tag] += weight * template["value"]
            all_scores.append(_plus(sums, self.model["intercepts"]).tolist())
        return all_scores

    def segment(self, text: str) -> list[str]:
        words = []
        for run in text.split():
            roles = [self.model["roles"][tag] for tag in self._best_path(self.scores(run))]
            words += [run[start:stop] for _, start, stop in spans(roles)]
        return words

    def _attributes(self, tokens: Sequence[str]) -> list[list[int | None]]:
        """For each attribute, the number of each token's string."""
        if self.model["kind"] == "words" and isinstance(tokens, str):
            raise ValueError("A sentence is a list of words, not one string.")
        if self.model["kind"] == "characters" and any(len(token) != 1 for token in tokens):
            raise ValueError("This model tags single characters.")
        composed = [normalised("NFC", token) for token in tokens]
        columns = ATTRIBUTES[self.model["kind"]](composed).values()
        return [list(map(self.numbers.get, strings)) for strings in columns]

    def _best_path(self, scores: list[Any]) -> list[int]:
        """The best tags, by Viterbi's algorithm. A tie goes to the first tag, from the end back."""
        if not (best := list(scores)):
            return []
        best[0] = _plus(best[0], self.model["first"])
        best[-1] = _plus(best[-1], self.model["last"])
        for t in range(1, len(best)):
            if t % 16 == 0:  # so that a long sentence loses no precision
                best[t - 1] = _plus(best[t - 1], [-max(best[t - 1])] * len(self.classes))
            best[t] = _plus(best[t], [max(_plus(best[t - 1], steps)) for steps in self.into])
        path = [best[-1].index(max(best[-1]))]
        for before in best[-2::-1]:
            totals = _plus(before, self.into[path[-1]])
            path.append(totals.index(max(totals)))
        return path[::-1]
