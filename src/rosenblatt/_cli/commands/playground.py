"""`rosenblatt playground`"""

import os
from dataclasses import replace
from typing import Annotated

import typer

from ..._base.catalogue import Language
from ..._base.errors import InputError
from ..._base.options import FeatureOptions, FileOptions
from ..._base.text import Option, counted, listed
from ..flags import Lang, Overwrite, Positive, output_option, with_flags
from ..writing.output import note
from ..writing.overwriting import check_outputs, protect


@with_flags
def playground(
    data: Annotated[
        str | None,
        typer.Argument(metavar="[DATA]", help="Points to start from, with two features."),
    ] = None,
    output: Annotated[str, output_option("The page.")] = "playground.html",
    lang: Lang = "en",
    positive: Positive = None,
    overwrite: Overwrite = False,
    *,
    file: FileOptions,
    columns: FeatureOptions,
) -> None:
    """Write an offline page on which to move points and watch a perceptron learn them."""
    check_outputs([data], [output])
    protect(overwrite, page=output)
    language = Language(lang)
    from ..._classroom.pages.playground import MOST_POINTS, FilePoints, playground_page
    from ..._tables.data.plan import Plan
    from ..loading import read_dataset

    points = None
    if data:
        plan = Plan(replace(columns, scale=False), traits=frozenset({"playground"}))
        dataset = read_dataset(data, file, plan, keep_digits=True)
        encoding = dataset.encoding
        if encoding.width != 2 or len(encoding.labels) != 2 or dataset.rows > MOST_POINTS:
            raise InputError(
                f"The playground takes 2 features, 2 classes and up to {MOST_POINTS} rows. This "
                f"has {counted(encoding.width, 'feature')}, {len(encoding.labels):,} and "
                f"{dataset.rows:,}. Leave columns out with {Option('ignore')}."
            )
        names = [*encoding.feature_names(), encoding.schema.label or "y"]
        place = 1 if positive is None else encoding.find_class(positive.strip())
        if place < 0:
            raise InputError(f"--positive must be one of {listed(encoding.labels)}.")
        is_positive = dataset.batch.targets == place
        classes = encoding.labels[1 - place], encoding.labels[place]
        points = FilePoints(
            os.path.basename(data), dataset.as_written(), is_positive, names, classes
        )
    playground_page(output, language, points)
    note(f"Wrote {output}. Open it in a browser.")
