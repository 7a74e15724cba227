"""The report of `train` and `evaluate` on sentences."""

from itertools import groupby
from operator import itemgetter

from .._drawing.page import Page, page_of
from .._tables.results.report import CONFUSIONS, LISTED_CLASSES, WIDEST
from .._tables.saving.saved import Saved
from .evaluation import TagEvaluation


def tagger_report(
    data_name: str, saved: Saved, results: dict[str, TagEvaluation], scored: str
) -> Page:
    """Return the page on a tagger. `scored` says which sentences the metrics are of."""
    result = results.get("test") or results["train"]
    features = groupby(saved.tagger.top_features(5), itemgetter("class"))
    return page_of(
        __package__,
        "tagger.html",
        data_name,
        saved=saved,
        result=result,
        is_held_out="test" in results,
        scored=scored,
        commonest=max(result.per_class(), key=itemgetter("rows"))["label"],
        metrics=result.metrics(),
        confusion=list(result.confusion()) if len(result.labels) <= WIDEST else None,
        confusions=result.confusions(CONFUSIONS),
        features=[(tag, list(lines)) for tag, lines in features][:LISTED_CLASSES],
        unit="tokens",
    )
