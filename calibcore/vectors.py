"""Short vectors for kernels whose loops the compiler cannot vectorise by itself.

Those of doubles take +, −, ×, / and comparisons, with each other or with a number, and each lane is rounded
as a single number would be. Those of signed whole numbers take only comparisons. On a processor with
narrower vectors, the compiler cuts them up. Nothing checks an index, and an index counts all numbers of a
contiguous array, whatever its shape.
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
WIDE = 2 * LANES
_intrinsic: Any = intrinsic  # callers leave out the first argument, which numba supplies


class _Vector(types.Type):
    def __init__(self, width: int, lane: Any = types.float64) -> None:
        self.width = width
        self.lane = lane
        super().__init__(f"vector of {width} {lane}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        lane = manager.lookup(kind.lane).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.width))


@kernel
def aligned_zeros(size: int) -> Array:
    """Zeros that begin on a cache line, so that no vector straddles two."""
    room = np.zeros(size + LANES)
    first = (LANES - np.int64(room.ctypes.data) // room.itemsize % LANES) % LANES
    return room[first : first + size]


def in_whole_vectors(table: Array, lanes: int = LANES) -> Array:
    """An aligned copy, with columns of zeros up to a multiple of `lanes`."""
    n_rows, n_columns = table.shape
    width = n_columns + -n_columns % lanes
    copy = aligned_zeros(n_rows * width).reshape(n_rows, width)
    copy[:, :n_columns] = table
    return copy


def _shuffled(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(
        first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    )


def _in_all_lanes(context: Any, builder: Any, value: Any, kind: Any, wanted: _Vector) -> Any:
    if isinstance(kind, _Vector):
        return value
    number = context.cast(builder, value, kind, wanted.lane)
    empty = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    first = builder.insert_element(empty, number, ir.IntType(32)(0))
    return _shuffled(builder, first, empty, [0] * wanted.width)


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
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address = _address(context, builder, array, args[0], args[1], width)
            stored = ir.VectorType(context.get_data_type(array.dtype), width)
            return builder.load(address, align=array.dtype.bitwidth // 8, typ=stored)

        return _Vector(width, array.dtype)(array, types.int64), generate

    return _intrinsic(load)


load = _loader(LANES)
load_4 = _loader(4)
load_2 = _loader(2)
load_wide = _loader(WIDE)


@_intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """Write the vector's numbers from `at` on."""
    assert array.dtype == vector.lane

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[0], args[1], vector.width)
        builder.store(args[2], address, align=array.dtype.bitwidth // 8)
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
    """Numbers among the operands become vectors like the last vector; after a mask alone, of doubles."""
    *_, last = (kind for kind in kinds if isinstance(kind, _Vector))
    like = _Vector(last.width) if last.lane == types.boolean else last

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, kinds, strict=True)
        return operation(builder, *(_in_all_lanes(context, builder, *pair, like) for pair in pairs))

    return (_Vector(like.width, types.boolean) if gives_mask else like)(*kinds), generate


def _define(symbol: Any, operation: Callable[..., Any], gives_mask: bool = False) -> None:
    @_intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanewise(operation, (a, b), gives_mask)

    def implementation(a: Any, b: Any) -> Any:
        return apply(a, b)

    @overload(symbol)
    def choose(a: Any, b: Any) -> Any:
        return implementation if isinstance(a, _Vector) or isinstance(b, _Vector) else None


@_intrinsic
def in_lanes_like(_: Any, number: Any, vector: Any) -> Any:
    """`number` in each of as many lanes, of the same type."""
    return _lanewise(lambda _, numbers, __: numbers, (number, vector))


def _comparison(sign: str) -> Callable[..., Any]:
    def compare(builder: Any, a: Any, b: Any) -> Any:
        is_whole = isinstance(a.type.element, ir.IntType)
        return (builder.icmp_signed if is_whole else builder.fcmp_ordered)(sign, a, b)

    return compare


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.gt, _comparison(">"), gives_mask=True)
_define(operator.ge, _comparison(">="), gives_mask=True)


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
def upper_half(_: Any, vector: Any) -> Any:
    """The upper half of the lanes, twice over."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _shuffled(builder, args[0], args[0], [*range(vector.width // 2, vector.width)] * 2)

    return vector(vector), generate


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
