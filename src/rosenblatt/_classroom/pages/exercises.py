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
_MATHEMATICS |= {"Σ": r"$\sum$", "γ": r"$\gamma$", "φ": r"$\varphi$", "±": r"$\pm$"}
TABLES_HEIGHT, LINE_HEIGHT = 160, 10  # millimetres: for a sheet's tables, and the most for a line


class Sheet(NamedTuple):
    """What is printed for one problem. A table's first line is its headings."""

    title: str
    task: str
    points: list[list[str]]
    table: list[list[str]]
    ending: str

    @property
    def line_height(self) -> float:
        """The millimetres for each line of its tables, with which they fit on one page."""
        return min(LINE_HEIGHT, TABLES_HEIGHT / (len(self.points) + len(self.table)))


def write_sheets(
    folder: Path, conventions: Conventions, keys: Mapping[str, Trace], say: Language, is_key: bool
) -> None:
    """Write the problems' sheets, or else their keys, into the folder in HTML and in LaTeX."""
    # Every sheet has as many empty lines, so that they do not give the answer away.
    room = max(map(len, keys.values())) + (6 if conventions.any_order else 2)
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
    points = [[say("row"), "x", "y"]]
    for number, (x, y) in enumerate(zip(dense(key.X), key.y, strict=True), 1):
        points.append([f"x{number}", key._cell(x), f"{y:+.0f}"])
    if gram := key._gram_cells():  # it stands beside the points
        points[0] += [f"G(i, {j})" for j in range(1, len(gram))]
        for cells, (_, *products) in zip(points[1:], gram[1:], strict=True):
            cells += products if is_key else [""] * len(products)
    lines = key._cells()
    asked = [j for j, head in enumerate(lines[0]) if head not in (say("loss"), say("remaining"))]
    table = [[line[j] for j in asked] for line in lines]
    if not is_key:
        table[2:] = [[str(number)] + [""] * (len(asked) - 1) for number in range(1, room + 1)]
    title = say("key_title" if is_key else "sheet_title", name=name)
    return Sheet(
        title,
        _task(key, conventions, say),
        points,
        table,
        _ending(key, conventions, say) if is_key else "",
    )


def _task(key: Trace, conventions: Conventions, say: Language) -> str:
    """What the student is to do, with every convention that the answer depends on."""
    algorithm, start = conventions.algorithm, key.start
    assert start.coef is not None
    weights = "α = 0" if algorithm == "dual" else f"w = {key._cell(start.coef)}"
    tie = "dual" if algorithm == "dual" else conventions.tie
    sentences = [
        say(f"task_{algorithm}", updates=len(key), record=start.pocket_errors),
        say(
            "task_start", start=f"{weights}, b = {key._cell(start.intercept)}", eta=conventions.eta0
        ),
        "" if conventions.fit_intercept else say("task_origin"),
        say("task_any_order" if conventions.any_order else "task_in_turn"),
        say(f"task_tie_{tie}"),
        "" if algorithm == "pocket" else say("task_stop"),
        say("task_table"),
    ]
    if conventions.asks_bound:
        sentences += [say("task_bound"), say("about_radius") if conventions.fit_intercept else ""]
    return say.space.join(filter(None, sentences))


def _ending(key: Trace, conventions: Conventions, say: Language) -> str:
    """What a key says below its table."""
    sentences = [key._headline()]
    if conventions.any_order:
        sentences.append(say("one_of_many"))
    if conventions.asks_bound:
        from ..._proofs.questions.margins import novikoff_bound

        found = novikoff_bound(key.X, key.y, fit_intercept=conventions.fit_intercept)
        radius, gamma = f"{found.radius:.4g}", f"{found.margin:.4g}"
        sentences.append(say("novikoff", bound=int(found.bound), radius=radius, gamma=gamma))
    return say.space.join(sentences)


def _latex(sheets: list[Sheet], say: Language, is_key: bool) -> str:
    """The sheets as a LaTeX document. Each problem has a page, and the keys run on."""

    def text(sentence: str) -> str:
        return for_latex(sentence).translate(str.maketrans(_MATHEMATICS))

    lines = [rf"\documentclass[a4paper]{{{'ctexart' if say.name == 'zh' else 'article'}}}"]
    lines += [r"\usepackage[margin=2cm]{geometry}", r"\linespread{1}", r"\pagestyle{empty}"]
    lines += [r"\setlength{\parindent}{0pt}", r"\setlength{\parskip}{1em}", r"\begin{document}"]
    for sheet in sheets:
        stretch = 1.2 if is_key else sheet.line_height / 4.5  # a plain line is 4.5 mm high
        lines += [rf"\renewcommand{{\arraystretch}}{{{stretch:.2f}}}"]
        lines += [rf"\section*{{{text(sheet.title)}}}"]
        if not is_key:
            lines += [rf"{text(say('your_name'))} \rule{{7cm}}{{0.4pt}}", ""]
        lines += [text(sheet.task), "", *latex_table(sheet.points, is_ruled=not is_key), ""]
        lines += [*latex_table(sheet.table, is_ruled=not is_key), ""]
        lines.append(text(sheet.ending) if is_key else r"\newpage")
    return "\n".join([*lines, r"\end{document}", ""])
