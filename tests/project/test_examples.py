import json
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from browsing import opened

import rosenblatt as rb

pytestmark = pytest.mark.slow

FOLDER = Path(__file__).parents[2] / "examples"
SCRIPTS = sorted(FOLDER.glob("*.py"))


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_draws_a_picture(script, tmp_path, monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.setattr(sys, "argv", [str(script), str(tmp_path / "lesson.png")])
    names = runpy.run_path(str(script), run_name="__main__")
    if script.stem == "caltech":
        assert 7 < names["means"][10] < 15 and 70 < names["means"][100] < 150
    plt.close("all")
    assert plt.imread(tmp_path / "lesson.png")[..., :3].std() > 0.05


def test_the_notebook_goes_from_a_frame_to_an_export(tmp_path, monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in json.loads((FOLDER / "frame_to_export.ipynb").read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    plt.close("all")
    assert names["result"].accuracy > 0.94
    assert names["exported"]["predict"](names["record"]) == names["reason"]["prediction"]


def test_all_are_listed():
    listing = (FOLDER / "README.md").read_text(encoding="utf-8")
    assert SCRIPTS
    assert [script.name for script in SCRIPTS if f"({script.name})" not in listing] == []


def test_the_page_classifies_as_you_type(browser, tmp_path):
    texts, labels = ["win cash now", "see you soon"] * 9, ["<b>spam</b>", "ham"] * 9
    model = rb.TableModel(text="t", probability=True).fit({"t": texts}, labels)
    rb.export(model, tmp_path / "texts.mjs")
    rb.export(rb.Perceptron().fit(*rb.datasets.textbook()), tmp_path / "book.mjs")
    with opened(browser, FOLDER / "classify.html") as page:
        page.set_input_files("#file", tmp_path / "book.mjs")
        page.get_by_text("not the export of a model of one text column").wait_for()
        page.set_input_files("#file", tmp_path / "texts.mjs")
        for text, label in (("cash", "<b>spam</b>"), ("see you", "ham")):
            page.fill("#text", text)
            chance = model.predict_proba([text]).max()
            assert page.inner_text("#answer") == f"{label} ({chance:.0%})"
