"""Tagging, beside CRFsuite and NLTK, on one thread. Needs ROSENBLATT_DATA."""

import os
import random
import tempfile
from pathlib import Path

import taggers
from timing import ROSENBLATT, check, command, python, race, versus

import rosenblatt as rb
from rosenblatt._tagging.schemes import SpanCounts


def _quality(name, truth):
    def measure(found):
        if name == "ewt":
            pairs = [
                pair for own in zip(truth, found, strict=True) for pair in zip(*own, strict=True)
            ]
            return sum(true == tag for true, tag in pairs) / len(pairs)
        counts = SpanCounts()
        for pair in zip(truth, found, strict=True):
            counts.add(*pair)
        return counts.metrics()["f1"]

    return measure


def _nltk(X, y):
    from nltk.tag import PerceptronTagger

    random.seed(0)
    tagger = PerceptronTagger(load=False)
    tagger.train([list(zip(*pair, strict=True)) for pair in zip(X, y, strict=True)])
    return lambda sentences: [[tag for _, tag in tagger.tag(own)] for own in sentences]


def _compare(name, title, folder):
    (X, y), (sentences, truth) = taggers.read(name, "train"), taggers.read(name, "test")
    trainers = {
        "rosenblatt": lambda: rb.SequencePerceptron().fit(X, y).predict,
        "CRFsuite `ap`": lambda: taggers.crfsuite(X, y, folder / "ap"),
    }
    if name == "ewt":
        trainers["NLTK"] = lambda: _nltk(X, y)
    quality = _quality(name, truth)
    trained = race(trainers, 3, lambda tag: quality(tag(sentences)))
    yield versus(f"{title}: training", trained)
    tagging = {own.name: lambda tag=own.value: tag(sentences) for own in trained}
    yield versus(f"{title}: tagging", race(tagging, 5, quality))


def tagging():
    if "ROSENBLATT_DATA" not in os.environ:
        return
    titles = {"ewt": "EWT, parts of speech", "gsdsimp": "GSDSimp, word F1", "wnut": "WNUT, span F1"}
    with tempfile.TemporaryDirectory() as folder:
        for name, title in titles.items():
            yield from _compare(name, title, Path(folder))


def whole():
    if "ROSENBLATT_DATA" not in os.environ:
        return
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours"), Path(folder, "theirs")
        script = (
            f"import sys; sys.path.append({str(Path(__file__).parent)!r}); import taggers; "
            "taggers.crfsuite(*taggers.read('ewt', 'train'), sys.argv[1])"
        )
        data = taggers.path_of("ewt", "train")
        contenders = {
            "rosenblatt": lambda: command(ROSENBLATT, "train", data, "-o", ours),
            "CRFsuite `ap`": lambda: python(script, theirs),
        }
        yield versus("`rosenblatt train`, EWT as CoNLL-U", race(contenders, 3))
        a, b = (path.stat().st_size / 1e6 for path in (ours, theirs))
        yield check("EWT's model file", f"{a:.1f} MB, and CRFsuite's {b:.1f} MB")
