"""Choosing a target by the file's suffix, and refusing what it cannot do."""

import os
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from ..._base.errors import InputError
from ..._base.text import Option, listed, quoted
from ..._io.files.atomic import replacing
from ..._tables.saving.saved import Saved
from .request import DIALECT, DIALECTS, TABLE, Exported, ExportRequest


class Target(NamedTuple):
    """A format to export to. Its `module` has a function `write(request) -> Exported`."""

    module: str
    title: str
    covers: set[str]  # the names of operations, and "kernel", "tagger" and "abstain"


_TABLES = {
    "numeric",
    "categorical",
    "sparse",
    "ramps",
    "levels",
    "crosses",
    "conjunctions",
    "abstain",
    "date",
}
_TEXT = {"text", "characters"}
_WRITTEN = {"decimal comma", "units"}  # ONNX takes floats, and C refuses a row with a unit
_SCRIPTS = _TABLES | _TEXT | _WRITTEN | {"indices", "kernel", "tagger", "vector"}
TARGETS = {
    ".onnx": Target(
        "onnx", "ONNX", (_TABLES - {"abstain", "date"}) | _WRITTEN | {"indices", "kernel", "vector"}
    ),
    ".py": Target("python", "Python", _SCRIPTS),
    ".mjs": Target("javascript", "JavaScript", _SCRIPTS),
    ".h": Target("c", "C", _TABLES | _TEXT | {"units"}),
    ".sql": Target("sql", "SQL", _TABLES),
}
_USUAL = {".js": ".mjs", ".ts": ".mjs", ".c": ".h", ".cc": ".h", ".cpp": ".h", ".hpp": ".h"}
_NO_TARGET = "No target can take this model; `load_predictor` runs it in Python."


def suffix_of(path: str | os.PathLike[str]) -> str:
    return Path(path).suffix.lower()


def export_model(
    saved: Saved, path: str | os.PathLike[str], suffix: str, dialect: str, table: str
) -> Exported:
    """Write the model to the path, for the target that has this suffix."""
    if suffix not in TARGETS:
        nearest = _USUAL.get(suffix) or next(iter(get_close_matches(suffix, TARGETS, 1)), None)
        hint = (
            f" For {TARGETS[nearest].title}, name it {Path(path).stem}{nearest}." if nearest else ""
        )
        raise InputError(f"The name of an export must end in one of {', '.join(TARGETS)}.{hint}")
    if dialect not in DIALECTS:
        raise InputError(
            f"{Option('dialect')} must be one of {', '.join(DIALECTS)}, not {quoted(dialect)}.",
            "dialect",
        )
    request = ExportRequest(saved, Path(path).stem, dialect, table)
    has_sql_options = (dialect, table) != (DIALECT, TABLE)
    if suffix != ".sql" and has_sql_options:
        raise InputError(
            f"{Option('dialect')} and {Option('table')} are only for a file that ends in .sql.",
            "dialect",
        )
    require_covered(saved, suffix)
    module = import_module(f"{__package__}.{TARGETS[suffix].module}")
    exported: Exported = module.write(request)
    with replacing(path) as file:
        file.write(exported.content)
    return exported


def require_covered(saved: Saved, suffix: str) -> None:
    """Refuse a model that this suffix's target cannot express, and name the targets that can."""
    needs = _needs_of(saved)
    lacking = [title for name, title in needs.items() if name not in TARGETS[suffix].covers]
    if lacking:
        able = [other for other, target in TARGETS.items() if target.covers >= needs.keys()]
        advice = f"These targets can take this model: {', '.join(able)}." if able else _NO_TARGET
        raise InputError(f"{lacking[0]} cannot be exported to {TARGETS[suffix].title}. {advice}")


def _needs_of(saved: Saved) -> dict[str, str]:
    """What a target must cover, each with the words in which it is refused."""
    if saved.algorithm.form == "sequence":
        if saved.tagger.lexicon.kind == "features":
            return {"own features": "A tagger that takes your own features"}
        return {"tagger": "A tagger"}
    if obstacle := saved.algorithm.obstacle("export"):
        raise InputError(f"{obstacle} {_NO_TARGET}")
    needs = {} if saved.model.hyperplanes() else {"kernel": "A kernel model"}
    if saved.model.calibration and saved.model.calibration.least_confidence is not None:
        needs["abstain"] = "A model that abstains"
    if schema := saved.encoding and saved.encoding.schema:
        if schema.decimal == ",":
            needs["decimal comma"] = "A model of numbers with a decimal comma"
        if schema.units:
            needs["units"] = f"The units or separators in {listed(schema.units)}"
    for operation in saved.encoding.operations if saved.encoding else ():
        columns = f"in {listed(operation.columns)}" if operation.columns else "of sparse rows"
        needs[operation.name] = f"The {operation.name} {columns}"
    return needs
