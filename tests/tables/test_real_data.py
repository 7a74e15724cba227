import numpy as np
import pytest
from public_data import FASHION, fashion, held_out, table
from sklearn.preprocessing import scale

import rosenblatt as rb

pytestmark = pytest.mark.slow

needs_fashion = pytest.mark.skipif(
    not FASHION.exists(), reason="install Debian's dataset-fashion-mnist"
)


def test_sonar(data):
    model = rb.Perceptron(shuffle=False, max_iter=10**6).fit(*table(data, "sonar"))
    assert (model.n_updates_, model.n_iter_, model.converged_) == (2_729_231, 275_227, True)


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("adult", 0.850),
        ("letter", 0.765),
        ("spambase", 0.919),
        pytest.param("fashion", 0.842, marks=needs_fashion),
    ],
)
def test_averaged_accuracy(data, name, least):
    X, y, *test = held_out(data, name)
    assert rb.AveragedPerceptron().fit(X, y).score(*test) >= least


@pytest.mark.parametrize(
    ("name", "most"),
    [("voicepath", 19), ("haberman", 66), ("pima", 156), ("ionosphere", 13), ("spambase", 300)],
)
def test_refined_pocket(data, name, most):
    X, y = table(data, name)
    errors = [
        rb.PocketPerceptron(refine=2000, random_state=seed).fit(scale(X), y).n_errors_
        for seed in range(5)
    ]
    assert np.median(errors) <= most


@needs_fashion
def test_kernel_accuracy():
    X, y, *test = fashion()
    assert rb.KernelPerceptron().fit(X[:20_000], y[:20_000]).score(*test) >= 0.861
