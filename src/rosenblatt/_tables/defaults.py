"""The settings that suit the data's shape, for a user who has set none. There is no search.

They were chosen on held-out parts of training files. docs/better-models.md has the measurements.
"""

from dataclasses import replace
from typing import Any, NamedTuple

from .._base.options import FeatureOptions
from .._runtime.schema import INDEXED, Schema

TABLE_VISITS, TEXT_VISITS = 3_000_000, 250_000  # to rows, after which more epochs gained nothing
WIDE = 1 / 4  # numeric columns to a row, from which a model learns its rows by heart


class Shape(NamedTuple):
    """All that the settings depend on."""

    schema: Schema
    rows: int
    classes: int


def options_for(schema: Schema, options: FeatureOptions) -> FeatureOptions:
    """The options of features, with what must be known before the rows are read."""
    is_open = options.tfidf is None and schema.columns("text")
    return replace(options, tfidf=True) if is_open else options


def settings_for(shape: Shape) -> dict[str, Any]:
    """The averaged perceptron's settings for data of this shape."""
    schema, rows, classes = shape
    settings: dict[str, Any]
    if schema.columns("text"):
        # A text has length 1, so a whole step of the intercept would weigh as much as all of it.
        epochs = min(max(TEXT_VISITS // rows, 5 if rows <= TEXT_VISITS else 3), 20)
        # A wide margin learns more from few rows, but takes more epochs to reach.
        settings = {
            "max_iter": epochs,
            "relative_margin": min(max(epochs // 3, 1), 4),
            "intercept_step": 0.1,
        }
        if classes > 2 and rows <= TEXT_VISITS and not schema.multi_label:
            settings["rivals"] = 5 if rows < 500 * classes else 3
    else:
        fewest = 3 if schema == INDEXED or rows < 100_000 * classes else 1
        settings = {"max_iter": min(max(TABLE_VISITS // rows, fewest), 30)}
        if len(schema.columns("numeric")) > WIDE * rows > 10:
            settings["relative_margin"] = 8
    if schema.multi_label:
        settings["max_iter"] = min(settings["max_iter"], 10)
        if schema.columns("text"):
            settings["relative_margin"] = 4 if settings["max_iter"] == 10 else 2
    return settings
