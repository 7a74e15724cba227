"""A model as one SELECT. Its steps read the cells, find their levels, and sum the scores."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ..._base.text import listed
from ..._runtime.calibration import MOST_FALL, SMALLEST_ROOM
from ..._runtime.vocabulary import NOWHERE
from .portable import Factor, OneHotTerm, Part, Portable, Ramp, portable_of
from .request import Exported, ExportRequest
from .sources import for_comment, opening_comment
from .spellings import spellings_of, typed_spellings
from .sql_dialect import LARGEST, Dialect, Step, case, number, total

_USAGE = """
Run it in {dialect}. It selects each row of the table {table}, with its prediction and its scores.
A column may have any type. NULL is a missing cell, as are the usual spellings of one.
A number is written plainly, as in -1.5e3, and a date as ISO or in the database's own type.
A row with any other text there, or with a number beyond 1e150, gets NULL as its answer.
A category matches in any usual case and padding.
"""
_COMMON = 64  # categories of a column that are first tried as they are spelt, which is faster
_SMALLEST_EXPONENT = -700  # PostgreSQL's EXP fails where its result would be 0


def write(request: ExportRequest) -> Exported:
    model = portable_of(request.saved)
    dialect = Dialect(request.dialect)
    names = [column.name for column in model.columns]
    if request.dialect != "postgres" and len({name.lower() for name in names}) < len(names):
        raise InputError(
            f"The columns {listed(names, 20)} cannot be exported to {request.dialect}, in which "
            "two names that differ only in case are one."
        )
    query = _Query(model, dialect)
    outputs = query.outputs(request.saved.class_names())
    table = ".".join(map(dialect.identifier, request.table.split(".")))
    named = {dialect.identifier(name): value for name, value in outputs.items()}
    usage = _USAGE.format(dialect=request.dialect, table=for_comment(request.table))
    select = dialect.query(table, query.prefix, list(query.steps.values()), named)
    comment = (
        opening_comment(model, request.saved.provenance, usage, "--")
        .encode("ascii", "backslashreplace")
        .decode()
    )
    return Exported(f"{comment}{select}\n".encode(), names, [*outputs])


class _Query:
    """The steps from a table's cells to the scores."""

    def __init__(self, model: Portable, dialect: Dialect) -> None:
        self.model = model
        self.sql = dialect
        self.prefix = "_rb"  # of the query's intermediate columns, and of none of the table's
        while any(name.lower().startswith(self.prefix) for name in model.names):
            self.prefix += "_"
        stages = (
            "cells",
            "trimmed",
            "keys",
            "levels",
            "places",
            "scores",
            "best",
            "odds",
            "total",
            "top",
            "wanted",
            "mix",
        )
        self.steps: dict[str, Step] = {stage: {} for stage in stages}
        self.w = _dense_weights(model)
        # These hold expressions: one for each numeric column, each factor, and each score.
        self.numbers = {term.column: self._number(term.column) for term in model.numbers}
        self.unread: list[str] = []  # for each date: whether it is neither missing nor read
        self._moment = functools.cache(self._read_moment)
        for place, part in enumerate(model.parts, len(model.columns)):
            self.numbers[place] = self._column("levels", self._part(part))
        self.levels = list(map(self._level, model.factors))
        self.scores: list[str] = []
        terms_by_score = zip(self._readable(), *self._terms(), strict=True)
        for b, terms in zip(model.intercepts, terms_by_score, strict=True):
            summed = total([dialect.as_float(number(b)), *terms])
            self.scores.append(self._column("scores", f"{summed} * {number(model.unit)}"))

    def _column(self, stage: str, value: str) -> str:
        """Add a column to a step, and return its name."""
        name = f"{self.prefix}_{stage}{len(self.steps[stage])}"
        self.steps[stage][name] = value
        return name

    def _cell(self, column: int) -> str:
        return f"{self.prefix}.{self.sql.identifier(self.model.columns[column].name)}"

    def _number(self, column: int) -> str:
        """Add a numeric cell's value, which is NULL if it is missing or is no number."""
        x = self._column("cells", self.sql.number_or_null(self._cell(column)))
        tests = [_is_finite(x)]
        tests += [f"{x} <> {number(missing)}" for missing in self.model.missing_values]
        return self._column("levels", case("", [(" AND ".join(tests), x)]))

    def _read_moment(self, column: int) -> tuple[str, str, str]:
        """Add a date's text, and its seconds since 1970 by its own clock and by the world's."""
        sql, cell = self.sql, self._cell(column)
        text = self._column("cells", sql.trimmed(sql.as_text(cell)))
        local = self._column("trimmed", sql.seconds_of(f"SUBSTR({text}, 1, 19)"))
        zone = self._column("trimmed", f"LTRIM(SUBSTR({text}, 20), '.0123456789')")
        hours, minutes = (
            sql.number_or_null(part)
            for part in (f"SUBSTR({zone}, 2, 2)", f"'0' || REPLACE(SUBSTR({zone}, 4), ':', '')")
        )
        sign = case(f"SUBSTR({zone}, 1, 1)", [("'+'", 1), ("'-'", -1)])
        offset = case(
            "", [(f"{zone} IN ('', 'Z')", 0)], f"{sign} * (3600 * {hours} + 60 * {minutes})"
        )
        universal = self._column("keys", f"{local} - {offset}")
        missing = ", ".join(map(sql.text, self.model.missing_numbers))
        self.unread.append(f"{universal} IS NULL AND {text} NOT IN ({missing})")
        return text, local, universal

    def _part(self, part: Part) -> str:
        text, local, universal = self._moment(part.column)
        if part.kind == "days":
            return f"({self._moment(part.other)[2]} - {universal}) / 86400"
        if part.kind == "month":
            return f"0 * {local} + {self.sql.number_or_null(f'SUBSTR({text}, 6, 2)')}"
        whole, period = (
            (f"FLOOR({local} / 3600)", 24)
            if part.kind == "hour"
            else (f"(FLOOR({local} / 86400) + 3)", 7)
        )
        return f"{whole} - {period} * FLOOR({whole} / {number(period)})"

    def _readable(self) -> list[str]:
        """For each score, a term that is 0, or NULL if a numeric cell holds something else."""
        missing = ", ".join(map(self.sql.text, sorted({*self.model.missing_numbers, "nan", "NaN"})))
        checks = ["0"]
        for cell in (self._cell(term.column) for term in self.model.numbers):
            is_spelt_missing = f"{self.sql.trimmed(self.sql.as_text(cell))} IN ({missing})"
            tests = _is_finite(self.sql.number_or_null(cell)), f"{cell} IS NULL", is_spelt_missing
            checks.append(case("", [(test, 0) for test in tests]))
        readable = self._column("cells", total(checks))
        return [case("", [(test, "NULL") for test in self.unread], readable)] * len(
            self.model.intercepts
        )

    def _level(self, factor: Factor) -> str:
        """An expression for a cell's level in the factor, which is NULL if it has none."""
        if factor.column in self.numbers:
            x = self.numbers[factor.column]
            below = [(f"{x} <= {number(edge)}", level) for level, edge in enumerate(factor.edges)]
            return case("", [*below, (f"{x} IS NOT NULL", len(factor.edges))])
        quick = self._quick_level(factor)
        by_spelling = self._level_by_spelling(factor, quick)
        return self._column("levels", f"COALESCE({quick}, NULLIF({by_spelling}, {NOWHERE}))")

    def _quick_level(self, factor: Factor) -> str:
        """Add the level of a cell that is exactly a common category, or is a boolean or a date."""
        cell = self._cell(factor.column)
        text = self.sql.as_text(cell)
        common = [(word, level) for level, word in enumerate(factor.categories[:_COMMON])]
        level = self._by_text(text, common)
        if typed := typed_spellings(factor.categories):
            if_typed = self._by_text(text, typed.items(), level)
            level = case("", [(self.sql.is_typed(cell), if_typed)], level)
        return self._column("cells", level)

    def _level_by_spelling(self, factor: Factor, quick: str) -> str:
        """An expression that seeks a cell in the tables of `Spellings`, where `quick` is NULL."""
        sql = self.sql
        text = self._column("cells", f"COALESCE({sql.as_text(self._cell(factor.column))}, '')")
        trimmed = self._column("trimmed", case("", [(f"{quick} IS NULL", sql.trimmed(text))]))
        ends_in_period = f"LENGTH({trimmed}) > 1 AND SUBSTR({trimmed}, LENGTH({trimmed})) = '.'"
        shortened = f"SUBSTR({trimmed}, 1, LENGTH({trimmed}) - 1)"
        key = self._column("keys", f"LOWER({case('', [(ends_in_period, shortened)], trimmed)})")
        exact, by_key, by_number = spellings_of(factor.categories, self.model.missing_words)
        # A database's LOWER may know all scripts, and not only ASCII.
        by_key |= {word.lower(): level for word, level in by_key.items()}
        # Each table falls back on the next, so the expression is built from the last.
        lookup = "NULL"
        if by_number:
            value = self._column("keys", sql.number_or_null(trimmed))
            lookup = case(value, [(number(x), level) for x, level in by_number.items()])
        lookup = self._by_text(key, by_key.items(), lookup)
        return self._by_text(trimmed, exact.items(), lookup)

    def _by_text(
        self, subject: str, levels: Iterable[tuple[str, int]], otherwise: str = "NULL"
    ) -> str:
        """A CASE that gives the level of the word that the subject equals."""
        return case(subject, [(self.sql.text(word), level) for word, level in levels], otherwise)

    def _terms(self) -> Iterator[list[str]]:
        """What each term of the model adds to each score."""
        model = self.model
        for term in model.numbers:
            x = self.numbers[term.column]
            x = x if term.mean is None else f"COALESCE({x}, {number(term.mean)})"
            x = self._column("places", f"({x} - {number(term.offset)}) / {number(term.scale)}")
            yield [f"{x} * {number(weight)}" for weight in self.w[term.place]]
        ramps_by_column: dict[int, list[Ramp]] = defaultdict(list)
        for ramp in model.ramps:
            ramps_by_column[ramp.column].append(ramp)
        yield from map(self._curves, ramps_by_column.values())
        yield from map(self._lookups, model.one_hots)
        for unit in model.conjunctions:
            tests = map(self._test, unit.columns, unit.factors, unit.thresholds)
            bits = [case("", [(test, 1 << bit)], 0) for bit, test in enumerate(tests)]
            yield self._chosen(" + ".join(bits), unit.place, 2 ** len(bits))

    def _test(self, column: int, factor: int, threshold: float) -> str:
        if factor < 0:
            return f"{self.numbers[column]} > {number(threshold)}"
        levels = [str(level) for level in range(31) if int(threshold) >> level & 1]
        return f"{self.levels[factor]} IN ({', '.join(levels) or NOWHERE})"

    def _curves(self, ramps: list[Ramp]) -> list[str]:
        """What one column's ramps add to each score.

        They lie end to end, so together they are a line between each two knots.
        """
        x = self.numbers[ramps[0].column]
        curves = []
        rises = self.w[[ramp.place for ramp in ramps]].T / [ramp.scale for ramp in ramps]
        for rise in rises:
            first_height = -rise @ [ramp.centre for ramp in ramps]
            heights = list(accumulate(rise, initial=first_height))  # at the knots
            branches = [
                (f"{x} IS NULL", "0"),
                (f"{x} <= {number(ramps[0].low)}", number(heights[0])),
            ]
            for ramp, start, gain in zip(ramps, heights, rise, strict=False):
                slope = number(gain / (ramp.high - ramp.low))
                line = f"{number(start)} + ({x} - {number(ramp.low)}) * {slope}"
                branches.append((f"{x} <= {number(ramp.high)}", line))
            curves.append(case("", branches, number(heights[-1])))
        return curves

    def _lookups(self, one_hot: OneHotTerm) -> list[str]:
        """What a one-hot term adds to each score."""
        pairs = zip(one_hot.factors, one_hot.strides, strict=True)
        index = " + ".join(f"{self.levels[factor]} * {stride}" for factor, stride in pairs)
        first = self.model.factors[one_hot.factors[0]]
        count = len(first.edges) + 1 if first.column in self.numbers else len(first.categories)
        return self._chosen(index, one_hot.place, count * one_hot.strides[0])

    def _chosen(self, index: str, place: int, count: int) -> list[str]:
        """The weights of the feature at the index, among so many from this place on."""
        index = self._column("places", f"CAST({index} AS INTEGER)")
        return [self.sql.chosen(index, w) for w in self.w[place : place + count].T.tolist()]

    def outputs(self, class_names: list[str]) -> dict[str, str]:
        """The query's own columns, by name. A name that the table has gets a prefix."""
        model = self.model
        columns = {"prediction": self._prediction(class_names)}
        # A database may ignore a name's case, and its end. Numbers then tell the classes apart.
        if len({name.lower().encode()[:40] for name in class_names}) < len(class_names):
            class_names = [f"{k}_{name}" for k, name in enumerate(class_names, 1)]
        if len(self.scores) == 1 and not model.label_cuts:
            columns["score"] = self.scores[0]
        else:
            scores = zip(class_names, self.scores, strict=True)
            columns |= {f"score_{name}": score for name, score in scores}
        if model.calibration:
            chances = zip(class_names, self._probabilities(), strict=True)
            columns |= {f"probability_{name}": chance for name, chance in chances}
        if model.abstains:
            columns["confident"] = case(
                "",
                [
                    (self._familiar(), f"({self._confident()})"),
                    (f"{self.scores[0]} IS NOT NULL", "FALSE"),
                ],
            )
        taken = {name.lower() for name in model.names}
        return {
            f"output_{name}" if name.lower() in taken else name: value
            for name, value in columns.items()
        }

    def _prediction(self, class_names: list[str]) -> str:
        model, scores = self.model, self.scores
        labels = list(map(self._label, model.classes))
        if model.label_cuts:
            return self._label_list(class_names, model.label_cuts)
        if len(scores) == 1:
            passes = f"{scores[0]} {'>=' if model.cut_is_positive else '>'} {number(model.cut)}"
            return case("", [(passes, labels[1]), (f"{scores[0]} IS NOT NULL", labels[0])])
        best = self._column("best", self.sql.greatest(scores))
        return case(best, zip(scores, labels, strict=True))

    def _label(self, label: Any) -> str:
        return self.sql.text(label) if isinstance(label, str) else str(label).upper()

    def _label_list(self, names: list[str], cuts: list[float]) -> str:
        """The labels whose scores reach their cuts, with commas between them."""
        nothing = self.sql.text("")
        pieces = []
        for name, score, cut in zip(names, self.scores, cuts, strict=True):
            if_reached = f"{score} >= {number(cut)}", self.sql.text(f",{name}")
            pieces.append(case("", [if_reached, (f"{score} IS NOT NULL", nothing)]))
        return f"SUBSTR({self.sql.joined(pieces)}, 2)"  # without the first comma

    def _familiar(self) -> str:
        """A test of whether the model knows something in the row, and its numbers are usual."""
        known, unusual = [], []
        for term in self.model.numbers:
            x = self.numbers[term.column]
            known.append(f"{x} <> 0" if term.is_sparse else f"{x} IS NOT NULL")
            if term.usual:
                ends = np.reshape(term.usual, (3, 2))
                unusual.append(
                    " AND ".join(f"{x} NOT BETWEEN {number(a)} AND {number(b)}" for a, b in ends)
                )
        for factor, *others in (one_hot.factors for one_hot in self.model.one_hots):
            categories = self.model.factors[factor].categories
            if not others:
                known.append(
                    f"{self.levels[factor]} <> "
                    f"{categories.index('') if '' in categories else NOWHERE}"
                )
        branches = [(test, 0) for test in unusual] + [(test, 1) for test in known]
        return self._column("scores", case("", branches, 0)) + " = 1"

    def _confident(self) -> str:
        """An expression for whether the best score leads the next by enough to be trusted."""
        calibration, scores = self.model.calibration, self.scores
        assert calibration is not None and calibration.least_confidence is not None
        slope, least = number(calibration.slope), number(calibration.least_confidence)
        if len(scores) == 1:
            sign = case("", [(f"{scores[0]} >= {number(self.model.cut)}", 1)], -1)
            return f"{sign} * ({slope} * {scores[0]} + {number(calibration.intercept)}) >= {least}"
        best = self._column("best", self.sql.greatest(scores))
        # All the scores but one must lie far enough below the best.
        trailing = [
            case("", [(f"{slope} * ({best} - {score}) >= {least}", 1)], 0) for score in scores
        ]
        count = total([*trailing, f"0 * {best}"])  # the last term passes on a NULL
        return f"{count} >= {len(scores) - 1}"

    def _probabilities(self) -> list[str]:
        """An expression for each class's probability. EXP is never given a positive power."""
        calibration = self.model.calibration
        assert calibration is not None
        slope, intercept = number(calibration.slope), number(calibration.intercept)
        logits = [f"({slope} * {score} + {intercept})" for score in self.scores]
        # (z − |z|) / 2 is min(z, 0).
        if self.model.label_cuts:  # each label's sigmoid
            return [f"{_exp(f'({z} - ABS({z})) / 2')} / (1 + {_exp(f'-ABS({z})')})" for z in logits]
        if len(logits) == 1:
            logits = [f"(0 * {self.scores[0]})", logits[0]]
        elif calibration.neurons:  # the logarithm of each class's sigmoid
            logits = [f"(({z} - ABS({z})) / 2 - LN(1 + {_exp(f'-ABS({z})')}))" for z in logits]
        top = self._column("best", self.sql.greatest(logits))
        odds = [self._column("odds", _exp(f"{z} - {top}")) for z in logits]
        summed = self._column("total", total(odds))
        if calibration.curve:
            return self._bent(odds, summed, calibration.curve)
        return [f"{class_odds} / {summed}" for class_odds in odds]

    def _bent(self, odds: list[str], summed: str, curve: Sequence[float]) -> list[str]:
        """The probabilities, with the largest moved to where the curve puts it. Its odds are 1."""
        greatest, steps, even = self.sql.greatest, len(curve) - 1, number(1 / len(odds))
        top = self._column("top", f"1 / {summed}")
        first = self._column("top", case("", [(f"{x} = 1", k) for k, x in enumerate(odds)]))
        lines = [
            (
                f"{top} * {steps} <= {k + 1}",
                f"{number(low)} + ({top} * {steps} - {k}) * {number(high - low)}",
            )
            for k, (low, high) in enumerate(pairwise(curve))
        ]
        wanted, room = self._column("wanted", case("", lines)), number(SMALLEST_ROOM)
        rise = f"{greatest([f'{wanted} - {top}', '0'])} / {greatest([f'1 - {top}', room])}"
        fall = f"{greatest([f'{top} - {wanted}', '0'])} / {greatest([f'{top} - {even}', room])}"
        rise = self._column("mix", rise)
        fall = self._column("mix", f"-{greatest([f'-{fall}', number(-MOST_FALL)])}")
        return [
            f"{x} * {top} * (1 - {rise} - {fall}) + {fall} * {even} + {case(first, [(k, rise)], 0)}"
            for k, x in enumerate(odds)
        ]


def _exp(power: str) -> str:
    return case("", [(f"{power} < {_SMALLEST_EXPONENT}", 0)], f"EXP({power})")


def _is_finite(x: str) -> str:
    return f"ABS({x}) <= {number(LARGEST)}"


def _dense_weights(model: Portable) -> np.ndarray:
    """The weights as an array of shape (features, scores)."""
    weights = model.weights
    w = np.zeros((len(weights.counts), len(model.intercepts)))
    w[np.repeat(np.arange(len(w)), weights.counts), weights.places] = weights.values
    return w * weights.step
