"""Fitting probabilities, a threshold and a cut for abstaining, to scores that were held out."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ..._base.errors import InputError
from ..._base.options import FeatureOptions, purpose_of
from ..._base.text import Notify, Option
from ..._runtime.calibration import NEVER, Calibration, Evidence, gaps_of

BINS = 128  # for each of the two outcomes, in the evidence that a model keeps
HALF_LIFE = 5000  # new rows, after which the older evidence counts half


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


def calibration_for(
    scored: Scored, wishes: DecisionRequest, earlier: Calibration | None = None
) -> Calibration:
    """Fit probabilities and decisions to held-out scores.

    The evidence of `earlier` still counts, but the more new rows there are, the less.
    """
    scores, weights = scored.scores.astype(np.float64), scored.weights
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
        slope = _fit_temperature(scores, scored.targets, weights)
        if earlier:  # take the geometric mean, weighted by each one's share of the evidence
            new_share = weights.sum() / evidence.counts.sum()
            slope = slope**new_share * earlier.slope ** (1 - new_share)
        calibration = Calibration(slope)
    calibration = decided(replace(calibration, evidence=evidence), wishes, is_binary)
    return replace(calibration, evidence=None if wishes.options.max_size else _binned(evidence))


def decided(calibration: Calibration, wishes: DecisionRequest, is_binary: bool) -> Calibration:
    """The calibration with the threshold, and the cut for abstaining, that are wished for."""
    threshold, abstain = wishes.options.threshold, wishes.options.abstain
    evidence = calibration.evidence
    if evidence is None and (abstain or isinstance(threshold, str)):
        raise InputError("This model has kept no held-out scores. Use `calibrate`, on fresh rows.")
    if evidence and isinstance(threshold, str):
        chances = calibration.probabilities(evidence.values[:, None])[:, 1]
        threshold = _best_threshold(chances, evidence.counts, threshold, wishes)
    elif threshold is not None and wishes.options.positive is not None and wishes.positive == 0:
        threshold = 1 - float(threshold)
    calibration = replace(calibration, threshold=float(threshold or 0.5), cut=None)
    if not (evidence and abstain):
        return calibration
    if is_binary:
        confidences = calibration.confidence(evidence.values[:, None])
        says_second = evidence.values >= calibration.least_positive
        wrong, right = np.where(says_second, evidence.counts, evidence.counts[::-1])
    else:
        confidences = calibration.slope * evidence.values
        wrong, right = evidence.counts
    return replace(calibration, cut=_lowest_cut(confidences, wrong, right, abstain, wishes.notify))


def _from_the_top(values: np.ndarray, *counts: np.ndarray) -> list[np.ndarray]:
    """Cuts from high to low, each halfway between two values; and the counts above each."""
    different, codes = np.unique(values, return_inverse=True)
    cuts = (different + np.append(different[0] - 1e-9, different[:-1])) / 2
    return [cuts[::-1], *(np.bincount(codes, count)[::-1].cumsum() for count in counts)]


def _best_threshold(
    chances: np.ndarray, counts: np.ndarray, goal: str, wishes: DecisionRequest
) -> float:
    """The best threshold for the goal. Like `chances`, it is a probability of the second class."""
    # If the first class is the positive one, the values and the two rows of counts are reversed.
    sign = 1 if wishes.positive else -1
    cut = best_cut(sign * chances, counts[::sign], goal, wishes.notify)
    return float(np.clip(sign * cut, 1e-12, 1 - 1e-12))


def best_cut(values: np.ndarray, counts: np.ndarray, goal: str, notify: Notify) -> float:
    """The value from which to say "positive". `counts` has the negatives and positives at each."""
    name, amount = purpose_of(goal) or (goal, 0.0)
    cuts, false_alarms, hits = _from_the_top(values, *counts)
    recall = hits / (hits[-1] or 1)
    precision = hits / np.maximum(hits + false_alarms, 1e-300)
    if name == "precision" and precision.max() < amount:
        notify(
            f"Warning: no threshold gives a precision of {amount:g} on held-out rows. The best is "
            f"{precision.max():.3f}, and that is taken."
        )
        amount = precision.max()
    merits = {
        "f1": hits / (hits + false_alarms + hits[-1] + 1e-300),
        "balanced": recall - false_alarms / (false_alarms[-1] or 1),
        "cost": amount * hits - false_alarms,
        "precision": np.where(precision >= amount, recall, -1),
        "recall": recall >= amount - 1e-12,  # `argmax` takes the first cut that reaches it
    }
    return float(cuts[merits[name].argmax()])


def _lowest_cut(
    confidences: np.ndarray, wrong: np.ndarray, right: np.ndarray, wanted: float, notify: Notify
) -> float:
    """The lowest confidence from which the answers are right as often as `wanted`."""
    cuts, wrong_above, right_above = _from_the_top(confidences, wrong, right)
    suffices = (right_above >= wanted * (right_above + wrong_above)) & (right_above > 0)
    if suffices.any():
        return -NEVER if suffices[-1] else float(cuts[suffices][-1])
    notify(
        f"Warning: even its surest held-out answers are right less often than {wanted:g}, so the "
        f"model is confident of none. Lower {Option('abstain')}."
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
