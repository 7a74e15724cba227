"""A model as an ONNX graph, with its scaling, missing values and categories inside."""

import os
from typing import Any

import numpy as np

from .._io.atomic import replacing
from .._io.spelling import MISSING
from .._models.kernel import KernelModel
from .._models.matrices import dense
from .._onnx import Graph
from .saved import Saved

LARGEST = 2**31 - 2**26  # bytes in a protocol buffer, with room to spare


def write_onnx(saved: Saved, path: str | os.PathLike[str] | None) -> Any:
    exported = _build(saved)
    if path is not None:
        with replacing(path) as file:
            file.write(exported.SerializeToString())
    return exported


def _build(saved: Saved) -> Any:
    model, encoding = saved.model, saved.encoding
    saved.algorithm.require("export")
    graph = Graph()
    if encoding:
        graph.missing = MISSING if encoding.schema.missing is None else encoding.schema.missing
        X = graph.op("Concat", *(encoder.onnx(graph) for encoder in encoding.encoders), axis=1)
    else:
        X = graph.double(graph.input("X", model.weights.w.dtype, model.n_features))
    (w, b), unit = model.weights.output(), model.weights.unit
    if isinstance(model, KernelModel):
        X = _kernel_values(graph, X, model)
    sums = graph.op("Add", graph.op("MatMul", X, w.T.astype(np.float64)), b)

    # An output cannot share its name with a column.
    taken = graph.inputs
    label, scores = (f"output_{name}" if name in taken else name for name in ("label", "scores"))
    graph.op("Mul", sums, unit, out=scores)
    if len(model.classes) == 2:
        positive = graph.op("GreaterOrEqual" if model.zero_is_positive else "Greater", scores, 0.0)
        places = graph.op(
            "Reshape", graph.op("Cast", positive, to=graph.onnx.TensorProto.INT64), [-1]
        )
    else:
        places = graph.op("ArgMax", scores, axis=1, keepdims=0)
    classes = np.array(model.classes.tolist())
    classes = classes.astype(object) if classes.dtype.kind == "U" else classes
    graph.op("Gather", classes, places, out=label)

    helper = graph.onnx.helper
    outputs = [
        graph.port(label, classes.dtype, ["rows"]),
        graph.port(scores, float, ["rows", len(b)]),
    ]
    return helper.make_model(
        helper.make_graph(graph.nodes, "rosenblatt", [*taken.values()], outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)],
        ir_version=8,
        producer_name="rosenblatt",
    )


def _kernel_values(graph: Graph, X: str, model: KernelModel) -> str:
    kernel = model.kernel
    if 8 * model.vectors.shape[0] * model.vectors.shape[1] > LARGEST:
        raise ValueError("The support vectors cannot be exported: an ONNX file holds at most 2 GB.")
    vectors = dense(model.vectors).astype(np.float64)
    if kernel.name == "linear":
        return graph.op("MatMul", X, vectors.T)
    if kernel.name == "poly":
        inner = graph.op("Add", graph.op("MatMul", X, kernel.gamma * vectors.T), kernel.coef0)
        return graph.op("Pow", inner, float(kernel.degree))
    centre = vectors.mean(axis=0)
    X, vectors = graph.op("Sub", X, centre), vectors - centre
    norms = graph.op(
        "Add", graph.op("ReduceSumSquare", X, axes=[1]), np.square(vectors).sum(axis=1)
    )
    distances = graph.op("Sub", norms, graph.op("MatMul", X, 2 * vectors.T))
    return graph.op("Exp", graph.op("Mul", distances, -kernel.gamma))
