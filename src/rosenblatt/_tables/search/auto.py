"""Choosing the features, the margin and the epochs, by cross-validation on training rows.

The search tries each kind of feature alone, joins those that help, and then tunes the margin and
the epochs. Its result must beat the plain model by more than chance would, or the plain model
stays. It goes by accuracy; by average precision, where one of two classes is rare; or by micro F1,
where a row has several labels.
"""

import contextlib
import functools
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ..._base.capabilities import label_traits
from ..._base.errors import InputError
from ..._base.options import FeatureOptions
from ..._base.text import silent
from ..._base.threads import THREADS, in_order
from ..._core.models.base import Model
from ..._core.models.batch import Batch, joined
from ..._core.models.matrices import is_sparse, squared_norms
from ..._core.training import small_jobs
from ..._core.training.calibrating import best_threshold
from ..._core.training.monitor import Monitor
from ..._io.columns.cells import Cells
from ..._runtime.operations.dates import MOST_COLUMNS, Dates
from ..._runtime.schema import Schema, directions_of, find_columns
from ..._runtime.targets import LabelSets, as_sets, concatenated, one_each, rows_by_class
from ..data.dataset import relatively_weighted
from ..data.plan import Plan
from ..data.subsets import Folds, contains, dealt_folds
from ..defaults import Shape
from ..features.encoders.base import Unmatched
from ..features.encoders.dates import DateEncoder
from ..features.encoding import Encoding
from ..features.survey import Survey
from ..fitting.probabilities import score_rows
from ..recipe import Choice, Recipe, with_typed_labels

FOLDS = 4
PREDICTIONS = 4000  # held-out predictions that judge a candidate; small data repeats its folds
EPOCHS = (10, 20)  # candidates are compared after the first
MARGINS = (2.0, 6.0)  # tried beside the default, as multiples of η times the mean ‖x̂‖²
CERTAINTY = 2.0  # standard errors, by which a choice must beat the plain model
RARE = 0.1  # the share of the rows, below which a class is rare
RARE_PREDICTIONS = 1000  # as `PREDICTIONS`, of the rare class
RARE_WEIGHTS = (3.0, 8.0)  # tried for the rare class. Balancing the classes is too strong.
MOST_WEIGHTS = 2**24  # of a candidate
MANY_WEIGHTS = 2**20  # with more, training waits for memory, so trials on sparse rows use float32
LARGE = 1e6  # unless a value is this large, as their scores could then overflow


class Trial(NamedTuple):
    """How one choice did on the held-out rows."""

    choice: Choice
    # By judged row: the share of its held-out predictions that were right; or, where a class is
    # rare, the precision at its score.
    row_scores: np.ndarray


def choose(cells: Cells, schema: Schema, plan: Plan, recipe: Recipe, monitor: Monitor) -> Choice:
    """Return the options and settings that do best on these cells, or none if the plain ones do.

    Only what the user has not set is chosen.
    """
    search = _Search(cells, schema, plan, recipe)
    if len(search.classes) < 2 or not search.splits or len(cells) < 5 * FOLDS:
        return {}
    candidates = [{}, *filter(search.is_free, search.candidates())]
    steps = len(candidates) + 2
    epochs = (len(candidates) + 2) * EPOCHS[0] + (1 + len(MARGINS)) * EPOCHS[-1]
    rows_per_epoch = sum(int(kept.sum()) for kept, _ in search.splits)
    in_python = small_jobs.expect(epochs * rows_per_epoch)
    threads = 1 if in_python else THREADS  # Python's threads would only wait for each other

    def run(attempts: Iterable[_Attempt], done: int, is_step_each: bool = False) -> list[Trial]:
        """Make the attempts, and return all their trials, the best first."""
        trials: list[Trial] = []
        for count, new_trials in enumerate(search.run(attempts, threads)):
            monitor.advance(done + count * is_step_each, steps)
            trials += new_trials
        return sorted(trials, key=search.validation_score, reverse=True)

    # Try each kind of feature alone.
    monitor.advance(0, steps)
    trials = run(map(search.attempt_features, candidates), 1, is_step_each=True)
    plain = next(trial for trial in trials if not trial.choice)
    best = trials[0]

    # Add to the best each other kind that helps, unless they set the same option.
    for other in trials[1:3]:
        if search.is_clearly_better(other, plain) and not _features_of(other) & _features_of(best):
            (both,) = run([search.attempt_features(other.choice | best.choice)], steps - 1)
            if search.is_clearly_better(both, best, certainty=1.0):
                best = both

    # Tune the margin and the epochs.
    if search.tunes:
        margins = [None, *MARGINS] if search.is_free({"margin": 0}) else [None]
        tunings = [search.attempt_margin(best.choice, margin) for margin in margins]
        best = max([best, *run(tunings, steps)], key=search.validation_score)

    # Give a rare class more weight.
    if search.rare is not None and search.is_free({"class_weight": None}):
        label = search.classes.tolist()[search.rare]
        weighed = [best.choice | {"class_weight": {label: weight}} for weight in RARE_WEIGHTS]
        trials = run(map(search.attempt_unchanged, weighed), steps)
        best = max([best, *trials], key=search.validation_score)
    return best.choice if search.is_clearly_better(best, plain) else {}


def _features_of(trial: Trial) -> set[str]:
    return trial.choice.keys() - {"max_iter"}


def _readable_dates(cells: Cells, names: list[str], options: FeatureOptions) -> list[str]:
    """Return those columns that are dates throughout, with a clear order of day and month."""
    readable = []
    for name in names:
        alone = Schema([name], True, None, {name: "date"})
        encoder = DateEncoder(Dates(alone, options))
        with contextlib.suppress(InputError):
            prepared = encoder.prepare(cells)
            encoder.observe(prepared)
            DateEncoder(encoder.finish(silent)).transform(prepared, Unmatched())
            readable.append(name)
    return readable[:MOST_COLUMNS]


def _may_be_codes(values: np.ndarray) -> bool:
    """Return whether they are whole numbers, of several values but not nearly one for each row."""
    different = np.unique(values[~np.isnan(values)])
    whole = (different == different.round()).all() and np.abs(different).max(initial=0) < 2**53
    return bool(whole) and 2 < len(different) <= len(values) / 10


class _Features(NamedTuple):
    """The sample under one choice, and the signs that its weights must keep."""

    batch: Batch
    signs: np.ndarray | None


@dataclass(eq=False)
class _Attempt:
    """A model to train on each split, which is judged after each of some numbers of epochs."""

    choice: Choice
    features: _Features | None  # None if the choice gives no features, or too many
    epochs: Sequence[int]
    chooses_epochs: bool = True  # whether its trials' choices name their epochs


class _Search:
    """A sample of the training rows, its folds, and the trials on them."""

    def __init__(self, cells: Cells, schema: Schema, plan: Plan, recipe: Recipe) -> None:
        self.cells, self.plan, self.recipe = cells, plan, recipe
        algorithm = recipe.algorithm
        self.algorithm = algorithm.replace(verbose=0, n_jobs=None)
        # The schema has all the dates. Those that the user did not name are only candidates.
        named = [schema.names[j] for j in find_columns(plan.features.date, schema.names, "date")]
        unnamed = [name for name in schema.columns("date") if name not in named]
        self.dates = _readable_dates(cells, unnamed, plan.features)
        column_types = {
            name: kind for name, kind in schema.column_types.items() if name not in unnamed
        }
        self.schema = replace(schema, column_types=column_types)

        # An encoding without operations is enough to find the classes.
        encoding = Encoding(self.schema, plan.features, [], [])
        survey = Survey(encoding, plan.seed)
        survey.add(encoding.prepare(cells))
        self.classes, self.labels = plan.classes_of(survey, silent)
        encoding = replace(encoding, labels=self.labels)
        self.targets = encoding.targets(cells.labels)
        if plan.typed_classes is None and isinstance(by_class := algorithm.class_weight, dict):
            known = {label: weight for label, weight in by_class.items() if label in self.labels}
            self.algorithm = with_typed_labels(
                self.algorithm.replace(class_weight=known), encoding, self.classes
            )
        recipe.require(*label_traits(len(self.classes), schema.multi_label))
        defaults = recipe.defaults_for(Shape(schema, len(cells), len(self.classes)))
        self.algorithm = self.algorithm.replace(**defaults)
        counts = rows_by_class(self.targets, len(self.classes))
        is_rare = encoding.is_binary(len(counts)) and FOLDS <= counts.min() < RARE * len(cells)
        self.rare = int(counts.argmin()) if is_rare else None  # the place of the rare class

        self.splits = list(self._splits())
        held_masks = (held for _, held in self.splits)
        self.times_held = np.sum([np.zeros(len(cells)), *held_masks], axis=0)  # by row
        self.judged = self.times_held > 0
        weights = self._importance(counts)[self.judged]
        self.weights = weights / (weights.sum() or 1)
        self.tunes = algorithm.runs_all_epochs and self.is_free({"max_iter": 0})
        self.batch_for = functools.lru_cache(2)(self._batch_for)

    def _importance(self, counts: np.ndarray) -> np.ndarray:
        """Return how much each row counts in a trial's validation score."""
        weights = self.cells.weights if len(self.cells.weights) else np.ones(len(self.cells))
        if self.rare is not None:
            return weights * (self.targets == self.rare)
        if self.schema.multi_label:
            return weights
        # One who weighs the classes, or moves the threshold, cares for the smaller ones as much.
        is_balanced = (
            self.algorithm.class_weight is not None or self.plan.features.threshold is not None
        )
        return weights / counts[one_each(self.targets)] if is_balanced else weights

    def _splits(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the rows to train on, and those to judge by, until there are enough predictions."""
        wanted = PREDICTIONS if self.rare is None else RARE_PREDICTIONS
        for round_folds, keys in self._rounds():
            for kept_subset, held_subset in round_folds:
                kept, held = contains(kept_subset, keys), contains(held_subset, keys)
                if wanted > 0 and kept.any() and held.any():
                    yield kept, held
                    counted = held if self.rare is None else self.targets[held] == self.rare
                    wanted -= counted.sum()

    def _rounds(self) -> Iterator[tuple[Folds, np.ndarray]]:
        """Yield folds, with the rows' keys.

        Small data is dealt out again with other keys, unless its order is in time.
        """
        keys, splitter = self.cells.keys, self.plan.splitter
        assert keys is not None
        if splitter.clock:
            yield splitter.folds(FOLDS), keys
            return
        numbers = np.unique(keys)
        yield dealt_folds(FOLDS, (), numbers), keys
        for repeat in (1, 2):
            shuffled = np.random.default_rng([splitter.seed, repeat]).permutation(numbers)
            yield dealt_folds(FOLDS, (), shuffled), keys

    def candidates(self) -> Iterator[Choice]:
        """Yield each kind of feature that these columns could have."""
        cells, schema = self.cells, self.schema
        if schema.columns("numeric"):
            yield {"bins": 32 if len(cells) > 2000 else 8}
            if self.rare is not None and len(cells) > 2000:
                yield {"bins": 128}
        if len(schema.columns("numeric")) + len(schema.columns("categorical")) > 1:
            yield {"conjunctions": 200}
        monotone = directions_of(schema, self.plan.features)
        numbers = zip(cells.number_names, cells.numbers, strict=True)
        codes = [
            name
            for name, values in numbers
            if schema.column_types[name] == "numeric"
            and _may_be_codes(values)
            and name not in monotone
        ]
        if codes:
            yield {"levels": codes}
        if 2 <= len(schema.columns("categorical")) <= 20:
            yield {"cross": "all"}
        if self.dates:
            yield {"date": self.dates}
        if schema.columns("text"):
            yield {"word_ngrams": 2}
            yield {"word_ngrams": 2, "char_ngrams": (2, 5)}

    def is_free(self, choice: Choice) -> bool:
        """Whether it changes only what the user has left to be chosen."""
        if "date" in choice or "levels" in choice:
            return "date" in choice or not len(self.plan.features.numeric)
        return all(map(self.recipe.is_free, choice))

    def validation_score(self, trial: Trial) -> float:
        return float(self.weights @ trial.row_scores)

    def is_clearly_better(self, trial: Trial, other: Trial, certainty: float = CERTAINTY) -> bool:
        """Whether `trial` beats `other` by more than `certainty` standard errors."""
        gains = trial.row_scores - other.row_scores
        gain = self.weights @ gains
        deviations = self.weights * (gains - gain)
        if (
            self.cells.keys is not None and not self.plan.splitter.clock
        ):  # a group's rows, and copies, err together
            deviations = np.bincount(
                np.unique(self.cells.keys[self.judged], return_inverse=True)[1], deviations
            )
        return bool(gain > certainty * np.linalg.norm(deviations))

    def _batch_for(self, items: tuple[tuple[str, Any], ...]) -> _Features | None:
        """Encode the sample under a choice's items. None for no features, or for too many."""
        choice = dict(items)
        cells, schema = self.cells, self.schema
        schema = replace(
            schema, column_types=schema.column_types | dict.fromkeys(choice.get("date", ()), "date")
        )
        if not schema.column_types:
            return None
        options = self.plan.options_for(schema, self.recipe.with_choice(choice).options)
        survey = Survey(Encoding.unfitted(schema, options), self.plan.seed)
        prepared = list(map(survey.encoding.prepare, survey.encoding.split(cells)))
        for rows in prepared:
            survey.add(rows)
        encoding = survey.finish(self.labels, silent)
        if choice and encoding.width * len(self.classes) > MOST_WEIGHTS:
            return None
        batch = joined([encoding.batch(rows) for rows in prepared])
        has_many_weights = encoding.width * len(self.classes) > MANY_WEIGHTS
        if has_many_weights and is_sparse(batch.X) and np.abs(batch.X.data).max(initial=0) < LARGE:
            batch = batch._replace(X=batch.X.astype(np.float32))
        return _Features(relatively_weighted(batch, survey.weight / survey.rows), encoding.signs())

    def _features(self, choice: Choice) -> _Features | None:
        """Return the sample's features under a choice. They are cached by its feature options."""
        hashable_options = tuple(
            (name, tuple(value) if isinstance(value, list) else value)
            for name, value in choice.items()
            if hasattr(FeatureOptions, name)
        )
        return self.batch_for(hashable_options)

    def attempt_features(self, choice: Choice) -> _Attempt:
        """An attempt at a choice of features.

        The plain model runs as it would. Others run the few epochs that they will then keep.
        """
        if choice and self.tunes and (features := self._features(choice)):
            return _Attempt(choice, features, EPOCHS[:1])
        return self.attempt_unchanged(choice)

    def attempt_unchanged(self, choice: Choice) -> _Attempt:
        """An attempt that adds no number of epochs to the choice."""
        usual = self.algorithm.max_iter if self.algorithm.runs_all_epochs else EPOCHS[0]
        epochs = [choice.get("max_iter", usual)]
        return _Attempt(choice, self._features(choice), epochs, chooses_epochs=False)

    def attempt_margin(self, choice: Choice, multiple: float | None) -> _Attempt:
        """An attempt at each of `EPOCHS`, with one of `MARGINS` or else the margin as it is."""
        features = self._features(choice)
        if features and multiple is not None:
            unit = self.algorithm.eta * (
                squared_norms(features.batch.X).mean() + self.algorithm.intercept_step
            )
            choice = choice | {"margin": float(f"{multiple * unit:.2g}")}
        return _Attempt(choice, features, EPOCHS)

    def run(self, attempts: Iterable[_Attempt], threads: int) -> Iterator[list[Trial]]:
        """Yield each attempt's trials. Each split of each attempt is a job for the threads."""
        jobs = (
            functools.partial(self._train, attempt, kept, held)
            for attempt in attempts
            for kept, held in self.splits
        )
        for attempt, results in groupby(in_order(jobs, threads), key=operator.itemgetter(0)):
            totals = np.sum([row_scores for _, row_scores in results], axis=0)
            means = totals[:, self.judged] / self.times_held[self.judged]
            yield [
                Trial(attempt.choice | ({"max_iter": count} if attempt.chooses_epochs else {}), row)
                for count, row in zip(attempt.epochs, means, strict=True)
            ]

    def _train(
        self, attempt: _Attempt, kept: np.ndarray, held: np.ndarray
    ) -> tuple[_Attempt, np.ndarray]:
        """Train on one split. Returns the attempt, and the scores by number of epochs and row."""
        from ..._core.training.fitting import new_table_model, train

        row_scores = np.zeros((len(attempt.epochs), len(self.targets)))
        if (features := attempt.features) is None:
            return attempt, row_scores
        recipe = replace(self.recipe, algorithm=self.algorithm)
        algorithm = recipe.with_choice(attempt.choice).algorithm
        training, others = features.batch.take(kept), features.batch.take(held)
        model = new_table_model(
            algorithm, self.classes, training.X, self.schema.multi_label, features.signs
        )
        for row, more in zip(row_scores, np.diff(attempt.epochs, prepend=0).tolist(), strict=True):
            model = train(algorithm.replace(max_iter=more), model, training, Monitor())
            row[held] = self._row_scores(model, others)
        return attempt, row_scores

    def _row_scores(self, model: Model, batch: Batch) -> np.ndarray:
        """Return how well the model does on each row, as `Trial.row_scores` describes."""
        if model.multi_label:
            return _shares_of_micro_f1(model, batch)
        if self.rare is None:
            return model.classify(batch.X) == batch.targets
        scores = model.scores(batch.X)[:, 0]
        weights = batch.row_weights
        # Rank 0 is the score that speaks most for the rare class.
        _, ranks = np.unique(-scores if self.rare == 1 else scores, return_inverse=True)
        hits = np.bincount(ranks, weights * (batch.targets == self.rare)).cumsum()
        calls = np.bincount(ranks, weights).cumsum()
        precisions = hits / np.maximum(calls, 1e-300)
        return precisions[ranks]


def _shares_of_micro_f1(model: Model, batch: Batch) -> np.ndarray:
    """Return scores by row, whose mean is the best micro F1, and which vary as F1 would."""
    pairs = score_rows(model, batch)
    counts = np.array([1 - pairs.targets, pairs.targets]) * pairs.weights
    threshold = best_threshold(pairs.scores[:, 0], counts, "f1")
    predicted = concatenated(
        [LabelSets.where(scores >= threshold) for _, scores in model.scores_in_blocks(batch.X)]
    )
    given, true = as_sets(predicted), as_sets(batch.targets)
    hits = 2 * given.shared_with(true)
    sizes = given.sizes + true.sizes
    f1 = hits.sum() / (sizes.sum() or 1)
    return f1 + (hits - f1 * sizes) / (sizes.mean() or 1)
