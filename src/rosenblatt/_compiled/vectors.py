"""Eight float32 numbers in one register, for short loops that the compiler would not vectorise."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import models, register_model

from .compiler import intrinsic

WIDTH = 8
_KIND = ir.VectorType(ir.FloatType(), WIDTH)


class _VectorType(types.Type):
    pass


VECTOR = _VectorType("float32x8")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _KIND))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(start, [arguments[1]]), _KIND.as_pointer())


@intrinsic(lambda array, at: array.ravel()[at : at + WIDTH].copy())
def load(_: Any, array: Any, at: Any) -> Any:
    """The eight numbers from place `at` in a float32 array's memory, which must hold them all."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (VECTOR(array, types.intp), generate) if array.dtype == types.float32 else None


@intrinsic(lambda array, at, vector: array.put(range(at, at + WIDTH), vector))
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, VECTOR), generate


@intrinsic(lambda number: np.full(WIDTH, number, np.float32))
def repeat(_: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_KIND(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return VECTOR(types.float32), generate


def _elementwise(in_python: Any, operation: Any) -> Any:
    def apply(_: Any, a: Any, b: Any) -> Any:
        return VECTOR(VECTOR, VECTOR), lambda context, builder, _, pair: operation(builder, *pair)

    return intrinsic(in_python)(apply)


plus = _elementwise(np.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
times = _elementwise(np.multiply, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
larger = _elementwise(
    np.maximum, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)
)
is_less = _elementwise(  # 1 or 0
    lambda a, b: np.float32(a < b),
    lambda builder, a, b: builder.uitofp(builder.fcmp_ordered("<", a, b), _KIND),
)
