"""A model as an ONNX graph, with its scaling, missing values and categories inside."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ..._base.text import printable
from ..._core.models.base import Model
from ..._core.models.kernel import KernelModel
from ..._core.models.matrices import dense
from ..._runtime.calibration import MOST_FALL, SMALLEST_ROOM
from ..._tables.saving.saved import Saved
from .onnx_graph import Graph, Places
from .onnx_operations import features_of
from .request import Exported, ExportRequest

LARGEST = 2**31 - 2**26  # bytes in a protocol buffer, with room to spare

# A value in the graph that holds some of the features, and their place among the weights.
Block = tuple[str | Places, slice]


def write(request: ExportRequest) -> Exported:
    proto = onnx_of(request.saved)
    inputs = [port.name for port in proto.graph.input]
    outputs = [port.name for port in proto.graph.output]
    return Exported(proto.SerializeToString(), inputs, outputs)


def onnx_of(saved: Saved) -> Any:
    """The model as an `onnx.ModelProto`."""
    model = saved.model
    graph = Graph()
    blocks = _feature_blocks(graph, saved)
    if isinstance(model, KernelModel):
        X = graph.op("Concat", *(_dense(graph, *block) for block in blocks), axis=1)
        blocks = [(_kernel_values(graph, X, model), slice(None))]
    w, b = model.weights.output()
    if 8 * w.shape[0] * w.shape[1] > LARGEST:
        raise InputError("The weights cannot be exported: an ONNX file holds at most 2 GB.")
    w = dense(w)
    sums: str | np.ndarray = b
    for block, columns in blocks:
        sums = graph.op("Add", _products(graph, block, w[:, columns].T.astype(np.float64)), sums)

    scores = graph.op("Mul", sums, model.weights.unit, out=_free_name("scores", graph.inputs))
    outputs = [_label_output(graph, model, scores), graph.port(scores, float, ["rows", len(b)])]
    if calibration := model.calibration:
        z = graph.op("Add", graph.op("Mul", scores, calibration.slope), calibration.intercept)
        logits = graph.op("Mul", z, [0.0, 1.0]) if model.is_binary else z
        chances = _free_name("probabilities", graph.inputs)
        if not model.multi_label and calibration.curve:
            _bend(graph, graph.op("Softmax", logits), calibration.curve, len(b), chances)
        else:
            graph.op("Sigmoid" if model.multi_label else "Softmax", logits, out=chances)
        outputs.append(graph.port(chances, float, ["rows", len(model.classes)]))

    helper = graph.onnx.helper
    inputs = list(graph.inputs.values())
    return helper.make_model(
        helper.make_graph(graph.nodes, "rosenblatt", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)],
        ir_version=8,
        producer_name="rosenblatt",
        doc_string="\n".join(map(printable, saved.provenance.sentences())),
    )


def _bend(graph: Graph, chances: str, curve: Sequence[float], classes: int, out: str) -> None:
    """Add the nodes that move each row's largest probability to where the curve puts it."""
    op, steps = graph.op, len(curve) - 1
    top = op("ReduceMax", chances, axes=[1])
    climbed = op(
        "Clip", op("Sub", op("Mul", top, float(steps)), np.arange(steps, dtype=float)), 0.0, 1.0
    )
    gap = op("Sub", op("Add", op("MatMul", climbed, np.diff(curve)[:, None]), curve[0]), top)
    rise = op("Div", op("Max", gap, 0.0), op("Max", op("Sub", 1.0, top), SMALLEST_ROOM))
    fall = op(
        "Div", op("Max", op("Neg", gap), 0.0), op("Max", op("Sub", top, 1 / classes), SMALLEST_ROOM)
    )
    fall = op("Min", fall, MOST_FALL)
    mixed = op(
        "Add",
        op("Mul", chances, op("Sub", op("Sub", 1.0, rise), fall)),
        op("Mul", fall, 1 / classes),
    )
    is_best = graph.double(op("Equal", op("ArgMax", chances, axis=1), np.arange(classes)))
    op("Add", mixed, op("Mul", is_best, rise), out=out)


def _feature_blocks(graph: Graph, saved: Saved) -> list[Block]:
    """Add the inputs, and the nodes that make features of them: a block for each operation."""
    model, encoding = saved.model, saved.encoding
    if not encoding:
        X = graph.input("X", model.weights.w.dtype, model.n_features)
        return [(graph.double(X), slice(None))]
    graph.missing = sorted(encoding.reader.missing.words)
    graph.missing_numbers = sorted(encoding.reader.missing.values)
    return [
        (features_of(graph, operation), encoding.place_of(operation))
        for operation in encoding.operations
        if operation.width
    ]


def _label_output(graph: Graph, model: Model, scores: str) -> Any:
    """Add the nodes that turn scores into a label, and return that output's description."""
    label = _free_name("label", graph.inputs)
    classes = np.array(model.classes.tolist())
    if classes.dtype.kind == "U":
        classes = classes.astype(object)
    cut = model.calibration.least_positive if model.calibration else 0.0
    test = "GreaterOrEqual" if model.zero_is_positive or model.calibration else "Greater"
    if model.multi_label:
        graph.op(test, scores, cut, out=label)
        return graph.port(label, bool, ["rows", len(classes)])
    if model.is_binary:
        places = graph.op("Reshape", graph.whole(graph.op(test, scores, cut)), [-1])
    else:
        places = graph.op("ArgMax", scores, axis=1, keepdims=0)
    graph.op("Gather", classes, places, out=label)
    return graph.port(label, classes.dtype, ["rows"])


def _free_name(name: str, taken: Collection[str]) -> str:
    """A name for an output, which cannot share its name with a column."""
    while name in taken:
        name = f"output_{name}"
    return name


def _products(graph: Graph, block: str | Places, w: np.ndarray) -> str:
    """The block's features times w. Place −1 finds the row of zeros that is added at the end."""
    if isinstance(block, Places):
        chosen = graph.op("Gather", np.pad(w, [(0, 1), (0, 0)]), block.name)
        return graph.op("ReduceSum", chosen, [1], keepdims=0)
    return graph.op("MatMul", block, w)


def _dense(graph: Graph, block: str | Places, columns: slice) -> str:
    """The block's features as a matrix. Place −1 sets a spare last column, which is cut off."""
    if not isinstance(block, Places):
        return block
    width = columns.stop - columns.start
    places = graph.double(block.name)
    # These are computed from the places, so that they have as many rows.
    zeros = graph.op("Mul", graph.op("ReduceSum", places, [1]), np.zeros(width + 1))
    ones = graph.op("Add", graph.op("Mul", places, 0.0), 1.0)
    scattered = graph.op("ScatterElements", zeros, block.name, ones, axis=1)
    return graph.op("Slice", scattered, [0], [width], [1])


def _kernel_values(graph: Graph, X: str, model: KernelModel) -> str:
    """Add the kernel between each row and each support vector."""
    kernel = model.kernel
    if 8 * model.vectors.shape[0] * model.vectors.shape[1] > LARGEST:
        raise InputError("The support vectors cannot be exported: an ONNX file holds at most 2 GB.")
    vectors = dense(model.vectors).astype(np.float64)
    if kernel.name == "linear":
        return graph.op("MatMul", X, vectors.T)
    if kernel.name == "poly":
        inner = graph.op("Add", graph.op("MatMul", X, kernel.gamma * vectors.T), kernel.coef0)
        return graph.op("Pow", inner, float(kernel.degree))
    # ‖x − v‖² = ‖x‖² + ‖v‖² − 2x·v, which loses less to rounding about the vectors' centre.
    centre = vectors.mean(axis=0)
    X = graph.op("Sub", X, centre)
    vectors = vectors - centre
    norms = graph.op(
        "Add", graph.op("ReduceSumSquare", X, axes=[1]), np.square(vectors).sum(axis=1)
    )
    distances = graph.op("Sub", norms, graph.op("MatMul", X, 2 * vectors.T))
    return graph.op("Exp", graph.op("Mul", distances, -kernel.gamma))
