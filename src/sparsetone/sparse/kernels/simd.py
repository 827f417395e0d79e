"""A 64-byte vector type for Numba kernels.

The solver's loops are only a few vectors long. Left to itself, LLVM wraps each one in overlap
checks and remainder loops that cost more than the work, so the kernels spell their vectors out.
LLVM maps them to what the processor has: one AVX-512 register, two AVX2 or four NEON ones.

Nothing here checks bounds. Arrays come from :func:`aligned`, with rows :func:`padded` to
whole vectors, and positions count elements from the start of the array's memory.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import DTypeLike

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.compiling import inline

VECTOR_BYTES = 64
INDEX_BITS = 14
"""How many low bits of a float :func:`keep_largest` gives up to hold an index."""


def padded(length: int, dtype: DTypeLike) -> int:
    """Round a length up to a whole number of vectors."""
    step = VECTOR_BYTES // np.dtype(dtype).itemsize
    return -(-length // step) * step


def aligned(shape: tuple[int, ...], dtype: DTypeLike, fill: float | None = None) -> Array:
    """A new array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + VECTOR_BYTES, np.uint8)
    start = -memory.ctypes.data % VECTOR_BYTES
    array = memory[start : start + size].view(dtype).reshape(shape)
    if fill is not None:
        array.fill(fill)
    return array


class Vector(types.Type):  # type: ignore[misc]
    """The Numba type of a vector of float32 or float64."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = 8 * VECTOR_BYTES // dtype.bitwidth
        super().__init__(f"Vector({dtype})")

    @property
    def integers(self) -> Any:
        """The LLVM type of the same bits read as integers."""
        return ir.VectorType(ir.IntType(self.dtype.bitwidth), self.count)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def _primitive(define: Callable[..., Any]) -> Callable[..., Any]:
    """Make a Numba intrinsic from a function of types that returns (signature, emitter)."""
    return cast(Callable[..., Any], intrinsic(define))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array, position = signature.args[:2]
    data = context.make_array(array)(context, builder, args[0]).data
    element = builder.gep(data, [context.cast(builder, args[1], position, types.intp)])
    return builder.bitcast(element, context.get_value_type(Vector(array.dtype)).as_pointer())


def _shuffle(builder: Any, left: Any, right: Any, picks: Sequence[int]) -> Any:
    mask = ir.VectorType(ir.IntType(32), len(picks))(list(picks))
    return builder.shuffle_vector(left, right, mask)


def _repeat(builder: Any, scalar: Any, count: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, count), None)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return _shuffle(builder, first, empty, [0] * count)


@_primitive
def lanes(_: Any, array: Any) -> Any:
    """How many of an array's elements make one vector."""
    return types.intp(array), lambda context, *_: context.get_constant(
        types.intp, Vector(array.dtype).count
    )


@_primitive
def load(_: Any, array: Any, position: Any) -> Any:
    """The vector that starts at a position."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return Vector(array.dtype)(array, position), emit


@_primitive
def store(_: Any, array: Any, position: Any, vector: Any) -> Any:
    """Write a vector at a position."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.none(array, position, vector), emit


@_primitive
def splat(_: Any, array: Any, value: Any) -> Any:
    """A vector of an array's float type with one value in every lane."""
    vector = Vector(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _repeat(builder, context.cast(builder, args[1], value, array.dtype), vector.count)

    return vector(array, value), emit


@_primitive
def maximum(_: Any, left: Any, right: Any) -> Any:
    """The larger of two values in each lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args), *args)

    return left(left, right), emit


@_primitive
def totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """A vector that starts with the sums of four vectors, in a third of the steps of four sums."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def fold(left: Any, right: Any) -> Any:
            """Lay two vectors end to end, and add neighbouring lanes."""
            even, odd = (_shuffle(builder, left, right, range(i, 2 * a.count, 2)) for i in (0, 1))
            return builder.fadd(even, odd)

        sums = fold(fold(*args[:2]), fold(*args[2:]))
        for _ in range(int(math.log2(a.count)) - 2):
            sums = fold(sums, sums)
        return sums

    return a(a, b, c, d), emit


@_primitive
def first_lane(_: Any, vector: Any) -> Any:
    """A vector's first value."""
    return vector.dtype(vector), lambda _, builder, __, args: builder.extract_element(
        args[0], ir.IntType(32)(0)
    )


@inline
def squared_norm(array: Array, length: int) -> float:
    """The sum of squares of ``array[:length]``, which is followed by zeros to a whole vector."""
    squares = zero = splat(array, 0)
    for at in range(0, length, lanes(array)):
        squares = squares + load(array, at) * load(array, at)
    return first_lane(totals(squares, zero, zero, zero))  # type: ignore[no-any-return]


@_primitive
def keep_largest(_: Any, best: Any, values: Any, position: Any) -> Any:
    """One step of an arg-max: fold ``values``, found at ``position``, into the running ``best``.

    Positive floats order as their bits do, so with the position written into its lowest bits a
    value and its index win or lose together, in one integer maximum.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers = best.integers
        held, bits = (builder.bitcast(vector, integers) for vector in args[:2])
        where = context.cast(builder, args[2], position, types.Integer(f"int{best.dtype.bitwidth}"))
        keys = builder.or_(
            builder.and_(bits, integers([-1 << INDEX_BITS] * best.count)),
            _repeat(builder, where, best.count),
        )
        larger = builder.select(builder.icmp_signed(">", keys, held), keys, held)
        return builder.bitcast(larger, args[0].type)

    return best(best, values, position), emit


@_primitive
def largest_indices(_: Any, best: Any) -> Any:
    """Finish :func:`keep_largest`: where the largest value was, and a good runner-up.

    They are the winners of the vector's two halves. Only positive values are ranked correctly.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers, half = best.integers, best.count // 2
        keys = builder.or_(builder.bitcast(args[0], integers), integers(list(range(best.count))))
        name = f"llvm.vector.reduce.smax.v{half}i{best.dtype.bitwidth}"
        kind = ir.FunctionType(integers.element, [ir.VectorType(integers.element, half)])
        reduce = builder.module.declare_intrinsic(name, fnty=kind)
        halves = (_shuffle(builder, keys, keys, range(at, at + half)) for at in (0, half))
        low, high = (builder.call(reduce, [part]) for part in halves)
        low_wins = builder.icmp_signed(">", low, high)
        ranked = builder.select(low_wins, low, high), builder.select(low_wins, high, low)
        mask, index = integers.element(2**INDEX_BITS - 1), context.get_value_type(types.intp)
        indices = [builder.zext(builder.and_(key, mask), index) for key in ranked]
        return context.make_tuple(builder, signature.return_type, indices)

    return numba.types.UniTuple(types.intp, 2)(best), emit


def _define_operator(python_operator: Any, instruction: str) -> None:
    @_primitive
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args, flags=("contract",))  # Allows FMA.

        return left(left, right), emit

    def select(left, right):  # type: ignore[no-untyped-def]  # Numba compares the signatures.
        if isinstance(left, Vector) and left == right:
            return lambda left, right: apply(left, right)
        return None

    overload(python_operator)(select)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
