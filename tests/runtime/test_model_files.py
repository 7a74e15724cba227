import contextlib
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from problems import EVERY, noisy, problems
from scipy import sparse
from sklearn.base import clone

import rosenblatt as rb
from rosenblatt import InputError
from rosenblatt._runtime.model_file import checksum_of, open_file
from rosenblatt._tables.saving import model_file

RELEASED = Path(__file__).parents[1] / "models"
OLD_FILES = sorted(p.name for p in RELEASED.glob("v1/*") if p.suffix in (".model", ".checkpoint"))


@pytest.mark.parametrize("estimator", EVERY, ids=repr)
@given(
    problems(),
    st.booleans(),
    st.sampled_from([np.asarray, np.float32, sparse.csr_array]),
    st.sampled_from([3, None]),
)
def test_saving_never_changes_what_follows(
    tmp_path_factory, estimator, problem, shuffle, layout, seed
):
    X, y = layout(problem[0]), problem[1]
    model = clone(estimator).set_params(random_state=seed)
    if hasattr(model, "max_iter"):
        model.set_params(shuffle=shuffle, max_iter=2)
    rb.save(model.fit(X, y), path := tmp_path_factory.getbasetemp() / "any.model")
    copies = [rb.load(path), pickle.loads(pickle.dumps(model))]
    for copy in copies:
        assert (type(copy), copy.get_params()) == (type(model), model.get_params())
        assert (copy.converged_, copy.stop_reason_) == (model.converged_, model.stop_reason_)
        assert_array_equal(copy.history_["loss"], model.history_["loss"])
        assert_array_equal(copy.decision_function(X), model.decision_function(X))
    if hasattr(model, "partial_fit"):
        rb.save(model.partial_fit(X, y), path)
        copies = [*(copy.partial_fit(X, y) for copy in copies), rb.load(path)]
        expected = model.partial_fit(X, y + 1).decision_function(X)
        for copy in copies:
            assert_array_equal(copy.partial_fit(X, y + 1).decision_function(X), expected)


@pytest.mark.parametrize(
    "labels",
    [["猫", "dog"], [True, False], [1.0, -1.0], np.array(["a", "b"], object), np.uint8([7, 200])],
)
def test_labels_names_and_settings_keep_their_types(tmp_path, labels):
    frame = pd.DataFrame({"type": [1.0, -1.0]})
    weights = {np.asarray(labels).tolist()[0]: 2}
    model = rb.Perceptron(
        class_weight=weights, random_state=np.random.RandomState(0), max_iter=np.int64(9)
    )
    rb.save(model.fit(frame, labels), tmp_path / "m")
    loaded = rb.load(tmp_path / "m")
    assert loaded.predict(frame).tolist() == np.asarray(labels).tolist()
    assert (loaded.classes_.dtype, loaded.class_weight) == (model.classes_.dtype, weights)
    assert list(loaded.feature_names_in_) == ["type"]


@pytest.mark.parametrize("form", [rb.AveragedPerceptron, rb.VotedPerceptron])
def test_zeros_take_no_room(tmp_path, form):
    X = sparse.random_array((30, 2**20), density=1e-5, format="csr", random_state=0)
    rb.save(form().fit(X, np.arange(30) % 3), tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < 50_000


def test_a_function_cannot_be_saved(tmp_path):
    model = rb.DualPerceptron(kernel=lambda A, B: A @ B.T).fit(*rb.datasets.textbook())
    with pytest.raises(InputError, match="kernel is a function"):
        rb.save(model, tmp_path / "m")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def path(tmp_path):
    rb.save(rb.AveragedPerceptron().fit(*noisy()), tmp_path / "m")
    return tmp_path / "m"


def test_every_truncation_and_altered_byte_is_refused(path):
    whole = path.read_bytes()
    for at in range(0, len(whole), 7):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(InputError, match=r"damaged|not a rosenblatt model|newer"):
                rb.load(path)


def test_foreign_files(path):
    for content in (pickle.dumps([1]), safetensors.numpy.save({"w": np.ones(2)}), b"x,y\n1,2\n"):
        path.write_bytes(content)
        with pytest.raises(InputError, match="not a rosenblatt model"):
            rb.load(path)


def rewrite(path, version="3", **replaced):
    with safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata() | {"version": version}
    tensors = safetensors.numpy.load_file(path) | replaced
    metadata["checksum"] = checksum_of(metadata, tensors)
    safetensors.numpy.save_file(tensors, path, metadata)


def test_a_newer_file(path):
    rewrite(path, version="5")
    with pytest.raises(InputError, match="Upgrade"):
        rb.load(path)


def test_shapes_are_checked_even_with_a_good_checksum(path):
    rewrite(path, **{"model.weights.w_sums": np.ones((1, 2))})
    with pytest.raises(InputError, match="do not fit together"):
        rb.load(path)


@pytest.mark.parametrize(
    "name",
    [
        "averaged",
        "primal",
        "dual",
        "kernel",
        "pocket",
        "voted",
        "error-correction",
        "table",
        "checkpoint",
        "svmlight",
    ],
)
def test_files_of_format_1_open_whole(name):
    """These files never change. Their expected scores were recorded when they were written."""
    expected = json.loads((RELEASED / "v1" / "expected.json").read_text("utf-8"))[name]
    model = rb.load(RELEASED / "v1" / f"{name}.model")
    rows = expected["rows"] if isinstance(expected["rows"], dict) else np.array(expected["rows"])
    assert_allclose(model.decision_function(rows), expected["scores"], atol=1e-9)
    assert model.predict(rows).tolist() == expected["labels"]
    if "after_partial_fit" in expected:
        model.partial_fit(rows, expected["labels"][::-1])
        assert_allclose(model.decision_function(rows), expected["after_partial_fit"], atol=1e-9)


def test_a_checkpoint_of_format_1_resumes(cli, tmp_path):
    expected = json.loads((RELEASED / "v1" / "expected.json").read_text("utf-8"))["checkpoint"]
    shutil.copy(RELEASED / "v1" / "checkpoint.model", tmp_path / "saved")
    flags = ("--stream", "--epochs", 6, "--checkpoint", "saved", "--resume", "-o", "resumed")
    assert "after 3" in cli("train", RELEASED / "v1" / "checkpoint.csv", *flags).stderr
    scores = rb.load(tmp_path / "resumed").decision_function(expected["rows"])
    assert_allclose(scores, expected["after_6_epochs"], atol=1e-9)


@pytest.mark.parametrize("name", OLD_FILES)
def test_one_model_always_gives_the_same_bytes(tmp_path, name):
    model = rb.load(RELEASED / "v1" / name)
    rb.save(model, tmp_path / "first")
    for copy in (model, model, rb.load(tmp_path / "first")):
        rb.save(copy, tmp_path / "again")
        assert (tmp_path / "again").read_bytes() == (tmp_path / "first").read_bytes()


def wrong_versions(tree):
    """Copies of a JSON tree in which one value is of a wrong kind."""
    for key in tree if isinstance(tree, dict) else range(min(len(tree), 2)):
        wrong = [None, "many", [], -1, 10**30]
        if isinstance(tree[key], dict | list):
            wrong += wrong_versions(tree[key])
        for value in wrong:
            changed = tree.copy()
            changed[key] = value
            yield changed


@pytest.mark.parametrize("version", ["1", "3"])
@pytest.mark.parametrize("name", ["kernel", "voted", "pocket", "checkpoint", "svmlight", "table"])
def test_wrong_contents_under_a_right_checksum_are_refused_or_harmless(tmp_path, name, version):
    expected = json.loads((RELEASED / "v1" / "expected.json").read_text("utf-8"))[name]
    rows = expected["rows"] if isinstance(expected["rows"], dict) else np.array(expected["rows"])
    path, refused = RELEASED / "v1" / f"{name}.model", 0
    if version == "3":
        model_file.write_model(model_file.read_model(path), path := tmp_path / "new")
    metadata, tensors = open_file(str(path))
    for tree in wrong_versions(json.loads(metadata["description"])):
        metadata["description"] = json.dumps(tree)
        metadata["checksum"] = checksum_of(metadata, tensors)
        safetensors.numpy.save_file(tensors, tmp_path / "wrong", metadata)
        try:
            model = rb.load(tmp_path / "wrong")
        except InputError as error:
            assert "do not fit together" in str(error) or "newer release" in str(error)
            refused += 1
        else:
            with contextlib.suppress(InputError):  # as when a column was renamed
                usable = isinstance(model, rb.TableModel) or not isinstance(rows, dict)
                assert not usable or len(model.predict(rows)) == len(expected["labels"])
    assert refused > 100
