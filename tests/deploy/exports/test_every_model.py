"""Whatever `auto` can choose exports, and SQL holds in each database as people use it."""

import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exporting import compiled
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import rosenblatt as rb


def orders(seed=0, rows=300):
    generator = np.random.default_rng(seed)
    sent = pd.Timestamp("1969-06-01") + pd.to_timedelta(generator.integers(10**9, size=rows), "s")
    frame = pd.DataFrame(
        {
            "sent": sent.strftime("%Y-%m-%dT%H:%M:%S+02:00"),
            "due": (sent + pd.to_timedelta(generator.integers(-9, 30, rows), "D")).strftime(
                "%Y-%m-%d"
            ),
            "shop": generator.choice(["a", "b", "New York", "50%"], rows),
            "size": generator.integers(8, size=rows),
        }
    )
    rules = sent.weekday > 4, frame["size"] % 2 == 0, (frame["shop"] == "a") ^ (frame["size"] > 3)
    frame.loc[3, ["sent", "due"]] = None
    return frame, np.array(rules[seed % 3]).astype(int)


def assert_exports(model, records, targets, folder, names):
    for name in names:
        scores = targets.run(name, targets.export(name, model, folder), records)["scores"]
        assert_allclose(np.ravel(scores), model.decision_function(records), atol=1e-4, err_msg=name)


@settings(max_examples=4)
@given(st.integers(0, 99))
def test_what_auto_chooses_exports(targets, tmp_path_factory, seed):
    frame, y = orders(seed)
    model = rb.TableModel(auto=True).fit(frame, y)
    assert model.chosen_
    records = frame[:30].replace({np.nan: None}).to_dict("records")
    assert_exports(model, records, targets, tmp_path_factory.mktemp("auto"), targets.NAMES)


def test_dates_and_conjunctions_of_categories(targets, tmp_path):
    frame, y = orders()
    model = rb.TableModel(date=["sent", "due"], conjunctions=9).fit(frame, y)
    records = frame[:40].replace({np.nan: None}).to_dict("records")
    records[0] |= {"shop": "unseen", "sent": "2024-02-29 23:59:00Z"}
    assert_exports(model, records, targets, tmp_path, targets.NAMES)
    for name in targets.DIALECTS:
        bad = [records[0] | {"due": cell} for cell in ("soon", "2023-02-30")]
        assert (
            targets.run(name, targets.export(name, model, tmp_path), bad)["predict"] == [None] * 2
        )


def test_scripts_take_vectors_and_any_date(targets, tmp_path):
    frame, y = orders()
    frame = frame.assign(v=np.random.default_rng(0).normal(size=(300, 4)).tolist())
    model = rb.TableModel(date=["sent"], day_first=True, ignore="due").fit(frame, y)
    forms = [
        "3/1/2024 2:05 pm",
        "Fri, 1 Mar 2024",
        "2024年3月1日",
        "45601.5",
        "2024-07-04 22:00 EST",
        None,
    ]
    records = [frame.iloc[k].to_dict() | {"sent": form} for k, form in enumerate(forms)]
    records[1]["v"] = None
    assert_exports(model, records, targets, tmp_path, ["python", "node"])


def test_a_float32_category_in_python(tmp_path):
    import runpy

    doses = np.array([0.1, 0.7] * 5, np.float32)
    rb.export(rb.TableModel(categorical="d").fit({"d": doses}, [0, 1] * 5), tmp_path / "m.py")
    predict = runpy.run_path(tmp_path / "m.py")["predict"]
    assert [predict({"d": cell}) for cell in (*doses[:2], *doses[:2].tolist())] == [0, 1, 0, 1]


def test_c_stops_where_nan_would_be_ignored(tmp_path):
    rb.export(rb.Perceptron().fit(*rb.datasets.textbook()), tmp_path / "m.h")
    with pytest.raises(RuntimeError, match="-fno-finite-math-only"):
        compiled(tmp_path / "m.h", ["-Ofast"])
    assert compiled(tmp_path / "m.h", ["-Ofast", "-fno-finite-math-only"]).exists()


def test_sql_holds_in_each_database(targets, tmp_path):
    labels = ["A", "a", "x" * 70 + "1", "x" * 70 + "2"]
    frame = pd.DataFrame({"c": ["B", "b", "50%", "東京"] * 9, "x": np.arange(36) % 5 / 2})
    model = rb.TableModel().fit(frame, labels * 9)
    records = [*frame[:4].to_dict("records"), {"c": "b\u3000", "x": 1e-300}, {"c": "b", "x": 1e308}]
    for name in targets.DIALECTS:
        path = targets.export(name, model, tmp_path)
        assert path.read_text().isascii() and "%" not in path.read_text()
        answers = targets.run(name, path, records)
        assert answers["predict"] == [*labels, "a", None]
        assert_allclose(answers["scores"][:5], model.decision_function(records[:5]), atol=1e-9)
    connection = sqlite3.connect(":memory:")
    connection.executescript(
        "CREATE TABLE t (c TEXT COLLATE NOCASE, x); INSERT INTO t VALUES ('B', 0), ('b', 1);"
        "CREATE VIEW data AS SELECT * FROM t"
    )
    rows = connection.execute(Path(tmp_path, "sqlite_model.sql").read_text()).fetchall()
    connection.close()
    assert [row[:3] for row in rows] == [("B", 0, "A"), ("b", 1, "a")]
