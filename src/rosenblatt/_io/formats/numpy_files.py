"""NumPy's .npy and .npz files. Pickles in them are never loaded."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from ..._base.errors import InputError
from ..._base.memory import require_room
from ..._base.text import Option, listed
from ..._core.models.matrices import slices
from ..columns import arrow
from ..columns.columnar import Columnar
from ..table import ReadRequest


def open_numpy(path: str, request: ReadRequest) -> Columnar:
    try:
        arrays = _load(path)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        if "pickle" in str(error) or "Python objects" in str(error):
            raise InputError(
                "it holds pickled Python objects, or is no NumPy file. Pickles can run code, so "
                "they are not read. Save arrays of numbers or strings."
            ) from None
        raise InputError(f"it is not a readable NumPy file ({error}).") from None
    names, columns = _columns(arrays)
    if kinds := {column.dtype.name for column in columns if column.dtype.kind not in "biufUSM"}:
        raise InputError(f"it holds values of type {listed(sorted(kinds))}, which are not read.")

    def batches(rows: int) -> Iterator[Sequence[arrow.Array]]:
        for span in slices(len(columns[0]), rows):
            yield [_as_arrow(column[span]) for column in columns]

    table = Columnar(names, len(columns[0]), batches)
    table.has_header = any(names)
    table.decisions = [f"NumPy arrays ({Option('format')})"]
    return table


def _load(path: str) -> dict[str, np.ndarray]:
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return {"": loaded}
    with loaded:
        size = sum(member.file_size for member in loaded.zip.infolist())
        require_room(size, "Unpacking it", "Save it as .npy, which is read in parts.")
        return {name: np.asarray(array) for name, array in loaded.items()}


def _columns(arrays: dict[str, np.ndarray]) -> tuple[list[str], list[np.ndarray]]:
    """Return the names and the columns of the table that the arrays make.

    A matrix's columns have no names. Beside it, one vector is the labels.
    """
    if len(arrays) == 1 and (records := next(iter(arrays.values()))).dtype.names:
        arrays = {name: records[name] for name in records.dtype.names}
    vectors = {
        name: array.reshape(-1)
        for name, array in arrays.items()
        if array.ndim and array.shape[1:] in ((), (1,))
    }
    matrices = [array for name, array in arrays.items() if array.ndim == 2 and name not in vectors]
    same_length = len({array.shape[:1] for array in arrays.values()}) == 1
    has_names = not set(arrays) <= {"", "arr_0", "arr_1"}
    if same_length and has_names and len(vectors) == len(arrays):
        return list(vectors), list(vectors.values())
    if same_length and len(vectors) + len(matrices) == len(arrays) <= 2 and len(matrices) <= 1:
        columns = [*(matrices[0].T if matrices else ()), *vectors.values()]
        if columns:
            return [""] * len(columns), columns
    shapes = [f"{name} {array.shape}".strip() for name, array in arrays.items()]
    raise InputError(
        f"it holds {listed(shapes)}, which do not make one table. Save one matrix with its "
        "labels last, a matrix and a vector of labels, or one vector for each column."
    )


def _as_arrow(column: np.ndarray) -> arrow.Array:
    column = column.astype(column.dtype.newbyteorder("="), copy=False)
    if column.dtype.kind in "iuf":
        return arrow.from_numbers(column if column.itemsize in (4, 8) else column.astype(float))
    if column.dtype.kind != "S":
        return pa.array(column)
    try:
        return pa.array(np.char.decode(column, "utf-8"))
    except UnicodeError:
        raise InputError("it holds bytes that are not UTF-8 text. Save them as strings.") from None
