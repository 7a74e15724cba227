"""The code and commands in the README, the docs and the docstrings all run."""

import doctest
import importlib
import os
import pkgutil
import re
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest

import rosenblatt

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
MODULES = ["rosenblatt"] + [
    module.name
    for module in pkgutil.walk_packages(rosenblatt.__path__, "rosenblatt.")
    if not module.name.endswith("__main__")
]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    matplotlib.use("Agg")


def blocks(page):
    """Blocks marked `python` or `sh` are run. `console` is for set-up, and `text` for the rest."""
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name
)
def test_page(page):
    names = {}
    for language, code in blocks(page):
        if language == "sh":
            done = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert done.returncode == 0, code + done.stderr
        elif code.startswith(">>>"):
            example = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            assert not doctest.DocTestRunner().run(example, clear_globs=False).failed
            names = example.globs
        else:
            exec(code, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target in re.findall(
        r"\]\((?!https?:|#)([^)#\s]+\.\w+|[^)#\s]+/)[)#]", page.read_text("utf-8")
    ):
        assert (page.parent / target).exists(), target


def test_docstrings():
    results = [doctest.testmod(importlib.import_module(name)) for name in MODULES]
    assert sum(result.attempted for result in results) > 50
    assert not any(result.failed for result in results)


def test_the_page_of_capabilities_is_that_of_the_source():
    names = runpy.run_path(str(ROOT / "docs" / "make_capabilities.py"))
    assert names["PAGE"].read_text("utf-8") == names["page"]()
