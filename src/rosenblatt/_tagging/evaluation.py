"""A tagger's results on tagged sentences."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from .._tables.results.evaluation import Evaluation
from .schemes import SpanCounts
from .tagger import Tagger

Tagged = tuple[Sequence[Any], Sequence[Sequence[str]]]  # sentences, and their tags
BATCH_SENTENCES = 2000  # that are evaluated at once


def in_batches(tagged: Tagged) -> Iterator[Tagged]:
    sentences, taggings = tagged
    for start in range(0, len(sentences), BATCH_SENTENCES):
        stop = start + BATCH_SENTENCES
        yield sentences[start:stop], taggings[start:stop]


class TagEvaluation(Evaluation):
    """A tagger's results on tagged sentences. Its rows are tokens."""

    def __init__(self, model: Tagger, batches: Iterable[Tagged]) -> None:
        super().__init__(list(map(str, model.classes.tolist())))
        self.sentences = self.unseen = self.unseen_right = 0
        self.knows_words = bool(model.lexicon.words)  # a pruned tagger has forgotten them
        self.spans = SpanCounts() if model.scheme else None
        self.span_name = "word" if model.segments else "span"
        places = {tag: place for place, tag in enumerate(model.classes.tolist())}
        for sentences, true_taggings in batches:
            taggings = model.tag(sentences)
            self.sentences += len(taggings)
            true_tags = list(chain.from_iterable(true_taggings))
            predicted = list(map(places.__getitem__, chain.from_iterable(taggings)))
            self.counts.update(zip(true_tags, predicted, strict=True))
            self.rows += len(true_tags)
            # The tokens of a sentence are a group, as their errors go together.
            numbers = np.arange(self.sentences - len(taggings), self.sentences)
            is_right = np.array(self.classes, object)[predicted] == np.array(true_tags, object)
            self.hits.add(is_right, np.repeat(numbers, list(map(len, taggings))))
            words = chain.from_iterable(sentences)
            for word, true_tag, place in zip(words, true_tags, predicted, strict=True):
                if self.knows_words and not model.lexicon.knows(word):
                    self.unseen += 1
                    self.unseen_right += true_tag == self.classes[place]
            if self.spans:
                for true_tagging, tagging in zip(true_taggings, taggings, strict=True):
                    self.spans.add(true_tagging, tagging)
        self.unknown_labels = {tag for tag, _ in self.counts} - set(self.classes)

    def metrics(self) -> dict[str, Any]:
        of_tagging = {
            "sentences": self.sentences,
            "unseen_accuracy": self.unseen_right / self.unseen if self.unseen else None,
            "unseen": self.unseen if self.knows_words else None,
        }
        shared = super().metrics()
        shared.pop("top_5_accuracy", None)  # a tagger gives only its best tagging
        return shared | of_tagging | (self.spans.metrics() if self.spans else {})

    def per_type(self) -> list[dict[str, Any]]:
        """Return the metrics for each type of span, if spans have types."""
        if not self.spans:
            return []
        kinds = sorted({*self.spans.true, *self.spans.predicted} - {""})
        return [
            {"label": kind, "rows": self.spans.true[kind], **self.spans.metrics(kind)}
            for kind in kinds
        ]
