"""The data that the cases run on."""

import sys
from pathlib import Path

import numpy as np
from scipy import sparse

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from public_data import fashion, held_out, table  # noqa: F401


def flipped(y, classes, share, generator):
    wrong = generator.random(len(y)) < share
    return np.where(wrong, (y + generator.integers(1, classes, len(y))) % classes, y)


def dense(rows, features, dtype=np.float64, noise=0.05):
    """Gaussian rows on either side of a hyperplane, with a share of the labels flipped."""
    generator = np.random.default_rng(0)
    X = generator.standard_normal((rows, features), dtype)
    y = (X @ generator.standard_normal(features, dtype) > 0.1).astype(int)
    return X, flipped(y, 2, noise, generator)


def scattered(rows=400_000, classes=2, columns=2**18, entries=60):
    """Sparse rows whose entries fall evenly over the columns, labelled likewise."""
    generator, band = np.random.default_rng(0), columns // entries
    indices = (
        generator.integers(band, size=(rows, entries), dtype=np.int32)
        + np.arange(entries, dtype=np.int32) * band
    )
    values = generator.uniform(0.1, 1, indices.size).round(3)
    starts = np.arange(rows + 1, dtype=np.int32) * entries
    X = sparse.csr_matrix((values, indices.ravel(), starts), shape=(rows, columns))
    y = (X @ generator.standard_normal((columns, classes))).argmax(axis=1)
    return X, flipped(y, classes, 0.05, generator)


def write_csv(path, rows, copies=1):
    import pyarrow as pa
    import pyarrow.csv

    X, y = dense(rows, 30)
    columns = {f"x{j + 1}": X[:, j].round(4) for j in range(30)}
    rows = pa.table(columns | {"label": y})
    with pyarrow.csv.CSVWriter(str(path), rows.schema) as writer:
        for _ in range(copies):
            writer.write_table(rows)
    return path


def zipf(values, size, generator):
    """Ranks from 0, where rank r is drawn in proportion to 1 / (r + 1)."""
    shares = np.cumsum(1 / np.arange(1, values + 1))
    return np.searchsorted(shares, generator.random(size) * shares[-1])


def texts(rows, length=40, words=50_000):
    """Made-up words by Zipf's law, with capitals, commas and full stops as in prose."""
    import pandas as pd

    generator, letters = np.random.default_rng(0), np.array([*"abcdefghijklmnopqrstuvwxyz"])
    sizes = 2 + np.log10(np.arange(1, words + 1)).astype(int) + generator.integers(4, size=words)
    vocabulary = np.array(["".join(generator.choice(letters, size)) for size in sizes], object)
    ranks = zipf(words, (rows, length), generator)
    scores = generator.standard_normal(words)[ranks].sum(axis=1)
    y = flipped((scores > np.median(scores)).astype(int), 2, 0.05, generator)
    cells = vocabulary[ranks]
    cells[:, length // 3] += ","
    sentences = [" ".join(row).capitalize() + "." for row in cells]
    return pd.DataFrame({"text": sentences, "label": np.array(["no", "yes"])[y]})


def write_categories(path, rows):
    """16 columns of 100 to 100,000 categories by Zipf's law, and 6 of numbers."""
    import pyarrow as pa
    import pyarrow.csv

    generator = np.random.default_rng(0)
    X = generator.standard_normal((rows, 6)).round(3)
    columns, scores = {f"x{j}": X[:, j] for j in range(6)}, X @ generator.standard_normal(6)
    for j, values in enumerate(np.geomspace(100, 100_000, 16).round().astype(int)):
        ranks = zipf(values, rows, generator)
        columns[f"c{j}"] = pa.array([f"{chr(97 + j)}{i}" for i in range(values)]).take(ranks)
        scores += generator.standard_normal(values)[ranks]
    y = flipped((scores > np.median(scores)).astype(int), 2, 0.05, generator)
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.table(columns | {"label": y}), path, options)
