"""Operations across the lanes of a vector: sums, maxima and arg-max."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.compiling import inline
from sparsetone.sparse.kernels.simd import (
    Vector,
    lanes,
    load,
    maximum,
    primitive,
    repeat,
    shuffle,
    splat,
    where,
)

INDEX_BITS = 14
"""The number of low bits of a float that :func:`update_rough_argmax` overwrites with an index."""


@primitive
def lane(_: Any, vector: Any, index: Any) -> Any:
    """Return the value in one lane of a vector."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return vector.dtype(vector, index), emit


@primitive
def bits(_: Any, mask: Any) -> Any:
    """Return the result of a vector comparison as an integer, with lane 0 in the lowest bit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.count)), ir.IntType(64))

    return types.int64(mask), emit


def _sum_fours(builder: Any, vectors: Any, count: int) -> Any:
    """Emit the sum of each group of four lanes, for four vectors of ``count`` lanes.

    In each group of the result, lane ``i`` holds the sum of that group in ``vectors[i]``.
    """

    def fold(left: Any, right: Any) -> Any:
        """Add neighbouring lanes. Each group gets two sums from ``left`` and two from ``right``."""
        evens = []
        for group in range(0, count, 4):
            evens += [group, group + 2, count + group, count + group + 2]
        odds = [index + 1 for index in evens]
        even_lanes = shuffle(builder, left, right, evens)
        odd_lanes = shuffle(builder, left, right, odds)
        return builder.fadd(even_lanes, odd_lanes)

    return fold(fold(*vectors[:2]), fold(*vectors[2:]))


def _split(builder: Any, vector: Any) -> tuple[Any, Any]:
    """Emit the lower and the upper half of a vector."""
    half = vector.type.count // 2
    lower = shuffle(builder, vector, vector, range(half))
    upper = shuffle(builder, vector, vector, range(half, 2 * half))
    return lower, upper


def _halve(builder: Any, vector: Any, count: int, combine: Any) -> Any:
    """Emit code that combines the two halves of a vector until ``count`` lanes are left."""
    for _ in range(int(math.log2(vector.type.count // count))):
        vector = combine(*_split(builder, vector))
    return vector


@primitive
def row_totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Return a tile whose columns are the row sums of four tiles, each read as a 4 x 4 matrix."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _sum_fours(builder, args, a.count)

    return a(a, b, c, d), emit


@primitive
def totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Return the sums of four vectors in four lanes, in a third of the steps of separate sums."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _halve(builder, _sum_fours(builder, args, a.count), 4, builder.fadd)

    return Vector(a.dtype, 4)(a, b, c, d), emit


@primitive
def total(_: Any, vector: Any) -> Any:
    """Return the sum of a vector's values."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(_halve(builder, args[0], 1, builder.fadd), ir.IntType(32)(0))

    return vector.dtype(vector), emit


@primitive
def largest(_: Any, vector: Any) -> Any:
    """Return the largest of a vector's values."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def larger(*sides: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", *sides), *sides)

        return builder.extract_element(_halve(builder, args[0], 1, larger), ir.IntType(32)(0))

    return vector.dtype(vector), emit


@inline
def squared_norm(array: Array, start: int, length: int) -> float:
    """Return the sum of squares of ``length`` values, which must be zero-padded to a vector."""
    squares = splat(array, 0)
    for offset in range(start, start + length, lanes(array)):
        squares = squares + load(array, offset) * load(array, offset)
    return total(squares)  # type: ignore[no-any-return]


@inline
def update_argmax(best: Any, positions: Any, values: Any, position: int) -> tuple[Any, Any]:
    """Do one step of an exact arg-max over positive values, and return the new state.

    For each lane, ``best`` holds the largest value so far, and ``positions`` holds the position of
    the vector that it came from. Both start as zeros.
    """
    return maximum(values, best), where(values > best, position, positions)


@inline
def finish_argmax(best: Any, positions: Any) -> tuple[float, int]:
    """Finish :func:`update_argmax`: return the largest value and its index."""
    value = largest(best)
    index = trailing_zeros(bits(best == value))
    return value, int(lane(positions, index)) + index


@primitive
def update_rough_argmax(_: Any, best: Any, values: Any, position: Any) -> Any:
    """Do one step of a faster, approximate arg-max, which may confuse nearly equal values.

    Positive floats have the same order as their bit patterns. The position is written into the
    lowest bits of each value, so one integer maximum selects both the value and its position.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers = ir.VectorType(ir.IntType(best.dtype.bitwidth), best.count)
        best_keys, value_bits = (builder.bitcast(vector, integers) for vector in args[:2])
        index = context.cast(builder, args[2], position, types.Integer(f"int{best.dtype.bitwidth}"))
        keys = builder.or_(
            builder.and_(value_bits, integers([-1 << INDEX_BITS] * best.count)),
            repeat(builder, index, best.count),
        )
        larger = builder.select(builder.icmp_signed(">", keys, best_keys), keys, best_keys)
        return builder.bitcast(larger, args[0].type)

    return best(best, values, position), emit


@primitive
def finish_rough_argmax(_: Any, best: Any) -> Any:
    """Finish :func:`update_rough_argmax`: return the indices of two large values.

    These are the maxima of the vector's two halves, the larger one first. Only positive values are
    ranked correctly.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers = ir.VectorType(ir.IntType(best.dtype.bitwidth), best.count)
        half = best.count // 2
        keys = builder.or_(builder.bitcast(args[0], integers), integers(list(range(best.count))))
        name = f"llvm.vector.reduce.smax.v{half}i{best.dtype.bitwidth}"
        function_type = ir.FunctionType(integers.element, [ir.VectorType(integers.element, half)])
        reduce = builder.module.declare_intrinsic(name, fnty=function_type)
        low, high = (builder.call(reduce, [part]) for part in _split(builder, keys))
        low_wins = builder.icmp_signed(">", low, high)
        ranked = builder.select(low_wins, low, high), builder.select(low_wins, high, low)
        index_mask = integers.element(2**INDEX_BITS - 1)
        index_type = context.get_value_type(types.uintp)
        indices = [builder.zext(builder.and_(key, index_mask), index_type) for key in ranked]
        return context.make_tuple(builder, signature.return_type, indices)

    return types.UniTuple(types.intp, 2)(best), emit
