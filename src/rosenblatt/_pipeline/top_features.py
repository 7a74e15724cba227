"""The features that weigh most in a linear model, by name."""

from typing import Any

import numpy as np

from .._persist.saved import Saved


def top_features(saved: Saved, top: int) -> list[dict[str, Any]]:
    """Each hyperplane's `top` weights by size. A positive weight speaks for its `class`."""
    planes = saved.model.hyperplanes()
    if planes is None:
        return []
    names = saved.names_of_features()
    return [
        {"class": label, "feature": names[j], "weight": float(w[j])}
        for label, w in zip(saved.class_names()[-len(planes[0]) :], planes[0], strict=True)
        for j in np.argsort(-np.abs(w), kind="stable")[:top].tolist()
        if w[j]
    ]
