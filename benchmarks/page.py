"""The measured part of docs/benchmarks.md, and its chart."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
START, END = "<!-- measured -->", "<!-- end of measured -->"
PACKAGES = [
    "numba",
    "numpy",
    "scipy",
    "scikit-learn",
    "pyarrow",
    "pandas",
    "river",
    "mlpack",
    "vowpalwabbit",
    "fasttext-wheel",
    "python-crfsuite",
    "nltk",
    "fastapi",
    "lightgbm",
    "omikuji",
    "dask",
    "dask-ml",
]
HEADLINES = [  # words of the cases that open the page
    "500,000 × 100 float32, shuffled",
    "Fashion-MNIST, one-vs-rest",
    "Sparse, 400,000 rows",
    "CSV of 1,000,000",
    "2,000,000 rows of 16 categories",
    "200,000 texts of 40 words, with pairs",
    "in CPU time: words",
    "EWT, parts of speech: training",
    "Fashion-MNIST images: `fit`",
    "Separability with proof",
    "`serve`: an Adult record",
]
CLOTHES = [
    "T-shirt",
    "Trouser",
    "Pullover",
    "Dress",
    "Coat",
    "Sandal",
    "Shirt",
    "Sneaker",
    "Bag",
    "Boot",
]


def duration(seconds):
    factor, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * factor:.3g} {unit}"


def ratio(row):
    return row["peer"]["seconds"] / row["ours"]["seconds"]


def cells(row):
    if "ours" not in row:
        return [row["case"], row["measured"]]
    ours, peer = row["ours"], row["peer"]

    def accuracy(result):
        return "–" if result["accuracy"] is None else f"{result['accuracy']:.3f}"

    others = (
        f"{other['name']} {duration(other['seconds'])}"
        + f" ({accuracy(other)})" * (other["accuracy"] is not None)
        for other in row["others"]
    )
    return [
        row["case"],
        duration(ours["seconds"]),
        f"{peer['name']} {duration(peer['seconds'])}",
        f"**{ratio(row):.{2 if ratio(row) < 4 else 1}f}×**",
        f"{accuracy(ours)} / {accuracy(peer)}" if ours["accuracy"] else "",
        f"{ours['memory']:,.0f} / {peer['memory']:,.0f}",
        duration(row["limit"]) if row["limit"] else "",
        "; ".join(others),
    ]


def table(head, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])


def summary(races):
    """A few cases of each kind, and all those in which the peer is faster or much smaller."""

    def short(row):
        case, ours, peer, times, _, memory, *_ = cells(row)
        return [case, ours, peer, times, memory]

    head, races = ["Case", "rosenblatt", "Peer", "Ratio", "MB"], with_full_names(races)
    headlines = [next(row for row in races if words in row["case"]) for words in HEADLINES]
    losses = [
        row
        for row in races
        if row["peer"]["name"] != "the limit"
        and (ratio(row) < 1 or row["ours"]["memory"] > 2 * row["peer"]["memory"] + 20)
    ]
    return [
        table(head, map(short, headlines)),
        "## Where we lose",
        "In these cases the peer is faster, or needs under half the memory.",
        table(head, map(short, losses)),
    ]


def with_full_names(races):
    """With each case that is called "The same" named in full."""
    named, subject = [], ""
    for row in races:
        if not row["case"].startswith("The same"):
            subject = re.split(":|, (?=one|shuffled)", row["case"])[0]
        named.append(row | {"case": row["case"].replace("The same", subject)})
    return named


def chart(rows):
    from matplotlib.figure import Figure

    rows = [row for row in with_full_names(rows) if row["peer"]["name"] != "the limit"]
    names = [f"{row['case']}\nagainst {row['peer']['name']}".replace("`", "") for row in rows]
    figure = Figure((9, 0.46 * len(rows) + 1), layout="constrained")
    ax = figure.subplots()
    ratios = [ratio(row) for row in rows]
    bars = ax.barh(names, [value - 1 for value in ratios], left=1, color="#0072B2", height=0.6)
    ax.bar_label(bars, [f"{value:.1f}×" for value in ratios], padding=3, fontsize=9)
    ax.set(
        xscale="log",
        xlabel="times as fast as the peer",
        xlim=(min(1, *ratios) * 0.55, max(ratios) * 2),
    )
    ticks = [tick for tick in (1, 2, 5, 10, 20, 50, 100, 200) if tick < max(ratios) * 1.6]
    ax.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    ax.tick_params(axis="y", labelsize=8, length=0)
    ax.margins(y=0.01)
    ax.invert_yaxis()
    ax.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(DOCS / "images" / "benchmarks.png", dpi=100)


def write(rows):
    races, checks = (
        [row for row in rows if "ours" in row],
        [row for row in rows if "ours" not in row],
    )
    pattern = r"cpu family\s*: (.*)\nmodel\s*: (.*)\nmodel name\s*: (.*)"
    found = re.search(pattern, Path("/proc/cpuinfo").read_text())
    processor = f"{found[3]} (family {found[1]}, model {found[2]})" if found else platform.machine()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    grid = next(row["pairs"] for row in checks if "pairs" in row)
    head = ["Case", "rosenblatt", "Peer", "Ratio", "Accuracy", "MB", "Limit", "Others"]
    parts = [
        *summary(races),
        "## Every case",
        "![Each case's ratio to its peer](images/benchmarks.png)",
        table(head, map(cells, races)),
        table(["Check", "Measured"], map(cells, checks)),
        "Which pairs of Fashion-MNIST's training classes are linearly separable. "
        'Where it says "ceiling", all that is proven is an upper bound on the margin, near zero.',
        table(
            ["", *CLOTHES[1:]],
            [[name, *row[1:]] for name, row in zip(CLOTHES[:-1], grid[:-1], strict=True)],
        ),
        f"Hardware: {processor}, {os.cpu_count()} cores, "
        f"{memory:.0f} GiB, Linux. Versions: Python {platform.python_version()}, {versions}.",
    ]
    chart(races)
    path = DOCS / "benchmarks.md"
    text = path.read_text("utf-8")
    path.write_text(
        "\n\n".join([text[: text.index(START)] + START, *parts, text[text.index(END) :]]), "utf-8"
    )
