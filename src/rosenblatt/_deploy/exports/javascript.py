"""A model as a JavaScript module that needs nothing else."""

import re
from typing import Any

from ..._runtime.dates import ZONES
from ..._runtime.tagging.templates import category_of, shape_of
from .portable import Portable
from .portable_tagger import PortableTagger
from .request import Exported, ExportRequest
from .sources import (
    as_json,
    inputs_of,
    opening_comment,
    portable_or_tagger,
    runtime_text,
    script_usage,
)
from .unicode_tables import classes_of, folds_of, ranges_of

# The runtime's files become one, so they no longer import from each other.
_MODULE_SYNTAX = re.compile(r'^import .*\n|^export |import\("[./\w]+"\)\.', re.MULTILINE)


def write(request: ExportRequest) -> Exported:
    model = portable_or_tagger(request.saved)
    if isinstance(model, Portable):
        files = ["common", "spelling", "tokens", "dates", "table"]
        changes = _for_a_table(model)
    else:
        files = ["common", "tagger"]
        changes = _for_a_tagger(model)
    data = vars(model) | changes | {"classes": list(map(_exact_label, model.classes))}
    literal = as_json(data).replace("\\", "\\\\").replace("'", "\\'")
    sections = [
        opening_comment(model, request.saved.provenance, script_usage(model), "//"),
        *(_MODULE_SYNTAX.sub("", runtime_text(f"{name}.mjs")).lstrip() for name in files),
        f"const model = load(JSON.parse('{literal}'));",
        f"export const {{ {', '.join(['classes', *model.outputs])} }} = model;\n",
    ]
    return Exported("\n".join(sections).encode(), inputs_of(model), model.outputs)


def _exact_label(label: Any) -> Any:
    """The label as it is, or as a string if it is an integer that JavaScript would round."""
    return str(label) if isinstance(label, int) and abs(label) > 2**53 else label


def _for_a_table(model: Portable) -> dict[str, Any]:
    """The fields that JavaScript needs in another form: the tokeniser and the indices."""
    tables = None
    if model.tokenizer:
        tables = {
            "folds": list(folds_of(model.tokenizer).items()),
            "classes": classes_of(model.tokenizer)._asdict(),
        }
    return {"tokenizer": tables, "indices": list(map(str, model.indices)), "zones": ZONES}


def _for_a_tagger(model: PortableTagger) -> dict[str, Any]:
    """The field that JavaScript needs besides: each character's shape or category, as a table."""
    rule = shape_of if model.kind == "words" else category_of
    return {"character_kinds": ranges_of(rule)._asdict()}
