"""A SIMD vector type for Numba kernels, and its element-wise operations.

The solvers' loops are only a few vectors long. When LLVM vectorises such a loop, it adds overlap
checks and remainder loops that cost more than the work. So the kernels use explicit vectors. A
vector's elements are called *lanes*. Vectors support ``abs`` and ``+ - * / < <= > == &``, and the
other operand may be a vector or a number.

Nothing here checks bounds. Arrays must follow the rules of :mod:`.padding`. A position counts
elements from the start of an array's memory, whatever the array's shape.

A function marked ``@primitive`` runs at compile time, on the Numba types of its arguments. It
returns a signature, and an ``emit`` function that generates the LLVM instructions. Its docstring
describes what the generated code does.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from sparsetone.sparse.kernels.padding import LINE_BYTES, VECTOR_BYTES

TILE = 16
"""The number of lanes in a *tile*: a vector that has the same length on every processor."""


class Vector(types.Type):  # type: ignore[misc]
    """The Numba type of a vector of ``count`` float32, float64 or bool lanes."""

    def __init__(self, dtype: Any, count: int | None = None) -> None:
        self.dtype = dtype
        self.count = count or 8 * VECTOR_BYTES // dtype.bitwidth
        super().__init__(f"Vector({dtype}, {self.count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    """Tells Numba to store a :class:`Vector` as an LLVM vector."""

    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def primitive(define: Callable[..., Any]) -> Callable[..., Any]:
    """Make a Numba intrinsic from a function that takes types and returns (signature, emit)."""
    return cast(Callable[..., Any], intrinsic(define))


def shuffle(builder: Any, left: Any, right: Any, picks: Iterable[int]) -> Any:
    """Emit a vector of the lanes ``picks`` from the concatenation of ``left`` and ``right``."""
    picks = list(picks)
    return builder.shuffle_vector(left, right, ir.VectorType(ir.IntType(32), len(picks))(picks))


def repeat(builder: Any, scalar: Any, count: int) -> Any:
    """Emit a vector with one value in every lane."""
    empty = ir.Constant(ir.VectorType(scalar.type, count), None)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return shuffle(builder, first, empty, [0] * count)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    """Emit ``value`` as a vector. A number is repeated in every lane."""
    if isinstance(kind, Vector):
        return value
    return repeat(builder, context.cast(builder, value, kind, vector.dtype), vector.count)


def _as_vectors(context: Any, builder: Any, values: Any, kinds: Any, vector: Vector) -> list[Any]:
    """Emit each of several values, whose Numba types are ``kinds``, as a vector."""
    return [
        _as_vector(context, builder, value, kind, vector)
        for value, kind in zip(values, kinds, strict=True)
    ]


def _address(context: Any, builder: Any, signature: Any, args: Any, count: int) -> Any:
    """Emit a pointer to ``count`` lanes in the array ``args[0]``, at the position ``args[1]``."""
    array, position = signature.args[:2]
    data = context.make_array(array)(context, builder, args[0]).data
    element = builder.gep(data, [context.cast(builder, args[1], position, types.intp)])
    return builder.bitcast(element, context.get_value_type(Vector(array.dtype, count)).as_pointer())


def _loader(
    count: int | None = None, copies: int = 1, n_bytes: int = VECTOR_BYTES
) -> Callable[..., Any]:
    """Return a primitive that loads ``count`` values and repeats them ``copies`` times.

    If ``count`` is None, the primitive loads as many values as fit in ``n_bytes``.
    """

    def define(_: Any, array: Any, position: Any) -> Any:
        n_values = count or 8 * n_bytes // array.dtype.bitwidth

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = builder.load(_address(context, builder, signature, args, n_values), align=4)
            return shuffle(builder, values, values, [*range(n_values)] * copies)

        return Vector(array.dtype, n_values * copies)(array, position), emit

    return primitive(define)


load = _loader()
"""``load(array, position)`` returns the vector that starts at that position."""
load_line = _loader(n_bytes=LINE_BYTES)
"""Loads a cache line, for loops whose result must not depend on the processor's vector width."""
load_tile = _loader(TILE)
"""Loads a tile."""
load_four = _loader(4, copies=4)
"""Loads four values, and repeats them four times to fill a tile."""
STRIP = 64
load_strip = _loader(STRIP)
"""Loads a *strip*: as many values as can be summed in registers."""


@primitive
def lanes(_: Any, like: Any) -> Any:
    """Return the number of lanes in a vector, or in a vector that is loaded from an array."""
    count = like.count if isinstance(like, Vector) else Vector(like.dtype).count

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.get_constant(types.intp, count)

    return types.intp(like), emit


@primitive
def store(_: Any, array: Any, position: Any, vector: Any) -> Any:
    """Write a vector of any length at a position."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, vector.count), align=4)

    return types.none(array, position, vector), emit


@primitive
def splat(_: Any, like: Any, value: Any) -> Any:
    """Return a vector with ``value`` in every lane. The vector or array ``like`` sets its type."""
    vector = like if isinstance(like, Vector) else Vector(like.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_vector(context, builder, args[1], value, vector)

    return vector(like, value), emit


@primitive
def where(_: Any, mask: Any, left: Any, right: Any) -> Any:
    """Return ``left`` in the lanes where ``mask`` is true, and ``right`` in the others."""
    vector = left if isinstance(left, Vector) else right

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        choices = _as_vectors(context, builder, args[1:], signature.args[1:], vector)
        return builder.select(args[0], *choices)

    return vector(mask, left, right), emit


@primitive
def maximum(_: Any, left: Any, right: Any) -> Any:
    """Return the larger of the two values in each lane, or ``right`` if either is NaN."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args), *args)

    return left(left, right), emit


@primitive
def first_lanes(_: Any, like: Any, count: Any) -> Any:
    """Return a mask that is true in the first ``count`` lanes. ``count`` may be any integer."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        ends = _as_vector(context, builder, args[1], count, Vector(types.int32, like.count))
        return builder.icmp_signed("<", ends.type(list(range(like.count))), ends)

    return Vector(types.boolean, like.count)(like, count), emit


def _define_operator(function: Any, emit: Callable[..., Any], *, compares: bool = False) -> None:
    """Define a binary operator for vectors. If ``compares`` is True, its result is a mask."""

    def typer(left, right):  # type: ignore[no-untyped-def]  # Numba reads the signature.
        vector = left if isinstance(left, Vector) else right
        compatible = all(kind == vector or isinstance(kind, types.Number) for kind in (left, right))
        if isinstance(vector, Vector) and compatible:
            return Vector(types.boolean, vector.count) if compares else vector
        return None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = next(kind for kind in signature.args if isinstance(kind, Vector))
        return emit(builder, *_as_vectors(context, builder, args, signature.args, vector))

    type_callable(function)(lambda _: typer)
    for kinds in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(function, *kinds)(lower)


def _define_comparison(function: Any, symbol: str) -> None:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        return builder.fcmp_ordered(symbol, left, right)

    _define_operator(function, emit, compares=True)


_FUSABLE = ("contract",)  # Allows LLVM to fuse a multiplication and an addition.
_define_operator(operator.add, lambda builder, *operands: builder.fadd(*operands, flags=_FUSABLE))
_define_operator(operator.sub, lambda builder, *operands: builder.fsub(*operands, flags=_FUSABLE))
_define_operator(operator.mul, lambda builder, *operands: builder.fmul(*operands, flags=_FUSABLE))
_define_operator(operator.truediv, lambda builder, *operands: builder.fdiv(*operands))
_define_operator(operator.and_, lambda builder, *operands: builder.and_(*operands))
_define_comparison(operator.lt, "<")
_define_comparison(operator.le, "<=")
_define_comparison(operator.gt, ">")
_define_comparison(operator.eq, "==")


@type_callable(abs)  # type: ignore[untyped-decorator]
def _type_absolute(_: Any) -> Any:
    def typer(vector):  # type: ignore[no-untyped-def]  # Numba reads the signature.
        return vector if isinstance(vector, Vector) else None

    return typer


@lower_builtin(abs, Vector)  # type: ignore[untyped-decorator]
def _absolute(_: Any, builder: Any, signature: Any, args: Any) -> Any:
    vector, kind = signature.return_type, args[0].type
    name = f"llvm.fabs.v{vector.count}f{vector.dtype.bitwidth}"
    function = builder.module.declare_intrinsic(name, fnty=ir.FunctionType(kind, [kind]))
    return builder.call(function, args)
