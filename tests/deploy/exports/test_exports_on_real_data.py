"""Every target agrees with the library on the test rows of the public data sets."""

import re
import subprocess
from pathlib import Path

import pytest
from exporting import STRICT, Targets, output_of, program
from reading import run, run_json
from test_exports import SCRIPTS, WITH_TEXT, assert_agrees, assert_tags_agree, records_of

import rosenblatt as rb

pytestmark = pytest.mark.slow

TEXT = "--tfidf --word-ngrams 2 --char-ngrams 2-5 --epochs 20"
# The flags are those that --auto chooses; for Adult, with crosses and probabilities too.
CASES = {
    "adult": ("--bins 32 --cross all --probability", Targets.NAMES, 0.865),
    "letter": (
        "--conjunctions 200 --epochs 20 --margin 1300 --max-size 250kB",
        Targets.NAMES,
        0.952,
    ),
    "sms_spam": (f"{TEXT} --margin 6 --max-size 20kB", WITH_TEXT, 0.98),
    "banking77": (f"{TEXT} --margin 18 --max-size 250kB", WITH_TEXT, 0.895),
}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def trained(data, name):
    """The model's file is m. Returns the test file."""
    train, test = data / f"{name}_train.csv", data / f"{name}_test.csv"
    if not train.exists():
        header, *lines = (data / f"{name}.csv").read_text("utf-8").splitlines(keepends=True)
        (test := Path("test.csv")).write_text("".join([header, *lines[4::5]]), "utf-8")
        del lines[4::5]
        (train := Path("train.csv")).write_text("".join([header, *lines]), "utf-8")
    run(f"train -o m {CASES[name][0]}", train)
    return test


@pytest.mark.parametrize("name", CASES)
def test_tables_and_texts(data, targets, name):
    test, (_, covering, accuracy) = trained(data, name), CASES[name]
    assert run_json("evaluate m", test)["accuracy"] >= accuracy
    for target in covering:
        # Loading a database takes far longer than its query, so each gets a tenth of the rows.
        step = 10 if target in ("duckdb", "postgres", "sqlite") else 1
        assert_agrees(targets, target, rb.load("m"), records_of(test)[::step])


def test_parts_of_speech(data):
    run("train -o m --max-size 1.5MB", data / "ewt_train.conllu.gz")
    test = data / "ewt_test.conllu.gz"
    assert run_json("evaluate m", test)["accuracy"] >= 0.95
    blocks = run("predict m", test).strip().split("\n\n")
    sentences = [re.findall(r"^\d+\t(.*?)\t", block, re.MULTILINE) for block in blocks]
    assert len(sentences) == 2077
    for target in SCRIPTS:
        assert_tags_agree(target, rb.load("m"), sentences)


def test_chinese_words(data):
    run("train -o m --format segmented", data / "gsdsimp_train.txt")
    lines = (data / "gsdsimp_test.txt").read_text("utf-8").replace(" ", "").splitlines()
    for target in SCRIPTS:
        assert_tags_agree(target, rb.load("m"), lines)


def test_the_small_sms_model_fits_a_microcontroller(data):
    trained(data, "sms_spam")
    run("export m -o sms.h")
    source = (
        '#include "sms.h"\nint classify(const sms_cell *record) { return sms_predict(record); }\n'
    )
    Path("a.c").write_text(source)
    flags = ["-std=c99", "-mcpu=cortex-m0", "-mthumb", "-Os", "-fstack-usage", "-c", "a.c"]
    subprocess.run([program("arm-none-eabi-gcc"), *STRICT, *flags], check=True)
    code, initialised, zeroed = map(int, output_of("arm-none-eabi-size", "a.o").split()[6:9])
    all_frames = sum(int(line.split("\t")[1]) for line in Path("a.su").read_text().splitlines())
    assert code + initialised < 128_000 and initialised + zeroed + all_frames < 16_000
    assert "alloc" not in output_of("arm-none-eabi-nm", "--undefined-only", "a.o")
