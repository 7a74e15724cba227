"""Proofs as JSON files. Fractions are strings such as "3/4". See docs/separability.md."""

import json
import re
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from .._geometry.results import Hyperplane, Separability
from .._geometry.verify import holds
from .._text import quoted
from .atomic import replacing
from .dataset import Dataset
from .questions import Answer, Question

FORMAT, VERSION = "rosenblatt-certificate", 1


def write(path: str, answers: list[Answer]) -> None:
    with replacing(path, text=True) as file:
        json.dump(
            {"format": FORMAT, "version": VERSION, "problems": list(map(_proof, answers))},
            file,
            indent=1,
        )
        file.write("\n")


def _proof(answer: Answer) -> dict[str, Any]:
    verdict, figures = answer.verdict, answer.figures()
    proof = {key: figures[key] for key in ("positive", "negative", "rows", "separable", "exact")}
    proof |= {
        "features": answer.question.dataset.encoding.width,
        "fit_intercept": verdict.fit_intercept,
    }
    if verdict.certificate:
        coef = {str(j): str(x) for j, x in enumerate(verdict.certificate.coef) if x}
        return proof | {"coef": coef, "intercept": str(verdict.certificate.intercept)}
    return proof | {
        "witness": np.asarray(verdict.witness).tolist(),
        "weights": list(map(str, verdict.weights or ())),
        "margin_bound": verdict.margin_bound,
    }


def check(path: str, dataset: Dataset) -> list[tuple[str, bool]]:
    """Each claim in words, and whether it holds for this data."""
    try:
        document = json.loads(Path(path).read_bytes())
        if (document["format"], document["version"]) != (FORMAT, VERSION) or not document[
            "problems"
        ]:
            raise ValueError("its format or version is unknown")
        return [_check(proof, dataset) for proof in document["problems"]]
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ZeroDivisionError,
        RecursionError,
    ) as error:
        raise ValueError(f"{path} is not a certificate that can be read ({error!r}).") from None


def _fraction(text: str) -> Fraction:
    if not re.fullmatch(r"-?[0-9]+(/[0-9]+)?", text):
        raise ValueError(f"{quoted(text)} is not a fraction")
    return Fraction(text)


def _check(proof: dict[str, Any], dataset: Dataset) -> tuple[str, bool]:
    labels, width = dataset.encoding.labels, dataset.encoding.width
    positive, negative = proof["positive"], proof["negative"]
    if positive not in labels or negative not in [None, *labels] or positive == negative:
        return "the proof is about classes that this file does not have.", False
    question = Question(
        dataset, labels.index(positive), None if negative is None else labels.index(negative)
    )
    parts: dict[str, Any] = {}
    if proof["separable"] is True:
        coef = [Fraction(0)] * proof["features"] if proof["features"] == width else []
        for j, x in proof["coef"].items() if coef else ():
            coef[int(j)] = _fraction(x)
        parts["certificate"] = Hyperplane(tuple(coef), _fraction(proof["intercept"]))
    else:
        parts["witness"], parts["margin_bound"] = (
            np.array(proof["witness"], int),
            proof["margin_bound"],
        )
        parts["weights"] = tuple(map(_fraction, proof["weights"]))
    classes = np.array([False, True])
    claim = Separability(
        proof["separable"],
        bool(proof["exact"]),
        classes,
        bool(proof["fit_intercept"]),
        True,
        **parts,
    )
    return f"{question.title}: {claim}", holds(claim, question.X, question.y, question.written)
