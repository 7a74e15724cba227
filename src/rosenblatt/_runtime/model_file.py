"""Opening a model file: safetensors, with a JSON description and a checksum.

docs/model-files.md has the format.
"""

import hashlib
import json
import os
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import safetensors.numpy

from .._base.errors import InputError, MadeLater
from .._base.state import State
from .migrations import VERSION, latest
from .stored import Stored

T = TypeVar("T")
FORMAT = "rosenblatt"
# What a wrong description can raise before its values have been checked.
_DAMAGE = (ValueError, TypeError, LookupError, OverflowError, RecursionError, MemoryError)


def read_with(
    restore: Callable[[Stored], T], path: str | os.PathLike[str], is_mapped: bool = True
) -> T:
    """What `restore` makes of the file's contents, once they have been migrated and checked.

    Mapping the file takes less memory, but crashes if `cp` overwrites the file meanwhile.
    """
    name = os.fspath(path)
    metadata, tensors = open_file(name, is_mapped)
    version = metadata.get("version", "")
    if not version.isdecimal() or not int(version):
        raise InputError(f"{name} is damaged: it has no format version.")
    if int(version) > VERSION:
        raise _made_later(name, f"it has format version {version}, and this reads {VERSION}")
    if metadata.get("checksum") != checksum_of(metadata, tensors):
        raise InputError(f"{name} is damaged or was altered: its checksum does not match.")
    try:
        description = latest(int(version), json.loads(metadata["description"]), tensors)
        return restore(Stored.of(State(description))._replace(checksum=metadata["checksum"]))
    except MadeLater as error:
        raise _made_later(name, str(error)) from None
    except _DAMAGE as error:
        raise InputError(
            f"{name} is damaged: its contents do not fit together ({error})."
        ) from None


def _made_later(name: str, reason: str) -> InputError:
    return InputError(f"{name} was made by a newer release: {reason}. Upgrade rosenblatt.")


def open_file(name: str, is_mapped: bool = True) -> tuple[dict[str, str], dict[str, np.ndarray]]:
    """A model file's metadata and tensors, whose checksum is not yet checked."""
    with open(name, "rb") as file:  # it also gives the usual errors for a missing file or a folder
        content = b"" if is_mapped else file.read()
    try:
        if is_mapped:
            with safetensors.safe_open(name, "numpy") as mapped:
                metadata = mapped.metadata() or {}
                keys = mapped.keys() if metadata.get("format") == FORMAT else []
                tensors = {key: mapped.get_tensor(key) for key in keys}
        else:
            tensors = safetensors.numpy.load(content)
            header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
            metadata = header.get("__metadata__") or {}
    except (safetensors.SafetensorError, TypeError, KeyError, OSError) as error:
        raise InputError(
            f"{name} is not a rosenblatt model, or is truncated or damaged ({error})."
        ) from None
    if metadata.get("format") != FORMAT:
        raise InputError(f"{name} is a safetensors file, but not a rosenblatt model.")
    return metadata, tensors


def checksum_of(metadata: dict[str, str], tensors: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(f"{metadata.get('version')}\n{metadata.get('description')}".encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"\n{name} {tensor.dtype.name} {list(tensor.shape)}\n".encode())
        digest.update(tensor.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def checksum_in(path: str) -> str:
    """The checksum that a sound model file states."""
    with safetensors.safe_open(path, "numpy") as file:
        return file.metadata()["checksum"]
