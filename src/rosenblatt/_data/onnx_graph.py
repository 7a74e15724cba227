"""A model as an ONNX graph, with its scaling, missing values and categories inside."""

import os
from typing import Any

import numpy as np

from .._models.kernel import KernelModel
from .._models.matrices import dense
from .._models.voted import VotedModel
from .._text import listed
from .atomic import replacing
from .encoding import Encoding
from .model_file import Saved
from .spelling import MISSING

WIDEST_INDEX = 2**22
LARGEST = 2**31 - 2**26  # bytes in a protocol buffer, with room to spare


class Graph:
    def __init__(self) -> None:
        try:
            import onnx
        except ImportError:
            raise ImportError(
                'Export needs the onnx extra. In rosenblatt\'s folder, run: pip install ".[onnx]"'
            ) from None
        self.onnx = onnx
        self.inputs: list[Any] = []
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def port(self, name: str, dtype: Any, shape: list[Any]) -> Any:
        kind = self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.onnx.helper.make_tensor_value_info(name, kind, shape)

    def input(self, name: str, dtype: Any, width: int) -> str:
        self.inputs.append(self.port(name, dtype, ["rows", width]))
        return name

    def op(self, kind: str, *operands: Any, out: str = "", **attributes: Any) -> str:
        """Add a node. An operand is the name of a value, or a constant."""
        names = []
        for operand in operands:
            if not isinstance(operand, str):
                name = f"rosenblatt/constant{len(self.constants)}"
                self.constants.append(self.onnx.numpy_helper.from_array(np.asarray(operand), name))
                operand = name
            names.append(operand)
        out = out or f"rosenblatt/{kind}{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(kind, names, [out], **attributes))
        return out

    def double(self, value: str) -> str:
        return self.op("Cast", value, to=self.onnx.TensorProto.DOUBLE)


def write_onnx(saved: Saved, path: str | os.PathLike[str] | None) -> Any:
    exported = _build(saved)
    if path is not None:
        with replacing(path) as file:
            file.write(exported.SerializeToString())
    return exported


def _build(saved: Saved) -> Any:
    model, encoding = saved.model, saved.encoding
    if isinstance(model, VotedModel):
        raise ValueError(
            "A voted model cannot be exported: it is neither linear nor a kernel sum. The "
            "averaged perceptron can."
        )
    if isinstance(model, KernelModel) and model.kernel.name not in ("linear", "poly", "rbf"):
        raise ValueError(
            "Only the linear, poly and rbf kernels can be exported: the graph must compute the "
            "kernel itself."
        )
    graph = Graph()
    if encoding:
        X = _features(graph, encoding)
    else:
        X = graph.double(graph.input("X", model.weights.w.dtype, model.n_features))
    (w, b), unit = model.weights.output(), model.weights.unit
    if isinstance(model, KernelModel):
        X = _kernel_values(graph, X, model)
    sums = graph.op("Add", graph.op("MatMul", X, w.T.astype(np.float64)), b)

    # An output cannot share its name with a column.
    taken = {port.name for port in graph.inputs}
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
        helper.make_graph(graph.nodes, "rosenblatt", graph.inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)],
        ir_version=8,
        producer_name="rosenblatt",
    )


def _features(graph: Graph, encoding: Encoding) -> str:
    schema, indices = encoding.schema, encoding.indices
    if schema.text:
        raise ValueError(
            f"The text in {listed(schema.text)} cannot be exported: ONNX has no operator that "
            "splits and hashes words as training did."
        )
    if indices is not None:
        if indices[-1] > WIDEST_INDEX:
            raise ValueError(
                f"svmlight indices above {WIDEST_INDEX:,} cannot be exported: ONNX input is dense."
            )
        return graph.op("Gather", graph.input("X", float, int(indices[-1]) + 1), indices, axis=1)
    blocks = []
    if schema.numeric:
        numbers = graph.op(
            "Concat", *(graph.input(name, float, 1) for name in schema.numeric), axis=1
        )
        filled = graph.op("Where", graph.op("IsNaN", numbers), encoding.means, numbers)
        blocks.append(graph.op("Div", graph.op("Sub", filled, encoding.offsets), encoding.scales))
    for name, words in zip(schema.categorical, encoding.categories, strict=True):
        codes = {word: code for code, word in enumerate(words)}
        if "" in codes:
            codes |= dict.fromkeys(MISSING if schema.missing is None else schema.missing, codes[""])
        code = graph.op(
            "LabelEncoder",
            graph.input(name, object, 1),
            domain="ai.onnx.ml",
            keys_strings=list(codes),
            values_int64s=list(codes.values()),
            default_int64=-1,
        )
        blocks.append(graph.double(graph.op("Equal", code, np.arange(len(words)))))
    return graph.op("Concat", *blocks, axis=1)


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
