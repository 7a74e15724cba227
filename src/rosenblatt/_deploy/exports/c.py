"""A model as one C99 header. The runtime's names start with rb_, which becomes the file's stem."""

import re
from itertools import accumulate

from ..._base.errors import InputError
from ..._base.text import quoted
from . import unicode_tables
from .c_data import Constants, Value, literal, string_literal
from .portable import Portable, portable_of
from .request import Exported, ExportRequest
from .sources import opening_comment, runtime_text
from .spellings import spellings_of

_USAGE = """
rb_cell record[RB_COLUMNS] = {{NULL, NAN}};
record[FIRST_COLUMN].text = "...";  // or, for a numeric column, .number = 1.5
THE_CALL

Fill in every cell. rb_scores and, if the model has them, rb_probabilities fill an array.
If the model abstains, rb_confident says whether to trust the answer.
It needs C99 or C++, and libm. It allocates nothing, and threads can share it.
A number is written plainly, as in -1.5e3, and a date as in 2025-01-31T09:30:00+01:00.
A category matches in any usual case and padding.

With -DROSENBLATT_MAIN this is a program. It reads tab-separated rows under a header, in which
quotes mean nothing, and prints a label for each. --scores adds the scores.
  cc -O2 -x c -DROSENBLATT_MAIN this_file.h -o predict -lm
"""
_CALL = """int answer = rb_predict(record);  // a class, or a negative error
puts(rb_label(answer));"""
_CALL_FOR_LABELS = """int labels[RB_CLASSES];
int count = rb_predict(record, labels);  // or a negative error
for (int at = 0; at < count; at++) puts(rb_label(labels[at]));"""
_TEXT_LIMITS = """
A text is UTF-8, composed or not. It can have RB_MAX_TEXT bytes, both as given and when it is
normalised, and 31 marks on one character. Past that, the answer is RB_TEXT_TOO_LONG.
The limit is 8000 on a 64-bit machine and else 1000, unless you define it, up to 28000.
Scoring takes 11 bytes of stack for each of those.
"""
# C99 promises only strings of 4,095 bytes. These compilers take any.
_LONG_STRINGS = "#ifdef __GNUC__\n#pragma GCC diagnostic {}\n#endif"


def write(request: ExportRequest) -> Exported:
    model = portable_of(request.saved)
    prefix = _prefix_of(request.stem)
    columns = _column_constants(model, prefix.upper())

    constants = Constants(prefix)
    longest_key = _add_terms(constants, model)
    feature_order = _add_bags(constants, model)
    _add_weights(constants, model, feature_order)
    _add_answers(constants, model, request.saved.class_names())
    if model.tokenizer:
        _add_unicode(constants, model.tokenizer)

    usage = _USAGE.replace("THE_CALL", _CALL_FOR_LABELS if model.label_cuts else _CALL)
    if model.bags:
        usage += _TEXT_LIMITS
    usage = _renamed(usage, prefix).replace("FIRST_COLUMN", columns[0])
    text_files = ["unicode", "text"] if model.bags else []
    files = ["cells", *text_files, *(["dates"] if model.parts else []), "table", "main"]
    sections = [
        opening_comment(model, request.saved.provenance, usage, "//"),
        _renamed(_settings(model, longest_key), prefix),
        "enum {\n    " + ",\n    ".join(columns) + "\n};\n",
        _renamed(runtime_text("types.h"), prefix),
        _LONG_STRINGS.format('push\n#pragma GCC diagnostic ignored "-Woverlength-strings"'),
        *constants.lines,
        _LONG_STRINGS.format("pop") + "\n",
        *(_renamed(runtime_text(f"{name}.h"), prefix) for name in files),
        "#endif\n",
    ]
    inputs = [column.name for column in model.columns]
    outputs = [f"{prefix}_{name}" for name in model.outputs]
    return Exported("\n".join(sections).encode(), inputs, outputs)


def _prefix_of(stem: str) -> str:
    """What the header's names start with. In C, that must start with a letter."""
    prefix = _identifier(stem).lower()
    return prefix if prefix[:1].isalpha() else f"model_{prefix}".rstrip("_")


def _renamed(code: str, prefix: str) -> str:
    """The code with the prefix in place of rb and RB. Never give it the user's text."""
    prefixes = {"rb_": f"{prefix}_", "RB_": f"{prefix.upper()}_"}
    return re.sub(r"\b(rb|RB)_", lambda match: prefixes[match[0]], code)


def _identifier(name: str) -> str:
    return "_".join(re.findall("[A-Za-z0-9]+", name))[:40]


def _column_constants(model: Portable, prefix: str) -> list[str]:
    """Each column's name in C. If any has none, or two share one, all get a number from 1 too."""
    names = [_identifier(column.name).upper() for column in model.columns]
    if len(set(names) - {""}) < len(names):
        names = [f"{number}_{name}".rstrip("_") for number, name in enumerate(names, 1)]
    return [f"{prefix}_COLUMN_{name}" for name in names]


def _settings(model: Portable, longest_key: int) -> str:
    """The start of the header: its guard, and the macros that the runtime is compiled with."""
    values = {
        "COLUMNS": len(model.columns),
        "PARTS": len(model.parts),
        "CLASSES": len(model.classes),
        "SCORES": len(model.intercepts),
        "HAS_TEXT": bool(model.bags),
        "HAS_PROBABILITIES": bool(model.calibration),
        "MULTI_LABEL": bool(model.label_cuts),
        "ABSTAINS": model.abstains,
        "NEURONS": bool(model.calibration and model.calibration.neurons),
        "KNOTS": len(model.calibration.curve or ()) if model.calibration else 0,
        "CUT_IS_POSITIVE": model.cut_is_positive,
        "MISSING_VALUES": len(model.missing_values),
        "LONGEST_KEY": longest_key,
    }
    most_texts = max((bag.texts for bag in model.bags), default=0)
    lines = [
        "#ifndef RB_PERCEPTRON_H\n#define RB_PERCEPTRON_H\n\n#include <stdint.h>\n",
        *(f"#define RB_{name} {literal(value)}" for name, value in values.items()),
        f"typedef {'uint16_t' if most_texts < 2**16 else 'double'} rb_count;\n",
    ]
    return "\n".join(lines)


def _add_terms(constants: Constants, model: Portable) -> int:
    """Define all the terms but the texts, the missing cells, and the columns' names.

    Returns the length in bytes of the longest key of a category or a name.
    """
    header = spellings_of([column.name for column in model.columns], [])
    keys = list(header.by_key)
    factors: list[list[Value]] = []
    for factor in model.factors:
        categories = "NULL"
        if model.holds_words(factor.column):
            spellings = spellings_of(factor.categories, model.missing_words)
            categories = "&" + constants.spellings(spellings)
            keys += spellings.by_key
        edges = constants.array("double", factor.edges)
        blank = factor.categories.index("") if "" in factor.categories else -1
        factors.append([factor.column, categories, len(factor.edges), edges, blank])
    # Each row has the fields of its struct in runtimes/types.h.
    numbers = [
        [
            term.column,
            term.place,
            term.mean is not None,
            term.mean or 0,
            term.offset,
            term.scale,
            term.is_sparse,
            constants.array("double", term.usual) if term.usual else "NULL",
        ]
        for term in model.numbers
    ]
    ramps = [
        [ramp.column, ramp.place, ramp.low, ramp.high, ramp.centre, ramp.scale]
        for ramp in model.ramps
    ]
    one_hots = []
    for one_hot in model.one_hots:
        second = one_hot.factors[1] if len(one_hot.factors) > 1 else -1
        one_hots.append([one_hot.factors[0], second, one_hot.strides[0], one_hot.place])
    tests = [
        [column, unit.place, factor, threshold]
        for unit in model.conjunctions
        for column, factor, threshold in zip(
            unit.columns, unit.factors, unit.thresholds, strict=True
        )
    ]
    constants.records("number", numbers, width=8)
    constants.records("ramp", ramps, width=6)
    constants.records("factor", factors, width=5)
    constants.records("one_hot", one_hots, width=4)
    constants.records("test", tests, width=4)
    kinds = "hour", "weekday", "month", "days"
    parts = [[part.column, part.other, kinds.index(part.kind)] for part in model.parts]
    if parts:
        constants.records("part", parts, width=3)
    missing, _ = constants.dictionary(model.missing_numbers)
    constants.record("dictionary", missing, "missing_numbers")
    constants.array("double", model.missing_values, "missing_values")
    constants.lines.append("#ifdef ROSENBLATT_MAIN")
    constants.spellings(header, "header")
    constants.array("const char *", (_string(column.name) for column in model.columns), "names")
    constants.lines.append("#endif")
    return max((len(key.encode()) for key in keys), default=1)


def _add_bags(constants: Constants, model: Portable) -> list[int]:
    """Define the texts' terms, and return all the features in the order that they have in C.

    There, a term's place is its place in its dictionary.
    """
    features = list(range(len(model.weights.counts)))
    bags: list[list[Value]] = []
    for bag in model.bags:
        dictionary, order = constants.dictionary(bag.terms)
        features[bag.place : bag.place + len(order)] = [bag.place + term for term in order]
        terms = "&" + constants.record("dictionary", dictionary)
        rows = "NULL"
        if bag.rows is not None:
            rows = constants.array(f"{constants.prefix}_count", [bag.rows[term] for term in order])
        recurring = "NULL"
        if bag.recurring is not None:
            recurring = "&" + constants.record("dictionary", constants.dictionary(bag.recurring)[0])
        lengths = bag.shortest, bag.longest
        bags.append(
            [bag.column, bag.place, bag.characters, *lengths, terms, bag.texts, rows, recurring]
        )
    if bags:
        constants.records("bag", bags, width=9)
        missing, _ = constants.dictionary(model.missing_words)
        constants.record("dictionary", missing, "missing_words")
    return features


def _add_weights(constants: Constants, model: Portable, features: list[int]) -> None:
    """Define the weights, with a sparse row for each of the features, in their order."""
    weights = model.weights
    planes = len(model.intercepts)
    if planes >= 2**16:
        raise InputError("A model of over 65,535 classes cannot be exported to C.")
    starts = [0, *accumulate(weights.counts)]
    counts: list[int] = []
    places: list[int] = []
    values: list[float] = []
    for feature in features:
        entries = slice(starts[feature], starts[feature + 1])
        row = dict(zip(weights.places[entries], weights.values[entries], strict=True))
        if len(row) > planes / 2:  # it is filled up with zeros, as a full row is faster
            row = dict.fromkeys(range(planes), 0) | row
        counts.append(len(row))
        places += row.keys() if len(row) < planes else [0] * planes  # a full row's are not read
        values += row.values()
    kind = f"{constants.prefix}_weight"
    constants.lines.append(f"typedef {_narrowest_type(weights.values)} {kind};")
    constants.array(kind, values, "weights")
    place_type = "uint8_t" if planes <= 2**8 else "uint16_t"
    constants.array(place_type, places if planes > 1 else [], "planes")
    constants.record("runs", constants.runs(counts), "weight_rows")
    constants.define("double", literal(weights.step), "step")


def _narrowest_type(values: list[float]) -> str:
    """The smallest type in C that holds these values, which are all integers or all floats."""
    largest = max(map(abs, values), default=0)
    if type(largest) is not int:
        return "double"
    if largest < 2**7:
        return "int8_t"
    return "int16_t" if largest < 2**15 else "int32_t"


def _add_answers(constants: Constants, model: Portable, labels: list[str]) -> None:
    """Define what turns the sums into answers: intercepts, labels, cuts and the calibration."""
    constants.array("double", model.intercepts, "intercepts")
    constants.array("const char *", map(_string, labels), "labels")
    numbers = {"unit": model.unit}
    if model.label_cuts:
        constants.array("double", model.label_cuts, "label_cuts")
    else:
        numbers["cut"] = model.cut
    if model.calibration:
        numbers |= {"slope": model.calibration.slope, "shift": model.calibration.intercept}
    if model.calibration and model.calibration.least_confidence is not None:
        numbers["sure"] = model.calibration.least_confidence
    if model.calibration and model.calibration.curve:
        constants.array("double", model.calibration.curve, "curve")
    for name, number in numbers.items():
        constants.define("double", literal(number), name)


def _add_unicode(constants: Constants, version: int) -> None:
    """Define the tables with which this version of the tokeniser normalises and cuts a text."""
    classes = unicode_tables.classes_of(version)
    combining = unicode_tables.combining_classes()
    constants.ranges(classes, map(ord, classes.values), "classes")
    constants.ranges(combining, map(int, combining.values), "combining_classes")
    in_ascii = unicode_tables.ascii_classes(version)
    constants.array("uint8_t", map(ord, in_ascii), "ascii_classes")
    constants.mapping(unicode_tables.folds_of(version), "folds")
    constants.mapping(unicode_tables.decompositions(), "decompositions")
    columns = zip(*unicode_tables.compositions(), strict=True)
    for name, codes in zip(("firsts", "seconds", "composites"), columns, strict=True):
        constants.array("uint32_t", codes, f"pair_{name}")


def _string(text: str) -> str:
    if "\0" in text:
        raise InputError(f"{quoted(text)} cannot be exported to C: it holds a NUL.")
    return string_literal(text.encode())
