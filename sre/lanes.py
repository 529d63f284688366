"""Short vectors that kernels can do arithmetic on, one SIMD instruction at a time.

Left to itself, LLVM does not vectorise a loop over three features, and keeps running distances in
memory. `load` takes the next `WIDE` float32 or `NARROW` float64 values along an array's last axis,
which must be padded to suit, and `load_short` the next `SHORT`. Operators work lane by lane, and
repeat a scalar in every lane. LLVM maps them onto whatever registers the processor has.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending, types
from numba.core import cgutils
from numpy.typing import NDArray

from sre.jit import inlined

WIDE = 64
SHORT = 16
NARROW = 8

Lanes: TypeAlias = Any
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic


def padded(count: int, lanes: int) -> int:
    """The least multiple of `lanes` that holds `count`, and is not zero."""
    return max(-(-count // lanes), 1) * lanes


def aligned_zeros(shape: tuple[int, ...], dtype: type = np.float64) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no load of lanes straddles two."""
    space = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(space.data))  # Quicker than .ctypes.data.
    return np.ndarray(shape, dtype, space, -address % 64)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, item: Any, count: int = 0) -> None:
        self.item = item
        self.count = count or (WIDE if item == types.float32 else NARROW)
        super().__init__(f"Lanes({item} x {self.count})")


def _model(manager: Any, vector: _Vector) -> Any:
    item = manager.lookup(vector.item).get_value_type()
    return extending.models.PrimitiveModel(manager, vector, ir.VectorType(item, vector.count))


extending.register_model(_Vector)(_model)


def _operation(result: Any, operands: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """An intrinsic's signature and code, where `emit` gets the builder and vector operands."""
    vector = next(kind for kind in (*operands[::-1], result) if isinstance(kind, _Vector))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def spread(value: Any, kind: Any) -> Any:
            if isinstance(kind, _Vector):
                return value
            item = context.cast(builder, value, kind, vector.item)
            blank = ir.VectorType(item.type, vector.count)(None)
            first = builder.insert_element(blank, item, ir.IntType(32)(0))
            zeros = ir.VectorType(ir.IntType(32), vector.count)(None)
            return builder.shuffle_vector(first, blank, zeros)

        return emit(builder, *map(spread, values, signature.args))

    return result(*operands), generate


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: _Vector) -> Any:
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    parts = zip(cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True)
    index = [context.cast(builder, part, part_kind, types.intp) for part, part_kind in parts]
    if context.enable_boundscheck:
        last = [*index[:-1], builder.add(index[-1], index[-1].type(vector.count - 1))]
        cgutils.get_item_pointer(context, builder, kind, array, last, boundscheck=True)
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())


def _loading(vector: _Vector, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, vector), align=4)

    return (vector(array, index), generate) if array.layout == "C" else None


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    return _loading(_Vector(array.dtype), array, index)


@intrinsic
def load_short(_: Any, array: Any, index: Any) -> Any:
    return _loading(_Vector(array.dtype, SHORT), array, index)


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, lanes), align=4)

    fits = array.layout == "C" and array.dtype == lanes.item
    return (types.void(array, index, lanes), generate) if fits else None


@intrinsic
def repeat(_: Any, value: Any) -> Any:
    return _operation(_Vector(value), (value,), lambda builder, lanes: lanes)


@intrinsic
def repeat_short(_: Any, value: Any) -> Any:
    return _operation(_Vector(types.float32, SHORT), (value,), lambda builder, lanes: lanes)


@intrinsic
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    result = yes if isinstance(yes, _Vector) else no
    return _operation(result, (mask, yes, no), ir.IRBuilder.select)


@intrinsic
def lane(_: Any, lanes: Any, index: Any) -> Any:
    return lanes.item(lanes, index), lambda _, builder, __, values: builder.extract_element(*values)


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A comparison's results as an integer, with the first lane in the lowest bit."""

    def emit(builder: Any, lanes: Any) -> Any:
        return builder.zext(builder.bitcast(lanes, ir.IntType(mask.count)), ir.IntType(64))

    return _operation(types.int64, (mask,), emit)


@intrinsic
def _sum_by_halves(_: Any, lanes: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        while half := value.type.count // 2:
            places = ir.VectorType(ir.IntType(32), half)
            low, high = (places(list(range(start, start + half))) for start in (0, half))
            value = builder.fadd(*(builder.shuffle_vector(value, value, at) for at in (low, high)))
        return builder.extract_element(value, ir.IntType(32)(0))

    return _operation(lanes.item, (lanes,), emit)


@intrinsic
def sqrt(_: Any, lanes: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        name = f"llvm.sqrt.v{lanes.count}f{lanes.item.bitwidth}"
        kind = ir.FunctionType(value.type, [value.type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [value])

    return _operation(lanes, (lanes,), emit)


@intrinsic
def _exponent(_: Any, lanes: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        whole = ir.VectorType(ir.IntType(64), NARROW)
        biased = builder.lshr(builder.bitcast(value, whole), whole(52))
        return builder.sitofp(builder.sub(biased, whole(1023)), value.type)

    return _operation(lanes, (lanes,), emit)


@intrinsic
def _mantissa(_: Any, lanes: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        whole = ir.VectorType(ir.IntType(64), NARROW)
        fraction = builder.and_(builder.bitcast(value, whole), whole(2**52 - 1))
        return builder.bitcast(builder.or_(fraction, whole(1023 << 52)), value.type)

    return _operation(lanes, (lanes,), emit)


@intrinsic
def _low_bits_as_exponent(_: Any, lanes: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        whole = ir.VectorType(ir.IntType(64), NARROW)
        return builder.bitcast(builder.shl(builder.bitcast(value, whole), whole(52)), value.type)

    return _operation(lanes, (lanes,), emit)


def _define(symbols: list[Any], emit: Callable[..., Any], compares: bool = False) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        vector = left if isinstance(left, _Vector) else right
        result = _Vector(types.boolean, vector.count) if compares else vector
        return _operation(result, (left, right), emit)

    def choose(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, _Vector) or isinstance(right, _Vector):
            return lambda left, right: apply(left, right)
        return None

    for symbol in symbols:
        extending.overload(symbol, jit_options={"forceinline": True})(choose)


_FUSE = ["contract"]  # Allows fused multiply-add, and assumes nothing about NaN or infinity.
_define([operator.add, operator.iadd], lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_define([operator.sub, operator.isub], lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_define([operator.mul, operator.imul], lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_define([operator.truediv], ir.IRBuilder.fdiv)
_define([operator.lt], lambda builder, a, b: builder.fcmp_ordered("<", a, b), compares=True)
_define([operator.gt], lambda builder, a, b: builder.fcmp_ordered(">", a, b), compares=True)
_define([operator.le], lambda builder, a, b: builder.fcmp_ordered("<=", a, b), compares=True)
_define([operator.eq], lambda builder, a, b: builder.fcmp_ordered("==", a, b), compares=True)


@inlined
def lesser(candidate: Lanes, current: Lanes) -> Lanes:
    """The minimum. A candidate that is NaN loses."""
    return where(candidate < current, candidate, current)


@inlined
def greater(candidate: Lanes, current: Lanes) -> Lanes:
    """The maximum. A candidate that is NaN loses."""
    return where(current < candidate, candidate, current)


@inlined
def total(lanes: Lanes) -> float:
    return float(_sum_by_halves(lanes))


@inlined
def log(lanes: Lanes) -> Lanes:
    """The natural logarithm of positive float64 lanes, within 1e-7. Finite at zero."""
    mantissa = _mantissa(lanes)
    ratio = (mantissa - 2**0.5) / (mantissa + 2**0.5)
    square = ratio * ratio
    series = ratio * (2.0 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))
    return (_exponent(lanes) + 0.5) * 0.6931471805599453 + series


@inlined
def exp(lanes: Lanes) -> Lanes:
    """The exponential of float64 lanes up to 0, within 1e-8 of its size. Never below 1e-304."""
    lanes = greater(lanes, -700.0)
    shifted = lanes * 1.4426950408889634 + (2.0**52 + 1023)  # Rounds to a whole power of two.
    x = lanes - (shifted - (2.0**52 + 1023)) * 0.6931471805599453
    series = 1 / 24 + x * (1 / 120 + x * (1 / 720 + x * (1 / 5040)))
    series = 1.0 + x * (1.0 + x * (1 / 2 + x * (1 / 6 + x * series)))
    return series * _low_bits_as_exponent(shifted)
