"""What `train`, `evaluate` and `inspect` say of a tagger."""

from collections.abc import Iterator
from typing import Any

from .._base.document import Block, PrintedTable, Summary
from .._base.text import counted, listed
from .._tables.results.wording import class_table, confusion_table, interval_sentence
from .._tables.saving.saved import Saved
from .evaluation import TagEvaluation
from .tagger import Tagger

_SCHEMES = {"ioe": "IOE", "iob2": "IOB2", "iob1": "IOB1", "bmes": "BMES"}


def evaluation_summary(result: TagEvaluation) -> Summary:
    def blocks() -> Iterator[Block]:
        yield from result_lines("Accuracy", result)
        if types := result.per_type():
            yield from class_table(types, "type", "spans")
        yield from class_table(result.per_class(), "tag", "tokens")
        yield from confusion_table(result)

    return Summary(lambda: result.as_json() | {"per_type": result.per_type()}, blocks)


def inspection(saved: Saved, top: int) -> Summary:
    """A tagger's settings, and the `top` features of each tag."""
    model = saved.tagger
    settings = saved.algorithm.values()
    features = model.top_features(top)

    def blocks() -> Iterator[Block]:
        yield from (f"It is {title_of(model)}.", f"Tags: {listed(saved.class_names(), 30)}.")
        yield from (model.record.summary(), *saved.provenance.sentences(), "")
        yield from (PrintedTable([["setting", "value"], *settings.items()], left=2), "")
        yield (
            "The features that speak most for each tag. [-1] is the token before, and [+1] the "
            "next."
        )
        rows = ([line["class"], line["feature"], f"{line['weight']:+.4g}"] for line in features)
        yield PrintedTable([["tag", "feature", "weight"], *rows], left=2)

    details = {"settings": settings, "tokens": model.lexicon.kind, "strongest": features}
    details["provenance"] = saved.provenance.state()
    return Summary(lambda: shared_json(saved) | details, blocks)


def title_of(model: Tagger) -> str:
    scheme = f" in {_SCHEMES[model.scheme]}" if model.scheme else ""
    return (
        f"a tagger of {model.lexicon.kind}, with {counted(len(model.classes), 'tag')}{scheme} and "
        f"{counted(model.n_features, 'feature')}"
    )


def shared_json(saved: Saved) -> dict[str, Any]:
    """The keys that `train --json` and `inspect --json` have in common."""
    record = saved.model.record
    return {
        "algorithm": saved.algorithm.name,
        "features": saved.model.n_features,
        "classes": saved.class_names(),
        "scheme": saved.tagger.scheme,
        "epochs": record.n_iter,
        "updates": record.n_updates,
        "converged": record.converged,
        "stop_reason": record.stop_reason,
    }


def result_lines(title: str, result: TagEvaluation) -> Iterator[Block]:
    metrics = result.metrics()
    yield (
        f"{title}: {result.accuracy:.4f} on {counted(result.rows, 'token')} in "
        f"{counted(result.sentences, 'sentence')}."
    )
    yield f"  {interval_sentence(result.hits)}"
    if result.unseen:
        accuracy = metrics["unseen_accuracy"]
        yield (f"  On the {result.unseen:,} that training never saw: {accuracy:.4f}.")
    if result.spans:
        yield (
            f"  {result.span_name.capitalize()} F1 {metrics['f1']:.4f}, precision "
            f"{metrics['precision']:.4f}, recall {metrics['recall']:.4f}."
        )
