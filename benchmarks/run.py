"""Run the benchmarks, each group in a process of its own. Linux only.

With no argument it runs them all and rewrites the tables and chart of docs/benchmarks.md. With
names, such as `linear.dense`, it prints just those. With --resume it goes on with a run that
failed or was stopped, and measures only the groups that have no results yet.
"""

import compileall
import importlib.util
import multiprocessing
import pickle
import shutil
import sys
import sysconfig
import time
import traceback
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import page

GROUPS = {
    "linear": ["dense", "blocks", "fashion", "sparse", "sonar", "one_row", "scaling"],
    "algorithms": ["pocket", "kernel", "letter", "kernel_shapes", "separability", "pairs"],
    "proofs": ["joint", "quasi", "fewest", "embeddings"],
    "commands": ["csv", "svmlight", "start", "streaming"],
    "deploying": ["first_run", "one_text"],
    "exports": ["sizes", "one_record", "warehouse"],
    "server": ["rates", "endurance", "learning", "feedback"],
    "tables": ["text", "categories", "many_classes", "formats"],
    "labels": ["public", "many"],
    "classes": ["onet", "languages", "zipf", "embeddings"],
    "defaults": ["accuracy", "tables", "large", "beyond_memory", "suggestions"],
    "scanning": ["long_texts", "training", "corpus"],
    "streams": ["records", "files"],
    "sequences": ["tagging", "whole"],
    "cluster": ["in_memory", "scheduling", "beyond_memory"],
}
RESULTS = Path(__file__).parents[1] / "build" / "benchmarks"  # a file for each group


def measure(name):
    from sklearn.exceptions import ConvergenceWarning

    warnings.simplefilter("ignore", ConvergenceWarning)
    module, function = name.split(".")
    return list(getattr(importlib.import_module(module), function)())


def main(names):
    # Not every installer writes bytecode, and without it either side takes seconds more to start.
    ours = Path(importlib.util.find_spec("rosenblatt").origin).parent
    for folder in (ours, sysconfig.get_path("purelib")):
        compileall.compile_dir(folder, quiet=2)
    every = [f"{module}.{case}" for module, cases in GROUPS.items() for case in cases]
    if not names:
        shutil.rmtree(RESULTS, ignore_errors=True)
    RESULTS.mkdir(parents=True, exist_ok=True)
    is_whole = names in ([], ["--resume"])
    wanted = [name for name in every if not (RESULTS / name).exists()] if is_whole else names
    if failed := [name for name in wanted if not record(name)]:
        sys.exit(f"These failed: {' '.join(failed)}")
    if is_whole:
        page.write([row for name in every for row in pickle.loads((RESULTS / name).read_bytes())])


def record(name):
    """Measure a group, and print and keep its rows. Returns whether it ran to its end."""
    start = time.monotonic()
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            rows = pool.submit(measure, name).result()
    except Exception:
        traceback.print_exc()
        return False
    (RESULTS / name).write_bytes(pickle.dumps(rows))
    print(f"{name}, in {time.monotonic() - start:.0f} s:")
    print(*(" | ".join(page.cells(row)) for row in rows), sep="\n", flush=True)
    return True


if __name__ == "__main__":
    main(sys.argv[1:])
