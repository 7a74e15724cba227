"""Pruning a tagger. Features that lose all their weights are dropped, with their strings."""

import copy
import functools
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from operator import eq
from typing import Any

import numpy as np

from .._core.training.monitor import Monitor
from .._runtime.tagging.lexicon import ABSENT, Kind
from .._tables.pruning.budget import HELD_OUT, FeatureCosts, WeightRanking, fits, largest_within
from .._tables.saving.model_file import size_of
from .._tables.saving.saved import Pruning, Saved
from .compiled.keys import make_keys
from .holdout import held_out
from .key_table import KeyTable
from .settings import SequenceAlgorithm as Settings
from .tagger import Tagger
from .training import train_tagger

_KEY_BYTES = 8  # a key, and its share of the strings


def train_within_size(
    settings: Settings,
    kind: Kind,
    sentences: Sequence[Any],
    taggings: Sequence[Any],
    monitor: Monitor,
    earlier: Tagger | None = None,
) -> Saved:
    """Train as `train_tagger` does, and prune the tagger if it is larger than `max_size`."""
    start = copy.deepcopy(earlier) if settings.max_size else None
    full = Saved(settings, train_tagger(settings, kind, sentences, taggings, monitor, earlier))
    saved = _pruned_twice(full, sentences, taggings)
    if saved is full:
        return full
    saved.pruning = Pruning(size_of(full, is_compact=False), size_of(saved))
    # What pruning costs is measured in a trial, which holds some of the sentences out.
    is_held = held_out(sentences, HELD_OUT, full.model.weights.seed)
    kept_sentences, kept_taggings = _among(~is_held, sentences, taggings)
    held_sentences, held_taggings = _among(is_held, sentences, taggings)
    if any(map(len, kept_sentences)) and any(map(len, held_sentences)):
        tagger = train_tagger(settings, kind, kept_sentences, kept_taggings, Monitor(), start)
        trial = Saved(settings, tagger)
        pruned_trial = _pruned_twice(trial, kept_sentences, kept_taggings)
        before = _accuracy(trial.tagger, held_sentences, held_taggings)
        after = _accuracy(pruned_trial.tagger, held_sentences, held_taggings)
        tokens = sum(map(len, held_sentences))
        saved.pruning = saved.pruning._replace(rows=tokens, full_accuracy=before, accuracy=after)
    return saved


def _among(
    chosen: np.ndarray, sentences: Sequence[Any], taggings: Sequence[Any]
) -> tuple[list[Any], list[Any]]:
    places = np.flatnonzero(chosen).tolist()
    return [sentences[i] for i in places], [taggings[i] for i in places]


def _accuracy(tagger: Tagger, sentences: Sequence[Any], taggings: Sequence[Any]) -> float:
    predicted = list(chain.from_iterable(tagger.tag(sentences)))
    return float(sum(map(eq, predicted, chain.from_iterable(taggings))) / len(predicted))


def _pruned_twice(saved: Saved, sentences: Sequence[Any], taggings: Sequence[Any]) -> Saved:
    """If the tagger is too large, prune it, train what is left again, and prune it once more."""
    if saved.max_size is None or fits(saved, saved.max_size):
        return saved
    first = _pruned(saved, sentences, saved.max_size).tagger
    settings = saved.algorithm
    assert isinstance(settings, Settings)
    again = train_tagger(settings, first.lexicon.kind, sentences, taggings, Monitor(), first, False)
    again.record = replace(saved.model.record, converged=False)
    return _pruned(replace(saved, model=again), sentences, saved.max_size)


def _pruned(saved: Saved, sentences: Sequence[Any], max_size: int) -> Saved:
    tagger = saved.tagger
    n_tags = len(tagger.classes)
    sizes = np.fromiter(map(len, sentences), np.int64, len(sentences))
    keys = tagger.lexicon.keys(sentences, sizes, False, make_keys)
    rows = np.concatenate(list(map(tagger.features.find, keys.parts)))
    squares = np.square(keys.values[rows != ABSENT]) if len(keys.values) else None
    # A feature that these sentences lack came from earlier ones, so it counts as seen once.
    totals = np.maximum(np.bincount(rows[rows != ABSENT], squares, len(tagger.features)), 1)
    # The first columns of the weights are for the tag before, and have no names to save.
    mean_squares = np.append(np.full(n_tags, 1 / n_tags), totals / sizes.sum())
    name_bytes = np.append(np.zeros(n_tags), np.full(len(totals), _KEY_BYTES))
    w, _ = tagger.weights.output(slice(tagger.used))
    ranking = WeightRanking(w, FeatureCosts(mean_squares, mean_squares, name_bytes))
    return largest_within(max_size, functools.partial(_with_budget, saved, ranking))


def _with_budget(saved: Saved, ranking: WeightRanking, budget: float) -> Saved:
    """Return the tagger with only the weights that about `budget` bytes can hold."""
    tagger = saved.tagger
    n_tags = len(tagger.classes)
    w = ranking.pruned(budget)
    kept = np.flatnonzero(w[:, n_tags:].any(axis=0))
    lexicon, keys = tagger.lexicon.keeping(tagger.features.keys[kept])
    order = np.argsort(keys)
    columns = np.append(np.arange(n_tags), n_tags + kept[order])
    weights = tagger.weights.columns(columns).frozen(w[:, columns])
    features = KeyTable(keys[order])
    small = replace(
        tagger, weights=weights, lexicon=lexicon, features=features, n_features=len(keys)
    )
    return replace(saved, model=small)
