"""Proofs as JSON files. Fractions are strings such as "3/4". See docs/separability.md."""

import json
import re
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._geometry.results import Hyperplane, Separability
from .._io.atomic import replacing
from .._state import State
from .._text import quoted

# Version 1 differs only in its features: it hashed the words of text columns.
FORMAT, VERSION = "rosenblatt-certificate", 2


class Claim(NamedTuple):
    """A verdict on the class `positive` against `negative`, or against the rest if that is None."""

    positive: str
    negative: str | None
    rows: int
    features: int
    verdict: Separability


def write_certificate(path: str, claims: Sequence[Claim]) -> None:
    document = {"format": FORMAT, "version": VERSION, "problems": list(map(_describe, claims))}
    with replacing(path, text=True) as file:
        file.write(json.dumps(document, indent=1) + "\n")


def _describe(claim: Claim) -> dict[str, Any]:
    verdict = claim.verdict
    proof = {
        "positive": claim.positive,
        "negative": claim.negative,
        "rows": claim.rows,
        "separable": verdict.separable,
        "exact": verdict.exact,
        "features": claim.features,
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


class Certificate:
    """A file of proofs, read but not yet checked against any data."""

    def __init__(self, path: str) -> None:
        self.path = path
        try:
            document = State(json.loads(Path(path).read_bytes()))
            document.choice("format", [FORMAT])
            self.version, self.problems = document.count("version"), document.children("problems")
            if not 1 <= self.version <= VERSION or not self.problems:
                raise ValueError("its version is unknown, or it has no problems")
        except (ValueError, RecursionError) as error:
            raise self._unreadable(error) from None

    def claims(self, width: int) -> list[Claim]:
        """For data with `width` features. A hyperplane of another width gets no weights."""
        try:
            return [_restore(problem, width) for problem in self.problems]
        except (ValueError, TypeError, LookupError, ArithmeticError) as error:
            raise self._unreadable(error) from None

    def _unreadable(self, error: Exception) -> ValueError:
        return ValueError(f"{self.path} is not a certificate that can be read ({error}).")


def _fraction(text: str) -> Fraction:
    if not re.fullmatch(r"-?[0-9]+(/[0-9]+)?", text):
        raise ValueError(f"{quoted(text)} is not a fraction")
    return Fraction(text)


def _restore(state: State, width: int) -> Claim:
    separable, features = state.optional("separable", bool), state.count("features")
    proof: dict[str, Any] = {}
    if separable:
        coef = [Fraction(0)] * width if features == width else []
        for j, x in state.get("coef", dict).items() if coef else ():
            if not 0 <= int(j) < width:
                raise ValueError(f"it has no feature {quoted(j)}")
            coef[int(j)] = _fraction(x)
        proof["certificate"] = Hyperplane(tuple(coef), _fraction(state.get("intercept", str)))
    else:
        proof["witness"] = np.array(state.get("witness", list), int).reshape(-1)
        proof["weights"] = tuple(map(_fraction, state.get("weights", list)))
        proof["margin_bound"] = state.number("margin_bound")
    flags = state.get("exact", bool), np.array([False, True]), state.get("fit_intercept", bool)
    verdict = Separability(separable, *flags, decimals=True, **proof)
    labels = state.get("positive", str), state.optional("negative", str)
    return Claim(*labels, state.count("rows"), features, verdict)
