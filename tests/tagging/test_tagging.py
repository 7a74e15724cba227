"""The commands, on CoNLL-U, CoNLL columns and text."""

import os
from pathlib import Path

import pytest
from reading import run, run_json

import rosenblatt as rb
from rosenblatt import InputError

CONLLU = """# text = Don't visit New York _
1-2|Don't|_|_|_|_|_|_|_|_
1|Do|do|AUX|VB|_|3|aux|_|_
2|n't|not|PART|RB|_|3|advmod|_|_
3|visit|visit|VERB|VB|_|0|root|_|_
3.1|went|go|VERB|VBD|_|_|_|_|_
4|New York|New York|PROPN|NNP|_|3|obj|_|_
5|_|_|SYM|NFP|_|3|punct|_|SpaceAfter=No

1|#|#|SYM|NN|_|0|root|_|_

""".replace("|", "\t")
CONLL = """-DOCSTART- -X- O

Ada  NNP I-PER
Bo   NNP B-PER
won  VBD O
 \t
# SYM O
in IN O
Rome NNP I-LOC


Li NNP I-PER
"""


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.conllu").write_text(CONLLU, "utf-8")
    Path("a.txt").write_text(CONLL, "utf-8")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("label, column", [("", 3), ("--label xpos", 4)])
def test_conllu_comes_back_with_only_its_column_filled(label, column, end):
    trained = run_json(f"train a.conllu -o m {label}")
    assert (trained["rows"], trained["sentences"]) == (6, 2)
    lines = [line.split("\t") for line in CONLLU.split("\n")]
    for cells in lines:
        if cells[0].isdecimal():
            cells[column] = "_"
    Path("b").write_bytes(end.join(map("\t".join, lines)).encode())
    run("predict m b -o c")
    assert Path("c").read_bytes() == CONLLU.replace("\n", end).encode()


def test_conll_columns_with_their_traps():
    trained = run_json("train a.txt -o m")
    assert (trained["rows"], trained["sentences"], trained["scheme"]) == (7, 3, "iob1")
    Path("b.conll").write_text(CONLL.replace("I-PER", "O").replace("I-LOC", "I-NEW"))
    assert run("predict m b.conll") == CONLL
    result = run_json("evaluate m b.conll")
    assert [result[key] for key in ("accuracy", "precision", "recall")] == [4 / 7, 1 / 4, 1 / 2]
    assert [line["label"] for line in result["per_type"]] == ["LOC", "NEW", "PER"]
    Path("c.conll").write_text("in IN\nRome NNP\n")
    assert run("predict m c.conll") == "in IN O\nRome NNP I-LOC\n"
    Path("d.txt").write_text("Ada Bo won\n\nLi\n")
    assert run("predict m d.txt") == "Ada\tI-PER\nBo\tB-PER\nwon\tO\n\n\nLi\tI-PER\n\n"


def test_unseen_words_are_counted_apart():
    Path("b.conll").write_text("Li NNP I-PER\n\nin IN O\nOslo NNP I-NEW\n")
    result = run_json("train a.txt --test b.conll -o m --report r.html")
    assert (result["test_unseen"], result["test_unseen_accuracy"]) == (1, 0)
    assert "span F1" in Path("r.html").read_text("utf-8")
    assert "I-NEW" in run_json("train b.conll --from-model m -o m")["classes"]
    assert "lower[0] = oslo" in run("inspect m --top 40")


def test_a_segmenter_serves_python_and_the_command_line():
    Path("b.txt").write_text("我 喜欢 北京\n\n他  在\u3000天安门 等 我\n", "utf-8")
    Path("c.txt").write_text("我喜欢北京\n\n他在天安门等我", "utf-8")
    run("train b.txt --format segmented -o m")
    assert run("predict m c.txt") == "我 喜欢 北京\n\n他 在 天安门 等 我\n"
    assert run_json("evaluate m b.txt")["f1"] == 1
    assert rb.load("m").segment("我喜欢北京") == ["我", "喜欢", "北京"]


@pytest.mark.parametrize(
    "name, text, flags, message",
    [
        ("b.conll", "a O\nb X\nc\n", "", "line 3 has 1 column, and should have 2"),
        ("b.conllu", CONLLU.replace("\tdo", ""), "", "line 3 has 9 columns"),
        ("b.conllu", CONLLU.replace("PART", "_"), "", "line 4 has no tag in UPOS"),
        ("b.conll", "a\nb\n", "", "holds the words"),
        ("b.conll", CONLL, "--label 9", "from 1 to 3"),
        ("b.conll", CONLL, "--bins 4", "--bins is for tables"),
        ("b.conll", CONLL, "--kernel rbf", "--kernel is for tables"),
        ("b.conll", "", "", "it is empty"),
        ("b.conll", "a O\nb O\n", "", "two different tags"),
    ],
)
def test_bad_files_and_flags_are_named(name, text, flags, message):
    Path(name).write_text(text)
    with pytest.raises(InputError, match=message):
        run(f"train {name} {flags}")


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, flags, key, least",
    [
        ("ewt_{}.conllu.gz", "", "accuracy", 0.952),
        ("gsdsimp_{}.txt", "--format segmented", "f1", 0.928),
        ("wnut_{}.conll", "", "f1", 0.155),
    ],
)
def test_public_corpora(name, flags, key, least):
    if not (folder := os.environ.get("ROSENBLATT_DATA")):
        pytest.skip("ROSENBLATT_DATA is not set")
    train, test = (Path(folder, name.format(part)) for part in ("train", "test"))
    assert run_json(f"train {flags}", train, "--test", test)[f"test_{key}"] >= least
