"""`TableModel`: the command line's pipeline as a scikit-learn classifier."""

import pickle
import re
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import EXCUSED
from reading import run, run_json
from scipy import sparse
from sklearn.base import clone
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import rosenblatt as rb
from rosenblatt import InputError, TableModel


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shop():
    generator = np.random.default_rng(0)
    y = generator.integers(2, size=200)
    words = np.array(["cheap", "fine", "Good!", "bad,", "late", "好用", "box"])
    frame = pd.DataFrame(
        {
            "size": (generator.normal(size=200) + 3 * y).round(2),
            "shade": generator.choice(["red", "tan", "blue"], 200),
            "boxed": generator.random(200) < 0.5,
            "note": [" ".join(generator.choice(words[k : k + 6], 7)) for k in y],
            "fate": np.array(["kept", "sent back"])[y],
        }
    )
    frame.loc[3, "size"] = frame.loc[4, "shade"] = frame.loc[5, "note"] = None
    return frame


@parametrize_with_checks([TableModel()], expected_failed_checks=lambda _: EXCUSED)
def test_estimator_checks(estimator, check):
    check(estimator)


FORMS = {
    "pandas": lambda frame: frame,
    "pandas, Arrow types": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "pandas categories": lambda frame: frame.astype({"shade": "category", "fate": "category"}),
    "polars": pl.from_pandas,
    "polars categories": lambda frame: pl.from_pandas(frame).cast(
        {"shade": pl.Categorical, "fate": pl.Enum(["sent back", "kept"])}
    ),
    "arrow, in chunks": lambda frame: pa.concat_tables(
        [pa.Table.from_pandas(part, preserve_index=False) for part in (frame[:9], frame[9:])]
    ),
    "columns": lambda frame: frame.to_dict("list"),
    "records": lambda frame: [row.dropna().to_dict() for _, row in frame.iterrows()],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_table_gives_the_model_of_train(shop, form):
    shop.to_csv("shop.csv", index=False)
    run("train shop.csv -o m")
    table, trained = FORMS[form](shop), rb.load("m")
    model = TableModel().fit(table, "fate")
    assert_array_equal(model.estimator_.coef_, trained.estimator_.coef_)
    assert_array_equal(model.decision_function(table), trained.decision_function(shop))
    assert model.classes_.tolist() == ["kept", "sent back"]
    assert model.feature_names_in_.tolist() == ["size", "shade", "boxed", "note"]
    assert model.score(table, "fate") == run_json("evaluate m shop.csv")["accuracy"] > 0.9


def test_arrays_match_by_place(shop):
    X, y = shop.drop(columns="fate"), shop["fate"]
    expected = TableModel().fit(X, y).decision_function(X)
    for array in (X.to_numpy(), X.to_numpy().tolist()):
        assert_array_equal(TableModel().fit(array, y).decision_function(array), expected)
        assert_array_equal(TableModel().fit(X, y).decision_function(array), expected)
    with pytest.raises(InputError, match="X has 5 features, but TableModel is expecting 4"):
        TableModel().fit(X, y).predict(shop.to_numpy())
    names = TableModel(categorical=[1]).fit([[5, 7], [6, 8]], [0, 1]).get_feature_names_out()
    assert names.tolist() == ["x1", "x2 = 7", "x2 = 8"]


def test_a_sparse_matrix_trains_as_svmlight_does():
    Path("a.svm").write_text("1 1:1 5:5\n-1 3:2\n1 5:4\n-1 1:1 3:5\n")
    X = sparse.csr_array(
        [[0, 1, 0, 0, 0, 5], [0, 0, 0, 2, 0, 0], [0] * 5 + [4], [0, 1, 0, 5, 0, 0]]
    )
    run("train a.svm -o m")
    model = TableModel().fit(X, [1, -1, 1, -1])
    assert_array_equal(model.decision_function(X), rb.load("m").decision_function(X))
    with pytest.raises(InputError, match="`text=` names columns"):
        TableModel(text=[0]).fit(X, [1, -1, 1, -1])


def test_a_frames_types_are_not_guessed_again():
    frame = pd.DataFrame(
        {
            "floor": pd.Categorical([1, 2, 3, 1]),
            "zip": ["01234", "01234", "99", "99"],
            "rooms": [1, 2, 3, 1],
            "day": pd.to_datetime(["2024-01-01"] * 4),
        }
    )
    with pytest.warns(UserWarning, match="Left out as dates: 'day'.*`categorical=`"):
        names = TableModel().fit(frame, [0, 0, 1, 1]).get_feature_names_out().tolist()
    assert names == ["rooms", "floor = 1", "floor = 2", "floor = 3", "zip = 01234", "zip = 99"]
    amounts = {"amount": [f"{i % 25}.5" for i in range(50)]}
    assert TableModel().fit(amounts, [0, 1] * 25).transform(amounts).shape == (
        50,
        1,
    )


@pytest.mark.parametrize("labels", [[True, False], ["1", "2"], [3, 10], ["NA", "EU"], [2.0, 1.0]])
def test_labels_keep_their_type(labels):
    model = TableModel().fit({"x": [1, 9]}, labels)
    rb.save(model, "m")
    for copy in (model, rb.load("m"), pickle.loads(pickle.dumps(model))):
        assert [*map(repr, copy.predict({"x": [1, 9]}).tolist())] == [*map(repr, labels)]


def test_rows_without_a_label_in_its_column_are_skipped(shop):
    expected = TableModel().fit(shop[2:], "fate").estimator_.coef_
    shop.loc[0, "fate"], shop.loc[1, "fate"] = None, " "
    assert_array_equal(TableModel().fit(shop, "fate").estimator_.coef_, expected)


def test_one_record(shop):
    model = TableModel().fit(shop, "fate")
    for row in (0, 3, 4, 5):
        record = shop.iloc[row].dropna().to_dict()
        assert_allclose(model.decision_function(record), model.decision_function(shop)[[row]])
    with pytest.raises(InputError, match="lacks 'size'"):
        model.predict({"weight": 1})


def test_in_scikit_learns_tools(shop):
    X, y = shop.drop(columns="fate"), shop["fate"]
    assert cross_val_score(TableModel(), X, y, cv=3).min() > 0.85
    assert cross_val_score(TableModel(), pl.from_pandas(X), y, cv=3).min() > 0.85
    pipeline = make_pipeline(FunctionTransformer(), TableModel(rb.AveragedPerceptron()))
    grid = {"tablemodel__estimator__max_iter": [1, 5], "tablemodel__ignore": [(), ["size"]]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(X, y)
    assert search.best_params_["tablemodel__ignore"] == ()
    effects = permutation_importance(TableModel().fit(X, y), X, y, random_state=0).importances_mean
    assert set(X.columns[np.argsort(effects)[-2:]]) == {"size", "note"}


def test_saving_exporting_and_the_command_line(shop):
    model = TableModel(rb.Perceptron(max_iter=7), ignore=["note"], scale=False).fit(shop, "fate")
    assert not hasattr(model.estimator, "coef_")
    rb.save(model, "m")
    loaded = rb.load("m")
    assert (loaded.ignore, loaded.scale, loaded.estimator.max_iter) == (("note",), False, 7)
    assert loaded.estimator is loaded.estimator_
    assert_array_equal(clone(loaded).fit(shop, "fate").estimator_.coef_, loaded.estimator.coef_)
    shop.to_csv("shop.csv", index=False)
    assert run_json("evaluate m shop.csv")["accuracy"] == model.score(shop, "fate")
    assert run_json("train shop.csv --from-model m")["classes"] == ["kept", "sent back"]
    inputs = {"size": shop[["size"]].to_numpy(float)}
    inputs["shade"] = shop[["shade"]].fillna("").to_numpy(object)
    inputs["boxed"] = shop[["boxed"]].astype(str).to_numpy(object)
    session = onnxruntime.InferenceSession(rb.to_onnx(model).SerializeToString())
    assert_allclose(session.run(None, inputs)[1][:, 0], model.decision_function(shop))


@pytest.mark.parametrize("by_name", [True, False])
@pytest.mark.slow
def test_on_a_cluster(shop, by_name):
    local = TableModel().fit(shop, "fate")
    for partitions in (1, 4):
        frame = dd.from_pandas(shop, npartitions=partitions)
        data = (frame, "fate") if by_name else (frame.drop(columns="fate"), frame["fate"])
        model = rb.distributed.fit(TableModel(), *data)
        assert_array_equal(model.get_feature_names_out(), local.get_feature_names_out())
        if partitions == 1:
            assert_allclose(model.estimator_.coef_, local.estimator_.coef_, atol=1e-9)
        assert_array_equal(rb.distributed.predict(model, frame).compute(), model.predict(shop))
        assert model.score(shop, "fate") > 0.9


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"categorical": ["colour"]}, "fate", "`categorical=`: there is no column 'colour'"),
        ({}, "destiny", "y: there is no column 'destiny'"),
        ({"text": ["fate"]}, "fate", "`text=`: the column 'fate' is already the label (y)"),
        ({"numeric": ["shade"]}, "fate", "row 1, column 'shade': "),
        ({"scale": "yes"}, "fate", "scale must be True or False"),
        ({}, "size", "Unknown label type"),
        ({}, [0, 1], "inconsistent numbers of samples"),
    ],
)
def test_errors_name_python_arguments_and_lose_nothing(shop, options, y, message):
    model = TableModel().fit(shop, "fate")
    before = model.decision_function(shop)
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        model.set_params(**options).fit(shop, y)
    assert "--" not in str(caught.value)
    assert_array_equal(model.decision_function(shop), before)


def test_adult(data):
    train, test = (pd.read_csv(data / f"adult_{part}.csv") for part in ("train", "test"))
    model = TableModel().fit(train, "income")
    assert model.score(test, "income") >= 0.850
    run("train -o m", data / "adult_train.csv")
    assert_array_equal(model.estimator_.coef_, rb.load("m").estimator_.coef_)
