"""A number of a likelihood at several points at once, as one SIMD row. What `rows` and `row_maths` lack."""

import math
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from . import numbers, row_maths
from .jit import inline
from .records import PACK
from .rows import Row, combine, item, with_item


@intrinsic
def of(_context: Any, array: Any) -> Any:
    """An array whose last axis has the points, as one of packs."""
    packed = types.Array(Row(PACK), array.ndim - 1, "C", aligned=False)

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        old, new = context.make_array(array)(context, builder, args[0]), context.make_array(packed)(context, builder)
        shape, strides = (cgutils.unpack_tuple(builder, each)[:-1] for each in (old.shape, old.strides))
        populate_array(new, builder.bitcast(old.data, new.data.type), shape, strides, 8 * PACK, None)
        return new._getvalue()

    return packed(array), emit


@intrinsic(prefer_literal=True)
def room(_context: Any, example: Any, length: Any) -> Any:
    """A new array for numbers or packs like the example. It is on the stack, so it can live in registers."""
    if not isinstance(length, types.IntegerLiteral):
        return None
    kind = types.Array(example, 1, "C")

    def emit(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        item_type, new = context.get_data_type(example), context.make_array(kind)(context, builder)
        size, data = context.get_abi_sizeof(item_type), cgutils.alloca_once(builder, item_type, length.literal_value)
        populate_array(new, data, [cgutils.intp_t(length.literal_value)], [cgutils.intp_t(size)], size, None)
        return new._getvalue()

    return kind(example, length), emit


def _one_by_one(function: Any) -> Any:
    @inline
    def each(pack: Any) -> Any:
        for k in range(PACK):
            pack = with_item(pack, k, function(item(pack, k)))
        return pack

    return each


tanh, erf, _any_log = _one_by_one(math.tanh), _one_by_one(math.erf), _one_by_one(math.log)


@inline
def log(pack: Any) -> Any:
    is_ordinary = combine(pack, ">", 1e-300) & combine(pack, "<", 1e300) == 2**PACK - 1
    return row_maths.log(pack) if is_ordinary else _any_log(pack)


@inline
def power(base: Any, exponent: Any) -> Any:
    for k in range(PACK):
        base = with_item(base, k, item(base, k) ** item(exponent, k))
    return base


@inline
def remainder(pack: Any, divisor: Any) -> Any:
    for k in range(PACK):
        pack = with_item(pack, k, numbers.remainder(item(pack, k), item(divisor, k)))
    return pack
