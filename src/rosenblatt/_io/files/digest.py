"""The name and the digest by which a model records its data's file."""

import hashlib
import os

from .folders import files_in


def base_name(path: str) -> str | None:
    """The name of a file or folder, without the folders above it. Standard input has none."""
    name = os.path.basename(os.path.abspath(path))
    return None if path == "-" else name.encode(errors="replace").decode()


def digest_of(path: str) -> str | None:
    """The SHA-256 of a file, or of a folder's files one after another. A pipe has none."""
    if path == "-" or not (os.path.isfile(path) or os.path.isdir(path)):
        return None
    digest = hashlib.sha256()
    for name in files_in(path) if os.path.isdir(path) else [path]:
        with open(name, "rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return f"sha256:{digest.hexdigest()}"
