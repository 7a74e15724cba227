"""The command line. One module per command; each imports the heavy parts only when it runs."""

import errno
import gc
import logging
import os
import signal
import sys
import traceback
import warnings
from typing import Annotated

import typer

from .. import __version__
from .._base.errors import InputError
from .commands import (
    calibrate,
    compare,
    evaluate,
    exercise,
    export,
    inspect,
    learn,
    mark,
    playground,
    predict,
    relabel,
    sample,
    separable,
    serve,
    suggest,
    trace,
    train,
)
from .help import Command, Program
from .writing.output import note

# Exit codes.
BAD_INPUT = 2
BUG = 70  # EX_SOFTWARE

app = typer.Typer(
    cls=Program,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    sample.sample,
    train.train,
    predict.predict,
    evaluate.evaluate,
    inspect.inspect,
    calibrate.calibrate,
    compare.compare,
    suggest.suggest,
    relabel.relabel,
    learn.learn,
    export.export,
    serve.serve,
    trace.trace,
    playground.playground,
    exercise.exercise,
    mark.mark,
    separable.separable,
):
    app.command(command.__name__, cls=Command)(command)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"rosenblatt {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Train perceptrons, follow them step by step, and prove data separable or not."""


class _NoticeHandler(logging.Handler):
    """Passes each of the library's notices on, once."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        may_repeat = record.name == "rosenblatt.serve"  # a server's notices are separate events
        if message not in self.said or may_repeat:
            self.said.add(message)
            note(message)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    note(f"Warning: {message}")


def _skip_other_commands(words: list[str]) -> None:
    """Strip every command down to its help, except the one that `words` name.

    Otherwise Typer builds the flags of every command on each start.
    """
    name = next((word for word in words if not word.startswith("-")), None)
    for registered in app.registered_commands:
        if registered.name != name:
            registered.help = registered.callback.__doc__
            registered.callback = lambda: None


def _exit_on_signals() -> None:
    """Turn SIGTERM, SIGHUP and Ctrl-Break into an ordinary exit, so that the program tidies up."""
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, signal.SIGTERM)
        if signal.getsignal(number) != signal.SIG_IGN:  # one that nohup ignores stays ignored
            signal.signal(number, lambda number, _: sys.exit(128 + number))


def main() -> None:
    """Run the command line, and turn each kind of failure into a message and an exit code."""
    logger = logging.getLogger("rosenblatt")
    logger.setLevel(logging.INFO)
    logger.addHandler(_NoticeHandler())
    warnings.showwarning = _show_warning
    _exit_on_signals()
    if sys.stdout is None:
        _fail("Standard output is closed. To discard it, send it to /dev/null.")
    sys.set_int_max_str_digits(0)  # a certificate's fractions are long
    # A tagger writes back the line ends that it read, so none may be translated.
    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    gc.set_threshold(100_000)  # imports make many objects, and no garbage
    _skip_other_commands(sys.argv[1:])
    try:
        # On Windows, Click would expand the ? of `--missing ?` to the names of files.
        app(prog_name="rosenblatt", windows_expand_args=False)
    except OSError as error:
        # Windows reports a closed pipe as EINVAL. Click ends quietly, with 1, on EPIPE.
        if os.name == "nt" and error.errno == errno.EINVAL and not error.filename:
            sys.exit(1)
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        can_stream = "train" in sys.argv[1:2] and "--stream" not in sys.argv
        _fail(f"Out of memory. {'Try --stream.' if can_stream else 'Use fewer rows or columns.'}")
    except (InputError, ImportError) as error:
        _fail(str(error))
    except Exception:
        traceback.print_exc()
        note("This is a bug in rosenblatt, not a fault in your input. Please report it.")
        sys.exit(BUG)
    finally:
        gc.freeze()  # or Python spends a fifth of a second taking Numba apart
        try:
            sys.stdout.flush()
        except OSError:  # the reader has gone, as `head` does
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str) -> None:
    note(f"Error: {message}")
    sys.exit(BAD_INPUT)
