"""The layout of `--help`: commands by who uses them, and flags by what they are for."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from typer.core import TyperCommand, TyperGroup

from .._base.options import ColumnOptions, FileOptions
from .._base.settings import settings_of
from .._core.algorithms import ALGORITHMS

COMMANDS = {
    "To train and use a model": (
        *("train", "predict", "evaluate", "inspect", "calibrate", "learn", "export", "serve"),
    ),
    "To improve a model that is in use": ("compare", "suggest", "relabel"),
    "To learn and teach the algorithm": ("trace", "playground", "exercise", "mark"),
    "To ask whether classes are separable": ("separable",),
    "For data to try": ("sample",),
}

# The headings of the flags, in order. A flag is under the first that names it, and one that none
# names is among the common ones.
COMMON = "Common options"
FLAGS = {
    COMMON: ("output", "label", "auto", "holdout", "test", "report", "dry_run", "as_json"),
    "Measuring the model": ("cv", "permutations", "group", "time", "suspects"),
    "Probabilities and decisions": ("probability", "threshold", "positive", "abstain"),
    "Labels": ("multi_label", "label_sep", "merge_labels", "weight", "class_weight"),
    "Column types": tuple(settings_of(ColumnOptions)),
    "Features": (
        *(
            "scale",
            "bins",
            "levels",
            "conjunctions",
            "cross",
            "word_ngrams",
            "char_ngrams",
            "tfidf",
            "min_count",
        ),
        *("increasing", "decreasing", "max_size"),
    ),
    "Reading the file": tuple(field.name for field in fields(FileOptions)),
    "Large data, and going on": (
        *("stream", "from_model", "checkpoint", "checkpoint_every", "resume"),
        *("workers", "scheduler", "dashboard", "shuffle_blocks"),
    ),
    "The algorithm": (
        "algorithm",
        "max_iter",
        "random_state",
        "margin",
        "rivals",
        "eta0",
        "shuffle",
    ),
    "Finer settings of the algorithm": tuple(
        sorted({name for kind in ALGORITHMS.values() for name in settings_of(kind)})
    ),
}
SHORT = 20  # flags, up to which a command lists its own together, and the reader's apart
_ALWAYS_COMMON = {"learn": ("from_model",), "trace": ("algorithm",)}  # by command


def _write(formatter: Any, heading: str, records: Iterable[tuple[str, str] | None]) -> None:
    if rows := list(filter(None, records)):
        with formatter.section(heading):
            formatter.write_dl(rows)


class Program(TyperGroup):
    """The program, whose help lists the commands under headings."""

    def format_commands(self, context: Any, formatter: Any) -> None:
        for heading, names in COMMANDS.items():
            helps = (self.commands[name].get_short_help_str(200) for name in names)
            _write(formatter, heading, zip((name.ljust(10) for name in names), helps, strict=True))


class Command(TyperCommand):
    """A command whose help lists the flags under headings."""

    def make_parser(self, context: Any) -> Any:
        """Return a parser in which the switch --shuffle may be followed by the word `mistakes`.

        Typer has no option whose value may be left out.
        """
        parser = super().make_parser(context)
        if shuffle := parser._long_opt.get("--shuffle"):
            process = shuffle.process

            def take_word(value: Any, state: Any) -> None:
                process(value, state)
                if state.rargs[:1] == ["mistakes"]:
                    context.meta["shuffle"] = state.rargs.pop(0)

            shuffle.process = take_word  # type: ignore[method-assign]
        return parser

    def invoke(self, context: Any) -> Any:
        if order := context.meta.get("shuffle"):
            context.params["shuffle"] = order
        return super().invoke(context)

    def _place_of(self, name: str | None, is_short: bool) -> tuple[str, int]:
        """The heading under which a flag is listed, and its place there."""
        if name not in _ALWAYS_COMMON.get(str(self.name), ()):
            for heading, names in FLAGS.items():
                if name in names and not (is_short and heading != "Reading the file"):
                    return (COMMON, 0) if name == "label" else (heading, names.index(name))
        return COMMON, len(FLAGS[COMMON])

    def format_options(self, context: Any, formatter: Any) -> None:
        parameters = self.get_params(context)
        arguments = [p for p in parameters if p.param_type_name == "argument"]
        _write(formatter, "Arguments", (p.get_help_record(context) for p in arguments))
        flags = [p for p in parameters if p not in arguments]
        own = [p for p in flags if p.name not in FLAGS["Reading the file"]]
        places = {p.name: self._place_of(p.name, len(own) <= SHORT) for p in flags}
        flags.sort(key=lambda p: places[p.name][1])
        for heading in FLAGS:
            listed = (p for p in flags if places[p.name][0] == heading)
            _write(formatter, heading, (p.get_help_record(context) for p in listed))
