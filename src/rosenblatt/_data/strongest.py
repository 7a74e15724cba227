"""The features that weigh most in a linear model, by name."""

from typing import Any

import numpy as np

from .model_file import Saved


def class_names(saved: Saved) -> list[str]:
    return saved.encoding.labels if saved.encoding else list(map(str, saved.model.classes.tolist()))


def feature_name(saved: Saved, j: int) -> str:
    if saved.encoding:
        return saved.encoding.feature_name(j)
    return f"x{j + 1}" if saved.feature_names is None else str(saved.feature_names[j])


def strongest(saved: Saved, top: int) -> list[dict[str, Any]]:
    """Each hyperplane's `top` weights by size. A positive weight speaks for its `class`."""
    planes, names = saved.model.hyperplanes(), class_names(saved)
    if planes is None:
        return []
    return [
        {"class": name, "feature": feature_name(saved, j), "weight": float(w[j])}
        for name, w in zip(names[-len(planes[0]) :], planes[0], strict=True)
        for j in np.argsort(-np.abs(w), kind="stable")[:top].tolist()
        if w[j]
    ]
