"""`rosenblatt exercise`"""

import re
from fractions import Fraction
from pathlib import Path
from typing import Annotated

import typer

from ..._base.catalogue import Language
from ..._base.errors import InputError
from ..._base.text import counted
from ..._io.files.atomic import replacing
from ..flags import AnyOrder, Lang, is_any_order, with_flags
from ..writing.output import note

MOST_UPDATES = 30
ALGORITHMS = ("primal", "dual", "pocket", "error-correction")
_SIGNED_NUMBER = r"-?(\d{1,3}(/[1-9]\d{0,2})?|\d{0,3}\.\d{1,4})"
# A short positive number: a whole one or a fraction, a decimal, or one such as 2.0.
_SHORT_NUMBER = r"[1-9]\d{0,2}(/[1-9]\d{0,2})?|\d{0,3}\.\d{0,3}[1-9]0*|[1-9]\.0+"


@with_flags
def exercise(
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FOLDER", help="A new folder for the set.")
    ],
    count: Annotated[int, typer.Option(min=1, max=999, help="How many problems.")] = 30,
    updates: Annotated[str, typer.Option(metavar="N|A-B", help="Each one's updates.")] = "4-7",
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same set.")] = 0,
    algorithm: Annotated[str, typer.Option(metavar="|".join(ALGORITHMS))] = "primal",
    rows: Annotated[
        int | None, typer.Option(min=2, max=12, help="Points in each: 4, or 5 for Pocket.")
    ] = None,
    width: Annotated[
        int, typer.Option("--features", min=1, max=5, help="Coordinates of a point.")
    ] = 2,
    eta0: Annotated[str, typer.Option(metavar="ETA", help="The rate, such as 0.5 or 1/2.")] = "1",
    tie: Annotated[
        str | None, typer.Option(metavar="update|positive|negative", help="As in trace.")
    ] = None,
    fit_intercept: Annotated[
        bool, typer.Option(help="Without it, the line passes through the origin.")
    ] = True,
    coef_init: Annotated[str | None, typer.Option(metavar="W1,W2", help="The starting w.")] = None,
    intercept_init: Annotated[str, typer.Option(metavar="B", help="The starting b.")] = "0",
    shuffle: AnyOrder = None,
    bound: Annotated[
        bool, typer.Option("--bound", help="Also ask for R, γ and the bound.")
    ] = False,
    lang: Lang = "en",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier set.")] = False,
) -> None:
    """Write different problems to work by hand, with printable sheets and keys."""
    language = Language(lang)
    is_pocket = algorithm == "pocket"
    rows = rows or (5 if is_pocket else 4)
    if algorithm not in ALGORITHMS:
        raise InputError(f"--algorithm must be one of {', '.join(ALGORITHMS)}.")
    own_tie = {"pocket": "positive", "error-correction": "negative"}.get(algorithm, "update")
    tie = tie or own_tie
    if tie not in ("update", "positive", "negative"):
        raise InputError("--tie must be update, positive or negative.")
    if tie != own_tie and algorithm in ("dual", "error-correction"):
        raise InputError(f"With --algorithm {algorithm}, --tie must be {own_tie}.")
    w = re.findall(r"[^\s,()]+", (coef_init or "").replace("−", "-"))
    b = intercept_init.replace("−", "-")
    if len(w) not in (0, width) or not all(re.fullmatch(_SIGNED_NUMBER, x) for x in [*w, b]):
        raise InputError(
            f"--coef-init takes {counted(width, 'short number')}, and --intercept-init one."
        )
    if any(map(Fraction, [*w, b])) and (algorithm == "dual" or bound):
        raise InputError("The dual form and --bound are for a run that starts from zero.")
    if (Fraction(b) and not fit_intercept) or (bound and is_pocket):
        raise InputError(
            "--intercept-init cannot go with --no-fit-intercept, nor --bound with Pocket, whose "
            "problems are not separable."
        )
    if not re.fullmatch(_SHORT_NUMBER, eta0):
        raise InputError("--eta0 must be a short positive number, such as 2, 0.5 or 1/3.")
    update_counts = _range_of(updates)
    from ..._classroom.homework.exercises import (
        MANIFEST,
        Conventions,
        make_exercises,
        manifest_text,
    )
    from ..._classroom.pages.exercises import write_sheets

    conventions = Conventions(
        algorithm, eta0, tie, fit_intercept, w, b, is_any_order(shuffle), bound
    )
    drawn = make_exercises(conventions, count, update_counts, (rows, width), seed)
    exercises = {f"{number:03}": problem for number, problem in enumerate(drawn, 1)}
    texts = {MANIFEST: manifest_text(conventions, exercises)}  # of the files to write, by name
    folder = Path(output)
    key_folder = folder.resolve().with_name(f"{folder.resolve().name}-keys")
    for place in (folder, key_folder):
        if (
            place.exists()
            and any(place.iterdir())
            and not (overwrite and (place / MANIFEST).exists())
        ):
            raise InputError(
                f"{place} already holds files. Name a new folder or, to replace an earlier set, "
                "add --overwrite."
            )
    keys = {name: problem.key(conventions, language) for name, problem in exercises.items()}
    problems = {f"{name}.csv": problem.csv() for name, problem in exercises.items()}
    answers = {f"{name}.key.csv": key.to_csv() for name, key in keys.items()}
    for place, files in ((folder, problems), (key_folder, answers)):
        place.mkdir(parents=True, exist_ok=True)
        for stale in place.iterdir():
            if re.fullmatch(r"\d{3}(\.key)?\.csv|keys\.(html|tex)", stale.name):
                stale.unlink()
        for name, text in (texts | files).items():
            with replacing(place / name, text=True) as file:
                file.write(text)
        write_sheets(place, conventions, keys, language, is_key=place == key_folder)
    note(
        f"Wrote {counted(count, 'problem')} to {output}, with sheets.html to print. The keys are "
        f"in {key_folder.name}, beside it."
    )


def _range_of(updates: str) -> range:
    """The numbers of updates that a text such as 5 or 4-7 allows."""
    match = re.fullmatch(r"([0-9]{1,9})(?:[-–]([0-9]{1,9}))?", updates)
    least, most = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not 1 <= least <= most <= MOST_UPDATES:
        raise InputError(
            f"--updates must be a number or a range such as 4-7, up to {MOST_UPDATES}."
        )
    return range(least, most + 1)
