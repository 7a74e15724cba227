"""Compiled code in real processes: its cache, forks, threads and Ctrl-C."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal
from problems import noisy

import rosenblatt as rb

pytestmark = pytest.mark.slow

FIT = """
import logging, rosenblatt as rb
logging.basicConfig(level=logging.INFO)
X, y = rb.datasets.textbook()
print(rb.Perceptron(shuffle=False).fit(X.astype("float32"), y).n_updates_)  # float32 is compiled
"""
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


@pytest.fixture
def installed(tmp_path):
    """A copy of the package, and a way to learn the book's example with it."""
    package = tmp_path / "rosenblatt"
    shutil.copytree(Path(rb.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))

    def run(**more):
        environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | more
        done = subprocess.run(
            [sys.executable, "-c", FIT],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return int(done.stdout), "Compiling" in done.stderr

    return package / "_core" / "compiled", run


def test_the_cache_is_used_mended_and_notices_edits(installed):
    kernels, run = installed
    assert [run(), run()] == [(7, True), (7, False)]
    (index,) = kernels.rglob("*.nbi")
    index.write_bytes(index.read_bytes()[:30])
    assert [run(), run()] == [(7, True), (7, False)]
    rules = kernels.parent / "algorithms" / "primal.py"
    rules.write_text(rules.read_text("utf-8").replace("y * s <= self.margin", "False"), "utf-8")
    assert run() == (0, True)


def test_no_folder_is_writable(installed):
    kernels, run = installed
    blocked = kernels / "__pycache__"
    blocked.write_text("")  # a file in a folder's place stops root too
    assert run(HOME=str(blocked), XDG_CACHE_HOME=str(blocked))[0] == 7
    assert not list(kernels.parents[2].rglob("*.nbi"))


def fitted_weights(_=None):
    return rb.Perceptron(n_jobs=2, max_iter=5).fit(*noisy(6000, 100, classes=16)).coef_


def test_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        for weights in pool.map(fitted_weights, range(4)):
            assert_array_equal(weights, fitted_weights())


@posix
def test_after_a_fork():
    expected = fitted_weights()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(fitted_weights).get(120), expected)


@posix
def test_ctrl_c_stops_an_endless_fit():
    script = """
import os, signal, threading, rosenblatt as rb
model = rb.Perceptron(max_iter=1).fit(*rb.datasets.xor())
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    model.set_params(max_iter=10**15).fit(*rb.datasets.xor())
finally:
    print(model.n_iter_)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=300
    )
    assert (done.returncode, done.stdout) == (-signal.SIGINT, "1\n")


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, rosenblatt; print({'numpy', 'numba', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_another_processor_gets_its_own_code(installed):
    _, run = installed
    assert [run(), run(NUMBA_CPU_NAME="generic"), run()] == [(7, True), (7, True), (7, False)]


@pytest.mark.parametrize(
    "change",
    [
        "del caching.IndexDataCacheFile",
        "del caching.Cache._load_overload, caching.IndexDataCacheFile.save",
        "caching.Cache.__init__ = lambda self, more, arguments: None",
    ],
)
def test_a_change_in_numbas_cache_only_costs_a_compilation(tmp_path, change):
    script = f"import numba; from numba.core import caching; {change}{FIT}"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"7\n"
