import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

pytestmark = pytest.mark.slow

FOLDER = Path(__file__).parent.parent / "examples"
SCRIPTS = sorted(FOLDER.glob("*.py"))


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_draws_a_picture(script, tmp_path, monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.setattr(sys, "argv", [str(script), str(tmp_path / "lesson.png")])
    runpy.run_path(str(script), run_name="__main__")
    plt.close("all")
    assert plt.imread(tmp_path / "lesson.png")[..., :3].std() > 0.05


def test_all_are_listed():
    listing = (FOLDER / "README.md").read_text(encoding="utf-8")
    assert SCRIPTS
    assert [script.name for script in SCRIPTS if f"({script.name})" not in listing] == []
