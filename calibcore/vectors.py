"""Short vectors of doubles for kernels whose loops the compiler cannot vectorise by itself.

They take +, −, ×, / and comparisons, with each other or with a number, and each lane is rounded as a single
number would be. On a processor with narrower vectors, the compiler cuts them up. Nothing checks an index,
and an index counts all numbers of a contiguous array, whatever its shape.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from calibcore.compiled import LANES, kernel, strict_inner
from calibcore.ragged import Array

Vector = Any
_intrinsic: Any = intrinsic  # callers leave out the first argument, which numba supplies


class _Vector(types.Type):
    def __init__(self, width: int, is_mask: bool = False) -> None:
        self.width = width
        self.is_mask = is_mask
        super().__init__(f"{'mask' if is_mask else 'vector'}{width}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        lane = ir.IntType(1) if kind.is_mask else ir.DoubleType()
        super().__init__(manager, kind, ir.VectorType(lane, kind.width))


@kernel
def aligned_zeros(size: int) -> Array:
    """Zeros that begin on a cache line, so that no vector straddles two."""
    room = np.zeros(size + LANES)
    first = (LANES - np.int64(room.ctypes.data) // room.itemsize % LANES) % LANES
    return room[first : first + size]


def in_whole_vectors(table: Array) -> Array:
    """An aligned copy, with columns of zeros up to a multiple of `LANES`."""
    n_rows, n_columns = table.shape
    width = n_columns + -n_columns % LANES
    copy = aligned_zeros(n_rows * width).reshape(n_rows, width)
    copy[:, :n_columns] = table
    return copy


def _shuffled(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(
        first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    )


def _in_all_lanes(context: Any, builder: Any, value: Any, kind: Any, width: int) -> Any:
    if isinstance(kind, _Vector):
        return value
    number = context.cast(builder, value, kind, types.float64)
    empty = ir.Constant(ir.VectorType(ir.DoubleType(), width), ir.Undefined)
    return _shuffled(builder, builder.insert_element(empty, number, ir.IntType(32)(0)), empty, [0] * width)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, width: int) -> Any:
    assert kind.layout == "C"
    number = builder.gep(context.make_array(kind)(context, builder, array).data, [at])
    return builder.bitcast(number, ir.VectorType(context.get_data_type(kind.dtype), width).as_pointer())


def _call(builder: Any, name: str, vectors: list[Any], flags: tuple[str, ...] = ()) -> Any:
    kind = vectors[0].type
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{kind.count}f64")
    return builder.call(function, vectors, fastmath=flags)


def _loader(width: int) -> Any:
    def load(_: Any, array: Any, at: Any) -> Any:
        assert array.dtype in (types.float64, types.int32)

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address = _address(context, builder, array, args[0], args[1], width)
            stored = ir.VectorType(context.get_data_type(array.dtype), width)
            vector = builder.load(address, align=array.dtype.bitwidth // 8, typ=stored)
            doubles = ir.VectorType(ir.DoubleType(), width)
            return vector if array.dtype == types.float64 else builder.sitofp(vector, doubles)

        return _Vector(width)(array, types.int64), generate

    return _intrinsic(load)


load = _loader(LANES)
load_2 = _loader(2)


@_intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """Write the vector's numbers from `at` on."""
    assert array.dtype == types.float64

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], vector.width), align=8)
        return context.get_dummy_value()

    return types.void(array, types.int64, vector), generate


@_intrinsic
def vector_of(_: Any, numbers: Any) -> Any:
    """From a tuple of doubles."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.Constant(ir.VectorType(ir.DoubleType(), len(numbers)), ir.Undefined)
        for lane, number in enumerate(cgutils.unpack_tuple(builder, args[0])):
            vector = builder.insert_element(vector, number, ir.IntType(32)(lane))
        return vector

    return _Vector(len(numbers))(types.UniTuple(types.float64, len(numbers))), generate


@strict_inner
def filled(x: float) -> Vector:
    """`x` in each of `LANES` lanes."""
    return vector_of((x, x, x, x, x, x, x, x))


def _lanewise(operation: Callable[..., Any], kinds: tuple[Any, ...], gives_mask: bool = False) -> Any:
    width = next(kind.width for kind in kinds if isinstance(kind, _Vector))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, kinds, strict=True)
        return operation(builder, *(_in_all_lanes(context, builder, *pair, width) for pair in pairs))

    return _Vector(width, gives_mask)(*kinds), generate


def _define(symbol: Any, operation: Callable[..., Any], gives_mask: bool = False) -> None:
    @_intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanewise(operation, (a, b), gives_mask)

    def implementation(a: Any, b: Any) -> Any:
        return apply(a, b)

    @overload(symbol)
    def choose(a: Any, b: Any) -> Any:
        return implementation if isinstance(a, _Vector) or isinstance(b, _Vector) else None


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b), gives_mask=True)
_define(operator.ge, lambda builder, a, b: builder.fcmp_ordered(">=", a, b), gives_mask=True)


@_intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """`a` in the lanes where a comparison held, and `b` in the others."""
    return _lanewise(ir.IRBuilder.select, (mask, a, b))


@_intrinsic
def count_leading(_: Any, mask: Any) -> Any:
    """The number of lanes before the first in which a comparison failed."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.zext(builder.bitcast(args[0], ir.IntType(mask.width)), ir.IntType(64))
        return builder.cttz(builder.not_(bits), cgutils.true_bit)

    return types.int64(mask), generate


@_intrinsic
def times_plus(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, which most processors round once and some twice."""
    return _lanewise(lambda builder, *vectors: _call(builder, "fmuladd", list(vectors)), (a, b, c))


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The larger in each lane, or `b` where one is NaN."""
    return _lanewise(_larger, (a, b))


def _folded(operation: Callable[..., Any], kind: _Vector) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (vector,) = args
        while half := vector.type.count // 2:
            halves = (_shuffled(builder, vector, vector, [*range(at, at + half)]) for at in (0, half))
            vector = operation(builder, *halves)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float64(kind), generate


@_intrinsic
def largest_lane(_: Any, vector: Any) -> Any:
    """Of lanes that are not NaN."""
    return _folded(_larger, vector)


@_intrinsic
def sum_of_lanes(_: Any, vector: Any) -> Any:
    """Halves are added to each other, so every processor gives the same bits."""
    return _folded(ir.IRBuilder.fadd, vector)


@_intrinsic
def transposed(_: Any, rows: Any) -> Any:
    """A tuple of as many vectors as they have lanes, with rows and columns exchanged."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = list(cgutils.unpack_tuple(builder, args[0]))
        size = len(vectors)
        step = 1
        while step < size:  # exchange the corners of squares that are twice as wide each time
            upper = [size + lane - step if lane & step else lane for lane in range(size)]
            lower = [size + lane if lane & step else lane + step for lane in range(size)]
            for row in (row for row in range(size) if not row & step):
                pair = vectors[row], vectors[row + step]
                vectors[row], vectors[row + step] = (_shuffled(builder, *pair, one) for one in (upper, lower))
            step *= 2
        return context.make_tuple(builder, rows, vectors)

    return rows(rows), generate
