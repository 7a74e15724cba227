"""Evaluating, inspecting and reporting on any fitted model, as the commands do."""

from typing import TYPE_CHECKING, Any

from scipy.sparse import issparse

from .._base.document import Summary
from .._base.errors import InputError
from .._base.settings import COUNT, Setting
from .._core.models.batch import Batch
from .._tables.console import PYTHON
from .._tables.data.frames import spelt_labels
from .._tables.data.sources import FrameData
from .._tables.model import warn_of_unknown_labels
from .._tables.results import inspection, wording
from .._tables.results.evaluation import SAMPLE_SIZE, Results, no_results
from .._tables.results.suspects import Suspects
from .._tables.run import suspects_among
from .._tagging import wording as tagger_wording
from .._tagging.evaluation import TagEvaluation, in_batches
from .base import Classifier
from .files import as_saved
from .sequence import SequencePerceptron, tagged
from .table import TableModel
from .table_inputs import as_source, table_labels

if TYPE_CHECKING:
    from .._drawing.page import Page

FittedModel = TableModel | Classifier | SequencePerceptron


def results_of(model: FittedModel, X: Any, y: Any, sample_size: int = 0) -> Results:
    """Measure a model of any kind on labelled rows, or on tagged sentences."""
    if isinstance(model, TableModel):
        return model._owner.evaluate(model._labelled_reader(X, y), PYTHON, sample_size)
    saved = as_saved(model)
    results: Results
    if isinstance(model, SequencePerceptron):
        sentences, taggings = tagged(X, y)
        checked = saved.tagger.lexicon.checked(sentences)
        spelt = [list(map(str, tags)) for tags in taggings]
        results = TagEvaluation(saved.tagger, in_batches((checked, spelt)))
        if not results.rows:
            raise InputError("There is no token to evaluate.")
    else:
        saved.encoding = encoding = saved.table_encoding()
        matrix = model._matrix(X)
        labels = spelt_labels(*model._targets(y, matrix.shape[0]))
        if not saved.model.multi_label and any(len(row) != 1 for row in labels.sets if row):
            raise InputError("The model was trained on one label a row, and y has several.")
        results = no_results(encoding, sample_size)
        results.add(saved, Batch(matrix, encoding.targets(labels)), labels)
    warn_of_unknown_labels(results, PYTHON)
    return results


def evaluate(model: FittedModel, X: Any, y: Any) -> Summary:
    """Measure a model on labelled rows, as `rosenblatt evaluate` does.

    Parameters
    ----------
    model : a fitted `TableModel`, estimator or `SequencePerceptron`
    X : whatever the model predicts from, such as a frame
    y : the labels, or for a `TableModel` the name of their column

    Returns
    -------
    Summary
        It prints as the command's output, and shows as tables in a notebook. `to_dict()` has the
        keys of `evaluate --json`, and each is also an attribute.

    Examples
    --------
    >>> from rosenblatt import Perceptron, datasets, evaluate
    >>> X, y = datasets.textbook()
    >>> evaluate(Perceptron().fit(X, y), X, y).accuracy
    1.0
    """
    results = results_of(model, X, y)
    if isinstance(results, TagEvaluation):
        return tagger_wording.evaluation_summary(results)
    return wording.evaluation_summary(results)


def inspect(model: FittedModel, *, top: int = 10) -> Summary:
    """Show a model's settings and the features that matter most, as `rosenblatt inspect` does.

    Parameters
    ----------
    model : a fitted `TableModel`, estimator or `SequencePerceptron`
    top : int, default=10
        How many features to show for each hyperplane.

    Returns
    -------
    Summary
        It prints as the command's output, and shows as tables in a notebook. `to_dict()` has the
        keys of `inspect --json`, and each is also an attribute.

    Examples
    --------
    >>> from rosenblatt import Perceptron, datasets, inspect
    >>> inspect(Perceptron(shuffle=False).fit(*datasets.textbook())).updates
    7
    """
    Setting("", COUNT).check("top", top)
    describe = tagger_wording if isinstance(model, SequencePerceptron) else inspection
    return describe.inspection(as_saved(model), top)


def report(model: FittedModel, X: Any, y: Any) -> "Page":
    """Make the page of `rosenblatt evaluate --report`: metrics, curves and the strongest features.

    Parameters
    ----------
    model : a fitted `TableModel`, estimator or `SequencePerceptron`
    X : whatever the model predicts from, such as a frame
    y : the labels, or for a `TableModel` the name of their column

    Returns
    -------
    Page
        `save(path)` writes it as one self-contained file. A notebook shows it.

    Examples
    --------
    >>> from rosenblatt import Perceptron, datasets, report
    >>> X, y = datasets.double_moon()
    >>> report(Perceptron().fit(X, y), X, y).save("moons.html")
    """
    from .._tables.results.report import model_report
    from .._tagging.report import tagger_report

    saved, results = as_saved(model), results_of(model, X, y, SAMPLE_SIZE)
    if isinstance(results, TagEvaluation):
        return tagger_report("the given data", saved, {"test": results}, "the given sentences")
    return model_report("the given data", saved, {"test": results}, trained=False)


def suspects(model: FittedModel, X: Any, y: Any) -> Suspects:
    """List the rows whose label seems wrong, as `rosenblatt train --suspects` does.

    Each row is judged by a model with the same settings and features, trained on nine tenths of
    these rows that do not include it. So they may be the model's own training rows.

    Parameters
    ----------
    model : a fitted `TableModel` or estimator, of one label a row
    X : whatever the model predicts from, such as a frame
    y : the labels, or for a `TableModel` the name of their column

    Returns
    -------
    list
        The most firmly disputed row comes first. Each entry has the position of its `row`, from 0,
        its `label`, the `prediction`, and the `margin` between their scores. The list prints as a
        table, and `to_dict()` gives those four columns.

    Examples
    --------
    >>> from rosenblatt import AveragedPerceptron, datasets, suspects
    >>> X, y = datasets.double_moon()
    >>> y[7] = -y[7]
    >>> suspects(AveragedPerceptron().fit(X, y), X, y)[0].row
    7
    """
    saved = as_saved(model)
    if isinstance(model, SequencePerceptron):
        raise InputError("A list of suspect labels is for rows, and does not apply to a tagger.")
    if isinstance(model, TableModel):
        return suspects_among(saved, model._more_data(model._owner, X, y), PYTHON)
    matrix = model._matrix(X)
    if not issparse(matrix):  # its columns are features as they stand
        saved.encoding = saved.table_encoding()
    source = as_source(matrix, model)
    return suspects_among(saved, FrameData(source, y, *table_labels(source, y, model)), PYTHON)
