"""Running each export for real, with nothing of ours beside it.

Each runner takes the file and some records, and returns lists named predict, scores and, if the
export has them, probabilities.
"""

import contextlib
import glob
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile

import duckdb
import pandas as pd
import psycopg
import pytest

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
SANITISED = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
_IN_PYTHON = """
import json, runpy, sys
model, records = runpy.run_path(sys.argv[1]), json.load(sys.stdin)
print(json.dumps({name: [*map(model[name], records)] for name in sys.argv[2:] if name in model}))
"""
_IN_NODE = """
import { readFileSync } from "node:fs";
const [model, records] = [await import(process.argv[1]), JSON.parse(readFileSync(0, "utf8"))];
const names = process.argv.slice(2).filter((name) => name in model);
const answers = names.map((name) => [name, records.map((record) => model[name](record))]);
console.log(JSON.stringify(Object.fromEntries(answers)));
"""
OFFERS = ("predict", "scores", "probabilities", "confident")


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def output_of(*command, text=""):
    done = subprocess.run(list(map(str, command)), input=text.encode(), capture_output=True)
    if done.returncode:
        raise RuntimeError(done.stderr.decode(errors="replace")[-3000:])
    return done.stdout.decode()


def in_python(path, records, offers=OFFERS):
    command = sys.executable, "-I", "-S", "-c", _IN_PYTHON, path, *offers
    return json.loads(output_of(*command, text=json.dumps(records)))


def in_node(path, records, offers=OFFERS):
    text = json.dumps(json.loads(json.dumps(records), parse_constant=lambda _: None))
    command = program("node"), "--input-type=module", "-e", _IN_NODE, path.as_uri(), *offers
    return json.loads(output_of(*command, text=text))


def written(cell):
    return "" if cell is None or cell != cell else str(cell)


def compiled(path, flags=("-std=c99", *SANITISED), compiler="gcc"):
    """The header as a program. It is built once."""
    binary = path.with_suffix(f".{compiler}")
    if not binary.exists() or binary.stat().st_mtime_ns < path.stat().st_mtime_ns:
        language = "c++" if compiler == "g++" else "c"
        source = "-DROSENBLATT_MAIN", "-x", language, path
        output_of(program(compiler), *STRICT, *flags, *source, "-o", binary, "-lm")
    return binary


def in_c(path, records, **options):
    """A tab or a line break in a cell is sent as a form feed, which is white space as they are."""
    names = list(dict.fromkeys(key for record in records for key in record))
    rows = [["id", *names], *(["1", *(written(one.get(x)) for x in names)] for one in records)]
    lines = ("\t".join(cell.translate({9: 12, 10: 12}) for cell in row) + "\n" for row in rows)
    output = output_of(compiled(path, **options), "--scores", text="".join(lines))
    answers = [line.split("\t") for line in output.split("\n")[:-1]]
    return {
        "predict": [label for label, *_ in answers],
        "scores": [list(map(float, scores)) for _, *scores in answers],
    }


@contextlib.contextmanager
def postgres_server():
    """A connection to a server of our own. PostgreSQL refuses to run as root."""
    if not (found := sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))):
        pytest.skip("PostgreSQL is not installed")
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port, control = probe.getsockname()[1], found[-1].replace("initdb", "pg_ctl")
        probe.close()
        if user:
            shutil.chown(folder, user)

        def call(*command):
            options = {"user": user, "cwd": folder, "check": True, "stdout": subprocess.DEVNULL}
            subprocess.run([*command, "-D", f"{folder}/data"], **options)

        call(found[-1], "-U", "tester", "-A", "trust", "-E", "UTF8", "--locale", "C.UTF-8", "-N")
        call(control, "start", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}")
        try:
            address = f"host=127.0.0.1 port={port} user=tester dbname=postgres"
            with psycopg.connect(address, autocommit=True) as connection:
                yield connection
        finally:
            call(control, "stop", "-m", "immediate")


def _name(name):
    return '"' + name.replace('"', '""') + '"'


def _fill(connection, table, records):
    """A column is of floats or of integers if all its cells are, and else of text."""
    definitions, columns = ['"line" INTEGER'], [list(range(len(records)))]
    for name in dict.fromkeys(key for record in records for key in record):
        cells = [record.get(name) for record in records]
        types = set(map(type, cells)) - {type(None)}
        kind = "BIGINT" if types == {int} else "FLOAT8" if types == {float} else "TEXT"
        definitions.append(f"{_name(name)} {kind}")
        columns.append([x if x is None or kind != "TEXT" else written(x) for x in cells])
    connection.execute(f"DROP TABLE IF EXISTS {table}")
    connection.execute(f"CREATE TABLE {table} ({', '.join(definitions)})")
    rows = list(zip(*columns, strict=True))
    if isinstance(connection, psycopg.Connection):
        with connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    elif isinstance(connection, sqlite3.Connection):
        connection.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(columns))})", rows)
    else:
        connection.from_df(pd.DataFrame(rows, dtype=object)).insert_into(table)
    return len(columns)


def in_sql(path, records, connection, table="data"):
    width = _fill(connection, _name(table), records)
    cursor = connection.execute(path.read_bytes().decode())
    names, rows = [column[0] for column in cursor.description][width:], sorted(cursor.fetchall())
    assert names[0].endswith("prediction")
    answers = {"predict": [row[width] for row in rows]}
    for offer, start in (("scores", "score"), ("probabilities", "probability")):
        if places := [at for at, name in enumerate(names, width) if start in name.split("_")[:2]]:
            answers[offer] = [[row[at] for at in places] for row in rows]
    if names[-1] == "confident":
        answers["confident"] = [bool(row[-1]) for row in rows]
    return answers


class Targets:
    """Exports a model and runs it, by the name of a target or of a database."""

    SUFFIXES = {"python": ".py", "node": ".mjs", "c": ".h"}  # noqa: RUF012
    DIALECTS = ("duckdb", "postgres", "sqlite")
    NAMES = (*SUFFIXES, *DIALECTS)

    def __init__(self, stack):
        self.stack, self.connections = stack, {}

    def connection(self, dialect):
        if dialect not in self.connections:
            opened = {
                "duckdb": duckdb.connect,
                "postgres": postgres_server,
                "sqlite": lambda: contextlib.closing(sqlite3.connect(":memory:")),
            }[dialect]()
            self.connections[dialect] = self.stack.enter_context(opened)
        return self.connections[dialect]

    def export(self, name, model, folder):
        from rosenblatt import export

        path = folder / f"{name}_model{self.SUFFIXES.get(name, '.sql')}"
        export(model, path, **({"dialect": name} if name in self.DIALECTS else {}))
        return path

    def run(self, name, path, records):
        if name in self.DIALECTS:
            return in_sql(path, records, self.connection(name))
        return {"python": in_python, "node": in_node, "c": in_c}[name](path, records)
