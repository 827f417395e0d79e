"""A vector type for Numba kernels, and what is done to it lane by lane.

The solvers' loops are only a few vectors long. Left to itself, LLVM wraps each one in overlap
checks and remainder loops that cost more than the work, so the kernels spell their vectors out.
They take ``+ - * / < <= > == & abs``, with a vector or a number on the other side.

Nothing here checks bounds. Arrays follow the rules of :mod:`.padding`, and positions count
elements from the start of an array's memory.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from sparsetone.sparse.kernels.padding import LINE_BYTES, VECTOR_BYTES

TILE = 16
"""The lanes of a *tile*, a vector that has this many on every processor."""


class Vector(types.Type):  # type: ignore[misc]
    """The Numba type of some lanes of float32, float64 or bool."""

    def __init__(self, dtype: Any, count: int | None = None) -> None:
        self.dtype = dtype
        self.count = count or 8 * VECTOR_BYTES // dtype.bitwidth
        super().__init__(f"Vector({dtype}, {self.count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def primitive(define: Callable[..., Any]) -> Callable[..., Any]:
    """Make a Numba intrinsic from a function of types that returns (signature, emitter)."""
    return cast(Callable[..., Any], intrinsic(define))


def shuffle(builder: Any, left: Any, right: Any, picks: Iterable[int]) -> Any:
    """Emit a choice of lanes from two vectors laid end to end."""
    picks = list(picks)
    return builder.shuffle_vector(left, right, ir.VectorType(ir.IntType(32), len(picks))(picks))


def repeat(builder: Any, scalar: Any, count: int) -> Any:
    """Emit a vector with one value in every lane."""
    empty = ir.Constant(ir.VectorType(scalar.type, count), None)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return shuffle(builder, first, empty, [0] * count)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    return repeat(builder, context.cast(builder, value, kind, vector.dtype), vector.count)


def _address(context: Any, builder: Any, signature: Any, args: Any, count: int) -> Any:
    array, position = signature.args[:2]
    data = context.make_array(array)(context, builder, args[0]).data
    element = builder.gep(data, [context.cast(builder, args[1], position, types.intp)])
    return builder.bitcast(element, context.get_value_type(Vector(array.dtype, count)).as_pointer())


def _loader(
    count: int | None = None, copies: int = 1, n_bytes: int = VECTOR_BYTES
) -> Callable[..., Any]:
    """A function that loads ``count`` values or, without a count, as many as fill ``n_bytes``."""

    def define(_: Any, array: Any, position: Any) -> Any:
        read = count or 8 * n_bytes // array.dtype.bitwidth

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = builder.load(_address(context, builder, signature, args, read), align=4)
            return shuffle(builder, values, values, [*range(read)] * copies)

        return Vector(array.dtype, read * copies)(array, position), emit

    return primitive(define)


load = _loader()
"""``load(array, position)``: the vector that starts there."""
load_line = _loader(n_bytes=LINE_BYTES)
"""A cache line of values, for loops whose result must not depend on the processor's width."""
load_tile = _loader(TILE)
load_four = _loader(4, copies=4)
"""A tile that holds four values four times over."""
STRIP = 64
load_strip = _loader(STRIP)
"""As many values as can be summed in registers."""


@primitive
def lanes(_: Any, like: Any) -> Any:
    """The number of lanes in a vector, or in the vectors that ``load`` reads from an array."""
    count = like.count if isinstance(like, Vector) else Vector(like.dtype).count
    return types.intp(like), lambda context, *_: context.get_constant(types.intp, count)


@primitive
def store(_: Any, array: Any, position: Any, vector: Any) -> Any:
    """Write a vector of any length at a position."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, vector.count), align=4)

    return types.none(array, position, vector), emit


@primitive
def splat(_: Any, like: Any, value: Any) -> Any:
    """One value in every lane of a vector like another, or like those loaded from an array."""
    vector = like if isinstance(like, Vector) else Vector(like.dtype)
    return vector(like, value), lambda context, builder, _, args: _as_vector(
        context, builder, args[1], value, vector
    )


@primitive
def where(_: Any, mask: Any, left: Any, right: Any) -> Any:
    """``left`` in the lanes that a comparison found true, and else ``right``."""
    vector = left if isinstance(left, Vector) else right

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sides = zip(args[1:], signature.args[1:], strict=True)
        return builder.select(args[0], *(_as_vector(context, builder, *s, vector) for s in sides))

    return vector(mask, left, right), emit


@primitive
def maximum(_: Any, left: Any, right: Any) -> Any:
    """The larger of two values in each lane; ``right`` if either is NaN."""
    return left(left, right), lambda _, builder, __, args: builder.select(
        builder.fcmp_ordered(">", *args), *args
    )


@primitive
def first_lanes(_: Any, like: Any, count: Any) -> Any:
    """A mask of the lanes before ``count``, which may be negative or past the last."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        ends = _as_vector(context, builder, args[1], count, Vector(types.int32, like.count))
        return builder.icmp_signed("<", ends.type(list(range(like.count))), ends)

    return Vector(types.boolean, like.count)(like, count), emit


def _define_operator(function: Any, emit: Callable[..., Any], *, compares: bool = False) -> None:
    def typer(left, right):  # type: ignore[no-untyped-def]  # Numba reads the signature.
        vector = left if isinstance(left, Vector) else right
        fitting = (own == vector or isinstance(own, types.Number) for own in (left, right))
        if isinstance(vector, Vector) and all(fitting):
            return Vector(types.boolean, vector.count) if compares else vector
        return None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = next(own for own in signature.args if isinstance(own, Vector))
        sides = zip(args, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *side, vector) for side in sides))

    type_callable(function)(lambda _: typer)
    for kinds in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(function, *kinds)(lower)


_FUSABLE = ("contract",)  # Lets a product and a sum become one instruction.
_define_operator(operator.add, lambda builder, *sides: builder.fadd(*sides, flags=_FUSABLE))
_define_operator(operator.sub, lambda builder, *sides: builder.fsub(*sides, flags=_FUSABLE))
_define_operator(operator.mul, lambda builder, *sides: builder.fmul(*sides, flags=_FUSABLE))
_define_operator(operator.truediv, lambda builder, *sides: builder.fdiv(*sides))
_define_operator(operator.and_, lambda builder, *sides: builder.and_(*sides))
for _function, _sign in {
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.eq: "==",
}.items():
    _define_operator(
        _function,
        lambda builder, *sides, sign=_sign: builder.fcmp_ordered(sign, *sides),
        compares=True,
    )

type_callable(abs)(lambda _: lambda vector: vector if isinstance(vector, Vector) else None)


@lower_builtin(abs, Vector)  # type: ignore[untyped-decorator]
def _absolute(_: Any, builder: Any, signature: Any, args: Any) -> Any:
    vector, kind = signature.return_type, args[0].type
    name = f"llvm.fabs.v{vector.count}f{vector.dtype.bitwidth}"
    function = builder.module.declare_intrinsic(name, fnty=ir.FunctionType(kind, [kind]))
    return builder.call(function, args)
