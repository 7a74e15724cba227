"""LLVM intrinsics that Numba lacks: prefetch and masked loads."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from .compiler import intrinsic

LANES = 16
WORD = cgutils.int32_t


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, **options)


@intrinsic(lambda array, offset: None)
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Ask for the cache line `offset` bytes into an array. A bad address is harmless.

    It goes to the second-level cache, which can wait for more lines at once than the first.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.gep(builder.bitcast(start, cgutils.voidptr_t), [arguments[1]])
        read, second_level, data = WORD(0), WORD(2), WORD(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, read, second_level, data)

    return types.void(array, types.intp), generate


@intrinsic(lambda w, a, x, b, size: w.ravel()[a : a + size] @ x[b : b + size])
def inner(_: Any, w: Any, w_start: Any, x: Any, x_start: Any, size: Any) -> Any:
    """Σ w[w_start + j]·x[x_start + j] over the arrays' memory, in w's precision.

    The last, partial vector is loaded under a mask. The compiler's own loop would add those
    terms one after another, which on short rows takes longer than all the rest.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number, count, fast = context.get_value_type(w.dtype), arguments[4], ("reassoc", "contract")
        sums = cgutils.alloca_once_value(builder, ir.VectorType(number, LANES)(None))

        def load(place: int, at: Any, mask: Any) -> Any:
            array = signature.args[place]
            first = context.make_array(array)(context, builder, arguments[place]).data
            kind = ir.VectorType(context.get_value_type(array.dtype), LANES)
            address = builder.gep(first, [builder.add(arguments[place + 1], at)])
            name = f"llvm.masked.load.v{LANES}f{array.dtype.bitwidth}.p0"
            address = builder.bitcast(address, kind.as_pointer())
            vector = _call(builder, name, kind, address, WORD(1), mask, kind(None))
            return builder.fpext(vector, ir.VectorType(number, LANES))

        def add_terms(at: Any, bits: Any) -> None:
            mask = builder.bitcast(bits, ir.VectorType(ir.IntType(1), LANES))
            terms = builder.fmul(load(0, at, mask), load(2, at, mask), flags=fast)
            builder.store(builder.fadd(builder.load(sums), terms, flags=fast), sums)

        bits, rest = ir.IntType(LANES), builder.urem(count, count.type(LANES))
        whole = builder.sub(count, rest)
        with cgutils.for_range_slice(builder, count.type(0), whole, count.type(LANES)) as (at, _):
            add_terms(at, bits(-1))
        add_terms(whole, builder.not_(builder.shl(bits(-1), builder.trunc(rest, bits))))
        name = f"llvm.vector.reduce.fadd.v{LANES}f{w.dtype.bitwidth}"
        return _call(builder, name, number, number(-0.0), builder.load(sums), fastmath=fast)

    return w.dtype(w, types.uint64, x, types.uint64, types.uint64), generate
