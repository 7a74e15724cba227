"""`rosenblatt inspect`"""

from typing import Annotated

import typer

from .._options import KINDS
from .._text import counted, listed, quoted
from .flags import Json, ModelPath
from .output import say, say_json, say_table


def inspect(
    model: ModelPath,
    top: Annotated[int, typer.Option(min=1, help="Features to show for each hyperplane.")] = 10,
    as_json: Json = False,
) -> None:
    """Show a model's settings and its strongest features."""
    from .._persist.model_file import read_model
    from .._pipeline.top_features import top_features

    saved = read_model(model)
    record, features, names = saved.model.record, top_features(saved, top), saved.class_names()
    settings = {
        name: x.tolist() if hasattr(x, "tolist") else x
        for name, x in saved.algorithm.values().items()
    }
    schema = saved.encoding.schema if saved.encoding else None
    if as_json:
        say_json(
            {
                "algorithm": saved.algorithm.name,
                "settings": settings,
                "classes": names,
                "features": saved.model.n_features,
                "label": schema and schema.label,
                "columns": schema and {kind: schema.columns(kind) for kind in KINDS},
                "epochs": record.n_iter,
                "updates": record.n_updates,
                "converged": record.converged,
                "stop_reason": record.stop_reason,
                "strongest": features,
            }
        )
        return
    say(f"The {saved.algorithm.name} perceptron, on {counted(saved.model.n_features, 'feature')}.")
    column = f" of {quoted(schema.label)}" if schema and schema.label else ""
    say(f"Classes{column}: {listed(names, 30)}.")
    say(record.summary(), "")
    say_table([["setting", "value"], *settings.items()], left=2)
    say("")
    if features:
        say("The strongest features. A positive weight speaks for the class.")
        rows = [[item["class"], item["feature"], f"{item['weight']:+.4g}"] for item in features]
        say_table([["class", "feature", "weight"], *rows], left=2)
    elif hasattr(saved.model, "support"):
        say(
            f"It has {counted(len(saved.model.support), 'support vector')}, and no weight per "
            "feature."
        )
    else:
        say("No feature has a weight of its own.")
