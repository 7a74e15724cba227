"""The server with real clients and proxies, and under faults that pass."""

import gzip
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from reading import run
from serving import TOKEN, serving, soon
from starlette.testclient import TestClient

import rosenblatt as rb
from rosenblatt._deploy.server import reloading

RECORD = {"x1": 10, "x2": 2}


@pytest.fixture
def model(tmp_path):
    run("sample double-moon -o", tmp_path / "moon.csv")
    run("train --note owner=ann", tmp_path / "moon.csv", "-o", tmp_path / "m")
    return tmp_path / "m"


def curl(*arguments):
    if not shutil.which("curl"):
        pytest.skip("curl is not installed")
    return json.loads(subprocess.check_output(["curl", "-sSf", "--noproxy", "*", *arguments]))


@pytest.mark.slow
def test_the_manuals_request_with_and_without_an_offer_to_upgrade(tmp_path):
    page = (Path(__file__).parents[3] / "docs" / "serving.md").read_text("utf-8")
    path, body = re.search(r"^curl '127.0.0.1:8000(.*?)' -d '(.*)'", page, re.M).groups()
    run("sample iris -o", tmp_path / "iris.csv")
    run("train", tmp_path / "iris.csv", "-o", tmp_path / "m")
    with serving(tmp_path / "m") as server:
        for flags in ([], ["--http2"]):
            assert curl(*flags, server.url + path, "-d", body)["prediction"] == "setosa"


@pytest.mark.slow
def test_a_client_that_stalls_is_dropped(model):
    impatient = (
        "import runpy, sys; from rosenblatt._deploy.server import protocol; "
        "protocol.REQUEST_SECONDS = 0.3; sys.argv = sys.argv[3:]; "
        "runpy.run_module('rosenblatt', run_name='__main__')"
    )
    with serving(model, before=[sys.executable, "-c", impatient]) as server:
        head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"
        for sent in (b"", head[:20], head + b"{"):
            with socket.create_connection(
                ("127.0.0.1", int(server.url.rpartition(":")[2])), 60
            ) as client:
                client.sendall(sent)
                assert client.recv(100) == b""
        assert server.client.post("/predict", json=RECORD).is_success


def test_behind_a_proxy(model):
    with TestClient(rb.asgi_app(model), follow_redirects=False) as client:
        packed = gzip.compress(json.dumps(RECORD).encode())
        assert (
            client.post(
                "/predict", content=packed, headers={"Content-Encoding": "gzip"}
            ).status_code
            == 415
        )
        moved = client.post("/predict/?top=1", json=RECORD, headers={"X-Forwarded-Proto": "https"})
        assert (moved.status_code, moved.headers["location"]) == (
            307,
            "https://testserver/predict?top=1",
        )
        for host, status in (("a.b.internal", 200), ("pi.local:80", 200), ("local.example", 403)):
            assert (
                client.post("/predict", json=RECORD, headers={"Host": host}).status_code == status
            )


def test_only_a_client_with_the_token_sees_the_provenance(model):
    with TestClient(rb.asgi_app(model, token=TOKEN)) as client:
        assert client.get("/health").json().keys() == {"status", "checksum"}
        health = client.get("/health", headers={"Authorization": f"Bearer {TOKEN}"}).json()
        assert health["provenance"]["notes"] == {"owner": "ann"}


def test_nothing_waits_for_the_learners_lock_on_the_event_loop(model):
    app = rb.asgi_app(model, learn=True, token=TOKEN)
    with TestClient(app, headers={"Authorization": f"Bearer {TOKEN}"}) as client:
        answers = []
        asking = threading.Thread(
            target=lambda: answers.append(client.post("/predict", json=RECORD))
        )
        with app.saver.service.lock:
            asking.start()
            asking.join(0.3)
            assert client.get("/health").json()["status"] == "ok" and not answers
        asking.join()
        assert answers[0].is_success


@pytest.mark.parametrize("error", [PermissionError, RuntimeError])
def test_reloading_outlives_an_error_that_passes(model, monkeypatch, error):
    real = reloading.read_with
    monkeypatch.setattr("tempfile.tempdir", "/nonexistent")
    with TestClient(rb.asgi_app(model)) as client:
        first = client.get("/health").json()["checksum"]

        def failing(*_, **__):
            raise error

        monkeypatch.setattr(reloading, "read_with", failing)
        rb.save(rb.load(model), model, notes={"new": "yes"})
        soon(lambda: client.get("/health").json()["status"] == "stale")
        monkeypatch.setattr(reloading, "read_with", real)
        soon(lambda: client.get("/health").json()["status"] == "ok")
        assert client.get("/health").json()["checksum"] != first


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_reloading_goes_on_after_a_fork(model):
    script = """
import os, sys
import rosenblatt as rb
from serving import soon
from starlette.testclient import TestClient

app = rb.asgi_app(sys.argv[1])
if child := os.fork():
    os._exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
client = TestClient(app)
rb.save(rb.load(sys.argv[1]), sys.argv[1], notes={"new": "yes"})
soon(lambda: "new" in client.get("/health").json()["provenance"]["notes"], 30)
"""
    subprocess.run([sys.executable, "-c", script, model], cwd=Path(__file__).parents[2], check=True)


@pytest.mark.slow
def test_the_page_follows_a_new_model_and_states_its_threshold(browser, model):
    with serving(model) as server:
        page = browser.new_page(viewport={"width": 360, "height": 700})
        page.goto(server.url)
        for name, cell in RECORD.items():
            page.get_by_label(name, exact=True).fill(str(cell))
        X, y = rb.datasets.double_moon(distance=-4)
        table = {"x1": X[:, 0], "x2": X[:, 1]}
        newer = rb.TableModel(threshold=0.2, positive="up").fit(
            table, [["down", "up"][k] for k in (y > 0).tolist()]
        )
        rb.save(newer, model)
        soon(lambda: "Loaded the new" in server.log())
        page.get_by_role("button", name="Predict").click()
        page.get_by_text("speaks for up").wait_for()
        assert "answers up from its threshold of 20.0%" in page.inner_text("#others")
        page.close()


@pytest.mark.slow
def test_a_taggers_form_parts_punctuation_from_words(browser, tmp_path):
    rb.save(
        rb.SequencePerceptron().fit([["In", "London", ",", "it's"]], [list("ABCD")]), tmp_path / "m"
    )
    with serving(tmp_path / "m") as server:
        page = browser.new_page()
        page.goto(server.url)
        page.get_by_label("A sentence").fill("In London, it's")
        page.get_by_role("button", name="Predict").click()
        page.wait_for_selector("#answer")
        assert page.inner_text("#answer").split() == list("ABCD")
        page.close()
