"""Each export answers as the predictor does. test_conformance.py tries them on awkward cells."""

import csv
import random
import runpy
import subprocess
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browsing import opened
from exporting import (
    STRICT,
    Targets,
    compiled,
    in_c,
    in_node,
    in_python,
    in_sql,
    output_of,
    program,
)
from numpy.testing import assert_allclose
from reading import run, run_json
from scipy import sparse
from sklearn.datasets import load_iris

import rosenblatt as rb
from rosenblatt import InputError, SequencePerceptron, TableModel
from rosenblatt._deploy.exports.targets import TARGETS
from rosenblatt._runtime.operations import OPERATIONS

SCRIPTS = ("python", "node")
WITH_TEXT = (*SCRIPTS, "c")
HOSTILE = [
    *('a"b', "it's", "*/ x /*", "</script><script>alert(1)</script>", "back\\slash\\", "??/"),
    *("__proto__", "constructor", "select", "int", "%s {0} ${x} `y`", "'; DROP TABLE data; --"),
    *('"""', "\\u0041 \\N{DASH}", "a\u2028b", "rb_number", "_rb_cells0", "prediction", "é红😀"),
]
SENTENCES = [
    "The Quick ﬁsh_es cost $1.50, don't they?",
    "Größe STRASSE İstanbul ıslak Việt Nam e\u0323\u0302 q\u0307\u0323",
    "Быстрая лиса ПРЫГАЕТ ёж й",
    "ΟΔΟΣ οδός ᾳ ΐ ς",
    "这个东西非常好用，ＡＢＣ１２３ 𠮷 豈",
    "ｶﾞｷﾞ がぎ カタカナ ㍿ ①",
    "한국어 ㅋㅠ ㄱㅏㄳ 각 \u1100\u1161\u11a8",
    "جَمِيلٌ مــرحبا می\u200cخواهم ﷲ שָׁלוֹם",
    "हिन्दी क़ क्\u200dष தமிழ் கொ",
    "ภาษาไทย น้ำ ເຂົ້າ ខ្មែរ မြန်မာ",
    "😀 👩\u200d👩\u200d👧 🇪🇸🇸🇪🇫 ❤️ 👍🏽 🫨 ™ \xa0\u3000\u200b\x1f¨",
]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_agrees(targets, name, model, records, tolerance=1e-9):
    answers = targets.run(name, targets.export(name, model, Path.cwd()), records)
    rb.save(model, "agreed")
    predictor = rb.load_predictor("agreed")
    expected = predictor.decision_function(records)
    assert_allclose(np.reshape(answers["scores"], expected.shape), expected, tolerance, tolerance)
    labels = predictor.predict(records).tolist()
    assert answers["predict"] == (list(map(str, labels)) if name == "c" else labels)
    if predictor.probabilities and name != "c":
        assert_allclose(answers["probabilities"], predictor.predict_proba(records), atol=tolerance)


def generated_texts(count, seed):
    """Pieces of the sentences, cut anywhere and joined anyhow, composed or not."""
    generator = random.Random(seed)

    def piece():
        sentence = generator.choice(SENTENCES)
        start = generator.randrange(len(sentence))
        text = sentence[start : start + generator.randint(1, 12)]
        return generator.choice([text, text, text.upper(), unicodedata.normalize("NFD", text)])

    return ["".join(piece() for _ in range(generator.randint(0, 7))) for _ in range(count)]


def text_model(**options):
    texts = generated_texts(300, 0)
    return TableModel(text="t", **options).fit({"t": texts}, [len(text) % 3 for text in texts])


def records_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", WITH_TEXT)
@pytest.mark.parametrize("tfidf", [False, True])
def test_text_in_every_script(targets, name, tfidf):
    model = text_model(word_ngrams=3, char_ngrams=(1, 4), tfidf=tfidf)
    assert_agrees(targets, name, model, [{"t": text} for text in generated_texts(1500, 1)])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["node", "c"])
def test_every_character_is_folded_and_cut_as_in_training(targets, name):
    kinds = ((chr(code), unicodedata.category(chr(code))) for code in range(14, 0xE0200))
    plain = ("Cn", "Co", "Cs", "Lo")
    chosen = [x for x, kind in kinds if kind not in plain or unicodedata.decomposition(x)]
    texts = [
        "a".join(chosen[at : at + 9]) + "".join(chosen[at : at + 9])
        for at in range(0, len(chosen), 9)
    ]
    model = TableModel(text="t", char_ngrams=(2, 2))
    model.fit({"t": texts}, np.arange(len(texts)) % 2)
    records = [{"t": form} for x in texts for form in (x, unicodedata.normalize("NFD", x))]
    assert_agrees(targets, name, model, records)


@pytest.mark.parametrize("name", WITH_TEXT)
def test_a_model_of_format_2_keeps_its_tokeniser(targets, name):
    model = text_model()
    words = model._saved.encoding.operations[0]
    words.tokenizer = 1
    assert_agrees(targets, name, model, [{"t": text} for text in generated_texts(300, 2)])


@pytest.mark.parametrize("name", Targets.NAMES)
def test_names_and_values_stay_text(targets, name):
    values = [*HOSTILE, *(["two\nlines", "end\rx\\\ny"] if name != "c" else [])]
    count = len(values)
    records = [
        {column: values[(row + 3 * j) % count] for j, column in enumerate(values)}
        for row in range(count)
    ]
    text = {"text": values[:4]} if name in WITH_TEXT else {}
    model = TableModel(categorical=values[4 if text else 0 :], **text).fit(records, values)
    assert_agrees(targets, name, model, records)
    source = targets.export(name, model, Path.cwd()).read_text("utf-8")
    assert name in Targets.DIALECTS or "</script" not in source


def test_a_line_break_in_a_label_does_not_part_the_lines_that_c_prints():
    rb.export(TableModel().fit({"x": [0.0, 9.0], "a\n*/b": [1, 1]}, ["a\nb", "c"]), "m.h")
    assert "a{U+005C}n{U+002A}{U+002F}b" in Path("m.h").read_text()
    rb.export(TableModel().fit({"x": [0.0, 9.0]}, ["a\nb", "c"]), "m.h")
    assert in_c(Path("m.h").resolve(), [{"x": 0}, {"x": 9}])["predict"] == ["a\\x0ab", "c"]


@pytest.mark.parametrize("dialect", Targets.DIALECTS)
def test_a_table_of_any_name(targets, dialect):
    table = 'my "table"; --'
    rb.export(TableModel().fit({"x": [0.0, 9.0]}, [3, 4]), "m.sql", dialect=dialect, table=table)
    answers = in_sql(Path("m.sql"), [{"x": 9}], targets.connection(dialect), table)
    assert answers["predict"] == [4]


@pytest.mark.parametrize("dialect", Targets.DIALECTS)
@pytest.mark.slow
def test_a_large_model_stays_within_the_limits_of_a_database(targets, dialect):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(3000, 40))).add_prefix("x")
    frame["shop"] = [f"shop {k % 2500}" for k in range(3000)]
    model = TableModel(rb.AveragedPerceptron(max_iter=2), categorical="shop", bins=32)
    model.fit(frame, generator.integers(3, size=3000))
    assert_agrees(targets, dialect, model, frame[::30].to_dict("records"))
    model = TableModel(probability=True).fit(frame[["x0", "x1"]][:600], np.arange(600) % 150)
    assert_agrees(targets, dialect, model, frame[["x0", "x1"]][:20].to_dict("records"))


@pytest.mark.parametrize("name", Targets.NAMES)
def test_what_is_no_number_gets_no_answer(targets, name):
    path = targets.export(name, TableModel(probability=True).fit(*noisy_line()), Path.cwd())
    for cell in ("12abc", "1,5", "inf", "1e", "0x10", "1e999"):
        records = [{"x": cell}, {"x": "1"}]
        if name in Targets.DIALECTS:
            answers = targets.run(name, path, records)
            assert answers["predict"] == [None, 1] and answers["probabilities"][0] == [None] * 2
        else:
            with pytest.raises(RuntimeError, match=r"not a (finite )?number|infinite"):
                targets.run(name, path, records)


def noisy_line():
    generator = np.random.default_rng(0)
    x = generator.normal(size=90)
    return {"x": x}, (x + generator.normal(0, 0.3, 90) > 0).astype(int)


@pytest.mark.parametrize("name", Targets.NAMES)
def test_missing_spellings_and_a_threshold(targets, name):
    lines = (f"{k % 9 or -999},{'ab-'[k % 3]},{'ny'[k % 9 > 4]}\n" for k in range(90))
    Path("a.csv").write_text("x,c,y\n" + "".join(lines))
    run("train a.csv -o m --missing -999 --missing - --threshold 0.9 --cross x,c")
    cells = [("-999", "-"), ("-999.0", "A"), ("5", "NA"), ("4", "b."), ("", ""), ("6", "-999")]
    assert_agrees(targets, name, rb.load("m"), [{"x": x, "c": c} for x, c in cells])


@pytest.mark.parametrize("name", Targets.NAMES)
def test_categories_that_differ_only_in_spelling(targets, name):
    known = ["a", "A", "Été", "1", "0", "02134", "2.50", "9007199254740993", "x.", "2024-01-01"]
    cells = [*known, "a.", "ÉTÉ", "été", "true", "False", "2134", "2.5", "9007199254740992", "X"]
    model = TableModel(categorical="c").fit({"c": known}, np.arange(len(known)) % 4)
    records = [{"c": cell} for cell in [*cells, "2024-01-01 00:00:00", "\u3000A\xa0", "."]]
    assert_agrees(targets, name, model, records)


def test_c_reads_a_number_to_the_last_bit():
    generator = np.random.default_rng(0)
    numbers = generator.normal(size=3000) * 10.0 ** generator.integers(-200, 200, 3000)
    model = rb.Perceptron(fit_intercept=False, shuffle=False).fit([[1.0], [-1.0]], [1, 0])
    rb.export(model, path := Path("m.h").resolve())
    answers = in_c(path, [{"x1": number} for number in numbers.tolist()])
    assert np.ravel(answers["scores"]).tolist() == (model.coef_[0, 0] * numbers).tolist()


@pytest.mark.parametrize("name", Targets.NAMES)
def test_an_estimator_and_its_own_probabilities(targets, name):
    X, y = load_iris(return_X_y=True)
    model = rb.ErrorCorrectionPerceptron(activation="sigmoid", max_iter=20).fit(X, y)
    records = pd.DataFrame(X, columns=["x1", "x2", "x3", "x4"]).to_dict("records")
    assert_agrees(targets, name, model, records)


@pytest.mark.parametrize("name", SCRIPTS)
def test_sparse_rows_and_lists(targets, name):
    X = sparse.random_array((12, 30), density=0.2, random_state=0).tocsr()
    model = TableModel().fit(X, np.arange(12) % 3)
    lists, path = X.toarray().tolist(), targets.export(name, model, Path.cwd())
    for records in (lists, [{j: x for j, x in enumerate(row) if x} for row in lists]):
        assert_allclose(targets.run(name, path, records)["scores"], model.decision_function(X))


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_record_with_the_wrong_keys_is_refused(targets, name):
    path = targets.export(name, TableModel().fit(*noisy_line()), Path.cwd())
    assert targets.run(name, path, [{" X": 2}, [2], {"x": None}])["predict"][:2] == [1, 1]
    with pytest.raises(RuntimeError, match="The record lacks"):
        targets.run(name, path, [{"z": 2}])


def assert_tags_agree(name, model, sentences):
    rb.save(model, "tagger")
    predictor, runner = rb.load_predictor("tagger"), in_python if name == "python" else in_node
    rb.export(model, path := Path(f"tagger{Targets.SUFFIXES[name]}").resolve())
    answers = runner(path, sentences)
    assert answers["predict"] == predictor.predict(sentences)
    for ours, theirs in zip(answers["scores"], predictor.decision_function(sentences), strict=True):
        assert np.reshape(ours, theirs.shape).tolist() == theirs.tolist()
    if isinstance(sentences[0], str):
        segmented = runner(path, sentences, ["segment"])["segment"]
        assert segmented == list(map(predictor.segment, sentences))


@pytest.mark.parametrize("name", SCRIPTS)
def test_taggers_and_segmenters_in_every_script(name):
    train, test = ([*generated_texts(200, seed), " ".join(HOSTILE * 3)] for seed in (3, 4))
    sentences = [text.split() for text in train]
    tags = [[("B-</script>", "O", "B-'")[len(word) % 3] for word in words] for words in sentences]
    assert_tags_agree(name, SequencePerceptron().fit(sentences, tags), [x.split() for x in test])
    assert_tags_agree(name, SequencePerceptron().fit(train), test)


@pytest.mark.parametrize(
    ("model", "suffix", "message"),
    [
        (text_model, ".sql", r"The text in 't' cannot be exported to SQL.*\.py, \.mjs, \.h\."),
        (
            lambda: rb.KernelPerceptron().fit(*rb.datasets.xor()),
            ".h",
            r"kernel.*to C.*\.onnx, \.py",
        ),
        (lambda: SequencePerceptron().fit(["a bc"]), ".onnx", r"A tagger.*: \.py, \.mjs\."),
        (
            lambda: SequencePerceptron().fit([[["a"], ["b"]]], ["xy"]),
            ".py",
            "own features.*No target",
        ),
        (lambda: rb.VotedPerceptron().fit(*rb.datasets.xor()), ".mjs", "voted.*No target"),
        (text_model, ".js", r"must end in one of .*\.mjs"),
    ],
)
def test_what_a_target_cannot_do_is_refused_by_name(model, suffix, message):
    with pytest.raises(InputError, match=message):
        rb.export(model(), f"m{suffix}")
    assert not list(Path().iterdir())


def test_every_operation_is_covered_or_known_not_to_be():
    covered = set().union(*(target.covers for target in TARGETS.values()))
    assert set(OPERATIONS) - covered == {"hashed text"}


def test_the_command():
    run("sample iris -o iris.csv")
    run("train iris.csv --probability -o m")
    assert run_json("export m -o 2-iris.H")["outputs"][0] == "model_2_iris_predict"
    assert run_json("export m -o m.sql --dialect sqlite --table t")["outputs"][0] == "prediction"
    assert run_json("export m -o m.onnx")["outputs"] == ["label", "scores", "probabilities"]
    assert len(run_json("export m -o m.py")["inputs"]) == 4
    assert runpy.run_path("m.py")["classes"] == ["setosa", "versicolor", "virginica"]
    for flags, message in (("m.py --table t", "only for"), ("m.sql --dialect x", "one of duckdb")):
        with pytest.raises(InputError, match=message):
            run(f"export m -o {flags}")


TWO_MODELS = """
#include <stdio.h>
#include "words.h"
#include "line.h"
#include "line.h"
int main(void) {
    static char text[WORDS_MAX_TEXT + 2];
    line_cell numbers[LINE_COLUMNS] = {{NULL, 0.25}};
    words_cell record[WORDS_COLUMNS] = {{text, NAN}};
    double chances[LINE_CLASSES];
    if (line_probabilities(numbers, chances)) return 1;
    printf("%.17g\\n", chances[1]);
    for (int at = 0; at < WORDS_MAX_TEXT; at++) text[at] = "a "[at % 2];
    printf("%d\\n", words_predict(record) >= 0);
    for (int at = 0; at + 3 <= WORDS_MAX_TEXT; at += 3) memcpy(text + at, "\\344\\270\\255", 3);
    printf("%d\\n", words_predict(record) >= 0);
    memset(text, 'a', WORDS_MAX_TEXT + 1);
    puts(words_label(words_predict(record)));
    record[WORDS_COLUMN_T].text = "caf\\351";
    puts(words_label(words_predict(record)));
    return 0;
}
"""


@pytest.mark.parametrize(
    "flags", ["gcc -std=c99 -fsanitize=address,undefined", "g++ -std=c++11 -O2"]
)
def test_two_models_in_one_program(flags):
    rb.export(line := TableModel(probability=True).fit(*noisy_line()), "line.h")
    rb.export(text_model(word_ngrams=2, char_ngrams=(1, 3)), "words.h")
    Path("main.c").write_text(TWO_MODELS)
    compiler, *options = flags.split()
    output_of(program(compiler), *options, *STRICT, "main.c", "-o", "main", "-lm")
    chance, *others = output_of("./main").splitlines()
    assert float(chance) == pytest.approx(line.predict_proba({"x": 0.25})[0, 1])
    assert others == ["1", "1", "a text is too long", "a cell is not UTF-8"]


def test_the_c_program_reads_files_as_they_are_saved():
    rb.export(TableModel().fit(*noisy_line()), path := Path("m.h").resolve())
    binary = compiled(path, (), "g++")
    assert output_of(binary, text="\ufeff X \tid\r\n2\t1\r\n\r\n-2\t2") == "1\n0\n"
    done = subprocess.run(binary, input=b"id\tx\n1\n2\t2\n", capture_output=True)
    assert (done.returncode, done.stdout) == (1, b"\n1\n") and b"Line 2" in done.stderr
    for header in ("x,id\n", "x\tx\n", ""):
        with pytest.raises(RuntimeError, match="has this once: x"):
            output_of(binary, text=header)


@pytest.mark.slow
def test_an_export_in_javascript_has_sound_types():
    rb.export(text_model(probability=True), "a.mjs")
    rb.export(SequencePerceptron().fit(["a bc"]), "b.mjs")
    flags = ["--noEmit", "--allowJs", "--checkJs", "--strict", "--target", "es2021"]
    assert subprocess.run([program("tsc"), *flags, "a.mjs", "b.mjs"]).returncode == 0


@pytest.mark.slow
def test_javascript_in_a_browser(browser):
    model, texts = text_model(word_ngrams=2, char_ngrams=(2, 4)), generated_texts(300, 5)
    rb.export(model, "m.mjs")
    script = Path("m.mjs").read_text() + "\nwindow.scores = scores;"
    Path("a.html").write_text(f'<meta charset="utf-8"><script type="module">{script}</script>')
    with opened(browser, Path("a.html").resolve()) as page:
        scores = page.evaluate("(texts) => texts.map((t) => scores({ t }))", texts)
    assert_allclose(scores, model.decision_function(texts), atol=1e-9)


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_columns_that_the_database_has_typed(targets, dialect):
    rows = [("yes", "01/13/2020", 1), ("no", "01/02/2020", 0), ("no", "01/13/2020", 1)]
    frame = pd.DataFrame(rows, columns=["agrees", "day", "flag"])
    model = TableModel(categorical="day").fit(frame, [0, 1, 2])
    query, connection = targets.export(dialect, model, Path.cwd()), targets.connection(dialect)
    connection.execute("DROP TABLE IF EXISTS data")
    connection.execute("CREATE TABLE data (agrees BOOLEAN, day DATE, flag BOOLEAN)")
    connection.execute(
        "INSERT INTO data VALUES (true, '2020-01-13', true), (false, '2020-01-02', false)"
    )
    scores = [row[4:] for row in connection.execute(query.read_text("utf-8")).fetchall()]
    assert_allclose(scores, model.decision_function(frame[:2]))
