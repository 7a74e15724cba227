"""A lower bound on the errors of any hyperplane, from witnesses that share their rows out."""

import math
import time
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.optimize import LinearConstraint, linprog, milp

from ..._core.models.matrices import Csr, csr
from ..inputs.points import Points
from ..results import Witness
from . import exact

PRICED = 60  # tries at a new witness, in a round
MOST_VALUES = 60_000  # in the rows that one of them is sought among
PATIENCE = 6  # rounds that find none, before it gives up


def time_limit_option(deadline: float) -> Any:
    """The options that make HiGHS stop at the deadline."""
    return {"time_limit": min(max(deadline - time.monotonic(), 1e-3), 1e9)}


class Packing:
    """The witnesses found so far, and the best bound that they have proven.

    Removing x[i] of each row i must take at least one row out of every witness. The least Σ x is
    a linear program, whose dual gives each witness a share. New witnesses are sought among the
    rows of which little is removed. Z holds the signed rows, as floats.
    """

    def __init__(self, points: Points, Z: np.ndarray, deadline: float) -> None:
        self.points, self.Z, self.deadline = points, Z, deadline
        self.generator = np.random.default_rng(0)
        self.removed = np.zeros(len(Z))  # x
        # Keyed by their rows. Each is only float weights until it has been checked exactly.
        self.witnesses: dict[tuple[int, ...], np.ndarray | Witness] = {}
        self.bound = 0
        self.stale = 0  # rounds since the last new witness
        self.proof: tuple[tuple[Witness, ...], tuple[Fraction, ...]] = (), ()

    def add(self, witness: Witness) -> None:
        self.witnesses[witness.rows] = witness
        if not self.bound:
            self.bound = 1
            self.proof = (witness,), (Fraction(1),)

    def round(self) -> bool:
        """Seek new witnesses, and share the rows out again. Returns whether more may help."""
        count_before = len(self.witnesses)
        costs = self.removed.copy()
        began = time.monotonic()
        stop = began + (self.deadline - began) / 3  # the witnesses must also be checked
        for turn in range(PRICED):
            noise = self.generator.random(len(costs))
            rows, lam = self._cheapest(costs * (1 + self.stale * noise) + 1e-3 * noise, stop)
            if not len(rows) or time.monotonic() > stop:
                break
            if self.removed[rows].sum() < 1 - 1e-6:
                self.witnesses.setdefault(tuple(rows.tolist()), lam)
            elif turn > 2 * (len(self.witnesses) - count_before) + min(10, len(costs)):
                break  # too few of the tries have found anything
            costs[rows] += self.generator.random(len(rows)) * 2 / len(rows)  # to find another
        self.stale = 0 if len(self.witnesses) > count_before else self.stale + 1
        if not self.stale or not self.removed.any():
            self._share()
        return self.stale < PATIENCE

    def _cheapest(self, costs: np.ndarray, stop: float) -> tuple[np.ndarray, np.ndarray]:
        """The rows and float weights of the witness that costs least. Empty if none is found."""
        most = max(MOST_VALUES // self.Z.shape[1], 4 * self.Z.shape[1])
        rows = np.arange(len(costs))
        if len(rows) > most:  # those that earlier witnesses hold, and then the cheapest
            held = self.generator.permutation(np.flatnonzero(self.removed))[: most // 2]
            rows = np.union1d(held, np.argsort(costs)[: most - len(held)])
        if len(rows) * self.Z.shape[1] > 1e6 * (stop - time.monotonic()):
            return rows[:0], costs[:0]  # there is no time even to start HiGHS
        A = np.vstack([self.Z[rows].T, np.ones(len(rows))])
        options = time_limit_option(stop) | {"presolve": False}
        solution = linprog(costs[rows], A_eq=A, b_eq=np.eye(len(A))[-1], options=options)
        lam = np.zeros(len(rows)) if solution.x is None else solution.x
        return rows[lam > 1e-12], lam[lam > 1e-12]

    def _incidence(self) -> Csr:
        """A matrix with a 1 where a witness (its row) holds a row of the data (its column)."""
        starts = np.cumsum([0, *map(len, self.witnesses)])
        entries = np.ones(starts[-1]), np.concatenate(list(self.witnesses)), starts
        return csr(entries, shape=(len(self.witnesses), len(self.Z)))

    def _share(self) -> None:
        """Solve for the least removal, and try to prove the bound if that would raise it."""
        if not self.witnesses:
            return
        A: Any = self._incidence()  # SciPy's stubs do not know that `linprog` takes it sparse
        options = time_limit_option(self.deadline)
        solution: Any = linprog(np.ones(A.shape[1]), -A, -np.ones(A.shape[0]), options=options)
        if solution.status:
            return
        self.removed = np.maximum(solution.x, 0)
        if solution.fun > self.bound + 1e-4:
            shares = zip(self.witnesses, -solution.ineqlin.marginals, strict=True)
            self._prove({rows: share for rows, share in shares if share > 1e-7})
        elif A.shape[0] > 4 * A.shape[1] + 2000:  # forget those that are far from binding
            slacks = zip(self.witnesses.items(), solution.ineqlin.residual, strict=True)
            self.witnesses = {rows: witness for (rows, witness), slack in slacks if slack < 0.2}

    def _prove(self, shares: dict[tuple[int, ...], float]) -> None:
        """Make these witnesses and their shares exact, and keep them if they raise the bound."""
        whole_shares: dict[Witness, int] = {}
        loads = np.zeros(len(self.Z), np.int64)  # by row: the shares of the witnesses that hold it
        for rows, share in shares.items():
            witness = self.witnesses[rows]
            if not isinstance(witness, Witness):
                if time.monotonic() > self.deadline:
                    continue
                lam = exact.witness(self.points, np.array(rows), witness, self.deadline)
                if not lam:
                    del self.witnesses[rows]
                    continue
                self.witnesses[rows] = witness = Witness(tuple(lam), tuple(lam.values()))
            units = round(share * 720_720)  # which 1 to 16 all divide
            whole_shares[witness] = whole_shares.get(witness, 0) + units
            loads[list(witness.rows)] += units
        heaviest_load = int(loads.max()) or 1
        exact_shares = tuple(Fraction(units, heaviest_load) for units in whole_shares.values())
        bound = math.ceil(sum(exact_shares))
        if bound > self.bound:
            self.bound = bound
            self.proof = tuple(whole_shares), exact_shares

    def hitting_set(self, deadline: float) -> np.ndarray | None:
        """The fewest whole rows that take one out of every witness so far."""
        ones: Any = np.ones(len(self.Z))
        covered = LinearConstraint(self._incidence(), 1)
        options = time_limit_option(deadline)
        solution = milp(ones, integrality=ones, constraints=covered, options=options)
        return None if solution.status else solution.x > 0.5
