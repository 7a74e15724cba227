"""What a table's export in Python runs. `portable.Portable` describes its model."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from numbers import Number
from typing import Any

from ...._runtime.calibration import MOST_FALL, SMALLEST_ROOM, is_within
from ...._runtime.dates import DAY, EPOCH, moment_of
from ...._runtime.masking import masked
from ...._runtime.spelling import (
    MISSING,
    Lookup,
    category_by_key,
    fault_in_keys,
    places_by_key,
    plain_amount,
    spelling_of,
)
from ...._runtime.tokens import TOKENIZERS
from ...._runtime.unicode import normalised
from .rows import SparseRows


class Table:
    """Reads a record's cells, turns them into features, and scores those."""

    def __init__(self, model: dict[str, Any]) -> None:
        self.model, self.classes = model, model["classes"]
        self.weights = SparseRows(model["weights"])
        self.vectors = model["vectors"] and SparseRows(model["vectors"])
        self.columns = [column["name"] for column in model["columns"]]
        self.units = {column["name"]: column["unit"] or "" for column in model["columns"]}
        self.lengths = {column["name"]: column["length"] for column in model["columns"]}
        by_kind: dict[str, Any] = {
            "number": self._number,
            "category": self._word,
            "text": self._text,
        }
        by_kind |= {"date": self._date, "vector": self._vector}
        self.readers = [by_kind[column["kind"]] for column in model["columns"]]
        self.find_name = Lookup(model["names"])
        self.indices = {str(index): place for place, index in enumerate(model["indices"])}
        for factor in model["factors"]:
            factor["places"] = {word: i for i, word in enumerate(factor["categories"])}
            factor["by_key"] = places_by_key(factor["places"])
        for bag in model["bags"]:
            bag["places"] = {term: i for i, term in enumerate(bag["terms"])}

    def predict(self, record: Any) -> Any:
        scores, cut = self.scores(record), self.model["cut"]
        if cuts := self.model["label_cuts"]:
            return [
                label
                for label, score, least in zip(self.classes, scores, cuts, strict=True)
                if score >= least
            ]
        if len(scores) > 1:
            return self.classes[scores.index(max(scores))]
        return self.classes[scores[0] >= cut if self.model["cut_is_positive"] else scores[0] > cut]

    def scores(self, record: Any) -> list[float]:
        features = dict(self._indexed(record) if self.indices else self._features(record))
        if self.model["kernel"]:
            features = {i: self._kernel(features, i) for i in range(len(self.vectors))}
        sums = [0.0] * len(self.model["intercepts"])
        for place, value in features.items():
            for plane, weight in self.weights.entries(place):
                sums[plane] += value * weight
        unit = self.model["unit"]
        scores = [
            (total + b) * unit for total, b in zip(sums, self.model["intercepts"], strict=True)
        ]
        if not math.isfinite(sum(scores)):
            raise ValueError("The scores overflow: a value in the record is too large.")
        return scores

    def probabilities(self, record: Any) -> list[float]:
        calibration = self.model["calibration"]
        logits = [calibration["slope"] * s + calibration["intercept"] for s in self.scores(record)]
        if self.model["label_cuts"]:
            return [math.exp(min(z, 0)) / (1 + math.exp(-abs(z))) for z in logits]
        if len(logits) == 1:
            logits = [0.0, logits[0]]
        elif calibration["neurons"]:
            logits = [min(z, 0) - math.log1p(math.exp(-abs(z))) for z in logits]
        top = max(logits)
        odds = [math.exp(z - top) for z in logits]
        total = sum(odds)
        chances = [class_odds / total for class_odds in odds]
        return self._bent(chances, calibration["curve"]) if calibration["curve"] else chances

    def _bent(self, chances: list[float], curve: list[float]) -> list[float]:
        """The probabilities, with the largest moved to where the curve puts it."""
        top, even = max(chances), 1 / len(chances)
        x = top * (len(curve) - 1)
        knot = min(int(x), len(curve) - 2)
        wanted = curve[knot] + (x - knot) * (curve[knot + 1] - curve[knot])
        rise = max(wanted - top, 0) / max(1 - top, SMALLEST_ROOM)
        fall = min(max(top - wanted, 0) / max(top - even, SMALLEST_ROOM), MOST_FALL)
        mixed = [chance * (1 - rise - fall) + fall * even for chance in chances]
        mixed[chances.index(top)] += rise
        return mixed

    def _is_familiar(self, record: Any) -> bool:
        """Whether the model knows something in the record, and each number is a usual one."""
        if self.indices:
            return any(value for _, value in self._indexed(record))
        model, row = self.model, self._row(record)
        numbers = [(term, row[term["column"]]) for term in model["numbers"]]
        if not all(is_within(x, term["usual"]) for term, x in numbers if term["usual"]):
            return False
        factors = (
            model["factors"][h["factors"][0]] for h in model["one_hots"] if not h["factors"][1:]
        )
        return (
            any(x == x and (x or not term["is_sparse"]) for term, x in numbers)
            or any(row[f["column"]] and self._level(f, row[f["column"]]) >= 0 for f in factors)
            or any(any(self._terms(bag, row[bag["column"]])) for bag in model["bags"])
        )

    def confident(self, record: Any) -> bool:
        """Whether the best class leads by enough to be trusted."""
        calibration, scores = self.model["calibration"], sorted(self.scores(record))
        if not self._is_familiar(record):
            return False
        if len(scores) > 1:
            return (
                calibration["slope"] * (scores[-1] - scores[-2]) >= calibration["least_confidence"]
            )
        z = calibration["slope"] * scores[0] + calibration["intercept"]
        return (z if scores[0] >= self.model["cut"] else -z) >= calibration["least_confidence"]

    def _cells(self, record: Any) -> list[Any]:
        """The record's cells, in the order of the columns."""
        if not hasattr(record, "keys"):
            cells = [record] if isinstance(record, str) else list(record)
            if len(cells) != len(self.columns):
                raise ValueError(f"A list needs {len(self.columns)} cells, not {len(cells)}.")
            return cells
        by_name, unknown = {}, []
        for key, cell in record.items():
            if (place := self.find_name(str(key).strip())) < 0:
                unknown.append(str(key))
            else:
                by_name[self.find_name.words[place]] = cell
        absent = [name for name in self.model["expected"] if name not in by_name]
        is_empty = len(absent) == len(self.columns)
        if fault := fault_in_keys(absent, unknown, self.model["required"], is_empty):
            raise ValueError(fault)
        return list(map(by_name.get, self.columns))

    def _number(self, name: str, cell: Any) -> float:
        """The cell as a float, which is NaN if it is missing."""
        if not isinstance(cell, Number):
            word = self._word(name, cell)
            if word in self.model["missing_numbers"]:
                return math.nan
            if (cell := plain_amount(word, self.model["decimal"], self.units[name])) is None:
                raise ValueError(f"column {name!r}: {word!r} is not a number.")
        if math.isinf(number := float(cell)):
            raise ValueError(f"column {name!r}: the value is infinite.")
        return math.nan if number in self.model["missing_values"] else number

    def _word(self, name: str, cell: Any) -> str:
        """The cell as a file would hold it, or "" if it is missing."""
        if hasattr(cell, "__len__") and not isinstance(cell, (str, bytes)):
            raise ValueError(f"the column {name!r} holds lists or records.")
        word = spelling_of(cell).strip()
        return "" if word in self.model["missing_words"] else normalised("NFC", word)

    def _text(self, name: str, cell: Any) -> str:
        return self._word(name, " ".join(map(spelling_of, cell)) if type(cell) is list else cell)

    def _date(self, name: str, cell: Any) -> Any:
        word = self._word(name, cell)
        return None if word in MISSING else moment_of(name, word, self.model["day_first"])

    def _vector(self, name: str, cell: Any) -> list[float]:
        if isinstance(cell, str) or not hasattr(cell, "__len__"):
            word = self._word(name, cell)
            cell = [] if word in MISSING else word.strip("[]").replace(",", " ").split()
        vector, length = list(map(float, cell)), self.lengths[name]
        if len(vector) not in (0, length) or not math.isfinite(sum(vector)):
            raise ValueError(f"column {name!r}: a vector must have {length} finite numbers.")
        return vector

    def _part(self, part: dict[str, Any], row: list[Any]) -> float:
        kind, cell = part["kind"], row[part["column"]]
        if not cell or (kind == "days" and not row[part["other"]]):
            return math.nan
        if kind == "entry":
            return cell[part["other"]]
        if kind == "days":
            return (row[part["other"]].universal - cell.universal) / DAY
        time = EPOCH + timedelta(seconds=int(cell.local))
        return float({"hour": time.hour, "weekday": time.weekday(), "month": time.month}[kind])

    def _row(self, record: Any) -> list[Any]:
        """The record's clean cells, in the order of the columns, and then its parts."""
        pairs = zip(self.readers, self.columns, self._cells(record), strict=True)
        row: list[Any] = [read(name, cell) for read, name, cell in pairs]
        return row + [self._part(part, row) for part in self.model["parts"]]

    def _features(self, record: Any) -> Iterator[tuple[int, float]]:
        """Each feature's place and value."""
        model, row = self.model, self._row(record)
        for number in model["numbers"]:
            x = number["mean"] if math.isnan(row[number["column"]]) else row[number["column"]]
            if x is None:
                raise ValueError(f"The record has no {self.columns[number['column']]!r}.")
            yield number["place"], (x - number["offset"]) / number["scale"]
        for ramp in model["ramps"]:
            if not math.isnan(x := row[ramp["column"]]):
                height = min(max((x - ramp["low"]) / (ramp["high"] - ramp["low"]), 0), 1)
                yield ramp["place"], (height - ramp["centre"]) / ramp["scale"]
        levels = [self._level(factor, row[factor["column"]]) for factor in model["factors"]]
        for one_hot in model["one_hots"]:
            pairs = zip(one_hot["factors"], one_hot["strides"], strict=True)
            steps = [
                levels[factor] * stride if levels[factor] >= 0 else -1 for factor, stride in pairs
            ]
            if min(steps) >= 0:
                yield one_hot["place"] + sum(steps), 1.0
        for unit in model["conjunctions"]:
            tests = zip(unit["columns"], unit["factors"], unit["thresholds"], strict=True)
            passed = (
                row[j] > least
                if factor < 0
                else levels[factor] >= 0 and int(least) >> levels[factor] & 1
                for j, factor, least in tests
            )
            # Each test that passes sets one bit of the feature's place.
            yield unit["place"] + sum(is_passed << bit for bit, is_passed in enumerate(passed)), 1.0
        for bag in model["bags"]:
            yield from self._terms(bag, row[bag["column"]])

    def _level(self, factor: dict[str, Any], cell: Any) -> int:
        """The cell's level in the factor, or −1 if it has none."""
        if isinstance(cell, float):
            return -1 if math.isnan(cell) else bisect_left(factor["edges"], cell)
        places = factor["places"]
        return places[cell] if cell in places else category_by_key(factor["by_key"], cell)

    def _terms(self, bag: dict[str, Any], text: str) -> Iterator[tuple[int, float]]:
        """The place and the value of each of the text's known terms."""
        tokenizer = TOKENIZERS[self.model["tokenizer"]]
        if bag["recurring"] is not None:
            text = masked(text, bag["recurring"])
        counts = Counter(
            tokenizer.character_runs(text, bag["shortest"], bag["longest"])
            if bag["characters"]
            else tokenizer.terms(text, bag["longest"])
        )
        known = {bag["places"][term]: n for term, n in counts.items() if term in bag["places"]}
        if bag["rows"] is None:  # without TF-IDF
            values, length = [1.0] * len(known), math.sqrt(len(counts))
        else:
            values = [
                (1 + math.log(count)) * (1 + math.log((1 + bag["texts"]) / (1 + bag["rows"][i])))
                for i, count in known.items()
            ]
            length = math.hypot(*values)
        return ((bag["place"] + i, value / length) for i, value in zip(known, values, strict=True))

    def _indexed(self, record: Any) -> Iterator[tuple[int, float]]:
        """The place and the value of each feature of a sparse row."""
        for index, value in record.items() if hasattr(record, "keys") else enumerate(record):
            if not str(index).isdecimal():
                raise ValueError(
                    "This model was trained on sparse rows, and takes numbers by index."
                )
            if str(index) in self.indices:
                yield self.indices[str(index)], float(value)

    def _kernel(self, features: dict[int, float], row: int) -> float:
        """The kernel between the features and the support vector in this row."""
        kernel, vector = self.model["kernel"], dict(self.vectors.entries(row))
        if kernel["name"] == "poly":
            product = sum(value * vector.get(place, 0) for place, value in features.items())
            return (kernel["gamma"] * product + kernel["coef0"]) ** kernel["degree"]
        gaps = (features.get(j, 0) - vector.get(j, 0) for j in features.keys() | vector.keys())
        return math.exp(-kernel["gamma"] * sum(gap * gap for gap in gaps))
