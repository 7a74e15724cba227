"""Choosing the weights that a number of bytes can hold. Tables and taggers share this."""

import json
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._base.errors import InputError
from ..._base.text import Option
from ..._core.models.matrices import csc, csr, is_sparse
from ..saving.model_file import size_of
from ..saving.saved import Saved

WEIGHT_BYTES = 2  # one for its value, and one for its place
RESERVE = 150  # bytes, for what a model gains afterwards, such as its calibration
ROUNDING_ERROR = 0.1  # the most that rounding may add to the scores, as a share of their spread
HELD_OUT = 0.2  # the share of the rows on which the cost of pruning is measured
FILLED = 0.98  # the share of a budget from which no more is tried


class FeatureCosts(NamedTuple):
    """By feature: its mean square and its variance in training, and what its name takes to save."""

    mean_squares: np.ndarray
    variances: np.ndarray
    name_bytes: np.ndarray


class WeightRanking:
    """A model's weights, of shape (scores, features), ranked by what they are worth.

    A weight's importance is its square times its feature's root mean square. That favours common
    features less than the weight's effect on the scores would. Each byte has a price. A weight
    stays if its importance pays for its bytes, and a feature stays if its weights together also
    pay for its name.
    """

    def __init__(self, w: np.ndarray, features: FeatureCosts) -> None:
        self.w, self.features = w, features
        entries = csr(w).tocoo()
        entries.eliminate_zeros()
        self.planes, self.places = entries.row, entries.col
        self.values = entries.data.astype(np.float64)
        self.importances = self.values**2 * np.sqrt(features.mean_squares[self.places])

    def _kept_at(self, price: float) -> tuple[np.ndarray, float]:
        """Return which weights stay at this price of a byte, and about how many bytes they take."""
        profits = np.maximum(self.importances - price * WEIGHT_BYTES, 0)
        name_bytes = self.features.name_bytes
        feature_stays = np.bincount(self.places, profits, len(name_bytes)) > price * name_bytes
        kept = (profits > 0) & feature_stays[self.places]
        return kept, WEIGHT_BYTES * kept.sum() + name_bytes[feature_stays].sum()

    def pruned(self, budget: float) -> np.ndarray:
        """Return the weights that take about `budget` bytes, rounded, with zeros for the others."""
        # Bisect, on a logarithmic scale, for the lowest price that keeps within the budget.
        dear = float(self.importances.max(initial=0))
        cheap = dear * 1e-30
        for _ in range(20):
            price = math.sqrt(cheap) * math.sqrt(dear)
            if self._kept_at(price)[1] > budget:
                cheap = price
            else:
                dear = price
        kept, _size = self._kept_at(dear)
        if len(kept):
            kept[self.importances.argmax()] = True  # so that there is a model at all
        w = csc((self._rounded(kept), (self.planes[kept], self.places[kept])), self.w.shape)
        w.eliminate_zeros()
        return w if is_sparse(self.w) else w.toarray().astype(self.w.dtype)

    def _rounded(self, kept: np.ndarray) -> np.ndarray:
        """Round the kept weights to whole multiples of a power of two.

        It uses the fewest bits that keep the scores, and does not round if 16 are too few.
        """
        values, places = self.values[kept], self.places[kept]
        if not len(values):
            return values
        spread = values**2 @ self.features.variances[places]
        for bits in (8, 16):
            largest_multiple = 2 ** (bits - 1) - 1
            step = 2.0 ** math.ceil(math.log2(np.abs(values).max() / largest_multiple))
            rounded = np.round(values / step) * step
            error = (rounded - values) ** 2 @ self.features.mean_squares[places]
            if error <= ROUNDING_ERROR**2 * spread:
                return rounded
        return values


def _reserve_for(saved: Saved) -> int:
    """Return the bytes to leave free. With several labels, each needs room for its threshold."""
    if not (encoding := saved.encoding):
        return RESERVE
    if encoding.schema.multi_label:
        return 2 * RESERVE + 8 * len(saved.model.classes)
    curve = 0 if saved.model.is_binary else 200
    columns = encoding.schema.columns("numeric") if encoding.options.abstain else []
    ranges = 200 * bool(columns) + sum(52 + len(json.dumps(name)) for name in columns)
    return RESERVE + curve + ranges


def fits(saved: Saved, max_size: int) -> bool:
    return size_of(saved) + _reserve_for(saved) <= max_size


def largest_within(max_size: int, model_for: Callable[[float], Saved]) -> Saved:
    """Search for the largest model whose file fits in `max_size` bytes.

    `model_for` takes an estimate of the bytes, which the files' real sizes then correct.
    """
    best = model_for(0)
    least = size_of(best)
    room = max_size - _reserve_for(best) - least
    if room < 0:
        enough = least + _reserve_for(best) + 30  # the setting's own digits are in the file too
        raise InputError(
            f"This model cannot fit in {max_size:,} bytes. The smallest that can be met is "
            f"{Option('max_size', enough)}. Fewer columns, bins, conjunctions or epochs would "
            "lower that."
        )
    # The first tries go by proportion. One that would leave the bracket halves it instead.
    low, high = 0.0, 8.0 * room
    budget = float(room)
    best_used = 0
    for attempt in range(14):
        candidate = model_for(budget)
        used = size_of(candidate) - least
        if best_used < used <= room:
            best, best_used = candidate, used
        if used <= room:
            low = budget
        else:
            high = budget
        if best_used >= FILLED * room or high - low < (1 - FILLED) * high:
            break
        budget *= (1 + FILLED) / 2 * room / max(used, 1)
        if attempt > 1 or not low < budget < high:
            budget = (low + high) / 2
    return best
