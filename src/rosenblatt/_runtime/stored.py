"""The one reader of a model file's description. It checks every value, and gives plain data.

The predictor makes its heads from that, and training makes its models. A mostly zero array is left
`Scattered`, so that one who only predicts never fills in what only training needs.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._base.errors import require_known
from .._base.state import Scattered, State, Tree
from .calibration import Calibration
from .encoding import RowEncoding
from .provenance import Provenance
from .sketch import Sketch
from .targets import count_planes

if TYPE_CHECKING:
    from .tagging.stored import StoredTagger

Array = np.ndarray | Scattered
FLOATS = "float32 float64"
FORMS = ("linear", "pocket", "dual", "voted", "sequence")
KERNELS = ("linear", "poly", "rbf", "precomputed")
STOP_REASONS = (
    *("converged", "tol", "early_stopping", "max_iter", "max_updates"),
    *("budget", "partial_fit", "assigned"),
)
MOST_GROWTH = 200  # in a fading mean, the latest row weighs at most e²⁰⁰
_AT_ONCE = 2**16  # scattered sums that are applied at a time, to keep the temporaries small


def mass_of(rows: int, fade: float) -> float:
    """The total weight of so many rows in a mean where each weighs e^fade times the last."""
    return math.expm1(fade * rows) / fade if fade else rows


class StoredWeights(NamedTuple):
    """The fields of `Weights`, which says what each means."""

    w: Array
    b: np.ndarray
    w_sums: Array | None
    b_sums: np.ndarray | None
    seed: int
    seen: int
    since: int
    epochs: int
    unit: float = 1.0
    received: Array | None = None
    signs: Array | None = None
    owed: float = 0.0
    norms: float = 0.0
    fade: float = 0.0
    lag: int = 0
    multi_label: bool = False
    sparse: bool = False  # whether `w` and its sums are to stay so

    @staticmethod
    def of_tagger(state: State, shape: tuple[int, int], planes: int) -> "StoredWeights":
        """Read what every model has, which is all that a tagger has."""
        is_averaged = state.has("w_sums") or state.has("b_sums")
        weights = StoredWeights(
            state.stored("w", f"{FLOATS} int16", *shape),
            state.array("b", "float64", planes),
            state.stored("w_sums", "float64 int32", *shape) if is_averaged else None,
            state.array("b_sums", "float64", planes) if is_averaged else None,
            state.count("seed"),
            state.count("seen"),
            state.count("since"),
            state.count("epochs"),
        )
        if weights.since > weights.seen:
            state.refuse("since", "among the rows seen")
        return weights

    @staticmethod
    def of(state: State, planes: int, width: int) -> "StoredWeights":
        def optional(key: str) -> Array | None:
            return state.stored(key, "float64", planes, width) if state.has(key) else None

        weights = StoredWeights.of_tagger(state, (planes, width), planes)._replace(
            unit=state.number("unit"),
            received=optional("received"),
            signs=optional("signs"),
            owed=state.number("owed"),
            norms=state.number("norms"),
            fade=state.number("fade"),
            lag=state.count("lag"),
            multi_label=state.get("multi_label", bool),
            sparse=bool(state.optional("sparse", bool)),
        )
        for key, array in (("w", weights.w), ("w_sums", weights.w_sums)):
            if array is not None and array.dtype.kind != "f":
                state.refuse(key, "an array of floats")
        if weights.sparse and (weights.w_sums is None or weights.received is not None):
            state.refuse("sparse", "for averaged weights")
        if weights.unit <= 0:
            state.refuse("unit", "positive")
        rows = weights.seen - weights.since
        if not 0 <= weights.fade < 1 or (weights.fade and rows > MOST_GROWTH // weights.fade):
            state.refuse("since", "within reach of the fading")
        return weights

    def mean(self) -> tuple[np.ndarray, np.ndarray]:
        """The w and b that predict: the last ones, or their mean if sums were kept."""
        precision = np.result_type(self.w.dtype, np.float32)
        if isinstance(self.w, Scattered):
            w = self.w.dense("F").astype(np.float64, "F", copy=False)
        else:
            w = np.asfortranarray(self.w).astype(np.float64, "F")  # a copy, as it is changed below
        b, sums = self.b, self.w_sums
        mass = mass_of(self.seen - self.since, self.fade)
        if sums is not None and self.b_sums is not None and mass:
            if isinstance(sums, Scattered):
                for start in range(0, len(sums.places), _AT_ONCE):
                    block = slice(start, start + _AT_ONCE)
                    w.flat[sums.places[block]] -= sums.values[block] / mass
            else:
                w -= sums / mass
            b = b - self.b_sums / mass
        return w.astype(precision, copy=False), b


class StoredRecord(NamedTuple):
    """The fields of `TrainingRecord`. `progress` has those of `Progress`, by name."""

    history: dict[str, np.ndarray]
    n_updates: int
    converged: bool
    stop_reason: str
    progress: Tree | None

    @staticmethod
    def of(state: State) -> "StoredRecord":
        return StoredRecord(
            _series(state.child("history"), ("updates", "loss")),
            state.count("n_updates"),
            state.get("converged", bool),
            state.choice("stop_reason", STOP_REASONS),
            _progress(state.child("progress")) if state.has("progress") else None,
        )


def _progress(state: State) -> Tree:
    active = state.array("active", "bool", None)
    return {
        "active": active,
        "best": state.array("best", "float64", len(active), finite=False),
        "stale": state.array("stale", "int64", len(active)),
        "last_updates": state.array("last_updates", "float64", len(active)),
        "tally": state.array("tally", "float64", 1, len(active), 3, finite=False),
        "batch": state.count("batch"),
    }


def _series(state: State, required: tuple[str, ...]) -> dict[str, np.ndarray]:
    """Read arrays of one length, by name: the `required` ones, and any others that it has."""
    length = len(state.array(required[0], "int32 int64", None))
    keys = dict.fromkeys([*required, *state.tree])
    return {key: state.array(key, "int32 int64 float64", length, finite=False) for key in keys}


class StoredCsr(NamedTuple):
    """Sparse rows, as CSR's three arrays."""

    values: np.ndarray
    columns: np.ndarray
    starts: np.ndarray
    shape: tuple[int, int]


StoredMatrix = np.ndarray | StoredCsr


def _matrix(state: State, key: str, rows: int | None, width: int) -> StoredMatrix:
    if not isinstance(state.tree.get(key), dict):
        return state.array(key, FLOATS, rows, width)
    sparse = state.child(key)
    starts = sparse.indices("indptr", 2**63, None if rows is None else rows + 1)
    values = sparse.array("data", FLOATS, None)
    if starts[0] or starts[-1] != len(values) or (np.diff(starts) < 0).any():
        sparse.refuse("indptr", "rising from 0 to the number of entries")
    columns = sparse.indices("indices", width, len(values))
    return StoredCsr(values, columns, starts, (len(starts) - 1, width))


class StoredKernel(NamedTuple):
    """A kernel, and the support vectors with their places among so many training rows."""

    name: str
    gamma: float
    degree: int
    coef0: float
    vectors: StoredMatrix
    support: np.ndarray
    n_rows: int

    @staticmethod
    def of(state: State, n_features: int) -> "StoredKernel":
        kernel = state.child("kernel")
        name, gamma, n_rows = (
            kernel.choice("name", KERNELS),
            kernel.number("gamma"),
            state.count("n_rows"),
        )
        if gamma < 0:
            kernel.refuse("gamma", "positive")
        is_precomputed = name == "precomputed"
        support = state.indices("support", n_features if is_precomputed else n_rows, None)
        vectors = _matrix(state, "vectors", len(support), 0 if is_precomputed else n_features)
        degree, coef0 = kernel.count("degree"), kernel.number("coef0")
        return StoredKernel(name, gamma, degree, coef0, vectors, support, n_rows)


class StoredUpdates(NamedTuple):
    """The fields of the voted perceptron's `Updates`."""

    times: np.ndarray
    steps: np.ndarray
    rows: np.ndarray
    vectors: StoredMatrix

    @staticmethod
    def of(state: State, n_features: int) -> "StoredUpdates":
        times = state.indices("times", 2**63, None)
        vectors = _matrix(state, "vectors", None, n_features)
        rows = state.indices("rows", vectors.shape[0], len(times))
        return StoredUpdates(times, state.array("steps", "float64", len(times)), rows, vectors)


class StoredVotes(NamedTuple):
    """What the voted perceptron keeps. `updates` and `born` are by hyperplane."""

    updates: list[list[StoredUpdates]]
    born: list[int]
    constant: float

    @staticmethod
    def of(state: State, count: int, n_features: int) -> "StoredVotes":
        planes = state.children("planes", count)
        return StoredVotes(
            [
                [StoredUpdates.of(run, n_features) for run in plane.children("runs")]
                for plane in planes
            ],
            [plane.count("born") for plane in planes],
            state.number("constant"),
        )


class StoredModel(NamedTuple):
    """A model of rows. The last five fields are each for some forms only."""

    form: str
    classes: np.ndarray
    n_features: int
    zero_is_positive: bool
    weights: StoredWeights
    record: StoredRecord
    indicator: str | None
    calibration: Calibration | None
    rare_classes: np.ndarray | None  # by class: its count as a rare class, or −1 if it is not one
    effects: tuple[Array, ...] | None  # the fields of `Effects`
    threshold: float
    n_errors: int | None
    path: dict[str, np.ndarray]
    kernel: StoredKernel | None
    votes: StoredVotes | None

    @staticmethod
    def of(state: State, form: str) -> "StoredModel":
        classes, n_features = classes_in(state), state.count("n_features")
        planes = count_planes(len(classes), state.child("weights").get("multi_label", bool))
        kernel = StoredKernel.of(state, n_features) if form == "dual" else None
        width = len(kernel.support) if kernel else n_features
        has_path = form == "pocket" and state.get("path", dict)
        path_keys = "draw", "errors", "record", "plane"
        calibration = state.child("calibration") if state.has("calibration") else None
        return StoredModel(
            form,
            classes,
            n_features,
            state.get("zero_is_positive", bool),
            StoredWeights.of(state.child("weights"), planes, width),
            StoredRecord.of(state.child("record")),
            state.choice("indicator", ("dense", "sparse")) if state.has("indicator") else None,
            Calibration.restore(calibration, planes) if calibration else None,
            state.array("strays", "int64", len(classes)) if state.has("strays") else None,
            _effects(state.child("effects"), n_features) if state.has("effects") else None,
            state.number("cut") if form == "linear" else 0.0,
            state.count("n_errors") if state.has("n_errors") else None,
            _series(state.child("path"), path_keys) if has_path else {},
            kernel,
            StoredVotes.of(state, planes, n_features) if form == "voted" else None,
        )


def _effects(state: State, n_features: int) -> tuple[Array, ...]:
    by_feature = (state.stored(key, "float32", n_features) for key in ("means", "spreads"))
    return state.stored("columns", "float32", None), *by_feature


def classes_in(state: State) -> np.ndarray:
    """The sorted labels. Numbers are stored as an array, and other labels as a list."""
    classes = state.tree.get("classes")
    if isinstance(classes, Scattered):
        classes = classes.dense()
    elif not isinstance(classes, np.ndarray):
        stored = state.child("classes")
        values = stored.get("values", list)
        dtype = stored.choice("dtype", "UO")  # NumPy's codes for strings and for objects
        allowed_types = {str} if dtype == "U" else {str, int, float, bool}
        if not set(map(type, values)) <= allowed_types:
            stored.refuse("values", "a list of labels")
        classes = np.array(values, str if dtype == "U" else object)
    if classes.ndim != 1 or not len(classes) or not (classes[:-1] < classes[1:]).all():
        state.refuse("classes", "a sorted list of labels")
    return classes


class Stored(NamedTuple):
    """All of a model file. Only training can check the algorithm's name and its settings."""

    algorithm: str
    settings: Tree
    model: "StoredModel | StoredTagger"
    provenance: Provenance
    encoding: RowEncoding | None = None
    feature_names: list[str] | None = None
    fingerprint: str | None = None
    sketch: Sketch | None = None
    class_rows: np.ndarray | None = None
    checksum: str | None = None  # of the file

    @staticmethod
    def of(state: State) -> "Stored":
        algorithm, settings = state.get("algorithm", str), state.child("settings").plain()
        form = state.child("model").get("form", str)
        require_known([form], FORMS, "form of model")
        if form == "sequence":
            from .tagging.stored import StoredTagger

            tagger = StoredTagger.of(state.child("model"))
            return Stored(algorithm, settings, tagger, Provenance.restore(state))
        model = StoredModel.of(state.child("model"), form)
        width, encoding = model.n_features, None
        if state.has("encoding"):
            encoding = RowEncoding.restore(state.child("encoding"), len(model.classes), width)
        names = state.strings("feature_names", width) if state.has("feature_names") else None
        return Stored(
            algorithm,
            settings,
            model,
            Provenance.restore(state),
            encoding,
            names,
            state.optional("fingerprint", str),
            Sketch.restore(state.child("sketch")) if state.has("sketch") else None,
            state.indices("class_rows", 2**63, len(model.classes))
            if state.has("class_rows")
            else None,
        )
