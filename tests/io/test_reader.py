"""Tables as people save them: each is read rightly, or refused with the cause."""

import csv
import datetime
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import cells_of, features, read

from rosenblatt import InputError
from rosenblatt._base import memory
from rosenblatt._base.options import FileOptions
from rosenblatt._io.files import text_file
from rosenblatt._io.formats import scanner, workbook
from rosenblatt._io.formats.delimited import parse_plain
from rosenblatt._io.limits import MAX_COLUMNS
from rosenblatt._io.reader import Reader
from rosenblatt._runtime.tokens import LATEST, TOKENIZERS
from rosenblatt._tables.features.encoders import categories
from rosenblatt._tables.features.encoders.base import Unmatched

HEAD = "mass,depth,shade,fate\n"
BODY = "1.5,2,red,in\n2.5,3,tan,in\n3.5,1.25,red,in\n-4.5,7,tan,out\n5.5,8,red,out\n6.5,9,tan,out\n"
CLEAN = HEAD + BODY
X = [[1.5, 2, 1, 0], [2.5, 3, 0, 1], [3.5, 1.25, 1, 0], [-4.5, 7, 0, 1], [5.5, 8, 1, 0]]
X += [[6.5, 9, 0, 1]]
ROWS = [line.split(",") for line in CLEAN.split()]


@pytest.fixture
def write(tmp_path):
    def run(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return run


def assert_clean(dataset):
    assert features(dataset).tolist() == X
    assert dataset.encoding.labels == ["in", "out"]
    assert dataset.batch.targets.tolist() == [0, 0, 0, 1, 1, 1]


SAVINGS = {
    "clean": CLEAN,
    "no header": BODY,
    "no last line end": CLEAN.rstrip(),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "padded": CLEAN.replace(",", " , "),
    "quoted": "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in ROWS),
    "quoted and padded": "".join(", ".join(f'"{cell}"' for cell in row) + "\n" for row in ROWS),
    "closing separators": CLEAN.replace("\n", ",\n"),
    "title": "Results\n\n" + CLEAN,
    "padded title": "Results,,,\n,,,\n" + CLEAN + ",,,\n",
    "title and no header": "Results\n" + BODY,
    "titles of two cells": "Author:,Ann,,\nYear:,2024,,\n" + CLEAN,
    "grouped header": "Measures,,Looks,\n" + CLEAN,
    "comments": "# from the lab, unchecked\n# second batch\n" + CLEAN,
    "commented header": "# from the lab\n# " + CLEAN.replace(",", " ") + "# the very end\n",
    "comment as wide as a row": "# three short words\n" + BODY.replace(",", " "),
    "rows of only commas": HEAD + ",,,\n" + BODY + ",,\n,,,,,\n",
    "row of units": HEAD + "kg,cm,,\n" + BODY,
    "total": CLEAN + "15,30.25,,\n",
    "pandas index": "," + HEAD + "".join(f"{i},{row}\n" for i, row in enumerate(BODY.split())),
    "r row names": HEAD + "".join(f"{i + 1},{row}\n" for i, row in enumerate(BODY.split())),
    "ids": "id," + HEAD + "".join(f"{7 * i}.0,{row}\n" for i, row in enumerate(BODY.split())),
    "dates": "day,"
    + HEAD
    + "".join(f"2024-03-0{i % 2 + 1},{r}\n" for i, r in enumerate(BODY.split())),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", SAVINGS)
def test_every_saving_reads_alike(write, name):
    assert_clean(read(write(SAVINGS[name])))


REFUSALS = [
    (CLEAN.replace("1.25", "1.2S"), r"line 4, column 'depth': '1.2S' is not a number"),
    (CLEAN.replace("1.5,2,", "l.5,2,"), r"line 2, column 'mass': 'l.5'"),
    ("x,shade,\nsome,red,a\n1,red,a\n2,tan,b\n3,red,a\n", r"line 2, column 'x': 'some'"),
    (CLEAN.replace("1.25", "inf"), "line 4, column 'depth'.*infinite"),
    (CLEAN.replace("1.25", "0x10"), "'0x10' is not a number"),
    (CLEAN.replace("8,red", "8"), "line 6 has 3 cells"),
    (CLEAN.replace("8,red", "8,5,red"), "line 6 has 5 cells"),
    (CLEAN.replace("3,tan", '3,"tan'), "line 3 opens a quote.*--no-quotes"),
    (CLEAN.replace("red", "红").encode("gbk"), "--encoding"),
    (CLEAN.encode("utf-16"), "--encoding"),
    (gzip.compress(CLEAN.encode())[:-12], "compressed data is damaged"),
    ("a,b,y\nr,s,p\ng,s,q\na,b,y\nr,t,p\ng,t,q\n", "line 4 repeats the header"),
    ("2019,2020,kind\n1,2,a\n2,3,b\n3,1,a\n4,7,b\n", "--header or --no-header"),
    ("x;y\n1,234;a\n2,345;b\n", "--decimal"),
    ("x;y\n" + "1;a\n2;b\n" * 1500 + "1.234;a\n", "line 3002: '1.234'.*--decimal"),
    ("1 200\t1\n3 400\t-1\n", "--sep tab or --sep whitespace"),
    ("x,y\n" + "".join(f"{i % 3},{i}.5\n" for i in range(12)), "--label"),
    ("x\n1\n2\n", "one column"),
    (HEAD, "no rows of data"),
    ("", "no rows"),
]


@pytest.mark.parametrize(("content", "message"), REFUSALS, ids=[m for _, m in REFUSALS])
def test_refusals_name_the_cause(write, content, message):
    with pytest.raises(InputError, match=message):
        read(write(content))


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("0.1 0.2\t1\n0.4 -5\t-1\n", {}, [[0.1, 0.2], [0.4, -5]]),
        ("10 20\t1\n5 600\t-1\n", {}, [[10, 20], [5, 600]]),
        ("1 200\t1\n3 400\t-1\n", {"sep": "tab"}, [[1200], [3400]]),
        ("1 200\t1\n3 400\t-1\n", {"sep": "whitespace"}, [[1, 200], [3, 400]]),
        ("x;y\n1,234;a\n2,345;b\n", {"decimal": ","}, [[1.234], [2.345]]),
        ("x;y\n1,234;a\n2,345;b\n", {"decimal": "."}, [[1234], [2345]]),
        ('x,y\n"$1,200.50",a\n(3),b\n', {}, [[1200.5], [-3]]),
        ("x,y\n5%,a\n7 %,b\n", {}, [[0.05], [0.07]]),
        ("0,1,2\n1.5,2,0\n2.5,3,1\n", {}, [[1.5, 2], [2.5, 3]]),
        ("0,1,1\n0,0,0\n1,0,1\n", {}, [[0, 1], [0, 0], [1, 0]]),
        ("1,2,3\n4,5,0\n6,7,1\n", {"header": True}, [[4, 5], [6, 7]]),
        (",,a\n1,2,a\n3,4,b\n5,6,b\n", {}, [[3, 4], [1, 2], [3, 4], [5, 6]]),
        ("a,b\nx,y\n1,p\n2,q\n", {"skip_rows": 1}, [[1], [2]]),
        ("y,x\np,1\nq,2\n", {"label": "y"}, [[1], [2]]),
        ("x,y\n1,p\n-999,q\n3,q\n", {"missing": ["-999"]}, [[1], [2], [3]]),
        ('x,y\n1,"p\n2,q\n', {"quotes": False}, [[1], [2]]),
        ("id,x,y\n1,5,p\n2,6,q\n", {"numeric": ["id"]}, [[1, 5], [2, 6]]),
        ("u,x,y\n1,5,p\n2,6,q\n", {"ignore": ["u"], "categorical": ["2"]}, [[1, 0], [0, 1]]),
        ("长,类\n1,好\n2,差\n".encode("gbk"), {"encoding": "gbk"}, [[1], [2]]),
    ],
)
def test_decisions_and_their_flags(write, content, options, expected):
    assert features(read(write(content), **options)).tolist() == expected


def test_missing_cells_are_counted_and_numbers_stay_numbers(write):
    notes = []
    text = "x,c,y\n1,r,a\n#N/A,?,a\n,r,b\n3,g,b\n9,g,\n"
    dataset = read(write(text), notes)
    assert features(dataset).tolist() == [[1, 0, 0, 1], [2, 1, 0, 0], [2, 0, 0, 1], [3, 0, 1, 0]]
    assert "2 in 'x', 1 in 'c'" in notes[-1]
    assert "Skipped 1 row with no label." in notes


@pytest.mark.parametrize(
    ("labels", "options", "classes"),
    [
        ("in in in In out", {}, ["in", "out"]),
        ("in in in in. out", {}, ["in", "out"]),
        ("in in in In out", {"merge_labels": False}, ["In", "in", "out"]),
        ("a A a A a A", {}, ["A", "a"]),
        ("+1 1.0 1 -1 -1.0", {}, [-1, 1]),
    ],
)
def test_only_rare_spellings_of_a_label_merge(write, labels, options, classes):
    text = "x,y\n" + "".join(f"{i},{label}\n" for i, label in enumerate(labels.split()))
    assert read(write(text), **options).classes.tolist() == classes


def encoded(path, encoding, **options):
    unmatched = Unmatched()
    reader = Reader(str(path), encoding.schema, FileOptions(**options), needs_label=False)
    return np.vstack(
        [encoding.matrix(encoding.prepare(cells), unmatched) for cells in reader]
    ).tolist(), unmatched


def test_a_test_file_matches_by_name(write):
    encoding = read(write(CLEAN)).encoding
    rows, unmatched = encoded(write("id,Shade,depth,mass\na,red,2,1\nb,puce,4,3\n"), encoding)
    assert rows == [[1, 2, 1, 0], [3, 4, 0, 0]]
    assert unmatched.unseen["shade"] == 1
    assert encoded(write("1,2,tan\n"), encoding)[0] == [[1, 2, 0, 1]]
    assert encoded(write("in,1,2,tan\n"), encoding, label="1")[0] == [[1, 2, 0, 1]]
    with pytest.raises(InputError, match="no column 'depth'"):
        encoded(write("mass,shade\n1,red\n"), encoding)


def test_a_short_test_file_of_words_keeps_its_first_row(write):
    encoding = read(write("sun,no\nrain,yes\nsun,yes\nrain,no\n")).encoding
    assert encoded(write("sun\nrain\n"), encoding)[0] == [[0, 1], [1, 0]]


def test_chinese_text_is_cut_into_characters_and_pairs(write):
    dataset = read(
        write("评论,标签\n这个东西非常好用,好\n质量太差了不推荐,差\n很满意下次再来,好\n")
    )
    assert dataset.encoding.schema.columns("text") == ["评论"]
    assert dataset.batch.X[[0]].nnz == 8 + 7
    assert TOKENIZERS[LATEST].terms("很好 OK!") == ["很", "好", "ok", "!", "很好"]


def test_ids_without_a_telling_name_are_left_out(write):
    rows = "".join(f"{i + 1},k{i * 37},{i % 7},{i % 2}\n" for i in range(60))
    assert read(write("n,code,x,y\n" + rows)).encoding.schema.features == ["x"]


@pytest.mark.parametrize("piece", [37, 64, 101, 2**22])
def test_rows_and_their_lines_survive_the_ends_of_pieces(write, monkeypatch, piece):
    monkeypatch.setattr(text_file, "PIECE", piece)
    notes = [f'a, "b"\n{i}\n\nc' if i % 3 else "plain" for i in range(60)]
    out = io.StringIO()
    csv.writer(out).writerows(
        [["x", "note", "y"], *([i / 2, n, i % 2] for i, n in enumerate(notes))]
    )
    batches = cells_of(write(out.getvalue()), keep=["note"])
    assert [word for cells in batches for word in cells.kept[0].tolist()] == notes
    lines = np.concatenate([cells.lines for cells in batches])
    assert np.diff(lines).tolist() == [note.count("\n") + 1 for note in notes[:-1]]
    with pytest.raises(InputError, match=f"line {lines[-1] + 4}, column 'x': 'oops'"):
        read(write(out.getvalue() + "oops,plain,1\n"))


def test_a_stray_word_far_below_the_sample_is_named(write):
    with pytest.raises(InputError, match="line 30002, column 'x': 'ten'"):
        read(write("x,y\n" + "1.5,a\n2,b\n" * 15_000 + "ten,a\n"))


WORDS = st.sampled_from(["red", "dark blue", "a,b", "c;d", 'say "hi"', "two\nlines", "é", "红"])
NUMBERS = st.floats(-1e6, 1e6).map(lambda x: round(x, 2) + 0.0)


@given(
    rows=st.lists(st.tuples(NUMBERS, WORDS, NUMBERS), min_size=6, max_size=40),
    sep=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    end=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from([[], [["Results"]], [["Results", "", "", ""], []]]),
    header=st.booleans(),
    bom=st.booleans(),
    piece=st.sampled_from([50, 2**22]),
)
def test_random_tables_in_random_dialects_read_back(
    tmp_path, monkeypatch, rows, sep, decimal, end, quoting, title, header, bom, piece
):
    monkeypatch.setattr(text_file, "PIECE", piece)
    labels = ["yes" if i % 2 else "no" for i in range(len(rows))]
    body = [
        [repr(a).replace(".", decimal), word, repr(b).replace(".", decimal), label]
        for (a, word, b), label in zip(rows, labels, strict=True)
    ]
    path = tmp_path / "random.csv"
    with open(path, "w", encoding="utf-8-sig" if bom else "utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=sep, lineterminator=end, quoting=quoting)
        writer.writerows(title + [["a", "word", "b", "y"]] * header + body)
    batches = cells_of(path, keep=["2"])
    numbers = np.hstack([cells.numbers for cells in batches]).T.tolist()
    assert numbers == [[a, b] for a, _, b in rows]
    assert [w for cells in batches for w in cells.kept[0].tolist()] == [row[1] for row in rows]
    assert [w for cells in batches for (w,) in cells.labels.tolist()] == labels


@given(st.text(',;\t "\n#1.0-ab', max_size=60))
def test_any_text_is_read_or_refused_with_a_value_error(tmp_path, text):
    (tmp_path / "noise.csv").write_text(text)
    try:
        assert read(tmp_path / "noise.csv").rows >= 1
    except InputError as error:
        assert str(error)


def save_workbook(path, *sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets:
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


TYPED = [ROWS[0], *([float(a), float(b), c, d] for a, b, c, d in ROWS[1:])]


def test_workbooks(tmp_path):
    day = datetime.date(2024, 3, 1)
    dated = [[None, day if i else "day", *row] for i, row in enumerate(TYPED)]
    sheets = ("Cover", [["Notes"]]), ("Data", [["Results"], [], *dated]), ("Text", ROWS)
    path = save_workbook(tmp_path / "book.xlsx", *sheets)
    assert_clean(read(path))
    assert_clean(read(path, sheet="Text"))
    assert_clean(read(path, sheet="3"))
    with pytest.raises(InputError, match="Its sheets are 'Cover', 'Data', 'Text'"):
        read(path, sheet="Other")
    with pytest.raises(InputError, match="row 8, column 'mass': 'ten'"):
        read(save_workbook(path, ("Data", [*TYPED, ["ten", 1, "red", "in"]])))


@pytest.mark.parametrize("cell", [None, " ", "NA", "2.5", " 3% ", 7, 1e-7, -0.1, 2**60])
def test_a_cell_among_a_workbooks_numbers_is_read_as_in_a_csv(tmp_path, write, cell):
    rows = [*TYPED, [cell, 1, "red", "in"]]
    text = "".join(",".join("" if x is None else str(x) for x in row) + "\n" for row in rows)
    found = read(save_workbook(tmp_path / "book.xlsx", ("Data", rows)))
    assert features(found).tolist() == features(read(write(text))).tolist()


def test_a_workbooks_truth_value_is_not_a_number(tmp_path):
    with pytest.raises(InputError, match="row 8, column 'mass': 'TRUE'"):
        read(save_workbook(tmp_path / "book.xlsx", ("Data", [*TYPED, [True, 1, "red", "in"]])))


def test_a_workbooks_true_numbers_among_decimal_commas(tmp_path):
    rows = [TYPED[0], *([a.replace(".", ","), b.replace(".", ","), *c] for a, b, *c in ROWS[1:])]
    rows[1] = TYPED[1]
    assert_clean(read(save_workbook(tmp_path / "book.xlsx", ("Data", rows))))


def test_a_cell_that_spells_a_far_off_place_is_only_text(tmp_path):
    rows = [[*row, f'c r="XFD1048576" {at}'] for at, row in enumerate(TYPED)]
    sheet = save_workbook(tmp_path / "book.xlsx", ("Data", TYPED), ("Notes", rows))
    assert_clean(read(sheet))


def test_parquet_files_and_folders(tmp_path):
    frame = pd.DataFrame(TYPED[1:], columns=TYPED[0], index=[9, 4, 7, 1, 3, 2])
    frame.astype({"shade": "category"}).to_parquet(tmp_path / "one.parquet")
    assert_clean(read(tmp_path / "one.parquet"))
    frame.to_parquet(tmp_path / "by-fate", partition_cols=["fate"], index=False)
    assert_clean(read(tmp_path / "by-fate", label="fate"))
    (tmp_path / "parts").mkdir()
    frame[:2].to_parquet(tmp_path / "parts/part-2.parquet")
    frame[2:].to_parquet(tmp_path / "parts/part-10.parquet")
    (tmp_path / "parts/_SUCCESS").touch()
    assert_clean(read(tmp_path / "parts"))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.xlsx", "not a readable xlsx"),
        ("a.parquet", "not a readable Parquet"),
        ("a.xlsb", "CSV"),
    ],
)
def test_other_formats_are_refused(write, name, message):
    with pytest.raises(InputError, match=message):
        read(write(CLEAN, name))


def test_limit_on_columns(write):
    with pytest.raises(InputError, match="100,001 columns, and the limit is 100,000"):
        read(write(("1," * MAX_COLUMNS + "a\n") * 2))


@pytest.mark.parametrize("before", [0, 30])
def test_limit_on_a_row(write, monkeypatch, before):
    monkeypatch.setattr(text_file, "PIECE", 100)
    monkeypatch.setattr(text_file, "MAX_LINE", 1000)
    with pytest.raises(InputError, match=f"line {before + 2} is longer than the limit"):
        read(write("x,y\n" + "1,a\n" * before + "1," + "b" * 2000 + "\n"))


def test_limits_on_classes_and_categories(write, monkeypatch):
    with pytest.raises(InputError, match="more than 100,000 different labels"):
        read(write("x,y\n" + "".join(f"1,c{i // 3}\n" for i in range(300_003))))
    monkeypatch.setattr(categories, "MAX_CATEGORIES", 1)
    with pytest.raises(InputError, match=r"'shade' has more than 1 categories.*--text"):
        read(write(CLEAN))


def test_limits_on_a_workbook(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(path := tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="far-off cell"):
        read(path)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", bytes(2**20))
    monkeypatch.setattr(workbook, "MAX_UNPACKED", 2**20)
    with pytest.raises(InputError, match="unpacks to"):
        read(path)


def test_a_job_that_cannot_fit_names_the_way_out(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**9)
    with pytest.raises(InputError, match=r"3\.0 GB of memory, and 1\.0 GB is free\. Use --stream"):
        memory.require_room(3e9, "Holding this data", "Use --stream.")


PLAIN = st.from_regex(r"[+-]?[0-9]{0,3}\.?[0-9]{1,6}([eE][+-]?[0-9])?|", fullmatch=True)
ODD = ["-", ".", "1e", "1e400", "0.1234567890123456789", " 1", "NA", "1,2", "nan", "é", "1\n2"]


@given(st.lists(st.tuples(PLAIN, PLAIN, st.text("ab é1.")), min_size=1), st.sampled_from(ODD))
def test_the_compiled_scanner_reads_as_arrow_does_or_gives_up(rows, odd):
    scanner.load()
    wanted = {0: "numbers", 1: "numbers"}
    text = "".join(",".join(row) + "\n" for row in rows)
    block = scanner.scan(5, text.encode(), len(rows), 3, wanted, ",")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scanner, "MOST_WORDS", -1)
        by_arrow = parse_plain(5, text, 3, wanted)
    assert [*map(repr, (x.to_pylist() for x in block.columns))] == [
        repr(x.to_pylist()) for x in by_arrow.columns
    ]
    assert block.lines.tolist() == by_arrow.lines.tolist()
    text += f"1,{odd},a\n"
    assert scanner.scan(5, text.encode(), text.count("\n"), 3, wanted, ",") is None
