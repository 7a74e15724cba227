"""Model files: safetensors, with a JSON description and a checksum. See docs/model-files.md.

The description mirrors the classes in `_KINDS`, so their fields are the file format. A change to
them needs a new `VERSION` and a migration.
"""

import hashlib
import json
import os
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from .._models.base import Model, Progress, Record
from .._models.kernel import Kernel, KernelModel
from .._models.linear import LinearModel, PocketModel
from .._models.matrices import check_structure, csr
from .._models.voted import Updates, VotedModel
from .._models.weights import PER_FEATURE, Weights
from .._settings import ALGORITHMS, Settings
from .atomic import replacing
from .encoding import Encoding
from .schema import Schema

FORMAT, VERSION = "rosenblatt", 1


@dataclass(eq=False)
class Saved:
    algorithm: str
    settings: dict[str, Any]
    model: Model
    feature_names: np.ndarray | None = None
    encoding: Encoding | None = None
    fingerprint: str | None = None  # of a checkpoint's training data

    @staticmethod
    def of(settings: Settings, model: Model, **more: Any) -> "Saved":
        return Saved(settings._algorithm, settings._values(), model, **more)


_KINDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(Saved, LinearModel, PocketModel, KernelModel, VotedModel, Weights, Record, Progress),
        *(Kernel, Updates, Encoding, Schema),
    )
}


def write_model(saved: Saved, path: str | os.PathLike[str]) -> None:
    settings = dict(saved.settings)
    for name, value in settings.items():
        if callable(value):
            raise ValueError(
                f"A model whose {name} is a function cannot be saved, because model files hold no "
                "code. Use one of the named choices, or pickle."
            )
    if hasattr(settings["random_state"], "bytes"):
        settings["random_state"] = saved.model.weights.seed
    tensors: dict[str, np.ndarray] = {}
    tree = _pack(replace(saved, settings=settings), "", tensors)
    description = json.dumps(tree, allow_nan=False, separators=(",", ":"))
    metadata = {"format": FORMAT, "version": str(VERSION), "description": description}
    metadata["checksum"] = _checksum(metadata, tensors)
    with replacing(path) as file:
        file.write(safetensors.numpy.save(tensors, metadata))


def read_model(path: str | os.PathLike[str]) -> Saved:
    name = os.fspath(path)
    with open(name, "rb"):  # for the usual errors on a missing file or a folder
        pass
    try:
        with safetensors.safe_open(name, "numpy") as file:
            metadata = file.metadata() or {}
            ours = metadata.get("format") == FORMAT
            tensors = {key: file.get_tensor(key) for key in (file.keys() if ours else ())}
    except (safetensors.SafetensorError, TypeError, OSError) as error:
        raise ValueError(
            f"{name} is not a rosenblatt model, or is truncated or damaged ({error})."
        ) from None
    if not ours:
        raise ValueError(f"{name} is a safetensors file, but not a rosenblatt model.")
    version = metadata.get("version", "")
    if version.isdecimal() and int(version) > VERSION:
        raise ValueError(
            f"{name} has format version {version}, which is newer than this rosenblatt reads "
            f"({VERSION}). Upgrade rosenblatt."
        )
    if metadata.get("checksum") != _checksum(metadata, tensors):
        raise ValueError(f"{name} is damaged or was altered: its checksum does not match.")
    try:
        return _consistent(_unpack(json.loads(metadata["description"]), tensors))
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        RecursionError,
        MemoryError,
    ) as error:
        raise ValueError(
            f"{name} is damaged: its contents do not fit together ({error})."
        ) from None


def _checksum(metadata: dict[str, str], tensors: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(f"{metadata.get('version')}\n{metadata.get('description')}".encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"\n{name} {tensor.dtype.name} {list(tensor.shape)}\n".encode())
        digest.update(tensor.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _pack(value: Any, name: str, tensors: dict[str, np.ndarray]) -> Any:
    """JSON for `value`. Every JSON object is tagged with a "type"."""

    def parts(items: Any) -> dict[str, Any]:
        return {key: _pack(part, f"{name}.{key}".lstrip("."), tensors) for key, part in items}

    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return list(parts(enumerate(value)).values())
    if isinstance(value, dict):
        return {"type": "dict", **parts([("keys", list(value)), ("values", list(value.values()))])}
    if kind := next((kind for kind in type(value).__mro__ if kind in _KINDS.values()), None):
        own = (item.name for item in fields(kind) if item.init)
        return {"type": kind.__name__, **parts((key, getattr(value, key)) for key in own)}
    if hasattr(value, "indptr"):
        keys = ("shape", "data", "indices", "indptr")
        return {"type": "csr", **parts((key, getattr(value, key)) for key in keys)}
    if isinstance(value, np.ndarray) and value.dtype.kind in "UO":
        return {"type": "list", "dtype": value.dtype.kind, **parts([("values", value.tolist())])}
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
        raise ValueError(f"{name} cannot be saved: a model file holds numbers and strings only.")
    if value.size > 256 and 3 * np.count_nonzero(value) < value.size:
        places = np.flatnonzero(value)
        small = places.astype(np.uint32 if value.size <= 2**32 else np.int64)
        tensors[f"{name}.places"], tensors[name] = small, value.flat[places]
        return {"type": "scattered", "name": name, "shape": value.shape}
    tensors[name] = np.ascontiguousarray(value)
    return {"type": "tensor", "name": name}


def _unpack(tree: Any, tensors: dict[str, np.ndarray]) -> Any:
    if isinstance(tree, list):
        return [_unpack(part, tensors) for part in tree]
    if not isinstance(tree, dict):
        return tree
    parts = {key: _unpack(part, tensors) for key, part in tree.items()}
    kind = parts.pop("type")
    if kind == "dict":
        return dict(zip(parts["keys"], parts["values"], strict=True))
    if kind == "list":
        return np.array(parts["values"], {"U": str, "O": object}[parts["dtype"]])
    if kind == "csr":
        matrix = csr(
            (parts["data"], parts["indices"], parts["indptr"]), shape=tuple(parts["shape"])
        )
        check_structure(matrix)
        return matrix
    if kind == "tensor":
        return tensors[parts["name"]]
    if kind == "scattered":
        array = np.zeros(parts["shape"], tensors[parts["name"]].dtype)
        array.reshape(-1)[tensors[f"{parts['name']}.places"]] = tensors[parts["name"]]
        return array
    return _KINDS[kind](**parts)


def _consistent(saved: Saved) -> Saved:
    """Compiled code trusts these shapes, and a checksum proves only that nothing slipped."""
    ALGORITHMS[saved.algorithm](**saved.settings)._checked()
    model, encoding = saved.model, saved.encoding
    planes = len(model.classes) if len(model.classes) > 2 else 1
    width = len(model.support) if isinstance(model, KernelModel) else model.n_features
    arrays = model.weights.arrays()
    for name, array in arrays.items():
        shape = (planes, width) if name in PER_FEATURE else (planes,)
        if array.shape != shape or array.dtype.kind != "f":
            raise ValueError(f"{name} is {array.dtype} {array.shape}, not float {shape}")
    if not {"w", "b"} <= set(arrays) or ("w_sums" in arrays) != ("b_sums" in arrays):
        raise ValueError("some weights are missing")
    if (progress := model.record.progress) and progress.tally.shape != (1, len(progress.active), 3):
        raise ValueError("the checkpoint's tally has the wrong shape")
    if encoding and (encoding.width, len(encoding.labels)) != (
        model.n_features,
        len(model.classes),
    ):
        raise ValueError("the columns do not match the weights")
    return saved
