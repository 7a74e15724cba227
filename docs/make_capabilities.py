"""Write docs/capabilities.md from the declarations in the source. A test keeps the two in step."""

from pathlib import Path

from rosenblatt._base.capabilities import CONFLICTS, title_of, worded
from rosenblatt._core.algorithms import ALGORITHMS
from rosenblatt._deploy.exports.targets import TARGETS

ABILITIES = {
    "online": "Goes on learning",
    "stream": "Streams",
    "checkpoint": "Checkpoints",
    "cluster": "Cluster",
    "auto": "`auto`",
    "several labels": "Several labels",
    "export": "Exports",
}
PAGE = Path(__file__).with_name("capabilities.md")


def table(heads, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *rows))


def marks(has):
    return ["yes" if value else "no" for value in has]


def titles(traits):
    first, *others = (str(title_of(trait)) for trait in traits)
    return ", ".join([first, *(title[0].lower() + title[1:] for title in others)])


def page():
    by_algorithm = table(
        ["Algorithm", *ABILITIES.values()],
        (
            [f"`{name}`", *marks(ability in kind.abilities for ability in ABILITIES)]
            for name, kind in ALGORITHMS.items()
        ),
    )
    conflicts = table(
        ["Any of these", "With any of these", "Is refused, because it"],
        ([titles(these), titles(those), worded(reason)] for these, those, reason in CONFLICTS),
    )
    parts = sorted(set().union(*(target.covers for target in TARGETS.values())) | {"date"})
    by_target = table(
        ["The model has", *(target.title for target in TARGETS.values())],
        ([f"`{part}`", *marks(part in t.covers for t in TARGETS.values())] for part in parts),
    )
    return f"""# What works with what

A job that these tables rule out is refused with its reason, before any training. Each option is
named as in Python; on the command line, `max_size=` is `--max-size`.
`python docs/make_capabilities.py` writes this page from the source.

## Algorithms

{by_algorithm}

`learn` and `serve --learn` need an algorithm that both goes on learning and streams.

## Options

{conflicts}

## Exports

A model can be exported to a target that has every part of it. The parts are its
[operations](model-files.md), a `kernel`, a `tagger`, and `abstain`.

{by_target}
"""


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
