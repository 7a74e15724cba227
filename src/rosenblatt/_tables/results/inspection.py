"""What `inspect` says of a table's model."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from ..._base.document import Block, PrintedTable, Summary
from ..._base.options import COLUMN_TYPES
from ..._base.settings import changed_values, values_of
from ..._base.text import counted, listed, quoted
from ..saving.saved import Saved
from .effects import curves, top_columns, top_features


def inspection(saved: Saved, top: int) -> Summary:
    """A model's settings, and the columns and the `top` features that matter most."""
    features = top_features(saved, top)
    return Summary(
        lambda: _as_json(saved, features),
        lambda: chain(_overview(saved), _strongest(saved, features, top)),
    )


def _plain_settings(saved: Saved) -> dict[str, Any]:
    """The algorithm's settings, with NumPy's values as Python's."""
    return {
        name: value.tolist() if hasattr(value, "tolist") else value
        for name, value in saved.algorithm.values().items()
    }


def _threshold(saved: Saved) -> float | None:
    """The probability from which a calibrated model of two classes predicts the second."""
    calibration = saved.model.calibration
    return calibration.threshold if calibration and saved.model.is_binary else None


def _as_json(saved: Saved, features: list[dict[str, Any]]) -> dict[str, Any]:
    """What `inspect --json` prints."""
    record = saved.model.record
    schema = saved.encoding.schema if saved.encoding else None
    return {
        "algorithm": saved.algorithm.name,
        "settings": _plain_settings(saved),
        "classes": saved.class_names(),
        "features": saved.model.n_features,
        "label": schema and schema.label,
        "columns": schema and {kind: schema.columns(kind) for kind in COLUMN_TYPES},
        "epochs": record.n_iter,
        "updates": record.n_updates,
        "rows_seen": int(saved.model.weights.seen),
        "converged": record.converged,
        "stop_reason": record.stop_reason,
        "strongest": features,
        "top_columns": top_columns(saved),
        "curves": curves(saved),
        "options": saved.encoding and values_of(saved.encoding.options),
        "threshold": _threshold(saved),
        "provenance": saved.provenance.state(),
        "checksum": saved.checksum,
    }


def _overview(saved: Saved) -> Iterator[Block]:
    """What the model is, how its training went, and its settings."""
    classes = saved.class_names()
    label = saved.encoding.schema.label if saved.encoding else None
    options = changed_values(saved.encoding.options) if saved.encoding else {}
    yield (
        f"The {saved.algorithm.name} perceptron, on {counted(saved.model.n_features, 'feature')}."
    )
    of_column = f" of {quoted(label)}" if label else ""
    yield (f"Classes{of_column}: {listed(classes, 30)}.")
    if threshold := _threshold(saved):
        yield (f"It predicts {quoted(classes[1])} from a probability of {threshold:.4g}.")
    yield from (saved.model.record.summary(), *saved.provenance.sentences(), "")
    yield PrintedTable([["setting", "value"], *(_plain_settings(saved) | options).items()], left=2)
    yield ("")


def _strongest(saved: Saved, features: list[dict[str, Any]], top: int) -> Iterator[Block]:
    """The columns and the features that matter most, or why there are none to list."""
    columns = top_columns(saved)
    if columns:
        yield ("Columns, by their effect: the standard deviation of what each adds to a score.")
        rows = [[column["column"], f"{column['effect']:.4g}"] for column in columns[:top]]
        yield PrintedTable([["column", "effect"], *rows])
        yield ("")
    if features:
        yield from _features(features, has_effects=bool(columns))
    elif columns:
        yield ("Its features mean little one by one. A report draws each binned column as a curve.")
    elif hasattr(saved.model, "support"):
        yield (
            f"It has {counted(len(saved.model.support), 'support vector')}, and no weight per "
            "feature."
        )
    else:
        yield ("No feature has a weight of its own.")


def _features(features: list[dict[str, Any]], has_effects: bool) -> Iterator[Block]:
    ranked_by = "effect" if has_effects else "weight"
    yield (f"Features, by their {ranked_by}. A positive one speaks for the class.")
    formats = {"effect": "+.4g", "weight": "+.4g", "rows": ","}
    shown = list(formats) if has_effects else ["weight"]
    table = [["class", "feature", *shown]]
    for feature in features:
        numbers = [format(feature[key], formats[key]) if feature[key] else "" for key in shown]
        table.append([feature["class"], feature["feature"], *numbers])
    yield PrintedTable(table, left=2)
