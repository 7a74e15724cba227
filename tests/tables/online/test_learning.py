"""Learning from a stream: fading, late classes, records, pipes and `learn`."""

import json
import pickle
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reading import run, run_json
from scipy import sparse
from sklearn.datasets import load_iris

import rosenblatt as rb
from rosenblatt import AveragedPerceptron, InputError, TableModel
from rosenblatt._tables.online import learner


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def noisy(rows, seed=0):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(rows, 5)) * (generator.random((rows, 5)) < 0.7)
    return X, np.where(X @ [2, -1, 1, 0, 0] + generator.normal(0, 0.5, rows) > 0, 1, -1)


def orders(rows=300):
    generator = np.random.default_rng(0)
    y = generator.integers(3, size=rows)
    words = np.array(["cheap", "fine", "Good!", "bad,", "late", "好用", "box", "torn"])
    return pd.DataFrame(
        {
            "size": (generator.normal(50, 4, rows) + 9 * y).round(1),
            "shade": generator.choice(["red", "tan", "blue"], rows),
            "note": [" ".join(generator.choice(words[k : k + 6], 7)) for k in y],
            "fate": np.array(["kept", "lost", "sent"])[y],
        }
    )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("half_life", [1, 7.5, 1e4])
def test_the_fading_mean_equals_a_naive_one(form, half_life):
    X, y = noisy(3000)  # 2³⁰⁰⁰ would overflow
    w, total, mass, keep = np.zeros(6), np.zeros(6), 0, 0.5 ** (1 / half_life)
    for x, label in zip(np.column_stack([X, np.ones(len(X))]), y, strict=True):
        w = w + label * x * (label * (w @ x) <= 1)
        total, mass = keep * total + w, keep * mass + 1
    options = {"half_life": half_life, "margin": 1, "shuffle": False}
    whole, parts = (
        AveragedPerceptron(max_iter=1, **options).fit(form(X), y),
        AveragedPerceptron(**options),
    )
    for part in np.array_split(np.arange(len(X)), 37):
        rb.save(parts.partial_fit(form(X[part]), y[part], classes=[-1, 1]), "m")
        parts = rb.load("m")
    assert_allclose(np.append(whole.coef_, whole.intercept_), total / mass, atol=1e-8)
    assert_array_equal(parts.coef_, whole.coef_)


def test_a_fading_model_recovers_from_flipped_labels():
    X, y = noisy(12_000)
    flipped = np.where(np.arange(len(y)) < 10_000, y, -y)
    fading, plain = (
        AveragedPerceptron(half_life=own, shuffle=False).partial_fit(X, flipped)
        for own in (300, None)
    )
    assert fading.score(X, -y) > 0.85 > 0.2 > plain.score(X, -y)


def test_a_late_class_is_learnt_about_as_soon_as_an_early_one():
    generator = np.random.default_rng(0)
    y = generator.integers(3, size=90)
    X = 4 * np.eye(3)[y] + generator.normal(size=(90, 3))
    late = AveragedPerceptron(max_iter=500).fit(X[y < 2], y[y < 2]).partial_fit(X, y)
    assert late.score(X, y) >= AveragedPerceptron().partial_fit(X, y).score(X, y) - 0.05


def test_from_model_learns_a_new_class():
    iris = load_iris(as_frame=True).frame
    iris[:100].to_csv("a.csv", index=False)
    iris[::2].to_csv("b.csv", index=False)
    run("train a.csv -o m")
    assert run_json("train b.csv --from-model m")["train_accuracy"] > 0.9


@pytest.mark.parametrize("flags", ["", "--stream", "--algorithm voted"])
def test_from_model_learns_new_categories_and_words(flags):
    for name, words in (("a.csv", "aa bb"), ("b.csv", "aa bb cc dd")):
        rows = (f"{word},{word}{word},{k % 2}\n" for k, word in enumerate(words.split()))
        Path(name).write_text("shop,note,y\n" + "".join(rows) * 5)
    run(f"train a.csv --text note --no-fit-intercept -o m {flags}")
    assert run_json(f"train b.csv --from-model m -o m {flags}")["train_accuracy"] == 1
    assert {"shop = dd", "note: cccc"} <= set(rb.load("m").get_feature_names_out())
    assert run_json("evaluate m a.csv")["accuracy"] == 1


@pytest.mark.parametrize(
    "options", [{}, {"scale": False}, {"word_ngrams": 2, "char_ngrams": (2, 3)}]
)
def test_records_a_frame_and_files_teach_the_same_model(options):
    frame, single = orders(), TableModel(**options)
    for record in frame.to_dict("records"):
        single.partial_fit(record, "fate")
    expected = single.decision_function(frame)
    assert_allclose(
        TableModel(**options).partial_fit(frame, "fate").decision_function(frame),
        expected,
        atol=1e-6,
    )
    assert_allclose(pickle.loads(pickle.dumps(single)).decision_function(frame), expected)
    assert_allclose(single.decision_function(frame.iloc[7].to_dict())[0], expected[7])
    if not options:
        assert single.score(frame, "fate") > 0.8
        frame.to_csv("a.csv", index=False)
        frame.to_json("a.jsonl", orient="records", lines=True)
        for name in ("a.csv", "a.jsonl"):
            run(f"learn {name} -o m --overwrite")
            assert_allclose(rb.load("m").decision_function(frame), expected, atol=1e-6)


def test_learn_predicts_each_row_before_it_learns_it():
    frame, model, guesses = orders(), TableModel(), [None]
    for record in frame.to_dict("records"):
        if hasattr(model, "classes_"):
            guesses.append(model.predict(record)[0])
        model.partial_fit(record, "fate")
    frame.to_csv("a.csv", index=False)
    lines = run("learn a.csv -o m --overwrite --jsonl").splitlines()
    assert [json.loads(line)["prediction"] for line in lines] == guesses
    figures = run_json("learn a.csv -o m --overwrite")
    assert figures["rows"] == 300
    assert figures["progressive_accuracy"] == (frame["fate"] == guesses).mean()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"tfidf": True, "word_ngrams": 3, "char_ngrams": (1, 4)},
        {"bins": 4, "cross": [("size", "shade")]},
    ],
)
def test_one_record_scores_as_it_does_in_a_table(options):
    model = TableModel(**options).fit(orders(), "fate")

    @settings(max_examples=60, derandomize=True, deadline=None)
    @given(
        st.sampled_from([None, 3, 55.5, "NA", " 7 ", float("nan")]),
        st.sampled_from([None, "red", " RED", "?", "new", 2.0, True]),
        st.lists(st.sampled_from(["fine", "BOX", "好用", " ", "\t", ",", "!", "ﬁne", "é"])).map(
            "".join
        ),
    )
    def check(size, shade, note):
        record = {"size": size, "shade": shade, "note": note, "other": 1}
        assert_allclose(
            model.decision_function(record), model.decision_function([record]), atol=1e-6
        )

    check()
    assert model.partial_fit(orders().iloc[0].to_dict(), "fate").score(orders(), "fate") > 0.85


def test_new_keys_are_learnt_and_saved():
    model = TableModel().partial_fit({"a": 1.0, "id": None}, "no")
    for k in range(200):
        model.partial_fit({"a": 1.0, "b": k % 2 * 1000, "c": "xy"[k % 2]}, ["no", "yes"][k % 2])
    rb.save(model, "m")
    names = rb.load("m").get_feature_names_out().tolist()
    assert set(names) == {"a", "b", "c = x", "c = y", "c is missing"}  # as in the first record
    assert rb.load("m").predict([{"b": 1000}, {"b": 0}]).tolist() == ["yes", "no"]


def test_a_new_scale_keeps_the_scores():
    frame = orders()
    model = TableModel(AveragedPerceptron(class_weight={"lost": 1})).partial_fit(frame, "fate")
    before, spread = model.decision_function(frame), model.transform(frame)[:, [0]].max()
    model.estimator.class_weight = {"lost": 0}  # so that the next row moves only the scaling
    model.partial_fit({"size": 1e5}, "lost")
    assert model.transform(frame)[:, [0]].max() < 0.8 * spread
    assert_allclose(model.decision_function(frame), before, atol=0.02 * np.abs(before).max())


def test_the_features_stop_at_their_limit(monkeypatch):
    monkeypatch.setattr(learner, "MAX_FEATURES", 20)
    model = TableModel(categorical=["a"])
    with pytest.warns(UserWarning, match="limit of 20"):
        model.partial_fit([{"a": k} for k in range(99)], np.arange(99) % 2)
    assert model.estimator_.coef_.shape == (1, 20)


@pytest.mark.parametrize(
    "bad, label",
    [({"size": "many"}, "kept"), ({"size": np.inf}, "kept"), ({"shade": [1]}, "kept"), ({}, 3)],
)
def test_a_refused_batch_changes_nothing(bad, label):
    model = TableModel().partial_fit(orders(), "fate")
    rb.save(model, "before")
    with pytest.raises(InputError, match=r"size|shade|type"):
        model.partial_fit([{"shade": "new", "key": 1, "y": "other"}, bad | {"y": label}], "y")
    rb.save(model, "after")
    assert Path("before").read_bytes() == Path("after").read_bytes()


def test_learn_reads_svmlight_and_goes_on():
    Path("a.svm").write_text("+1 3:1 9:2\n-1 4:1\n" * 9)
    Path("b.svm").write_text("+1 1:1\n-1 70:1\n+1 3:1 9:2\n-1 4:1\n" * 30)
    run("learn a.svm -o m --overwrite")
    run("learn b.svm -o m --from-model m")
    assert run_json("evaluate m b.svm")["accuracy"] == 1


class Talk:
    """A command whose standard input stays open."""

    def __init__(self, command):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        program = [sys.executable, "-c", "from rosenblatt._cli import main; main()"]
        # A job in the background inherits a Ctrl-C that is ignored.
        pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        self.process = subprocess.Popen([*program, *command.split()], bufsize=0, **pipes)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.__exit__(*error)

    def send(self, line):
        self.process.stdin.write(line.encode(errors="surrogateescape") + b"\n")

    def ask(self, line):
        self.send(line)
        assert select.select([self.process.stdout], [], [], 120)[0], "no answer"
        return json.loads(self.process.stdout.readline())["prediction"]


def lines_of(frame, form):
    if form == "csv":
        return frame.to_csv(index=False).splitlines()
    return ["", *frame.to_json(orient="records", lines=True).splitlines()]


@pytest.mark.parametrize("form", ["csv", "jsonl"])
@pytest.mark.slow
def test_predict_answers_each_line_of_an_open_pipe(form):
    frame = orders(40)
    rb.save(model := TableModel().fit(frame, "fate"), "m")
    head, *lines = lines_of(frame, form)
    with Talk("predict m - --jsonl") as talk:
        talk.send(head)
        time.sleep(2)  # the header comes alone
        assert list(map(talk.ask, lines)) == model.predict(frame).tolist()


@pytest.mark.parametrize("form, stop", [("csv", signal.SIGTERM), ("jsonl", signal.SIGINT)])
@pytest.mark.slow
def test_learn_skips_bad_records_and_saves_every_answered_row(form, stop):
    head, *lines = lines_of(orders(40), form)
    bad = {
        "csv": [
            "1,2",
            "x,red,fine,kept",
            '1,"red,fine,kept',
            "1,r\udcffd,fine,kept",
            "1e200,red,a,kept",
        ],
        "jsonl": ["{", '{"size": "x"}', "[1]", '{"shade": "\udcff"}', '{"size": 1e200}'],
    }[form]
    with Talk("learn - -o m --jsonl") as talk:
        talk.send(head)
        assert talk.ask(lines[0]) is None
        for line, fault in zip(lines[1:], [*bad, *[""] * 34], strict=True):
            talk.ask(f"{fault}\n{line}" if fault else line)
        talk.process.send_signal(stop)
        assert talk.process.wait(60) == 128 + stop
        notes = talk.process.stderr.read().decode()
    assert all(f"Skipped a record: line {line}" in notes for line in (3, 5, 7, 9, 11)), notes
    assert "5 bad records" in notes
    assert rb.load("m").estimator_.t_ == 41


def test_a_record_that_changes_after_its_prediction_is_read_again():
    records = orders().drop(columns="note").to_dict("records")
    plain, asked = (TableModel().partial_fit(records[:70], "fate") for _ in range(2))
    for k, record in enumerate(records[70:]):
        asked.predict(record)
        if k % 2:
            record["size"] += 1
        plain.partial_fit([record, {}], "fate")
        asked.partial_fit(record, "fate")
    assert_allclose(asked.estimator_.coef_, plain.estimator_.coef_, atol=1e-9)


@pytest.mark.parametrize("flag", ["--epochs 2", "--shuffle-blocks", "--bins 4", "--kernel rbf"])
def test_learn_has_no_flag_that_it_could_only_refuse(flag):
    orders().to_csv("a.csv", index=False)
    with pytest.raises(Exception, match="No such option"):
        run(f"learn a.csv -o m --overwrite {flag}")
    name, listed = flag.split()[0], run("learn --help")
    assert name in run("train --help")
    assert name not in listed
    assert "--half-life" in listed


@pytest.mark.parametrize("content", [b"", b"a,b\n\xff\xfe,1\n"])
def test_learn_names_a_file_that_it_cannot_open(content):
    Path("a.csv").write_bytes(content)
    with pytest.raises(InputError, match=r"^a\.csv: (there are no rows|it is not utf-8)"):
        run("learn a.csv -o m --overwrite")


def test_learn_names_the_file_of_a_late_bad_record():
    Path("a.jsonl").write_text('{"a": 1, "y": 0}\n{"a": 2, "y": 1}\n' * 30_000 + "{bad\n")
    with pytest.raises(InputError, match=r"^a\.jsonl: line 60,?001 "):
        run("learn a.jsonl -o m --overwrite --json")
