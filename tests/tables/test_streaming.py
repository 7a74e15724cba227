"""Long jobs: streaming, checkpoints, going on, and ending badly."""

import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reading import run, run_json

from rosenblatt import InputError, load
from rosenblatt._io.files import text_file
from rosenblatt._tables.data import spill

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="sends signals")]

# The real program with small batches, which is killed just before or after its nth save.
DOOMED = """
import os, signal, sys
from rosenblatt._cli import main
from rosenblatt._tables.data import spill

spill.BATCH_BYTES, moments, replace = 2**14, [int(sys.argv.pop(1))], os.replace

def tick():
    moments[0] -= 1
    if not moments[0]:
        os.kill(os.getpid(), signal.SIGKILL)

os.replace = lambda *names: (tick(), replace(*names), tick())
main()
"""


@pytest.fixture(autouse=True)
def noisy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generator = np.random.default_rng(0)
    y = np.arange(1800) // 600
    frame = pd.DataFrame(generator.normal(size=(1800, 3)) + 3 * np.eye(3)[y], columns=[*"abc"])
    frame["shade"], frame["kind"] = generator.choice(["red", "tan"], 1800), np.array([*"pqr"])[y]
    frame.to_csv("noisy.csv", index=False)
    return frame


def killed(moment, command):
    done = subprocess.run([sys.executable, "-c", DOOMED, str(moment), *command.split()])
    assert done.returncode == -signal.SIGKILL


def weights(path):
    estimator = load(path).estimator
    return estimator.coef_.tolist(), estimator.intercept_.tolist(), estimator.n_updates_


@pytest.mark.parametrize("small", [False, True])
def test_adult_sorted_by_class_streams_as_well_as_in_memory(data, monkeypatch, small):
    frame = pd.read_csv(data / "adult_train.csv", keep_default_na=False)
    frame.sort_values("income", kind="stable").to_csv("sorted.csv", index=False)
    test = data / "adult_test.csv"
    in_memory = run_json("train --test", test, data / "adult_train.csv")["test_accuracy"]
    if small:
        monkeypatch.setattr(spill, "BATCH_BYTES", 2**20)
        monkeypatch.setattr(text_file, "PIECE", 2**17)
    streamed = run_json("train sorted.csv --stream --test", test)["test_accuracy"]
    assert in_memory >= 0.85
    assert abs(streamed - in_memory) <= 0.005


@pytest.mark.parametrize("algorithm", ["averaged", "primal", "error-correction"])
@pytest.mark.parametrize("name", ["noisy.csv", "noisy.svm"])
def test_unshuffled_streaming_gives_the_weights_of_memory(noisy, monkeypatch, algorithm, name):
    rows = noisy.itertuples()
    Path("noisy.svm").write_text("".join(f"{r.kind} 2:{r.a} {5 + r[0] % 3}:{r.b}\n" for r in rows))
    monkeypatch.setattr(spill, "BATCH_BYTES", 2**14)
    monkeypatch.setattr(text_file, "PIECE", 2**13)
    command = f"train {name} --no-shuffle --epochs 3 --holdout 0.1 --algorithm {algorithm}"
    assert run_json(f"{command} -o a") == run_json(f"{command} --stream -o b")
    np.testing.assert_allclose(weights("a")[0], weights("b")[0], atol=1e-9)


@pytest.mark.parametrize(
    ("flags", "moments"),
    [("--stream", (1, 2, 19)), ("", (3, 4)), ("--stream --algorithm primal", (12,))],
)
def test_killed_and_resumed_gives_the_same_weights(monkeypatch, flags, moments):
    monkeypatch.setattr(spill, "BATCH_BYTES", 2**14)
    command = f"train noisy.csv --epochs 8 {flags}"
    run(f"{command} -o unbroken")
    resume = f"{command} --checkpoint saved --checkpoint-every 0 --resume -o resumed"
    for moment in moments:
        killed(moment, resume)
    assert weights("saved") != weights("unbroken")
    for _ in range(2):  # the second time, nothing is left to do
        run(resume)
        assert weights("resumed") == weights("unbroken")


def test_a_checkpoint_refuses_other_data_or_settings(noisy):
    run("train noisy.csv --checkpoint saved -o m")
    with pytest.raises(InputError, match="another --margin"):
        run("train noisy.csv --checkpoint saved --resume --margin 2")
    with pytest.raises(InputError, match="--from-model"):
        run("train noisy.csv --checkpoint m --resume")
    noisy.assign(a=-noisy["a"]).to_csv("other.csv", index=False)
    with pytest.raises(InputError, match="other data"):
        run("train other.csv --checkpoint saved --resume")


def test_a_kill_or_a_full_disk_leaves_the_old_model_whole(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    run("train noisy.csv -o m")
    old = Path("m").read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space left on device: 'm'"):
        run("train noisy.csv --seed 1 -o m")
    assert sorted(os.listdir()) == ["m", "noisy.csv"]
    killed(1, "train noisy.csv --seed 1 -o m")
    assert Path("m").read_bytes() == old


def start(command, **options):
    arguments = [sys.executable, "-m", "rosenblatt", *command.split()]
    environment = os.environ | {"TMPDIR": os.getcwd()}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    def interruptible():  # a shell's background jobs inherit an ignored Ctrl-C
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    return subprocess.Popen(
        arguments, env=environment, preexec_fn=interruptible, **pipes, **options
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_temporary_file(number):
    flags = "--stream --epochs 100000000 --checkpoint saved --checkpoint-every 0 -o m"
    with start(f"train noisy.csv {flags}") as process:
        while not os.path.exists("saved") and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(number)
        errors = process.communicate()[1]
    assert process.returncode == 128 + number
    assert b"Traceback" not in errors
    assert sorted(os.listdir()) == ["noisy.csv", "saved"]


def test_a_late_error_leaves_no_partial_output(monkeypatch):
    run("train noisy.csv -o m")
    monkeypatch.setattr(text_file, "PIECE", 2**12)
    with open("noisy.csv", "a") as file:
        file.write("one,2,3,red,p\n")
    with pytest.raises(InputError, match="line 1802"):
        run("predict m noisy.csv -o out.csv")
    assert sorted(os.listdir()) == ["m", "noisy.csv"]


def test_predict_ends_quietly_when_its_reader_leaves():
    run("train noisy.csv -o m")
    with start("predict m noisy.csv --scores --keep a,b,c") as process:
        assert process.stdout.readline().startswith(b"a,b,c,prediction")
        process.stdout.close()
        errors = process.stderr.read().decode()
    assert process.returncode in (0, 1)
    assert [line.split()[0] for line in errors.splitlines()] == ["Reading"]


@pytest.mark.parametrize(
    ("algorithm", "flags"),
    [("averaged", ""), ("averaged", "--stream"), ("primal", ""), ("voted", ""), ("kernel", "")],
)
def test_from_model_goes_on_and_learns_a_new_class(noisy, algorithm, flags):
    noisy[noisy["kind"] != "p"].to_csv("early.csv", index=False)
    first = run_json(f"train early.csv --algorithm {algorithm} --epochs 5 -o early")
    noisy[["kind", "shade", "c", "b", "a"]].to_csv("later.csv", index=False)
    second = run_json(f"train later.csv --from-model early -o later {flags}")
    assert (first["classes"], second["classes"]) == (["q", "r"], ["p", "q", "r"])
    assert second["updates"] > first["updates"]
    assert run_json("evaluate later noisy.csv")["accuracy"] == second["train_accuracy"] > 0.88
    with pytest.raises(InputError, match="fixed by the model"):
        run("train later.csv --from-model early --ignore a")
