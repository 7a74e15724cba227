import contextlib
import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest
from browsing import chromium
from hypothesis import HealthCheck, Phase, settings

from rosenblatt._core.training import small_jobs

# Seeded and quick. There is no deadline, as a first example may have to compile.
settings.register_profile(
    "project",
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.explicit, Phase.generate],  # shrinking a failure can take many minutes
    max_examples=int(os.environ.get("ROSENBLATT_EXAMPLES", "40")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("project")


def pytest_collection_modifyitems(items):
    """A test that runs the real command line starts a process each time, so it is slow."""
    for item in items:
        if "cli" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage would walk all that the tests have imported


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if not (folder := os.environ.get("ROSENBLATT_DATA")):
        pytest.skip("set ROSENBLATT_DATA to the folder of public data sets")
    return Path(folder)


@pytest.fixture
def cli(tmp_path):
    """Run the real command line in the test's folder, and check how it exits."""

    def run(*arguments, code=0, **options):
        command = [sys.executable, "-m", "rosenblatt", *map(str, arguments)]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, encoding="utf-8", **options
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def targets():
    from exporting import Targets

    with contextlib.ExitStack() as stack:
        yield Targets(stack)


@pytest.fixture(autouse=True)
def as_large_jobs(monkeypatch, request):
    """Tests use small data, but most are about the loop that large data gets."""
    if "small_jobs" not in request.keywords:
        monkeypatch.setattr(small_jobs, "MOST_ROWS", 0)
