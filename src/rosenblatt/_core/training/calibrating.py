"""Fitting probabilities, a threshold and a least confidence, to scores that were held out."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ..._base.errors import InputError
from ..._base.options import FeatureOptions, purpose_of
from ..._base.text import Notify, Option
from ..._runtime.calibration import NEVER, Calibration, Evidence, gaps_of
from ..models.base import Model
from ..models.matrices import slices
from ..models.voted import VotedModel

BINS = 128  # for each of the two outcomes, in the evidence that a model keeps
HALF_LIFE = 5000  # new rows, after which the older evidence counts half
TAIL, FARTHEST = 0.05, 3  # scores are kept within so many times the range of all but this share
CERTAINTY = 1.645  # standard errors. A target must be met at a one-sided confidence of 95%.
NEW_CLASS_ODDS = 7  # the log odds against a third class, when it first comes
KNOTS = np.linspace(0, 1, 11)
ROWS_FOR_A_CURVE, PRIOR_ROWS = 500, 40
SCORES_AT_ONCE = 2**21


@dataclass
class Scored:
    """Rows that a model scored before it had learnt them."""

    scores: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    def merge(self, *others: "Scored") -> Self:
        """These rows, followed by those of the others."""
        fields = [vars(scored).values() for scored in (self, *others)]
        return type(self)(*map(np.concatenate, zip(*fields, strict=True)))


class DecisionRequest(NamedTuple):
    """What the user asks of the decisions."""

    options: FeatureOptions
    positive: int  # of two classes, the one that matters
    notify: Notify
    # Its threshold stays if the wanted precision is out of reach. With none, that is refused.
    fallback: Calibration | None = None


def calibration_for(
    scored: Scored, wishes: DecisionRequest, earlier: Calibration | None = None
) -> Calibration:
    """Fit probabilities and decisions to held-out scores.

    The evidence of `earlier` still counts, but the more new rows there are, the less.
    """
    scores, weights = _without_outliers(scored), scored.weights
    is_binary = scores.shape[1] == 1
    # With two classes, the evidence is each score and whether the row is of the second class. With
    # more, it is each winner's lead and whether the winner is right.
    values = scores[:, 0] if is_binary else gaps_of(scores)
    outcomes = scored.targets == (1 if is_binary else scores.argmax(axis=1))
    evidence = Evidence(values, np.array([~outcomes, outcomes]) * weights)
    if earlier and (old := earlier.evidence):
        faded = old.counts * 0.5 ** (weights.sum() / HALF_LIFE)
        evidence = Evidence(np.append(values, old.values), np.hstack([evidence.counts, faded]))
    if is_binary:
        calibration = _fit_sigmoid(evidence)
    else:
        calibration = _fit_softmax(scores, scored.targets, weights)
        if earlier:
            calibration = _blended(calibration, earlier, weights.sum() / evidence.counts.sum())
    if earlier:
        calibration = replace(calibration, ranges=earlier.ranges)
    calibration = decided(replace(calibration, evidence=evidence), wishes, is_binary)
    return replace(calibration, evidence=None if wishes.options.max_size else _binned(evidence))


def _without_outliers(scored: Scored) -> np.ndarray:
    """The scores, with any that lie far beyond the others pulled in, so that no row rules a fit."""
    scores = scored.scores
    if scores.shape[1] > 1:
        spreads = np.ptp(scores, axis=1)
        most = FARTHEST * np.quantile(spreads, 1 - TAIL, method="lower")
        factors = np.divide(
            most, spreads, out=np.ones_like(spreads), where=spreads > (most or np.inf)
        )
        return scores if (factors == 1).all() else scores * factors[:, None]
    # A rare class lies in the tail of all the scores, so each class's own range is found.
    by_class = [scores[scored.targets == k, 0] for k in np.unique(scored.targets)]
    low = min(np.quantile(values, TAIL, method="higher") for values in by_class)
    high = max(np.quantile(values, 1 - TAIL, method="lower") for values in by_class)
    room = (FARTHEST - 1) / 2 * (high - low) if high > low else np.inf
    return np.clip(scores.astype(np.float64), low - room, high + room)


def _blended(new: Calibration, old: Calibration, share: float) -> Calibration:
    """A softmax and its curve between two others. The new one has this share of the evidence."""
    curve = None
    if new.curve or old.curve:
        curves = np.array([new.curve or KNOTS, old.curve or KNOTS])
        curve = tuple(([share, 1 - share] @ curves).tolist())
    return Calibration(new.slope**share * old.slope ** (1 - share), curve=curve)


def calibrated_with_classes(model: Model, classes: np.ndarray) -> Model:
    """A copy that also knows some new classes, and whose probabilities still hold.

    Two classes had one sigmoid. Its intercept moves into the weights, as a softmax has none.
    """
    calibration = model.calibration
    if not calibration or model.multi_label:
        return model.with_classes(classes)
    if len(model.classes) > 2:
        return replace(model.with_classes(classes), calibration=calibration)
    if not calibration.slope or isinstance(model, VotedModel):  # votes have no intercept to move
        return replace(model.with_classes(classes), calibration=Calibration(calibration.slope / 2))
    shift, unit = calibration.intercept / calibration.slope, model.weights.unit
    shifted = model.with_weights(replace(model.weights, b=model.weights.b + shift / unit))
    wider = shifted.with_classes(classes)
    slope = calibration.slope / 2  # the two classes now score s and −s
    wider.weights.b[~np.isin(classes, model.classes)] = -NEW_CLASS_ODDS / slope / unit
    evidence = calibration.evidence
    if evidence:
        values = evidence.values + shift
        evidence = Evidence(
            2 * np.abs(values), np.where(values >= 0, evidence.counts, evidence.counts[::-1])
        )
    wider.calibration = replace(calibration, slope=slope, intercept=0.0, evidence=evidence)
    return wider


def lower_bound(hits: np.ndarray, trials: np.ndarray | float) -> np.ndarray:
    """Wilson's lower confidence bound on the rate behind so many hits."""
    z, trials = CERTAINTY, np.maximum(trials, 1e-300)
    spread = z * np.sqrt(np.maximum(hits * (trials - hits) / trials, 0) + z**2 / 4)
    return (hits + z**2 / 2 - spread) / (trials + z**2)


def decided(calibration: Calibration, wishes: DecisionRequest, is_binary: bool) -> Calibration:
    """The calibration with the threshold, and the least confidence, that are wished for."""
    threshold, abstain = wishes.options.threshold, wishes.options.abstain
    evidence = calibration.evidence
    if evidence is None and (abstain or isinstance(threshold, str)):
        raise InputError("This model has kept no held-out scores. Use `calibrate`, on fresh rows.")
    if evidence and isinstance(threshold, str):
        chances = calibration.probabilities(evidence.values[:, None])[:, 1]
        try:
            threshold = _best_threshold(chances, evidence.counts, threshold, wishes)
        except InputError:
            if not wishes.fallback:
                raise
            threshold = wishes.fallback.threshold
    elif threshold is not None and wishes.options.positive is not None and wishes.positive == 0:
        threshold = 1 - float(threshold)
    calibration = replace(calibration, threshold=float(threshold or 0.5), least_confidence=None)
    if not (evidence and abstain):
        return calibration
    if is_binary:
        confidences = calibration.confidence(evidence.values[:, None])
        says_second = evidence.values >= calibration.least_positive
        wrong, right = np.where(says_second, evidence.counts, evidence.counts[::-1])
    else:
        confidences = calibration.slope * evidence.values
        wrong, right = evidence.counts
    return replace(
        calibration,
        least_confidence=_least_confidence(confidences, wrong, right, abstain, wishes.notify),
    )


def _from_the_top(values: np.ndarray, *counts: np.ndarray) -> list[np.ndarray]:
    """Cuts from high to low, each halfway between two values; and the counts above each."""
    different, codes = np.unique(values, return_inverse=True)
    thresholds = (different + np.append(different[0] - 1e-9, different[:-1])) / 2
    return [thresholds[::-1], *(np.bincount(codes, count)[::-1].cumsum() for count in counts)]


def _best_threshold(
    chances: np.ndarray, counts: np.ndarray, goal: str, wishes: DecisionRequest
) -> float:
    """The best threshold for the goal. Like `chances`, it is a probability of the second class."""
    # If the first class is the positive one, the values and the two rows of counts are reversed.
    sign = 1 if wishes.positive else -1
    threshold = best_threshold(sign * chances, counts[::sign], goal)
    return float(np.clip(sign * threshold, 1e-12, 1 - 1e-12))


def best_threshold(values: np.ndarray, counts: np.ndarray, goal: str) -> float:
    """The value from which to say "positive". `counts` has the negatives and positives at each."""
    name, amount = purpose_of(goal) or (goal, 0.0)
    thresholds, false_alarms, hits = _from_the_top(values, *counts)
    recall = hits / (hits[-1] or 1)
    precision = lower_bound(hits, hits + false_alarms)
    if name == "precision" and precision.max() < amount:
        raise InputError(
            f"{Option('threshold', goal)} is out of reach: the held-out rows can vouch for a "
            f"precision of {math.floor(100 * precision.max()) / 100:g} at most. Ask for less, or "
            "use more rows.",
            "threshold",
        )
    values_by_goal = {
        "f1": hits / (hits + false_alarms + hits[-1] + 1e-300),
        "balanced": recall - false_alarms / (false_alarms[-1] or 1),
        "cost": amount * hits - false_alarms,
        "precision": np.where(precision >= amount, recall, -1),
        # `argmax` takes the first threshold that reaches it, or else that finds every positive row.
        "recall": (lower_bound(hits, hits[-1]) >= amount) | (recall >= 1 - 1e-12),
    }
    return float(thresholds[values_by_goal[name].argmax()])


def _least_confidence(
    confidences: np.ndarray, wrong: np.ndarray, right: np.ndarray, wanted: float, notify: Notify
) -> float:
    """The lowest confidence from which the answers are right as often as `wanted`."""
    thresholds, wrong_above, right_above = _from_the_top(confidences, wrong, right)
    suffices = lower_bound(right_above, right_above + wrong_above) >= wanted
    if suffices.any():
        return -NEVER if suffices[-1] else float(thresholds[suffices][-1])
    notify(
        "Warning: the held-out rows cannot vouch that even its surest answers are right as often "
        f"as {wanted:g}, so the model is confident of none. Lower {Option('abstain')}, or use "
        "more rows."
    )
    return NEVER


def _binned(evidence: Evidence) -> Evidence:
    """The evidence, summed into few bins.

    Each outcome is spread over bins of its own, so that a rare one keeps its detail.
    """
    order = np.argsort(evidence.values, kind="stable")
    values, counts = evidence.values[order], evidence.counts[:, order]
    shares = counts.cumsum(axis=1) / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    bins = np.floor(shares * BINS).sum(axis=0).astype(int)
    totals = np.array([np.bincount(bins, count) for count in counts])
    sums = np.bincount(bins, values * counts.sum(axis=0))
    is_filled = totals.any(axis=0)
    return Evidence(sums[is_filled] / totals.sum(axis=0)[is_filled], totals[:, is_filled])


def _fit_sigmoid(evidence: Evidence) -> Calibration:
    """Platt's method: logistic regression, on targets that are kept a little off 0 and 1."""
    from scipy.optimize import minimize

    scores, counts = evidence
    negatives, positives = counts.sum(axis=1)
    shares = counts.sum(axis=0) / counts.sum()  # each score's share of all the weight
    soft_targets = np.array([1 / (negatives + 2), (positives + 1) / (positives + 2)])
    wanted = soft_targets @ counts / counts.sum()  # each score's target, times its share
    prior = math.log(wanted.sum() / (1 - wanted.sum()))
    mean = shares @ scores
    spread = math.sqrt(shares @ (scores - mean) ** 2) or 1.0
    inputs = np.array([(scores - mean) / spread, np.ones(len(scores))])

    def loss_and_gradient(theta: np.ndarray) -> tuple[float, np.ndarray]:
        z = theta @ inputs
        chances = np.exp(-np.logaddexp(0, -z))
        loss = shares @ np.logaddexp(0, z) - wanted @ z
        gradient = inputs @ (shares * chances - wanted)
        return loss, gradient

    slope, intercept = minimize(loss_and_gradient, [0.0, prior], jac=True, tol=1e-9).x.tolist()
    if slope <= 0:  # the scores say nothing, so every row gets the classes' shares
        return Calibration(0.0, prior)
    return Calibration(slope / spread, float(intercept - slope * mean / spread))


def _fit_softmax(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Calibration:
    """A softmax and, given enough rows, the curve that corrects its likeliest class.

    A flatter softmax leaves the curve less to take away, so a few slopes are tried.
    """
    some = slice(None, None, 1 + scores.size // SCORES_AT_ONCE)
    slope = _fit_temperature(scores[some].astype(np.float64), targets[some], weights[some])
    if len(targets) < ROWS_FOR_A_CURVE:
        return Calibration(slope)
    is_right = scores.argmax(axis=1) == targets
    blocks = slices(len(scores), SCORES_AT_ONCE // scores.shape[1])

    def with_curve(slope: float) -> Calibration:
        softmax = Calibration(slope).probabilities
        tops = np.concatenate([softmax(scores[block]).max(axis=1) for block in blocks])
        return Calibration(slope, curve=_fit_curve(tops, is_right, weights))

    def loss(calibration: Calibration) -> float:
        logs = calibration.log_probabilities(scores[some])
        return -weights[some] @ logs[np.arange(len(logs)), targets[some]]

    return min((with_curve(slope * factor) for factor in (1, 0.8)), key=loss)


def _fit_curve(tops: np.ndarray, is_right: np.ndarray, weights: np.ndarray) -> tuple[float, ...]:
    """Fit a rising line through `KNOTS` by least squares. Where rows are few, it changes little."""
    hats = np.maximum(1 - np.abs(tops[:, None] - KNOTS) / KNOTS[1], 0)[:, 1:]  # it starts at 0
    bends = np.diff(np.eye(len(KNOTS)), axis=0)[:, 1:]
    penalty = PRIOR_ROWS * (np.eye(len(KNOTS) - 1) / 4 + bends.T @ bends)
    weighted = hats.T * weights
    changes = np.linalg.solve(weighted @ hats + penalty, weighted @ (is_right - tops))
    heights = np.maximum.accumulate(KNOTS + np.append(0, changes))
    return tuple(np.clip(heights, 0, 1 - 1 / (len(tops) + 2)).tolist())


def _fit_temperature(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
    """The slope at which the softmax's loss is least.

    As in Platt's method one row's worth of doubt is added, or a perfect model's would be infinite.
    """
    from scipy.optimize import minimize_scalar

    doubt = 1 / (len(targets) + 2)
    unit = 1 / (scores.std() or 1.0)

    def loss(power: float) -> float:
        logs = Calibration(unit * 2**power).log_probabilities(scores)
        of_the_truth = logs[np.arange(len(targets)), targets]
        return -weights @ ((1 - doubt) * of_the_truth + doubt * logs.mean(axis=1))

    best = minimize_scalar(loss, bounds=(-12, 12), method="bounded", options={"xatol": 1e-3})
    return float(unit * 2**best.x)
