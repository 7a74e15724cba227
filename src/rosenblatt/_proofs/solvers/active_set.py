"""Non-negative least squares on a Gram matrix: Lawson and Hanson's active set, warm-started.

It minimises ½δᵀGδ − gᵀδ over λ + δ ≥ 0, with yᵀ(λ + δ) = 0 unless y is zero. Solving for the
correction δ lets the caller regain, by refinement, the precision that forming G lost.
"""

import math
from typing import NamedTuple

from numpy import ndarray

from ..._core.compiled.compiler import compiled, inline


class Factorisation(NamedTuple):
    """The Cholesky factor L of G among the rows with λ > 0."""

    L: ndarray
    members: ndarray
    size: ndarray  # one integer


@inline
def forward(L: ndarray, size: int, x: ndarray) -> None:
    """x = L⁻¹x, in place, for the first `size` rows of the lower triangle L."""
    for i in range(size):
        row, total = L[i], 0.0
        for j in range(i):
            total += row[j] * x[j]
        x[i] = (x[i] - total) / row[i]


@inline
def solve(factor: Factorisation, source: ndarray, x: ndarray) -> None:
    """x = (L·Lᵀ)⁻¹ source[members]."""
    L, size = factor.L, factor.size[0]
    for i in range(size):
        x[i] = source[factor.members[i]]
    forward(L, size, x)
    for i in range(size - 1, -1, -1):
        row = L[i]
        value = x[i] = x[i] / row[i]
        for j in range(i):
            x[j] -= value * row[j]


@inline
def insert(factor: Factorisation, G: ndarray, new: int) -> None:
    """Make row `new` of G the last member, and extend the factor to it."""
    size = factor.size[0]
    row = factor.L[size]
    for i in range(size):
        row[i] = G[new, factor.members[i]]
    forward(factor.L, size, row)
    pivot = G[new, new]
    for i in range(size):
        pivot -= row[i] * row[i]
    # A pivot lost in rounding gives a long step, which the first λ to reach zero cuts short.
    row[size] = math.sqrt(max(pivot, 1e-16 * G[new, new]))
    factor.members[size] = new
    factor.size[0] = size + 1


@inline
def remove(factor: Factorisation, position: int, cosines: ndarray, sines: ndarray) -> None:
    """Drop members[position]: move the later rows up, and rotate them back to a triangle."""
    L, size = factor.L, factor.size[0] - 1
    for i in range(position, size):
        factor.members[i] = factor.members[i + 1]
        row, old = L[i], L[i + 1]
        for j in range(position):
            row[j] = old[j]
        carry = old[position]
        for j in range(position, i):
            row[j] = cosines[j] * carry + sines[j] * old[j + 1]
            carry = cosines[j] * old[j + 1] - sines[j] * carry
        row[i] = math.hypot(carry, old[i + 1])
        cosines[i], sines[i] = carry / row[i], old[i + 1] / row[i]
    factor.size[0] = size


@compiled
def descend(
    G: ndarray,
    gradient: ndarray,
    y: ndarray,
    lam: ndarray,
    delta: ndarray,
    factor: Factorisation,
    scratch: ndarray,
    tolerance: float,
    most: int,
) -> float:
    """Bring in at most `most` rows, updating `lam` and `delta`. Returns the multiplier of y."""
    g, u, v, members = scratch[0], scratch[1], scratch[2], factor.members
    balanced, multiplier, new = y[0] != 0, 0.0, -1
    for j in range(len(g)):
        g[j] = gradient[j]
    if factor.size[0] == 0:
        insert(factor, G, 0)
    for turn in range(most + 1):
        while True:
            size = factor.size[0]
            # u is the step to the minimum over the members, on which yᵀλ = 0 if `balanced`.
            solve(factor, g, u)
            if balanced:
                solve(factor, y, v)
                excess = reach = 0.0
                for s in range(size):
                    excess += y[members[s]] * (lam[members[s]] + u[s])
                    reach += y[members[s]] * v[s]
                multiplier = excess / reach
                for s in range(size):
                    u[s] = u[s] - multiplier * v[s] if size > 1 else -lam[members[s]]
            # Take that step, but stop where the first λ reaches zero. That member leaves.
            length, blocking = 1.0, -1
            for s in range(size):
                if lam[members[s]] + length * u[s] < 0:
                    length, blocking = lam[members[s]] / -u[s], s
            for s in range(size):
                j = members[s]
                change = -lam[j] if s == blocking else max(length * u[s], -lam[j])
                lam[j] += change
                delta[j] += change
                g[j] += length * (multiplier * y[j] - g[j])
            if blocking < 0:
                break
            useless = members[blocking] == new and length == 0
            remove(factor, blocking, u, v)
            if useless:
                return multiplier

        # Compute g = gradient − Gδ afresh, with an estimate of its rounding error.
        noise = 0.0
        for j in range(len(g)):
            g[j] = gradient[j]
        for i in range(len(g)):
            if delta[i] != 0:
                change, row = delta[i], G[i]
                noise += 1e-15 * abs(change) * row[i]
                for j in range(len(g)):
                    g[j] -= change * row[j]
        # The row outside the members with the steepest descent comes in next.
        for j in range(len(g)):
            u[j] = g[j] - multiplier * y[j]
        for s in range(factor.size[0]):
            u[members[s]] = 0.0
        new = 0
        for j in range(len(g)):
            if u[j] > u[new]:
                new = j
        if not u[new] > tolerance + noise or turn == most or factor.size[0] == len(members):
            break
        insert(factor, G, new)
    return multiplier
