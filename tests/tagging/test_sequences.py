"""`SequencePerceptron`, against brute force, a naive trainer and seqeval."""

import itertools
import pickle
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities, precision_recall_fscore_support
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import rosenblatt as rb
from rosenblatt import InputError, SequencePerceptron
from rosenblatt._tagging import schemes, training

WORDS = [["Ada", "met", "Bo", "Li"], [], ["Bo", "ran"], ["they", "met", "Ada"]]
NAMES = [["B-p", "O", "B-p", "I-p"], [], ["B-p", "O"], ["O", "O", "B-p"]]


def parts_of(tokens, tags):
    """What a tagging's score sums: (feature, tag), with None for the bias, and (tag, tag)."""
    found = Counter(itertools.pairwise(tags))
    for token, tag in zip(tokens, tags, strict=True):
        found.update({(name, tag): value for name, value in (token | {None: 1}).items()})
    return found


def score_of(w, tokens, tags):
    return sum(w[part] * value for part, value in parts_of(tokens, tags).items())


def best_of(w, tokens, classes, truth=(), margin=0):
    """Of equals, the one with the first tags, from the end back."""
    taggings = [own[::-1] for own in itertools.product(classes, repeat=len(tokens))]
    hits = [sum(a == b for a, b in zip(own, truth, strict=False)) for own in taggings]
    scores = [score_of(w, tokens, own) - margin * n for own, n in zip(taggings, hits, strict=True)]
    return taggings[np.argmax(scores)]


def naive_mean(X, y, margin, epochs):
    w, total, seen, classes = Counter(), Counter(), 0, sorted({t for tags in y for t in tags})
    for tokens, tags in list(zip(X, y, strict=True)) * epochs:
        found = best_of(w, tokens, classes, tags, margin)
        w.update(parts_of(tokens, tags))
        w.subtract(parts_of(tokens, found))
        total.update(w)
        seen += 1
    return Counter({part: value / seen for part, value in total.items()}), classes


def weights_of(tagger):
    model, tags = tagger._model, tagger.classes_.tolist()
    w, b = model.weights.output(slice(model.used))
    names = [*tags, *model.lexicon.names(model.features.keys.tolist())]
    found = {(name, tag): w[k, j] for j, name in enumerate(names) for k, tag in enumerate(tags)}
    return Counter(found | {(None, tag): b[k] for k, tag in enumerate(tags)})


TOKEN = st.dictionaries(st.sampled_from("abcd"), st.sampled_from([1, 2, -1, 0.5]), max_size=3)


@given(
    st.lists(
        st.lists(st.tuples(TOKEN, st.integers(0, 2)), min_size=1, max_size=4),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from([0, 1, 2.5]),
)
def test_training_equals_a_naive_one_and_decoding_equals_brute_force(corpus, margin):
    X, y = ([[pair[k] for pair in own] for own in corpus] for k in (0, 1))
    tagger = SequencePerceptron(max_iter=3, margin=margin, shuffle=False).fit(X, y)
    (mean, classes), found = naive_mean(X, y, margin, 3), weights_of(tagger)
    assert all(found[part] == pytest.approx(mean[part], abs=1e-5) for part in {*found, *mean})
    for tokens, tags in zip(X, tagger.predict(X), strict=True):
        best = score_of(mean, tokens, best_of(mean, tokens, classes))
        assert score_of(mean, tokens, tags) == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("tags", [7, 8, 9, 24, 25, 50])
def test_decoding_is_exact_at_every_width_and_length(tags, monkeypatch):
    monkeypatch.setattr(training, "_FIRST_ROOM", 1)  # so that the weights must grow
    generator = np.random.default_rng(tags)
    X = [
        [{f"f{j}": 1 for j in generator.integers(300, size=3)} for _ in range(n)]
        for n in (900, 9, 40)
    ]
    tagger = SequencePerceptron(max_iter=2).fit(
        X, [generator.integers(tags, size=len(x)) for x in X]
    )
    w, classes = weights_of(tagger), tagger.classes_.tolist()
    steps = np.array([[w[a, b] for b in classes] for a in classes], float)
    own = np.array([[score_of(w, [token], [tag]) for tag in classes] for token in X[0]], float)
    best = own[0]
    for scores in own[1:]:
        best = (best[:, None] + steps).max(axis=0) + scores
    assert score_of(w, X[0], tagger.predict(X)[0]) == pytest.approx(best.max(), rel=1e-6)


TAGS = st.sampled_from(["O", *(f"{role}-{kind}" for role in "BIES" for kind in ("a", "b-c"))])


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.lists(st.tuples(TAGS, TAGS), min_size=1), min_size=1))
def test_f1_equals_seqevals(corpus):
    true, predicted = ([[pair[k] for pair in own] for own in corpus] for k in (0, 1))
    counts = schemes.SpanCounts()
    for pair in zip(true, predicted, strict=True):
        counts.add(*pair)
    expected = precision_recall_fscore_support(true, predicted, average="micro")[:3]
    assert list(counts.metrics().values()) == pytest.approx(expected)
    assert counts.true.total() == len(get_entities(true))


@pytest.mark.parametrize(
    "scheme, pieces, grammar",
    [
        ("iob2", ["O", "B-a", "B-a I-a", "B-b I-b"], r"(O |B-(.) (I-\2 )*)*"),
        ("iob1", ["O", "O I-a", "O I-a B-a", "O I-b"], r"(O |I-(.) (B-\2 |I-\2 )*)*"),
        ("bmes", ["S", "B E", "B M E"], r"(S |B (M )*E )*"),
        ("bmes", ["O", "U-a", "B-a L-a", "B-b I-b L-b"], r"(O |U-. |B-(.) (I-\2 )*L-\2 )*"),
    ],
)
def test_no_impossible_sequence_comes_out(scheme, pieces, grammar):
    generator = np.random.default_rng(0)
    y = [" ".join(generator.choice(pieces, 5)).split() for _ in range(100)]
    tagger = SequencePerceptron().fit([[[tag] for tag in tags] for tags in y], y)
    assert tagger.scheme_ == scheme
    words = tagger.classes_.tolist()  # each says its tag, in any order and very loudly
    X = [[{word: 1000} for word in generator.choice(words, n % 6)] for n in range(300)]
    assert all(re.fullmatch(grammar, " ".join([*tags, ""])) for tags in tagger.predict(X))


def test_a_stray_inside_tag_opens_a_span():
    tagger = SequencePerceptron().fit([*WORDS, ["in", "Rome"]], [*NAMES, ["O", "I-c"]])
    assert tagger.predict([["in", "Rome"], *WORDS]) == [["O", "B-c"], *NAMES]


def test_own_features_are_named_as_in_crfsuite():
    token = {
        "w": "a",
        "up": True,
        "low": False,
        "n": 2,
        "near": {"w": "b"},
        "in": ["x"],
        "no": None,
    }
    tagger = SequencePerceptron().fit([[token, ["z", "z"]]], [["a", "b"]])
    assert set(tagger._model.lexicon.numbers) == {"w:a", "up", "n", "near:w:b", "in:x", "z"}


def test_it_goes_on_with_new_words_and_tags_whether_saved_or_not(tmp_path):
    tagger = SequencePerceptron(max_iter=200).fit(WORDS, NAMES)
    rb.save(tagger, tmp_path / "m")
    copies = [tagger, rb.load(tmp_path / "m"), pickle.loads(pickle.dumps(tagger))]
    for own in copies:
        for _ in range(4):
            own.partial_fit([["in", "Rome"], *WORDS], [["O", "B-c"], *NAMES])
            own.partial_fit([["zed", "ran"]], [["B-p", "O"]])
        assert own.predict([["in", "Rome"], ["zed", "ran"]]) == [["O", "B-c"], ["B-p", "O"]]
        assert weights_of(own) == weights_of(tagger)


def test_fit_equals_the_same_passes_of_partial_fit():
    parts = SequencePerceptron()
    for _ in range(3):
        parts.partial_fit(WORDS, NAMES)
    assert weights_of(parts) == weights_of(SequencePerceptron(max_iter=3).fit(WORDS, NAMES))


def test_a_sentence_is_tagged_alike_alone_and_among_many():
    generator = np.random.default_rng(0)
    X = [[f"w{j}é" for j in generator.integers(2000, size=4)] for _ in range(600)]
    tagger = SequencePerceptron().fit(X[:400], [[word[-2] for word in own] for own in X[:400]])
    alone = [tagger.predict([[w.replace("é", "e\u0301") for w in own]])[0] for own in X[380:420]]
    assert alone == tagger.predict(X)[380:420]


def test_it_works_in_a_grid_search():
    search = GridSearchCV(clone(SequencePerceptron()), {"margin": [0, "auto"]}, cv=2)
    assert search.fit(WORDS * 2, NAMES * 2).best_score_ == 1


SEGMENTED = ["我 喜欢 北京", "他 在 天安门 等 我"]


@given(st.text(st.sampled_from("我喜欢北京门 \n\u3000a1é\u0301😀")))
def test_words_join_to_their_text(text):
    words = SequencePerceptron(max_iter=2).fit(SEGMENTED).segment(text)
    assert "".join(words) == "".join(text.split()) and all(words)


@pytest.mark.parametrize(
    "X, y, message",
    [
        ([["a", "b"]], [["O"]], r"X\[0\] has 2 tokens, but y\[0\] has 1 tag"),
        ([["a"]], [], "1 sentence, and y 0"),
        ([["new", 3]], [["O", "O"]], r"X\[0\]\[1\] is of type int"),
        (["ab"], [["O", "O"]], "is one string"),
        ([["a"]], [[None]], "all strings or all integers"),
        ([["a"]], [3], r"y\[0\] must be a list"),
        ([["a"] * 2001], [list(map(str, range(2001)))], "the limit is 2,000"),
        ([[]], [[]], "no token"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(X, y, message):
    tagger = SequencePerceptron().fit(WORDS, NAMES)
    before = pickle.dumps(tagger)
    with pytest.raises(InputError, match=message):
        tagger.partial_fit(X, y)
    assert pickle.dumps(tagger) == before


def test_a_feature_that_is_not_finite_is_refused():
    with pytest.raises(InputError, match=r"X\[0\]\[1\]: 'n' is not a number"):
        SequencePerceptron().fit([[{"n": 1}, {"n": np.nan}]], ["ab"])
