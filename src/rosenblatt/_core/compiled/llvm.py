"""The LLVM code of the functions in `intrinsics.py`, `bits.py` and `vectors.py`, by their names.

Each takes its arguments' types, and returns a signature and the function that writes the code.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import models, register_model

from .bits import BITS
from .vectors import WIDTH

LANES = 16  # the terms that `inner` adds at a time
WORD, LONG = ir.IntType(32), ir.IntType(64)


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    """Write a call to the LLVM function of this name, which returns the type `result`."""
    function_type = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, name)
    return builder.call(function, arguments, **options)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    """A pointer of this kind into the array `arguments[0]` at the index `arguments[1]`."""
    start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(start, [arguments[1]]), kind.as_pointer())


def prefetch(array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.gep(builder.bitcast(start, cgutils.voidptr_t), [arguments[1]])
        read, second_level, data_cache = WORD(0), WORD(2), WORD(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, read, second_level, data_cache)

    return types.void(array, types.intp), generate


def inner(w: Any, w_start: Any, x: Any, x_start: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        float_type = context.get_value_type(w.dtype)
        count = arguments[4]
        fast = ("reassoc", "contract")
        sums = cgutils.alloca_once_value(builder, ir.VectorType(float_type, LANES)(None))

        def load_lanes(argument: int, offset: Any, mask: Any) -> Any:
            """Load from w (argument 0) or x (2), whose start is the next argument."""
            array = signature.args[argument]
            first = context.make_array(array)(context, builder, arguments[argument]).data
            vector_type = ir.VectorType(context.get_value_type(array.dtype), LANES)
            address = builder.gep(first, [builder.add(arguments[argument + 1], offset)])
            name = f"llvm.masked.load.v{LANES}f{array.dtype.bitwidth}.p0"
            address = builder.bitcast(address, vector_type.as_pointer())
            vector = _call(builder, name, vector_type, address, WORD(1), mask, vector_type(None))
            return builder.fpext(vector, ir.VectorType(float_type, LANES))

        def add_terms(offset: Any, lanes: Any) -> None:
            """Add w·x to the sums, in the lanes whose bits are set."""
            mask = builder.bitcast(lanes, ir.VectorType(ir.IntType(1), LANES))
            terms = builder.fmul(
                load_lanes(0, offset, mask), load_lanes(2, offset, mask), flags=fast
            )
            builder.store(builder.fadd(builder.load(sums), terms, flags=fast), sums)

        mask_type = ir.IntType(LANES)
        all_lanes = mask_type(-1)
        tail_size = builder.urem(count, count.type(LANES))
        tail_start = builder.sub(count, tail_size)
        zero, step = count.type(0), count.type(LANES)
        with cgutils.for_range_slice(builder, zero, tail_start, step) as (offset, _):
            add_terms(offset, all_lanes)
        tail_lanes = builder.not_(builder.shl(all_lanes, builder.trunc(tail_size, mask_type)))
        add_terms(tail_start, tail_lanes)
        name = f"llvm.vector.reduce.fadd.v{LANES}f{w.dtype.bitwidth}"
        return _call(builder, name, float_type, float_type(-0.0), builder.load(sums), fastmath=fast)

    return w.dtype(w, types.uint64, x, types.uint64, types.uint64), generate


def read_eight(data: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, LONG), align=1)

    return types.uint64(data, types.intp), generate


def write_eight(data: Any, start: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, LONG), align=1)

    return types.void(data, types.intp, types.uint64), generate


def bits_where(data: Any, start: Any, flag: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(ir.IntType(8), BITS)
        vector = builder.load(_address(context, builder, signature, arguments, kind), align=1)
        flagged = builder.and_(vector, _repeated(builder, kind, arguments[2]))
        return builder.bitcast(builder.icmp_unsigned("!=", flagged, kind(None)), LONG)

    return types.uint64(data, types.intp, types.uint8), generate


def count_bits(number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


def lowest_bit(number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)  # false: 0 has a defined result

    return types.int64(types.uint64), generate


def _repeated(builder: Any, kind: Any, number: Any) -> Any:
    """A vector of this kind that holds the number in every lane."""
    first = builder.insert_element(kind(None), number, WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(WORD, kind.count)(None))


_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)


class _VectorType(types.Type):
    """Numba's type for the vectors of `vectors.py`."""


VECTOR = _VectorType("float32x8")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def load(array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, _FLOATS), align=4)

    if array.dtype != types.float32:
        return None, generate  # without a signature, Numba refuses the call
    return VECTOR(array, types.intp), generate


def store(array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(
            arguments[2], _address(context, builder, signature, arguments, _FLOATS), align=4
        )

    return types.void(array, types.intp, VECTOR), generate


def repeat(number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeated(builder, _FLOATS, arguments[0])

    return VECTOR(types.float32), generate


def _elementwise(operation: Any) -> Any:
    """The definition of a function of two vectors, whose code `operation` writes."""

    def generate(context: Any, builder: Any, signature: Any, pair: Any) -> Any:
        return operation(builder, *pair)

    return lambda a, b: (VECTOR(VECTOR, VECTOR), generate)


plus = _elementwise(lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
times = _elementwise(lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
larger = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
is_less = _elementwise(
    lambda builder, a, b: builder.uitofp(builder.fcmp_ordered("<", a, b), _FLOATS)
)
