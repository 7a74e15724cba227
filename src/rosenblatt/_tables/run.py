"""One run of training in epochs, from the user's request to a model and its results."""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from .._base.capabilities import label_traits
from .._base.errors import InputError
from .._base.options import FeatureOptions, needs_calibration
from .._base.text import Option, listed
from .._core.algorithms.base import Algorithm
from .._core.models.base import Model
from .._runtime.provenance import Provenance
from .._runtime.schema import find_columns
from .console import Console
from .data.dataset import LocalDataset, MemoryDataset
from .data.plan import Plan
from .data.sources import Data
from .defaults import Shape
from .fitting import training
from .fitting.checkpoints import Checkpoints
from .recipe import Choice, Recipe, with_typed_labels
from .results.chance import p_value_of
from .results.evaluation import Results, no_results
from .results.learning_curve import LearningCurve
from .results.suspects import Suspects, find_suspects
from .saving.saved import Saved

CURVE_ROWS = 5000  # that the learning curve is measured on

# Measures a model on some test rows, and keeps about so many of them.
Tester = Callable[[Saved, int], Results]


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """What a run does beside training. Only the notes are kept in the model."""

    merge_labels: bool = True
    holdout: float = 0.0
    cv: int | None = None
    permutations: int = 0  # of the labels, to compare the cross-validated accuracy with
    notes: dict[str, str] | None = None
    suspects: bool = False
    curve: bool = False  # whether to measure the accuracy after each epoch
    curve_tester: Tester | None = None  # the curve's held-out rows, unless those are `holdout`'s
    checkpoint: str | None = None
    checkpoint_every: float = 5.0
    resume: bool = False

    @property
    def traits(self) -> list[str]:
        """Those of these options that not every job can have."""
        return [name for name in ("suspects", "checkpoint", "permutations") if getattr(self, name)]


class Run:
    """A finished run: its model in `saved`, and the rows on which that can still be measured."""

    def __init__(
        self,
        recipe: Recipe,
        data: Data,
        options: RunOptions,
        console: Console,
        earlier: Saved | None = None,
    ) -> None:
        """Train a model, which goes on from `earlier` if that is given."""
        self.options, self.console = options, console
        recipe = _recipe_for(recipe, data, earlier)
        traits = [*data.traits, *options.traits]
        recipe.require(*traits)
        checkpoints = None
        if path := options.checkpoint:
            checkpoints = Checkpoints(path, options.checkpoint_every, options.resume, console.warn)
        plan = _plan(recipe, data, options, earlier, traits, checkpoints)
        if options.cv:
            plan.splitter.require_folds(options.cv)
        keeps_calibration = bool(earlier) and _keeps_calibration(
            recipe, data, options, plan, earlier
        )

        self.choice: Choice | None = None  # what `auto` chose, if it ran
        if recipe.options.auto:
            if checkpoints and checkpoints.resumed:
                self.choice = recipe.choice_in(checkpoints.resumed)
            else:
                self.choice = _search(recipe, data, plan, console)
            recipe = recipe.with_choice(self.choice)
            plan = replace(plan, features=recipe.options)

        if checkpoints and checkpoints.resumed:
            recipe = recipe.resuming(checkpoints.resumed)
            plan = replace(plan, features=recipe.options)
        plan = checkpoints.plan_for(plan) if checkpoints else plan
        self.dataset = dataset = data.read(plan, recipe.algorithm, console)
        recipe.require(*label_traits(len(dataset.classes), dataset.encoding.schema.multi_label))
        encoding = dataset.encoding
        # What was chosen from the data's shape.
        self.defaults = recipe.defaults_for(
            Shape(encoding.schema, dataset.rows, len(dataset.classes))
        )
        if checkpoints and checkpoints.resumed and "max_iter" in self.defaults:
            planned = checkpoints.resumed.algorithm.max_iter
            self.defaults["max_iter"] = max(self.defaults["max_iter"], planned)
        algorithm = with_typed_labels(
            recipe.algorithm.replace(**self.defaults), encoding, dataset.classes
        )
        if encoding.options.tfidf and not recipe.options.tfidf:
            self.defaults["tfidf"] = True
        resumed = checkpoints.begin(algorithm, dataset) if checkpoints else None

        self.start: Model | None = None
        if earlier:
            self.start = training.continued(earlier, algorithm, dataset)
        calibration = self.start.calibration if self.start and keeps_calibration else None
        self.curve = self._new_curve(algorithm) if options.curve else None
        self.fold_accuracies: list[float] = []  # once `results` has cross-validated
        lineage = (earlier.lineage if earlier else Provenance()).noting(options.notes)
        with (
            console.monitor("Training", algorithm.verbose) as monitor,
            ThreadPoolExecutor(1) as aside,
        ):
            digest = aside.submit(lambda: data.digest() or dataset.digest())

            def provenance() -> Provenance:
                return replace(lineage, data=data.name, rows=dataset.rows, digest=digest.result())

            monitor.checkpoint = checkpoints.save if checkpoints else None
            monitor.each_epoch = self.curve.measure if self.curve else None
            self.saved = training.train_on(
                dataset,
                algorithm,
                monitor,
                self.start,
                resumed,
                console.warn,
                calibration,
                earlier,
                provenance,
            )
        # A pruned model cannot be measured, as the curve's rows still have the unpruned features.
        if self.curve and not self.saved.pruning:
            self.curve.measure(replace(self.saved.model, calibration=None), is_last=True)

    def _new_curve(self, algorithm: Algorithm) -> LearningCurve | None:
        """An empty learning curve, on samples of the training rows and of any held-out rows.

        The held-out sample is the one that evaluating an untrained model keeps.
        """
        from .._core.training.fitting import new_model

        dataset = self.dataset
        if algorithm.form != "linear" or dataset.encoding.schema.multi_label:
            return None
        training_sample = dataset.sample(CURVE_ROWS)
        model = new_model(algorithm, dataset.classes, training_sample.X)
        tester = self.options.curve_tester or dataset.evaluate_held
        held = tester(Saved(algorithm, model, dataset.encoding), CURVE_ROWS)
        samples = {"held-out rows": held.sample} if held and held.sample else {}
        samples["training rows"] = training_sample
        return LearningCurve({name: rows for name, rows in samples.items() if len(rows.targets)})

    def results(self, sample_size: int = 0, ranked: bool = True) -> dict[str, Results]:
        """The results by name: train, and any of cv and test. The last is the one to go by.

        Unless `ranked`, those of the training rows leave out what AUC and log loss need.
        """
        dataset, saved, folds = self.dataset, self.saved, self.options.cv
        ranked = ranked and not (folds or dataset.held_rows)  # they are shown only if alone
        results = {"train": training.evaluate_rows(dataset, saved, sample_size, ranked=ranked)}
        if folds:
            with self.console.monitor("Cross-validating") as monitor:
                by_fold = training.cross_validate(
                    dataset, saved.algorithm, folds, self.start, monitor
                )
            self.fold_accuracies = [fold.top_accuracy for fold in by_fold]
            total: Any = no_results(dataset.encoding)
            results["cv"] = functools.reduce(type(total).merge, by_fold, total)
        if held := dataset.evaluate_held(saved, sample_size):
            results["test"] = held
        return results

    def p_value(self, cross_validated: Results) -> float:
        """The chance of so high a cross-validated accuracy, if the labels meant nothing."""
        dataset, options = self.dataset, self.options
        assert isinstance(dataset, MemoryDataset) and options.cv
        with self.console.monitor("Permuting") as monitor:
            return p_value_of(
                cross_validated.accuracy,
                dataset,
                self.saved.algorithm,
                options.cv,
                options.permutations,
                monitor,
            )

    def suspects(self) -> list[tuple[str, str, str, float]]:
        """The line, the label, the prediction and the margin of each row that seems mislabelled.

        The options must have asked for them.
        """
        dataset = self.dataset
        assert isinstance(dataset, LocalDataset)
        with self.console.monitor("Finding suspects") as monitor:
            suspects = find_suspects(dataset, self.saved.algorithm, monitor)
        spelt = dict(zip(dataset.classes.tolist(), dataset.encoding.labels, strict=True))
        return [
            (dataset.line_of(row), spelt[label], spelt[prediction], margin)
            for row, label, prediction, margin in suspects
        ]


def _recipe_for(recipe: Recipe, data: Data, earlier: Saved | None) -> Recipe:
    if data.multi_label:
        recipe = replace(recipe, options=replace(recipe.options, multi_label=True))
    return recipe.continuing(earlier) if earlier else recipe


def _keeps_calibration(
    recipe: Recipe, data: Data, options: RunOptions, plan: Plan, earlier: Saved | None
) -> bool:
    """Whether a model that goes on must keep its calibration, as it has seen many of these rows.

    A job that needs rows which it has not seen is then refused.
    """
    assert earlier is not None and plan.earlier is not None
    if not (options.holdout or options.cv or plan.earlier.is_calibrated):
        return False
    seen = data.seen_rows(plan, earlier.sketch)
    before = earlier.table_encoding().options
    for name in ("holdout", "cv"):
        if getattr(options, name):
            seen.require_fresh(Option(name))
    for name in ("abstain", "threshold", "probability"):
        if getattr(recipe.options, name) != getattr(before, name):
            seen.require_fresh(Option(name))
    return seen.are_many


def _plan(
    recipe: Recipe,
    data: Data,
    options: RunOptions,
    earlier: Saved | None,
    traits: list[str],
    checkpoints: Checkpoints | None = None,
) -> Plan:
    """Decide how the rows are to be read and split. If any are held out, it looks at them first."""
    plan = Plan(
        recipe.options,
        merge_labels=options.merge_labels,
        seed=recipe.seed,
        shuffle=bool(recipe.algorithm.shuffle),
        earlier=replace(earlier.table_encoding(), options=recipe.options) if earlier else None,
        classes=earlier.model.classes if earlier else None,
        typed_classes=data.classes,
        has_defaults=recipe.has_defaults,
        traits=frozenset({*traits, *recipe.algorithm.traits}),
    )
    features = recipe.options
    holds_out = options.holdout or options.cv or "suspects" in traits or features.auto
    may_hold_out = needs_calibration(features) or features.multi_label or features.max_size
    by_place = not (holds_out or may_hold_out) or (checkpoints and checkpoints.splits_by_place)
    late = None
    if by_place and data.can_be_read_again and not (checkpoints and checkpoints.splits_by_place):
        late = functools.partial(data.splitter, plan, 0.0)
    splitter = data.splitter(plan, options.holdout, scrambles=not by_place)
    return replace(plan, splitter=splitter, late_splitter=late)


def _search(recipe: Recipe, data: Data, plan: Plan, console: Console) -> Choice:
    """Choose the features and the settings as `auto` does."""
    from .search.auto import choose

    with console.monitor("Choosing", recipe.algorithm.verbose) as monitor:
        cells, schema = data.sample(plan)
        choice = choose(cells, schema, plan, recipe, monitor) if cells else {}
    named = (schema.names[j] for j in find_columns(recipe.options.date, schema.names, "date"))
    if unused := sorted({*schema.columns("date")} - {*named, *choice.get("date", ())}):
        console.inform(
            f"Left out the dates in {listed(unused)}, which did not clearly help. See "
            f"{Option('date')}."
        )
    return choice


def one_pass(recipe: Recipe, data: Data, console: Console, earlier: Saved | None) -> Saved:
    """Return a kernel or voted model that has learnt these rows too, once each and in order.

    The first rows fix the scaling, since the rows that such a model keeps are already scaled.
    """
    from .._core.training.fitting import go_on, new_model

    recipe = _recipe_for(recipe, data, earlier)
    recipe.require("online", *([] if earlier else ["online start"]))
    plan = _plan(recipe, data, RunOptions(), earlier, [])
    dataset = data.read(plan, recipe.algorithm, console)
    assert isinstance(dataset, MemoryDataset)
    if not earlier and len(dataset.classes) < 2:
        raise InputError(
            f"The {recipe.algorithm.name} perceptron takes the scale of its columns from its first "
            "batch. Give it a first batch of many rows, with at least two classes."
        )
    algorithm, encoding = recipe.algorithm, dataset.encoding
    recipe.require(*label_traits(len(dataset.classes), encoding.schema.multi_label))
    if earlier:
        model = training.grown(earlier, algorithm, dataset)
    else:
        model = new_model(algorithm, dataset.classes, dataset.batch.X)
    trained = go_on(algorithm.replace(shuffle=False), model, dataset.batch)
    saved = Saved(algorithm, replace(trained, calibration=model.calibration), encoding)
    saved.provenance = earlier.lineage if earlier else Provenance()
    return training.with_footprint(saved, dataset, earlier)


def suspects_among(saved: Saved, data: Data, console: Console) -> Suspects:
    """The rows whose label is disputed by models like this one, each with its place in the data."""
    recipe = Recipe(saved.algorithm, saved.encoding.options if saved.encoding else FeatureOptions())
    plan = _plan(recipe, data, RunOptions(), saved if saved.encoding else None, ["suspects"])
    dataset = data.read(plan, saved.algorithm, console)
    assert isinstance(dataset, LocalDataset)
    dataset.require_two_classes()
    with console.monitor("Finding suspects") as monitor:
        suspects = find_suspects(dataset, saved.algorithm, monitor)
    return Suspects(found._replace(row=int(dataset.lines[found.row]) - 1) for found in suspects)
