"""`serve` under wrk, beside FastAPI with a scikit-learn pipeline. Needs ROSENBLATT_DATA."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import pandas as pd
import psutil
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from timing import ROSENBLATT, Result, check, command, environment, versus

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from serving import TOKEN, serving, soon

SERVER_CORE, CLIENT_CORE = ["taskset", "-c", "0"], ["taskset", "-c", "1"]
# It is `async`, which spares it a thread for each request, and runs on uvloop and httptools too.
PEER = """
import sys, fastapi, joblib, pandas, uvicorn
pipeline, app = joblib.load(sys.argv[1]), fastapi.FastAPI()

@app.post("/predict")
async def predict(record: dict):
    X = [record["text"]] if "text" in record else pandas.DataFrame([record])
    return {"prediction": pipeline.predict(X)[0]}

uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[2]), log_level="warning")
"""
# Sends the lines of a file in turn.
WRK = """
local requests, sent = {}, 0
function init(arguments)
  for line in io.lines(arguments[1]) do
    table.insert(requests, wrk.format("POST", "/predict", nil, line))
  end
end
function request() sent = sent + 1; return requests[sent % #requests + 1] end
function done(summary, latency)
  local errors = summary.errors
  local failures = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(string.format("[%d, %f, %f, %d]", summary.requests, summary.duration / 1e6,
    latency:percentile(99) / 1e3, failures))
end
"""


def load(url, folder, seconds):
    """A running wrk, with eight connections."""
    (folder / "load.lua").write_text(WRK)
    words = ["wrk", "-t1", "-c8", f"-d{seconds}s", "-s", folder / "load.lua"]
    words += ["-H", "Content-Type: application/json", "-H", f"Authorization: Bearer {TOKEN}"]
    return subprocess.Popen(
        [*CLIENT_CORE, *words, url, "--", folder / "records.jsonl"], stdout=subprocess.PIPE
    )


def outcome(wrk):
    """The requests, the seconds, the 99th percentile in ms, and the failures."""
    return json.loads(wrk.communicate()[0].splitlines()[-1])


@contextlib.contextmanager
def prepared(name):
    """A folder with our model and the test records, the training rows, and their labels."""
    data = Path(os.environ["ROSENBLATT_DATA"])
    train, test = (pd.read_csv(data / f"{name}_{part}.csv") for part in ("train", "test"))
    with tempfile.TemporaryDirectory() as path:
        folder = Path(path)
        command(ROSENBLATT, "train", data / f"{name}_train.csv", "-o", folder / "m.model")
        test.iloc[:3000, :-1].to_json(folder / "records.jsonl", orient="records", lines=True)
        yield folder, train.iloc[:, :-1], train.iloc[:, -1]


@contextlib.contextmanager
def peer_server(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_up():
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", port))

    words = [*SERVER_CORE, sys.executable, "-c", PEER, folder / "pipeline", str(port)]
    with subprocess.Popen(words, env=environment(OMP_NUM_THREADS="1")) as process:
        try:
            soon(is_up)
            yield process, f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def timed(name, process, url, folder):
    outcome(load(url, folder, 1))
    requests, seconds, slowest, failures = outcome(load(url, folder, 5))
    assert not failures
    return Result(name, [seconds / requests], megabytes(process), value=slowest)


def megabytes(process):
    return psutil.Process(process.pid).memory_info().rss / 2**20


def rates():
    for name, title in (("adult", "an Adult record"), ("banking77", "a Banking77 text")):
        with prepared(name) as (folder, X, y):
            if name == "adult":
                encoder = make_column_transformer(
                    (StandardScaler(), make_column_selector(dtype_include="number")),
                    remainder=OneHotEncoder(handle_unknown="ignore"),
                )
            else:
                encoder, X = CountVectorizer(binary=True), X["text"]
            pipeline = make_pipeline(encoder, SGDClassifier(max_iter=5, tol=None)).fit(X, y)
            pipeline[-1].coef_ = pipeline[-1].coef_.copy("F")  # or each call copies the weights
            joblib.dump(pipeline, folder / "pipeline")
            with serving(folder / "m.model", before=SERVER_CORE) as server:
                ours = timed("rosenblatt", server.process, server.url, folder)
            with peer_server(folder) as (process, url):
                peer = timed("FastAPI and scikit-learn", process, url, folder)
        yield versus(f"`serve`: {title}, by requests a second", [ours, peer])
        yield check(
            f"`serve`, {title}: the rate, and the 99th percentile on eight connections",
            f"{1 / ours.seconds:,.0f} a second and {ours.value:.1f} ms; "
            f"FastAPI {1 / peer.seconds:,.0f} and {peer.value:.1f} ms",
        )


def endurance():
    with prepared("banking77") as (folder, _, _):
        model = folder / "m.model"
        with serving(model, before=SERVER_CORE) as server:
            wrk, memory = load(server.url, folder, 60), []
            for _ in range(10):
                time.sleep(5.5)
                memory.append(megabytes(server.process))
                os.replace(shutil.copy(model, folder / "next"), model)
            requests, _, slowest, failures = outcome(wrk)
            memory.append(megabytes(server.process))
            reloads = server.log().count("Loaded the new")
        yield check(
            "`serve` under that load for a minute, while its file is replaced",
            f"{requests:,} requests, {reloads} reloads, {failures} failures, 99th percentile "
            f"{slowest:.1f} ms. MB at first, halfway and at last: "
            f"{memory[0]:.0f}, {memory[5]:.0f}, {memory[-1]:.0f}",
        )


def learning():
    def rows_seen():
        return json.loads(command(ROSENBLATT, "inspect", model, "--json").output)["rows_seen"]

    with prepared("adult") as (folder, X, y):
        model, acknowledged = folder / "m.model", 0
        before = rows_seen()
        flags = "--learn", "--save-every", "1"
        with serving(model, *flags, token=TOKEN, before=SERVER_CORE) as server:
            wrk = load(server.url, folder, 10)
            for record in json.loads(X.assign(income=y).to_json(orient="records")):
                acknowledged += server.client.post("/learn", json=record).is_success
                if wrk.poll() is not None:
                    break
            requests, _, _, failures = outcome(wrk)
        yield check(
            "`serve --learn` for ten seconds, with both kinds of request, and then SIGTERM",
            f"{requests:,} predictions, {failures} failures; {acknowledged:,} rows acknowledged, "
            f"and {rows_seen() - before:,} in the file",
        )


def feedback():
    """With the default, which saves each row before it is acknowledged, and an empty cache."""
    with prepared("adult") as (folder, X, y):
        records = json.loads(X.assign(income=y)[:1000].to_json(orient="records"))
        cold = ["env", f"NUMBA_CACHE_DIR={folder / 'cache'}"]
        with (
            serving(folder / "m.model", "--learn", token=TOKEN, before=cold) as server,
            ThreadPoolExecutor(8) as pool,
        ):
            client, waits = server.client, []
            client.get("/health")
            bodies = [("/learn", records[0]), ("/predict", records), ("/learn", records)]
            sent = [pool.submit(client.post, path, json=body) for path, body in bodies]
            while not all(request.done() for request in sent):
                waits.append(client.get("/health").elapsed.total_seconds())
            assert all(request.result().is_success for request in sent)
            yield check(
                "`/health` on a cold `--learn` server, during its first feedback and 1,000 records",
                f"{max(waits) * 1e3:.0f} ms at the slowest",
            )
            rates = []
            for mapper in (map, pool.map):
                start = time.perf_counter()
                answers = list(mapper(lambda one: client.post("/learn", json=one), records[:400]))
                assert all(answer.is_success for answer in answers)
                rates.append(len(answers) / (time.perf_counter() - start))
        yield check(
            "Feedback that is saved before it is acknowledged",
            f"{rates[0]:,.0f} rows a second from one client, and {rates[1]:,.0f} from eight",
        )
