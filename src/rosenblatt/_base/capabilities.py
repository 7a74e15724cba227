"""What works with what. Every refusal of a combination is a row here.

A job is described by its *traits*: what it is asked to do, the options and settings that are on,
and what its labels are like. Each algorithm lists its own abilities. docs/capabilities.md is made
from both. This module imports nothing heavy, because `--help` needs it.
"""

from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from .errors import InputError
from .options import COLUMN_TYPES, NEED_ALL_ROWS, ROLES
from .text import Option

Ability = Literal[
    "online", "stream", "checkpoint", "cluster", "export", "start", "auto", "several labels"
]

# Why an algorithm without the ability is refused. The blank is for its name.
LACKS: dict[Ability, str] = {
    "online": "The {} perceptron is not online, so it cannot go on with new data.",
    "stream": "The {} perceptron must keep the rows, so it cannot be streamed.",
    "checkpoint": "The {} perceptron must keep the rows, so it cannot write checkpoints.",
    "cluster": "The {} perceptron cannot be distributed, because its weights cannot be mixed.",
    "export": "A {} model cannot be exported: it is neither linear nor a kernel sum.",
    "start": "The {} perceptron always starts from zero.",
    "auto": "The {} perceptron is too slow to train many times over, as {auto} must.",
    "several labels": "The {} perceptron takes one label a row. For several, use the averaged one.",
}

# What a message calls each trait. Any other trait is an option, and is called by its name.
TITLES: dict[str, str | Option] = {
    "online": "Learning online",
    "online start": "A model that starts online",
    "stream": Option("stream", True),
    "cluster": "A cluster",
    "export": "An export",
    "several labels": "Several labels on a row",
    "many classes": "More than two classes",
    "sparse rows": "Sparse rows, as in svmlight",
    "not linear": "The voted, dual, kernel and Pocket perceptrons",
    "suspects": "A list of suspect labels",
    "trace": "A trace",
    "proof": "A proof",
    "boundary": "A picture of a boundary",
    "curves": "A ROC, precision, calibration or confusion plot",
    "playground": "The playground",
    "early_stopping": Option("early_stopping", True),
    "warm_start": Option("warm_start", True),
    "random mistakes": Option("shuffle", "mistakes"),
    "balanced": Option("class_weight", "balanced"),
    "l1": "An L1 or elastic-net penalty",
    "precomputed": "A precomputed kernel",
    "own kernel": "A kernel that is a function",
}
_MENTIONED = {
    "auto": Option("auto", True),
    "stream": Option("stream", True),
    "conjunctions": Option("conjunctions", 200),
    "group": Option("group"),
    "time": Option("time"),
}


class Conflict(NamedTuple):
    """None of `these` traits can go with any of `those`. `reason` follows the name of the first."""

    these: tuple[str, ...]
    those: tuple[str, ...]
    reason: str


_MONOTONE = ("increasing", "decreasing")
CONFLICTS = (
    Conflict(
        (
            *("positive", "abstain", *_MONOTONE, "early_stopping"),
            *("suspects", "trace", "proof", "boundary", "curves", "playground"),
        ),
        ("several labels",),
        "needs one label a row, and these rows have several.",
    ),
    Conflict(
        ("threshold", "positive", *_MONOTONE),
        ("many classes",),
        "needs two classes, and there are more.",
    ),
    Conflict(
        ("ignore", *COLUMN_TYPES, *ROLES, *_MONOTONE),
        ("sparse rows",),
        "names columns, and sparse rows, as in svmlight, have no columns to name.",
    ),
    Conflict(
        ("max_size", *_MONOTONE),
        ("not linear",),
        "does not apply to the kernel, dual, voted and Pocket perceptrons. Try the averaged one "
        "with {conjunctions}.",
    ),
    Conflict(
        ("max_size", "suspects"),
        ("cluster",),
        "does not work on a cluster. For large data, use {stream}.",
    ),
    Conflict(
        NEED_ALL_ROWS, ("online start",), "needs all the rows at once, so it cannot start online."
    ),
    Conflict(
        ("balanced",),
        ("online",),
        "is not supported for partial_fit or learn, as it needs all the rows. Give each class's "
        "weight.",
    ),
    Conflict(
        ("permutations",),
        ("stream", "cluster", "several labels"),
        "needs rows that are in memory, with one label each.",
    ),
    Conflict(("early_stopping",), ("online",), "should be False with partial_fit or learn."),
    Conflict(
        ("early_stopping",), ("stream",), "sets rows aside in memory, so it cannot be streamed."
    ),
    Conflict(
        ("early_stopping",),
        ("group", "time"),
        "splits at random, so it cannot keep to {group} or {time}.",
    ),
    Conflict(("early_stopping", "warm_start"), ("cluster",), "cannot be distributed. Turn it off."),
    Conflict(("l1",), ("cluster",), "cannot be distributed, as mixing undoes its zeros."),
    Conflict(
        ("half_life",),
        ("cluster",),
        "cannot be distributed, as rows on many workers have no order.",
    ),
    Conflict(
        ("random mistakes", "max_updates"),
        ("stream", "cluster", "checkpoint"),
        "is for one run over rows that are in memory.",
    ),
    Conflict(
        ("precomputed", "own kernel"),
        ("export",),
        "cannot be exported: an export must compute the kernel itself. Use linear, poly or rbf.",
    ),
    Conflict(
        ("precomputed",),
        ("online", "from_model"),
        "cannot go on with new data, which needs the rows themselves.",
    ),
)


def title_of(trait: str) -> str | Option:
    return TITLES.get(trait, Option(trait))


def worded(template: str, *blanks: str) -> str:
    """Fill in one of this module's sentences."""
    return template.format(*blanks, **_MENTIONED)


def conflict_among(traits: Collection[str]) -> InputError | None:
    """Return the refusal for the first two of these traits that cannot go together, if any."""
    for these, those, reason in CONFLICTS:
        if any(trait in traits for trait in those):
            for title in (title_of(trait) for trait in these if trait in traits):
                option = title.name if isinstance(title, Option) else None
                return InputError(f"{title} {worded(reason)}", option)
    return None


def require_compatible(*traits: str) -> None:
    if refusal := conflict_among(traits):
        raise refusal


def label_traits(n_classes: int, multi_label: bool) -> Iterable[str]:
    """The traits of rows with so many classes, or labels."""
    if multi_label:
        return ["several labels"]
    return ["many classes"] if n_classes > 2 else []
