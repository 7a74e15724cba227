"""With no flag, no file or row is lost, and nobody's number or address is published."""

import gzip
import json
import os
import random
import signal
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest
from reading import run, run_json
from serving import TOKEN, serving, soon
from starlette.testclient import TestClient

import rosenblatt as rb
from rosenblatt import InputError
from rosenblatt._io.files import atomic

AUTHORISED = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table(60).to_csv("a.csv", index=False)
    run("train a.csv -o m")


def table(rows, seed=0):
    x = np.random.default_rng(seed).normal(size=rows).round(3)
    return pd.DataFrame({"x": x, "y": np.where(x > 0, "up", "down")})


@pytest.mark.parametrize(
    ("command", "victim"),
    [
        ("train a.csv -o {}", "b.csv"),
        ("train a.csv --checkpoint {}", "b.csv"),
        ("train a.csv --report {}", "n"),
        ("predict m a.csv -o {}", "n"),
        ("predict m a.csv -o {}", "b.csv"),
        ("predict m a.csv -o {}", "b.csv.gz"),
        ("export m -o {}", "mine.py"),
        ("separable a.csv --certificate {}", "b.csv"),
        ("sample iris -o {}", "n"),
    ],
)
def test_a_file_of_another_kind_is_kept(command, victim):
    run("train a.csv -o n")
    table(9).to_csv("b.csv")
    table(9).to_csv("b.csv.gz")
    Path("mine.py").write_text("import rosenblatt\n")
    before = Path(victim).read_bytes()
    with pytest.raises(InputError, match="--overwrite"):
        run(command.format(victim))
    assert Path(victim).read_bytes() == before
    run(command.format(victim), "--overwrite")
    run(command.format(victim))  # now it is of the same kind


def test_what_cannot_be_made_again_is_kept():
    with pytest.raises(InputError, match="--from-model m"):
        run("learn a.csv -o m")
    run("learn a.csv -o m --from-model m")
    with pytest.raises(InputError, match="holds data"):
        rb.save(rb.load("m"), "a.csv")
    run("exercise --count 2 -o set")
    with pytest.raises(InputError, match="--overwrite"):
        run("exercise --count 2 -o set --lang zh")
    run("exercise --count 1 -o set --overwrite")
    assert [path.name for path in Path("set").glob("*.csv")] == ["001.csv"]
    assert not list(Path("set").glob("*key*")) and Path("set-keys/001.key.csv").exists()


@pytest.mark.parametrize(
    ("name", "nearest"), [("m.js", "m.mjs"), ("m.c", "m.h"), ("m.onx", "m.onnx")]
)
def test_an_unknown_target_names_the_nearest(name, nearest):
    with pytest.raises(InputError, match=f"name it {nearest}"):
        run(f"export m -o {name}")


def test_a_server_leaves_a_retrained_model_and_keeps_its_own():
    app = rb.asgi_app("m", learn=True, token=TOKEN, save_every=3600)
    with TestClient(app, headers=AUTHORISED) as client:
        seen = run_json("inspect m")["rows_seen"]
        client.post("/learn", json={"x": 1, "y": "up"}).raise_for_status()
        run("train a.csv -o m --epochs 2")
        retrained = Path("m").read_bytes()
        app.keeper.tend()
        assert client.get("/health").json()["status"] == "stale"
        assert client.post("/learn", json={"x": 1, "y": "up"}).status_code == 503
    assert Path("m").read_bytes() == retrained
    (kept,) = Path().glob("m.*.kept")
    assert run_json("inspect", kept)["rows_seen"] == seen + 1


def test_a_file_that_cannot_be_replaced_is_found_at_the_start(monkeypatch):
    def busy(*_):
        raise OSError(16, "Device or resource busy")

    monkeypatch.setattr(atomic.os, "replace", busy)
    with pytest.raises(InputError, match="mount the model's folder"):
        rb.asgi_app("m", learn=True, token=TOKEN)


@pytest.mark.slow
def test_a_kill_loses_no_acknowledged_row():
    def feed(client):
        count = 0
        try:
            while True:
                client.post("/learn", json={"x": 1, "y": "up"}).raise_for_status()
                count += 1
        except httpx.TransportError:
            return count

    for seed in range(3):
        before = run_json("inspect m")["rows_seen"]
        with serving("m", "--learn", token=TOKEN) as server, ThreadPoolExecutor(4) as pool:
            counts = [pool.submit(feed, server.client) for _ in range(4)]
            soon(lambda before=before: run_json("inspect m")["rows_seen"] > before + 20)
            time.sleep(random.Random(seed).random() / 5)
            server.process.send_signal(signal.SIGKILL)
            acknowledged = sum(count.result() for count in counts)
        assert run_json("inspect m")["rows_seen"] - before >= acknowledged > 0


def test_a_network_needs_a_token(monkeypatch):
    monkeypatch.delenv("ROSENBLATT_TOKEN", raising=False)
    monkeypatch.setattr("rosenblatt._deploy.server.start.run", lambda *_: None)  # it opens no port
    with pytest.raises(InputError, match="--no-token"):
        run("serve m --host 0.0.0.0")
    run("serve m --host 0.0.0.0 --no-token")


def test_a_draft_is_as_private_as_its_file():
    os.chmod("a.csv", 0o600)
    with atomic.replacing("a.csv"):
        (draft,) = Path().glob(".a.csv.*")
        assert stat.S_IMODE(draft.stat().st_mode) == 0o600


@pytest.mark.parametrize("first", [0, 1])
def test_an_empty_text_is_a_row(first, capsys):
    texts = ["win cash", "see you", "win now"]
    rb.save(rb.TableModel(text="t").fit({"t": texts}, [1, 0, 1]), "n")
    texts.insert(first, "")
    pd.DataFrame({"t": texts}).to_csv("b.csv", index=False)
    assert len(run_json("predict n b.csv")["predictions"]) == 4
    Path("b.csv").write_text("x,note\n1,a\n,\n2,b\n")
    assert len(run_json("predict m b.csv")["predictions"]) == 2
    assert "1 empty row, with no answer: line 3" in capsys.readouterr().err


def test_a_folder_is_read_whole_or_refused():
    for name in ("data", "elsewhere"):
        os.mkdir(name)
    table(10).to_csv("data/jan.csv", index=False)
    table(11).to_csv("data/feb.txt", index=False)
    table(12).to_json("elsewhere/mar.json.gz", orient="records", lines=True)
    os.symlink(Path("elsewhere").resolve(), "data/linked")
    for marker in ("_SUCCESS", "README.txt"):
        Path("data", marker).write_text("no rows")
    assert run_json("train data")["rows"] == 33
    Path("data/apr.sav").write_text("rows")
    with pytest.raises(InputError, match=r"apr\.sav"):
        run("train data")
    os.mkdir("data/_delta_log")
    with pytest.raises(InputError, match="Delta Lake"):
        run("train data")


def test_resuming_follows_the_parts():
    os.mkdir("in")
    for name, rows in (("old", 3), ("in/a.csv", 5), ("in/b.csv", 6)):
        table(rows).to_csv(name, index=False)
    os.utime("old", (0, 0))
    run("predict m in -o out")
    os.replace("old", "in/a.csv")
    os.remove("in/b.csv")
    run("predict m in -o out --resume")
    assert len(pd.read_csv("out/a.csv")) == 3 and not Path("out/b.csv").exists()


def test_na_is_a_label_and_a_category():
    frame = table(90).assign(y=["NA", "EU", "AS"] * 30, land=["NA", None, "FR"] * 30)
    model = rb.TableModel().fit(frame, "y")
    assert model.predict([{"x": 0, "land": cell} for cell in ("NA", None)]).tolist() == ["NA", "EU"]
    frame.to_parquet("b.parquet")
    frame.to_json("b.jsonl", orient="records", lines=True)
    frame.to_csv("b.csv", index=False)
    for name in ("b.parquet", "b.jsonl"):
        assert run_json(f"train {name} --label y -o n")["rows"] == 90
    assert run_json("evaluate n b.csv")["rows"] == 90
    with pytest.raises(InputError, match="--missing"):
        run("train b.csv --label y")
    assert run_json("train b.csv --label y --missing NA")["rows"] == 60
    assert run_json("train b.csv --label y --missing", "")["rows"] == 90


@pytest.mark.parametrize("options", [{}, {"tfidf": True, "word_ngrams": 2, "char_ngrams": (4, 9)}])
def test_numbers_and_addresses_are_not_published(options, targets, tmp_path):
    generator = random.Random(0)
    phones = [f"07{generator.randrange(10**9):09}" for _ in range(40)]
    texts = [f"call{phone} or zed{k}q@mail.org" for k, phone in enumerate(phones)]
    texts += ["it gives error 80070005 now"] * 20 + ["it gives 12345678 now", "lunch at 5"] * 5
    frame = pd.DataFrame({"t": texts, "y": ["spam"] * 40 + ["bug"] * 20 + ["ham"] * 10})
    frame["from"] = [f"user{k % 9}@corp.example" for k in range(70)]
    frame["tel"] = [f"+44 20 7946 {k % 9:04}" for k in range(70)]
    with pytest.warns(UserWarning, match="personal data: 'from', 'tel'"):
        model = rb.TableModel(text="t", **options).fit(frame, "y")
    names = " ".join(model.get_feature_names_out())
    assert "80070005" in names and "11_digits" in names
    assert not any(secret in names for secret in (phones[0][4:9], "zed", "12345678", "user"))
    records = [{"t": text} for text in (*texts[38:42], "x 555-123-4567, a.b@c.d 1 2 3 4 5 6 @")]
    for name in ("python", "node", "c"):
        scores = targets.run(name, targets.export(name, model, tmp_path), records)["scores"]
        assert np.allclose(scores, model.decision_function(records), atol=1e-5)
    assert np.allclose(model.decision_function(records[-1]), model.decision_function(records)[-1])


def test_idle_and_rare_terms_are_not_stored():
    frame = pd.DataFrame({"t": [f"{'ab'[k % 2]} b{'c' * k}" for k in range(90)], "y": [0, 1] * 45})
    rb.save(model := rb.TableModel(text="t", tfidf=False).fit(frame, "y"), "n")
    assert len(rb.load("n").get_feature_names_out()) < len(model.get_feature_names_out())
    assert np.allclose(rb.load("n").decision_function(frame), model.decision_function(frame))
    assert len(rb.TableModel(text="t", min_count=2).fit(frame, "y").get_feature_names_out()) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "unit", ["1", "0", "1,", "1 ", "a.", "a@", "[1", "-", "\u0301\u0316", "\u0f73"]
)
def test_long_repetitive_cells_do_not_stall(unit):
    """Quadratic work on these would take many minutes."""
    frame = table(9).assign(c=list("aba") * 3, t="to be", d="2024-01-02")
    rb.save(rb.TableModel(text="t", date="d", char_ngrams=(2, 3)).fit(frame, "y"), "n")
    predictor, cell, answered = rb.load_predictor("n"), "[" + unit * 200_000 + "x", 0
    started = time.process_time()
    for column in "xctd":
        for spelling in (cell, cell[1:]):
            record = frame.iloc[0].to_dict() | {column: spelling}
            for route in (predictor, rb.load("n")):
                try:
                    answered += len(route.predict([record]))
                except InputError as error:
                    assert len(str(error)) < 1000
    with pytest.raises(InputError):
        rb.TableModel(multi_label=True).fit({"x": [cell, "1"], "y": [cell, None]}, "z")
    assert time.process_time() - started < 60


def test_a_text_past_the_limit_is_refused():
    Path("b.csv").write_text("t,y\n" + "a b,x\nc d,y\n" * 9 + "abc " * 300_000 + ",y\n")
    with pytest.raises(InputError, match="row 20 is over"):
        run("train b.csv --header --text t --char-ngrams 1-10")


def test_odd_labels_numbers_and_names():
    Path("b.jsonl").write_text(
        "".join(json.dumps({"x": k, "y": y}) + "\n" for k, y in enumerate(["a", "a\0", "b"]))
    )
    with pytest.raises(InputError, match="NUL"):
        run("train b.jsonl")
    Path("b.csv").write_text("a,b,y\n1.7e308,1,p\n-1.7e308,2,q\n1e308,5,p\n")
    run("separable b.csv --report r.html")
    assert "eparable" in Path("r.html").read_text()
    with pytest.raises(InputError, match="not written"):
        run("predict m a.csv --only up -o kept.csv.zip")
    os.mkdir("in")
    Path("in", "数" * 80 + ".csv.gz").write_bytes(gzip.compress(Path("a.csv").read_bytes()))
    run("predict m in -o out")
    assert len(pd.read_csv(Path("out", "数" * 80 + ".csv.gz"))) == 60
