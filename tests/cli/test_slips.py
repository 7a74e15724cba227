"""A newcomer's slips are named, and never give a quiet answer to another question."""

from pathlib import Path

import pytest
from reading import run, run_json

import rosenblatt as rb
from rosenblatt import InputError

NAMES = "Ada B-PER\nwrote O\n\nthey O\nmet O\nAda B-PER\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("and", "iris", "textbook"):
        run(f"sample {name} -o {name}.csv")
    Path("names.conll").write_text(NAMES)


@pytest.mark.parametrize(
    ("data", "flag"),
    [
        ("and", "--no-fit-intercept"),
        ("and", "--quasi"),
        ("and", "--fewest-errors"),
        ("iris", "--joint"),
        ("iris", "--pairs"),
    ],
)
def test_a_proof_of_another_question_is_not_verified(cli, data, flag):
    run(f"separable {data}.csv --certificate plain")
    run(f"separable {data}.csv {flag} --certificate own")
    assert run_json(f"separable {data}.csv {flag} --verify own")["verified"]
    done = cli("separable", f"{data}.csv", flag, "--verify", "plain", code=1)
    assert "NOT verified" in done.stdout


def test_fractions_in_a_file_get_a_warning(capsys):
    Path("a.csv").write_text("x1,x2,y\n1/2,1,1\n1/3,2,-1\n1/4,3,1\n")
    run("separable a.csv")
    assert "'x1' holds fractions" in capsys.readouterr().err


def test_a_rate_may_be_a_fraction():
    assert "(1/3, 1/3)" in run("trace textbook.csv --eta0 1/3 --coef-init (0,0)")
    run("train textbook.csv --eta0 1/4 -o m")
    assert run_json("inspect m")["settings"]["eta0"] == 0.25


def test_a_tag_that_breaks_the_spans_is_refused():
    with pytest.raises(InputError, match="Sentence 1 has the tag 'o'"):
        rb.SequencePerceptron().fit([["Ada", "wrote", "it"]], [["B-PER", "o", "O"]])


@pytest.mark.parametrize("key", ["price", "Price", "cost"])
def test_a_renamed_key_gets_a_warning(capsys, key):
    for name, own in (("a", "price"), ("b", key)):
        rows = (f'{{"{own}": {n % 3}, "y": {n % 3 // 2}}}\n' for n in range(20))
        Path(f"{name}.jsonl").write_text("".join(rows))
    run("learn a.jsonl -o m")
    run("learn b.jsonl --from-model m -o m")
    assert ("no record had the model's 'price'" in capsys.readouterr().err) == (key == "cost")


def test_a_constant_rule_is_not_written_as_an_inequality():
    result = rb.fewest_errors([[1], [1], [1]], [0, 0, 1])
    assert result.n_errors == 1
    assert "exactly when" not in repr(result)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("learn names.conll -o m", "learn is for tables"),
        ("trace and.csv --coef-init 1,0,0", "b goes in --intercept-init"),
        ("evaluate segmenter names.conll", "single characters, not 'Ada'"),
    ],
)
def test_refusals(command, message):
    rb.save(rb.SequencePerceptron().fit(["我 喜欢"]), "segmenter")
    with pytest.raises(InputError, match=message):
        run(command)
