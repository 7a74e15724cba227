"""Renaming and retiring a model's classes, with no training."""

import contextlib
import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.errors import InputError
from .._base.text import Notify, Option, listed, quoted
from .._core.models.base import Model
from .._core.models.linear import LinearModel, PocketModel
from .._core.models.matrices import dense
from .._core.models.weights import Weights
from .._runtime.calibration import Calibration, Evidence, LabelCalibration
from .._runtime.spelling import key_of, spelling_of
from .features.encoding import Encoding
from .saving.saved import Saved

# What each class is to be called. None retires it.
Changes = Mapping[Any, Any]


def relabelled(saved: Saved, changes: Changes, notify: Notify) -> Saved:
    """Return the model with its classes renamed or retired. The others keep their scores."""
    encoding, model = saved.table_encoding(), saved.model
    names = _new_names(encoding, changes)
    kept = [k for k, name in enumerate(names) if name is not None]
    unsorted = _typed([str(names[k]) for k in kept], model.classes)
    order = np.argsort(unsorted, kind="stable")
    sources = np.array(kept)[order]  # for each new class, the old one that it is
    labels = [str(names[k]) for k in sources]
    new_of = dict(zip(model.classes[sources].tolist(), unsorted[order].tolist(), strict=True))

    changed = replace(_with_planes(model, sources), classes=unsorted[order])
    changed.rare_classes = {
        new_of[old]: rows for old, rows in model.rare_classes.items() if old in new_of
    }
    if len(sources) < len(names):
        changed.record = replace(model.record, converged=False, stop_reason="budget", progress=None)
        if model.calibration and not model.multi_label:
            notify(
                "The probabilities, and any abstaining, now hold only for rows of the classes that "
                "are left. If rows of a retired class still come, use `calibrate` on fresh rows."
            )
    algorithm = saved.algorithm
    if isinstance(weights := algorithm.class_weight, dict):
        renamed = {new_of[old]: weight for old, weight in weights.items() if old in new_of}
        algorithm = algorithm.replace(class_weight=renamed or None)
    return replace(
        saved,
        algorithm=algorithm,
        model=changed,
        encoding=saved.encoding and _with_labels(encoding, labels, names, sources),
        fingerprint=None,
        class_rows=None if saved.class_rows is None else saved.class_rows[sources],
        provenance=replace(saved.provenance, parent=saved.lineage.parent),
    )


def _new_names(encoding: Encoding, changes: Changes) -> list[str | None]:
    """Each class's new name, or None. It refuses changes that leave no usable model."""
    names: list[str | None] = list(encoding.labels)
    for old, new in changes.items():
        if (k := encoding.find_class(spelling_of(old))) < 0:
            raise InputError(f"{quoted(old)} is not among {listed(encoding.labels, 30)}.")
        names[k] = name = None if new is None else spelling_of(new)
        separator = encoding.schema.label_sep
        if name is not None and (not name or (separator and separator in name)):
            raise InputError(f"{quoted(new)} cannot be the name of a class.")
    kept = [name for name in names if name is not None]
    if len(kept) < 2:
        raise InputError("A model must keep at least two classes.")
    first_with_key: dict[object, str] = {}
    for name in kept:
        if key_of(name) in first_with_key:
            raise InputError(
                f"Two classes would both be {quoted(name)}. To merge them, give their rows one "
                f"label, retire the other class, and train on with {Option('from_model')}."
            )
        first_with_key[key_of(name)] = name
    return names


def _typed(names: list[str], old: np.ndarray) -> np.ndarray:
    """The names as classes of the old type, if they all spell one, and else as strings."""
    if old.dtype.kind == "b" and {name.lower() for name in names} == {"true", "false"}:
        return np.char.lower(names) == "true"
    if old.dtype.kind in "iuf":
        with contextlib.suppress(ValueError, OverflowError):
            numbers = np.array(names).astype(float if old.dtype.kind == "f" else np.int64)
            pairs = zip(names, numbers.tolist(), strict=True)
            if all(name.lstrip("+") in (str(x), spelling_of(x)) for name, x in pairs):
                return numbers
    return np.array(names, object if old.dtype == object else str)


def _with_planes(model: Model, sources: np.ndarray) -> Model:
    """Return a copy whose k-th class scores as the class `sources[k]` did."""
    if np.array_equal(sources, np.arange(len(model.classes))):
        return copy.deepcopy(model)
    if not isinstance(model, LinearModel):
        raise InputError(
            "Only a linear model can retire classes, or take names that sort in another order. "
            "Change the labels in the data, and train again."
        )
    if isinstance(model, PocketModel):
        model = replace(model, path={}, n_errors=None)
    weights, calibration = model.weights, model.calibration
    if model.is_binary:  # the two classes change sides
        return replace(
            model,
            weights=weights.mapped(np.array([0]), np.array([-1.0])),
            zero_is_positive=not model.zero_is_positive,
            calibration=calibration and _turned_over(calibration),
        )
    chosen = weights.mapped(sources, np.ones(len(sources)))
    if isinstance(calibration, LabelCalibration):
        calibration = replace(calibration, threshold_offsets=calibration.threshold_offsets[sources])
    elif len(sources) == 2 and not model.multi_label:
        calibration = calibration and replace(calibration, evidence=None, curve=None)
        return replace(
            model, weights=_one_plane(chosen), zero_is_positive=False, calibration=calibration
        )
    return replace(model, weights=chosen, calibration=calibration)


def _turned_over(calibration: Calibration) -> Calibration:
    evidence = calibration.evidence
    return replace(
        calibration,
        intercept=-calibration.intercept,
        threshold=1 - calibration.threshold,
        evidence=evidence and Evidence(-evidence.values[::-1], evidence.counts[::-1, ::-1].copy()),
    )


def _one_plane(weights: Weights) -> Weights:
    """Return the weights of two classes as one plane: the second's less the first's."""
    arrays = weights.arrays() | dict(zip(("w", "w_sums"), weights.matrices(), strict=True))
    planes = {
        name: np.diff(dense(array), axis=0) for name, array in arrays.items() if array is not None
    }
    fields: Any = {name: value for name, value in vars(weights).items() if name != "pool"}
    return Weights(**(fields | planes))


def _with_labels(
    encoding: Encoding, labels: list[str], names: list[str | None], sources: np.ndarray
) -> Encoding:
    """Return the encoding with the new labels, and with options that still mean what they did."""
    options = encoding.options
    if (positive := encoding.positive_place()) is not None:
        has_changed_sides = sources[0] == 1
        if options.positive is not None or (has_changed_sides and options.threshold is not None):
            options = replace(options, positive=names[positive])
        if has_changed_sides:
            options = replace(options, increasing=options.decreasing, decreasing=options.increasing)
    rarer = encoding.positive and names[encoding.labels.index(encoding.positive)]
    return replace(encoding, labels=labels, options=options, positive=rarer)
