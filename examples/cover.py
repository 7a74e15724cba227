"""Cover's capacity curve: random labels on N points are separable until N is about 2·D."""

import sys

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import binom

from rosenblatt import check_separability

generator = np.random.default_rng(0)
figure, axes = plt.subplots(figsize=(7, 4.4), layout="constrained")
for dimension, colour in ((5, "#0072b2"), (20, "#d55e00")):  # of x̂, which has the constant
    counts = np.arange(1, 4 * dimension + 1)
    chance = binom.cdf(dimension - 1, counts - 1, 0.5)
    axes.plot(counts / dimension, chance, color=colour, label=f"D = {dimension}: Cover's count")
    tried, shares = counts[1 :: dimension // 5], []
    for count in tried:
        X = generator.normal(size=(40, count, dimension - 1))
        y = generator.integers(2, size=(40, count))
        shares.append(
            np.mean([check_separability(*own).separable for own in zip(X, y, strict=True)])
        )
    axes.plot(tried / dimension, shares, "o", color=colour, markersize=4, label="40 trials each")
axes.set(xlabel="N / D", ylabel="Share of random labellings that are separable")
axes.set_title("A perceptron can store about two random rows per weight")
axes.legend(frameon=False)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "cover.png", dpi=150)
