"""The tagged corpora, and CRFsuite with rosenblatt's templates. It does not import rosenblatt."""

import gzip
import os
import re
import unicodedata
from functools import cache
from pathlib import Path

import pycrfsuite


def path_of(name, part):
    suffix = {"ewt": "conllu.gz", "gsdsimp": "txt", "wnut": "conll"}[name]
    return Path(os.environ["ROSENBLATT_DATA"], f"{name}_{part}.{suffix}")


def read(name, part):
    X, y = [[]], [[]]
    with (gzip.open if name == "ewt" else open)(
        path_of(name, part), "rt", encoding="utf-8"
    ) as file:
        if name == "gsdsimp":
            words = list(map(str.split, file))
            marks = ([f"B{'M' * (len(w) - 2)}E" if w[1:] else "S" for w in own] for own in words)
            return list(map("".join, words)), [list("".join(own)) for own in marks]
        for line in file:
            cells = line.rstrip("\n").split("\t")
            if not line.strip():
                X.append([])
                y.append([])
            elif name == "wnut" or cells[0].isdecimal():
                X[-1].append(cells[name == "ewt"])
                y[-1].append(cells[3 if name == "ewt" else 1])
    return [own for own in X if own], [own for own in y if own]


@cache
def _own(word):
    """What depends on the word alone is worked out once, as rosenblatt does."""
    lower = word.lower()
    shape = "".join(
        "X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in word
    )
    pattern, shape = shape[:6], re.sub(r"(.)\1+", r"\1", shape)
    affixes = [f"{k}{part}" for n in range(1, 5) for k, part in ((n, lower[:n]), (-n, lower[-n:]))]
    return (
        lower,
        shape,
        ["bias", f"w{word}", f"l{lower}", f"L{lower}", f"s{shape}", f"p{pattern}", *affixes],
    )


def _of_words(words):
    edge = [("", "", [])] * 2
    lower, shape, own = zip(*edge, *map(_own, words), *edge, strict=True)
    return [
        [
            *own[t],
            *(f"a{shape[t - 1]}", f"b{shape[t + 1]}", f"c{lower[t - 2]}", f"d{lower[t - 1]}"),
            *(f"i{shape[t - 1]} {shape[t]}", f"j{shape[t]} {shape[t + 1]}"),
            *(f"e{lower[t + 1]}", f"f{lower[t + 2]}"),
            *(f"g{lower[t - 1]} {lower[t]}", f"h{lower[t]} {lower[t + 1]}"),
            *(f"G{lower[t - 1]} {lower[t]}", f"H{lower[t]} {lower[t + 1]}"),
        ]
        for t in range(2, len(words) + 2)
    ]


def _of_characters(text):
    c = f"  {text}  "
    k = ["N" if own.isnumeric() else unicodedata.category(own) for own in c]
    plain = [
        [
            *("bias", f"a{c[t - 2]}", f"b{c[t - 1]}", f"c{c[t]}", f"d{c[t + 1]}", f"e{c[t + 2]}"),
            f"f{c[t - 2 : t]}",
            *(f"i{c[t + 1 : t + 3]}", f"j{c[t - 1]}{c[t + 1]}"),
            *(f"k{k[t]}", f"l{k[t - 1]}{k[t]}", f"m{k[t]}{k[t + 1]}"),
        ]
        for t in range(2, len(text) + 2)
    ]
    return [
        dict.fromkeys(own, 1.0) | {f"g{c[t - 1 : t + 1]}": 2.0, f"h{c[t : t + 2]}": 2.0}
        for t, own in enumerate(plain, 2)
    ]


def crfsuite(X, y, path):
    """Train its averaged perceptron for ten epochs, and return a function that tags."""
    features = _of_characters if isinstance(X[0], str) else _of_words
    _own.cache_clear()
    trainer = pycrfsuite.Trainer("ap", {"max_iterations": 10}, verbose=False)
    for sentence, tags in zip(X, y, strict=True):
        trainer.append(features(sentence), tags)
    trainer.train(str(path))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))
    return lambda sentences: [tagger.tag(features(own)) for own in sentences]
