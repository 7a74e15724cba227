"""Encoders work on whole columns. Each is held to a slow, obvious version."""

import csv
import unicodedata
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reading import run, run_json
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.preprocessing import normalize

import rosenblatt as rb
from rosenblatt._base.options import FeatureOptions
from rosenblatt._core.models.matrices import stack_as_they_come
from rosenblatt._deploy.exports import unicode_tables
from rosenblatt._io.columns import arrow, columnar
from rosenblatt._io.columns.cells import Cells, Texts
from rosenblatt._io.files import text_file
from rosenblatt._runtime.operations.hashed_text import BUCKETS, HashedText
from rosenblatt._runtime.schema import Schema
from rosenblatt._runtime.tokens import LATEST, TOKENIZERS
from rosenblatt._runtime.vocabulary import Vocabulary
from rosenblatt._tables.features.encoders import scanning, text
from rosenblatt._tables.features.encoders.folding import folder_for, may_compose
from rosenblatt._tables.features.encoders.scanning import TermCounter, TermIndex
from rosenblatt._tables.features.encoders.vocabulary import WordIndex
from rosenblatt._tables.features.encoding import encoder_for
from rosenblatt._tables.features.scanner.folding import LONGEST_FORM
from rosenblatt._tables.features.scanner.scanner import Wanted

LETTERS = (
    "abA ß \t\n.,!'_1é\u0301\xa0\x1c\0你好กि\U00020000😀ﬁ①İ\u3000ກ້ា္كَـ\u200c\u200b\ufe0f🇪🇸\U000e0067"
)
tokens = TOKENIZERS[LATEST].terms
texts = st.lists(st.text(LETTERS, max_size=20) | st.text(max_size=8), max_size=12)
_PIECES = [*LETTERS, "eightone", "ﷺ", "ᄒ", "ᅡ", "ᆫ", "ｶ", "ﾞ", "\u0323", "´", "да ", "x" * 60]
long_texts = texts | st.lists(
    st.lists(st.sampled_from(_PIECES), max_size=25).map("".join), max_size=6
)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("version", TOKENIZERS)
@pytest.mark.parametrize("wanted", [(False, 1, 1), (False, 1, 3), (True, 1, 3), (True, 4, 10)])
@given(long_texts, long_texts)
def test_the_scanner_finds_the_terms_of_the_definition(version, wanted, cells, others):
    tokenizer, wanted = TOKENIZERS[version], Wanted(*wanted)

    def defined(cell):
        if wanted.characters:
            return Counter(tokenizer.character_runs(cell, *wanted[1:]))
        return Counter(tokenizer.terms(cell, wanted.longest))

    def folded(cells):
        return folder_for(tokenizer).folded(arrow.from_strings(["skipped", *cells])[1:])

    def listed(bags, words):
        pairs = [(words[code], n) for code, n in zip(bags.codes, bags.counts, strict=True)]
        return [pairs[start:stop] for start, stop in pairwise(bags.starts)]

    counter, cells = TermCounter(wanted, 2**18), ["a", *cells]
    bags = counter.add(folded(cells), 0)
    assert listed(bags, counter.terms().to_pylist()) == [
        [(term * (len(term.encode()) <= 100), n) for term, n in defined(cell).items()]
        for cell in cells
    ]
    vocabulary = ["?", *sorted({term for cell in cells for term in defined(cell)} - {"?"})[::2]]
    (bags,) = TermIndex(Vocabulary(vocabulary), wanted).find(folded(cells + others))
    expected = list(map(defined, cells + others))
    assert bags.sizes.tolist() == list(map(len, expected))
    assert listed(bags, vocabulary) == [
        [x for x in bag.items() if x[0] in vocabulary] for bag in expected
    ]


@pytest.mark.parametrize("wanted", [(False, 1, 1), (False, 1, 3), (True, 1, 6)])
@pytest.mark.parametrize(
    "piece", ["!", "a ", "\U00020000", "你\u0301好\u0301\u0301", "😀 ", "abcdefghi"]
)
def test_the_densest_texts_stay_within_the_scanners_room(monkeypatch, wanted, piece):
    rooms, room_for = [], scanning._room_for

    def watched(most):
        rooms.append((most, room_for(2 * most)))
        rooms[-1][1].keys[:] = 0
        return rooms[-1][1]

    monkeypatch.setattr(scanning, "_room_for", watched)
    folded = folder_for(TOKENIZERS[LATEST]).folded(arrow.from_strings([piece * 200]))
    assert len(TermCounter(Wanted(*wanted), 2**18).add(folded, 0).sizes) == 1
    ((most, room),) = rooms
    assert 0 < np.count_nonzero(room.keys) <= most


def test_a_full_counter_keeps_the_counts_of_its_commonest_terms(monkeypatch):
    monkeypatch.setattr(scanning, "LAST_SLOTS", 2**9)
    cells = [f"internationalisation is {i % 3} rare{i}" for i in range(2000)]
    folded = folder_for(TOKENIZERS[LATEST]).folded(arrow.from_strings(cells))
    counter, first, moves = TermCounter(Wanted(False, 1, 2), 64), 0, 0
    while (first := first + len(counter.add(folded, first).sizes)) < len(cells):
        counter.make_room(folded, most_kept=20)
        moves += 1
    words, rows = counter.counted(9)
    expected = Counter(term for cell in cells for term in tokens(cell, 2)).most_common(9)
    assert moves > 10
    assert dict(zip(words.to_pylist(), rows.tolist(), strict=True)) == dict(expected)


def test_a_text_with_too_many_terms_is_refused(monkeypatch):
    monkeypatch.setattr(scanning.nodes, "NODE_BITS", 10)
    monkeypatch.setattr(scanning.scanner, "scan", None)  # it must not be compiled with that number
    folded = folder_for(TOKENIZERS[LATEST]).folded(arrow.from_strings(["a " * 10**6]))
    with pytest.raises(ValueError, match="A text of 2 MB is too long"):
        TermCounter(Wanted(False, 1, 1)).add(folded, 0)


@pytest.mark.parametrize("version", TOKENIZERS)
def test_a_normalised_character_folds_to_few_bytes(version):
    stable = (x for x in unicode_tables.characters() if unicodedata.is_normalized("NFKC", x))
    forms = (TOKENIZERS[version].folded(x).encode(errors="ignore") for x in stable)
    assert max(map(len, forms)) <= LONGEST_FORM


@given(st.lists(st.text("a \t\x1c\xa0\u3000é", max_size=3), max_size=4))
def test_trimming_equals_strip(cells):
    strings = arrow.from_strings([" skipped", *cells])[1:]
    assert arrow.trimmed(strings).to_pylist() == [cell.strip() for cell in cells]


def test_every_character_that_can_compose_is_known_to():
    assert all(may_compose(chr(second)) for _, second, _ in unicode_tables.compositions())
    assert all(map(may_compose, filter(unicodedata.combining, unicode_tables.characters())))


@pytest.mark.parametrize("tfidf", [False, True])
def test_python_and_the_scanner_give_the_same_bits(monkeypatch, tfidf):
    monkeypatch.setattr(scanning, "MOST_FOUND", 500)
    generator, words = np.random.default_rng(0), [*LETTERS, "ﷺ" * 9, "internationally", "z" * 101]
    cells = ["".join(generator.choice([*words, *" " * 9], size)) for size in [*range(150), 3000]]
    answers = []
    for patience in (10**9, -1):
        for name in ("PATIENCE", "TRAINING_PATIENCE", "FEW_TERMS"):
            monkeypatch.setattr(text, name, patience)
        monkeypatch.setattr(text, "terms_in_python", 0)
        model = rb.TableModel(text="t", word_ngrams=2, char_ngrams=(2, 4), tfidf=tfidf)
        model.fit({"t": cells[::2]}, np.arange(76) % 3)
        scores = model.decision_function(cells).tolist()
        model.partial_fit({"t": cells[1::2]}, np.arange(75) % 3)
        answers.append(
            (scores, model.decision_function(cells).tolist(), [*model.get_feature_names_out()])
        )
    assert answers[0] == answers[1]


@given(texts)
def test_hashed_text_is_what_format_1_computed(cells):
    cells = ["x", *cells]
    encoder = encoder_for(
        HashedText(Schema(["t", "y"], True, "y", {"t": "text"}), FeatureOptions())
    )
    rows = Cells(np.arange(len(cells)), texts={"t": Texts(arrow.from_strings(cells))})
    hasher = HashingVectorizer(
        analyzer=TOKENIZERS[1].terms, n_features=BUCKETS, binary=True, alternate_sign=False
    )
    assert not (encoder.transform(encoder.prepare(rows), None) != hasher.transform(cells)).nnz


@given(texts, st.sampled_from([1, 5, 2**19]))
def test_text_features_are_unit_bags_of_words(monkeypatch, cells, block):
    monkeypatch.setattr(columnar, "BLOCK_CELLS", block)
    cells = ["a b", "c", *(f"x {cell}" for cell in cells)]
    model = rb.TableModel(text="t", tfidf=False).fit({"t": cells}, np.arange(len(cells)) % 2)
    counter = CountVectorizer(analyzer=tokens, binary=True).fit(cells)
    assert list(model.get_feature_names_out()) == [f"t: {w}" for w in sorted(counter.vocabulary_)]
    expected = normalize(counter.transform(cells)).toarray()
    assert_allclose(model.transform({"t": cells}).toarray(), expected)
    assert_allclose(model.transform({"t": "c unheard_of"}).data, [0.5**0.5])


def test_an_endless_vocabulary_keeps_its_commonest_words(monkeypatch, capsys):
    monkeypatch.setattr(text, "MAX_WORDS", 100)
    monkeypatch.setattr(text_file, "PIECE", 2**10)
    sizes, bound = [], text.TextEncoder._add
    monkeypatch.setattr(
        text.TextEncoder,
        "_add",
        lambda self, *more: (bound(self, *more), sizes.append(self.seen[0].at_least)),
    )
    with open("a.csv", "w") as file:
        csv.writer(file).writerows(
            [["t", "y"]]
            + [
                [
                    f"u{i} v{i} {'free' if i % 2 else 'lunch'} {'late' * (i > 2000)} {'z' * 101}",
                    i % 2,
                ]
                for i in range(3000)
            ]
        )
    assert run_json("train a.csv --stream -o m")["features"] == 100
    assert max(sizes) <= 200
    assert "keeps its 100 commonest words" in capsys.readouterr().err
    names = set(rb.load("m").get_feature_names_out())
    assert {"t: free", "t: lunch", "t: late"} <= names
    assert f"t: {'z' * 101}" not in names
    top = run_json("inspect m --top 2")["strongest"]
    assert {item["feature"] for item in top} == {"t: free", "t: lunch"}


@pytest.mark.parametrize("categories", [3, 300])
def test_numbers_and_categories_equal_the_obvious_encoding(monkeypatch, categories):
    monkeypatch.setattr(columnar, "BLOCK_CELLS", 500)
    generator = np.random.default_rng(0)
    x, c = generator.normal(5, 2, 900), generator.integers(categories, size=900)
    x[::7] = np.nan
    table = {"c": [f"k{i:03}" for i in c], "x": x}
    X = rb.TableModel().fit(table, c % 2).transform(table)
    assert sparse.issparse(X) == (categories > 128)
    standard = np.nan_to_num((x - np.nanmean(x)) / np.nanstd(x))
    expected = np.column_stack([standard, c[:, None] == np.unique(c)])
    assert_allclose(sparse.csr_array(X).toarray(), expected, atol=1e-12)


@pytest.mark.parametrize("text_column", [True, False])
def test_wide_categories_and_text_stream_as_they_train_in_memory(monkeypatch, text_column):
    monkeypatch.setattr(text_file, "PIECE", 2**11)
    rows = (f"{i % 7},k{i % 200},w{i % 5} and w{i % 11},{i % 3}\n" for i in range(900))
    Path("a.csv").write_text("x,c,t,y\n" + "".join(rows))
    command = f"train a.csv --no-shuffle --holdout 0.1 --{'text' if text_column else 'ignore'} t"
    assert run(f"{command} -o a") == run(f"{command} --stream -o b")
    assert_allclose(*(rb.load(name).estimator_.coef_ for name in "ab"), atol=1e-9)


@given(st.lists(st.tuples(st.integers(1, 9), st.sampled_from([0, 0.05, 1])), min_size=1))
def test_stacking_blocks_as_they_come(shapes):
    blocks = [sparse.csr_array(sparse.random(n, 20, share, random_state=0)) for n, share in shapes]
    X = stack_as_they_come(iter(blocks), sum(n for n, _ in shapes))
    assert_array_equal(X.toarray(), sparse.vstack(blocks).toarray())


@given(texts, texts, st.sampled_from(["", "x" * 5, "x" * 300]))
def test_a_vocabulary_finds_what_a_dict_finds(known, others, prefix):
    known, others = ([prefix + word for word in words] for words in (known, others))
    vocabulary, words = Vocabulary(list(dict.fromkeys(known))), [*others, *known[::-1]]
    expected = [vocabulary.words.index(word) if word in known else -1 for word in words]
    assert (
        WordIndex(vocabulary).find(arrow.from_strings(["skipped", *words])[1:]).tolist() == expected
    )
