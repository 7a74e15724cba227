"""Record a run, update by update."""

import contextlib
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ..._base.catalogue import ENGLISH, Language
from ..._base.errors import InputError
from ..._base.text import Option, listed, quoted
from ..._core.algorithms.base import Algorithm
from ..._core.models.base import Model
from ..._core.models.batch import Batch
from ..._core.models.kernel import KernelModel
from ..._core.models.matrices import dense, require_finite
from ..._core.training.fitting import new_model
from ..._core.training.start import Start, seed_of
from .batch_run import BatchRun
from .compiled_run import CompiledRun
from .exact import exactly
from .python_run import ExactInputs, PythonRun
from .recorder import Recorder, Stop
from .results import Trace
from .schedule import RoundingWatch, Schedule
from .table import LONGEST

EXACT_VALUES = 200_000  # the most in X, or in a Gram matrix, for an exact trace
GRAM_ROWS = 200  # the most for which a trace keeps the Gram matrix


class TraceRequest(NamedTuple):
    """How a run is to be recorded."""

    order: np.ndarray | None = None
    max_steps: int = 1000
    start: Start = (None, None)
    visits: bool = False
    exact: Callable[[], Any] | None = None  # if it is to be exact, this gives X as it was meant
    as_fractions: bool = False
    language: Language = ENGLISH
    repeats: bool = False  # whether the order is taken again and again
    classes: Sequence[Any] | None = None  # all of them, in the order of the weights' rows
    positive: Any = None  # the label that is +1


def with_other_classes(classes: np.ndarray, batch: Batch, w: Any) -> tuple[np.ndarray, Batch]:
    """The classes with those that the rows lack, and the batch with its targets to match.

    If the starting weights `w` have a row for each of more classes, those are 0, 1, 2, ….
    A single class is the positive one, unless it is −1, 0 or False.
    """
    labels = classes.tolist()
    if np.ndim(w) == 2 and len(w) > max(2, len(labels)) and set(labels) <= set(range(len(w))):
        all_classes = np.arange(len(w))
    elif len(labels) > 1:
        return classes, batch
    elif labels[0] in (-1, 0, 1):
        is_signed = labels[0] != 0 and classes.dtype.kind in "if"
        all_classes = np.array([-1 if is_signed else 0, 1], classes.dtype)
    else:
        all_classes = np.array([_name_for_the_rest(labels[0]), labels[0]], object)
    places = np.array([all_classes.tolist().index(label) for label in labels], np.int32)
    return all_classes, batch._replace(targets=places[batch.row_classes])


def _name_for_the_rest(positive: Any) -> str:
    return "rest" if positive == "other" else "other"


def with_named_classes(
    present: np.ndarray, batch: Batch, request: TraceRequest
) -> tuple[np.ndarray, Batch]:
    """The classes that the request names. With a positive one, all the others are negative."""
    labels = present.tolist()
    named = labels if request.classes is None else list(request.classes)
    if request.classes is not None and (len(named) < 2 or len(set(named)) < len(named)):
        raise InputError(f"{Option('classes')} must list two or more different labels.", "classes")
    if strangers := [label for label in labels if label not in named]:
        raise InputError(
            f"{Option('classes')} lacks {listed(strangers)}, which the rows have.", "classes"
        )
    places = [named.index(label) for label in labels]
    if (positive := request.positive) is not None:
        if positive not in named and len(named) > 1:
            raise InputError(
                f"{Option('positive')}: {quoted(positive)} is not among {listed(named)}.",
                "positive",
            )
        others = [label for label in named if label != positive]
        negative = others[0] if len(others) == 1 else _name_for_the_rest(positive)
        named = [negative, positive]
        places = [label == positive for label in labels]
    has_mixed_types = len(set(map(type, named))) > 1
    classes = np.array(named, object if has_mixed_types else None)
    return classes, batch._replace(targets=np.array(places, np.int32)[batch.row_classes])


def record(algorithm: Algorithm, classes: np.ndarray, batch: Batch, request: TraceRequest) -> Trace:
    """Train on the batch and return the trace. If it cannot be exact, it is in floats."""
    require_finite(batch.X)
    if request.order is not None and algorithm.validation_share:
        raise InputError(
            f"A given order leaves no rows aside: drop {Option('early_stopping', True)}."
        )
    if request.repeats and request.order is None:
        raise InputError(
            f"{Option('repeat', True)} needs an {Option('order')} to repeat.", "repeat"
        )
    if algorithm.is_batch and (request.visits or request.order is not None):
        raise InputError(
            f"A batch step takes all the rows at once: drop {Option('order')} and "
            f"{Option('visits')}."
        )
    if request.classes is None and request.positive is None:
        classes, batch = with_other_classes(classes, batch, request.start[0])
    else:
        classes, batch = with_named_classes(classes, batch, request)
    shuffle = True if algorithm.shuffle == "blocks" else algorithm.shuffle
    algorithm = algorithm.replace(random_state=seed_of(algorithm.random_state), shuffle=shuffle)
    reason = _obstacle(algorithm, batch) if request.exact else algorithm.irrational
    trace = None
    with contextlib.suppress(Stop):  # raised here if even the start is too long for fractions
        trace = _run(
            algorithm, classes, batch, request, is_exact=bool(request.exact) and not reason
        )
    if trace is None or trace.stop_reason == "too_long":  # the fractions outgrew their limit
        reason = "too_long"
        trace = _run(algorithm, classes, batch, request, is_exact=False)
    if request.exact and reason:
        trace._floats_because = reason
    if reason:
        trace._near_row = None  # its advice would be of no use
    return trace


def _obstacle(algorithm: Algorithm, batch: Batch) -> str | None:
    """The key of the message that says why this run cannot be exact, or None if it can."""
    if algorithm.irrational:
        return algorithm.irrational
    if algorithm.validation_share:
        return "early_stopping"
    rows, width = batch.X.shape
    if getattr(algorithm, "kernel", "linear") != "linear":
        width = max(width, rows)  # that of the Gram matrix
    return "too_large" if rows * width > EXACT_VALUES else None


def _new_run(
    schedule: Schedule, model: Model, batch: Batch, request: TraceRequest, is_exact: bool
) -> CompiledRun | PythonRun:
    """A compiled run if that can do what is asked, and else one in plain Python."""
    algorithm = schedule.algorithm
    is_many = len(model.classes) > 2
    if not (is_exact or request.visits or request.repeats or algorithm.is_batch or is_many):
        return CompiledRun(algorithm, model, batch, request.order)
    exact = None
    if is_exact:
        assert request.exact is not None
        w, b = (None if values is None else exactly(values) for values in request.start)
        exact = ExactInputs(exactly(dense(request.exact())), w, b)
    kind = BatchRun if algorithm.is_batch else PythonRun
    run = kind(schedule, model, batch, exact)
    if request.visits:
        run.visits = []
    return run


def _run(
    algorithm: Algorithm, classes: np.ndarray, batch: Batch, request: TraceRequest, is_exact: bool
) -> Trace:
    """Record one run, in fractions or in floats."""
    model = new_model(algorithm, classes, batch.X, request.start)
    schedule = Schedule(algorithm, len(batch.targets), request.order, request.repeats)
    run = _new_run(schedule, model, batch, request, is_exact)
    recorder = Recorder(
        algorithm, model, batch.row_classes, run.state(), request.max_steps, schedule.period
    )
    watch = None
    if not (is_exact or algorithm.validation_share):
        watch = RoundingWatch(schedule, model, batch)
        recorder.on_state_end = watch.look
    try:
        ending = run.run(recorder)
    except Stop as stop:
        converged, stop_reason = False, stop.args[0]
    else:
        converged, stop_reason = ending.converged, ending.stop_reason
        if stop_reason != "max_updates":
            # A run in a given order ends with that order, unless it was repeated until solved.
            is_solved = request.repeats and converged and not recorder.steps[-1].remaining
            if request.order is not None and not is_solved:
                converged, stop_reason = False, "order"
            if watch:  # it has yet to see the visits after the last update
                watch.look(recorder.state, watch.time + 2 * len(batch.targets))
    return Trace(
        start=recorder.steps[0],
        steps=recorder.steps[1:],
        X=batch.X,
        y=2.0 * batch.row_classes - 1 if len(classes) == 2 else batch.row_classes,
        classes=classes,
        truncated=stop_reason == "max_steps",
        converged=converged,
        stop_reason=stop_reason,
        visits=run.visits if isinstance(run, PythonRun) else None,
        cycle=recorder.cycle,
        exact=is_exact,
        _kernel=model.kernel if isinstance(model, KernelModel) else None,
        _cut=algorithm.threshold,
        _as_fractions=request.as_fractions,
        _is_smooth=getattr(algorithm, "is_smooth", False),
        _near_row=watch.row if watch else None,
        _language=request.language,
        _schedule=schedule,
        gram=_gram_of(model, batch, request.exact if is_exact else None),
    )


def _gram_of(model: Model, batch: Batch, exact: Callable[[], Any] | None) -> np.ndarray | None:
    """The dual form's Gram matrix. A small one of the linear kernel is exact, if the run is."""
    if not isinstance(model, KernelModel) or len(batch.targets) > GRAM_ROWS:
        return None
    if model.kernel.name == "precomputed":
        return dense(batch.X)
    if exact and model.kernel.name == "linear" and len(batch.targets) <= LONGEST:
        rows = exactly(dense(exact()))
        return np.frompyfunc(Fraction, 1, 1)(rows @ rows.T)
    return np.asarray(model.kernel.against(batch.X)(batch.X))
