import base64
import io
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image
from scipy.sparse import csr_array
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError

import rosenblatt as rb
from rosenblatt import InputError, datasets, plot
from rosenblatt._classroom.pictures.scenes import Scenes
from rosenblatt._drawing import style

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ESTIMATORS = {
    "primal": lambda: rb.Perceptron(max_iter=5),
    "averaged": lambda: rb.AveragedPerceptron(max_iter=5),
    "voted": lambda: rb.VotedPerceptron(max_iter=2),
    "pocket": lambda: rb.PocketPerceptron(n_draws=200),
    "dual": lambda: rb.DualPerceptron(max_iter=5),
    "kernel": lambda: rb.KernelPerceptron(),
    "relu": lambda: rb.ErrorCorrectionPerceptron(activation="relu", max_iter=5),
}


@pytest.fixture(autouse=True)
def no_display():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def blobs(features=2, classes=2, rows=60):
    X, y = make_blobs(rows, features, centers=classes, cluster_std=4, random_state=0)
    return X / 5, y


def dots(ax):
    return [np.asarray(c.get_offsets()) for c in ax.collections if isinstance(c, PathCollection)]


def lines(ax):
    return [np.vstack(c.get_segments()) for c in ax.collections if isinstance(c, LineCollection)]


def key(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_boundary_drawn_is_where_the_score_changes_sign(name):
    X, y = blobs()
    model = ESTIMATORS[name]().fit(X, y)
    ax = plot.boundary(model, X, y)
    nudges = 0.1 * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
    around = np.array([model.predict(lines(ax)[0] + nudge) for nudge in nudges])
    assert (around.min(axis=0) < around.max(axis=0)).all()
    assert np.array_equal(dots(ax)[-1], X[model.predict(X) != y])


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize(("features", "form"), [(1, np.asarray), (5, csr_array)])
def test_with_other_than_two_features_height_is_the_score(name, features, form):
    X, y = blobs(features)
    model = ESTIMATORS[name]().fit(form(X), y)
    ax = plot.boundary(model, form(X), y)
    assert np.allclose(dots(ax)[1][:, 1], model.decision_function(form(X))[y == 1])
    assert np.allclose(lines(ax)[0][:, 1], 0)
    assert ax.get_ylabel().startswith("score")


def test_the_horizontal_axis_is_the_main_direction_at_right_angles_to_w():
    X, y = blobs(4)
    X[:, 2] *= 5
    model = rb.AveragedPerceptron().fit(X, y)
    w = model.coef_[0] / np.linalg.norm(model.coef_)
    flat = X - np.outer(X @ w, w)
    expected = X @ np.linalg.svd(flat - flat.mean(axis=0))[2][0]
    drawn = dots(plot.boundary(model, X, y))[0][:, 0]
    assert np.allclose(np.abs(drawn), np.abs(expected[y == 0]))


def test_of_many_classes_the_mistakes_lie_below_the_line():
    X, y = blobs(4, 5)
    model = rb.AveragedPerceptron().fit(X, y)
    heights = np.vstack(dots(plot.boundary(model, X, y)))[:, 1]
    assert (heights < 0).sum() == (model.predict(X) != y).sum() > 0


@pytest.mark.parametrize("features", [2, 6])
def test_26_classes_look_different_and_their_legend_fits(features):
    X, y = blobs(features, 26, 260)
    ax = plot.boundary(rb.AveragedPerceptron().fit(X, y), X, y)
    marks = [c for c in ax.collections if isinstance(c, PathCollection)][:26]
    assert (
        len({(c.get_facecolor().tobytes(), c.get_paths()[0].vertices.tobytes()) for c in marks})
        == 26
    )
    ax.figure.canvas.draw()
    box = ax.get_legend().get_window_extent()
    assert all(ax.figure.bbox.contains(*corner) for corner in box.corners())
    assert not box.overlaps(ax.xaxis.label.get_window_extent())


def test_support_vectors_are_ringed_only_in_the_training_data():
    X, y = datasets.textbook()
    model = rb.DualPerceptron(shuffle=False).fit(X, y)
    assert dots(plot.boundary(model, X, y))[2].tolist() == [[3, 3], [1, 1]]
    assert "support vector" not in key(plot.boundary(model, X + 0.1, y))


def test_a_precomputed_kernel_is_drawn_by_its_score():
    G, y = rb.gram_matrix([[1, 0], [0, 1]]), [0, 1]
    assert (
        plot.boundary(rb.DualPerceptron(kernel="precomputed").fit(G, y), G, y).get_ylabel()
        == "score"
    )


def test_zero_weights_have_no_boundary():
    X, y = datasets.xor()
    model = rb.Perceptron(shuffle=False, max_iter=3).fit(X, y)
    model.coef_, model.intercept_ = np.zeros((1, 2)), np.zeros(1)
    assert key(plot.boundary(model, X, y)) == ["-1", "1", "mistake"]


def test_a_table_model_names_its_columns(cli, tmp_path):
    frame = pd.DataFrame({"age": [1, 2, 8, 9], "pay": [5, 3, 4, 9], "kind": list("aabb")})
    frame.to_csv(tmp_path / "t.csv", index=False)
    cli("train", "t.csv", "-o", "m")
    model = rb.load(tmp_path / "m")
    assert plot.boundary(model, frame, frame["kind"]).get_xlabel() == "age (standardised)"
    assert len(plot.history(model).lines[0].get_xdata()) == model.estimator.n_iter_


def test_labels_stay_text():
    X = pd.DataFrame(datasets.textbook()[0], columns=[r"$\nonsense$", "a\x1bb"])
    y = [r"$\frac$", r"$\frac$", "_hidden"]
    for ax in plot.boundary(rb.Perceptron().fit(X, y), X, y), plot.separability(X, y):
        ax.figure.canvas.draw()  # as mathematics, these would not parse
        assert key(ax)[:2] == [r"$\frac$", "_hidden"]
        assert (ax.get_xlabel(), ax.get_ylabel()) == (r"$\nonsense$", r"a\x1bb")
        assert not any(t.get_parse_math() for t in ax.findobj(Text) if "$" in t.get_text())


@pytest.mark.filterwarnings("error:Glyph")
def test_chinese_has_glyphs():
    if not style._fallback():
        pytest.skip("no Chinese font is installed")
    ax = plot.separability(
        datasets.textbook()[0], ["正", "正", "负"], feature_names=["身高", "体重"]
    )
    ax.figure.canvas.draw()
    assert key(ax)[:2] == ["正", "负"]


def test_given_axes_are_used_and_returned():
    X, y = datasets.textbook()
    model, (_, axes) = rb.Perceptron().fit(X, y), plt.subplots(3)
    drawn = plot.boundary(model, X, y, axes[0]), plot.history(model, axes[1])
    assert [*drawn, plot.separability(X, y, axes[2])] == list(axes)
    assert len(plt.get_fignums()) == 1


def test_sampling_is_announced():
    X, y = datasets.two_gaussians(300)
    model = rb.Perceptron(max_iter=1500).fit(X, y)
    assert "50 of the 300 rows" in plot.boundary(model, X, y, max_points=50).get_title()
    assert "of the 300 rows" in plot.separability(X, y, max_points=50).get_title()
    ax = plot.history(model)
    assert "A sample of 1,000" in ax.get_title()
    assert ax.lines[0].get_xdata()[[0, -1]].tolist() == [1, 1500]


def test_mistakes_in_a_call_are_explained():
    X, y = datasets.textbook()
    model = rb.Perceptron().fit(X, y)
    with pytest.raises(NotFittedError, match="not fitted"):
        plot.history(rb.Perceptron())
    with pytest.raises(InputError, match="outside the model's classes: '7'"):
        plot.boundary(model, X, [1, 1, 7])
    with pytest.raises(InputError, match="1 names, but X has 2"):
        plot.boundary(model, X, y, feature_names=["a"])
    with pytest.raises(InputError, match="one of 'updates', 'loss'"):
        plot.history(model, measure="mse")
    with pytest.raises(InputError, match="two classes"):
        plot.separability(X, [1, 1, 1])
    with pytest.raises(TypeError, match="what `trace` returns"):
        plot.animate(model)


@pytest.mark.parametrize(("name", "measure"), [("voted", "updates"), ("relu", "mse")])
def test_history_draws_the_estimators_own_measure(name, measure):
    model = ESTIMATORS[name]().fit(*blobs())
    assert np.array_equal(plot.history(model).lines[0].get_ydata(), model.history_[measure])


@pytest.mark.parametrize("classes", [2, 4])
def test_the_pockets_record_only_falls(classes):
    model = ESTIMATORS["pocket"]().fit(*blobs(2, classes))
    running, record = (line.get_ydata() for line in plot.history(model).lines)
    assert record[0] == 60 * (1 if classes == 2 else classes)
    assert (np.diff(record) <= 0).all() and (record <= running).all() and (record < running).any()


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_a_projection_keeps_the_margin(form):
    X, y = datasets.separable(50, 6, margin=0.25)
    ax = plot.separability(form(X + 2), y)
    negative, positive, _ = dots(ax)
    assert np.allclose([negative[:, 1].max(), positive[:, 1].min()], [-0.25, 0.25])
    assert np.allclose(np.abs(lines(ax)[1][:, 1]), 0.25)


@pytest.mark.parametrize(
    ("X", "y", "meeting"),
    [
        (*datasets.xor(), [0.5, 0.5]),
        ([[1], [2], [3]], [0, 1, 0], [2, 0]),
        ([[4, 4]] * 2, [0, 1], [4, 4]),
    ],
)
def test_the_star_is_where_the_hulls_meet(X, y, meeting):
    assert dots(plot.separability(X, y))[2].tolist() == [meeting]


def test_separability_through_the_origin():
    ax = plot.separability(*datasets.textbook(), fit_intercept=False)
    assert ax.get_title() == "Not separable through the origin"
    assert "origin" in key(ax)


def test_the_arithmetic_is_the_books():
    run = rb.trace(rb.DualPerceptron(shuffle=False), *datasets.textbook())
    assert list(Scenes(run, None, 60))[2].text == [
        "Update 2 of 7 leaves 1 row to correct",
        "Row x3 = (1, 1) has y = −1, and scored 7",
        "α3 = 0 + 1 = 1",
        "w = (3, 3) − 1·(1, 1) = (2, 2)",
        "b = 1 − 1 = 0",
    ]


def test_the_arithmetic_owns_up_to_a_penalty():
    run = rb.trace(
        rb.Perceptron(shuffle=False, penalty="l2", alpha=0.1), *datasets.textbook(), max_steps=3
    )
    assert "− penalty" in list(Scenes(run, None, 60))[2].text[2]


def test_a_gif_has_the_start_and_every_update(tmp_path):
    animation = plot.animate(rb.trace(rb.Perceptron(shuffle=False), *datasets.textbook()))
    animation.save(tmp_path / "run.gif")
    gif = (tmp_path / "run.gif").read_bytes()
    assert Image.open(io.BytesIO(gif)).n_frames == 8
    assert base64.b64decode(re.search('base64,(.*?)"', animation._repr_html_())[1]) == gif
    with pytest.raises(InputError, match=r"with \.gif"):
        animation.save(tmp_path / "run.mp4")
    assert [path.name for path in tmp_path.iterdir()] == ["run.gif"]


@pytest.mark.parametrize(
    ("name", "features"), [("pocket", 2), ("kernel", 2), ("kernel", 4), ("relu", 1), ("primal", 4)]
)
def test_a_long_trace_is_thinned_and_says_so(name, features, tmp_path):
    X, _ = blobs(features)
    y = np.resize([r"$\a$", r"$\b$"], len(X))
    run = rb.trace(ESTIMATORS[name](), csr_array(X), y, max_steps=20)
    animation = plot.animate(run, max_frames=3)
    animation.save(tmp_path / "run.gif")
    with Image.open(tmp_path / "run.gif") as gif:
        assert gif.n_frames == 3
    assert animation._scenes.numbers == [0, 1, 20]
    assert animation._scenes.notes == ["Showing 2 of the 20 updates."]


def test_a_row_inside_the_margin_is_not_called_wrong():
    runs = (rb.trace(rb.Perceptron(margin=margin), *datasets.textbook()) for margin in (0, 9))
    assert [Scenes(run, None, 60).wrong_name for run in runs] == ["was wrong", "caused the update"]


@pytest.mark.parametrize("features", [2, 3])
def test_a_threshold_moves_the_boundary(features):
    X, y = rb.datasets.two_gaussians(300, means=[[-1] * features, [0.5] * features])
    model = rb.TableModel(threshold=0.9, scale=False).fit(X, y)
    ax = plot.boundary(model, X, y)
    (line,) = next(c for c in ax.collections if hasattr(c, "get_segments")).get_segments()
    if features == 2:
        assert model.predict_proba(line)[:, 1] == pytest.approx(0.9)
    else:
        assert ((model.decision_function(X) >= line[0, 1]) == (model.predict(X) > 0)).all()


def test_a_proof_is_drawn_even_if_the_widest_margin_was_not_found_in_time():
    from rosenblatt._proofs.picture import draw

    X, y = rb.datasets.textbook()
    draw(
        ax := Figure().subplots(), X, y > 0, [-1, 1], ["a", "b"], rb.check_separability(X, y), None
    )
    assert ax.get_title() == "Separable"
