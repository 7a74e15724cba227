"""The report of `train` and `evaluate`."""

import itertools
from operator import itemgetter
from typing import Any

from .._features.encoding import Encoding
from .._persist.saved import Saved
from .._pipeline.evaluation import Evaluation
from .._pipeline.top_features import top_features
from ..plot import _boundary, _history
from .page import Destination, svg, write_page

WIDEST = 40  # labels in a confusion matrix, and classes whose features are listed
CONFUSIONS = 30  # listed in place of a wider matrix


def model_report(
    path: Destination,
    data_name: str,
    saved: Saved,
    encoding: Encoding,
    results: dict[str, Evaluation],
    trained: bool,
) -> None:
    model, part = saved.model, "test" if "test" in results else "train"
    result, boundary = results[part], None
    if (sample := result.sample) and len(sample.targets) and len(model.classes) > 1:
        rows = sample.X, sample.targets, encoding.labels, _boundary.encoded_names(encoding)
        boundary = svg(_boundary.draw, model, *rows, result.rows)
    write_page(
        path,
        "model.html",
        data_name,
        saved=saved,
        trained=trained,
        encoding=encoding,
        results=results,
        result=result,
        rows_name="training" if part == "train" else "test" if trained else "evaluated",
        history=svg(_history.draw, model) if model.record.n_iter else None,
        boundary=boundary,
        confusion=list(result.confusion()) if len(result.labels) <= WIDEST else None,
        confusions=_confusions(result),
        features=_features(saved),
        widest=WIDEST,
        standardised=bool(encoding.standardised),
    )


def _confusions(result: Evaluation) -> list[tuple[str, str, int]]:
    pairs = ((true, result.classes[k], n) for (true, k), n in result.counts.most_common() if n)
    return [pair for pair in pairs if pair[0] != pair[1]][:CONFUSIONS]


def _features(saved: Saved) -> list[tuple[str, list[dict[str, Any]]]]:
    weights = top_features(saved, 15 if len(saved.model.classes) <= 2 else 5)
    return [(name, list(own)) for name, own in itertools.groupby(weights, itemgetter("class"))]
