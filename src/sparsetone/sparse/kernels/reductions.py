"""What is done across the lanes of a vector: sums, and finding the largest."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.compiling import inline
from sparsetone.sparse.kernels.simd import (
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
"""How many low bits of a float :func:`keep_large` gives up to hold an index."""


@primitive
def lane(_: Any, vector: Any, index: Any) -> Any:
    """One of a vector's values."""
    return vector.dtype(vector, index), lambda _, builder, __, args: builder.extract_element(*args)


@primitive
def bits(_: Any, mask: Any) -> Any:
    """A comparison's result as an integer, with lane 0 in its lowest bit."""
    return types.int64(mask), lambda _, builder, __, args: builder.zext(
        builder.bitcast(args[0], ir.IntType(mask.count)), ir.IntType(64)
    )


def _sum_fours(builder: Any, vectors: Any, count: int) -> Any:
    def fold(left: Any, right: Any) -> Any:
        """In each run of four lanes, the sums of neighbours: two from either side."""
        evens = [run + at for run in range(0, count, 4) for at in (0, 2, count, count + 2)]
        odds = [at + 1 for at in evens]
        return builder.fadd(*(shuffle(builder, left, right, own) for own in (evens, odds)))

    return fold(fold(*vectors[:2]), fold(*vectors[2:]))


def _halve(builder: Any, vector: Any, count: int, combine: Any) -> Any:
    """Combine a vector's halves, again and again, until ``count`` lanes are left."""
    for _ in range(int(math.log2(vector.type.count // count))):
        half = vector.type.count // 2
        parts = (shuffle(builder, vector, vector, range(at, at + half)) for at in (0, half))
        vector = combine(*parts)
    return vector


@primitive
def row_totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Read four tiles as 4 x 4 matrices, and make their row sums the columns of a fifth."""
    return a(a, b, c, d), lambda _, builder, __, args: _sum_fours(builder, args, a.count)


@primitive
def totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The sums of four vectors, as a vector of four, in a third of the steps of four sums."""
    return type(a)(a.dtype, 4)(a, b, c, d), lambda _, builder, __, args: _halve(
        builder, _sum_fours(builder, args, a.count), 4, builder.fadd
    )


@primitive
def total(_: Any, vector: Any) -> Any:
    """The sum of a vector's values."""
    return vector.dtype(vector), lambda _, builder, __, args: builder.extract_element(
        _halve(builder, args[0], 1, builder.fadd), ir.IntType(32)(0)
    )


@primitive
def largest(_: Any, vector: Any) -> Any:
    """The largest of a vector's values."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def larger(*sides: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", *sides), *sides)

        return builder.extract_element(_halve(builder, args[0], 1, larger), ir.IntType(32)(0))

    return vector.dtype(vector), emit


@inline
def squared_norm(array: Array, start: int, length: int) -> float:
    """The sum of squares of ``length`` values, which are followed by zeros to a whole vector."""
    squares = splat(array, 0)
    for at in range(start, start + length, lanes(array)):
        squares = squares + load(array, at) * load(array, at)
    return total(squares)  # type: ignore[no-any-return]


@inline
def keep_largest(best: Any, places: Any, values: Any, position: int) -> tuple[Any, Any]:
    """One step of an exact arg-max over positive values. ``best`` and ``places`` start as zeros."""
    return maximum(values, best), where(values > best, position, places)


@inline
def largest_place(best: Any, places: Any) -> tuple[float, int]:
    """Finish :func:`keep_largest`: the largest value, and where it was."""
    value = largest(best)
    index = trailing_zeros(bits(best == value))
    return value, int(lane(places, index)) + index


@primitive
def keep_large(_: Any, best: Any, values: Any, position: Any) -> Any:
    """One step of a quicker arg-max, which may confuse values that nearly tie.

    Positive floats order as their bits do, so with the position written into its lowest bits a
    value and its index win or lose together, in one integer maximum.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers = ir.VectorType(ir.IntType(best.dtype.bitwidth), best.count)
        held, given = (builder.bitcast(vector, integers) for vector in args[:2])
        place = context.cast(builder, args[2], position, types.Integer(f"int{best.dtype.bitwidth}"))
        keys = builder.or_(
            builder.and_(given, integers([-1 << INDEX_BITS] * best.count)),
            repeat(builder, place, best.count),
        )
        larger = builder.select(builder.icmp_signed(">", keys, held), keys, held)
        return builder.bitcast(larger, args[0].type)

    return best(best, values, position), emit


@primitive
def large_places(_: Any, best: Any) -> Any:
    """Finish :func:`keep_large`: where the largest value was, and a good runner-up.

    They are the winners of the vector's two halves. Only positive values are ranked correctly.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers, half = ir.VectorType(ir.IntType(best.dtype.bitwidth), best.count), best.count // 2
        keys = builder.or_(builder.bitcast(args[0], integers), integers(list(range(best.count))))
        name = f"llvm.vector.reduce.smax.v{half}i{best.dtype.bitwidth}"
        kind = ir.FunctionType(integers.element, [ir.VectorType(integers.element, half)])
        reduce = builder.module.declare_intrinsic(name, fnty=kind)
        halves = (shuffle(builder, keys, keys, range(at, at + half)) for at in (0, half))
        low, high = (builder.call(reduce, [part]) for part in halves)
        low_wins = builder.icmp_signed(">", low, high)
        ranked = builder.select(low_wins, low, high), builder.select(low_wins, high, low)
        mask, index = integers.element(2**INDEX_BITS - 1), context.get_value_type(types.uintp)
        indices = [builder.zext(builder.and_(key, mask), index) for key in ranked]
        return context.make_tuple(builder, signature.return_type, indices)

    return types.UniTuple(types.intp, 2)(best), emit
