"""`rosenblatt mark`"""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

import typer

from ..._base.catalogue import Language
from ..._base.errors import InputError
from ..._base.options import FileOptions
from ..._base.text import printable
from ..flags import AnyOrder, Lang, Overwrite, is_any_order, output_option, with_flags
from ..writing.output import note
from ..writing.overwriting import check_outputs, protect

# The columns of the marks, each with its Chinese heading.
COLUMNS = {
    "answer": "文件",
    "problem": "题号",
    "correct": "是否正确",
    "first_wrong": "首次出错的更新",
    "cause": "原因",
    "follow_through": "其后推算无误的行数",
    "lines": "行数",
    "comment": "评语",
    "cell": "出错的列",
    "points": "得分",
    "out_of": "满分",
}


@with_flags
def mark(
    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="What exercise wrote.")],
    answers: Annotated[
        str, typer.Argument(metavar="ANSWERS", help="A folder of files such as 007-ann.csv.")
    ],
    output: Annotated[str | None, output_option("Write the marks here.")] = None,
    encoding: Annotated[str, typer.Option(help="Of the answers.")] = FileOptions().encoding,
    shuffle: AnyOrder = None,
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
    from ..writing.writers import write_table

    conventions, exercises = read_manifest(Path(folder))
    any_order = is_any_order(shuffle) or conventions.any_order
    marks: list[dict[str, Any]] = []
    for path in sorted(root.rglob("*")):
        name = path.relative_to(root)
        is_hidden = any(segment.startswith((".", "__MACOSX", "~$")) for segment in name.parts)
        if not path.is_file() or is_hidden:
            continue
        line: dict[str, Any] = {"answer": name.as_posix()}
        marks.append(line)
        try:
            line["problem"] = problem = _problem_named_in(name, exercises, language)
            key = exercises[problem].key(conventions, language)
            result = mark_answer(
                str(path), encoding, key, np.array(exercises[problem].X), any_order
            )
            comment = language.space.join(result.sentences(key, language))
            line |= result.as_json() | {"comment": comment}
        except OSError as error:
            line |= {
                "cause": "unreadable",
                "comment": language("answer_unopened", reason=error.strerror),
            }
        except InputError as error:
            # The mark already names the file, without the teacher's folders.
            line |= {
                "cause": "unreadable",
                "comment": str(error).removeprefix(f"{printable(path)}: "),
            }
    right = sum(line.get("correct", False) for line in marks)
    unread = sum(line.get("cause") == "unreadable" for line in marks)
    count = len(marks)
    unanswered = sorted(exercises.keys() - {line.get("problem") for line in marks})
    marks += [
        {"problem": name, "cause": "no_answer", "comment": language("no_answer")}
        for name in unanswered
    ]
    table = {column: [line.get(column) for line in marks] for column in COLUMNS}
    write_table(output, _in_chinese(table, language) if language.name == "zh" else table)
    note(language("marked_all", count=count, right=right, unread=unread, missing=len(unanswered)))


def _in_chinese(table: dict[str, list[Any]], say: Language) -> dict[str, list[Any]]:
    words = {
        "correct": [{True: "是", False: "否", None: None}[value] for value in table["correct"]],
        "cause": [cause and say(f"cause_{cause}") for cause in table["cause"]],
        "cell": [say("row") if cell == "row" else cell for cell in table["cell"]],
    }
    return {COLUMNS[column]: values for column, values in (table | words).items()}


def _problem_named_in(path: Path, names: Collection[str], say: Language) -> str:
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
    raise InputError(say("answer_unnamed"))
