"""`rosenblatt mark`"""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

import typer

from ..._base.catalogue import Language
from ..._base.errors import InputError
from ..._base.options import FileOptions
from ..._base.text import counted
from ..flags import Lang, Overwrite, output_option, with_flags
from ..writing.output import destination, note, table_suffix
from ..writing.overwriting import check_outputs, protect

COLUMNS = [
    "answer",
    "problem",
    "correct",
    "first_wrong",
    "cause",
    "follow_through",
    "lines",
    "comment",
]


@with_flags
def mark(
    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="What exercise wrote.")],
    answers: Annotated[
        str, typer.Argument(metavar="ANSWERS", help="A folder of files such as 007-ann.csv.")
    ],
    output: Annotated[str | None, output_option("Write the marks here.")] = None,
    encoding: Annotated[str, typer.Option(help="Of the answers.")] = FileOptions().encoding,
    lang: Lang = "en",
    overwrite: Overwrite = False,
) -> None:
    """Mark a folder of answers: each one's first wrong line, its cause, and what follows."""
    language = Language(lang)
    root = Path(answers)
    if not root.is_dir():
        raise InputError(f"{answers} is not a folder. For one answer, use trace --check.")
    check_outputs([folder, answers], table=output)
    protect(overwrite, data=output)
    import numpy as np

    from ..._classroom.homework.exercises import read_manifest
    from ..._classroom.homework.marking import mark_answer

    conventions, exercises = read_manifest(Path(folder))
    marks: list[dict[str, Any]] = []
    for path in sorted(root.rglob("*")):
        name = path.relative_to(root)
        is_hidden = any(segment.startswith((".", "__MACOSX")) for segment in name.parts)
        if not path.is_file() or is_hidden:
            continue
        line: dict[str, Any] = {"answer": name.as_posix()}
        marks.append(line)
        try:
            line["problem"] = problem = _problem_named_in(name, exercises)
            key = exercises[problem].key(conventions, language)
            result = mark_answer(str(path), encoding, key, np.array(exercises[problem].X))
            comment = language.space.join(result.sentences(key, language))
            line |= result.figures() | {"comment": comment}
        except (InputError, OSError) as error:
            line |= {"cause": "unreadable", "comment": str(error)}
    right = sum(line.get("correct", False) for line in marks)
    unread = sum(line.get("cause") == "unreadable" for line in marks)
    summary = f"Of {counted(len(marks), 'answer')}, {right:,} right and {unread:,} unreadable."
    unanswered = exercises.keys() - {line.get("problem") for line in marks}
    marks += [{"problem": problem, "cause": "no_answer"} for problem in sorted(unanswered)]
    _write_marks(marks, output)
    note(f"{summary} No answer came for {counted(len(unanswered), 'problem')}.")


def _write_marks(marks: list[dict[str, Any]], output: str | None) -> None:
    from ..writing.writers import writer_for

    with destination(output) as out:
        writer = writer_for(out, table_suffix(output), as_json=False, jsonl=False)

        def cell(value: Any) -> Any:
            if isinstance(value, bool):
                return writer.truth(value)
            return writer.text(value) if isinstance(value, str) else value

        writer.write(COLUMNS, [[cell(line.get(column)) for line in marks] for column in COLUMNS])
        writer.finish(COLUMNS)


def _problem_named_in(path: Path, names: Collection[str]) -> str:
    """The one problem whose number is in the file's name, or else in its folder's."""
    for segment in reversed(path.parts):
        numbers = re.findall(r"[0-9]+", segment)
        problems = {number for number in numbers if number in names}
        if not problems:  # 7 may stand for 007
            problems = {number.zfill(3) for number in numbers}.intersection(names)
        if len(problems) == 1:
            return problems.pop()
        if problems:
            break
    raise InputError("Its name must hold the number of one problem, as 007-ann.csv does.")
