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
