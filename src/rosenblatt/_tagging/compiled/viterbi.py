"""Viterbi decoding, and the training loop of Collins's perceptron.

Weights are (rows, tags). With K tags, row p < K holds the transitions from tag p. The other rows
belong to features, which get one at their first update. Eight tags are summed at a time, so the
arrays here have some room after their last tag.
"""

from typing import NamedTuple

from numpy import float32, ndarray, uint64

from ..._core.compiled.compiler import compiled, inline
from ..._core.compiled.epoch import LOSS, UPDATES
from ..._core.compiled.rows import fetch_bytes, fetch_entry
from ..._core.compiled.vectors import WIDTH, larger, load, plus, repeat, store, times
from .keys import ABSENT


class Sentences(NamedTuple):
    """The features of many sentences, end to end. An entry is one feature of one token."""

    starts: ndarray  # each sentence's first token, and the end
    entries: ndarray  # each token's first entry, and the end
    features: ndarray  # by entry
    values: ndarray  # by entry; empty if all are 1


class Chain(NamedTuple):
    """The weights, the rules of the tag scheme, and room for the longest sentence."""

    w: ndarray
    b: ndarray
    rules: ndarray  # (K + 2, K): 0, or a vast penalty, after each tag, first, and last
    transitions: ndarray  # (K, room): their weights plus their rules
    scores: ndarray  # (tokens, room)
    rows: ndarray  # by entry of a sentence: the features that have weights, and their values
    values: ndarray
    ends: ndarray  # by token of a sentence: where its entries end in those two


@inline
def set_transitions(chain: Chain) -> None:
    """Bring `chain.transitions` up to date with the weights."""
    for p in range(len(chain.b)):
        for k in range(len(chain.b)):
            chain.transitions[p, k] = chain.w[p, k] + chain.rules[p, k]


@inline
def score_tokens(data: Sentences, first: int, size: int, row_of: ndarray, chain: Chain) -> None:
    """Score `size` tokens from `first` on: scores[t, k] = b[k] + Σ value·w[feature, k]."""
    tags, room, count = len(chain.b), chain.scores.shape[1], uint64(0)
    features, values, rows = data.features, chain.values, chain.rows
    # List the entries that have weights. Any other is written too, and then overwritten.
    for t in range(size):
        for entry in range(uint64(data.entries[first + t]), uint64(data.entries[first + t + 1])):
            row = row_of[uint64(max(features[entry], 0))] if features[entry] != ABSENT else ABSENT
            rows[count] = row * tags
            if len(data.values):
                values[count] = data.values[entry]
            count += uint64(row != ABSENT)
        chain.ends[t + 1] = count
    for t in range(size):
        # Start loading the weights of the token after the next.
        for p in range(chain.ends[min(t + 2, size)], chain.ends[min(t + 3, size)]):
            fetch_entry(chain.w, rows[p])
            fetch_entry(chain.w, rows[p] + tags - 1)
        for k in range(0, tags, 3 * WIDTH):  # three sums at once, as each waits for its last term
            a = b = c = repeat(float32(0))
            for p in range(chain.ends[t], chain.ends[t + 1]):
                value, start = repeat(values[p]), rows[p] + k
                a = plus(a, times(value, load(chain.w, start)))
                b = plus(b, times(value, load(chain.w, start + min(WIDTH, tags - k - 1))))
                c = plus(c, times(value, load(chain.w, start + min(2 * WIDTH, tags - k - 1))))
            store(chain.scores, t * room + k, a)
            store(chain.scores, t * room + k + WIDTH, b)
            store(chain.scores, t * room + k + 2 * WIDTH, c)
        for k in range(tags):
            chain.scores[uint64(t), uint64(k)] += float32(chain.b[k])


@inline
def viterbi(chain: Chain, size: int, path: ndarray) -> None:
    """Write the tagging with the highest score in `path`.

    Of equals, it takes the first tag, from the end back. Each token's scores become those of the
    best path to it. Now and then the highest is subtracted from them all, so that a long sentence
    loses no precision.
    """
    scores, transitions, tags = chain.scores, chain.transitions, len(chain.b)
    room = scores.shape[1]
    for k in range(tags):
        scores[0, k] += chain.rules[tags, k]
        scores[size - 1, k] += chain.rules[tags + 1, k]
    for t in range(1, size):
        previous = scores[t - 1]
        if t % 16 == 0:
            top = previous[0]
            for p in range(1, tags):
                top = max(top, previous[p])
            for p in range(tags):
                previous[p] -= top
        for k in range(0, tags, WIDTH):
            best = plus(repeat(previous[0]), load(transitions, k))
            for p in range(1, tags):
                best = larger(
                    plus(repeat(previous[uint64(p)]), load(transitions, p * room + k)), best
                )
            store(scores, t * room + k, plus(load(scores, t * room + k), best))
    # Take the best last tag, and then walk back through the best tag before each.
    path[size - 1] = 0
    for k in range(1, tags):
        if scores[size - 1, k] > scores[size - 1, path[size - 1]]:
            path[size - 1] = k
    for t in range(size - 2, -1, -1):
        token_scores, next_tag = scores[t], uint64(path[t + 1])
        chosen, top = 0, token_scores[0] + transitions[0, next_tag]
        for p in range(1, tags):
            score = token_scores[uint64(p)] + transitions[uint64(p), next_tag]
            chosen, top = p if score > top else chosen, score if score > top else top
        path[t] = chosen


@compiled
def decode(data: Sentences, row_of: ndarray, chain: Chain, out: ndarray) -> None:
    """Write each token's tag in `out`. `row_of` gives each feature's row of the weights."""
    set_transitions(chain)
    for s in range(len(data.starts) - 1):
        first, size = data.starts[s], data.starts[s + 1] - data.starts[s]
        if size:
            score_tokens(data, first, size, row_of, chain)
            viterbi(chain, size, out[first:])


@inline
def move(w: ndarray, sums: ndarray, row: int, tag: int, step: float, n: int) -> None:
    """Add `step` to one weight. As for a table's weights, the mean is w − sums / n."""
    w[row, tag] += float32(step)
    sums[row, tag] += n * step


@compiled
def train(
    data: Sentences,
    truth: ndarray,
    order: ndarray,
    row_of: ndarray,
    chain: Chain,
    w_sums: ndarray,
    b_sums: ndarray,
    margin: float,
    n: int,
    used: int,
    path: ndarray,
    tally: ndarray,
) -> tuple[int, int]:
    """Visit the sentences in `order`, after n others. `used` rows of the weights are taken.

    Returns how many it visited, which is fewer if the weights lack room, and the new `used`.
    """
    w, b = chain.w, chain.b
    set_transitions(chain)
    for done, s in enumerate(order):
        first, size = data.starts[s], data.starts[s + 1] - data.starts[s]
        if used + data.entries[first + size] - data.entries[first] + WIDTH > len(w):
            return done, used
        upcoming = data.entries[data.starts[order[min(done + 1, len(order) - 1)]]]
        fetch_bytes(data.features, upcoming, 512)
        score_tokens(data, first, size, row_of, chain)
        for t in range(size):
            # The true tag must win by the margin.
            chain.scores[t, truth[first + t]] -= float32(margin)
        viterbi(chain, size, path)
        wrong, seen = 0, n + done
        for t in range(size):
            true, predicted = truth[first + t], path[t]
            if t and (true != predicted or truth[first + t - 1] != path[t - 1]):
                move(w, w_sums, truth[first + t - 1], true, 1.0, seen)
                move(w, w_sums, path[t - 1], predicted, -1.0, seen)
            if true == predicted:
                continue
            wrong += 1
            for tag, sign in ((true, 1.0), (predicted, -1.0)):
                b[tag] += sign
                b_sums[tag] += seen * sign
            for entry in range(data.entries[first + t], data.entries[first + t + 1]):
                feature = data.features[entry]
                if row_of[feature] == ABSENT:
                    row_of[feature] = used
                    used += 1
                value = float(data.values[entry]) if len(data.values) else 1.0
                move(w, w_sums, row_of[feature], true, value, seen)
                move(w, w_sums, row_of[feature], predicted, -value, seen)
        if wrong:
            tally[LOSS] += wrong
            tally[UPDATES] += 1
            set_transitions(chain)
    return len(order), used
