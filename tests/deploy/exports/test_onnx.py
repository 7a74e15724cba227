from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reading import run, run_json
from sklearn.datasets import load_iris, load_svmlight_file

import rosenblatt as rb
from rosenblatt import InputError

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def answers(inputs):
    onnx.checker.check_model("m.onnx", full_check=True)
    return onnxruntime.InferenceSession("m.onnx").run(None, inputs)


def check_table(train, test, flags=""):
    run(f"train -o m {flags}", train)
    names, frame = run_json("export m -o m.onnx")["inputs"], pd.read_csv(test)
    labels, scores = answers(
        {
            name: frame[[name]].to_numpy(float)
            if frame[name].dtype.kind in "if"
            else frame[[name]].fillna("").to_numpy(object)
            for name in names
        }
    )
    rows = run_json("predict m --scores", test)["predictions"]
    assert list(map(str, labels)) == [row.pop("prediction") for row in rows]
    np.testing.assert_allclose(scores, [list(row.values()) for row in rows], atol=1e-7)


def test_all_of_adults_test_rows(data):
    check_table(data / "adult_train.csv", data / "adult_test.csv")


@pytest.mark.parametrize("flags", ["", "--algorithm kernel", "--algorithm dual --kernel poly"])
def test_missing_cells_and_unseen_categories(flags):
    Path("a.csv").write_text("x,label,y\n1,red,a\n2,,a\n,tan,b\n8,tan,b\n4,red,c\n20,red,c\n")
    Path("b.csv").write_text("x,label\n,red\n3,puce\n9,\n1.5,tan\n")
    check_table("a.csv", "b.csv", flags)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        rb.Perceptron(eta0=0.5, max_iter=5),
        rb.AveragedPerceptron(),
        rb.PocketPerceptron(n_draws=300),
        rb.ErrorCorrectionPerceptron(activation="relu", max_iter=5),
        rb.DualPerceptron(max_iter=5),
        rb.KernelPerceptron(),
        rb.KernelPerceptron(kernel="poly", degree=2),
    ],
    ids=repr,
)
def test_estimators(estimator, classes):
    X, y = load_iris(return_X_y=True)
    rb.to_onnx(estimator.fit(X, np.minimum(y, classes - 1)), "m.onnx")
    labels, scores = answers({"X": X})
    assert labels.tolist() == estimator.predict(X).tolist()
    np.testing.assert_allclose(scores.squeeze(), estimator.decision_function(X), atol=1e-6)


def test_a_float32_model_takes_float32():
    X, y = load_iris(return_X_y=True)
    model = rb.AveragedPerceptron().fit(X := X.astype(np.float32), y)
    rb.to_onnx(model, "m.onnx")
    assert answers({"X": X})[0].tolist() == model.predict(X).tolist()


def test_an_svmlight_model_takes_column_j_for_index_j():
    Path("a.svm").write_text("1 1:1 5:5\n-1 3:2\n1 5:4\n-1 1:1 3:5\n")
    run("train a.svm -o m")
    run("export m -o m.onnx")
    X, y = load_svmlight_file("a.svm", zero_based=True)
    assert answers({"X": X.toarray()})[0].tolist() == rb.load("m").predict(X).tolist() == y.tolist()


@pytest.mark.parametrize(
    ("text", "flags", "reason"),
    [
        ("x,y\n1,a\n2,b\n", "--algorithm voted", "voted model cannot"),
        ("x,y\nfine day,a\nfoul night,b\n", "--text x", "text in 'x' cannot"),
        ("1 5000000000:1\n-1 7:1\n", "", "ONNX input is dense"),
    ],
)
def test_refusals_give_the_reason(text, flags, reason):
    Path("data").write_text(text)
    run(f"train data -o m {flags}")
    with pytest.raises(InputError, match=reason):
        run("export m -o m.onnx")
    assert not Path("m.onnx").exists()


def test_a_kernel_that_is_a_function_is_refused():
    model = rb.DualPerceptron(kernel=lambda a, b: a @ b.T).fit(*rb.datasets.textbook())
    with pytest.raises(InputError, match="Use linear, poly or rbf"):
        rb.to_onnx(model)


def test_categories_spelt_as_they_were_in_training():
    cells = ["  red", "red ", "red", "red", "Red. ", "\ttan", " ?  ", "N/A", "cafe\u0301"]
    model = rb.TableModel().fit({"c": cells}, [0, 0, 0, 0, 0, 1, 2, 2, 1])
    rb.save(model, "m")
    run("export m -o m.onnx")
    scores = answers({"c": np.array(cells, object)[:, None]})[1]
    np.testing.assert_allclose(scores, model.decision_function({"c": cells}))
