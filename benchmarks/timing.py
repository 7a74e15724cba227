"""How a case is measured: contenders alternate, after a warm-up, and medians are reported."""

import ctypes
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

ROSENBLATT = str(Path(sys.executable).with_name("rosenblatt"))
LONG = 4  # seconds: a contender this slow is timed three times, its first run included
VERY_LONG = 8  # and one this slow, once


@dataclass
class Result:
    name: str
    times: list = field(default_factory=list)
    memory: float = 0  # MB above what was in use before the call, or a whole process's peak
    accuracy: float | None = None
    value: object = None

    @property
    def seconds(self):
        return statistics.median(self.times)


@dataclass
class Process:
    """A finished command."""

    output: str
    peak: float


def _status(key):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(key)) / 1024


def _once(result, call, timer, retries=3):
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Linux then measures the peak afresh
    before, start = _status("VmRSS"), time.perf_counter()
    try:
        result.value = call()
    except RuntimeError as error:
        if "Encountered NaN" not in str(error) or not retries:
            raise
        return _once(result, call, timer, retries - 1)  # fastText diverges now and then
    result.times.append(timer(result.value) if timer else time.perf_counter() - start)
    whole = isinstance(result.value, Process)
    result.memory = result.value.peak if whole else max(0, _status("VmHWM") - before)


def race(contenders, repeats=3, score=None, per=1, timer=None):
    """Time each of {name: call}. `score` gives its value's accuracy; it does `per` jobs.

    `timer` reads the time from the value, for a process that times a part of itself.
    """
    results = [Result(name) for name in contenders]
    for turn in range(repeats + 1):
        for result, call in zip(results, contenders.values(), strict=True):
            seconds = result.seconds if result.times else 0
            if seconds < LONG or (turn < 3 and seconds < VERY_LONG):
                _once(result, call, timer)
                if turn == 0 and result.seconds < LONG:
                    result.times.clear()
    for result in results:
        result.times = [seconds / per for seconds in result.times]
        result.accuracy = score and score(result.value)
    return results


def command(*arguments, **options):
    """Run a command to its end. A small go-between starts it, or it would inherit our peak."""
    watch = (
        "import resource, subprocess, sys; code = subprocess.call(sys.argv[2:]); "
        "peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss; "
        "open(sys.argv[1], 'w').write(str(peak)); "
        "sys.exit(code)"
    )
    with tempfile.NamedTemporaryFile("r") as peak:
        full = [sys.executable, "-S", "-c", watch, peak.name, *map(str, arguments)]
        done = subprocess.run(full, capture_output=True, text=True, **options)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return Process(done.stdout, int(peak.read()) / 1024)


def python(script, *arguments):
    return command(sys.executable, "-c", script, *arguments)


def with_fasttext(script, *arguments):
    """On few threads fastText leaves some weights unset, and fails unless they start as zeros."""
    zeroed = environment(MALLOC_PERTURB_="255")
    return command(sys.executable, "-c", script, *arguments, env=zeroed)


def printed_accuracy(process):
    return json.loads(process.output.splitlines()[-1]).get("train_accuracy")


def environment(**more):
    return os.environ | more


def versus(case, results, limit=None):
    """A row of the main table. The first result is ours, and the second the peer's."""
    keep = ("name", "seconds", "memory", "accuracy")
    ours, peer, *others = ({key: getattr(result, key) for key in keep} for result in results)
    return {
        "case": case,
        "ours": ours,
        "peer": peer,
        "others": others,
        "limit": limit,
    }


def check(case, measured):
    """A row of the second table."""
    return {"case": case, "measured": measured}
