"""Building an ONNX graph, node by node."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike


class Places(NamedTuple):
    """Names a value that lists each row's features that are 1. −1 stands for no feature."""

    name: str


class Graph:
    """The inputs, nodes and constants so far."""

    def __init__(self) -> None:
        try:
            import onnx
        except ImportError:
            raise ImportError(
                'Export needs the onnx extra. In rosenblatt\'s folder, run: pip install ".[onnx]"'
            ) from None
        self.onnx = onnx
        self.missing: Sequence[str] = ()  # the spellings of a missing category
        self.missing_numbers: Sequence[float] = ()  # such as -999
        self.inputs: dict[str, Any] = {}
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def port(self, name: str, dtype: DTypeLike, shape: list[int | str]) -> Any:
        """The description of an input or an output, as an `onnx.ValueInfoProto`."""
        kind = self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.onnx.helper.make_tensor_value_info(name, kind, shape)

    def input(self, name: str, dtype: DTypeLike, width: int = 1) -> str:
        """Add an input of shape (rows, width), and return its name."""
        self.inputs[name] = self.port(name, dtype, ["rows", width])
        return name

    def op(self, kind: str, *operands: Any, out: str = "", **attributes: Any) -> str:
        """Add a node, and return its output's name. An operand is a value's name, or a constant."""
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

    def whole(self, value: str) -> str:
        return self.op("Cast", value, to=self.onnx.TensorProto.INT64)

    def numbers(self, columns: Sequence[str]) -> str:
        """These numeric inputs, side by side, with NaN for missing."""
        numbers = self.op("Concat", *(self.input(name, float) for name in columns), axis=1)
        for value in self.missing_numbers:
            numbers = self.op("Where", self.op("Equal", numbers, value), np.nan, numbers)
        return numbers

    def category(self, column: str, codes: dict[str, int]) -> str:
        """The code of a string input's cell, or −1."""
        return self.op(
            "LabelEncoder",
            self.input(column, object),
            domain="ai.onnx.ml",
            keys_strings=list(codes),
            values_int64s=list(codes.values()),
            default_int64=-1,
        )
