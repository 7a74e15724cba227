"""Each command as a newcomer uses it. `cli` is the real program; `run` saves its start-up."""

import csv
import gzip
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reading import run, run_json

from rosenblatt import InputError, Perceptron, TableModel, load, save
from rosenblatt._cli.commands.sample import NAMES

SHOP = "id,size,shade,fate\n" + "".join(
    f"r{i},{i},{'red' if i % 3 else 'tan'},{'big' if i > 5 else 'small'}\n"
    for i in (1, 2, 3, 4, 8, 9, 10, 12)
)
FATES = ["small"] * 4 + ["big"] * 4


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shop.csv").write_text(SHOP)
    for name in ("textbook", "xor", "iris"):
        run(f"sample {name} -o {name}.csv")
    run("train shop.csv -o shop.model")


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def test_first_steps(cli):
    cli("sample", "breast-cancer", "-o", "cancer.csv")
    trained = cli("train", "cancer.csv", "--test", "cancer.csv", "-o", "m", "--json")
    figures = json.loads(trained.stdout)
    assert {"epochs", "updates", "converged", "stop_reason", "train_accuracy"} < set(figures)
    assert (figures["rows"], figures["features"]) == (569, 30)
    assert figures["classes"] == ["benign", "malignant"]
    assert "header on line 1" in trained.stderr
    measured = json.loads(cli("evaluate", "m", "cancer.csv", "--json").stdout)
    assert measured["accuracy"] == figures["test_accuracy"] > 0.97
    assert np.sum(measured["confusion"], axis=1).tolist() == [357, 212]
    predicted = [row["prediction"] for row in rows_of(cli("predict", "m", "cancer.csv").stdout)]
    assert np.mean(pd.read_csv("cancer.csv")["label"] == predicted) == measured["accuracy"]


@pytest.mark.parametrize("name", NAMES.split(", "))
def test_every_sample_trains(name):
    text = run(f"sample {name}")
    Path("s.csv").write_text(text)
    figures = run_json("train s.csv --epochs 2")
    assert figures["rows"] == text.count("\n") - 1
    assert figures["features"] == text.split("\n")[0].count(",")


def test_samples_take_their_options():
    text = run("sample separable --rows 30 --seed 1 --margin 0.2")
    assert text.count("\n") == 31
    assert text != run("sample separable --rows 30 --seed 2 --margin 0.2")


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ("averaged --epochs 9 --seed 3 --margin 0.5", {"max_iter": 9, "random_state": 3}),
        ("primal --penalty l2 --alpha 1e-5 --tol none --max-iter 40", {"tol": None, "alpha": 1e-5}),
        ("primal --no-shuffle --multi-class joint", {"shuffle": False, "multi_class": "joint"}),
        ("averaged --class-weight setosa=2", {"class_weight": {"setosa": 2.0}}),
        ("dual --kernel poly --degree 2 --epochs 50", {"kernel": "poly", "degree": 2}),
        ("kernel --gamma 0.5", {"gamma": 0.5}),
        ("pocket --n-draws 500 --refine 20", {"n_draws": 500, "refine": 20}),
        ("voted --class-weight balanced", {"class_weight": "balanced"}),
        ("error-correction --activation tanh --learning-rate annealed", {"activation": "tanh"}),
    ],
)
def test_every_algorithm_and_its_flags(flags, settings):
    figures = run_json(f"train iris.csv -o m --algorithm {flags}")
    assert figures["train_accuracy"] > 0.75
    assert settings.items() <= run_json("inspect m")["settings"].items()
    assert run_json("evaluate m iris.csv")["accuracy"] == figures["train_accuracy"]
    assert f"The {flags.split()[0]} perceptron, on 4 features." in run("inspect m")


def test_holdout():
    figures = run_json("train iris.csv --holdout 0.2")
    assert figures["rows"] + figures["test_rows"] == 150
    assert abs(figures["test_rows"] - 30) <= 1
    assert figures["test_accuracy"] > 0.85


def test_predict_in_each_form():
    rows = rows_of(run("predict shop.model shop.csv --scores --keep id,size"))
    assert list(rows[0]) == ["id", "size", "prediction", "score"]
    assert [row["prediction"] for row in rows] == FATES
    assert [float(row["score"]) > 0 for row in rows] == [fate == "small" for fate in FATES]
    lines = list(map(json.loads, run("predict shop.model shop.csv --jsonl --keep id").splitlines()))
    assert lines[-1] == {"id": "r12", "prediction": "big"}
    assert run_json("predict shop.model shop.csv --keep id") == {"predictions": lines, "rows": 8}
    assert run("predict shop.model shop.csv -o out.csv") == ""
    assert Path("out.csv").read_text().split() == ["prediction", *FATES]


def test_predict_keeps_rows_without_a_label_and_takes_a_file_without_rows():
    Path("new.csv").write_text("size,shade,fate\n1,red,\n,,big\n12,?,\n")
    assert len(rows_of(run("predict shop.model new.csv"))) == 3
    Path("new.csv").write_text("size,shade\n")
    assert run("predict shop.model new.csv") == "prediction\n"


def test_standard_input_plain_or_gzipped(cli):
    Path("shop.gz").write_bytes(gzip.compress(SHOP.encode()))
    with open("shop.gz", "rb") as file:
        assert cli("predict", "shop.model", "-", stdin=file).stdout.split()[1:] == FATES
    assert json.loads(cli("train", "-", "--stream", "--json", input=SHOP).stdout)["rows"] == 8


def test_evaluate_counts_unknown_labels_as_errors():
    Path("test.csv").write_text(
        "size,shade,fate\n1,red,small\n12,red,BIG.\n12,red,huge\n1,red,big\n"
    )
    figures = run_json("evaluate shop.model test.csv")
    assert (figures["accuracy"], figures["classes"]) == (0.5, ["big", "small", "huge"])
    assert figures["confusion"] == [[1, 1, 0], [0, 1, 0], [1, 0, 0]]
    assert "Accuracy: 0.5000 on 4 rows" in run("evaluate shop.model test.csv")


def test_inspect_names_the_strongest_feature():
    (first,) = run_json("inspect shop.model --top 1")["strongest"]
    assert (first["class"], first["feature"], first["weight"] < 0) == ("small", "size", True)


def test_trace_gives_the_books_table():
    steps = run_json("trace textbook.csv")["steps"]
    assert [step["index"] + 1 for step in steps] == [1, 3, 3, 3, 1, 3, 3]
    assert [step["intercept"] for step in steps] == [1, 0, -1, -2, -1, -2, -3]
    assert "7   x3  (1, 1)  -3" in run("trace textbook.csv")
    assert run_json("trace textbook.csv --algorithm dual")["steps"][-1]["alpha"] == [2, 0, 5]
    last = run_json("trace textbook.csv --order x1,x3,x3,x3,x2,x3,x3,x3,x1,x3,x3")["steps"][-1]
    assert (last["coef"], last["intercept"]) == ([2, 1], -5)
    assert run_json("trace textbook.csv --coef-init 1,1 --intercept-init -3")["updates"] == 0
    assert run_json("trace xor.csv --max-steps 3")["truncated"]


def test_trace_styles():
    assert run("trace textbook.csv --style markdown").startswith("| update")
    assert run("trace textbook.csv --style latex").startswith(r"\begin{tabular}")
    run("trace textbook.csv --style csv -o steps.csv")
    assert pd.read_csv("steps.csv")["b"].iloc[-1] == -3


def test_separable_verdicts():
    figures = run_json("separable textbook.csv -o m")
    assert (figures["separable"], figures["exact"], figures["witness_lines"]) == (True, True, None)
    assert figures["margin"] == pytest.approx(2**0.5)
    assert run_json("evaluate m textbook.csv")["accuracy"] == 1
    assert "at most 117 updates" in run("separable textbook.csv")
    assert "The lines that conflict: 2, 3, 4, 5 (x1, x2, x3, x4)." in run("separable xor.csv")


def test_separable_judges_decimals_as_written_and_names_the_files_lines():
    Path("line.csv").write_text("Title\nx,y,c\n0.1,0.9,+\n\n0.2,0.8,-\n0.3,0.7,+\n")
    figures = run_json("separable line.csv")
    assert (figures["separable"], figures["exact"]) == (False, True)
    assert figures["witness_lines"] == [3, 5, 6]
    Path("line.svm").write_text("1 1:0.1 7:0.9\n-1 1:0.2 7:0.8\n1 1:0.3 7:0.7\n")
    assert run_json("separable line.svm")["witness_lines"] == [1, 2, 3]
    Path("line.svm").write_text("1 1:0.1 7:0.9\n-1 1:0.2 7:0.81\n1 1:0.3 7:0.7\n")
    assert run_json("separable line.svm")["separable"] is True


def test_separable_with_more_classes():
    assert [p["separable"] for p in run_json("separable iris.csv")["problems"]] == [1, 0, 0]
    assert [p["separable"] for p in run_json("separable iris.csv --pairs")["problems"]] == [1, 1, 0]


@pytest.mark.parametrize(
    ("name", "tampered"),
    [("textbook", {"intercept": "0"}), ("xor", {"weights": ["1", "0", "1", "0"]})],
)
def test_a_proof_verifies_until_it_is_tampered_with(cli, name, tampered):
    run(f"separable {name}.csv --certificate proof.json")
    assert run_json(f"separable {name}.csv --verify proof.json")["verified"]
    proof = json.loads(Path("proof.json").read_text())
    proof["problems"][0] |= tampered
    Path("proof.json").write_text(json.dumps(proof))
    assert (
        "NOT verified" in cli("separable", f"{name}.csv", "--verify", "proof.json", code=1).stdout
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train absent.csv", "absent.csv: No such file"),
        ("train shop.csv --label colour", "no column 'colour'"),
        ("train shop.csv --epochs many", "--epochs must be an integer"),
        ("predict shop.csv shop.csv", "not a rosenblatt model"),
        ("predict shop.model iris.csv", "no column 'size', 'shade'"),
    ],
)
def test_bad_input_exits_2_with_one_message(cli, command, message):
    done = cli(*command.split(), code=2)
    assert done.stdout == ""
    assert done.stderr.count("Error:") == 1
    assert message in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("sample nothing", "Choose from textbook"),
        ("sample iris --rows 5", "--rows applies only"),
        ("sample separable --rows -5", "n_samples|--rows"),
        ("train shop.csv --algorithm best", "must be one of"),
        ("train shop.csv --degree 2", "not a setting"),
        ("train shop.csv --algorithm pocket --epochs 2", "--n-draws"),
        ("train shop.csv --algorithm kernel --stream", "must keep the rows"),
        ("train shop.csv --holdout 2", "between 0 and 1"),
        ("train shop.csv --resume", "needs --checkpoint"),
        ("train shop.csv -o shop.csv", "would be overwritten"),
        ("train shop.csv -o no/m", "folder does not exist"),
        ("train shop.csv --class-weight huge=2", "not among"),
        ("train shop.csv --encoding klingon", "not a known text encoding"),
        ("train - --format parquet", "Name the file"),
        ("evaluate shop.model shop.csv --label size", "one of the model's features"),
        ("trace iris.csv --report r.html", "need two classes"),
        ("trace textbook.csv --order 4", "from 1 to 3"),
        ("trace textbook.csv --coef-init 1", "needs 2 weights"),
        ("separable xor.csv -o m", "No model was saved"),
        ("separable xor.csv --verify xor.csv", "not a certificate"),
    ],
)
def test_refusals(command, message):
    with pytest.raises(InputError, match=message):
        run(command)


@pytest.mark.parametrize(
    ("command", "absent"),
    [
        ("--help", {"numpy", "sklearn", "numba"}),
        ("train --help", {"numpy", "sklearn", "numba"}),
        ("predict shop.model shop.csv", {"sklearn", "numba", "pandas"}),
    ],
)
def test_commands_import_only_what_they_need(command, absent):
    arguments = [sys.executable, "-X", "importtime", "-m", "rosenblatt", *command.split()]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & absent


def test_a_table_model_predicts_from_frames():
    model = load("shop.model")
    assert isinstance(model, TableModel)
    frame = pd.read_csv("shop.csv")
    scores = [float(row["score"]) for row in rows_of(run("predict shop.model shop.csv --scores"))]
    others = frame[["shade", "size"]].astype({"shade": "category", "size": "Int64"})
    for table in (frame, others, pl.read_csv("shop.csv"), frame.to_dict("list")):
        assert model.predict(table).tolist() == FATES
        assert model.decision_function(table).tolist() == scores
    assert len(model.predict({"size": [None, 1], "shade": [None, None]})) == 2
    with pytest.raises(InputError, match="no column 'shade'"):
        model.predict(frame[["size"]])


@pytest.mark.parametrize("named", [True, False])
def test_a_model_saved_from_python(named):
    frame = pd.DataFrame({"a": [3, 4, 1], "b": [3, 3, 1], "kind": ["up", "up", "down"]})
    X = frame[["a", "b"]]
    save(Perceptron().fit(X if named else X.to_numpy(), frame["kind"]), "m")
    frame.to_csv("last.csv", index=False)
    frame[["kind", "a", "b"]].to_csv("first.csv", index=False)
    X.to_csv("none.csv", index=False)
    for data in ("last.csv", "none.csv", "first.csv --label kind"):
        assert run(f"predict m {data}").split() == ["prediction", "up", "up", "down"]
    assert run_json("evaluate m last.csv")["accuracy"] == 1
    assert run_json("evaluate m first.csv --label kind")["accuracy"] == 1
    with pytest.raises(InputError, match="no column for the label"):
        run("evaluate m none.csv")


def test_users_text_stays_text(capsys):
    Path("odd.csv").write_text("[red]x\x1b[2J,y\n1,=1+1\n2,=1+1\n8,\x1b[31m@b\n9,\x1b[31m@b\n")
    commands = "train odd.csv -o m", "inspect m", "evaluate m odd.csv", "separable odd.csv"
    shown = "".join(map(run, (*commands, "trace odd.csv", "predict m odd.csv --keep 1,2")))
    assert "\x1b" not in shown + capsys.readouterr().err
    assert "[red]x" in shown
    assert run("predict m odd.csv").split()[1] == "'=1+1"
    assert run_json("predict m odd.csv")["predictions"][0] == {"prediction": "=1+1"}
    Path("signs.csv").write_text("x,y\n1,-1\n9,+1\n")
    run("train signs.csv -o m")
    assert run("predict m signs.csv").split() == ["prediction", "-1", "+1"]


def test_text_messages_with_no_options(data):
    frame = pd.read_csv(data / "sms_spam.csv", keep_default_na=False)
    frame[frame.index % 5 != 4].to_csv("train.csv", index=False)
    frame[frame.index % 5 == 4].to_csv("test.csv", index=False)
    assert run_json("train train.csv --test test.csv -o m")["test_accuracy"] >= 0.975
    assert Path("m").stat().st_size < 10**6


def test_votes_with_missing_cells(data):
    figures = run_json("train", data / "housevotes.csv")
    assert (figures["rows"], figures["features"]) == (435, 48)
    assert figures["train_accuracy"] > 0.95


def test_a_bug_is_not_reported_as_the_users_fault(tmp_path):
    script = (
        "from rosenblatt._cli import main; from rosenblatt._cli.commands import sample; "
        "sample._load = lambda *_: int('not a number'); main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "sample", "xor"], capture_output=True, text=True
    )
    assert done.returncode == 70
    assert "Traceback" in done.stderr and "a bug in rosenblatt" in done.stderr
