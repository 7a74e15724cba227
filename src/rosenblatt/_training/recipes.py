"""What a set of settings means: the starting weights, the rule and the class weights."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._kernels import rules
from .._models.weights import Weights
from .._settings import POSITIVE, ErrorCorrectionSettings, PocketSettings, Settings

# margin="auto" is this share of η times the mean ‖x̂‖² (docs/algorithms.md has the measurements).
AUTO_MARGIN = 0.5
ACTIVATIONS = {
    "threshold": rules.THRESHOLD,
    "tanh": rules.TANH,
    "sigmoid": rules.SIGMOID,
    "relu": rules.RELU,
}

Start = tuple[np.ndarray | None, np.ndarray | None]  # given w and b
RuleMaker = Callable[[int], Any]  # the rule for the next so many rows


def is_smooth(settings: Settings) -> bool:
    return getattr(settings, "activation", "threshold") != "threshold"


def is_averaged(settings: Settings) -> bool:
    return getattr(settings, "average", settings._algorithm == "averaged")


def is_scheduled(settings: Settings) -> bool:
    schedule = getattr(settings, "learning_rate", "constant")
    return not (isinstance(schedule, str) and schedule == "constant")


def has_budget(settings: Settings) -> bool:
    """Whether the algorithm is meant to use up its epochs, and not to stop at a clean pass."""
    return is_averaged(settings) or is_smooth(settings) or settings._algorithm == "voted"


def eta_of(settings: Settings) -> float:
    if settings.eta0 == "auto":
        return 0.01 if is_smooth(settings) else 1.0
    return float(settings.eta0)


def cut_of(settings: Settings) -> float:
    return 0.5 if getattr(settings, "activation", None) == "relu" else 0.0


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, int | np.integer):
        return int(random_state) % 2**63
    return int.from_bytes((random_state or np.random).bytes(4))


def first_weights(
    settings: Settings, n_classes: int, width: int, dtype: Any, start: Start = (None, None)
) -> Weights:
    planes, seed = n_classes if n_classes > 2 else 1, seed_of(settings.random_state)
    if isinstance(settings, ErrorCorrectionSettings | PocketSettings):
        dtype = np.float64
    w, b = np.zeros((planes, width), dtype), np.zeros(planes)
    random = getattr(settings, "init", "zeros") == "random"
    if random:
        generator = np.random.default_rng(seed)
        w[:] = generator.normal(0, 0.01, w.shape)
        b[:] = generator.normal(0, 0.01, planes) * settings.fit_intercept
    for name, given, place in zip(("coef_init", "intercept_init"), start, (w, b), strict=True):
        if given is None:
            continue
        if np.shape(given) not in (place.shape, place.shape[1:] if planes == 1 else None):
            raise ValueError(f"{name} must have shape {place.shape}, not {np.shape(given)}.")
        place[:] = given
        if not np.isfinite(place).all():
            raise ValueError(f"{name} contains NaN or infinity.")
    eta_only_scales = not (
        random
        or any(given is not None and np.any(given) for given in start)
        or getattr(settings, "margin", 0) not in (0, "auto")
        or getattr(settings, "penalty", None)
        or is_smooth(settings)
        or is_scheduled(settings)
    )
    weights = Weights(w, b - cut_of(settings), seed, eta_of(settings) if eta_only_scales else 1.0)
    if is_averaged(settings):
        weights.w_sums, weights.b_sums = np.zeros(w.shape), np.zeros(planes)
    return weights


def class_costs(settings: Settings, classes: np.ndarray, counts: np.ndarray | None) -> np.ndarray:
    """Each class's weight. `counts` is None when more classes may come."""
    class_weight = getattr(settings, "class_weight", None)
    if class_weight is None:
        return np.ones(len(classes))
    if class_weight == "balanced":
        if counts is None:
            raise ValueError(
                "class_weight='balanced' is not supported for partial_fit, which never sees all "
                "the rows. Pass a dict from sklearn.utils.compute_class_weight."
            )
        return counts.sum() / (len(classes) * np.maximum(counts, 1))
    labels = classes.tolist()
    strangers = [label for label in class_weight if label not in labels]
    if counts is not None and strangers and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight names {strangers}, but the classes are {labels}.")
    return np.array([float(class_weight.get(label, 1)) for label in labels])


def rule_maker(settings: Any, weights: Weights, n_rows: int | None) -> RuleMaker:
    """`n_rows` is the length of an epoch, or None in online use."""
    eta = eta_of(settings) / weights.unit
    rule: Any
    if isinstance(settings, PocketSettings):
        rule = rules.WrongSign(eta)
    elif isinstance(settings, ErrorCorrectionSettings):
        if settings.rule != "absolute":
            return _haykin(settings, weights, n_rows)
        rule = rules.AbsoluteCorrection(2.0**-44)
    elif settings.margin == "auto":
        return lambda count: rules.RelativeMargin(eta, AUTO_MARGIN, np.array((weights.norms, 0.0)))
    else:
        rule = rules.Primal(eta, float(settings.margin) / weights.unit)
    return lambda count: rule


def _haykin(settings: ErrorCorrectionSettings, weights: Weights, n_rows: int | None) -> RuleMaker:
    schedule, eta = settings.learning_rate, eta_of(settings)
    annealed = isinstance(schedule, str) and schedule == "annealed"
    length = settings.anneal_steps or settings.max_iter * (n_rows or 0)
    if annealed and not length:
        raise ValueError("To anneal in partial_fit, say over how many rows with anneal_steps.")
    listed = np.array([eta] if isinstance(schedule, str) or callable(schedule) else schedule, float)
    divisor = weights.unit * (2 if settings.rule == "fixed" else 1)

    def make(count: int) -> rules.ErrorCorrection:
        n = weights.seen
        if annealed:
            rates = np.interp(np.arange(n, n + count), [0, length - 1], [eta, settings.eta_end])
        elif callable(schedule):
            rates = np.array([_positive(schedule, step) for step in range(n + 1, n + count + 1)])
        else:
            rates = listed[min(n, len(listed) - 1) : n + count]
        activation, normalized = ACTIVATIONS[settings.activation], settings.rule == "normalized"
        return rules.ErrorCorrection(rates / divisor, n, activation, normalized)

    return make


def _positive(schedule: Callable[[int], float], step: int) -> float:
    if not POSITIVE.holds(eta := schedule(step)):
        raise ValueError(f"learning_rate({step}) gave {eta!r}; a rate must be a positive number.")
    return float(eta)
