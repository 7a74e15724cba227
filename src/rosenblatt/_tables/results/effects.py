"""Which columns and features move a linear model's scores the most."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._core.models.base import Model
from ..._core.models.effects import Effects
from ..._core.models.matrices import Matrix, csr, dense, is_sparse, squared_norms
from ..._runtime.operations.terms import WordTerms
from ..features.encoding import Encoding
from ..saving.saved import Saved

SAMPLE_ROWS, SAMPLE_SCORES = 5000, 2**20  # the most that effects are measured on


def measure_effects(model: Model, encoding: Encoding, X: Matrix) -> Effects | None:
    """Measure the effects on X, a sample of the training rows. None unless the model is linear."""
    if (planes := model.hyperplanes()) is None:
        return None
    w = planes[0]
    columns = encoding.features_by_column()
    X = X[:: 1 + X.shape[0] * w.shape[0] // SAMPLE_SCORES]
    by_column: Any = X.tocsc() if is_sparse(X) else X
    with np.errstate(all="ignore"):
        means = np.asarray(X.mean(axis=0)).ravel()
        spreads = np.sqrt(np.maximum(squared_norms(X.T) / X.shape[0] - means**2, 0))
        # A column with one feature needs only that feature's weights and spread.
        first_features = [blocks[0].start for blocks in columns.values()]
        typical_weights = np.sqrt(np.mean(np.abs(dense(w[:, first_features])) ** 2, axis=0))
        effects = typical_weights * spreads[first_features]
        # For one with several, the effect is the spread of what they add to the scores together.
        for place, blocks in enumerate(columns.values()):
            if sum(block.stop - block.start for block in blocks) > 1:
                added: Any = sum(dense(by_column[:, block] @ w[:, block].T) for block in blocks)
                effects[place] = np.sqrt(added.var(axis=0).mean())
        return Effects(
            *(np.nan_to_num(array.astype(np.float32)) for array in (effects, means, spreads))
        )


def top_columns(saved: Saved) -> list[dict[str, Any]]:
    """Return every column, the largest effect first. Empty if the model has not measured them."""
    if not (saved.encoding and saved.model.effects):
        return []
    pairs = zip(
        saved.encoding.features_by_column(), saved.model.effects.columns.tolist(), strict=True
    )
    ranked = sorted(pairs, key=lambda pair: -pair[1])
    return [{"column": name, "effect": effect} for name, effect in ranked]


def top_features(saved: Saved, top: int, only_for: bool = False) -> list[dict[str, Any]]:
    """Return each hyperplane's `top` features by effect, or by weight if effects are unmeasured.

    A feature's effect is its weight times its standard deviation; a category's weight is first
    measured from its column's mean. A positive effect speaks for the `class`. `only_for` gives only
    those, and numbers, whose low values may speak for it. It leans to large weights, as a common
    word has some effect on every class.
    """
    if (planes := saved.model.hyperplanes()) is None:
        return []
    w = planes[0]
    encoding, effects = saved.encoding, saved.model.effects
    is_number = np.full(w.shape[1], encoding is None)
    if encoding and (numbers := encoding.operation("numeric")):
        is_number[encoding.place_of(numbers)] = True
    specificity = _specificity(saved, w.shape[0]) if only_for else None
    chosen = []  # by plane: each feature's place, weight and effect
    for places, weights, pulls in _by_plane(w, encoding, effects):
        importances = np.abs(pulls)
        if specificity is not None:
            importances = (
                importances * ((pulls > 0) | is_number[places]) * weights**2 * specificity[places]
            )
        chosen.append(
            [
                (int(places[j]), weights[j], pulls[j])
                for j in _largest(importances, top)
                if importances[j]
            ]
        )
    features = {j for of_plane in chosen for j, _, _ in of_plane}
    if encoding:
        about = encoding.describe(features)
    else:
        names = list(saved.table_encoding().feature_names())
        about = {j: {"feature": names[j], "column": names[j], "rows": None} for j in features}
    return [
        {
            "class": label,
            **about[j],
            "weight": float(weight),
            "effect": float(pull) if effects else None,
        }
        for k, label in enumerate(saved.class_names()[-w.shape[0] :])
        for j, weight, pull in chosen[k]
    ]


def _specificity(saved: Saved, classes: int) -> np.ndarray:
    """For each word, the largest share of its rows that an average class could have.

    It is 1 for other features. A word such as "my", which most classes use, comes near 0.
    """
    shares, encoding = np.ones(saved.model.n_features), saved.encoding
    if encoding and saved.class_rows is not None:
        for operation in encoding.operations:
            if isinstance(operation, WordTerms) and (rows := operation.rows_covered()) is not None:
                of_a_class = saved.class_rows.sum() / classes
                shares[encoding.place_of(operation)] = np.minimum(
                    1, of_a_class / np.maximum(rows, 1)
                )
    return shares


def _largest(values: np.ndarray, count: int) -> list[int]:
    return np.argsort(-values, kind="stable")[:count].tolist()


def _by_plane(
    w: Any, encoding: Encoding | None, effects: Effects | None
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield, for each hyperplane, the places of its features, their weights and their effects.

    The effect is zero for the features that mean little alone, such as a ramp.
    """
    spreads = np.ones(w.shape[1])
    usual = []  # each one-hot block, with what it adds to each score on average
    if encoding and effects:
        spreads = effects.spreads.copy()
        binned = {curve["column"] for curve in _curves(encoding, np.empty((0, w.shape[1])))}
        for operation, column, block in encoding.blocks():
            if not operation.listed or column in binned:
                spreads[block] = 0
            elif operation.density == "one-hot":
                usual.append((block, w[:, block] @ effects.means[block]))
    rows: Any = csr(w).sorted_indices() if is_sparse(w) else None
    for k in range(w.shape[0]):
        if rows is None:
            places, weights = np.arange(w.shape[1]), w[k]
        else:
            entries = slice(*rows.indptr[k : k + 2])
            places, weights = rows.indices[entries], rows.data[entries]
        pulls = weights.astype(float)
        for block, means in usual:
            pulls[slice(*np.searchsorted(places, [block.start, block.stop]))] -= means[k]
        yield places, weights, pulls * spreads[places]


def binned_effects(saved: Saved) -> dict[str, np.ndarray]:
    """Return, for each binned column, its effect on each hyperplane."""
    overall = {line["column"]: line["effect"] for line in top_columns(saved)}
    if not overall:
        return {}
    effects = {}
    for curve in curves(saved):
        spreads = np.std(curve["scores"], axis=1)
        typical_spread = np.sqrt(np.mean(spreads**2)) or 1
        effects[curve["column"]] = overall[curve["column"]] * spreads / typical_spread
    return effects


def curves(saved: Saved) -> list[dict[str, Any]]:
    """Return each binned column's `knots`, and what it adds to each score there, as `scores`."""
    planes = saved.model.hyperplanes()
    return _curves(saved.encoding, planes[0]) if saved.encoding and planes else []


def _curves(encoding: Encoding, w: np.ndarray) -> list[dict[str, Any]]:
    if not (ramps := encoding.operation("ramps")):
        return []
    numbers = encoding.operation("numeric")
    by_column = []
    for j in np.unique(ramps.sources).tolist():
        knots, added = ramps.curve(j, dense(w[:, encoding.place_of(ramps)]))
        added += np.outer((knots - numbers.offsets[j]) / numbers.scales[j], dense(w[:, [j]]))
        by_column.append(
            {"column": ramps.columns[j], "knots": knots.tolist(), "scores": added.T.tolist()}
        )
    return by_column
