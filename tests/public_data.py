"""Public data sets. `folder` is the one that ROSENBLATT_DATA names."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist


def table(folder, name):
    frame = pd.read_csv(Path(folder, f"{name}.csv"))
    return frame.iloc[:, :-1].to_numpy(float), frame.iloc[:, -1].to_numpy()


def held_out(folder, name):
    """Training rows and labels, then test ones: the given test file, or every fifth row."""
    if name == "fashion":
        return fashion()
    if name == "adult":
        parts = [pd.read_csv(Path(folder, f"adult_{part}.csv")) for part in ("train", "test")]
        frame = pd.concat(parts)
        y, test = frame.pop("income").to_numpy(), np.arange(len(frame)) >= len(parts[0])
        X, numeric = (
            pd.get_dummies(frame).to_numpy(float, copy=True),
            frame.select_dtypes("number").shape[1],
        )
    else:
        X, y = table(folder, name)
        X, test, numeric = X.copy(), np.arange(len(y)) % 5 == 4, X.shape[1]
    X[:, :numeric] = StandardScaler().fit(X[~test, :numeric]).transform(X[:, :numeric])
    return X[~test], y[~test], X[test], y[test]


def fashion():
    def read(name, header):
        return np.frombuffer(
            gzip.decompress((FASHION / f"{name}-ubyte.gz").read_bytes()), np.uint8, offset=header
        )

    parts = []
    for part in ("train", "t10k"):
        parts += [read(f"{part}-images-idx3", 16).reshape(-1, 784) / np.float32(255)]
        parts += [read(f"{part}-labels-idx1", 8).astype(int)]
    return parts
