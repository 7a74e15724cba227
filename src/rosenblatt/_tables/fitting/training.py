"""From a dataset to a trained model: the one way for Python and the command line."""

import copy
import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..._base.errors import InputError
from ..._base.memory import require_room
from ..._base.text import Notify, Option, silent, warn
from ..._core.algorithms.base import Algorithm
from ..._core.models.base import Model, TrainingRecord
from ..._core.models.labels import places_among
from ..._core.training.calibrating import calibrated_with_classes
from ..._core.training.fitting import can_be_sparse
from ..._core.training.monitor import Monitor
from ..._runtime.calibration import Calibration
from ..._runtime.provenance import Provenance
from ..._runtime.targets import count_planes
from .. import memory
from ..data.dataset import Dataset
from ..data.subsets import Subset
from ..pruning.budget import HELD_OUT
from ..pruning.tables import pruned_table
from ..results.effects import SAMPLE_ROWS, measure_effects
from ..results.evaluation import Results, no_results, results_on
from ..saving.model_file import size_of
from ..saving.saved import Pruning, Saved
from .absent import require_old_classes, sparing_absent
from .probabilities import calibrate

BYTES_PER_WEIGHT = 40  # the weights, their sums for the average, and copies while saving


def train_on(
    dataset: Dataset,
    algorithm: Algorithm,
    monitor: Monitor,
    start: Model | None = None,
    resumed: Model | None = None,
    notify: Notify = warn,
    calibration: Calibration | None = None,
    earlier: Saved | None = None,
    provenance: Callable[[], Provenance] = Provenance,
) -> Saved:
    """Train a new model, or one that starts as `start`, which is left as it is.

    `resumed` is this same run, partway through. A `calibration` is kept, in place of a new one.
    `earlier` is the saved model that `start` came from. `provenance` is called after the epochs.
    """
    _require_trainable(dataset, algorithm)
    model = _fit(dataset, algorithm, start, monitor, resumed=resumed)
    full = Saved(algorithm, model, dataset.encoding, provenance=provenance())
    full = with_footprint(full, dataset, earlier)
    saved = pruned_table(dataset, full)
    if calibration:
        saved.model.calibration = calibration
    else:
        _calibrated(dataset, saved, start, (), notify)
    was_pruned = saved is not full
    if model.record.converged and (was_pruned or model.calibration):  # answers may have moved
        record = saved.model.record
        record.converged = evaluate_rows(dataset, saved).accuracy == 1
        if not record.converged and record.stop_reason == "converged":
            record.stop_reason = "budget"
    if was_pruned:
        saved.pruning = _cost_of_pruning(dataset, full, saved, start)
        return saved
    model.effects = measure_effects(model, dataset.encoding, dataset.sample(SAMPLE_ROWS).X)
    if saved.max_size and size_of(saved) > saved.max_size:
        model.effects = None
    return saved


def _require_trainable(dataset: Dataset, algorithm: Algorithm) -> None:
    """Refuse rows that are too few, and weights that are too many, before training starts."""
    dataset.require_two_classes()
    if (holdout := dataset.plan.splitter.holdout) and not dataset.held_rows:
        raise InputError(f"{Option('holdout', holdout)} holds out none of so few rows.", "holdout")
    multi_label = dataset.encoding.schema.multi_label
    planes = count_planes(len(dataset.classes), multi_label)
    if not dataset.encoding.is_dense and can_be_sparse(algorithm, planes, dataset.encoding.width):
        return
    require_room(
        BYTES_PER_WEIGHT * planes * dataset.encoding.width,
        "The weights",
        f"Leave out wide columns with {Option('ignore')}, or use fewer classes.",
    )


def _cost_of_pruning(dataset: Dataset, full: Saved, small: Saved, start: Model | None) -> Pruning:
    """Return the two sizes, and the accuracies in a trial that holds some of the rows out."""
    pruning = Pruning(size_of(full, is_compact=False), size_of(small))
    kept, held = dataset.folds(round(1 / HELD_OUT))[0]
    if not (dataset.count(kept) and dataset.count(held)):
        return pruning
    trial = replace(full, model=_fit(dataset, full.algorithm, start, Monitor(), kept))
    pruned_trial = pruned_table(dataset, trial, kept)
    before = evaluate_rows(dataset, trial, rows=held, ranked=False)
    after = evaluate_rows(dataset, pruned_trial, rows=held, ranked=False)
    return pruning._replace(
        rows=after.rows, full_accuracy=before.top_accuracy, accuracy=after.top_accuracy
    )


def _calibrated(
    dataset: Dataset, saved: Saved, start: Model | None, rows: Subset, notify: Notify = silent
) -> Saved:
    """Give the model a calibration made within these rows, if the options ask for one."""
    if dataset.encoding.is_calibrated:
        train = functools.partial(_fit_copy, dataset, saved.algorithm, start)
        earlier = start.calibration if start else None
        saved.model.calibration = calibrate(dataset, saved.algorithm, rows, train, earlier, notify)
    return saved


def _fit(
    dataset: Dataset,
    algorithm: Algorithm,
    start: Model | None,
    monitor: Monitor,
    rows: Subset = (),
    resumed: Model | None = None,
) -> Model:
    """Train a new model on these rows, or a copy of `start`, or go on with `resumed`."""
    if start is None:
        return dataset.fit(algorithm, resumed, monitor, rows)
    model = resumed or replace(copy.deepcopy(start), calibration=None)
    return sparing_absent(
        start, model, dataset, lambda: dataset.fit(algorithm, model, monitor, rows)
    )


def _fit_copy(dataset: Dataset, algorithm: Algorithm, start: Model | None, rows: Subset) -> Saved:
    """Train a model on these rows alone, and prune it as the model of all of them is."""
    model = _fit(dataset, algorithm, start, Monitor(), rows)
    return pruned_table(dataset, Saved(algorithm, model, dataset.encoding), rows)


def evaluate_rows(
    dataset: Dataset, saved: Saved, sample_size: int = 0, rows: Subset = (), ranked: bool = True
) -> Results:
    """Evaluate on training rows. Unless `ranked`, it leaves out what AUC and log loss need."""
    dataset = dataset.encoded_as(saved.table_encoding())
    result = dataset.reduce(functools.partial(results_on, saved, sample_size, ranked), rows)
    return result or no_results(saved.table_encoding())


def cross_validate(
    dataset: Dataset, algorithm: Algorithm, count: int, start: Model | None, monitor: Monitor
) -> list[Results]:
    """Evaluate each of `count` folds with a model trained, and calibrated, on the other folds."""
    if count > dataset.rows:
        raise InputError(f"{Option('cv', count)} is more folds than there are rows.", "cv")
    by_fold = []
    for done, (kept, held) in enumerate(dataset.folds(count)):
        monitor.advance(done, count)
        if not (dataset.count(kept) and dataset.count(held)):
            raise InputError(f"There are too few rows, groups or times for {Option('cv', count)}.")
        saved = _fit_copy(dataset, algorithm, start, kept)
        by_fold.append(evaluate_rows(dataset, _calibrated(dataset, saved, start, kept), 0, held))
    return by_fold


def grown(earlier: Saved, algorithm: Algorithm, dataset: Dataset) -> Model:
    """Return the earlier model with the features and the classes that the new rows have brought."""
    from ..._core.training.start import reseeded

    model = reseeded(earlier.model, earlier.algorithm, algorithm)
    encoding = dataset.encoding
    if encoding.width > model.n_features:
        model = model.widened(encoding.places_of(earlier.table_encoding()), encoding.width)
    model = replace(model, calibration=earlier.model.calibration)
    if len(dataset.classes) > len(model.classes):
        model = calibrated_with_classes(model, dataset.classes)
    return model


def continued(earlier: Saved, algorithm: Algorithm, dataset: Dataset) -> Model:
    """Return the model, ready for a new run of epochs."""
    require_old_classes(earlier, dataset)
    model = grown(earlier, algorithm, dataset)
    if len(model.classes) > len(earlier.model.classes):  # the past would drown a new class
        weights = model.weights.restarted()
    else:
        weights = memory.for_epochs(model.weights, dataset.rows, algorithm.max_iter)
    return replace(
        model.with_weights(weights),
        calibration=model.calibration,
        rare_classes={},
        record=TrainingRecord(n_updates=model.record.n_updates),
    )


def with_footprint(saved: Saved, dataset: Dataset, earlier: Saved | None) -> Saved:
    """The model with its record of the rows that it has now been trained on."""
    class_rows = dataset.counts.astype(np.int64)
    if earlier and earlier.class_rows is not None:
        class_rows[places_among(dataset.classes, earlier.model.classes)] += earlier.class_rows
    footprint, encoding = dataset.footprint, saved.table_encoding()
    assert footprint is not None
    sketch = footprint.sketch.merge(earlier.sketch if earlier else None)
    schema = encoding.schema
    required = earlier.table_encoding().schema.required if earlier else schema.features
    if required is not None:
        required = [
            name
            for name in required
            if name not in footprint.gaps and schema.column_types[name] != "sparse"
        ]
    encoding = replace(encoding, schema=replace(schema, required=required))
    return replace(
        saved, encoding=encoding, sketch=sketch, class_rows=class_rows if class_rows.all() else None
    )
