"""What differs between the databases. SQLGlot quotes the names and strings, and spells the rest."""

import functools
import re
import string
from collections.abc import Iterable, Sequence

from ..._base.errors import InputError
from ..._base.text import quoted

try:
    import sqlglot
    from sqlglot import exp
except ImportError:
    raise ImportError(
        'SQL needs the sql extra. In rosenblatt\'s folder, run: pip install ".[sql]"'
    ) from None

Step = dict[str, str]  # a query's intermediate columns, by name
MOST_COLUMNS = {"postgres": 1600, "sqlite": 2000}  # in one SELECT
_TEXT_TYPES = "('text', 'varchar', 'character varying')"
_MOST_ARGUMENTS = 100  # of a function
_FEW = 8  # values, up to which a CASE is as fast as an array
# What is trimmed from a cell: the characters that `str.strip` takes.
_SPACES = (
    string.whitespace
    + "\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000"
    + "".join(map(chr, range(0x2000, 0x200B)))
)
LARGEST = 1e150  # PostgreSQL fails the whole query if a product overflows, or underflows
_PLAIN = r"^[[:space:]]*[+-]?([0-9]+([.][0-9]*)?|[.][0-9]+)([eE][+-]?[0-9]{1,3})?[[:space:]]*$"
_ISO = "^[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
_ISO += "([ T]([01][0-9]|2[0-3])(:[0-5][0-9]){1,2})?$"


def number(value: float) -> str:
    """A float in SQL. It has an exponent, or DuckDB would take it for a decimal."""
    text = repr(float(value))
    if "e" not in text:
        text += "e0"
    return f"({text})" if text.startswith("-") else text


def total(terms: Sequence[str]) -> str:
    """The terms' sum, as a balanced tree, since databases limit how deep an expression can be."""
    if len(terms) <= _FEW:
        return "(" + "\n    + ".join(terms) + ")"
    half = len(terms) // 2
    return total([total(terms[:half]), total(terms[half:])])


def case(
    subject: str, branches: Iterable[tuple[object, object]], otherwise: object = "NULL"
) -> str:
    """A CASE of (when, then) branches. If the subject is "", each `when` is a condition."""
    whens = "".join(f" WHEN {when} THEN {then}" for when, then in branches)
    start = f"CASE {subject}".rstrip()
    return f"{start}{whens} ELSE {otherwise} END" if whens else str(otherwise)


class Dialect:
    """Writes expressions for one database."""

    def __init__(self, name: str) -> None:
        self.name = name

    def identifier(self, name: str) -> str:
        if "\0" in name or not name:
            raise InputError(f"The name {quoted(name)} cannot be exported: SQL cannot spell it.")
        return exp.to_identifier(name, quoted=True).sql(self.name)

    def text(self, value: str) -> str:
        """A string in SQL. All but plain ASCII is given by code, to survive any encoding."""
        if "\0" in value:
            raise InputError(f"{quoted(value)} cannot be exported: SQL's text cannot hold a NUL.")
        pieces = []
        for i, piece in enumerate(re.split(r"([^ -~]|[\\%])", value)):
            if i % 2:  # every other piece is a character that the value was split at
                pieces.append(f"{'CHAR' if self.name == 'sqlite' else 'CHR'}({ord(piece)})")
            elif piece or not value:
                pieces.append(exp.convert(piece).sql(self.name))
        return pieces[0] if len(pieces) == 1 else self.joined(pieces)

    def joined(self, pieces: list[str]) -> str:
        """The strings end to end. Many are joined in halves, to keep the expression shallow."""
        if len(pieces) > _MOST_ARGUMENTS:
            half = len(pieces) // 2
            pieces = [self.joined(pieces[:half]), self.joined(pieces[half:])]
        return f"({' || '.join(pieces)})"

    def call(self, template: str, *arguments: str) -> str:
        """Translate and fill a template, which is in PostgreSQL's dialect with {} for arguments."""
        return _translated(template, self.name).format(*arguments)

    def greatest(self, values: Sequence[str]) -> str:
        if len(values) > _MOST_ARGUMENTS:
            half = len(values) // 2
            values = [self.greatest(values[:half]), self.greatest(values[half:])]
        return f"{'MAX' if self.name == 'sqlite' else 'GREATEST'}({', '.join(values)})"

    def as_float(self, value: str) -> str:
        return self.call("CAST({} AS DOUBLE PRECISION)", value)

    def as_text(self, value: str) -> str:
        text = self.call("CAST({} AS TEXT)", value)
        return f"({text} COLLATE BINARY)" if self.name == "sqlite" else text

    def number_or_null(self, value: str) -> str:
        """A cell of any type as a float. SQLite's own cast would take 12abc for 12."""
        if self.name == "duckdb":
            return f"TRY_CAST({value} AS DOUBLE)"
        if self.name == "sqlite":
            return case("", [(f"({value}) = CAST({value} AS NUMERIC)", self.as_float(value))])
        text = self.as_text(value)
        truth = self.is_typed(value), case(text, [("'true'", 1), ("'false'", 0)])
        size = f"ABS(CAST({text} AS NUMERIC))"
        ranges = [
            (f"{size} < {number(1 / LARGEST)}", 0),
            (f"{size} <= {number(LARGEST)}", self.as_float(text)),
        ]
        return case("", [(f"{text} ~ '{_PLAIN}'", case("", ranges)), truth])

    def seconds_of(self, text: str) -> str:
        """The seconds since 1970 of an ISO date without a time zone; or NULL, for other text."""
        if self.name == "postgres":
            # The day is added to the first of its month, as a cast would fail on 30 February.
            first = f"CAST(OVERLAY({text} PLACING '01' FROM 9) AS TIMESTAMP)"
            day = f"{first} + (CAST(SUBSTR({text}, 9, 2) AS INTEGER) - 1) * INTERVAL '1 day'"
            is_real = f"EXTRACT(MONTH FROM {day}) = EXTRACT(MONTH FROM {first})"
            seconds = case("", [(is_real, self.as_float(f"EXTRACT(EPOCH FROM {day})"))])
            return case("", [(f"{text} ~ '{_ISO}'", seconds)])
        if self.name == "duckdb":
            seconds = self.as_float(f"EPOCH(TRY_CAST({text} AS TIMESTAMP))")
            return case("", [(f"REGEXP_MATCHES({text}, '{_ISO}')", seconds)])
        is_plain = (
            f"DATE(JULIANDAY({text})) = SUBSTR({text}, 1, 10) AND LENGTH({text}) IN (10, 16, 19)"
        )
        return case("", [(is_plain, f"ROUND((JULIANDAY({text}) - 2440587.5) * 86400)")])

    def is_typed(self, value: str) -> str:
        """Whether the database has made the cell something other than text."""
        function = "pg_typeof" if self.name == "postgres" else "typeof"
        return f"LOWER({self.as_text(f'{function}({value})')}) NOT IN {_TEXT_TYPES}"

    def trimmed(self, text: str) -> str:
        return f"TRIM({text}, {self.text(_SPACES)})"

    def chosen(self, index: str, values: Sequence[float]) -> str:
        """The value at the index, which counts from 0. An index of NULL gives 0."""
        non_zero = [(i, number(value)) for i, value in enumerate(values) if value]
        if self.name == "sqlite" or len(non_zero) <= _FEW:
            return case(index, non_zero, 0)
        listed = ",".join(number(value).strip("()") if value else "0" for value in values)
        if self.name == "duckdb":  # it reads one string far faster than so many literals
            return f"COALESCE(CAST('[{listed}]' AS DOUBLE[])[{index} + 1], 0)"
        return f"COALESCE((CAST('{{{listed}}}' AS DOUBLE PRECISION[]))[{index} + 1], 0)"

    def query(self, table: str, alias: str, steps: list[Step], outputs: Step) -> str:
        """A SELECT of the table's columns and the outputs. A step can use earlier ones' columns."""
        steps = [step for step in steps if step]
        source = f"{table} AS {alias}"
        if self.name != "duckdb":
            return self._chain(source, alias, steps, outputs)
        for step in steps:
            source = f"(SELECT *,\n{_listed(step)}\nFROM {source}) AS {alias}"
        helpers = ", ".join(name for step in steps for name in step)
        return f"SELECT * EXCLUDE ({helpers}),\n{_listed(outputs)}\nFROM {source}"

    def _chain(self, source: str, alias: str, steps: list[Step], outputs: Step) -> str:
        """The query as a chain of WITH tables, for the databases that have no EXCLUDE.

        Each step passes on the columns that a later one needs, and in PostgreSQL the table's row.
        SQLite cannot pass on a row, so there the chain runs for each row, and gives a JSON array.
        """
        is_sqlite = self.name == "sqlite"
        # OFFSET keeps the planner from copying an expression to each place that uses it.
        barrier = "LIMIT -1 OFFSET 0" if is_sqlite else "OFFSET 0"
        row = f"{alias}_row"
        columns = {} if is_sqlite else {row: alias}
        names_used = [
            set(re.findall(r"\w+", " ".join(step.values()))) for step in [*steps, outputs]
        ]
        previous = "" if is_sqlite else f"FROM {source}"
        tables = []
        for i, step in enumerate(steps):
            needed = {row}.union(*names_used[i + 1 :])
            columns = {name: value for name, value in columns.items() if name in needed} | step
            self._require_few(columns)
            tables.append(f"{alias}{i} AS (SELECT\n{_listed(columns)}\n{previous} {barrier})")
            previous = f"FROM {alias}{i}"
            columns = {name: name for name in columns}
        self._require_few(outputs)
        start = "WITH " + ",\n".join(tables)
        if not is_sqlite:
            return f"{start}\nSELECT ({row}).*,\n{_listed(outputs)}\n{previous}"
        values = list(outputs.values())
        groups = (
            ", ".join(values[k : k + _MOST_ARGUMENTS])
            for k in range(0, len(values), _MOST_ARGUMENTS)
        )
        packed = "JSON_ARRAY(" + ", ".join(f"JSON_ARRAY({group})" for group in groups) + ")"
        unpacked = {
            name: "JSON_EXTRACT({}.value, '$[{}][{}]')".format(row, *divmod(k, _MOST_ARGUMENTS))
            for k, name in enumerate(outputs)
        }
        answers = f"JSON_EACH(({start}\nSELECT JSON_ARRAY({packed})\n{previous})) AS {row}"
        return f"SELECT {alias}.*,\n{_listed(unpacked)}\nFROM {source} CROSS JOIN {answers}"

    def _require_few(self, columns: Step) -> None:
        if self.name in MOST_COLUMNS and len(columns) > MOST_COLUMNS[self.name]:
            raise InputError(
                f"This model cannot be exported to {self.name}: it needs {len(columns):,} values "
                f"at once, and the limit is {MOST_COLUMNS[self.name]:,}. DuckDB has none."
            )


def _listed(columns: Step) -> str:
    """The columns as a SELECT lists them, one on each line."""
    return ",\n".join(
        f"  {name}" if value == name else f"  {value} AS {name}" for name, value in columns.items()
    )


@functools.cache
def _translated(template: str, dialect: str) -> str:
    translated = sqlglot.transpile(template.replace("{}", "argument"), "postgres", dialect)[0]
    return translated.replace("argument", "{}")
