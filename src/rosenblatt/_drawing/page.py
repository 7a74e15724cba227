"""Filling a template, and figures to put in one."""

import functools
import io
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup, escape
from matplotlib import rc_context, rcParamsDefault
from matplotlib.figure import Figure

from .. import __version__
from .._base.catalogue import ENGLISH, Language
from .._base.text import counted, printable
from .._io.files.atomic import replacing

Destination = str | os.PathLike[str]


def percent(share: float | None) -> str:
    """A share as a percentage: never 100% with a mistake left, nor 0% with a row right."""
    if share is None:
        return "–"
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def _scripts(package: str, *names: str) -> Markup:
    """The text of these scripts, end to end, for a page to hold."""
    folder = files(package) / "templates" / "scripts"
    return Markup("".join((folder / f"{name}.js").read_text("utf-8") for name in names))


@dataclass(frozen=True, repr=False)
class Page:
    """A self-contained HTML page."""

    html: str

    def __repr__(self) -> str:
        return f"An HTML page of {len(self.html):,} characters. Write it with save(path)."

    def _repr_html_(self) -> str:
        """The page in a frame, which keeps its style from the notebook's."""
        style = "width: 100%; height: 720px; border: 0"
        return f'<iframe title="Report" style="{style}" srcdoc="{escape(self.html)}"></iframe>'

    def save(self, path: Destination) -> None:
        """Write the page to a file, whole or not at all."""
        with replacing(path, text=True) as file:
            file.write(self.html)


def page_of(
    package: str, template: str, data_name: str, say: Language = ENGLISH, **values: Any
) -> Page:
    """Fill one of a package's templates with the values."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(list(map(jinja2.PackageLoader, (package, __package__)))),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"percent": percent, "counted": counted, "printable": printable}
    environment.filters["thousands"] = "{:,}".format
    environment.globals["scripts"] = functools.partial(_scripts, package)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    # A page is mailed, so it names the file and not the folders above it.
    name = "standard input" if data_name == "-" else os.path.basename(data_name.rstrip("/"))
    name = printable(name).encode(errors="replace").decode()
    filled = environment.get_template(template)
    return Page(filled.render(say=say, name=name, version=__version__, **values))


def svg(
    draw: Callable[..., None], *arguments: Any, size: tuple[float, float] = (5.0, 4.6)
) -> Markup:
    """What `draw(ax, *arguments)` draws, as SVG. Its text is left for the browser to set."""
    settings: Any = {key: value for key, value in rcParamsDefault.items() if key != "backend"}
    settings |= {"svg.fonttype": "none", "svg.hashsalt": "rosenblatt"}
    text = io.StringIO()
    with rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=size, layout="constrained")
        draw(figure.subplots(), *arguments)
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", metadata=metadata, bbox_inches="tight")
    drawing = text.getvalue()
    return Markup(drawing[drawing.index("<svg") :])  # Matplotlib escapes the text in it
