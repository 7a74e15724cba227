"""From format 1 to format 2.

In format 1 every JSON object has a "type": the name of the class that it mirrored.
"""

from typing import Any

import numpy as np

from ..._base.state import State, Tree
from ..tensors import scattered

_FORMS = {
    "LinearModel": "linear",
    "PocketModel": "pocket",
    "KernelModel": "dual",
    "VotedModel": "voted",
}


def upgrade(description: Tree) -> Tree:
    old = State(description)
    names = old.child("feature_names").get("values", list) if old.has("feature_names") else None
    return {
        "algorithm": old.tree["algorithm"],
        "settings": _as_object(old.child("settings")),
        "model": _model(old.child("model")),
        "encoding": _encoding(old.child("encoding")) if old.has("encoding") else None,
        "feature_names": names,
        "fingerprint": old.tree["fingerprint"],
    }


def unpack(tree: Any, tensors: dict[str, np.ndarray]) -> Any:
    """The tree with its arrays back in place."""
    if isinstance(tree, list):
        return [unpack(child, tensors) for child in tree]
    if not isinstance(tree, dict):
        return tree
    if tree["type"] == "tensor":
        return tensors[tree["name"]]
    if tree["type"] == "scattered":
        return scattered(tree["name"], tree["shape"], tensors)
    return {key: unpack(child, tensors) for key, child in tree.items()}


def _as_object(pairs: State) -> Tree:
    """The dict that format 1 stored as a list of keys and a list of values."""
    return dict(zip(pairs.strings("keys"), pairs.get("values", list), strict=True))


def _model(old: State) -> Tree:
    record = old.child("record")
    new = old.tree | {
        "weights": old.child("weights").tree | {"since": 0, "fade": 0.0},
        "form": _FORMS[old.choice("type", _FORMS)],
        "record": record.tree | {"history": _as_object(record.child("history"))},
    }
    if new["form"] == "pocket":
        new["path"] = _as_object(old.child("path"))
    if new["form"] == "voted":
        planes = zip(old.get("updates", list), old.get("born", list), strict=True)
        new["planes"] = [{"runs": runs, "born": born} for runs, born in planes]
    return new


def _encoding(old: State) -> Tree:
    schema = old.child("schema")
    groups = {kind: schema.strings(kind) for kind in ("numeric", "categorical", "text")}
    kinds = {name: kind for kind, names in groups.items() for name in names}
    numbers = {
        key: old.array(key, "float64", None, finite=False) for key in ("means", "offsets", "scales")
    }
    # It counted no rows. The scaling is taken to rest on a thousand.
    numbers["counts"] = np.full(len(numbers["scales"]), 1000.0)
    numbers["squares"] = 1000 * numbers["scales"] ** 2
    categories = [
        {"categories": words, "rows": np.zeros(len(words), np.int64)}
        for words in old.get("categories", list)
    ]
    encoders: list[Tree] = [
        {"name": "numeric", "columns": groups["numeric"], **numbers},
        {
            "name": "categorical",
            "columns": groups["categorical"],
            "by_column": categories,
            "spellings": [],
        },
        {"name": "hashed text", "columns": groups["text"]},
    ]
    encoders = [encoder for encoder in encoders if encoder["columns"]]
    if old.has("indices"):
        encoders = [{"name": "indices", "columns": [], "indices": old.tree["indices"]}]
    is_uncentred = len(numbers["means"]) > 0 and not numbers["offsets"].any()
    is_unscaled = is_uncentred and (numbers["scales"] == 1).all()
    return {
        "schema": schema.tree | {"features": list(kinds), "kinds": list(kinds.values())},
        "options": {"scale": not is_unscaled},
        "encoders": encoders,
        "labels": old.tree["labels"],
    }
