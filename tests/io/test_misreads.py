"""Frames, records and files as other tools make them: read rightly, or refused with the cause."""

import gzip
import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import openpyxl
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from reading import features, read, run, run_json
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xopen import xopen

import rosenblatt as rb
from rosenblatt import InputError, TableModel


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, *lines):
    Path(name).write_bytes("".join(f"{line}\n" for line in lines).encode())
    return name


def kinds(path="m"):
    return {kind: names for kind, names in run_json(f"inspect {path}")["columns"].items() if names}


def both(model):
    rb.save(model, "m")
    return model, rb.load_predictor("m")


@pytest.mark.parametrize("form", [dict, lambda record: [record]])
def test_a_misspelt_key_is_refused(form):
    for model in both(
        TableModel().fit({"age": [20, 60, 9], "capital_gain": [0, 900, None]}, [0, 1, 0])
    ):
        with pytest.raises(InputError, match=r"lacks 'capital_gain'.*has 'capitalGain'"):
            model.predict(form({"age": 30, "capitalGain": 900}))
        assert len(model.predict(form({"age": 30, "id": 7}))) == 1


CATEGORIES = {
    "intervals": pd.cut([1, 5, 9], [0, 3, 6, 10]),
    "timestamps": pd.Categorical(
        pd.to_datetime(["2024-01-01 00:00", "2024-01-02 10:30", "2025-03-01 00:00"])
    ),
    "zoned": pd.Categorical(pd.date_range("2024-01-01", periods=3, tz="UTC")),
    "periods": pd.Categorical(pd.period_range("2024-01", periods=3, freq="M")),
    "float32": pd.Categorical(np.float32([0.1, 0.2, 0.3])),
}


@pytest.mark.parametrize("name", CATEGORIES)
def test_a_category_of_any_type_scores_alike_in_a_frame_and_a_record(name):
    frame = pd.DataFrame({"c": CATEGORIES[name]})
    for model in both(TableModel().fit(frame, [0, 1, 2])):
        assert model.predict(frame).tolist() == [0, 1, 2]
        assert [model.predict(record)[0] for record in frame.to_dict("records")] == [0, 1, 2]


@pytest.mark.parametrize(
    "trained, asked", [([True, False], [1, 0]), (pd.Categorical([1, 0]), [True, False])]
)
def test_booleans_match_one_and_zero(trained, asked):
    for model in both(TableModel().fit({"member": trained}, ["stay", "leave"])):
        assert model.predict({"member": asked}).tolist() == ["stay", "leave"]
        assert [model.predict({"member": x})[0] for x in asked] == ["stay", "leave"]
    train = write("a.csv", "member,y", *["True,stay", "False,leave"] * 4)
    assert (
        run_json(f"train {train} --test", write("b.csv", "member,y", "1,stay", "0,leave"))[
            "test_accuracy"
        ]
        == 1
    )


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl"])
def test_a_files_declared_strings_stay_strings(name):
    frame = pd.DataFrame({"zip": ["02134", "10001"] * 4, "n": [1, 2] * 4, "y": ["a", "b"] * 4})
    frame.to_parquet(name) if "parquet" in name else frame.to_json(
        name, orient="records", lines=True
    )
    run(f"train {name} -o m")
    assert kinds() == {"numeric": ["n"], "categorical": ["zip"]}


def test_a_json_number_has_a_point_whatever_the_decimal_mark():
    write("a.jsonl", '{"x": 1.125, "y": "a"}', '{"x": "2,5", "y": "b"}')
    assert features(read("a.jsonl", decimal=",")).ravel().tolist() == [1.125, 2.5]


def test_scikit_learns_set_output_and_x():
    frame, y = pd.DataFrame({"a": [1.0, 2, 8, 9]}), [0, 0, 1, 1]
    pipeline = make_pipeline(StandardScaler(), TableModel()).set_output(transform="pandas")
    model = pipeline.fit(frame, y)[-1]
    assert list(model.transform(X=frame)) == ["a"]
    assert model.predict(X=frame).tolist() == model.predict(frame).tolist()
    assert_allclose(model.decision_function(X=frame), model.decision_function(frame))


def test_no_message_shows_the_mark_of_a_list_or_advises_what_fails():
    frame = {"x": [1, 2], "tags": [[[1]], [[2, 3]]], "day": pd.to_datetime(["2024-01-01"] * 2)}
    with pytest.warns(UserWarning) as caught:
        TableModel().fit(frame, [0, 1])
    assert len(caught) == 2
    assert not any("numeric=" in str(warning.message) for warning in caught)
    write("a.jsonl", '{"x": 1, "t": [1], "y": "a"}', '{"x": 2, "t": [2], "y": "b"}')
    run("train a.jsonl -o m")
    with pytest.raises(InputError, match="'t' holds lists"):
        run("predict m a.jsonl --keep t")


def test_explaining_a_long_text_with_characters():
    words = [f"w{k}x{k * 7}" for k in range(3000)]
    model = TableModel(text="t", char_ngrams=(2, 4)).fit({"t": [" ".join(words), "other"]}, [0, 1])
    (why,) = model.explain([" ".join(words)])
    assert len(why["contributions"]) == 3000
    assert why["intercept"] + sum(why["contributions"].values()) == pytest.approx(why["score"])


def sentences(count=12, sep=" ", tags=("B-PER", "I-PER", "O", "B-LOC", "O")):
    names = ["Mira", "Odell", "Tam", "Reyes"]
    for k in range(count):
        words = [names[k % 4], names[k % 3], ["saw", "left"][k % 2], ["Holt", "Port"][k % 2], "."]
        yield from (f"{word}{sep}{tag}" for word, tag in zip(words, tags, strict=True))
        yield ""


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("names.char.bmes", list(sentences())),
        ("train", list(sentences(sep="\t"))),
        ("a.tsv", list(sentences(sep="\t"))),
        ("pos.txt", list(sentences(tags=("NNP", "NNP", "VBD", "NNP", ".")))),
        ("quotes.txt", [line.replace("saw", '"').replace(".", '"') for line in sentences()]),
    ],
)
def test_a_token_on_each_line_is_a_taggers_file_whatever_its_name(name, lines):
    figures = run_json("train", write(name, *lines))
    assert (figures["algorithm"], figures["sentences"], figures["rows"]) == ("sequence", 12, 60)


def test_blank_lines_do_not_make_a_table_into_sentences():
    rows = [f"{k % 7}.5 {k % 3} {'ab'[k // 10 % 2]}" + "\n" * (k % 10 == 9) for k in range(40)]
    assert run_json("train", write("a.txt", *rows))["algorithm"] == "averaged"


def test_a_taggers_holdout_follows_the_seed():
    write("a.conll", *(line for k in range(1, 21) for line in [*["a X", "b Y"] * k, ""]))
    sizes = {
        run_json(f"train a.conll --holdout 0.2 --epochs 1 --seed {k}")["test_rows"]
        for k in range(4)
    }
    assert len(sizes) > 1


def test_a_tagger_adds_its_column_where_the_file_has_none():
    run("train -o m", write("a.conll", *["EU NNP B-NP B-ORG", "rejects VBZ B-VP O", ""] * 3))
    assert (
        run("predict m", write("b.conll", "EU NNP", "rejects VBZ"))
        == "EU NNP B-ORG\nrejects VBZ O\n"
    )


def test_conll_comments_spaces_suffixes_and_the_columns_of_2012():
    assert run_json("train", write("a.conll", "# newpar", "#newparents B-TAG", "hi O"))["rows"] == 2
    figures = run_json(
        "train -o m", write("a.conll", "林 B-PER", "  O", "去 O", "", "周 B-PER", "来 O")
    )
    assert (figures["sentences"], figures["rows"]) == (2, 5)
    assert run("predict m a.conll") == Path("a.conll").read_text("utf-8")
    write("a.conll", *sentences(tags=("PER-B", "PER-I", "O", "LOC-B", "O")))
    assert run_json("train a.conll --test a.conll")["test_f1"] == 1
    rows = ["bc/c_01 0 0 Dogs NNS (TOP* - - - - * -", "bc/c_01 0 1 bark VBP *) - - - - * -", ""]
    run("train -o m", write("a.conll", "#begin document (bc/c_01); part 000", *rows * 2))
    assert rb.load("m").predict([["Dogs", "bark"]]) == [["NNS", "VBP"]]


@pytest.mark.slow
def test_crlf_is_written_once_where_newlines_are_translated():
    Path("a.conll").write_bytes(b"a X\r\nb Y\r\n\r\n")
    run("train a.conll -o m")
    script = "import sys; sys.stdout.reconfigure(newline='\\r\\n'); import rosenblatt.__main__"
    written = subprocess.check_output([sys.executable, "-c", script, "predict", "m", "a.conll"])
    assert written == Path("a.conll").read_bytes()


def test_word_and_tag_pairs_are_not_segmented_text():
    with pytest.raises(InputError, match="word/TAG"):
        run(
            "train --format segmented",
            write("a.txt", *["周大山/nr 离开/v 平江/ns 。/w", "何平/nr 去/v 。/w"] * 3),
        )


def test_span_tags_in_a_table_get_a_note(capsys):
    rows = [f"{'Sentence: 1' * (k == 0)},{row}" for k, row in enumerate(sentences(sep=",")) if row]
    run("train", write("a.csv", "Part,Word,Tag", *rows))
    assert "span tags" in capsys.readouterr().err


def test_the_rows_between_two_stray_quotes_do_not_vanish(capsys):
    rows = ["word\tn\ty", "said\t1\ta", '"\t2\tb', "Mira\t3\ta", '"\t4\tb', "left\t5\ta"]
    assert run_json("train", write("a.tsv", *rows))["rows"] == 5
    run("train", write("a.csv", "text,y", "so,a", '"hi there,b', "oh,a", 'he said",b', "so,a"))
    assert "line 3 opens a quote" in capsys.readouterr().err


def test_fasttext_has_an_answer_for_every_line_and_only_for_those():
    write("a.ft", "__label__a\xa0b fine\rday", "__label__c foul\u2028night", "")
    assert run_json("train a.ft -o m")["classes"] == ["a\xa0b", "c"]
    answers = run_json("predict m", write("b.ft", "fine", "", "foul\rnight\r", " "))["predictions"]
    assert [answer["prediction"] for answer in answers[::2]] == ["a\xa0b", "c"]
    assert len(answers) == 4


def test_a_fasttext_file_with_old_mac_line_ends_is_refused_by_name():
    with pytest.raises(InputError, match="end in carriage returns alone"):
        run("train", write("a.ft", "__label__a fine\r__label__b foul\r"))


def test_arffs_declared_values_rule():
    head = ["@relation r", "@attribute x numeric", "@attribute region {NA,EU}", "@data"]
    figures = run_json("train -o m", write("a.arff", *head, "1,NA", "9,EU", "?,NA", "5,?"))
    assert (figures["classes"], figures["rows"]) == (["EU", "NA"], 3)
    assert run_json("evaluate m a.arff")["rows"] == 3
    with pytest.raises(InputError, match="line 6: 'ASIA' is not among the values"):
        run("train", write("a.arff", *head, "1,NA", "9,ASIA"))


def test_merged_cells_and_a_sheet_of_notes():
    book = openpyxl.Workbook()
    for row in (["Column", "Meaning"], ["visits", "How many"], ["left", "Whether"]):
        book.active.append(row)
    sheet = book.create_sheet("Members")
    for row in (["visits", "left"], *([k % 13, "yes" if k < 30 else "no"] for k in range(60))):
        sheet.append(row)
    sheet.merge_cells("B2:B31")
    book.save("a.xlsx")
    for flags in ("", "--label left"):
        figures = run_json(f"train a.xlsx {flags}")
        assert (figures["rows"], figures["classes"]) == (60, ["no", "yes"])


def test_an_output_is_what_its_name_says():
    run("sample xor -o a.csv.gz")
    run("train a.csv.gz -o m")
    for name in ("p.csv.gz", "p.jsonl", "p.tsv"):
        run(f"predict m a.csv.gz --scores -o {name}")
    assert gzip.decompress(Path("p.csv.gz").read_bytes()).startswith(b"prediction,score\n")
    assert "score" in json.loads(Path("p.jsonl").read_text().splitlines()[0])
    assert Path("p.tsv").read_text().startswith("prediction\tscore\n")
    for name in ("p.parquet", "p.xlsx"):
        with pytest.raises(InputError, match="files are not written"):
            run(f"predict m a.csv.gz -o {name}")


def test_what_other_libraries_raise_is_named_or_read():
    np.savez("a.npz", x=[1, 2], y=["é".encode(), b"b"])
    assert run_json("train a.npz")["classes"] == ["b", "é"]
    np.savez("a.npz", x=[1, 2], y=[b"\xff", b"b"])
    with pytest.raises(InputError, match="not UTF-8"):
        run("train a.npz")
    frame = pl.DataFrame({"x": pl.Series([1, 2**70], dtype=pl.Int128)})
    assert TableModel().fit(frame, [0, 1]).predict(frame).tolist() == [0, 1]
    with xopen("plain.zst", "w", threads=0) as file:
        file.write("x,y\n1,a\n2,b\n")
    Path("a.csv.zst").write_bytes(b"\x50\x2a\x4d\x18\x02\0\0\0hi" + Path("plain.zst").read_bytes())
    assert run_json("train a.csv.zst")["rows"] == 2


@pytest.mark.slow
def test_a_closed_standard_output():
    done = subprocess.run(
        f"{sys.executable} -m rosenblatt sample xor >&-", shell=True, capture_output=True, text=True
    )
    assert (done.returncode, "Standard output is closed" in done.stderr) == (2, True)


def test_shuffle_is_a_switch_that_may_take_the_word_mistakes():
    run("sample xor -o a.csv")
    for words, shuffle in (("--shuffle mistakes a.csv", "mistakes"), ("--shuffle a.csv", True)):
        run(f"train {words} --algorithm primal -o m")
        assert rb.load("m").estimator_.shuffle == shuffle


def test_onnx_with_awkward_names_and_a_missing_number():
    run(
        "train --missing -999 -o m",
        write("a.csv", "label,output_label,y", "1,2,a", "-999,9,b", "8,7,b"),
    )
    assert run_json("export m -o m.onnx")["outputs"][0] == "output_output_label"
    inputs = {"label": np.array([[-999.0]]), "output_label": np.array([[3.0]])}
    scores = onnxruntime.InferenceSession("m.onnx").run(None, inputs)[1]
    assert_allclose(scores[0], rb.load("m").decision_function({"output_label": 3}))


def test_a_header_whose_name_is_also_a_value():
    rows = ["Mira,NNP,B-per", "'s,POS,O", "Holt,NNP,B-geo"] * 10
    figures = run_json("train", write("a.csv", "Word,POS,Tag", *rows))
    assert (figures["rows"], len(figures["classes"])) == (30, 3)


def test_a_few_rows_of_words_may_or_may_not_have_a_header():
    write("a.csv", "red,small,cherry", *["yellow,long,banana", "green,round,lime"] * 2)
    with pytest.raises(InputError, match="--header or --no-header"):
        run("train a.csv")
    assert run_json("train a.csv --no-header")["rows"] == 5


def test_a_date_is_not_the_default_label():
    write(
        "a.csv",
        "mood,n,posted",
        *(f"{'ab'[k % 2]},{k % 3},3/1/2024 00:{10 + k % 20}" for k in range(60)),
    )
    with pytest.raises(InputError, match=r"'posted', holds dates.*--label"):
        run("train a.csv")


def test_numbers_with_a_unit_beside_a_phrase():
    cells = ["Varies with device" if k % 6 == 0 else f"{k * 1.7:.1f}M" for k in range(60)]
    with pytest.raises(InputError, match="'Varies with device' is not a number"):
        run("train", write("a.csv", "size,y", *(f"{x},{k % 2}" for k, x in enumerate(cells))))


def test_dollars_have_commas_between_their_thousands():
    write("a.csv", "income,y", '"$91,532",a', '"$20,073",b')
    assert features(read("a.csv")).ravel().tolist() == [91532, 20073]


@pytest.mark.parametrize(
    ("name", "cells", "note", "left"),
    [
        (
            "berth",
            [*["1", "15", "13", "7", "C", "1", "7", "A", "4", "11", "D", "2", "B", "4", "1"]] * 4,
            "holds codes",
            "categorical",
        ),
        ("ID", [str(random.Random(k % 50).randrange(10**9)) for k in range(55)], "row ids", None),
        ("序", list(map(str, range(1, 18))), "row ids", None),
        (
            "sent",
            [f"Mon Sep {10 + k % 19} 15:37:{10 + k} +0000 2023" for k in range(30)],
            "dates",
            None,
        ),
    ],
)
def test_columns_that_are_not_what_they_seem(capsys, name, cells, note, left):
    run(
        "train -o m",
        write("a.csv", f"{name},kg,y", *(f"{x},{k * 7 % 11},{k % 2}" for k, x in enumerate(cells))),
    )
    assert note in capsys.readouterr().err
    assert [kind for kind, names in kinds().items() if name in names] == ([left] if left else [])


def test_a_text_that_ends_in_a_line_break_is_not_taken_for_stray_quotes():
    Path("a.csv").write_text('text,y\n"well, yes\n",a\nno,b\n')
    assert read("a.csv", notes := []).rows == 2 and "quote" not in " ".join(notes)
