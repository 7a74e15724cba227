"""The two promises: programs written for a release, and files that it saved, keep working.

The files under release/ and models/ were written by the releases themselves, and never change.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import surface
from numpy.testing import assert_allclose
from reading import run, run_json

import rosenblatt as rb
from rosenblatt._io.files import text_file
from rosenblatt._tables import memory
from rosenblatt._tables.data import spill

HERE = Path(__file__).parents[1]
RELEASES = [json.loads(path.read_text()) for path in sorted(HERE.glob("release/*.json"))]

# What was removed on purpose. docs/upgrading.md has the step to take for each.
RENAMED_ARGUMENTS = {"frame": "X"}
NEW_DEFAULTS = {"tfidf": "None", "save_every": "0.0"}
REMOVED_FLAGS = {"--shuffle-mistakes"}
REFUSED_BY_LEARN = set(
    """
    --abstain --auto --average --bins --cache-size --coef0 --conjunctions --cross --decreasing
    --degree --early-stopping --epochs --gamma --increasing --kernel --max-iter --max-size
    --max-updates --n-draws --n-iter-no-change --no-auto --no-average --no-early-stopping
    --no-probability --no-shuffle --no-tfidf --no-warm-start --probability --refine --shuffle
    --shuffle-blocks --tfidf --threshold --tol --validation-fraction --vector --warm-start
    --weight
    """.split()  # noqa: SIM905
)


@pytest.fixture(scope="module")
def today():
    return surface.describe()


def accepts_the_same_calls(now, then):
    """Old arguments keep their place and default. New ones are optional, and displace none."""
    if then is None:
        return True
    then = [
        [RENAMED_ARGUMENTS.get(name, name), kind, NEW_DEFAULTS.get(name, default)]
        for name, kind, default in then
    ]
    places = [[a for a in arguments if a[1] != "KEYWORD_ONLY"] for arguments in (now, then)]
    return (
        places[0][: len(places[1])] == places[1]
        and all(argument in now for argument in then)
        and all(a[2] is not None or a[1].startswith("VAR") for a in now if a not in then)
    )


@pytest.mark.parametrize("release", RELEASES)
def test_names_and_their_arguments(today, release):
    assert release["names"].keys() <= today["names"].keys()
    for name, then in release["names"].items():
        # In 0.1.0 only `load` could make a TableModel: its constructor took a private object.
        if then != [[n, "POSITIONAL_OR_KEYWORD", None] for n in ("estimator", "encoding")]:
            assert accepts_the_same_calls(today["names"][name], then), name


@pytest.mark.parametrize("release", RELEASES)
def test_attributes_and_methods(today, release):
    for owner, members in release["members"].items():
        assert members.keys() <= today["members"][owner].keys(), owner
        for name, then in members.items():
            assert accepts_the_same_calls(today["members"][owner][name], then), (owner, name)


@pytest.mark.parametrize("release", RELEASES)
def test_flags(today, release):
    for command, flags in release["flags"].items():
        now = today["flags"][command]
        gone = REMOVED_FLAGS | (REFUSED_BY_LEARN if command == "learn" else set())
        kept = {flag: form for flag, form in flags.items() if flag not in gone}
        for flag in kept.keys() & {"--tfidf", "--no-tfidf"}:
            kept[flag] = [NEW_DEFAULTS["tfidf"], *kept[flag][1:]]
        if command == "serve":
            kept["--save-every"] = [NEW_DEFAULTS["save_every"], *kept["--save-every"][1:]]
        assert {flag: now.get(flag) for flag in kept} == kept, command


@pytest.mark.parametrize("release", RELEASES)
def test_json_keys(today, release):
    for command, keys in release["json"].items():
        assert set(keys) <= set(today["json"][command]), command


@pytest.fixture
def format_1(tmp_path, monkeypatch):
    """Work in a copy of the files of format 1. Returns what that release computed from them."""
    shutil.copytree(HERE / "models" / "v1", tmp_path / "v1")
    monkeypatch.chdir(tmp_path / "v1")
    return json.loads(Path("continued.json").read_text("utf-8"))


def scores(path, rows):
    return rb.load(path).decision_function(rows if isinstance(rows, dict) else np.array(rows))


@pytest.mark.parametrize(
    "name",
    ["text-streamed", "text-in-memory", "svmlight-streamed", "categories-streamed", "cluster"],
)
def test_checkpoints_of_format_1_end_as_an_unbroken_run_did(format_1, monkeypatch, capsys, name):
    if name != "cluster":  # these were saved in the middle of an epoch of small batches
        monkeypatch.setattr(spill, "BATCH_BYTES", 2**12)
        monkeypatch.setattr(text_file, "PIECE", 2**11)
    expected = format_1[name]
    for _ in range(2):  # the second time, from the checkpoint that the first one left
        run(f"{expected['command']} --checkpoint {name}.checkpoint --resume -o resumed")
        assert "Resuming" in capsys.readouterr().err
        assert_allclose(scores("resumed", expected["rows"]), expected["scores"], atol=1e-9)


def test_hashed_text_of_format_1_scores_and_goes_on_training(format_1):
    expected = format_1["text"]
    rb.save(rb.load("text.model"), "again.model")
    for path in ("text.model", "again.model"):
        assert_allclose(scores(path, expected["rows"]), expected["scores"], rtol=1e-14)
        run(f"train mixed.csv --from-model {path} -o more.model")
        assert_allclose(scores("more.model", expected["rows"]), expected["after_more"], atol=1e-9)


@pytest.mark.parametrize(
    "command",
    [
        "few.csv --text title --verify text.certificate",
        "mixed.csv --ignore note,title --verify witness.certificate",
    ],
)
def test_certificates_of_version_1_verify(format_1, command):
    assert run_json(f"separable {command}")["verified"]


FORMAT_2 = json.loads((HERE / "models" / "v2" / "expected.json").read_text("utf-8"))


@pytest.fixture
def format_2(tmp_path, monkeypatch):
    shutil.copytree(HERE / "models", tmp_path / "models")
    monkeypatch.chdir(tmp_path / "models" / "v2")


@pytest.fixture
def whole_past(monkeypatch):
    """Go on with the whole mean, as those releases did. It shows that no saved state is lost."""
    monkeypatch.setattr(memory, "for_stream", lambda weights: weights)


@pytest.mark.parametrize("name", FORMAT_2["models"])
def test_models_of_format_2_score_and_go_on_training(format_2, whole_past, name):
    model, expected = rb.load(f"{name}.model"), FORMAT_2["models"][name]
    rows = expected["rows"]
    assert np.array(model.predict(rows)).tolist() == expected["labels"]
    for method in expected.keys() & {"decision_function", "predict_proba"}:
        assert_allclose(getattr(model, method)(rows), expected[method], atol=1e-9)
    if "after_partial_fit" in expected:
        batch, labels = rows, expected["labels"][::-1]
        if name == "fading":  # that release shuffled the batch like this, and today's does not
            batch, labels = ([own[i] for i in (1, 2, 0, 3)] for own in (batch, labels))
        model.partial_fit(batch, labels)
        assert_allclose(model.decision_function(rows), expected["after_partial_fit"], atol=1e-9)
    if "updates_after_partial_fit" in expected:
        model.partial_fit(rows, expected["labels"][::-1])
        assert model.n_updates_ == expected["updates_after_partial_fit"]


@pytest.mark.parametrize("name", FORMAT_2["checkpoints"])
def test_checkpoints_of_format_2_end_as_an_unbroken_run_did(format_2, capsys, name):
    expected = FORMAT_2["checkpoints"][name]
    run(f"{expected['command']} --checkpoint {name}.checkpoint --resume -o resumed")
    assert "Resuming" in capsys.readouterr().err
    assert_allclose(scores("resumed", expected["rows"]), expected["scores"], atol=1e-9)


@pytest.mark.parametrize("name", FORMAT_2["certificates"])
def test_certificates_of_version_2_verify(format_2, name):
    assert run_json(f"separable {FORMAT_2['certificates'][name]} --verify {name}")["verified"]


LATER_FORMATS = {
    f"{version}/{name}": expected
    for version in ("v3", "v4")
    for name, expected in json.loads(
        (HERE / "models" / version / "expected.json").read_text("utf-8")
    ).items()
}


@pytest.mark.parametrize("name", LATER_FORMATS)
def test_models_of_later_formats_answer_and_go_on_training(request, name):
    if name.startswith("v3"):
        request.getfixturevalue("whole_past")
    path, expected = HERE / "models" / f"{name}.model", LATER_FORMATS[name]
    rows = expected["rows"]
    for model in (rb.load_predictor(path), rb.load(path)):
        assert np.array(model.predict(rows), object).tolist() == expected["labels"]
        for method in expected.keys() & {"decision_function", "predict_proba", "confident"}:
            assert_allclose(getattr(model, method)(rows), expected[method], atol=1e-9)
    if "after_partial_fit" in expected:
        model.partial_fit(rows, expected["labels"][::-1])
        assert_allclose(model.decision_function(rows), expected["after_partial_fit"], atol=1e-9)
