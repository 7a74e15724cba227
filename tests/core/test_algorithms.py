"""Every listed algorithm does each thing that it says it can, and refuses the others."""

import dask.array as da
import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reading import run, run_json

import rosenblatt as rb
from rosenblatt import InputError
from rosenblatt._core.algorithms import ALGORITHMS
from rosenblatt._estimators.files import estimator_for

X, Y = rb.datasets.separable(60, 3, margin=0.5)


@pytest.fixture(autouse=True)
def data_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("d.csv", np.column_stack([X, Y]), delimiter=",", header="a,b,c,y", comments="")


def estimator(name):
    return estimator_for(ALGORITHMS[name]())


def scores(path):
    return rb.load(path).decision_function(X)


def online(name):
    first = run_json(f"train d.csv --algorithm {name} -o m")
    assert run_json("train d.csv --from-model m")["updates"] >= first["updates"]
    assert estimator(name).partial_fit(X, Y).partial_fit(X, Y).t_ == 2 * len(Y) + 1


def stream(name):
    run(f"train d.csv --algorithm {name} --stream -o shuffled")
    for path, flag in (("streamed", "--stream"), ("whole", "")):
        run(f"train d.csv --algorithm {name} --no-shuffle {flag} -o {path}")
    assert_allclose(scores("streamed"), scores("whole"))


def checkpoint(name):
    run(f"train d.csv --algorithm {name} --checkpoint c -o whole")
    run(f"train d.csv --algorithm {name} --checkpoint c --resume -o resumed")
    assert_array_equal(scores("resumed"), scores("whole"))


def cluster(name):
    model = rb.distributed.fit(estimator(name), da.from_array(X, (30, 3)), da.from_array(Y, 30))
    assert model.score(X, Y) == 1


def export(name):
    model = estimator(name).fit(X, Y)
    session = onnxruntime.InferenceSession(rb.to_onnx(model).SerializeToString())
    assert_allclose(session.run(None, {"X": X})[1][:, 0], model.decision_function(X), atol=1e-9)


def start(name):
    assert rb.trace(estimator(name), X, Y, coef_init=[1, 2, 3]).start.coef.tolist() == [1, 2, 3]


def auto(name):
    assert run_json(f"train d.csv --algorithm {name} --auto")["train_accuracy"] > 0.9


def several_labels(name):
    labels = [["a"] * bool(y > 0) + ["b"] * bool(x[0] > 0) for x, y in zip(X, Y, strict=True)]
    assert estimator(name).fit(X, labels).score(X, labels) > 0.9


several_labels.__name__ = "several labels"
ABILITIES = [online, stream, checkpoint, cluster, export, start, auto, several_labels]


@pytest.mark.parametrize("ability", ABILITIES)
@pytest.mark.parametrize("name", ALGORITHMS)
def test_abilities(name, ability):
    if ability.__name__ in ALGORITHMS[name].abilities:
        ability(name)
    else:
        with pytest.raises(InputError, match=f"(The|A) {name} (perceptron|model)"):
            ability(name)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_every_algorithm_trains_and_saves_alike_in_python_and_on_the_command_line(name):
    assert ALGORITHMS[name].abilities <= {ability.__name__ for ability in ABILITIES}
    assert run_json(f"train d.csv --algorithm {name} -o m")["train_accuracy"] > 0.9
    assert_allclose(rb.TableModel(estimator(name)).fit(X, Y).decision_function(X), scores("m"))
    assert hasattr(estimator(name), "partial_fit") == ("online" in ALGORITHMS[name].abilities)
