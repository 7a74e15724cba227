"""Writing a model file, and reading all that training needs from one. See docs/model-files.md."""

import json
import os

import numpy as np
import safetensors.numpy

from ..._base.errors import InputError
from ..._base.state import State, Tree
from ..._io.files.atomic import replacing
from ..._runtime.migrations import VERSION
from ..._runtime.model_file import FORMAT, checksum_of, read_with
from ..._runtime.stored import Stored
from ..._runtime.tensors import pack
from . import description
from .idle_terms import without_idle_terms
from .saved import Saved


def write_model(saved: Saved, path: str | os.PathLike[str]) -> None:
    """Save a model. The file is replaced whole, and only by one that will load."""
    described = description.describe(without_idle_terms(saved))
    try:
        description.restore(Stored.of(State(pack(described, "", None))))
    except InputError as error:
        raise InputError(
            f"The model was not saved, as it could not be loaded again: {error}"
        ) from None
    pieces = _pieces_of(described, bool(saved.max_size))
    with replacing(path) as file:
        file.writelines(pieces)


def size_of(saved: Saved, is_compact: bool = True) -> int:
    """Return the number of bytes in its file. That of a model with a `max_size` is compact."""
    return sum(map(len, _pieces_of(description.describe(saved), is_compact)))


def _pieces_of(described: Tree, is_compact: bool) -> list[bytes | memoryview]:
    """Return the file's bytes in three pieces: the header's length, the header, and the tensors."""
    tensors: dict[str, np.ndarray] = {}
    tree = pack(described, "", tensors, is_compact)
    text = json.dumps(tree, allow_nan=False, separators=(",", ":"))
    metadata = {"format": FORMAT, "version": str(VERSION), "description": text}
    metadata["checksum"] = checksum_of(metadata, tensors)
    content = memoryview(safetensors.numpy.save(tensors, metadata))
    # safetensors writes the metadata in a random order. Sorted, one model gives one file.
    header_end = 8 + int.from_bytes(content[:8], "little")
    unsorted = json.loads(bytes(content[8:header_end]))
    header = json.dumps(unsorted, sort_keys=True, separators=(",", ":"))
    header += " " * (-len(header) % 8)  # the tensors start at a multiple of 8 bytes
    return [len(header).to_bytes(8, "little"), header.encode(), content[header_end:]]


def read_model(path: str | os.PathLike[str]) -> Saved:
    return read_with(description.restore, path)


def checksum_for(saved: Saved) -> str:
    """Return a checksum that tells one model from another."""
    tensors: dict[str, np.ndarray] = {}
    text = json.dumps(pack(description.describe(saved), "", tensors, False))
    return checksum_of({"version": str(VERSION), "description": text}, tensors)
