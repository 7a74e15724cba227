"""`rosenblatt sample`"""

import csv
import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..._base.errors import InputError
from ..._base.text import quoted
from ..flags import Overwrite, output_option
from ..writing.output import destination, table_suffix
from ..writing.overwriting import check_outputs, protect

if TYPE_CHECKING:
    import numpy as np

GATES = ("and", "or", "nand", "nor", "xor", "xnor")
DRAWN = ("double-moon", "two-gaussians", "separable")
_TUMOUR_MEASURES = (
    "radius",
    "texture",
    "perimeter",
    "area",
    "smoothness",
    "compactness",
    "concavity",
    "concave points",
    "symmetry",
    "fractal dimension",
)
# The real data sets, with their columns.
REAL = {
    "iris": ["sepal length (cm)", "sepal width (cm)", "petal length (cm)", "petal width (cm)"],
    "breast-cancer": [
        form.format(measure)
        for form in ("mean {}", "{} error", "worst {}")
        for measure in _TUMOUR_MEASURES
    ],
    "digits": [f"pixel_{row}_{column}" for row in range(8) for column in range(8)],
}
NAMES = ", ".join(("textbook", *GATES, *DRAWN, *REAL))


def sample(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of {NAMES}.")],
    output: Annotated[str | None, output_option("Write here, not to standard output.")] = None,
    rows: Annotated[int | None, typer.Option(help="Rows of a random data set.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Its seed.")] = None,
    distance: Annotated[
        float | None, typer.Option(help="Between the double moon's halves.")
    ] = None,
    margin: Annotated[float | None, typer.Option(help="Of the separable data.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a built-in data set as CSV."""
    if name not in NAMES.split(", "):
        raise InputError(f"There is no sample {quoted(name)}. Choose from {NAMES}.")
    options: dict[str, Any] = {}
    for flag, argument, value, applies_to in (
        ("--rows", "n_samples", rows, DRAWN),
        ("--seed", "random_state", seed, DRAWN),
        ("--distance", "distance", distance, ["double-moon"]),
        ("--margin", "margin", margin, ["separable"]),
    ):
        if value is None:
            continue
        if name not in applies_to:
            raise InputError(f"{flag} applies only to {', '.join(applies_to)}.")
        if isinstance(value, float) and not abs(value) < 1e300:
            raise InputError(f"{flag} must be a finite number.")
        options[argument] = value
    check_outputs([], table=output)
    protect(overwrite, data=output)
    suffix = table_suffix(output)
    if suffix in (".json", ".jsonl", ".ndjson"):
        raise InputError(f"{output}: a sample is written as CSV. Name it .csv.")
    head, X, y = _load(name, options)
    with destination(output) as file:
        writer = csv.writer(file, lineterminator="\n", delimiter="\t" if suffix == ".tsv" else ",")
        writer.writerow(head)
        for row, label in zip(X.tolist(), y.tolist(), strict=True):
            writer.writerow([*(repr(x).removesuffix(".0") for x in row), label])


def _load(name: str, options: dict[str, Any]) -> "tuple[list[str], np.ndarray, np.ndarray]":
    """A data set's headings, X and y."""
    if name in REAL:
        return _from_scikit_learn(name)
    from ... import datasets
    from ..._base.memory import require_room

    bytes_needed = 200 * min(options.get("n_samples", 0), 10**30)
    require_room(bytes_needed, "That sample", "Lower --rows.")
    if name in GATES:
        X, y = datasets.logic_gate(name)
    else:
        X, y = getattr(datasets, name.replace("-", "_"))(**options)
    return [*(f"x{j + 1}" for j in range(X.shape[1])), "label"], X, y


def _from_scikit_learn(name: str) -> "tuple[list[str], np.ndarray, np.ndarray]":
    """Read the file that scikit-learn ships. Importing scikit-learn would take seconds."""
    import numpy as np

    spec = importlib.util.find_spec("sklearn")
    assert spec and spec.origin
    folder = Path(spec.origin).parent / "datasets" / "data"
    if name == "digits":
        table = np.loadtxt(folder / "digits.csv.gz", delimiter=",")
        classes = list("0123456789")
    else:
        head, *lines = (folder / f"{name.replace('-', '_')}.csv").read_text("ascii").splitlines()
        table = np.loadtxt(lines, delimiter=",")
        classes = head.split(",")[2:]  # they follow the numbers of rows and of columns
    X, targets = table[:, :-1], table[:, -1].astype(int)
    return [*REAL[name], "label"], X, np.array(classes)[targets]
