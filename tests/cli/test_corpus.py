"""`predict` on a folder, and `--only`."""

import contextlib
import gzip
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
from reading import run
from xopen import xopen

import rosenblatt as rb
from rosenblatt._io.files import text_file

TEXTS = ["win cash now", "see you at noon", 'win "big",\nreally', "noon, or 中午?"]


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rb.save(rb.TableModel(text="text").fit({"text": TEXTS}, ["spam", "ham"] * 2), "m")


def rows(copies=3):
    return pd.DataFrame({"id": range(4 * copies), "text": TEXTS * copies})


def corpus():
    os.makedirs("in/day=2")
    lines = rows().to_json(orient="records", lines=True)
    for name in ("a.jsonl", "b.jsonl.gz", "day=2/c.jsonl.zst"):
        with xopen(f"in/{name}", "wt", threads=0) as file:
            file.write(lines)
    rows().to_csv("in/d.csv", index=False)
    rows().to_parquet("in/e.parquet")


def read(path):
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    with xopen(path, threads=0) as file:
        return pd.read_json(file, lines=True) if "jsonl" in path.name else pd.read_csv(file)


def files_in(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    # The record of the sources lists the parts in the order in which they were finished.
    paths = (path for path in paths if path.name != "_rosenblatt.sources")
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def test_each_part_gets_its_answers(cli):
    corpus()
    assert "5 of 5 parts: 60 rows" in cli("predict", "m", "in", "-o", "out", "--keep", "id").stderr
    names = ["a.jsonl", "b.jsonl.gz", "d.csv", "day=2/c.jsonl.zst", "e.csv"]
    assert sorted(files_in("out")) == ["_rosenblatt.json", *names]
    for name in names:
        answers = read(Path("out", name))
        assert answers["prediction"].tolist() == ["spam", "ham"] * 6
        assert answers["id"].tolist() == list(range(12))
    run("predict m in -o all.csv")
    assert len(pd.read_csv("all.csv")) == 60


def test_only_keeps_rows_in_their_own_format():
    corpus()
    run("predict m in -o out --only spam")
    for name in files_in("in"):
        pd.testing.assert_frame_equal(read(Path("out", name)), rows()[::2].reset_index(drop=True))


@pytest.mark.parametrize("piece", [30, 2**22])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("wanted", ["spam", "ham"])
def test_only_changes_no_byte(monkeypatch, piece, end, wanted):
    monkeypatch.setattr(text_file, "PIECE", piece)
    cells = ['"' + text.replace('"', '""') + '"' for text in TEXTS * 20]
    lines = [f" {at}.50 ;{cell}{end}" for at, cell in enumerate(cells)]
    lines[-1] = lines[-1].removesuffix(end)
    header = f"\ufeffprice;text{end}"
    Path("a.csv").write_bytes((header + "".join(lines)).encode())
    run(f"predict m a.csv --only {wanted} -o b.csv.gz")
    kept = lines[wanted == "ham" :: 2]
    assert gzip.decompress(Path("b.csv.gz").read_bytes()).decode() == header + "".join(kept)


def test_only_on_a_pipe_and_with_several_labels(cli):
    lists = [["spam", "money"], [], ["spam"], []] * 9
    rb.save(rb.TableModel(text="text").fit({"text": TEXTS * 9}, lists), "m")
    lines = [json.dumps({"text": text, "more": [1, {}]}) + "\n" for text in TEXTS]
    assert cli("predict", "m", "-", "--only", "money", input="".join(lines)).stdout == lines[0]


def test_a_bad_part_is_named_and_the_others_are_written(cli):
    corpus()
    good = Path("in/a.jsonl").read_bytes()
    Path("in/a.jsonl").write_bytes(good + b"{broken\n")
    assert "a.jsonl: line 13" in cli("predict", "m", "in", "-o", "out", code=2).stderr
    assert len(files_in("out")) == 5 and "a.jsonl" not in files_in("out")
    Path("in/a.jsonl").write_bytes(good)
    assert "Skipping 4 parts" in cli("predict", "m", "in", "-o", "out", "--resume").stderr
    run("predict m in -o whole")
    assert files_in("out") == files_in("whole")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("m in -o out", "not empty"),
        ("m in -o out --resume --scores", "another --scores"),
        ("other in -o out --resume", "another model"),
        ("m in -o in/more", "within it"),
        ("m in -o new --only eggs", "not among"),
        ("m in -o new --probabilities", "no probabilities"),
        ("m in -o a.csv --resume", "needs a folder"),
        ("m in/d.csv --only spam --scores", "unchanged"),
        ("m in/d.csv --only spam -o a.jsonl", "own format"),
    ],
)
def test_refusals(cli, words, message):
    corpus()
    rb.save(rb.TableModel(text="text").fit({"text": TEXTS}, ["ham", "spam"] * 2), "other")
    run("predict m in -o out")
    assert message in cli("predict", *words.split(), code=2).stderr
    assert not os.path.exists("new")


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["the run", "a worker", "a Dask worker"])
def test_a_killed_run_resumes_to_the_same_files(cli, loss):
    os.mkdir("in")
    for number in range(24):
        rows(2000).to_json(f"in/{number}.jsonl", orient="records", lines=True)
    run("predict m in -o whole --scores")
    words = ["predict", "m", "in", "-o", "out", "--scores", *["--workers", "2"] * ("Dask" in loss)]
    process = subprocess.Popen([sys.executable, "-m", "rosenblatt", *words])
    while len(list(Path("out").glob("*.jsonl"))) < 2:
        assert process.poll() is None
        time.sleep(0.002)
    children = psutil.Process(process.pid).children()
    workers = [child for child in children if "spawn_main" in " ".join(child.cmdline())]
    os.kill(workers[0].pid if workers and loss != "the run" else process.pid, signal.SIGKILL)
    process.wait(200)
    for worker in workers:
        with contextlib.suppress(psutil.NoSuchProcess):
            while worker.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.01)
    whole = files_in("whole")
    assert all(whole[name] == x for name, x in files_in("out").items() if name[0] != ".")
    cli(*words, "--resume")
    assert files_in("out") == whole
