"""Several labels on a row."""

import json
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from exporting import Targets
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reading import run, run_json
from scipy.sparse import csr_matrix, issparse
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support
from sklearn.preprocessing import MultiLabelBinarizer

import rosenblatt as rb
from rosenblatt import InputError, TableModel
from rosenblatt._core.models import base
from rosenblatt._runtime.targets import LabelSets, concatenated

TAGS = ["card", "fee", "loan"]
NEW = ["card fee hello", "hello there", "loan please"]
EXPECTED = [["card", "fee"], [], ["loan"]]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tickets(count=600, noise=0.0, tags=TAGS):
    """A text has a tag if it has that word."""
    generator, rows = np.random.default_rng(0), []
    for _ in range(count):
        named = [tag for tag in generator.permutation(tags).tolist() if generator.random() < 0.35]
        words = [*named, *generator.choice(["hello", "there", "please", "my", "help"], 2)]
        wrong = {tag for tag in tags if generator.random() < noise}
        rows.append((" ".join(words), sorted(set(named) ^ wrong)[:: generator.choice([1, -1])]))
    return pd.DataFrame(rows, columns=["text", "tags"])


def write_csv(frame, path="a.csv", sep=","):
    frame.assign(tags=frame["tags"].map(sep.join)).to_csv(path, index=False)


@given(st.lists(st.sets(st.integers(0, 5)), min_size=1), st.randoms())
def test_label_sets_act_as_lists_of_sets(rows, random):
    sets, lists = LabelSets.of(rows), list(map(sorted, rows))
    chosen = random.choices(range(len(rows)), k=len(rows))
    assert sets[np.array(chosen)].tolist() == [lists[at] for at in chosen]
    assert concatenated([sets[:1], sets[1:]]).tolist() == lists
    assert (sets == sets[np.array(chosen)]).tolist() == [
        row == rows[at] for row, at in zip(rows, chosen, strict=True)
    ]


@given(st.integers(0, 999), st.integers(2, 5), st.booleans(), st.booleans())
def test_it_equals_independent_two_class_models(seed, labels, is_sparse, is_averaged):
    generator = np.random.default_rng(seed)
    X, Y = generator.integers(-2, 3, (30, 4)).astype(float), generator.random((30, labels)) < 0.4
    Y[0], Y[1], weights = True, False, generator.integers(1, 4, 30)
    X = csr_matrix(X) if is_sparse else X

    def fitted(y):
        kind = rb.AveragedPerceptron if is_averaged else rb.Perceptron
        return kind(max_iter=4, margin=2, random_state=seed).fit(X, y, sample_weight=weights)

    with warnings.catch_warnings(action="ignore"):
        whole, apart = fitted(csr_matrix(Y) if is_sparse else Y), list(map(fitted, Y.T))
    assert_allclose(whole.coef_, np.vstack([one.coef_ for one in apart]), atol=1e-12)
    assert_allclose(whole.intercept_, np.hstack([one.intercept_ for one in apart]), atol=1e-12)
    predicted = whole.predict(X)
    assert issparse(predicted) == is_sparse
    assert (csr_matrix(predicted).toarray() == (whole.decision_function(X) >= 0)).all()


@pytest.mark.parametrize("layout", [np.array, csr_matrix])
def test_passing_over_runs_of_labels_that_are_right_changes_nothing(layout):
    X = np.random.default_rng(0).integers(70, size=(300, 1)) == np.arange(70)
    X, Y = layout(np.vstack([X, np.eye(70)])), np.vstack([X, np.eye(70, dtype=bool)])
    model = rb.AveragedPerceptron(max_iter=6, margin=2, random_state=0)
    together = model.fit(X, Y).coef_.copy()
    assert_allclose(together, [model.fit(X, y).coef_[0].copy() for y in Y.T], atol=1e-9)


def test_threads_change_nothing():
    generator = np.random.default_rng(0)
    X, Y = generator.normal(size=(20_000, 100)), generator.random((20_000, 32)) < 0.2
    one, two = (rb.AveragedPerceptron(max_iter=2, n_jobs=n).fit(X, Y).coef_ for n in (1, 2))
    assert_allclose(one, two, atol=1e-9)


def test_an_estimator_answers_as_it_was_asked():
    X, lists = np.eye(3), [["a", "b"], [], ["b"]]
    for y in (lists, list(map(set, lists)), pd.Series(lists), [[1, 1], [0, 0], [0, 1]]):
        rb.save(rb.Perceptron().fit(X, y), "m")
        model = rb.load("m")
        assert model.converged_ and model.score(X, y) == 1
        assert model.predict(X).tolist() == (y if y[1] == [0, 0] else lists)
    model = rb.Perceptron().fit(X, lists)
    for _ in range(9):
        model.partial_fit(X, [["a", "b"], ["c"], ["b"]])
    assert model.predict(X).tolist() == [["a", "b"], ["c"], ["b"]]


def test_every_format_gives_the_same_model():
    frame = tickets()
    write_csv(frame)
    write_csv(frame, "semi.csv", "; ")
    frame.to_csv("pandas.csv", index=False)
    frame.to_parquet("a.parquet")
    frame.to_json("a.jsonl", orient="records", lines=True)
    lines = ("".join(f"__label__{x} " for x in tags) + text for text, tags in frame.to_numpy())
    Path("a.txt").write_text("\n".join(lines) + "\n")
    models = [
        TableModel(text="text").fit(frame, "tags"),
        TableModel(text="text").fit(pl.DataFrame(frame.to_dict("list")), "tags"),
        TableModel(text="text").fit(frame[["text"]], frame["tags"].map(frozenset)),
        TableModel(text="text").fit(frame.to_dict("records"), "tags"),
        TableModel(text="text", multi_label=True).fit(pd.read_csv("a.csv"), "tags"),
    ]
    files = "a.csv --multi-label", "semi.csv --label-sep ;", "pandas.csv --multi-label"
    for data in (*files, "a.parquet", "a.jsonl", "a.txt"):
        assert run_json(f"train {data} --text text -o m")["classes"] == TAGS
        models += [rb.load("m"), rb.load_predictor("m")]
    for model in models:
        assert model.predict(NEW).tolist() == EXPECTED
        assert_allclose(model.decision_function(NEW), models[0].decision_function(NEW))
        assert_allclose(model.predict_proba(NEW), models[0].predict_proba(NEW))
    assert models[0].predict({"text": "fee", "tags": ["x"]}).tolist() == [["fee"]]
    assert models[0].score(frame, "tags") == 1


def test_svmlight_as_scikit_learn_writes_it():
    Y = np.random.default_rng(0).random((200, 3)) < 0.4
    dump_svmlight_file(np.column_stack([Y, np.ones(200)]), Y, "a.svm", multilabel=True)
    figures = run_json("train a.svm --test a.svm")
    assert (figures["rows"], figures["classes"], figures["test_micro_f1"]) == (200, [*"012"], 1)


def test_labels_are_lists_only_if_their_parts_also_occur_alone():
    write_csv(tickets())
    assert run_json("train a.csv")["classes"] == sorted(TAGS)
    pd.DataFrame({"x": [1, 2] * 9, "y": ["Paris, TX", "Rome, GA"] * 9}).to_csv("b.csv", index=False)
    assert run_json("train b.csv")["classes"] == ["Paris, TX", "Rome, GA"]


def test_a_null_among_lists_is_skipped():
    frame = tickets()
    frame.loc[:9, "tags"] = None
    frame.to_parquet("a.parquet")
    assert run_json("train a.parquet --text text -o m")["rows"] == 590
    in_python = TableModel(text="text").fit(frame, "tags")
    assert_allclose(in_python.decision_function(NEW), rb.load("m").decision_function(NEW))


def test_the_metrics_equal_scikit_learns():
    write_csv(tickets(noise=0.1))
    write_csv(tests := tickets(300, 0.2, [*TAGS, "new"]), "b.csv")
    run("train a.csv --multi-label --text text -o m")
    figures, model = run_json("evaluate m b.csv --report r.html"), rb.load("m")
    binarizer = MultiLabelBinarizer().fit(tests["tags"])
    truth, predicted = map(binarizer.transform, (tests["tags"], model.predict(tests)))
    for average in ("micro", "macro"):
        assert figures[f"{average}_f1"] == pytest.approx(
            f1_score(truth, predicted, average=average)
        )
    assert figures["accuracy"] == pytest.approx(accuracy_score(truth, predicted))
    best = model.decision_function(tests).argmax(axis=1)
    assert figures["precision_at_1"] == pytest.approx(truth[np.arange(300), best].mean())
    by_label = [
        [x[key] or 0 for x in figures["per_class"]] for key in ("precision", "recall", "f1")
    ]
    expected = precision_recall_fscore_support(truth, predicted, zero_division=0)
    assert_allclose(by_label, expected[:3])
    assert "Micro F1" in Path("r.html").read_text()


@pytest.mark.parametrize(
    "flags", ["--stream", "--auto", "--cv 3", "--max-size 3kB", "--algorithm primal", "--workers 2"]
)
def test_it_goes_with_the_other_flags(flags):
    write_csv(tickets(900))
    figures = run_json(f"train a.csv --multi-label --text text --holdout 0.2 -o m {flags}")
    assert figures["test_micro_f1"] > 0.97
    assert rb.load_predictor("m").predict(NEW).tolist() == EXPECTED


def test_it_resumes_and_goes_on_with_new_labels():
    write_csv(tickets())
    command = "train a.csv --multi-label --text text --checkpoint-every 0"
    run(f"{command} -o whole")
    run(f"{command} --checkpoint c --epochs 3")
    run(f"{command} --checkpoint c --resume -o m")
    assert_allclose(rb.load("m").predict_proba(NEW), rb.load("whole").predict_proba(NEW))
    write_csv(tickets(tags=[*TAGS, "atm"]))
    run("train a.csv --from-model m -o m")
    assert rb.load("m").predict(["atm fee"]).tolist() == [["atm", "fee"]]


def test_it_trains_on_dask():
    import dask.array
    import dask.dataframe

    write_csv(tickets())
    parts = dask.dataframe.from_pandas(pd.read_csv("a.csv"), npartitions=2)
    model = rb.distributed.fit(TableModel(text="text", multi_label=True), parts, "tags")
    assert rb.distributed.predict(model, parts).compute()[:9].tolist() == [
        sorted(tags) for tags in tickets()["tags"][:9]
    ]
    Y = np.random.default_rng(0).random((99, 3)) < 0.4
    X, y = (dask.array.from_array(Y * 1.0, chunks=50) for _ in "Xy")
    assert (rb.distributed.fit(rb.Perceptron(), X, y).predict(Y) == Y).all()


def test_what_predict_writes(cli):
    rb.save(TableModel(text="text").fit(tickets(), "tags"), "m")
    pd.DataFrame({"text": NEW}).to_csv("new.csv", index=False)
    assert cli("predict", "m", "new.csv").stdout.split() == [
        "prediction",
        '"card,fee"',
        '""',
        "loan",
    ]
    flags = "--jsonl", "--top", 2, "--probabilities", "--explain"
    rows = list(map(json.loads, cli("predict", "m", "new.csv", *flags).stdout.splitlines()))
    assert [row["prediction"] for row in rows] == EXPECTED
    assert {rows[0]["top_1"], rows[0]["top_2"]} == {"card", "fee"}
    assert min(rows[0]["probability_card"], rows[0]["probability_fee"]) > 0.9
    assert rows[2]["label"] == "loan" and "loan" in next(iter(rows[2]["contributions"]))
    assert rb.load_predictor("m").explain(NEW)[2]["label"] == "loan"


def test_thresholds_and_fresh_rows_move_the_cut():
    frame = tickets(2000, noise=0.15)
    model = TableModel(text="text").fit(frame, "tags")

    def given_labels():
        return sum(map(len, model.predict(frame)))

    usual = given_labels()
    model.set_params(threshold="recall=0.99")
    assert given_labels() > 1.5 * usual
    model.set_params(threshold=None).calibrate(
        tickets().assign(text=lambda rows: rows["text"] + " !"), "tags"
    )
    assert model.predict_proba(["card"])[0, 0] > 0.95


@pytest.mark.parametrize("route", ["records", "frames", "a.csv --multi-label", "a.jsonl"])
def test_it_learns_online_with_new_labels(route):
    frame = pd.concat([tickets(1200), tickets(600, tags=[*TAGS, "atm"])])
    model = TableModel(text="text")
    if route == "records":
        for text, tags in frame.to_numpy():
            model.partial_fit({"text": text}, set(tags))
    elif route == "frames":
        for first in range(0, len(frame), 300):
            model.partial_fit(frame[first : first + 300], "tags")
    else:
        frame.to_json("a.jsonl", orient="records", lines=True)
        write_csv(frame.assign(tags=[tags or ["", ""] for tags in frame["tags"]]))
        figures = run_json(f"learn {route} --text text -o m")
        assert figures["rows"] == 1800 and figures["recent_accuracy"] > 0.7
        model = rb.load("m")
    assert model.predict([*NEW, "atm my"]).tolist() == [*EXPECTED, ["atm"]]
    assert model.predict_proba(NEW).shape == (3, 4)


def test_one_stray_label_is_not_given_to_every_row():
    model = TableModel(text="text").fit(tickets(noise=0.1), "tags")
    model.partial_fit({"text": "odd", "tags": ["stray"]}, "tags")
    assert model.classes_.tolist() == [*TAGS, "stray"]
    assert model.predict(NEW).tolist() == EXPECTED


@pytest.mark.parametrize(
    "command",
    [
        *(f"train a.jsonl --algorithm {name}" for name in ("pocket", "voted", "kernel")),
        *(
            f"train a.jsonl {flag}"
            for flag in ("--abstain 0.9", "--suspects s.csv", "--positive fee")
        ),
        "trace a.jsonl",
        "separable a.jsonl",
    ],
)
def test_what_takes_one_label_says_so(command, cli):
    tickets(50).to_json("a.jsonl", orient="records", lines=True)
    assert "one label a row" in cli(*command.split(), code=2).stderr


def test_python_refuses_too():
    X, lists = np.eye(3), [["a", "b"], [], ["b"]]
    for call in (
        lambda: rb.PocketPerceptron().fit(X, lists),
        lambda: rb.trace(rb.Perceptron(), X, lists),
        lambda: rb.check_separability(X, lists),
        lambda: rb.Perceptron().fit(X, [0, 1, 1]).partial_fit(X, lists),
        lambda: TableModel().fit(X, [0, 1, 1]).partial_fit(X, lists),
    ):
        with pytest.raises(InputError, match="one label a row"):
            call()


def test_a_late_list_is_noticed():
    lines = ["__label__a one\n", "__label__b two\n"] * 1100 + ["__label__a __label__b both\n"]
    Path("a.txt").write_text("".join(lines))
    trained = run_json("train a.txt")
    assert (trained["rows"], trained["classes"]) == (2201, ["a", "b"])


def test_memory_does_not_grow_as_rows_times_labels(monkeypatch):
    monkeypatch.setattr(base, "SCORES", 2**16)
    rows, labels = 20_000, 1000
    X, y = np.ones((rows, 1)), [[at % labels, at % 7] for at in range(rows)]
    model = TableModel(rb.AveragedPerceptron(max_iter=1), scale=False, threshold=0.5)
    model.fit(X[:3000], y[:3000])  # it compiles
    tracemalloc.start()
    model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * rows * labels  # the scores alone would be 8 bytes each


def numbered_tickets():
    frame = tickets(noise=0.05)
    columns = {tag: frame["text"].str.count(tag) * 1.0 for tag in TAGS}
    return pd.DataFrame(columns), frame["tags"].map(lambda tags: [f"it's {x}" for x in tags])


@pytest.mark.parametrize("name", Targets.NAMES)
def test_the_exports_agree(name, targets, tmp_path):
    X, y = numbered_tickets()
    model, records = TableModel().fit(X, y), X[:60].to_dict("records")
    assert model.estimator_._model.calibration.threshold_offsets.any()
    answers = targets.run(name, targets.export(name, model, tmp_path), records)
    lists = model.predict(records).tolist()
    assert answers["predict"] == (lists if name in ("python", "node") else [*map(",".join, lists)])
    assert_allclose(answers["scores"], model.decision_function(records), atol=1e-9)
    if name != "c":  # its program prints none
        assert_allclose(answers["probabilities"], model.predict_proba(records), atol=1e-9)


def test_onnx_gives_a_column_for_each_label():
    import onnxruntime

    X, y = numbered_tickets()
    model = TableModel().fit(X, y)
    session = onnxruntime.InferenceSession(rb.to_onnx(model).SerializeToString())
    has, _, chances = session.run(None, {tag: X[[tag]].to_numpy() for tag in TAGS})
    assert [model.classes_[row].tolist() for row in has] == model.predict(X).tolist()
    assert_allclose(chances, model.predict_proba(X), atol=1e-6)
