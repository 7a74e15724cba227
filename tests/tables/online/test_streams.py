"""A stream gives the model that its file would, and nothing interrupts a model into ruin."""

import copy
import csv
import io
import json
import os
import pickle
import random
import signal
import sys
import threading
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reading import run, run_json
from test_learning import Talk, noisy

import rosenblatt as rb
from rosenblatt import AveragedPerceptron, InputError, TableModel
from rosenblatt._tables.saving import model_file


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def progressive(pairs, model=None):
    """The accuracy of predicting each record and then learning it, and the model."""
    model, right = model or TableModel(), 0
    for at, (record, label) in enumerate(pairs):
        right += at and model.predict(record)[0] == label
        model.partial_fit(record, label)
    return right / len(pairs), model


def growing_pair(k):
    """Now and then it has a new key, word, category or class, or a number that is far out."""
    record = {"x": float(k % 7) ** (1 + k % 5), f"key{k // 4}": 10.0 + k, "shop": f"s{k // 3}"}
    return record | {"note": f"one two three four five word{k}"}, f"class{k % (2 + k // 9)}"


class Interrupter:
    """Raises KeyboardInterrupt at the library's so-manyth line."""

    def __init__(self, lines):
        self.lines = lines

    def __call__(self, frame, event, _):
        if "rosenblatt" not in frame.f_code.co_filename or "tests" in frame.f_code.co_filename:
            return None
        self.lines -= event == "line"
        if self.lines == 0 and event == "line":
            raise KeyboardInterrupt
        return self


def interrupted(lines, call):
    sys.settrace(Interrupter(lines))
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    return False


@given(st.integers(1, 24), st.integers(1, 1500), st.booleans())
def test_an_interrupted_model_is_as_it_was_before_or_after(count, lines, is_settled):
    pairs, probe = list(map(growing_pair, range(count + 2))), growing_pair(5)[0]
    models = [TableModel() for _ in range(2)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for at, model in enumerate(models):
            progressive(pairs[:count], model)
            if is_settled:
                rb.save(model, "m")
                models[at] = rb.load("m").partial_fit(*pairs[0])
        model, twin = models
        before = twin.decision_function(probe)
        after = twin.partial_fit(*pairs[count]).decision_function(probe)
        interrupted(lines, lambda: model.partial_fit(*pairs[count]))
        rb.save(model, "m")
        scores = rb.load("m").decision_function(probe)
        assert any(scores.shape == x.shape and np.allclose(scores, x) for x in (before, after))
        rb.save(model.partial_fit(*pairs[-1]), "m")
        assert_allclose(
            rb.load_predictor("m").decision_function(probe),
            model.decision_function(probe),
            atol=1e-9,
        )


@given(st.integers(1, 400), st.sampled_from(["matrix", "tagger"]))
def test_other_interrupted_models_still_save_and_load(lines, kind):
    if kind == "tagger":
        model, first, more = (
            rb.SequencePerceptron(),
            ([["a", "b"]], [["X", "Y"]]),
            ([["c", "a"]], [["Z", "X"]]),
        )
    else:
        model, first, more = AveragedPerceptron(), noisy(9), (noisy(9)[0], np.arange(9) % 3)
    model.partial_fit(*first)
    interrupted(lines, lambda: model.partial_fit(*more))
    rb.save(model, "m")
    assert_array_equal(rb.load("m").predict(more[0]), model.predict(more[0]))
    rb.save(model.partial_fit(*more), "m")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["table", "matrix"])
def test_saving_and_predicting_beside_a_learning_thread(kind):
    X, y = noisy(50)
    pair = (
        growing_pair
        if kind == "table"
        else lambda k: (X[k % 50 :][:1], y[k % 50 :][:1] * (-1) ** k)
    )
    model = (TableModel() if kind == "table" else AveragedPerceptron()).partial_fit(*pair(0))
    learning = threading.Thread(target=lambda: [model.partial_fit(*pair(k)) for k in range(400)])
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    learning.start()
    try:
        while learning.is_alive():
            rb.save(model, "m")
            assert len(rb.load("m").predict(pair(1)[0])) == len(model.predict(pair(1)[0])) == 1
            assert len(model.predict([pair(1)[0]] if kind == "table" else X))
    finally:
        sys.setswitchinterval(interval)
        learning.join()
    assert getattr(model, "estimator_", model).t_ == 402


def test_a_model_that_would_not_load_replaces_no_file():
    rb.save(model := rb.Perceptron().fit(*rb.datasets.textbook()), "m")
    good, broken = Path("m").read_bytes(), model_file.read_model("m")
    broken.model.n_features += 1
    with pytest.raises(InputError, match="not saved"):
        model_file.write_model(broken, "m")
    model.coef_[0, 0] = np.nan
    with pytest.raises(InputError, match="not saved"):
        rb.save(model, "m")
    assert Path("m").read_bytes() == good


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([{"a": 1.0}, {"a": 2.0}], [1, float("nan")]),
        ({"a": 1.0}, float("nan")),
        ({"a": 1.0, "new": 1e200}, 1),
    ],
)
def test_a_refused_row_leaves_nothing_behind(X, y):
    model = TableModel().partial_fit([{"a": 1.0}, {"a": 5.0}], [0, 1])
    rb.save(model, "before")
    with pytest.raises(InputError):
        model.partial_fit(X, y)
    rb.save(model, "after")
    assert Path("before").read_bytes() == Path("after").read_bytes()


def shops(count):
    return [
        (shop, "kept" if shop == "north" else "sent") for shop in ["north", "south"] * (count // 2)
    ]


def piped(lines, flags=""):
    """Learn each line on its own, and return the model and the notes."""
    with Talk(f"learn - -o m --jsonl {flags}") as talk:
        talk.send(lines[0])
        for line in lines[1:]:
            talk.ask(line)
        talk.process.stdin.close()
        assert talk.process.wait(60) == 0
        return rb.load("m"), talk.process.stderr.read().decode()


@pytest.mark.slow
def test_an_empty_first_cell_on_a_pipe_does_not_make_its_column_numeric():
    model, notes = piped(["size,shop,y", "3,,kept", *(f"3,{shop},{y}" for shop, y in shops(200))])
    assert "Skipped" not in notes
    assert model.estimator_.t_ == 202
    assert model.predict([{"shop": "north"}, {"shop": "south"}]).tolist() == ["kept", "sent"]


@pytest.mark.slow
def test_a_first_label_that_is_a_number_does_not_refuse_later_words():
    model, notes = piped(["x,rooms", *["1,10", "5,2", "9,3+"] * 20])
    assert "Skipped" not in notes
    assert model.predict({"x": [1, 9]}).tolist() == ["10", "3+"]


@pytest.mark.slow
def test_a_slow_pipe_and_a_fast_one_give_the_files_columns(cli):
    generator = random.Random(0)
    words = ["order", "shop", "again", "today", "box", "parcel"]
    lines = ["code,note,y", ",ok,pos"]
    for k in range(2100):
        note = " ".join([*generator.choices(words, k=5), ["great", "awful"][k % 2]])
        lines.append(f"{generator.choice(['w', 'x', 'y', 'z'])},{note},{['pos', 'neg'][k % 2]}")
    Path("a.csv").write_text("\n".join(lines) + "\n")
    run("learn a.csv -o file")
    cli("learn", "-", "-o", "fast", input=Path("a.csv").read_text())
    expected = set(rb.load("file").get_feature_names_out())
    assert {"code = x", "note: great"} <= expected == set(rb.load("fast").get_feature_names_out())
    assert expected == set(piped(lines[:80])[0].get_feature_names_out())


@pytest.mark.slow
def test_a_hangup_saves_the_model():
    with Talk("learn - -o m --jsonl") as talk:
        talk.send("x,y")
        for line in ("1,a", "9,b"):
            talk.ask(line)
        os.kill(talk.process.pid, signal.SIGHUP)
        assert talk.process.wait(60) == 128 + signal.SIGHUP
    assert rb.load("m").estimator_.t_ == 3


@pytest.mark.slow
@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_predict_answers_a_bad_line_of_a_pipe_with_an_error_and_goes_on(cli, form):
    rb.save(TableModel().fit({"x": [0.1, 0.9]}, ["low", "high"]), "m")
    lines = {
        "csv": ["x", "many", "0.1", "1e308", "1,2", "0.9"],
        "jsonl": ["{", '{"x": 0.1}', '{"x": 1e308}', '{"x": "many"}', '{"x": 0.9}'],
    }[form]
    done = cli(
        "predict", "m", "-", "--jsonl", "--format", form, code=2, input="\n".join(lines) + "\n"
    )
    answers = list(map(json.loads, done.stdout.splitlines()))
    assert [answer["prediction"] for answer in answers] == [None, "low", None, None, "high"]
    assert [answer["error"][:6] for answer in answers[2:4]] == [
        f"line {k + (form == 'csv')}" for k in (3, 4)
    ]


def test_a_first_frame_with_an_empty_column():
    model = TableModel().partial_fit(
        pd.DataFrame({"size": [3], "shop": [None], "y": ["kept"]}), "y"
    )
    model.partial_fit(pd.DataFrame(shops(40), columns=["shop", "y"]).assign(size=3), "y")
    assert model.predict([{"shop": "north"}, {"shop": "south"}]).tolist() == ["kept", "sent"]


def test_sparse_records():
    pairs = [({"good": 1}, "pos"), ({"bad": 1}, "neg")] * 100
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        accuracy, model = progressive(pairs)
        assert accuracy > 0.97
        assert (
            len(model.predict({"unheard of": 1}))
            == len(model.partial_fit({}, "pos").predict({}))
            == 1
        )
    Path("a.jsonl").write_text("".join(json.dumps(x | {"y": y}) + "\n" for x, y in pairs))
    assert run_json("train a.jsonl -o m")["train_accuracy"] == 1
    records, labels = map(list, zip(*pairs, strict=True))
    for trained in (rb.load_predictor("m"), TableModel().fit(records, labels), model):
        assert trained.predict(records[:2]).tolist() == ["pos", "neg"]
    assert TableModel().partial_fit({}, "a").predict({"new": 1}).tolist() == ["a"]


def test_a_label_that_is_also_a_key():
    with pytest.raises(InputError, match=r"may be the record's label.*\['spam'\]"):
        TableModel().partial_fit({"free": 1, "spam": 1}, "spam")
    model = TableModel().partial_fit({"free": 1, "spam": 1}, ["spam"]).partial_fit({"hi": 1}, "ham")
    assert model.partial_fit({"free": 1, "ham": 2}, "ham").classes_.tolist() == ["ham", "spam"]
    for record, key in (
        ({"a": 0.5, "won": 1}, "won"),
        ({"a": 1, "y": 1}, "y"),
        ({"a": 1, "k": "x"}, "k"),
    ):
        assert TableModel().partial_fit(record, key).classes_.tolist() == [record[key]]


def test_learn_merges_only_the_rare_spellings_that_train_does():
    rows = [(1, "A"), (5, "a"), (9, "keep")] * 30 + [(9, "KEEP")]
    Path("a.csv").write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in rows))
    run("learn a.csv -o m --overwrite")
    assert (
        rb.load("m").classes_.tolist() == run_json("train a.csv")["classes"] == ["A", "a", "keep"]
    )


@pytest.mark.parametrize("as_table", [True, False])
def test_one_stray_label_costs_little_and_a_real_class_is_still_learnt(as_table):
    (X, y), test = noisy(20_000), noisy(5000, seed=1)
    model = (TableModel() if as_table else AveragedPerceptron()).partial_fit(X, y)
    before = model.score(*test)
    rb.save(model.partial_fit(X[:1], [7]), "m")
    model = rb.load("m")
    assert model.score(*test) > before - 0.01
    new = np.random.default_rng(0).normal(size=(60, 5)) + np.array([0, 0, 0, 5, 0])
    for k in range(40):
        model.partial_fit(new[k : k + 1], [7]).partial_fit(
            X[2 * k : 2 * k + 2], y[2 * k : 2 * k + 2]
        )
    assert model.score(new[40:], [7] * 20) >= 0.85


def test_a_stray_label_on_adult(data):
    lines = (data / "adult_train.csv").read_text().splitlines()
    Path("whole.csv").write_text("\n".join(lines))
    Path("cut.csv").write_text("\n".join(lines)[:-2])
    scores = []
    for name in ("whole", "cut"):
        run(f"learn {name}.csv -o m --overwrite --json")
        scores.append(run_json("evaluate m", data / "adult_test.csv")["accuracy"])
    assert len(rb.load("m").classes_) == 3
    assert scores[1] > scores[0] - 0.01


def test_with_a_half_life_a_batch_keeps_its_order():
    X, y = noisy(2000)
    flipped = np.where(np.arange(2000) < 1500, y, -y)
    assert AveragedPerceptron(half_life=100).partial_fit(X, flipped).score(X, -y) > 0.8


def test_a_jump_in_an_irrelevant_column_costs_few_rows():
    values = np.random.default_rng(0).normal(size=900).round(2)
    rows = [f"{v},{5000 * (k >= 450)},{'up' if v > 0 else 'down'}\n" for k, v in enumerate(values)]
    Path("a.csv").write_text("v,meter,y\n" + "".join(rows))
    assert run_json("learn a.csv -o m --overwrite")["progressive_accuracy"] >= 0.95


def test_a_short_first_text_does_not_fix_its_columns_kind():
    generator, words = random.Random(0), ["order", "shop", "again", "today", "box", "parcel"]
    pairs = [({"note": "ok"}, "great")]
    for label in generator.choices(["great", "awful"], k=150):
        pairs.append(({"note": " ".join([*generator.sample(words, 4), label])}, label))
    assert progressive(pairs)[0] > 0.9


def test_numbers_as_strings_are_numbers():
    values = np.random.default_rng(0).uniform(0, 100, 150).round(2)
    text = "temp,y\n" + "".join(f"{x},{'hot' if x > 50 else 'cold'}\n" for x in values)
    pairs = [(row, row.pop("y")) for row in csv.DictReader(io.StringIO(text))]
    assert progressive(pairs)[0] > 0.85


def test_batches_that_are_sorted_by_class_get_a_warning():
    X, model = noisy(40)[0], rb.Perceptron()
    model.partial_fit(X[:20], [0] * 20, classes=[0, 1])
    with pytest.warns(UserWarning, match="only one class"):
        model.partial_fit(X[20:], [1] * 20)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize("first", [{"good": 1}, pd.DataFrame({"good": [1], "bad": [None]})])
def test_a_copy_of_a_young_stream_learns_what_the_original_does(duplicate, first):
    model = TableModel().partial_fit(first, ["yes"])
    twin = duplicate(duplicate(model))
    pairs = [({"bad": 1}, "no"), ({"good": 1}, "yes")] * 20
    records = [record for record, _ in pairs[:2]]
    scores = [progressive(pairs, one)[1].decision_function(records) for one in (model, twin)]
    assert_allclose(*scores)


def test_a_json_object_without_values_is_answered():
    rb.save(TableModel().partial_fit({"x": [1.0, 2.0, 8.0, 9.0]}, list("aabb")), "m")
    Path("a.jsonl").write_text('{"x": 1}\n{}\n\n{"x": null}\n{"x": 9}\n')
    answers = run_json("predict m a.jsonl")["predictions"]
    assert len(answers) == 4 and [x["prediction"] for x in answers[::3]] == ["a", "b"]
