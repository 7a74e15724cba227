import contextlib
import csv
import itertools
import json
import re

import numpy as np
import pytest
from browsing import opened
from sklearn.datasets import make_blobs

import rosenblatt as rb
from rosenblatt import datasets
from rosenblatt._classroom.pages.trace import trace_report
from rosenblatt._drawing.page import percent

pytestmark = pytest.mark.slow

SCRIPT, FORMULA = "<script>alert(1)</script>", "=1+1 $x^2$ 正"


@pytest.fixture
def visit(browser, tmp_path):
    """Open the report at a phone's width."""
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(opened(browser, tmp_path / "report.html"))


def write(path, X, y, head=None):
    head = head or [*(f"f{j}" for j in range(len(X[0]))), "label"]
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([head, *([*x, label] for x, label in zip(X, y, strict=True))])


def test_the_player_follows_the_table(cli, visit, tmp_path):
    write(tmp_path / "book.csv", *datasets.textbook())
    cli("trace", "book.csv", "--report", "report.html")
    page = visit()

    def position():
        update = page.inner_text("[aria-current] td")
        assert page.input_value("#slider") == update
        return int(update)

    assert "Converged after 7 updates" in page.inner_text(".lead")
    page.click("#back")
    assert position() == 0
    page.click("#next")
    first_line = page.get_attribute("#after", "d")
    page.keyboard.press("ArrowRight")
    assert position() == 2
    assert "w = (3, 3) − 1·(1, 1) = (2, 2)" in page.inner_text("#arithmetic")
    assert page.get_attribute("#before", "d") == first_line != page.get_attribute("#after", "d")
    page.locator("#slider").fill("5")
    page.locator("#slider").press("ArrowLeft")
    assert position() == 4
    page.click("#steps tbody tr:nth-child(7)")
    assert position() == 6
    page.click("#play")
    page.wait_for_selector("#steps tbody tr:last-child[aria-current]")
    assert (position(), page.inner_text("#play")) == (7, "Play")


@pytest.mark.parametrize(
    ("estimator", "features", "frames"),
    [(rb.PocketPerceptron(), 2, 251), (rb.Perceptron(), 20, 251), (rb.KernelPerceptron(), 2, 200)],
    ids=["pocket", "wide", "curved"],
)
def test_long_traces_play_to_their_end(estimator, features, frames, visit, tmp_path):
    X = np.random.default_rng(0).standard_normal((500, features))
    run = rb.trace(estimator, X, np.arange(500) % 2, max_steps=250)
    trace_report(tmp_path / "report.html", "noise.csv", run, "primal", None)
    page = visit()
    assert page.locator("#steps tbody tr").count() == frames
    assert "A sample of 400 of the 500 rows" in page.inner_text("main")
    assert ("of the 250 updates" in page.inner_text("main")) == (frames < 251)
    page.locator("#slider").fill(str(frames - 1))
    assert page.inner_text("[aria-current] td") == "250"
    assert page.inner_text("#arithmetic").startswith("Update 250 of 250")


@pytest.mark.parametrize("command", ["train", "trace", "separable"])
def test_labels_stay_text(command, cli, visit, tmp_path):
    labels = [FORMULA, FORMULA, SCRIPT, SCRIPT]
    write(tmp_path / "<i>.csv", [[1, 2], [2, 1], [8, 7], [9, 9]], labels, ["<b>x</b>", "身高", "y"])
    cli(command, "<i>.csv", "--report", "report.html")
    page = visit()
    text = page.text_content("main")
    assert all(label in text for label in (SCRIPT, FORMULA, "<i>.csv"))
    pictures = page.locator("svg").all_text_contents()
    assert any("<b>x</b>" in picture and "身高" in picture for picture in pictures)
    assert page.locator("b, i").count() == 0
    assert page.locator("script").count() == (3 if command == "trace" else 0)


def test_26_classes_and_a_stranger(cli, visit, tmp_path):
    X, y = make_blobs(2600, 5, centers=26, cluster_std=2, random_state=0)
    letters = [chr(65 + k) for k in y]
    write(tmp_path / "train.csv", X, letters)
    write(tmp_path / "test.csv", X, ["new", *letters[1:]])
    cli("train", "train.csv", "-o", "m")
    cli("evaluate", "m", "test.csv", "--report", "report.html")
    page = visit()
    cells = page.locator(".matrix tbody td").all_text_contents()
    confusion = np.array(cells, int).reshape(27, 27)
    assert confusion.sum() == 2600
    assert f"{confusion.trace() / 2600:.1%} of 2,600" in page.inner_text(".lead")
    assert "3.8% for always guessing" in page.inner_text(".lead")
    assert "A sample of 1,500 of the 2,600 rows" in page.text_content("main")
    assert "never seen 1 label" in page.inner_text("main")
    assert page.locator("section .weights").count() == 26


def test_too_many_classes_for_a_matrix(cli, visit, tmp_path):
    X, y = make_blobs(500, 3, centers=50, random_state=0)
    write(tmp_path / "t.csv", X, [f"c{k}" for k in y])
    cli("train", "t.csv", "--algorithm", "kernel", "--report", "report.html")
    text = visit().inner_text("main")
    assert "The commonest confusions" in text and "the model is not linear" in text


def test_325_questions(cli, visit, tmp_path):
    X = [[k + side, k % 3] for k in range(26) for side in (0, 0.5)]
    X[2] = X[0]  # the first two classes share a point
    write(tmp_path / "t.csv", X, [chr(65 + k // 2) for k in range(52)])
    cli("separable", "t.csv", "--pairs", "--report", "report.html")
    page = visit()
    assert "324 of 325 pairs" in page.inner_text(".lead")
    assert page.locator(".verdicts tbody tr").count() == 325
    assert page.locator("figure").count() == 6
    assert "the convex hulls meet" in page.text_content("figure >> nth=-1")


def test_a_report_keeps_folders_to_itself(tmp_path):
    run = rb.trace(rb.Perceptron(), *datasets.textbook())
    trace_report(tmp_path / "report.html", "/home/someone/book.csv", run, "primal", None)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "book.csv" in page and "someone" not in page


def test_rounding_hides_no_mistake():
    assert [*map(percent, (1, 0.99999, 1e-9, 0, None))] == ["100%", "99.9%", "0.1%", "0%", "–"]


def test_the_worst_classes_come_first_with_what_speaks_for_them(cli, visit, data):
    files = data / "banking77_train.csv", "--test", data / "banking77_test.csv"
    cli("train", *files, "--report", "report.html", "-o", "m")
    figures = json.loads(cli("evaluate", "m", files[2], "--json").stdout)["per_class"]
    sections = visit().locator("section:has(.weights)").all_inner_texts()
    assert len(sections) == 77
    assert min(figures, key=lambda line: line["f1"])["label"] in sections[0]
    assert ": contactless" in next(text for text in sections if "contactless_not" in text)


def test_binned_columns_are_among_the_strongest(cli, visit, tmp_path):
    X = np.random.default_rng(0).normal(size=(600, 2))
    write(tmp_path / "t.csv", X, np.abs(X[:, 1]) > 0.7)
    cli("train", "t.csv", "--bins", "8", "--report", "report.html")
    second = (tmp_path / "t.csv").read_text().split(",")[1]
    assert visit().locator("section .weights th").first.inner_text() == f"{second} binned"


def test_a_taggers_report_leads_with_spans_and_a_baseline(cli, visit, data):
    cli(
        "train",
        data / "wnut_train.conll",
        "--test",
        data / "wnut_test.conll",
        "--report",
        "report.html",
    )
    page = visit()
    lead = " ".join(page.inner_text(".lead").split())
    assert lead.startswith("Its span F1") and "wnut_test.conll" in lead
    assert "92.6% for tagging every one O" in lead
    page.set_viewport_size({"width": 800, "height": 720})
    assert page.locator(".scroll:has(.matrix)").evaluate("e => e.scrollWidth <= e.clientWidth")


def test_conflicting_rows_are_legible_and_as_written(cli, visit, tmp_path):
    (tmp_path / "t.csv").write_text("size,shade,y\n1.50,red,a\n1.50,red,b\n2,tan,a\n3,blue,b\n")
    cli("separable", "t.csv", "--report", "report.html")
    lines = [line.split() for line in visit().locator(".rows tr").all_inner_texts()]
    assert lines[:2] == [["line", "class", "size", "shade"], ["2", "a", "1.50", "red"]]
    cli("sample", "iris", "-o", "iris.csv")
    cli("separable", "iris.csv", "--report", "report.html")
    for figure in visit().locator("figure").all():
        labels = figure.locator("text", has_text=re.compile(r"^line \d")).all()
        for a, b in itertools.combinations([label.bounding_box() for label in labels], 2):
            gaps = [
                abs(a[at] - b[at]) - 0.8 * a[size] for at, size in (("x", "width"), ("y", "height"))
            ]
            assert max(gaps) > 0
