"""Printable sheets of problems, and their keys: in HTML and in LaTeX."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ..._base.catalogue import Language
from ..._base.text import for_latex
from ..._core.models.matrices import dense
from ..._drawing.page import page_of
from ..._io.files.atomic import replacing
from ..homework.exercises import Conventions
from ..traces.results import Trace
from ..traces.table import latex_table

_MATHEMATICS = {"η": r"$\eta$", "α": r"$\alpha$", "≤": r"$\le$", "·": r"$\cdot$", "−": "$-$"}


class Sheet(NamedTuple):
    """What is printed for one problem. A table's first line is its headings."""

    title: str
    task: str
    points: list[list[str]]
    table: list[list[str]]
    ending: str


def write_sheets(
    folder: Path, conventions: Conventions, keys: Mapping[str, Trace], say: Language, is_key: bool
) -> None:
    """Write the problems' sheets, or else their keys, into the folder in HTML and in LaTeX."""
    # Every sheet has as many empty lines, so that they do not give the answer away.
    room = max(map(len, keys.values())) + 2
    name = "keys" if is_key else "sheets"
    sheets = [_sheet(problem, key, conventions, say, room, is_key) for problem, key in keys.items()]
    page = page_of(__package__, "exercises.html", "", say, sheets=sheets, is_key=is_key)
    page.save(folder / f"{name}.html")
    with replacing(folder / f"{name}.tex", text=True) as file:
        file.write(_latex(sheets, say, is_key))


def _sheet(
    name: str, key: Trace, conventions: Conventions, say: Language, room: int, is_key: bool
) -> Sheet:
    """One problem's page. Unless it is the key, its table has the start and `room` empty lines."""
    task = [say(f"task_{conventions.algorithm}", eta=conventions.eta0, updates=len(key))]
    task += [say(f"task_tie_{conventions.tie}"), say("task_table")]
    points = [[say("row"), "x", "y"]]
    for number, (x, y) in enumerate(zip(dense(key.X), key.y, strict=True), 1):
        points.append([f"x{number}", key._cell(x), f"{y:+.0f}"])
    lines = key._cells()
    asked = [j for j, head in enumerate(lines[0]) if head not in (say("loss"), say("remaining"))]
    table = [[line[j] for j in asked] for line in lines]
    if not is_key:
        table[2:] = [[str(number)] + [""] * (len(asked) - 1) for number in range(1, room + 1)]
    title = say("key_title" if is_key else "sheet_title", name=name)
    return Sheet(title, say.space.join(task), points, table, key._headline() if is_key else "")


def _latex(sheets: list[Sheet], say: Language, is_key: bool) -> str:
    """The sheets as a LaTeX document."""

    def text(sentence: str) -> str:
        return for_latex(sentence).translate(str.maketrans(_MATHEMATICS))

    lines = [rf"\documentclass{{{'ctexart' if say.name == 'zh' else 'article'}}}"]
    lines += [r"\setlength{\parindent}{0pt}", r"\setlength{\parskip}{1em}"]
    if not is_key:  # room to write
        lines += [r"\renewcommand{\arraystretch}{1.6}", r"\setlength{\tabcolsep}{1em}"]
    lines.append(r"\begin{document}")
    for sheet in sheets:
        lines += [rf"\section*{{{text(sheet.title)}}}", "" if is_key else text(sheet.task), ""]
        lines += [*latex_table(sheet.points), "", *latex_table(sheet.table), ""]
        lines.append(text(sheet.ending) if is_key else r"\newpage")
    return "\n".join([*lines, r"\end{document}", ""])
