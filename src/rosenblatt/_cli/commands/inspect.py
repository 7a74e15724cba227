"""`rosenblatt inspect`"""

from typing import Annotated

import typer

from ..flags import Json, ModelPath


def inspect(
    model: ModelPath,
    top: Annotated[int, typer.Option(min=1, help="Features to show for each hyperplane.")] = 10,
    as_json: Json = False,
) -> None:
    """Show a model's settings and the columns and features that matter most."""
    from ..._tables.saving.model_file import read_model
    from ..tasks import task_of

    saved = read_model(model)
    task_of(saved).describe(saved, top, as_json)
