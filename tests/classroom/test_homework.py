"""`exercise`, `trace --check` and `mark`."""

import csv
import io
import random
import re
import shutil
import subprocess
from collections import Counter
from fractions import Fraction
from pathlib import Path

import pandas as pd
import pytest
from browsing import opened
from reading import run, run_json

from rosenblatt import InputError

CAUSES = ["sign", "bias", "eta", "tie", "no_update_needed"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def points_of(path):
    return [(int(row["x1"]), int(row["x2"]), int(row["y"])) for row in rows_of(path)]


def worked(points, eta, pocket_updates=None, slip=None):
    """The table, by hand. `slip` is a cause, and the update from which it is looked for.

    Returns the lines, and the number of the first that the slip spoilt.
    """
    w1 = w2 = b = Fraction(0)
    alpha, best, lines, spoilt = [0] * len(points), (0, 0, 0, len(points)), [], None
    for visit in range(40 * len(points)):
        u, v, y = points[row := visit % len(points)]
        score = w1 * u + w2 * v + b
        is_due = (score >= 0) != (y > 0) if pocket_updates else y * score <= 0
        w_step = b_step = eta * y
        cause = slip[0] if slip and not spoilt and len(lines) + 1 >= slip[1] else None
        if (cause == "tie" and score == 0) or (cause == "no_update_needed" and y * score > 0):
            is_due, spoilt = not is_due, len(lines) + 1
        elif is_due and cause in ("sign", "bias", "eta"):
            steps = {"sign": (-w_step, -b_step), "bias": (w_step, 0), "eta": (y, y)}
            (w_step, b_step), spoilt = steps[cause], len(lines) + 1
        if not is_due or len(lines) == (pocket_updates or 25):
            continue
        w1, w2, b = w1 + w_step * u, w2 + w_step * v, b + b_step
        alpha[row] += w_step * y
        errors = sum((w1 * p + w2 * q + b >= 0) != (label > 0) for p, q, label in points)
        best = (w1, w2, b, errors) if errors < best[3] else best
        lines.append({"update": len(lines) + 1, "row": f"x{row + 1}", "w1": w1, "w2": w2, "b": b})
        lines[-1] |= {f"alpha{i + 1}": value for i, value in enumerate(alpha)}
        lines[-1] |= dict(zip(("pocket_w1", "pocket_w2", "pocket_b", "record"), best, strict=True))
    return lines, spoilt


def write_answer(path, lines, columns):
    writer = csv.DictWriter(text := io.StringIO(), columns, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(lines)
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text.getvalue().replace("-", "−"), "utf-8")


@pytest.mark.parametrize("algorithm", ["primal", "dual", "pocket"])
def test_200_keys_equal_the_reference(algorithm):
    run(f"exercise --count 200 --updates 4-7 --seed 3 --algorithm {algorithm} --eta0 1/2 -o set")
    problems, lengths = set(), set()
    for number in range(1, 201):
        points, key = points_of(f"set/{number:03}.csv"), rows_of(f"set-keys/{number:03}.key.csv")
        lines, _ = worked(points, Fraction(1, 2), len(key) if algorithm == "pocket" else None)
        for written, line in zip(key, lines, strict=True):
            assert written.pop("row") == line["row"]
            assert all(Fraction(written[name]) == line[name] for name in written.keys() & line)
        problems.add(frozenset(points))
        lengths.add(len(key))
    assert (len(problems), lengths) == (200, {4, 5, 6, 7})


def test_a_seed_repeats_a_set_and_no_other_is_overwritten():
    for flags in ("-o a --seed 1", "-o a --seed 1 --overwrite", "-o b --seed 1", "-o c --seed 2"):
        run(f"exercise --count 3 {flags}")
    a, b, c = ([path.read_bytes() for path in sorted(Path(name).iterdir())] for name in "abc")
    assert a == b != c
    with pytest.raises(InputError, match="already holds files"):
        run("exercise --count 3 -o c")


@pytest.mark.parametrize(
    "flags",
    [
        "--updates 7-4",
        "--updates 999",
        "--rows 2 --features 1 --count 999",
        "--algorithm pocket --rows 2",
    ],
)
def test_an_impossible_request_is_refused(flags):
    with pytest.raises(InputError, match="--updates"):
        run(f"exercise {flags} -o set")
    assert not Path("set").exists()


@pytest.mark.parametrize(
    ("algorithm", "columns"),
    [
        ("primal", "update row w1 w2 b"),
        ("primal", "w1 w2 b"),
        ("dual", "row alpha1 alpha2 alpha3 alpha4 b"),
        ("pocket", "row w1 w2 b pocket_w1 pocket_w2 pocket_b record"),
    ],
)
@pytest.mark.slow
def test_planted_slips_are_found_and_named(algorithm, columns):
    run(f"exercise --count 40 --algorithm {algorithm} --eta0 1/2 -o set")
    planted = {}
    for number in range(1, 41):
        points, key = points_of(f"set/{number:03}.csv"), rows_of(f"set-keys/{number:03}.key.csv")
        most = len(key) if algorithm == "pocket" else None
        for cause in [None, *CAUSES]:
            slip = cause and (cause, 1 + (cause != "tie") * (number % 4))
            lines, spoilt = worked(points, Fraction(1, 2), most, slip)
            right, _ = worked(points, Fraction(1, 2), most)
            if not cause or (spoilt and lines[:spoilt] != right[:spoilt]):  # or it left no mark
                write_answer(f"answers/{number:03}-{cause}.csv", lines, columns.split())
                planted[f"{number:03}-{cause}.csv"] = cause, spoilt, len(lines)
    run("mark set answers -o marks.csv")
    named, total = Counter(), Counter()
    for mark in rows_of("marks.csv"):
        cause, spoilt, length = planted.pop(mark["answer"])
        assert (mark["correct"], mark["first_wrong"]) == (str(not cause).lower(), str(spoilt or ""))
        total[cause] += 1
        if cause and mark["cause"] == cause:
            named[cause] += 1
            assert int(mark["follow_through"]) == length - spoilt, mark
    assert not planted
    assert all(named[cause] >= 0.9 * total[cause] > 9 for cause in CAUSES), (named, total)


def checked(text, flags=""):
    run("sample textbook -o book.csv")
    Path("answer.csv").write_text(text, "utf-8")
    return run_json(f"trace book.csv --check answer.csv {flags}")


@pytest.mark.parametrize("style", ["text", "markdown", "csv", "csv --visits", "text --lang zh"])
@pytest.mark.parametrize("algorithm", ["primal --eta0 1/3", "dual", "pocket --max-updates 5"])
def test_each_printed_table_is_a_right_answer(style, algorithm):
    run("sample textbook -o book.csv")
    table = run(f"trace book.csv --algorithm {algorithm} --style {style}")
    assert checked(table, f"--algorithm {algorithm}")["correct"]


@pytest.mark.parametrize(
    "text",
    [
        "w1,w2,b\n3/2,3/2,1/2\n1,1,0\n½,½,−½\n",
        "\ufeffRow;W₁;W₂;B\r\nx1;1,5;1,5;0,5\r\nx3;1;1;0\r\n\r\nx3;0,5;0,5;– 0,5\r\n",
        "k, w, b\n0, (0, 0), 0\n1, (1.5, 1.5), .5\n2, (1,1), 0\n3, (.5 .5), -.5\n4,,\n",
        "样本，w，b\nx１，（1.5，1.5），0.5\n3，（1，1），0\nX3，（.5，.5），－0.5\n",
        "w1 w2 b\n0 0 0\n1.5 1.5 0.5\n1 1 0\n0.5 0.5 -0.5\n",
        "Ann Lee, class 2\n\n次数,weights,b,remarks\n1,(1.5,1.5)^T,.5,0 <= 0, so "
        "update\n2,(1,1)ᵀ,0\n3,[.5 .5]',-.5,done\n",
        "w0,w1,w2\n.5,1.5,1.5\n0,1,1\n-.5,.5,.5\n",
        "w0,w1,b\n1.5,1.5,.5\n1,1,0\n.5,.5,-.5\n",
        "row\tx1\tx3\tx3\nw1\t1.5\t1\t.5\nw2\t1.5\t1\t.5\nb\t.5\t0\t-.5\n",
        "row,score,w,b\nx1,0,(1.5,1.5),.5\nx2,11,(1.5,1.5),.5\nx3,3.5,(1,1),0\nx1,6,,\nx2,7,,\nx3,2,(.5,.5),-.5\n",
    ],
)
def test_a_table_as_a_student_types_it(text):
    assert checked(text, "--eta0 0.5 --max-updates 3")["correct"]


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("b\n1\n0\n", "--max-updates 2", (1, "incomplete", 0)),
        ("row\nx1\nx3\n", "--max-updates 2", (1, "incomplete", 0)),
        ("row,w,b\nx1,(3,3),1\nx3,,\n", "--max-updates 2", (2, "incomplete", 0)),
        ("row,w,b\nx1,(3,3),1\nx3,(3,3),1\n", "--max-updates 2", (2, "order", 0)),
        ("b\n1\n0\n", "", (3, "unfinished", 0)),
        ("w1,b\n3,1\n2,0\n7,-1\n0,-2\n3,-1\n", "", (3, "arithmetic", 2)),
        ("row\nx2\nx3\n", "", (1, "tie", 1)),
        ("b\n1\n0\n-1\n", "--max-updates 2", (3, "too_many", 0)),
        ("b\n0.33\n0\n-0.3\n", "--eta0 1/3", (3, "arithmetic", 0)),
        ("w1,b\n6,1\n5,1\n", "--algorithm batch", (2, "unknown", 0)),
        ("w1,record\n-1,2\n2,2\n", "--algorithm pocket --no-shuffle", (2, "pocket", 0)),
    ],
)
def test_other_faults(text, flags, expected):
    mark = checked(text, flags)
    assert (mark["first_wrong"], mark["cause"], mark["follow_through"]) == expected


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "empty"),
        ("1,3,3\n", "needs headings"),
        ("w3,b\n1,1\n", "'w3'"),
        ("w1,b\n3,one\n", "line 2: 'one'"),
        ("w1,b\n1,5,0,5\n", "line 2: it has 4 cells"),
        ("b\n(0.5)\n", "may mean a negative"),
        ("b\n1/0\n", "not a number"),
        ("w1,b\n3,1½\n", "not a number"),
    ],
)
def test_an_unreadable_table_is_named(text, says):
    with pytest.raises(InputError, match=says):
        checked(text)


def test_one_unreadable_answer_does_not_stop_the_marking():
    run("exercise --count 3 -o set")
    Path("answers/=bob").mkdir(parents=True)
    Path("answers/=bob/1.csv").write_bytes(Path("set-keys/001.key.csv").read_bytes())
    Path("answers/20240917-002.csv").write_bytes(b"\xff\xfe\x00")
    Path("answers/notes.txt").write_text("hello")
    run("mark set answers -o marks.csv")
    assert [
        (m["answer"], m["problem"], m["correct"], m["cause"]) for m in rows_of("marks.csv")
    ] == [
        ("20240917-002.csv", "002", "", "unreadable"),
        ("'=bob/1.csv", "001", "true", ""),
        ("notes.txt", "", "", "unreadable"),
        ("", "003", "", "no_answer"),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("lang", "title"), [("en", "Problem 002"), ("zh", "习题 002")])
def test_the_sheets_and_the_keys(browser, tmp_path, lang, title):
    run(f"exercise --count 2 --lang {lang} -o set")
    with opened(browser, tmp_path / "set/sheets.html", (360, 700)) as page:
        assert title in page.inner_text("main")
        assert page.locator(".work").first.locator("tr").nth(2).inner_text().strip() == "1"
        assert page.pdf().count(b"/Type /Page\n") == 2
    with opened(browser, tmp_path / "set-keys/keys.html", (360, 700)) as page:
        assert page.locator(".work").first.locator("tr").count() == 2 + len(
            rows_of("set-keys/001.key.csv")
        )
    latex = Path("set/sheets.tex").read_text("utf-8")
    assert title in latex and (lang == "zh" or latex.isascii())


PRIMAL_TABLE = """迭代次数|误分类点|w|b|w·x+b
0||0|0|0
1|x₁|(3,3)^T|1|3x(1)+3x(2)+1
2|x₃|(2,2)^T|0|2x(1)+2x(2)
3|x₃|(1,1)^T|−1|x(1)+x(2)−1
4|x₃|0|−2|−2
5|x₁|(3,3)^T|−1|3x(1)+3x(2)−1
6|x₃|(2,2)^T|−2|2x(1)+2x(2)−2
7|x₃|(1,1)^T|−3|x(1)+x(2)−3
8|0|(1,1)^T|−3|x(1)+x(2)−3"""
DUAL_TABLE = """k|0|1|2|3|4|5|6|7
||x1|x3|x3|x3|x1|x3|x3
α1|0|1|1|1|1|2|2|2
α2|0|0|0|0|0|0|0|0
α3|0|0|1|2|3|3|4|5
b|0|1|0|-1|-2|-1|-2|-3"""


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("algorithm", "table"), [("primal", PRIMAL_TABLE), ("dual", DUAL_TABLE)], ids=["primal", "dual"]
)
def test_li_hangs_tables_in_their_own_layouts(algorithm, table, suffix):
    run("sample textbook -o book.csv")
    for text, first_wrong in (
        (table, None),
        (table.replace("|-1|-2|-1", "|-1|2|-1").replace("0|−2", "0|2"), 4),
    ):
        frame = pd.DataFrame(line.split("|") for line in ["张三", *text.split("\n")])
        (frame.to_csv if suffix == "csv" else frame.to_excel)(
            f"a.{suffix}", header=False, index=False
        )
        mark = run_json(f"trace book.csv --algorithm {algorithm} --check a.{suffix}")
        assert (mark["first_wrong"], mark["cell"], mark["lines"]) == (
            first_wrong,
            first_wrong and "b",
            7,
        )


def test_200_runs_in_the_students_own_orders():
    run("exercise --count 200 --shuffle mistakes -o set")
    generator, planted = random.Random(0), {}
    for number in range(1, 201):
        points, lines = points_of(f"set/{number:03}.csv"), []
        w1 = w2 = b = 0
        while wrong := [i for i, (u, v, y) in enumerate(points) if y * (w1 * u + w2 * v + b) <= 0]:
            u, v, y = points[row := generator.choice(wrong)]
            w1, w2, b = w1 + y * u, w2 + y * v, b + y
            lines.append({"row": f"x{row + 1}", "w1": w1, "w2": w2, "b": b})
        write_answer(f"answers/{number:03}-right.csv", lines, list(lines[0]))
        at = generator.randrange(len(lines))
        lines[at]["w2"] += 1
        write_answer(f"answers/{number:03}-slip.csv", lines, list(lines[0]))
        planted |= {
            f"{number:03}-right.csv": ("", ""),
            f"{number:03}-slip.csv": (str(at + 1), "w2"),
        }
    run("mark set answers -o marks.csv")
    marks = rows_of("marks.csv")
    assert {mark["answer"]: (mark["first_wrong"], mark["cell"]) for mark in marks} == planted
    assert all((mark["points"] == mark["out_of"]) == (mark["correct"] == "true") for mark in marks)


@pytest.mark.parametrize(
    "flags",
    [
        "--algorithm error-correction --eta0 1/2",
        "--no-fit-intercept",
        "--coef-init 1,-1/2 --intercept-init 2 --eta0 2",
    ],
)
def test_other_kinds_of_problem(flags):
    run(f"exercise --count 5 {flags} -o set")
    for number in range(1, 6):
        mark = run_json(f"trace set/00{number}.csv {flags} --check set-keys/00{number}.key.csv")
        assert mark["correct"] and 4 <= mark["lines"] <= 7


def test_a_key_has_the_bound():
    run("exercise --count 1 --bound -o set")
    bound = int(run_json("separable set/001.csv")["bound"])
    assert f"at most {bound} updates" in Path("set-keys/keys.html").read_text("utf-8")
    assert "at most" not in Path("set/sheets.html").read_text("utf-8")


def test_marks_in_chinese():
    run("exercise --count 4 -o set")
    Path("answers").mkdir()
    for name, text in {
        "001": b"w1,w2,b\n9,9,9\n",
        "002": b"\xff\xfe\x00",
        "003": b"w1,b\n?,1",
        "x": b"1",
    }.items():
        Path(f"answers/{name}.csv").write_bytes(text)
    run("mark set answers --lang zh -o marks.csv")
    marks = rows_of("marks.csv")
    assert (marks[0]["是否正确"], marks[0]["得分"], marks[-1]["原因"]) == ("否", "0", "未提交")
    assert all(mark["评语"] for mark in marks)
    words = set(re.findall("[A-Za-z]{2,}", Path("marks.csv").read_text("utf-8")))
    assert words <= {"csv", "CSV", "UTF", "xlsx"}


def test_the_books_whole_tables():
    run("sample textbook -o book.csv")
    assert run_json("trace book.csv --algorithm dual")["gram"] == [
        [18, 21, 6],
        [21, 25, 7],
        [6, 7, 2],
    ]
    assert run("trace book.csv --algorithm dual").split("\n")[1].split() == ["x1", "18", "21", "6"]
    haykin = "trace book.csv --algorithm error-correction"
    for flags, cells in {
        "--eta0 1/2": "2 x3 7 1 -2 1/2",
        "--rule absolute": "2 x3 7 1 -2 3",
        "--activation relu --eta0 0.1": "1 x1 0 0 1 0.1",
        "--visits": "2 x2 44 1 0 1",
    }.items():
        lines = [" ".join(line.split()) for line in run(f"{haykin} --epochs 3 {flags}").split("\n")]
        assert "v φ(v) d−y η(n)" in lines[0] and any(line.startswith(cells) for line in lines)


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [
        "--updates 8-12",
        "--algorithm pocket --lang zh --updates 8-12",
        "--algorithm dual --rows 8 --updates 18-22",
        "--algorithm error-correction --bound",
    ],
)
def test_each_sheet_fits_one_page(browser, tmp_path, flags):
    run(f"exercise --count 2 {flags} -o set")
    with opened(browser, tmp_path / "set/sheets.html", (1280, 720)) as page:
        for paper in ("A4", "Letter"):
            assert page.pdf(format=paper).count(b"/Type /Page\n") == 2
    program = "xelatex" if "zh" in flags else "pdflatex"
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    for path in ("set-keys/keys.tex", "set/sheets.tex"):
        log = subprocess.check_output(
            [program, "-halt-on-error", path], stdin=subprocess.DEVNULL, errors="replace"
        )
    assert "(2 pages" in log
