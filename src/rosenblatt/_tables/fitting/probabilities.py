"""Calibrating a model on scores of rows that it was not trained on."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from ..._base.capabilities import label_traits
from ..._base.errors import InputError
from ..._base.options import FeatureOptions, needs_calibration
from ..._base.text import Notify, Option, counted, listed, quoted
from ..._core.algorithms.base import Algorithm
from ..._core.models.base import Model
from ..._core.models.batch import Batch
from ..._core.training.calibrating import DecisionRequest, Scored, decided
from ..._core.training.label_thresholds import fit_calibration, labels_decided, scored_rows
from ..._runtime.calibration import Calibration, LabelCalibration
from ..._runtime.targets import count_planes, rows_by_class
from ..data.dataset import Dataset
from ..data.seen import SeenRows
from ..data.subsets import Subset, share_of
from ..features.column_types import check_options
from ..features.encoding import Encoding, Rows
from ..saving.saved import Saved
from .ranges import Extremes, widened

FOLDS = 3
MOST_ROWS, MOST_SCORES = 50_000, 2**23  # that are kept; once a fold has given them, no more are run
MOST_LABEL_ROWS = 8000  # the same, for several labels
MANY_PLANES = 100  # from which scores are kept in float32
FEW_ROWS = 10  # of a class, below which a threshold means little


def score_rows(model: Model, batch: Batch) -> Scored:
    weights = batch.row_weights
    by_block = (
        scored_rows(
            scores.astype(np.float32 if scores.shape[1] > MANY_PLANES else float, copy=False),
            batch.targets[block],
            weights[block],
        )
        for block, scores in model.scores_in_blocks(batch.X)
    )
    return Scored.merge(*by_block)


def wishes_of(encoding: Encoding, notify: Notify) -> DecisionRequest:
    return DecisionRequest(encoding.options, encoding.positive_place() or 0, notify)


def calibrate(
    dataset: Dataset,
    algorithm: Algorithm,
    within: Subset,
    train: Callable[[Subset], Saved],
    earlier: Calibration | None,
    notify: Notify,
) -> Calibration:
    """Fit a calibration to cross-validated scores of the rows `within`.

    `train` gives a model trained on some of the rows.
    """
    options = dataset.encoding.options
    wishes = wishes_of(dataset.encoding, notify)
    multi_label = dataset.encoding.schema.multi_label
    planes = count_planes(len(dataset.classes), multi_label)
    needs_scores = options.probability or options.abstain or isinstance(options.threshold, str)
    if algorithm.probability_slope and not needs_scores:
        return decided(Calibration(algorithm.probability_slope), wishes, planes == 1)
    most_rows = MOST_LABEL_ROWS if multi_label else min(MOST_ROWS, MOST_SCORES // planes)
    by_fold: list[Scored] = []
    rows_scored = 0
    for kept, held in dataset.folds(FOLDS, within):
        if rows_scored < most_rows / 2 and dataset.count(kept):
            held = share_of(held, most_rows * FOLDS / dataset.rows)
            saved = train(kept)
            score = functools.partial(score_rows, saved.model)
            if scored := dataset.encoded_as(saved.table_encoding()).reduce(score, held):
                by_fold.append(scored)
                rows_scored += dataset.count(held)
    if not any(fold.weights.any() for fold in by_fold):
        raise InputError(
            f"There are too few rows to hold some out for {Option('probability', True)}."
        )
    if within:  # only the final model's precision is refused
        wishes = wishes._replace(fallback=Calibration(1.0))
    calibration = fit_calibration(Scored.merge(*by_fold), wishes, earlier)
    options = dataset.encoding.options
    if options.max_size and options.abstain is None:  # a pruned model cannot start to abstain
        return calibration
    extremes = dataset.reduce(functools.partial(Extremes.of, dataset.encoding), within)
    return _with_ranges(calibration, extremes)


def _with_ranges(calibration: Calibration, extremes: Extremes | None) -> Calibration:
    if extremes is None or isinstance(calibration, LabelCalibration):  # that never abstains
        return calibration
    return replace(calibration, ranges=widened(calibration.ranges, extremes.ranges()))


def recalibrated(
    saved: Saved, options: FeatureOptions, batches: Iterable[Rows], seen: SeenRows, notify: Notify
) -> Saved:
    """Return the same weights, with probabilities and decisions fitted to these rows alone.

    `seen` watches the rows as they are read.
    """
    encoding = replace(saved.table_encoding(), options=replace(options, probability=True))
    _require_suitable(encoding)
    by_batch: list[Scored] = []
    extremes: Extremes | None = None
    unknown_rows = 0
    room = 2 * MOST_SCORES  # for so many more scores
    counts = np.zeros(len(encoding.labels), int)
    for rows in batches:
        batch = encoding.batch(rows)
        if not saved.model.multi_label:
            unknown_rows += int((batch.row_classes < 0).sum())
            batch = batch.take(batch.row_classes >= 0)
        if not len(batch.targets):
            continue
        counts += rows_by_class(batch.targets, len(counts))
        by_batch.append(score_rows(saved.model, batch))
        of_batch = Extremes.of(encoding, batch)
        extremes = extremes.merge(of_batch) if extremes else of_batch
        room -= by_batch[-1].scores.size
        if room < 0:
            notify("Only the first rows are used, which are plenty.")
            break
    seen.require_fresh("calibrating")
    if unknown_rows:
        left_out = counted(unknown_rows, "row")
        notify(f"Left out {left_out} with a label that the model does not know.")
    if np.count_nonzero(counts) < 2:
        raise InputError(f"Calibrating needs rows of at least two of {listed(encoding.labels)}.")
    if saved.model.is_binary and counts.min() < FEW_ROWS:
        raise InputError(
            f"Calibrating needs at least {FEW_ROWS} rows of each class, and "
            f"{quoted(encoding.labels[counts.argmin()])} has {counts.min()}."
        )
    encoding.positive = encoding.positive or encoding.rarer_of(counts)
    encoding.require_clear_threshold()
    calibration = fit_calibration(Scored.merge(*by_batch), wishes_of(encoding, notify))
    if (earlier := saved.model.calibration) and earlier.ranges:  # those of the training rows
        calibration, extremes = replace(calibration, ranges=earlier.ranges), None
    calibration = _with_ranges(calibration, extremes)
    return _with_calibration(saved, encoding, calibration)


def redecided(saved: Saved, options: FeatureOptions, notify: Notify) -> Saved:
    """Return the same weights and probabilities, with the thresholds of these options."""
    encoding = replace(saved.table_encoding(), options=options)
    calibration = saved.calibration
    _require_suitable(encoding)
    encoding.require_clear_threshold()
    wishes = wishes_of(encoding, notify)
    if isinstance(calibration, LabelCalibration):
        return _with_calibration(saved, encoding, labels_decided(calibration, wishes))
    if calibration is None or (saved.model.calibration is None and not needs_calibration(options)):
        if needs_calibration(options):
            raise InputError("This model has no probabilities. Use `calibrate`, on fresh rows.")
        return replace(saved, encoding=encoding)
    encoding.options = replace(
        options, probability=options.probability or not needs_calibration(options)
    )
    return _with_calibration(
        saved, encoding, decided(calibration, wishes, len(encoding.labels) == 2)
    )


def _require_suitable(encoding: Encoding) -> None:
    schema = encoding.schema
    check_options(schema, encoding.options, *label_traits(len(encoding.labels), schema.multi_label))


def _with_calibration(saved: Saved, encoding: Encoding, calibration: Calibration) -> Saved:
    """Return the model with this calibration.

    Its answers may have moved, so it no longer claims to be right on every training row.
    """
    record = saved.model.record
    if record.converged and (saved.model.is_binary or saved.model.multi_label):
        record = replace(record, converged=False, stop_reason="budget")
    model = replace(saved.model, calibration=calibration, record=record)
    return replace(saved, model=model, encoding=saved.encoding and encoding)
