"""The reader's general rules, on files as people save them."""

import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import run, run_json

import rosenblatt as rb
from rosenblatt import InputError

TAGS = ["cold", "rain", "wind"]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def weather(rows=90):
    """Texts, each with the tags that it names."""
    generator = random.Random(0)
    tags = [sorted(generator.sample(TAGS, generator.choice([1, 1, 2]))) for _ in range(rows)]
    return [
        (f"it is {' and '.join(row)} on day d{k} of the trip", row) for k, row in enumerate(tags)
    ]


def write(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return name


def types(name, flags=""):
    columns = run_json(f"train {name} --dry-run {flags}")["columns"]
    return {column["name"]: column["type"] for column in columns}


def marks(row):
    return [int(tag in row) for tag in TAGS]


LABEL_FILES = {
    "a.csv": lambda rows: ["say;tags", *(f"{text};{' '.join(row)}" for text, row in rows)],
    "b.tsv": lambda rows: ["say\ttags", *(f"{text}\t{';'.join(row)}" for text, row in rows)],
    "c.tsv": lambda rows: ["say\ttags", *(f"{text}\t{row}" for text, row in rows)],
    "d.txt": lambda rows: [
        ", ".join(f"__label__{x}" for x in row) + f" {text}" for text, row in rows
    ],
    "e.jsonl": lambda rows: [json.dumps({"say": text, "tags": marks(row)}) for text, row in rows],
    "f.jsonl": lambda rows: [
        json.dumps({"say": text, "tags": {tag: tag in row for tag in TAGS}}) for text, row in rows
    ],
    "g.tsv": lambda rows: ["say\ttags", *(f"{text}\t{marks(row)}" for text, row in rows)],
    "h.csv --label cold,rain,wind": lambda rows: [
        "cold,rain,wind,say",
        *(",".join(map(str, [*marks(row), text])) for text, row in rows),
    ],
    "i.arff": lambda rows: [
        "@relation 'sky: -C -3'\n@attribute say string",
        *(f"@attribute {tag} {{0,1}}" for tag in TAGS),
        "@data",
        *(",".join(map(str, [repr(text), *marks(row)])) for text, row in rows),
    ],
    "j.txt": lambda rows: [
        f"{len(rows)} 3 3",
        *(
            ",".join(str(TAGS.index(x)) for x in row) + "".join(f" {TAGS.index(x)}:1" for x in row)
            for _, row in rows
        ),
    ],
}


@pytest.mark.parametrize("command", LABEL_FILES)
def test_several_labels_however_they_are_written(command):
    name = write(command.split()[0], LABEL_FILES[command](weather()))
    assert run_json(f"train {command} -o m")["classes"] in (TAGS, ["0", "1", "2"])
    figures = run_json("evaluate m", name)
    assert figures["rows"] == 90 and figures["micro_f1"] > 0.95


def test_lists_of_labels_in_a_frame():
    texts, rows = zip(*weather(), strict=True)
    for cells in (map("|".join, rows), map(marks, rows), map(str, rows)):
        frame = pd.DataFrame({"say": texts, "tags": list(cells)})
        model = rb.TableModel().fit(frame, "tags")
        assert len(model.classes_) == 3 and model.score(frame, "tags") > 0.9


def test_lists_as_features():
    _, rows = zip(*weather(), strict=True)
    y = ["rain" in row for row in rows]
    vectors = [[float(is_wet), k % 5 / 9] for k, is_wet in enumerate(y)]
    typed = pd.DataFrame({"sky": rows, "v": vectors, "y": y})
    typed.to_parquet("a.parquet")
    typed.to_json("a.jsonl", orient="records", lines=True)
    typed.to_csv("a.csv", index=False)
    typed.assign(sky=list(map("|".join, rows))).to_csv("b.csv", index=False)
    for name in ("a.parquet", "a.jsonl", "a.csv", "b.csv"):
        assert types(name) == {"sky": "text", "v": "vector", "y": "class"}
        assert run_json(f"train {name} --ignore v -o m")["train_accuracy"] == 1
    answers = rb.load_predictor("m").predict([{"sky": ["rain"]}, {"sky": ["wind"]}])
    assert answers.tolist() == ["True", "False"]


@pytest.mark.parametrize("reverse", [False, True])
def test_all_the_rows_decide(reverse):
    generator = random.Random(0)
    records = [{"n": k % 7, "note": "no comment", "y": generator.choice("ab")} for k in range(2500)]
    for k in range(900):
        label = generator.choice("ab")
        late = {"late": 10.0 * (label == "a") + 9 + generator.random(), "y": label}
        records.append({"n": k % 7, "note": f"word{k} of {label}"} | late)
    records = records[::-1] if reverse else records
    write("a.jsonl", map(json.dumps, records))
    frame = pd.DataFrame(records)[["n", "note", "late", "y"]]
    frame.to_csv("a.csv", index=False)
    for name in ("a.jsonl", "a.csv"):
        assert types(name) == {"n": "numeric", "note": "text", "late": "numeric", "y": "class"}
    assert "note: a" in rb.TableModel().fit(frame, "y").get_feature_names_out()


CELLS = {
    "numeric": lambda generator, k: round(generator.gauss(0, 9), 2),
    "categorical": lambda generator, k: generator.choice(["red", "tan", "sky blue"]),
    "text": lambda generator, k: f"one of {generator.randrange(999)} ways to say w{k}",
    None: lambda generator, k: k + 1,
}


@settings(max_examples=8)
@given(
    st.lists(st.sampled_from(list(CELLS)), max_size=3),
    st.sampled_from([40, 2600]),
    st.integers(0, 99),
)
def test_a_table_is_the_same_in_any_format_and_order(kinds, rows, seed):
    generator, kinds = random.Random(seed), ["numeric", *kinds]
    cells = {
        f"c{j}": [CELLS[kind](generator, k) for k in range(rows)] for j, kind in enumerate(kinds)
    }
    frame = pd.DataFrame(cells).assign(y=generator.choices(["p", "q", "r"], k=rows))
    expected = dict(zip(cells, kinds, strict=True)) | {"y": "class"}
    for table in (frame, frame[::-1], frame.sample(frac=1, random_state=seed)):
        table.to_csv("a.csv", index=False)
        table.to_json("a.jsonl", orient="records", lines=True)
        table.to_json("a.json", orient="records", indent=1)
        table.to_parquet("a.parquet", index=False)
        table.reset_index(drop=True).to_feather("a.feather")
        for name in ("a.csv", "a.jsonl", "a.json", "a.parquet", "a.feather"):
            assert types(name) == expected, name
    model = rb.TableModel(rb.AveragedPerceptron(max_iter=1)).fit(table, "y")
    assert model._owner.schema.column_types == {
        name: kind for name, kind in expected.items() if kind and name != "y"
    }
    assert model.classes_.tolist() == run_json("train a.json --epochs 1")["classes"]


def test_digits_in_strings_are_numbers_and_codes(targets, tmp_path):
    generator = random.Random(0)
    records = [
        {"cost": f"{generator.random() * 50:.2f}", "shop": str(k % 12), "zip": f"0{k % 4}10"}
        for k in range(300)
    ]
    y = [float(one["cost"]) > 25 or one["shop"] in ("3", "8") for one in records]
    model = rb.TableModel().fit(records, y)
    assert {"cost", "shop", "shop = 3", "zip = 0110"} <= set(model.get_feature_names_out())
    assert model.score(records, y) > 0.95
    for name in targets.NAMES:
        scores = targets.run(name, targets.export(name, model, tmp_path), records[:20])["scores"]
        assert np.allclose(np.ravel(scores), model.decision_function(records[:20]), atol=1e-5)


@pytest.mark.parametrize("cells", [range(18, 91), random.Random(0).sample(range(10**7, 10**8), 73)])
def test_what_may_be_an_id_is_asked_about(cells):
    write("a.csv", ["k;x;y", *(f"{cell};{i % 5}.5;{'ab'[i % 2]}" for i, cell in enumerate(cells))])
    with pytest.raises(InputError, match=r"--ignore k.*--numeric k"):
        run("train a.csv")
    assert types("a.csv", "--numeric k")["k"] == "numeric"


def test_codes_that_are_partly_digits_or_nearly_equal():
    gates = ["4", "17", "B", "9", "A C", "23"] * 15
    write(
        "a.csv",
        [
            "gate;x;y",
            *(f"{gate};{k % 4};{['2.1', '2.10', '7'][k % 3]}" for k, gate in enumerate(gates)),
        ],
    )
    assert types("a.csv")["gate"] == "categorical"
    assert run_json("train a.csv")["classes"] == ["2.1", "2.10", "7"]


def test_the_model_remembers_how_numbers_were_written(targets, tmp_path):
    amounts = [1000 + 97 * k + k % 2 for k in range(80)] * 2
    rows = (
        f"{x // 1000}.{x % 1000:03};{k % 9},5 cm;{'hi' if x > 5000 else 'lo'}"
        for k, x in enumerate(amounts)
    )
    run("train -o m --decimal ,", write("a.csv", ["sum;size;y", *rows]))
    records = [{"sum": "8.500", "size": "3,25"}, {"sum": "2.100", "size": "3,25 cm"}]
    pd.DataFrame(records).assign(size="3").to_csv("b.csv", index=False)
    model = rb.load("m")
    assert [row["prediction"] for row in run_json("predict m b.csv")["predictions"]] == ["hi", "lo"]
    assert (
        rb.load_predictor("m").predict(records).tolist()
        == model.predict(records).tolist()
        == ["hi", "lo"]
    )
    for name in ("python", "node"):
        assert targets.run(name, targets.export(name, model, tmp_path), records)["predict"] == [
            "hi",
            "lo",
        ]
    with pytest.raises(InputError, match="cannot be exported to SQL"):
        rb.export(model, "m.sql")


def test_two_currencies_are_refused():
    frame = pd.DataFrame({"price": [f"${k}.50" for k in range(30)], "y": ["a", "b"] * 15})
    model = rb.TableModel().fit(frame, "y")
    with pytest.raises(InputError, match="is not in"):
        model.predict(frame.assign(price="€3"))
    frame.loc[7, "price"] = "¥300"
    with pytest.raises(InputError, match="several units"):
        rb.TableModel().fit(frame, "y")


@pytest.mark.parametrize(
    "spelt", [lambda day: f"{day:%Y-%m-%d} 09:30 PDT", lambda day: day.toordinal() - 693_594]
)
def test_forms_of_dates(spelt):
    days = pd.date_range("2025-01-01", periods=70)
    run(
        "train -o m --date on",
        write("a.csv", ["on,y", *(f"{spelt(day)},{day.weekday() > 4}" for day in days)]),
    )
    write("b.csv", ["on", "03/08/2025", "03/25/2025"])  # the second shows that the month is first
    assert [row["prediction"] for row in run_json("predict m b.csv")["predictions"]] == [
        "True",
        "False",
    ]


def test_tables_with_blemishes():
    rows = [f"{k % 7}.5\t{'uv'[k % 2]}\t{'pq'[k % 5 > 2]}\t{'ab'[k % 3 > 0]}" for k in range(50)]
    rows[9], rows[20] = '#VALUE!\t"u\tp\ta', '1.5\t"v" w\tp\tb'
    assert run_json("train", write("a.tsv", ["x\tother\tother\ty", *rows]))["rows"] == 50
    assert list(types("a.tsv")) == ["x", "other", "other (2)", "y"]
    lines = [
        "do you;are you",
        "Answer;Answer",
        *(f"{'uv'[k % 2]};{'ab'[k % 3 > 0]}" for k in range(50)),
    ]
    with pytest.raises(InputError, match="line 2 looks like a second header"):
        run("train --header", write("b.csv", lines))
    records = [
        f'{{"t": "so {k % 2} \\\\ud83d \\ude00 \\ud83d\\ude00", "y": {k % 2}}}' for k in range(9)
    ]
    assert run_json("train", write("c.jsonl", records))["rows"] == 9


def test_the_outcome_is_checked(capsys):
    with pd.ExcelWriter("a.xlsx") as book:
        notes = {
            "column": [f"c{k}" for k in range(30)],
            "meaning": [f"the {k}th" for k in range(30)],
        }
        pd.DataFrame(notes).to_excel(book, sheet_name="notes", index=False)
        pd.DataFrame({"x": [1, 2] * 20, "y": ["a", "b"] * 20}).to_excel(book, sheet_name="rows")
    with pytest.raises(InputError, match="also has 'rows'"):
        run("train a.xlsx")
    with pytest.raises(InputError, match="Every row has the label 'all'"):
        run(
            "train",
            write("a.jsonl", (json.dumps({"t": t, "y": [*row, "all"]}) for t, row in weather())),
        )
    run(
        "train",
        write("a.csv", ["x,refund,y", *(f"{k % 7},{k % 2},{'ab'[k % 2]}" for k in range(40))]),
    )
    assert "'refund' alone gives the label" in capsys.readouterr().err


def test_containers():
    for k, (text, row) in enumerate(weather(12)):
        Path("mail", row[0]).mkdir(parents=True, exist_ok=True)
        Path("mail", row[0], f"{k}.txt").write_text(f"{text}\nand, more")
    assert run_json("train mail -o m")["rows"] == run_json("evaluate m mail")["rows"] == 12
    x, y = np.arange(8.0) / 2, list("aaaabbbb")
    assert (
        rb.TableModel().fit(pl.LazyFrame({"x": x, "y": y}), "y").score(pl.LazyFrame({"x": x}), y)
        == 1
    )
    pairs = np.column_stack([x, -x])
    for column in (
        pa.compute.run_end_encode(pa.array(x // 2)),
        pa.array(pairs.tolist(), pa.list_view(pa.float64())),
        pa.FixedShapeTensorArray.from_numpy_ndarray(pairs),
    ):
        table = pa.table({"x": column, "y": y})
        assert rb.TableModel().fit(table, "y").score(table, "y") == 1


SENTENCES = [
    [(name, "B-WHO"), ("ran", "O"), ('"', "O"), (place, "B-AT")]
    for name in ("Li", "Bo", "Al")
    for place in ("home", "off", "up")
]


def test_tagged_sentences_in_other_forms():
    rows = [(k, *token) for k, sentence in enumerate(SENTENCES) for token in sentence]
    pd.DataFrame(rows, columns=["Sentence #", "Token", "ner"]).to_csv("a.csv", index=False)
    write("b.txt", (" ".join(map("/".join, sentence)) for sentence in SENTENCES))
    columns = "".join("".join(f"{word}\t{tag}\n" for word, tag in one) + "\n" for one in SENTENCES)
    Path("c.tsv").write_text(columns.replace("B-", "").lower())
    Path("d.conll").write_text(columns.replace("B-", "E-"))
    for name in ("a.csv", "b.txt", "c.tsv", "d.conll"):
        assert run_json(f"train {name} -o m")["sentences"] == 9
        assert len(run_json(f"predict m {name}")["predictions"]) == 9
    assert run_json("evaluate m d.conll")["f1"] == 1
    Path("e.conll").write_text(columns.replace("ran\tO", "ran\to", 1))
    with pytest.raises(InputError, match="line 2 has the tag 'o'"):
        run("train e.conll")
    with pytest.raises(InputError, match="seems to part its words"):
        run("train --format segmented", write("f.txt", ["我/喜欢/书", "他/去/学校"]))
