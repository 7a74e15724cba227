"""Dates, vectors and monotone numbers; and columns that have moved since training."""

import json
import warnings
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reading import run, run_json

import rosenblatt as rb
from rosenblatt import InputError, TableModel


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def orders(rows=3000, seed=0):
    generator = np.random.default_rng(seed)
    placed = pd.Timestamp("2023-01-01") + pd.to_timedelta(
        generator.integers(10**6, size=rows), "min"
    )
    wait = pd.to_timedelta(generator.integers(12 * 24 * 60, size=rows), "min")
    is_late = (placed.day_of_week >= 5) | (wait > pd.Timedelta(days=5))
    return pd.DataFrame({"placed": placed, "shipped": placed + wait, "late": is_late})


@pytest.mark.parametrize("options", [{"date": ["placed", "shipped"]}, {"auto": True}])
def test_a_weekend_or_a_long_wait_is_learnt(options):
    assert TableModel(**options).fit(orders(), "late").score(orders(seed=1), "late") >= 0.98


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y %H:%M:%S",
        "%a, %d %b %Y %H:%M GMT",
        "%B %d, %Y %H:%M",
        "%Y年%m月%d日 %H:%M",
        "%Y/%m/%d %H:%M",
    ],
)
def test_every_spelling_of_a_date_gives_the_same_model(spelling):
    frame = orders(300)
    frame.loc[3, "shipped"] = None
    expected = TableModel(date=["placed", "shipped"]).fit(frame, "late").decision_function(frame)
    frame.to_csv("a.csv", index=False, date_format=spelling)
    run("train a.csv --date placed,shipped -o m")
    written = pd.read_csv("a.csv")
    for model in (rb.load("m"), rb.load_predictor("m")):
        for rows in (frame, written, written.to_dict("records")):
            assert_allclose(model.decision_function(rows), expected, atol=1e-9)


def test_a_day_and_month_that_could_be_swapped_are_refused():
    Path("a.csv").write_text("day,y\n01/02/2024,a\n03/04/2024,b\n")
    with pytest.raises(InputError, match=r"'01/02/2024'.*swapped.*--day-first or --no-day-first"):
        run("train a.csv --date day")
    for flag, month in (("--day-first", "February"), ("--no-day-first", "January")):
        run(f"train a.csv --date day {flag} -o m")
        assert f"day in {month}" in active(rb.load("m"), {"day": ["01/02/2024"]})
    for cell, message in (("13/01/2024", "with its month first"), ("2024-02-30", "not a date")):
        with pytest.raises(InputError, match=message):
            rb.load("m").predict({"day": cell})


def active(model, columns):
    names, row = model.get_feature_names_out(), model.transform(columns).toarray()[0]
    return dict(zip(names[row != 0], row[row != 0], strict=True))


def test_the_hour_is_as_written_and_the_days_between_allow_for_zones():
    cells = {"a": ["2024-03-03T23:30:00-05:00"] * 2, "b": ["2024-03-04 05:00:00+0000"] * 2}
    features = active(TableModel(date=["a", "b"]).fit(cells, [0, 1]), cells)
    assert list(features)[:3] == ["a at hour 23", "a on a Sunday", "a in March"]
    assert list(features.items())[6:] == [("b 0 to 0.04167 days after a", pytest.approx(0.5))]


def test_dates_online_and_in_exports():
    model, frame = TableModel(date=["placed", "shipped"]), orders()
    for record in frame.to_dict("records"):
        model.partial_fit(record, "late")
    assert model.score(orders(seed=1), "late") > 0.9
    with pytest.raises(InputError, match=r"The date in 'placed', 'shipped' cannot be exported"):
        rb.export(model, "m.onnx")


def test_auto_leaves_out_dates_that_it_cannot_read_or_use():
    frame = orders(300).assign(
        vague="01/02/2024", x=np.arange(300.0) % 7, late=np.arange(300) % 7 > 3
    )
    frame.to_csv("a.csv", index=False)
    assert "--date" not in run_json("train a.csv --label late --auto")["chosen"]


def embedded(rows=200):
    generator = np.random.default_rng(0)
    y = np.arange(rows) % 3
    vectors = (generator.normal(size=(rows, 8)) + 5 * np.eye(8)[y]).astype(np.float32)
    return vectors.round(2), y


def test_a_vector_is_scaled_as_a_whole():
    X, y = embedded()
    features = TableModel().fit({"e": X}, y).transform({"e": X})
    assert np.square(features).sum(axis=1).mean() == pytest.approx(1)
    assert_allclose(
        features / features.std(), (X - X.mean(axis=0)) / (X - X.mean(axis=0)).std(), atol=1e-5
    )


def test_vectors_by_every_route():
    X, y = embedded()
    cells = [None, *X[1:].astype(float).tolist()]
    frame = pd.DataFrame({"e": cells, "y": y})
    model = TableModel().fit(frame, "y")
    expected, records = model.decision_function(frame), frame.to_dict("records")
    arrays = frame.assign(e=[None, *X[1:]])
    assert model.score(frame[1:], "y") > 0.97
    for table in (
        arrays,
        pl.DataFrame({"e": cells, "y": y}),
        pl.DataFrame({"e": pl.Series(cells, dtype=pl.Array(pl.Float32, 8)), "y": y}),
        records,
    ):
        assert_allclose(TableModel().fit(table, "y").decision_function(table), expected, atol=1e-6)
    arrays.to_parquet("a.parquet")
    frame.to_csv("a.csv", index=False)
    Path("a.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    Path("b.jsonl").write_text(Path("a.jsonl").read_text().replace("\n", "\n\n"))
    for source in ("a.parquet", "a.jsonl", "b.jsonl", "a.csv --vector e"):
        run(f"train {source} -o m")
        answers = run_json("predict m --scores", source.split()[0])["predictions"]
        assert_allclose([list(x.values())[1:] for x in answers], expected, atol=1e-6)
    for opened in (rb.load("m"), rb.load_predictor("m")):
        assert_allclose(
            [opened.decision_function(x)[0] for x in records[:4]], expected[:4], atol=1e-6
        )
        assert_allclose(opened.decision_function({"e": X[1:9]}), expected[1:9], atol=1e-6)
    session = onnxruntime.InferenceSession(rb.to_onnx(model).SerializeToString())
    assert_allclose(session.run(["scores"], {"e": X[1:].astype(float)})[0], expected[1:])
    assert run_json("train a.parquet --auto --stream --holdout 0.2")["test_accuracy"] > 0.9
    assert model.partial_fit(records[1], "y").partial_fit(frame, "y").score(frame[1:], "y") > 0.97
    assert run_json("learn a.jsonl --from-model m -o m")["progressive_accuracy"] > 0.95


@pytest.mark.parametrize(
    ("cell", "message"),
    [([1.0, 2.0], "2 numbers"), ([np.nan] + [1.0] * 7, "NaN|finite"), ("abc", "numbers")],
)
def test_a_bad_vector_is_refused(cell, message):
    X, y = embedded()
    rb.save(model := TableModel().fit({"e": X}, y), "m")
    for opened in (model, rb.load_predictor("m")):
        with pytest.raises(InputError, match=message):
            opened.predict([{"e": cell}])


@given(st.integers(0, 999), st.sampled_from(["averaged", "primal", "online", "pruned"]))
def test_a_monotone_column_never_moves_the_score_the_other_way(seed, way):
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(generator.normal(size=(200, 3)), columns=["up", "down", "free"])
    frame["c"], y = (
        generator.choice(["p", "q"], 200),
        np.sin(3 * frame["up"]) + frame["down"] ** 2 > 1,
    )
    options = {
        "bins": 6,
        "conjunctions": 9,
        "cross": [("up", "c"), ("free", "c")],
        "max_size": 7600 if way == "pruned" else None,
    }
    estimator = rb.Perceptron(max_iter=3, init="random") if way == "primal" else None
    model = TableModel(estimator, increasing="up", decreasing=["down"], **options).fit(frame, y)
    if way == "online":
        rb.save(model, "m")
        model = rb.load("m").partial_fit(frame.assign(up=frame["up"] * 9, c="new"), ~y)
    scores, step = model.decision_function(frame), generator.exponential(size=200)
    with warnings.catch_warnings(action="ignore"):
        assert (model.decision_function(frame.assign(up=frame["up"] + step)) >= scores - 1e-9).all()
        assert (
            model.decision_function(frame.assign(down=frame["down"] + step)) <= scores + 1e-9
        ).all()


@pytest.mark.parametrize("is_small", [False, pytest.param(True, marks=pytest.mark.small_jobs)])
def test_signs_are_kept_as_the_paper_says(is_small):
    generator = np.random.default_rng(0)
    X, y = generator.integers(-4, 5, (60, 2)).astype(float), generator.choice([-1, 1], 60)
    w, path = np.zeros(3), []
    for row, label in [*zip(np.column_stack([X, np.ones(60)]), y, strict=True)] * 3:
        if label * (w @ row) <= 0:
            w = np.clip(w + label * row, [0, -np.inf, -np.inf], [np.inf, 0, np.inf])
        path.append(w)
    estimator = rb.AveragedPerceptron(margin=0, shuffle=False, max_iter=3)
    model = TableModel(estimator, scale=False, increasing=[0], decreasing=[1]).fit(X, y)
    assert_allclose(
        [*model.estimator_.coef_[0], *model.estimator_.intercept_], np.mean(path, axis=0)
    )


def test_what_cannot_be_monotone_is_refused():
    frame = pd.DataFrame({"x": [1.0, 2.0, 4.0], "c": ["p", "q", "p"]})
    for options, y, message in (
        ({"increasing": "c"}, [0, 1, 1], "not numeric"),
        ({"increasing": "x"}, [0, 1, 2], "two classes"),
        ({"increasing": "x", "decreasing": "x"}, [0, 1, 1], "both"),
    ):
        with pytest.raises(InputError, match=message):
            TableModel(**options).fit(frame, y)


def loans(seed):
    generator = np.random.default_rng(seed)
    gain = generator.exponential(5000, 900) * (generator.random(900) < 0.1)
    columns = {
        "age": generator.normal(40, 12, 900),
        "gain": gain,
        "town": generator.choice(list("pqr"), 900),
    }
    return pd.DataFrame(columns).assign(y=generator.integers(2, size=900))


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("age", lambda x: x * 12),
        ("age", lambda x: x / 12),
        ("gain", lambda x: x * 100),
        ("gain", lambda x: x / 1000),
        ("town", lambda x: x + "-1"),
    ],
)
def test_a_column_that_has_moved_is_named(capsys, column, change):
    rb.save(model := TableModel().fit(loans(0), "y"), "m")
    with warnings.catch_warnings(action="error"):
        model.predict(moved := loans(1))
    moved[column] = change(moved[column])
    with pytest.warns(UserWarning, match=f"may be wrong: '{column}'[^;]*$"):
        model.predict(moved)
    moved.to_csv("a.csv", index=False)
    for command in ("predict", "evaluate"):
        run(f"{command} m a.csv")
        assert f"may be wrong: '{column}'" in capsys.readouterr().err


@pytest.mark.slow
def test_public_test_rows_have_not_moved(data):
    parts = [[pd.read_csv(data / f"adult_{part}.csv") for part in ("train", "test")]]
    for name in (
        "haberman",
        "housevotes",
        "ionosphere",
        "letter",
        "pima",
        "sonar",
        "spambase",
        "voicepath",
    ):
        frame = pd.read_csv(data / f"{name}.csv")
        parts.append([frame[frame.index % 5 != 4], frame[frame.index % 5 == 4]])
    for training, test in parts:
        model = TableModel().fit(training, training.columns[-1])
        with warnings.catch_warnings(action="error"):
            model.predict(test)


@pytest.mark.parametrize("time", ["25:00 pm", "13:00 am", "10:00:99"])
def test_a_time_that_does_not_exist_is_refused(time):
    days = {"day": ["2024-01-05 10:00", "2024-02-06 11:00"]}
    with pytest.raises(InputError, match="day"):
        TableModel(date=["day"]).fit(days, [0, 1]).predict({"day": f"2024-01-05 {time}"})
