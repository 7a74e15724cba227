"""Proofs as JSON files. Fractions are strings such as "3/4". See docs/separability.md."""

import json
import re
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import InputError
from .._base.state import State
from .._base.text import quoted
from .._io.files.atomic import replacing
from .._runtime.migrations.certificates import encoding_of
from .._tables.features.encoding import Encoding
from .results import FewestErrors, Hyperplane, QuasiSeparation, Separability, Witness

FORMAT, VERSION = "rosenblatt-certificate", 4
_QUESTIONS = ("joint", "quasi", "fewest-errors")


class Claim(NamedTuple):
    """A proof about the class `positive` against `negative`, or against the rest if that is None.

    A joint one is about all the `classes` of its verdict.
    """

    positive: str | None
    negative: str | None
    rows: int
    features: int
    verdict: Any  # a `Separability`, `QuasiSeparation` or `FewestErrors`


def write_certificate(path: str, claims: Sequence[Claim]) -> None:
    document = {"format": FORMAT, "version": VERSION, "problems": list(map(_describe, claims))}
    with replacing(path, text=True) as file:
        file.write(json.dumps(document, indent=1) + "\n")


def _describe_plane(plane: Hyperplane) -> dict[str, Any]:
    coef = {str(j): str(weight) for j, weight in enumerate(plane.coef) if weight}
    return {"coef": coef, "intercept": str(plane.intercept)}


def _describe_witnesses(witnesses: Sequence[Witness]) -> list[dict[str, Any]]:
    return [{"witness": rows, "weights": list(map(str, weights))} for rows, weights in witnesses]


def _describe(claim: Claim) -> dict[str, Any]:
    verdict = claim.verdict
    proof = {
        "positive": claim.positive,
        "negative": claim.negative,
        "rows": claim.rows,
        "features": claim.features,
        "fit_intercept": verdict.fit_intercept,
    }
    if isinstance(verdict, Separability):
        return proof | _describe_separability(verdict)
    if isinstance(verdict, QuasiSeparation):
        proof |= {"question": "quasi", "kind": verdict.kind, "perfect": verdict.rows.tolist()}
    else:
        proof |= {"question": "fewest-errors", "errors": verdict.rows.tolist()}
        proof |= {"lower_bound": verdict.lower_bound, "shares": list(map(str, verdict.shares))}
    if verdict.certificate:
        proof |= _describe_plane(verdict.certificate)
    return proof | {"witnesses": _describe_witnesses(verdict.witnesses)}


def _describe_separability(verdict: Any) -> dict[str, Any]:
    proof = {"separable": verdict.separable, "exact": verdict.exact}
    if verdict.multi_class:
        proof |= {"question": "joint", "classes": verdict.classes.tolist()}
    if verdict.certificate and verdict.multi_class:
        planes = map(Hyperplane, *verdict.certificate)
        return proof | {"planes": list(map(_describe_plane, planes))}
    if verdict.certificate:
        return proof | _describe_plane(verdict.certificate)
    proof["witness"] = verdict.witness.tolist()
    if verdict.multi_class:
        proof["rivals"] = verdict.rivals.tolist()
    proof["weights"] = list(map(str, verdict.weights))
    proof["margin_bound"] = verdict.margin_bound
    return proof


class Certificate:
    """A file of proofs, read but not yet checked against any data."""

    def __init__(self, path: str) -> None:
        self.path = path
        try:
            document = State(json.loads(Path(path).read_bytes()))
            document.choice("format", [FORMAT])
            self.version = document.count("version")
            self.problems = document.children("problems")
            if not 1 <= self.version <= VERSION or not self.problems:
                raise InputError("its version is unknown, or it has no problems")
        except (ValueError, RecursionError) as error:
            raise self._unreadable(error) from None

    def encoding_of(self, encoding: Encoding) -> Encoding:
        """Return the untrained encoding that gives the features which these proofs are about."""
        return encoding_of(self.version, encoding)

    def claims(self, width: int) -> list[Claim]:
        """Return its claims, for data with `width` features.

        A hyperplane of another width gets no weights.
        """
        try:
            return [_restore(problem, width) for problem in self.problems]
        except (ValueError, TypeError, LookupError, ArithmeticError) as error:
            raise self._unreadable(error) from None

    def _unreadable(self, error: Exception) -> InputError:
        return InputError(f"{self.path} is not a certificate that can be read ({error}).")


def _fraction(text: str) -> Fraction:
    if not re.fullmatch(r"-?[0-9]+(/[0-9]+)?", text):
        raise InputError(f"{quoted(text)} is not a fraction")
    return Fraction(text)


def _places(state: State, key: str) -> np.ndarray:
    values = state.get(key, list)
    if not set(map(type, values)) <= {int}:
        state.refuse(key, "a list of whole numbers")
    return np.array(values, int)


def _fractions(state: State, key: str) -> tuple[Fraction, ...]:
    return tuple(map(_fraction, state.get(key, list)))


def _restore_plane(state: State, width: int) -> Hyperplane:
    """Read a hyperplane. With a `width` of 0, its weights are not read."""
    coef = [Fraction(0)] * width
    if width:
        for j, weight in state.get("coef", dict).items():
            if not 0 <= int(j) < width:
                raise InputError(f"it has no feature {quoted(j)}")
            coef[int(j)] = _fraction(weight)
    return Hyperplane(tuple(coef), _fraction(state.get("intercept", str)))


def _restore_witnesses(state: State) -> tuple[Witness, ...]:
    return tuple(
        Witness(tuple(_places(witness, "witness").tolist()), _fractions(witness, "weights"))
        for witness in state.children("witnesses")
    )


def _restore_separability(state: State, width: int, common: dict[str, Any]) -> Separability:
    separable = state.optional("separable", bool)
    is_joint = state.has("question")
    fields = dict(common)
    if is_joint:
        fields |= {"multi_class": "joint", "classes": np.array(state.strings("classes"))}
    if separable and is_joint:
        planes = (_restore_plane(plane, width) for plane in state.children("planes"))
        # One `Hyperplane` holds all the classes' weights, and all their intercepts.
        fields["certificate"] = Hyperplane._make(zip(*planes, strict=True))
    elif separable:
        fields["certificate"] = _restore_plane(state, width)
    else:
        fields |= {"witness": _places(state, "witness"), "weights": _fractions(state, "weights")}
        fields["margin_bound"] = state.number("margin_bound")
        fields["rivals"] = _places(state, "rivals") if is_joint else None
    return Separability(separable, state.get("exact", bool), **fields)


def _restore_quasi(state: State, width: int, common: dict[str, Any]) -> QuasiSeparation:
    witnesses = _restore_witnesses(state)
    plane = _restore_plane(state, width) if state.has("coef") else None
    kind: Any = state.optional("kind", str)
    return QuasiSeparation(kind, _places(state, "perfect"), plane, witnesses=witnesses, **common)


def _restore_fewest(state: State, width: int, common: dict[str, Any]) -> FewestErrors:
    witnesses = _restore_witnesses(state)
    return FewestErrors(
        _places(state, "errors"),
        _restore_plane(state, width),
        state.count("lower_bound"),
        witnesses=witnesses,
        shares=_fractions(state, "shares"),
        **common,
    )


def _restore(state: State, width: int) -> Claim:
    features = state.count("features")
    if features != width:
        width = 0
    common = {  # the fields that every kind of verdict has
        "classes": np.array([False, True]),
        "fit_intercept": state.get("fit_intercept", bool),
        "decimals": True,
    }
    question = state.choice("question", _QUESTIONS) if state.has("question") else None
    verdict: Separability | QuasiSeparation | FewestErrors
    if question == "quasi":
        verdict = _restore_quasi(state, width, common)
    elif question == "fewest-errors":
        verdict = _restore_fewest(state, width, common)
    else:
        verdict = _restore_separability(state, width, common)
    positive = state.optional("positive", str)
    negative = state.optional("negative", str)
    return Claim(positive, negative, state.count("rows"), features, verdict)
