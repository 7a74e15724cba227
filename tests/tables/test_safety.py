"""No command destroys a file, crashes on an absurd number, or outgrows the memory it needs."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import surface
import typer
from reading import run, run_json
from scipy import sparse

import rosenblatt as rb
from rosenblatt import InputError
from rosenblatt._base import memory

PROGRAM = [sys.executable, "-m", "rosenblatt"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("parts")
    for name in ("d.csv", "parts/1.csv", "parts/2.csv"):
        run(f"sample textbook -o {name}")
    run("train d.csv -o m")
    os.symlink("d.csv", "link.csv")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "train d.csv --from-model m --report m",
        "train d.csv --from-model m --checkpoint m",
        "train parts -o parts/2.csv",
        "train d.csv --test parts --report ./parts/../parts/1.csv",
        "predict m parts -o parts/1.csv",
        "predict m d.csv -o link.csv",
        "evaluate m parts --report parts/1.csv",
        "separable parts --certificate parts/1.csv",
        "trace parts -o parts/1.csv",
        "train d.csv -o new --report new",
        *("train d.csv -o -", "export m -o -", "separable d.csv --certificate -"),
    ],
)
def test_no_input_is_overwritten(command):
    before = contents()
    with pytest.raises(InputError, match=r"would be overwritten|needs a file name"):
        run(command)
    assert contents() == before


@pytest.mark.skipif(os.name != "posix", reason="needs a shell")
def test_redirections():
    def shell(command):
        return subprocess.run(["bash", "-c", f'"$@" {command}', "-", *PROGRAM]).returncode

    Path("log").write_text("kept\n")
    assert (
        shell("sample xor -o /dev/stdout >> log") == shell("sample xor -o /dev/fd/3 3>> log") == 0
    )
    assert Path("log").read_text() == "kept\n" + 2 * run("sample xor -o -")
    before = contents()
    assert shell("train - -o d.csv < d.csv") == shell("predict m d.csv >> d.csv") == 2
    assert contents() == before


ABSURD = [str(10**30), str(-(10**30)), "9" * 400, "nan", "inf", "1e308", "1e-320"]
ENDLESS = {"--epochs", "--max-iter"}  # with a budget, a huge number of these is simply a long run
NAMES = {"-o", "--output", "--report", "--certificate", "--checkpoint", "--scheduler"}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "command",
    [
        "train d.csv --algorithm primal --penalty elasticnet",
        "train d.csv --algorithm kernel --kernel poly",
        "train d.csv --algorithm pocket",
        "train d.csv --algorithm error-correction --learning-rate annealed",
        "train d.csv --stream --checkpoint c",
        *("sample separable", "sample double-moon", "trace d.csv", "separable d.csv", "inspect m"),
    ],
)
@pytest.mark.slow
def test_absurd_numbers_in_flags(command):
    flags, refused = surface.flags()[command.split()[0]], 0
    for flag in sorted(flags.keys() - ENDLESS - NAMES):
        for value in ABSURD if flag.startswith("--") and not flags[flag][1] else ():
            try:
                run(command, flag, value)
            except Exception as error:
                is_usage = type(error).__name__ == typer.BadParameter.__name__
                assert is_usage or isinstance(error, InputError | OSError), (flag, value)
                refused += 1
    assert refused


@pytest.mark.parametrize("name", ["textbook", "xor"])
def test_absurd_numbers_in_a_certificate(cli, name):
    run(f"sample {name} -o a.csv")
    run("separable a.csv --certificate proof")
    document = json.loads(Path("proof").read_text())
    (proof,) = document["problems"]
    for key in proof.keys() - {"margin_bound"}:
        for value in (10**400, [10**30] * 4, 1e308, {"9" * 30: "1"}, {"-1": "1"}, "1/0", [[0]]):
            Path("bad").write_text(json.dumps(document | {"problems": [proof | {key: value}]}))
            with pytest.raises((InputError, AssertionError)):  # the second is exit code 1
                run("separable a.csv --verify bad")


@pytest.mark.parametrize("pairs", ["", "--pairs"])
def test_a_certificate_must_answer_every_question(cli, pairs):
    run("sample iris -o iris.csv")
    run(f"separable iris.csv {pairs} --certificate proof")
    assert run_json("separable iris.csv --verify proof")["verified"]
    document = json.loads(Path("proof").read_text())
    Path("proof").write_text(json.dumps(document | {"problems": document["problems"][:1] * 3}))
    assert cli("separable", "iris.csv", "--verify", "proof", code=1).stdout.count("no proof") == 2


def damaged(form, change):
    X = getattr(sparse, f"{form}_array")(np.eye(4) + 1)
    change(X)
    return X


@pytest.mark.parametrize(
    ("form", "change"),
    [
        ("bsr", lambda X: X.indices.fill(10**6)),
        ("bsr", lambda X: X.indptr.fill(10**6)),
        ("bsr", lambda X: setattr(X, "data", X.data[:0])),
        ("lil", lambda X: X.rows[0].__setitem__(0, 10**6)),
        ("lil", lambda X: X.rows[0].__setitem__(0, -1)),
        ("lil", lambda X: X.data[0].extend([1.0] * 10**5)),
        ("coo", lambda X: setattr(X, "data", X.data[:1])),
        ("dia", lambda X: setattr(X, "offsets", np.arange(10**5))),
        ("csc", lambda X: X.indices.fill(-1)),
    ],
)
def test_malformed_sparse_matrices(form, change):
    for use in (rb.Perceptron().fit, rb.TableModel().fit, rb.check_separability):
        with pytest.raises(InputError, match=r"damaged|outside its shape"):
            use(damaged(form, change), [0, 1, 0, 1])


@pytest.mark.parametrize(
    ("membership", "folder", "names"),
    [
        ("0::/slurm/job/step", "", ("memory.max", "memory.current", "")),
        (
            "4:memory:/slurm/job/step",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
        ),
    ],
)
def test_the_guard_sees_nested_control_groups(monkeypatch, tmp_path, membership, folder, names):
    (limit, usage, prefix), job = names, tmp_path / folder / "slurm" / "job"
    (job / "step").mkdir(parents=True)
    Path("membership").write_text(f"1:cpu:/\n{membership}\n")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "membership")
    for group, most, used in ((job / "step", "max", 100), (job, 9000, 7000)):
        (group / limit).write_text(f"{most}\n")
        (group / usage).write_text(f"{used}\n")
    (job / "memory.stat").write_text(f"anon 6500\n{prefix}inactive_file 500\n")
    assert memory.available_bytes() == 2500


def capped(command, most=800e6):
    """Run the real program, and kill it if it ever holds more memory than this."""
    with subprocess.Popen([*PROGRAM, *command.split()], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                if psutil.Process(process.pid).memory_info().rss > most:
                    process.kill()
            time.sleep(0.01)
    assert process.returncode == 0, command


def write_classes(name, rows, classes):
    y = np.arange(rows) % classes
    X = np.column_stack([np.cos(y), np.sin(y)]) + np.random.default_rng(0).normal(0, 0.1, (rows, 2))
    np.savetxt(name, np.column_stack([X, y]), "%.4g", ",", header="a,b,y", comments="")


@pytest.mark.slow
def test_a_thousand_classes_take_little_memory():
    write_classes("many.csv", 200_000, 1000)
    write_classes("few.csv", 3000, 1000)
    capped("train many.csv --stream --epochs 1 -o m")
    capped("predict m many.csv")
    capped("evaluate m few.csv --report page.html")


@pytest.mark.slow
def test_the_most_classes_take_little_memory():
    write_classes("a.csv", 20_000, 10_000)
    capped("train a.csv --epochs 1 -o m --report page.html")
    capped("evaluate m a.csv")


@pytest.mark.slow
def test_separability_of_many_classes_takes_little_memory():
    write_classes("a.csv", 10_000, 5000)
    capped("separable a.csv")
    with pytest.raises(InputError, match=r"12,497,500 pairs.*Drop --pairs"):
        run("separable a.csv --pairs")


@pytest.mark.slow
def test_a_trace_of_text_takes_little_memory():
    words = np.random.default_rng(0).integers(250_000, size=(4000, 60))
    rows = (f"{' '.join(map('w{}'.format, row))},{i % 2}\n" for i, row in enumerate(words))
    Path("a.csv").write_text("text,y\n" + "".join(rows))
    capped("trace a.csv")


def test_a_wide_trace_gives_each_steps_weights_in_any_order():
    X = sparse.csr_array(sparse.random(30, 400, 0.05, random_state=0))
    steps = rb.trace(rb.Perceptron(), X, np.arange(30) % 2).steps
    expected = np.cumsum([step.change * X[[step.index]].toarray()[0] for step in steps], axis=0)
    for at in np.random.default_rng(0).permutation(len(steps)):
        np.testing.assert_allclose(steps[at].coef, expected[at], atol=1e-12)
