"""The files of a folder that make one table."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ..._base.errors import InputError
from ..._base.text import Option, listed
from ..formats.registry import COMPRESSED, format_by_name

# The names of files that hold rows in some format: plain text, and the parts of Hadoop and Hive.
_DATA = re.compile(
    rf"(?i).*\.(txt|dat|data|tab|part)({COMPRESSED})?|part-(\w-)?\d+([-.].*)?|\d{{6}}_\d+"
)
_MARKER = re.compile(
    r"(?i)(readme|licen[cs]e|notice|changelog|manifest)(\.\w+)?|.*\.(md|rst|crc|md5|sha256)"
    r"|thumbs\.db|desktop\.ini|~\$.*"
)
# By what marks its folder: a format whose files also hold the rows that were deleted.
_LAKES = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}


def files_in(folder: str) -> Iterator[Path]:
    """Yield the files below a folder and its linked folders, but for hidden ones and markers."""
    visited = set()
    for root, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(root)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        _refuse_lake(Path(root))
        folders[:] = sorted(name for name in folders if name[0] not in "._")
        files = (name for name in names if name[0] not in "._" and not _MARKER.fullmatch(name))
        yield from (Path(root, name) for name in files)


def _refuse_lake(folder: Path) -> None:
    for marker, name in _LAKES.items():
        if any(folder.glob(marker)):
            raise InputError(
                f"{folder} is a {name} table, whose files also hold deleted and older rows. Write "
                "its present rows to Parquet, and read that."
            )


def parts_of(path: str) -> list[str]:
    """The file itself, or a folder's data files in their natural order: part-2 before part-10."""
    if path == "-" or not Path(path).is_dir():
        return [path]
    for above in Path(path).resolve().parents[:3]:  # this may be one of its partitions
        _refuse_lake(above)
    parts = sorted(
        (str(file) for file in files_in(path) if file.stat().st_size), key=_with_padded_numbers
    )
    others = [
        part for part in parts if not (format_by_name(part) or _DATA.fullmatch(Path(part).name))
    ]
    if others:
        raise InputError(
            f"The folder {path} also has "
            f"{listed([os.path.relpath(part, path) for part in others])}, whose format is not "
            "known. Move what is not data out of the folder, or give it the suffix of its format."
        )
    if not parts:
        raise InputError(f"The folder {path} has no data files.")
    return parts


def _with_padded_numbers(path: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path)


def texts_by_class(folder: str, encoding: str) -> dict[str, list[str]] | None:
    """The texts and their classes, if the folder has a folder of text files for each class."""
    files = sorted(files_in(folder)) if os.path.isdir(folder) else []
    classes = [file.relative_to(folder).parts[0] for file in files]
    are_texts = all(
        file.suffix.lower() in (".txt", ".eml", "") and file.parent != Path(folder)
        for file in files
    )
    if (
        len(set(classes)) < 2
        or not are_texts
        or any("=" in name for name in classes)
        or files[0].name.startswith("part-")
    ):
        return None

    def text_of(file: Path) -> str:
        try:
            return file.read_text("utf-8-sig" if encoding == "utf-8" else encoding)
        except (UnicodeError, LookupError):
            raise InputError(
                f"{file} is not {encoding} text. Name its encoding with {Option('encoding')}."
            ) from None

    # The parts of a table share a header, or hold few letters.
    firsts = [text_of(file)[:2000] for file in (files[0], files[-1])]
    has_header = len({text.partition("\n")[0] for text in firsts}) == 1
    if (
        has_header
        or 2 * sum(map(str.isalpha, firsts[0])) < len(firsts[0])
        or "__label__" in firsts[0]
    ):
        return None
    return {"text": list(map(text_of, files)), "label": classes}
