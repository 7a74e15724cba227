"""Every route from a model and some cells to scores gives the same scores.

The tables are generated from awkward cells. The predictor, which applies each operation's own
definition to one record, is what the other routes are held to.
"""

import csv
import json
import math
import pickle
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from exporting import Targets, written
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reading import run, run_json
from scipy import sparse

import rosenblatt as rb
from rosenblatt import InputError, TableModel
from rosenblatt._deploy.exports.targets import TARGETS
from rosenblatt._io.files import text_file
from rosenblatt._runtime.operations import OPERATIONS

WORDS = [
    "cheap",
    "Fine",
    "GOOD!",
    "bad,",
    "好用的",
    "ﬁne",
    "café",
    "cafe\u0301",
    "İyi",
    "😀",
    "a_b",
    "ເຂົ້າ",
    "جَمِيل",
    "🇪🇸🇸🇪",
    "\u200c",
    "1.5",
]
SHADES = ["red", "tan", "deep blue", "café", "7", "true", "a,b", 'say "x"', "红"]
NUMBERS = [
    None,
    math.nan,
    0,
    -3,
    50,
    55.5,
    1e-7,
    1e15,
    2**53 + 1,
    "NA",
    " 7 ",
    "",
    "-",
    "1e2",
    "12%",
]
CATEGORIES = [
    None,
    *SHADES,
    " RED",
    "Red.",
    "?",
    "",
    "new",
    "cafe\u0301",
    7,
    7.0,
    "07",
    True,
    "\ttan ",
]
GAPS = [" ", "  ", "\t", "\n", ",", ".", "\xa0", "\u3000", "\x1f", "", '"']

texts = st.lists(st.sampled_from([*WORDS, *GAPS, "unseen", "NA"]), max_size=8).map("".join)
records = st.fixed_dictionaries(
    {"size": st.sampled_from(NUMBERS), "age": st.integers(-5, 99) | st.none()}
    | {"shade": st.sampled_from(CATEGORIES), "shop": st.sampled_from(["n", "s", "w", None])}
    | {"note": texts | st.none(), "title": texts}
)
NO_TEXT = {"ignore": ["note", "title"]}
RICH = {"bins": 4, "conjunctions": 5, "cross": [("size", "shade"), ("shade", "shop")]}
TERMS = {"word_ngrams": 3, "char_ngrams": (1, 4)}
MODELS = {
    "plain": (3, None, NO_TEXT),
    "rich": (2, None, NO_TEXT | RICH | {"probability": True}),
    "terms": (3, rb.Perceptron(eta0=0.3, max_iter=3), TERMS | {"scale": False}),
    "tf-idf": (2, None, TERMS | {"tfidf": True}),
    "kernel": (3, rb.KernelPerceptron(), NO_TEXT),
    "sparse kernel": (2, rb.KernelPerceptron(kernel="poly", degree=2), {}),
    "voted": (3, rb.VotedPerceptron(max_iter=2), {}),
    "all features": (3, None, RICH | TERMS | {"probability": True}),
    "levels": (2, None, NO_TEXT | {"levels": ["age"]}),
    "sparse": (2, None, NO_TEXT | {"sparse": ["age"]}),
    "online": (3, rb.AveragedPerceptron(half_life=50), TERMS),
}


def training_table(classes, rows=120):
    generator = np.random.default_rng(0)
    y = np.arange(rows) % classes
    size = (generator.normal(50, 4, rows) + 9 * y).round(1)
    return pd.DataFrame(
        {
            "size": np.where(generator.random(rows) < 0.1, np.nan, size),
            "age": generator.integers(18, 80, rows),
            "shade": generator.choice([*SHADES, None], rows),
            "shop": generator.choice(["n", "s"], rows),
            "note": [" ".join(generator.choice(WORDS[k:], 7)) for k in y],
            "title": [" ".join(generator.choice(WORDS[: 5 + k], 6)) for k in y],
            "fate": np.array(["kept", "lost", "sent"])[y],
        }
    )


@pytest.fixture(scope="module", params=MODELS)
def trained(request, tmp_path_factory):
    """The model in memory, and its file."""
    classes, estimator, options = MODELS[request.param]
    model, path = TableModel(estimator, **options), tmp_path_factory.mktemp("model") / "m"
    (model.partial_fit if request.param == "online" else model.fit)(training_table(classes), "fate")
    rb.save(model, path)
    return model, path


def by_command(path, data):
    answers = run_json("predict --scores", path, data)["predictions"]
    return [list(answer.values())[1:] for answer in answers]


def by_csv(model, path, rows):
    with open(data := path.with_name("a.csv"), "w", newline="", encoding="utf-8") as file:
        lines = ([k, *(written(row[name]) for name in rows[0])] for k, row in enumerate(rows))
        csv.writer(file).writerows([["id", *rows[0]], *lines])
    return by_command(path, data)


def by_stream_of_small_pieces(model, path, rows):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_file, "PIECE", 64)
        return by_csv(model, path, rows)


def by_json_lines(model, path, rows):
    lines = "".join(json.dumps({"id": 1} | row) + "\n" for row in rows)
    (data := path.with_name("a.jsonl")).write_text(lines)
    return by_command(path, data)


def as_strings(rows):
    return {name: [written(row[name]) for row in rows] for name in rows[0]}


def by_onnx(model, path, rows):
    """A graph takes floats, and categories as the training data spelt them."""
    session = onnxruntime.InferenceSession(rb.to_onnx(model).SerializeToString())
    encoding = rb.load_predictor(path).encoding
    clean = list(map(encoding.reader.row, rows))
    for known, name in zip(
        encoding.operation("categorical").vocabularies, ["shade", "shop"], strict=True
    ):
        for row in clean:
            (place,) = known.find([row[name]])
            row[name] = known.words[place - known.first] if place >= 0 else row[name]
    inputs = {
        port.name: np.array(
            [[row[port.name]] for row in clean], object if "string" in port.type else float
        )
        for port in session.get_inputs()
    }
    return session.run(["scores"], inputs)[0]


ROUTES = {
    "one record": lambda model, path, rows: [model.decision_function(row)[0] for row in rows],
    "records": lambda model, path, rows: model.decision_function(rows),
    "pandas": lambda model, path, rows: model.decision_function(pd.DataFrame(rows, dtype=object)),
    "polars": lambda model, path, rows: model.decision_function(pl.DataFrame(as_strings(rows))),
    "saved": lambda model, path, rows: rb.load(path).decision_function(rows),
    "saved, one record": lambda model, path, rows: [*map(rb.load(path).decision_function, rows)],
    "pickled": lambda model, path, rows: pickle.loads(pickle.dumps(model)).decision_function(rows),
    "predictor, pandas": lambda model, path, rows: rb.load_predictor(path).decision_function(
        pd.DataFrame(rows, dtype=object)
    ),
    "predictor, polars": lambda model, path, rows: rb.load_predictor(path).decision_function(
        pl.DataFrame(as_strings(rows))
    ),
    "csv": by_csv,
    "stream": by_stream_of_small_pieces,
    "json lines": by_json_lines,
}
EXPORTS = {"onnx": by_onnx}


def can_export(model, suffix):
    """What the table of capabilities says. Only a refusal that it lists may happen."""
    saved = model._saved
    parts = {operation.name for operation in saved.encoding.operations}
    if isinstance(model.estimator, rb.KernelPerceptron):
        parts.add("kernel")
    return "export" in saved.algorithm.abilities and parts <= TARGETS[suffix].covers


@settings(max_examples=12)
@given(st.lists(records, min_size=1, max_size=12))
def test_every_route_gives_the_same_scores(trained, rows):
    model, path = trained
    expected = rb.load_predictor(path).decision_function(rows)
    for name, route in (ROUTES | EXPORTS).items():
        if name in EXPORTS and not can_export(model, ".onnx"):
            with pytest.raises(InputError, match="cannot be exported"):
                route(model, path, rows)
        else:
            scores = np.reshape(route(model, path, rows), expected.shape)
            assert_allclose(scores, expected, rtol=1e-9, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("name", Targets.NAMES)
def test_every_export_gives_the_same_answers(trained, targets, name):
    (model, path), rows = trained, []
    if not can_export(model, Targets.SUFFIXES.get(name, ".sql")):
        with pytest.raises(InputError, match="cannot be exported"):
            targets.export(name, model, path.parent)
        return
    exported = targets.export(name, model, path.parent)
    given(st.lists(records, min_size=5, max_size=5))(lambda some: rows.extend(some))()
    if name not in ("python", "node"):  # the others take only numbers that are written plainly
        rows = [row for row in rows if row["size"] != "12%"]
    predictor, answers = rb.load_predictor(path), targets.run(name, exported, rows)
    expected = predictor.decision_function(rows)
    assert_allclose(np.reshape(answers["scores"], expected.shape), expected, rtol=1e-9, atol=1e-9)
    assert answers["predict"] == predictor.predict(rows).tolist()
    if "probabilities" in answers:
        assert_allclose(answers["probabilities"], predictor.predict_proba(rows), atol=1e-9)


@settings(max_examples=12)
@given(st.lists(records, min_size=1, max_size=6))
def test_labels_probabilities_and_explanations_agree(trained, rows):
    model, predictor = trained[0], rb.load_predictor(trained[1])
    assert predictor.predict(rows).tolist() == model.predict(rows).tolist()
    if hasattr(model, "predict_proba"):
        assert_allclose(predictor.predict_proba(rows), model.predict_proba(rows), atol=1e-9)
    if hasattr(model.estimator_, "coef_"):
        for ours, theirs in zip(predictor.explain(rows), model.explain(rows), strict=True):
            assert ours.pop("contributions") == pytest.approx(theirs.pop("contributions"))
            assert ours == pytest.approx(theirs)


@given(st.integers(0, 999))
def test_sparse_rows(tmp_path_factory, seed):
    path, generator = tmp_path_factory.getbasetemp() / "sparse", np.random.default_rng(seed)
    train, test = (
        sparse.random_array((9, 30), density=d, random_state=generator).tocsr() for d in (0.1, 0.3)
    )
    rb.save(model := TableModel().fit(train, np.arange(9) % 3), path)
    predictor, expected = rb.load_predictor(path), model.decision_function(test)
    entries = [{j: x for j, x in enumerate(row) if x} for row in test.toarray().tolist()]
    lines = (" ".join(["0", *(f"{j}:{x!r}" for j, x in row.items())]) + "\n" for row in entries)
    (data := path.with_suffix(".svm")).write_text("".join(lines))
    for scores in (
        *map(predictor.decision_function, (test, test.toarray(), entries)),
        by_command(path, data),
    ):
        assert_allclose(scores, expected, atol=1e-12)


def test_the_models_here_have_every_operation(tmp_path, monkeypatch):
    """Hashed text is tested in the files of format 1, and indices in the test above."""
    names = {"hashed text", "indices", "date", "vector"}  # the last two are in test_columns.py
    for classes, _, options in MODELS.values():
        model = TableModel(**options).fit(training_table(classes), "fate")
        names |= {operation.name for operation in model._saved.encoding.operations}
    assert names == set(OPERATIONS)


@pytest.mark.parametrize("options", [{}, TERMS])
def test_every_route_trains_the_same_model(tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    frame, flags = training_table(3), " --word-ngrams 3 --char-ngrams 1-4" * bool(options)
    frame.to_csv("a.csv", index=False)
    Path("a.jsonl").write_text(frame.to_json(orient="records", lines=True))
    model = TableModel(rb.AveragedPerceptron(shuffle=False), **options)
    expected = model.fit(frame, "fate").decision_function(frame)
    assert_allclose(model.fit(frame.to_dict("records"), "fate").decision_function(frame), expected)
    for source in ("a.csv", "a.jsonl", "a.csv --stream"):
        run(f"train {source} --no-shuffle -o m{flags}")
        assert_allclose(rb.load_predictor("m").decision_function(frame), expected, atol=1e-9)
