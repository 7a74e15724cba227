"""What a trace holds."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..._base.catalogue import ENGLISH, Language
from ..._base.lazy import Computed
from ..._core.models.kernel import Kernel
from ..._core.models.matrices import Matrix
from .table import TraceTable

if TYPE_CHECKING:
    from .exact import Exact

AlphaPlace = int | tuple[int, int]  # a row, or beyond two classes a hyperplane and a row


@dataclass(frozen=True, eq=False)
class Step:
    """One update, and the running weights after it. In an exact trace the numbers are fractions.

    Beyond two classes, `coef`, `intercept`, `alpha` and the pocket's have a row for each class.

    Attributes
    ----------
    number : int
        Which update this is, from 1. The start is step 0.
    index : int
        The row that was wrong, from 0.
    epoch : int
        The pass over the rows, from 1.
    score : number
        That row's score before the update; if joint, its class's lead over its best rival.
    change : number
        The multiple of x̂ that was added, which is η·y in the primal form.
    coef, intercept : ndarray and number
        w and b. `coef` is None for a kernel other than the linear one.
    alpha : ndarray or None
        The dual form's α, one for each row.
    loss : number
        −Σ y·s over all the rows with y·s ≤ 0.
    errors : int
        The rows that are predicted wrongly.
    remaining : int
        The rows that the rule would still correct, so that 0 means done.
    pocket_coef, pocket_intercept, pocket_errors
        Pocket's best weights so far, and their errors.
    plane, rival : int or None
        Beyond two classes, the place of the class that gained `change`·x̂, and if joint, of the
        class that lost it.
    rows : tuple of int, or None
        In the batch perceptron, all the rows of the step. `index`, `score` and `change` are then
        those of the first.

    Examples
    --------
    >>> from rosenblatt import Perceptron, datasets, trace
    >>> trace(Perceptron(shuffle=False), *datasets.textbook()).steps[0].coef
    array([3., 3.])
    """

    number: int
    index: int | None
    epoch: int
    score: Any
    change: Any
    coef: np.ndarray | None
    intercept: Any
    loss: Any
    errors: int
    pocket_coef: np.ndarray | None = None
    pocket_intercept: Any = None
    pocket_errors: int | None = None
    # The shape of α, and its entries that are not zero.
    _alphas: "tuple[tuple[int, ...], dict[AlphaPlace, Exact | float]] | None" = field(
        default=None, repr=False
    )
    remaining: int = 0
    plane: int | None = None
    rival: int | None = None
    rows: tuple[int, ...] | None = None

    @property
    def alpha(self) -> np.ndarray | None:
        if self._alphas is None:
            return None
        shape, values = self._alphas
        alpha = np.full(shape, self.loss * 0)  # zeros of the trace's kind of number
        for place, value in values.items():
            alpha[place] = value
        return alpha


# A long w is given as a function, which rebuilds it from a `WeightHistory` when it is read.
Step.coef = Computed("coef")  # type: ignore[assignment, misc]


class Visit(NamedTuple):
    """One row that was visited. Beyond two classes it has a score for each."""

    index: int  # type: ignore[assignment]
    epoch: int
    score: Any
    prediction: Any
    updated: bool
    step: int  # the updates so far, with its own


@dataclass(eq=False, repr=False)
class Trace(TraceTable):
    """A recorded run. It prints as a table, and has `to_markdown`, `to_latex` and `to_csv`.

    Attributes
    ----------
    start : Step
        The weights before the first update.
    steps : list of Step
        One for each update.
    visits : list or None
        If asked for, each row visited: its `index`, `epoch`, `score`, `prediction`, whether it
        `updated`, and the `step` that followed.
    X, y, classes
        The rows; their labels as ±1, or beyond two classes as places; and the classes.
    converged, stop_reason : bool and str
        As an estimator's. It may also stop at "order", "max_steps" or "cycle".
    truncated : bool
        Whether `max_steps` cut it short.
    cycle : int or None
        The number of updates after which the weights repeat.
    exact : bool
        Whether it was worked in fractions.
    gram : ndarray or None
        In the dual form, the kernel's value for each pair of rows, if those are at most 200.

    Examples
    --------
    >>> from rosenblatt import Perceptron, datasets, trace
    >>> len(trace(Perceptron(shuffle=False), *datasets.textbook()))
    7
    """

    start: Step
    steps: list[Step]
    X: Matrix
    y: np.ndarray
    classes: np.ndarray
    truncated: bool = False
    converged: bool = False
    stop_reason: str = "max_steps"
    _kernel: Kernel | None = None
    _cut: float = 0.0
    visits: list[Visit] | None = None
    cycle: int | None = None
    exact: bool = False
    _as_fractions: bool = False
    _is_smooth: bool = False  # its rule corrects every row a little, for ever
    _floats_because: str | None = None  # a message's key, if it was asked to be exact
    _near_row: int | None = None  # the first whose score was within rounding of its threshold
    _language: Language = ENGLISH
    _schedule: Any = None  # its `Schedule`, from which homework replays the order of the rows
    gram: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.steps)

    def decision_function(self, X: Any, step: Step) -> np.ndarray:
        """The scores of any points under the weights of one step, as floats."""
        if not hasattr(X, "shape"):
            X = np.asarray(X, float)
        b = np.float64(step.intercept)
        if step.coef is not None:
            return X @ step.coef.T.astype(float) + (b - self._cut)
        assert self._kernel is not None and step.alpha is not None
        signed = step.alpha.astype(float)
        if signed.ndim == 1:  # beyond two classes, α has its signs already
            signed = signed * self.y
        used = np.flatnonzero(np.atleast_2d(signed).any(axis=0))
        if not len(used):
            return np.zeros((X.shape[0], *b.shape)) + b
        precomputed = self._kernel.name == "precomputed"
        values = X[:, used] if precomputed else self._kernel.against(self.X[used])(X)
        return values @ signed[..., used].T + b
