"""`exercise`, `trace --check` and `mark`."""

import csv
import io
from collections import Counter
from fractions import Fraction
from pathlib import Path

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
        "\ufeffRow;W₁;B\r\nx1;1,5;0,5\r\nx3;1;0\r\n\r\nx3;0,5;– 0,5\r\n",
        "k, w, b\n0, (0, 0), 0\n1, (1.5, 1.5), .5\n2, (1,1), 0\n3, (.5 .5), -.5\n4,,\n",
        "样本，b\nx１，0.5\n3，0\nX3，－0.5\n",
        "w1 b\n0 0\n1.5 0.5\n1 0\n0.5 -0.5\n",
    ],
)
def test_a_table_as_a_student_types_it(text):
    assert checked(text, "--eta0 0.5 --max-updates 3")["correct"]


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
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
        ("1,3,3\n", "first line must name"),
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
