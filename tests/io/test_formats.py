"""Each format as the tools that write it do, and the slips that people make in it."""

import bz2
import gzip
import json
import lzma
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xlwt
from numpy.testing import assert_array_equal
from reading import features, read, run, run_json
from test_reader import CLEAN, TYPED, assert_clean

import rosenblatt as rb
from rosenblatt import InputError
from rosenblatt._base import options as _options
from rosenblatt._io.files import text_file
from rosenblatt._io.formats import registry as formats

FRAME = pd.DataFrame(TYPED[1:], columns=TYPED[0])
JSONL = FRAME.to_json(orient="records", lines=True)
ARFF_HEAD = """% from the lab
@RELATION 'the lab'

@attribute mass numeric
@ATTRIBUTE\t'depth'\tREAL  % in cm
@attribute shade {red, 'tan'}
@attribute fate{in,out}
@data
"""
ARFF = ARFF_HEAD + CLEAN.split("\n", 1)[1]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def zipped(name, **members):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return name


def test_the_help_lists_every_format():
    assert set(_options.FORMATS) == set(formats.FORMATS)


TEXTS = {
    "a.jsonl": JSONL,
    "json lines without a suffix": JSONL,
    "windows.ndjson": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    "reordered.jsonl": JSONL.replace('"mass":2.5,"depth":3.0', '"depth":3,"mass":25e-1'),
    "a.arff": ARFF,
    "arff without a suffix": ARFF,
    "untidy.arff": ARFF.replace(",red,", " , 'red',\t").replace("out\n", "out % late\n%\n"),
    "sparse.arff": ARFF.replace("1.5,2,red,in", "{0 1.5, 1 2}"),
}


@pytest.mark.parametrize("piece", [50, 2**22])
@pytest.mark.parametrize("name", TEXTS)
def test_text_formats(monkeypatch, name, piece):
    monkeypatch.setattr(text_file, "PIECE", piece)
    assert_clean(read(write(name, TEXTS[name])))


PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}
PACKERS["zst"] = lambda data: pa.compress(data, "zstd", asbytes=True)


@pytest.mark.parametrize("suffix", PACKERS)
def test_compression(suffix):
    for name, text in (("a.csv", CLEAN), ("a.jsonl", JSONL), ("a.arff", ARFF)):
        assert_clean(read(write(f"{name}.{suffix}", PACKERS[suffix](text.encode()))))
    assert_clean(read(write("no suffix", packed := PACKERS[suffix](CLEAN.encode()))))
    assert_clean(read(write(f"unpacked.csv.{suffix}", CLEAN)))
    with pytest.raises(InputError, match="compressed data is damaged"):
        read(write("cut", packed[:-12]))


def test_zip_archives():
    FRAME.to_csv("pandas.csv.zip", index=False)
    assert_clean(read("pandas.csv.zip"))
    assert_clean(read(zipped("mac.zip", **{"a/": "", "a/b.jsonl": JSONL, "__MACOSX/._b": "x"})))
    with pytest.raises(InputError, match="must hold one file, and holds 'train', 'test'"):
        read(zipped("two.zip", train=CLEAN, test=CLEAN))


def test_old_and_open_workbooks():
    FRAME.to_excel("a.ods", index=False)
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for (i, j), cell in np.ndenumerate(np.array(TYPED, object)):
        sheet.write(i, j, cell)
    book.save("a.xls")
    assert_clean(read("a.ods"))
    assert_clean(read("a.xls"))
    far = '<r><table:table-row table:number-rows-repeated="999999"><table:table-cell '
    far += 'table:number-columns-repeated="999" office:value-type="float"/></table:table-row></r>'
    with pytest.raises(InputError, match="far-off cell"):
        read(zipped("far.ods", **{"content.xml": far}))


def test_numpy_files():
    X, y = np.array([[1.5, 2], [3, 4], [5, 7]], np.float32), np.array([1, 0, 1])
    np.save("whole.npy", np.asfortranarray(np.column_stack([X, y])).astype(">f8"))
    np.savez("pair.npz", y=y, X=X)
    np.savez_compressed("unnamed.npz", X, np.array([b"1", b"0", b"1"])[:, None])
    np.savez("columns.npz", a=X[:, 0], b=X[:, 1], y=y)
    for name in ("whole.npy", "pair.npz", "unnamed.npz", "columns.npz"):
        assert features(dataset := read(name)).tolist() == X.tolist()
        assert dataset.classes[dataset.batch.targets].tolist() == y.tolist()
    run("train pair.npz -o m")
    np.save("new.npy", X)
    assert run("predict m new.npy") == run("predict m pair.npz")
    np.save("records.npy", FRAME.to_records(False, {"shade": "U3", "fate": "U3"}))
    assert_clean(read("records.npy"))
    np.savez("split.npz", x_train=X, y_train=y, x_test=X, y_test=y)
    np.save("pickled.npy", FRAME.to_numpy())
    np.savez("pickled.npz", X=FRAME.to_numpy())
    np.save("cube.npy", np.ones((2, 2, 2)))
    for name in ("split.npz", "cube.npy", "pickled.npy", "pickled.npz"):
        with pytest.raises(InputError, match="[Pp]ickle" if "pick" in name else "one table"):
            read(name)


def test_fasttext():
    write("a.txt", "__label__pos good fine\n\ndull, slow __label__neg\n__label__pos\tfine\n")
    dataset = read("a.txt")
    assert (dataset.rows, dataset.encoding.labels) == (3, ["neg", "pos"])
    words = [f"text: {word}" for word in ("dull", "fine", "good", "slow")]
    assert list(dataset.encoding.feature_names()) == words
    run("train a.txt -o m")
    write("new.txt", "slow\nfine, good\n")
    assert run("predict m new.txt --format fasttext").split() == ["prediction", "neg", "pos"]


REFUSALS = [
    ("a.jsonl", JSONL.replace("1.25", '"1.2S"'), "line 3, column 'depth': '1.2S'"),
    ("a.jsonl", JSONL + '{"mass": 1,', "line 7 is not one JSON object"),
    ("a.jsonl", JSONL + '{"mass": 1, "mass": 2}', "line 7 .* 'mass' twice"),
    ("a.json", json.dumps(FRAME.to_dict(), indent=1), "lines=True"),
    ("a.arff", ARFF + "1,2,red\n", "line 15 has 3 values"),
    ("a.arff", ARFF + "1,2,'red,in\n", "line 15 opens a quote"),
    ("a.arff", ARFF + "1,2,red,in,{5}\n", "line 15 gives its row a weight"),
    ("a.arff", ARFF + "{9 1}\n", "line 15 is not a sparse row"),
    ("a.arff", ARFF.replace("numeric", "relational"), "line 4 is not an ARFF attribute"),
    ("a.vw", "1 |colour red |size s\n-1 |colour blue |size m\n", "Vowpal Wabbit"),
    ("data", "1 |colour red |size s\n-1 2.5 'b|colour blue\n", "Vowpal Wabbit"),
    ("data", "1 | price:.23 age:.05\n0 | price:.18 age:.35\n", "Vowpal Wabbit"),
    ("data", "0 1:1.00 3: .50\n1 2:1.00 3: .25\n", "line 1: '3:' is not index:value"),
    ("a.tab", "a\tb\ty\nd\td\td\n\t\tclass\nup\thot\tyes\nup\tcold\tno\n", "Orange"),
    ("a.tab", "a\ty\ncontinuous\tno yes\n\tclass\n1\tyes\n2\tno\n3\tno\n", "Orange"),
    ("a.csv", "a,b,y\n1,2,0.31\n3,4,1.52\n5,6,0.75\n", "'y' has 3 different.*measurement"),
]


@pytest.mark.parametrize(("name", "content", "message"), REFUSALS, ids=[r[2] for r in REFUSALS])
def test_refusals_name_the_cause(name, content, message):
    with pytest.raises(InputError, match=message):
        read(write(name, content))


@pytest.mark.parametrize(
    ("content", "options", "expected", "classes"),
    [
        ("a, b, y\n0, 0, 0\n0, 1, 0\n1, 1, 1\n", {}, [[0, 0], [0, 1], [1, 1]], [0, 1]),
        ("1, 5, 2\n-1, 0, 1\n1, 6, 3\n", {"label": "1"}, [[5, 2], [0, 1], [6, 3]], [-1, 1]),
        ("5 ,2 ,1\n0 ,1 ,0\n", {}, [[5, 2], [0, 1]], [0, 1]),
        (",0,1,2\n0,0.5,0.8,0\n1,0.7,0.2,1\n", {}, [[0.5, 0.8], [0.7, 0.2]], [0, 1]),
        (",x,y\n0,5,0\n1,7,1\n0,6,1\n", {}, [[5], [7], [6]], [0, 1]),
        ("x,y\n1,0.5\n2,1.5\n3,0.5\n", {}, [[1], [2], [3]], ["0.5", "1.5"]),
        ("1 | 5 | 1\n2 | 6 | 0\n", {}, [[1, 5], [2, 6]], [0, 1]),
    ],
)
def test_tables_as_people_type_them(content, options, expected, classes):
    dataset = read(write("data", content), **options)
    assert (features(dataset).tolist(), dataset.classes.tolist()) == (expected, classes)


def test_cells_that_spill_into_unnamed_columns():
    rows = "".join(f"ok,see you at {i},,\njunk,claim your prize {i},,\n" for i in range(20))
    write("a.csv", f"kind,note,,\n{rows}ok,milk, eggs, tea\nok,late, sorry, go\n")
    with pytest.raises(InputError, match="--label; it is most likely 'kind'"):
        read("a.csv")
    dataset = read("a.csv", label="kind")
    assert (dataset.rows, dataset.encoding.schema.features) == (42, ["note"])


@pytest.mark.parametrize(
    ("name", "values", "is_id"),
    [
        ("row.names", [*range(1, 9), 11, 12], True),
        ("case", [i for i in range(1, 40) if i % 7], True),
        ("case", [*range(1, 16), *range(1, 21)], True),
        ("hour", [*range(24)] * 5, False),
        ("dose", range(1, 11), False),
        ("age", sorted([*range(20, 60)] * 2), False),
    ],
)
def test_a_column_that_counts_the_rows_is_an_id(name, values, is_id):
    rows = "".join(f"{i % 3},{value},{i % 2}\n" for i, value in enumerate(values))
    schema = read(write("a.csv", f"x,{name},y\n{rows}")).encoding.schema
    assert schema.features == (["x"] if is_id else ["x", name])


def test_codes_are_categories_and_slips_are_errors():
    def table(*cells):
        return write("a.csv", "seat,y\n" + "".join(f"{c},{i % 2}\n" for i, c in enumerate(cells)))

    notes = []
    dataset = read(table(10452, "KX 2291", 88310, 55102, "B/7 1180", 73318), notes)
    assert dataset.encoding.schema.column_types == {"seat": "categorical"}
    assert any("'seat' holds codes" in note for note in notes)
    for slips in (("l5", "O3"), ("5 kg", "7 kg"), ("KX 1", 5)):
        with pytest.raises(InputError, match="is not a number"):
            read(table(10, 20, 35, 42, *slips))


def test_errors_and_notes_about_the_label(capsys):
    with pytest.raises(InputError, match=r"column 'x4', holds 1 class.*--label"):
        run("train", write("a.csv", "3,0,9,0\n7,8,1,0\n3,1,7,0\n"))
    write("a.csv", "dose,effect\n1,N/A\n2,N/A\n5,Mild\n9,Severe\n")
    run("train a.csv --missing N/A")
    assert (
        "'N/A' was read as missing; to keep it as a class, use --missing" in capsys.readouterr().err
    )
    assert run_json("train a.csv --missing", "")["classes"] == ["Mild", "N/A", "Severe"]
    with pytest.raises(InputError, match=r"1 class: 'Mild'. 'N/A' was read as missing.*--missing"):
        run("train", write("a.csv", "dose,effect\n1,N/A\n5,Mild\n"))


def test_a_parquet_key_is_never_the_default_label():
    FRAME.assign(day=[7, 7, 7, 8, 8, 8]).to_parquet("by-day", partition_cols=["day"], index=False)
    assert_clean(read("by-day", ignore=["day"]))
    FRAME.set_index(pd.Index([*"ababab"], name="site")).to_parquet("indexed.parquet")
    assert_clean(read("indexed.parquet", ignore=["site"]))
    pd.concat([FRAME[:3], FRAME[3:].reset_index(drop=True)]).to_parquet("joined.parquet.gzip")
    assert_clean(read("joined.parquet.gzip"))


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_folders_as_spark_writes_them(kind):
    for part, rows in enumerate([FRAME[:0], FRAME[:4], FRAME[:0], FRAME[4:]]):
        getattr(rows, f"to_{kind}")(write(f"out/part-0000{part}", ""), index=False)
    for name in ("part-00004", "_SUCCESS"):
        write(f"out/{name}", "")
    write("out/part-00005.gz", gzip.compress(b""))
    write("out/.part-00001.crc", "crc")
    assert_clean(read("out"))
    assert read("out/part-00001").rows == 4


SENTINEL = pd.DataFrame({"mass": [1.5, -999, 4, 7, -999, 2], "fate": [0, 1, 0, 1, 1, -999.0]})
SENTINEL_WRITERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "b.csv": lambda frame, path: frame.to_csv(path, index=False, float_format="%.2e"),
    "c.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "a.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


@pytest.mark.parametrize("command", ["train", "learn"])
@pytest.mark.parametrize("name", SENTINEL_WRITERS)
@pytest.mark.parametrize("spelling", ["-999", "-999.00"])
def test_a_number_that_means_missing_does_so_however_it_is_written(command, name, spelling):
    SENTINEL_WRITERS[name](SENTINEL.replace(-999, np.nan), name)
    run(f"{command} {name} -o blank")
    blank = run(f"predict blank {name} --scores")
    SENTINEL_WRITERS[name](SENTINEL, name)
    run(f"{command} {name} -o marked --missing {spelling}")
    assert run(f"predict marked {name} --scores") == blank
    model = rb.load("marked")
    assert_array_equal(*(model.decision_function({"mass": x}) for x in (-999, None)))
    assert_array_equal(*model.decision_function(pd.DataFrame({"mass": [-999, np.nan]})))


@pytest.mark.parametrize("command", ["train", "learn"])
def test_a_missing_number_with_a_decimal_comma(command):
    cells = [("1,5", "0"), ("-99,50", "1"), ("4,5", "0"), ("7,5", "1"), ("2,5", "-99,50")]
    write("a.jsonl", "".join(json.dumps({"mass": x, "fate": y}) + "\n" for x, y in cells))
    run(f"{command} a.jsonl -o m --numeric mass --decimal , --missing -99,5")
    model = rb.load("m")
    assert len(model.classes_) == 2
    assert_array_equal(*(model.decision_function({"mass": x}) for x in (-99.5, None)))


def test_a_missing_number_with_an_unclear_comma_counts_only_as_spelt():
    write("a.csv", 'mass,fate\n1.5,0\n"-9,999",1\n4.5,0\n-9.999,1\n')
    run("train a.csv -o m --missing -9,999")
    spelt, other, blank = (
        rb.load("m").decision_function({"mass": x}) for x in ("-9,999", -9.999, None)
    )
    assert spelt == blank != other


def test_json_numbers_in_quotes_are_numbers():
    path = write("a.jsonl", FRAME.astype(str).to_json(orient="records", lines=True))
    assert read(path).encoding.schema.columns("numeric") == ["mass", "depth"]


def test_json_lines_in_partition_folders_get_their_folders_column(tmp_path):
    for shop, label in (("north", "yes"), ("south", "no")):
        (folder := tmp_path / "data" / f"shop={shop}").mkdir(parents=True)
        (folder / "a.jsonl").write_text(f'{{"x": 1, "y": "{label}"}}\n' * 5)
    run_json("train --label y", tmp_path / "data", "-o", tmp_path / "m")
    answers = run_json("predict", tmp_path / "m", tmp_path / "data")["predictions"]
    assert [answer["prediction"] for answer in answers] == ["yes"] * 5 + ["no"] * 5
