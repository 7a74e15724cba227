"""`serve`, through a real port and a real browser."""

import http.client
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families
from reading import run, run_json
from serving import TOKEN, serving, soon
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

import rosenblatt as rb
from rosenblatt._deploy.server import bodies

pytestmark = pytest.mark.slow
MARKUP = "<img src=x onerror=alert(1)>"
BLANK = {"age": None}
AUTHORISED = {"Authorization": f"Bearer {TOKEN}"}


def make_records(count, seed=0, classes=3):
    generator = np.random.default_rng(seed)
    return [
        {
            "age": round(30 + 10 * k + 6 * generator.normal(), 1),
            "<b>city</b>": ["Oslo", "東京", MARKUP, "Lima"][(k + generator.integers(2)) % 4],
            "note": f"{['win cash', 'see you', 'late fee'][k]} now w{generator.integers(30)}",
            "label": ["ham", MARKUP, "spam"][k],
        }
        for k in generator.integers(classes, size=count).tolist()
    ]


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def trained(folder, records, flags=""):
    with_gaps = [*records, dict.fromkeys(records[0]) | {"label": records[0]["label"]}]
    data = write_records(folder / "train.jsonl", with_gaps)
    run(f"train --text note --label label {flags}", data, "-o", folder / "m.model")
    return folder / "m.model"


def written_by(command, *paths):
    return [json.loads(line) for line in run(command + " --jsonl", *paths).splitlines()]


def assert_same(served, written):
    assert len(served) == len(written)
    for one, other in zip(served, written, strict=True):
        assert list(one) == list(other)
        for key, value in other.items():
            assert one[key] == (pytest.approx(value) if type(value) in (float, dict) else value)


def metric(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    return sum(s.value for s in samples if s.name == f"rosenblatt_{name}" and s.labels == labels)


def rows_seen(model):
    return run_json("inspect", model)["rows_seen"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("served"), make_records(300), "--abstain 0.9")


@pytest.fixture
def model(original, tmp_path):
    return Path(shutil.copy(original, tmp_path))


@pytest.fixture(scope="module")
def server(original):
    with serving(original) as running:
        yield running


@pytest.fixture
def learner(model):
    with TestClient(rb.asgi_app(model, learn=True, token=TOKEN), headers=AUTHORISED) as client:
        yield client


def with_lists(records):
    return [one | {"label": [one["label"], *["old"] * (one["age"] > 40)]} for one in records]


@pytest.mark.parametrize("learns", [False, True])
@pytest.mark.parametrize("kind", ["three", "two", "several"])
def test_answers_equal_those_of_predict(tmp_path, kind, learns):
    records = make_records(200, classes=2 if kind == "two" else 3)
    flags = {"three": "--abstain 0.9 --bins 4", "two": "--word-ngrams 2", "several": ""}[kind]
    model = trained(tmp_path, with_lists(records) if kind == "several" else records, flags)
    fresh = [*make_records(40, 1), {"age": None, "<b>city</b>": " OSLO ", "note": "", "id": 7}]
    data = write_records(tmp_path / "new.jsonl", fresh)
    with TestClient(rb.asgi_app(model, learn=learns, token=TOKEN), headers=AUTHORISED) as client:
        for query, more in (("", ""), ("?top=3&explain=true", "--top 3 --explain")):
            written = written_by(f"predict {more}", model, data)
            assert_same(client.post(f"/predict{query}", json=fresh).json(), written)
            assert_same([client.post(f"/predict{query}", json=fresh[0]).json()], written[:1])


@pytest.mark.parametrize("several", [False, True])
def test_learning_equals_the_command(tmp_path, several):
    listed = with_lists if several else list
    model = trained(tmp_path, listed(make_records(30)))
    fresh = listed([*make_records(60, 1), *[{"age": 90, "note": "zz", "label": "new"}] * 5])
    data, before = write_records(tmp_path / "new.jsonl", fresh), rows_seen(model)
    written = written_by("learn", data, "--from-model", model, "-o", tmp_path / "learnt.model")
    with TestClient(rb.asgi_app(model, learn=True, token=TOKEN), headers=AUTHORISED) as client:
        assert client.post("/learn?new_class=true", json=fresh).json() == written
        right = [
            sorted(np.ravel(a["prediction"])) == sorted(np.ravel(b["label"]))
            for a, b in zip(written, fresh, strict=True)
        ]
        assert metric(client, "progressive_accuracy") == pytest.approx(np.mean(right))
    assert rows_seen(model) == before + len(fresh)
    expected = written_by("predict --scores", tmp_path / "learnt.model", data)
    assert_same(written_by("predict --scores", model, data), expected)


@pytest.mark.parametrize(
    ("body", "status", "says"),
    [
        (b'[{"age": 1}, {"age": "old"}]', 422, "record 2: column 'age': 'old' is not a number"),
        (b'{"age": 1e999}', 422, "record 1: column 'age'"),
        (b'{"note": {"a": 1}}', 422, "'note'"),
        (b'{"height": 3}', 422, "lacks 'age'"),
        (b"[1]", 422, "record 1: it must be a JSON object"),
        (b'{"age": 1, "age": 2}', 400, "twice"),
        (b'{"note": "\\ud800"}', 400, "surrogate"),
        (b"\xff", 400, "UTF-8"),
        (b"", 400, "not one JSON value"),
    ],
)
def test_a_bad_request_is_named(server, body, status, says):
    response = server.client.post("/predict", content=body)
    assert response.status_code == status
    assert says in response.json()["error"]


def test_a_misspelt_key_or_parameter_is_not_silent(server):
    response = server.client.post("/predict", json={"agge": 3, "note": "hi"})
    assert "lacks 'age', and has 'agge'" in response.json()["error"]
    for query in ("top=0", "top=x", "explain=maybe", "tpo=3"):
        assert server.client.post(f"/predict?{query}", json=BLANK).status_code == 422
    assert server.client.post("/predict", json=[]).json() == []
    assert server.client.post("/learn", json=BLANK).status_code == 404
    assert "agge" not in server.log()


@pytest.mark.parametrize(
    ("length", "start"), [(10**9, b"{"), (10**5, b"[" * 9), (10**5, b"[" + b"{}," * 1001)]
)
def test_a_body_past_a_limit_is_refused_before_it_has_all_come(server, length, start):
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=60)
    connection.request("POST", "/predict", start, {"Content-Length": str(length)})
    assert connection.getresponse().status == 413
    connection.close()


def test_a_body_of_unstated_length_has_the_same_limit(server):
    chunks = iter([b'{"note": "', *[b"a" * 2**16] * 16])
    assert server.client.post("/predict", content=chunks).status_code == 413
    assert len(server.client.post("/predict", json=[BLANK] * 1000).json()) == 1000


@given(
    st.lists(st.dictionaries(*[st.text('\\"[]{},a', max_size=6)] * 2), min_size=1),
    st.integers(1, 7),
)
def test_the_shape_of_json_is_followed_wherever_it_is_cut(records, step):
    text, shape = json.dumps(records).encode(), bodies.ShapeCheck()
    for start in range(0, len(text), step):
        shape.feed(text[start : start + step])
    assert (shape.records, shape.depth, shape.in_string) == (len(records), 0, False)


@pytest.mark.parametrize(
    ("bad", "says"),
    [
        ({"age": "old", "label": "ham"}, "column 'age'"),
        ({"age": 1e200, "label": "ham"}, "column 'age'"),
        ({"age": 3}, "column 'label'"),
        ({"age": 3, "label": "x" * 201}, "column 'label'"),
        ({"<b>city</b>": "x" * 201, "label": "ham"}, "column '<b>city</b>'"),
        ({"age": 3, "label": ["a", "b"]}, "its label"),
    ],
)
def test_a_list_with_a_bad_record_changes_nothing(learner, bad, says):
    def ask():
        return learner.post("/predict?explain=true&top=9", json=make_records(5)).json()

    before = ask()
    response = learner.post(
        "/learn?new_class=true", json=[{"note": "novel", "label": "other"}, bad]
    )
    assert response.status_code == 422
    assert f"record 2: {says}" in response.json()["error"]
    assert ask() == before
    assert metric(learner, "rows_learnt") == 0


def test_feedback_adds_only_so_many_classes_and_no_columns(learner):
    records = [{"age": 1, f"key{n}": 1, "label": f"class {n}"} for n in range(101)]
    assert "record 101" in learner.post("/learn?new_class=true", json=records).json()["error"]
    assert learner.post("/learn?new_class=true", json=records[:100]).status_code == 200
    assert learner.post("/learn?new_class=true", json=records[100]).status_code == 422
    assert learner.post("/learn?new_class=true", json=records[0]).status_code == 200
    schemas = learner.get("/openapi.json").json()["components"]["schemas"]
    assert (len(schemas["Class"]["examples"]), len(schemas["Record"]["properties"])) == (103, 3)


def test_the_token_guards_all_but_health_and_the_empty_page(model, cli):
    with serving(model, token=TOKEN) as server:
        for wrong in ("", "Bearer no", f"Basic {TOKEN}"):
            headers = {"Authorization": wrong}
            assert server.client.post("/predict", json=BLANK, headers=headers).status_code == 401
            for path, status in (("/metrics", 401), ("/openapi.json", 401), ("/health", 200)):
                assert server.client.get(path, headers=headers).status_code == status
            assert "Oslo" not in server.client.get("/", headers=headers).raise_for_status().text
        assert server.client.post("/predict", json=BLANK).status_code == 200
    refused = cli("serve", model, "--learn", code=2, env=os.environ | {"ROSENBLATT_TOKEN": ""})
    assert "ROSENBLATT_TOKEN" in refused.stderr


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example", "Sec-Fetch-Site": "same-origin"},
    ],
)
def test_another_site_is_refused(server, headers):
    assert server.client.post("/predict", json=BLANK, headers=headers).status_code == 403
    assert server.client.get("/openapi.json", headers=headers).status_code == 403
    assert server.client.post("/predict", json=BLANK, headers={"Origin": server.url}).is_success


def test_metrics(model):
    with TestClient(rb.asgi_app(model)) as client:
        records = [{"<b>city</b>": city, "note": "win cash"} for city in ("oslo", "Rome", "Bern")]
        answers = [one["prediction"] for one in client.post("/predict", json=records).json()]
        client.post("/predict", json=[1])
        assert metric(client, "unseen_categories_total", column="<b>city</b>") == 2
        assert metric(client, "predictions_total", **{"class": "ham"}) == answers.count("ham") > 0
        assert metric(client, "requests_total", route="/predict", status="422") == 1
        assert metric(client, "request_seconds_count", route="/predict") == 2
        assert "Rome" not in client.get("/metrics").text


def test_a_new_file_is_loaded_and_a_damaged_one_is_not(model, tmp_path):
    (tmp_path / "new").mkdir()
    newer = trained(
        tmp_path / "new", [one | {"label": "x" + one["label"]} for one in make_records(50)]
    )
    with serving(model) as server:

        def health():
            assert server.client.post("/predict", json=BLANK).status_code == 200
            return server.client.get("/health").json()

        first = health()
        model.write_bytes(newer.read_bytes()[:-9])
        assert soon(lambda: health()["status"] == "stale")
        assert health()["checksum"] == first["checksum"]
        assert f"{model} is not a rosenblatt model, or is truncated" in server.log()
        os.replace(newer, model)
        assert soon(lambda: health()["status"] == "ok")
        assert health()["checksum"] != first["checksum"]
        assert server.client.post("/predict", json=BLANK).json()["prediction"].startswith("x")


def test_after_sigterm_the_file_has_every_row_that_was_acknowledged(model, cli):
    before, acknowledged = rows_seen(model), []
    with serving(model, "--learn", "--save-every", "1000", token=TOKEN) as server:
        environment = os.environ | {"ROSENBLATT_TOKEN": TOKEN}
        second = cli("serve", model, "--learn", "--port", "0", code=2, env=environment)
        assert "Another server" in second.stderr

        def teach(seed):
            for record in make_records(10_000, seed):
                acknowledged.append(server.client.post("/learn", json=record).raise_for_status())

        with ThreadPoolExecutor(3) as pool:
            for seed in range(3):
                pool.submit(teach, seed)  # each ends when the server does
            soon(lambda: len(acknowledged) > 200)
            server.process.send_signal(signal.SIGTERM)
        assert server.process.wait() == 143
    assert rows_seen(model) == before + len(acknowledged)


@pytest.mark.parametrize("every", ["0", "0.2"])
def test_after_a_kill_the_file_is_whole_and_free(model, every):
    before = rows_seen(model)
    with serving(model, "--learn", "--save-every", every, token=TOKEN) as server:
        checksum = server.client.get("/health").json()["checksum"]
        server.client.post("/learn", json=make_records(7)).raise_for_status()
        if every != "0":
            soon(lambda: server.client.get("/health").json()["checksum"] != checksum)
        server.process.kill()
    assert rows_seen(model) == before + 7
    rb.asgi_app(model, learn=True, token=TOKEN).close()


def test_nothing_is_acknowledged_while_the_file_cannot_be_saved(model, tmp_path):
    (folder := tmp_path / "inner").mkdir()
    app = rb.asgi_app(shutil.copy(model, folder), learn=True, token=TOKEN, save_every=0)
    with TestClient(app, headers=AUTHORISED) as client:
        folder.rename(tmp_path / "gone")
        assert [client.post("/learn", json=make_records(1)).status_code for _ in "ab"] == [503, 503]
        (tmp_path / "gone").rename(folder)
        soon(lambda: client.get("/health").json()["status"] == "ok")
        assert client.post("/learn", json=make_records(1)).status_code == 200


def test_it_can_be_mounted(model):
    app = rb.asgi_app(model)
    with TestClient(Starlette(routes=[Mount("/spam", app)])) as client:
        assert client.post("/spam/predict", json={"note": "win cash"}).json()["prediction"]
        assert client.get("/spam/openapi.json").json()["servers"] == [{"url": "/spam"}]
    app.close()


def test_taggers_and_other_saved_models():
    def answer(name, body, query=""):
        with TestClient(rb.asgi_app(Path(__file__).parents[2] / "models" / "v2" / name)) as client:
            return client.post("/predict" + query, json=body).json()

    def predictor(name):
        return rb.load_predictor(Path(__file__).parents[2] / "models" / "v2" / name)

    words = ["the", "dog", "runs"]
    (tags,) = predictor("tagger.model").predict([words])
    assert answer("tagger.model", words) == {"prediction": tags}
    assert answer("tagger.model", [words, []]) == [{"prediction": tags}, {"prediction": []}]
    assert len(answer("tagger.model", words, "?explain=true")["reasons"]) == 3
    assert "record 2" in answer("tagger.model", [words, [1]])["error"]
    assert answer("segmenter.model", "我们走")["words"] == predictor("segmenter.model").segment(
        "我们走"
    )
    (label,) = predictor("svmlight.model").predict({1: 2.0})
    assert float(answer("svmlight.model", {"1": 2})["prediction"]) == float(label)
    assert "linear" in answer("kernel.model", {}, "?explain=true")["error"]


@pytest.mark.parametrize("kind", ["learning", "tagger", "svmlight", "own-features"])
def test_schemathesis_finds_no_server_error(model, tmp_path, kind):
    flags = ["--learn"] if kind == "learning" else []
    path = model if flags else Path(__file__).parents[2] / "models" / "v2" / f"{kind}.model"
    with serving(path, *flags, token=TOKEN) as server:
        checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{server.url}/openapi.json",
        ]
        command += ["--header", f"Authorization: Bearer {TOKEN}", "--checks", checks]
        command += ["--max-examples", "40", "--seed", "1", "--phases", "coverage,fuzzing"]
        environment = os.environ | {"NO_PROXY": "127.0.0.1"}
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, env=environment
        )
        assert done.returncode == 0, done.stdout
        assert metric(server.client, "requests_total", route="/predict", status="200") > 5


def test_the_page_on_a_phone(browser, model, tmp_path):
    with serving(model, "--learn", token=TOKEN) as server:
        page, trouble = browser.new_page(viewport={"width": 360, "height": 700}), []
        page.on("pageerror", trouble.append)
        page.on("request", lambda sent: sent.url.startswith(server.url) or trouble.append(sent.url))
        page.goto(server.url)
        page.get_by_label("token").fill(TOKEN)
        page.get_by_role("button", name="Open").click()
        record = {"age": "40", "<b>city</b>": MARKUP, "note": "see you"}
        for name, cell in record.items():
            page.get_by_label(name, exact=True).fill(cell)
        page.get_by_role("button", name="Predict").click()
        page.wait_for_selector("#answer")
        assert server.client.post("/predict", json=record).json()["prediction"] == MARKUP
        assert page.inner_text("#answer").startswith(MARKUP)
        assert "<b>city</b>" in page.inner_text("#reasons")
        assert page.locator("img, b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.get_by_label("The right answer").select_option("spam")
        assert not page.inner_text("#unknown")
        page.get_by_role("button", name="Teach").dblclick()
        page.get_by_text("answers", exact=False).wait_for()
        assert server.client.post("/predict", json=record).json()["prediction"] in page.inner_text(
            "#taught"
        )
        page.screenshot(path=tmp_path / "page.png", full_page=True)
        assert metric(server.client, "rows_learnt") == 1
        page.get_by_label("<b>city</b>", exact=True).fill("Olso")
        page.get_by_role("button", name="Predict").click()
        page.get_by_text("does not know “Olso”").wait_for()
        page.get_by_label("age", exact=True).fill("old")
        assert not page.is_visible("#teach")  # the answer was about another row
        page.get_by_role("button", name="Predict").click()
        page.get_by_text("'old' is not a number").wait_for()
        assert page.get_by_label("age", exact=True).get_attribute("aria-invalid") == "true"
        assert "record 1" not in page.inner_text("#error")
        page.close()
        assert trouble == []
