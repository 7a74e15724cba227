"""Arrow's own files: Feather, and the IPC streams that some libraries save."""

import pyarrow as pa

from ..._base.errors import InputError
from ..frames import Frame
from ..table import ReadRequest


def open_feather(path: str, request: ReadRequest) -> Frame:
    try:
        with pa.OSFile(path) as file:
            is_stream = file.read(6) != b"ARROW1"
            file.seek(0)
            table = (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(file).read_all()
    except pa.ArrowException as error:
        raise InputError(f"it is not a readable Arrow or Feather file ({error}).") from None
    frame = Frame(table.column_names, table.columns)
    frame.decisions = ["Arrow"]
    return frame
