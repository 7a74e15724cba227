"""How much an averaged model's past counts when it goes on learning. Every route asks here.

A mean over a million rows is steady, but would take a million more to change. So a model that goes
on from training in epochs starts at its mean, which then counts as only `PAST_ROWS` rows. And while
it learns online, the past is cut short whenever the latest weights are plainly doing better.
"""

from .._core.compiled.epoch import MOST_LAG
from .._core.models.weights import Weights

PAST_ROWS = 500
FORGETTING = 8  # a mean that lags keeps one in so many of its rows
PATIENCE = 4  # more rows that it may then get wrong, before it is cut short again


def for_stream(weights: Weights) -> Weights:
    """The weights with which a model that was trained in epochs starts to learn online."""
    return weights.restarted(PAST_ROWS)


def for_epochs(weights: Weights, rows: int, epochs: int) -> Weights:
    """The weights with which a model starts new epochs. The past makes up for rows that are few."""
    return weights.restarted(max(0, PAST_ROWS - rows) * epochs)


def watches_lag(weights: Weights) -> bool:
    """Whether a stream is to watch this mean. One that fades forgets at the user's own rate."""
    return weights.w_sums is not None and not weights.fade


def lags(weights: Weights) -> bool:
    return weights.lag >= MOST_LAG


def caught_up(weights: Weights) -> Weights:
    """A copy of weights whose mean `lags`, in which the rows to come will count for more."""
    shorter = weights.shortened((weights.seen - weights.since) // FORGETTING + 1)
    shorter.lag = MOST_LAG - PATIENCE
    return shorter
