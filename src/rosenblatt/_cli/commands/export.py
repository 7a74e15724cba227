"""`rosenblatt export`"""

from typing import Annotated

import typer

from ..._base.text import listed
from ..._deploy.exports.request import DIALECT, DIALECTS, TABLE
from ..flags import Json, ModelPath, Overwrite, output_option, with_flags
from ..writing.output import say, say_json
from ..writing.overwriting import check_outputs, protect


@with_flags
def export(
    model: ModelPath,
    output: Annotated[
        str, output_option("Its suffix is the target, such as .py, .mjs, .h, .sql or .onnx.")
    ],
    dialect: Annotated[
        str, typer.Option(metavar="|".join(DIALECTS), help="For SQL: the database.")
    ] = DIALECT,
    table: Annotated[str, typer.Option(metavar="NAME", help="For SQL: the table to read.")] = TABLE,
    as_json: Json = False,
    overwrite: Overwrite = False,
) -> None:
    """Write a model as one file of Python, JavaScript, C, SQL or ONNX."""
    check_outputs([model], [output])
    protect(overwrite, export=output)
    from ..._deploy.exports.targets import export_model, suffix_of
    from ..._tables.saving.model_file import read_model

    _, inputs, outputs = export_model(read_model(model), output, suffix_of(output), dialect, table)
    if as_json:
        say_json({"inputs": inputs, "outputs": outputs})
    else:
        offered = f" Outputs: {listed(outputs)}." if outputs else ""
        say(f"Wrote {output}. Inputs: {listed(inputs, 20)}.{offered}")
