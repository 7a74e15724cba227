"""A tagger's head: each token's scores, and the best chain of tags through them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ..._base.errors import InputError
from .lexicon import ABSENT, Keys, Lexicon, make_keys
from .tags import IMPOSSIBLE, Scheme, allowed, parts, spans


class Tagging:
    """What a tagger can do, given its method `tag`."""

    classes: np.ndarray
    lexicon: Lexicon
    scheme: Scheme | None

    def tag(self, sentences: Sequence[Any]) -> list[list[Any]]:
        raise NotImplementedError

    def rules(self) -> np.ndarray:
        """What each tag scores after each tag, at the start and at the end.

        It is 0 where the scheme allows the tag, and else a vast penalty.
        """
        is_possible = allowed(self.scheme, self.classes.tolist())
        return np.where(is_possible, 0, IMPOSSIBLE).astype(np.float32)

    @property
    def segments(self) -> bool:
        """Whether it cuts text into words: it tags characters, and puts each in a span."""
        is_marked = self.scheme and all(parts(tag)[0] != "O" for tag in self.classes.tolist())
        return bool(is_marked) and self.lexicon.kind == "characters"

    def segment(self, texts: Sequence[str]) -> list[list[str]]:
        """Each text's words. White space always parts two words."""
        runs_by_text = [text.split() for text in texts]
        taggings = iter(self.tag([run for text_runs in runs_by_text for run in text_runs]))
        roles = {tag: parts(tag) for tag in self.classes.tolist()}
        words_by_text = []
        for text_runs in runs_by_text:
            words = []
            for run in text_runs:
                tagging = map(roles.__getitem__, next(taggings))
                words += [run[start:stop] for _, start, stop in spans(tagging)]
            words_by_text.append(words)
        return words_by_text

    def segment_one(self, text: str) -> list[str]:
        if not self.segments:
            raise InputError("This model was not trained on segmented text.")
        if not isinstance(text, str):
            raise TypeError(f"text must be one string, not {type(text).__name__}.")
        return self.segment([text])[0]


class ChainHead(Tagging):
    """Scores each token's tags, and finds the best chain of tags through a sentence.

    `w` has a row for the transitions from each tag, and then one for each of the `keys`.

    It sums in float32 and in the order of `_compiled/viterbi.py`, so that ties fall alike.
    """

    def __init__(
        self,
        classes: np.ndarray,
        lexicon: Lexicon,
        scheme: Scheme | None,
        keys: np.ndarray,
        w: np.ndarray,
        b: np.ndarray,
    ) -> None:
        self.classes, self.lexicon, self.scheme = classes, lexicon, scheme
        n_tags = len(classes)
        # The keys are sorted, to be searched. Row 0 is for unknown keys, and is all zeros.
        order = np.argsort(keys)
        self.keys = np.append(ABSENT, keys[order])
        zeros = np.zeros((1, n_tags), np.float32)
        self.w = np.vstack([zeros, w[n_tags + order]], dtype=np.float32)
        self.b = b.astype(np.float32)
        rules = self.rules()
        self.transitions = w[:n_tags].astype(np.float32) + rules[:n_tags]
        self.first, self.last = rules[n_tags:]

    def features(self, sentence: Any) -> tuple[Keys, np.ndarray]:
        """A sentence's keys, and the row of `w` for each. An unknown key gets a row of zeros."""
        keys = self.lexicon.keys([sentence], np.array([len(sentence)]), False, make_keys)
        flat = np.concatenate(list(keys.parts))
        rows = np.searchsorted(self.keys, flat, "right") - 1
        rows[self.keys[rows] != flat] = 0
        values = keys.values if len(keys.values) else np.ones(len(rows), np.float32)
        return Keys([flat], keys.entries, values), rows

    def scores(self, sentence: Any) -> np.ndarray:
        """The scores, of shape (tokens, tags), without the transitions."""
        scores = np.zeros((len(sentence), len(self.b)), np.float32)
        if len(sentence):
            keys, rows = self.features(sentence)
            for t, (start, stop) in enumerate(pairwise(keys.entries.tolist())):
                terms = self.w[rows[start:stop]] * keys.values[start:stop, None]
                scores[t] = np.add.accumulate(terms)[-1] if stop > start else 0
        return scores + self.b

    def best_path(self, scores: np.ndarray) -> list[int]:
        """The best tagging, by Viterbi's algorithm.

        Of equal taggings it takes the first tag, from the end back.
        """
        if not len(scores):
            return []
        best = scores.copy()  # becomes the score of the best path up to each token and tag
        best[0] += self.first
        best[-1] += self.last
        for t in range(1, len(best)):
            if t % 16 == 0:  # so that a long sentence loses no precision
                best[t - 1] -= best[t - 1].max()
            best[t] += (best[t - 1, :, None] + self.transitions).max(axis=0)
        path = [int(best[-1].argmax())]
        for before in best[-2::-1]:
            path.append(int((before + self.transitions[:, path[-1]]).argmax()))
        return path[::-1]

    def tag(self, sentences: Sequence[Any]) -> list[list[Any]]:
        try:
            return [
                self.classes[self.best_path(self.scores(sentence))].tolist()
                for sentence in sentences
            ]
        except InputError:
            # This raises the error again, naming the token by its place among all the sentences.
            self.lexicon.keys(sentences, np.array([*map(len, sentences)]), False, make_keys)
            raise
