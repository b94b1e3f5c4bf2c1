"""A row of a known length as one SIMD value, so that arithmetic on it takes a few instructions.

Each result but a total or a draw equals that of the plain loop.
"""

import math
from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from .jit import inline

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_ARITHMETIC = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}


class Row(types.Type):
    def __init__(self, length: int) -> None:
        self.length, self.vector = length, ir.VectorType(ir.DoubleType(), length)
        super().__init__(f"Row({length})")


register_model(Row)(lambda manager, row: models.PrimitiveModel(manager, row, row.vector))


def _shuffle(builder: Any, vector: Any, order: list[int], filler: float = 0) -> Any:
    """The elements at these places. The place after the last holds the filler."""
    fillers = vector.type([filler] * vector.type.count)
    return builder.shuffle_vector(vector, fillers, ir.Constant(ir.VectorType(_INT32, len(order)), order))


def repeat(builder: Any, row: Row, number: Any) -> Any:
    return _shuffle(builder, builder.insert_element(row.vector(None), number, _INT32(0)), [0] * row.length)


def address(context: Any, builder: Any, kind: Any, array: Any, start: Any, row: Row) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    return builder.bitcast(first, row.vector.as_pointer())


def _elements(builder: Any, vector: Any) -> Iterator[Any]:
    """By way of memory, which is quicker than shuffling each out. The compiler leaves an atomic load as it is."""
    first = builder.bitcast(cgutils.alloca_once_value(builder, vector), vector.type.element.as_pointer())
    for k in range(vector.type.count):
        yield builder.load_atomic(builder.gep(first, [_INT32(k)]), "monotonic", 8)


def larger(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", y, x), y, x)


def _padded(builder: Any, vector: Any, filler: float) -> Any:
    """Filled up to a power of two."""
    length = vector.type.count
    order = [min(k, length) for k in range(1 << (length - 1).bit_length())]
    return _shuffle(builder, vector, order, filler)


def bits_where(builder: Any, x: Any, comparison: str, y: Any) -> Any:
    """A bit for each place at which it holds. Without AVX-512, only a power of two of them are gathered at once."""
    holds = _padded(builder, builder.fcmp_ordered(comparison, x, y), 0)
    return builder.zext(builder.bitcast(holds, ir.IntType(holds.type.count)), _INT64)


def chosen(builder: Any, bits: Any, then: Any, otherwise: Any) -> Any:
    length = then.type.count
    mask = builder.bitcast(builder.trunc(bits, ir.IntType(length)), ir.VectorType(ir.IntType(1), length))
    return builder.select(mask, then, otherwise)


def greatest(builder: Any, vector: Any) -> Any:
    """Of elements that are not NaN."""
    while (length := vector.type.count) > 1:
        half = 1 << (length - 1).bit_length() - 1
        upper = [half + i % (length - half) for i in range(half)]
        vector = larger(builder, _shuffle(builder, vector, list(range(half))), _shuffle(builder, vector, upper))
    return builder.extract_element(vector, _INT32(0))


@intrinsic(prefer_literal=True)
def load(_context: Any, values: Any, start: Any, length: Any) -> Any:
    """Some entries of a contiguous row of a table."""
    if not isinstance(length, types.IntegerLiteral):
        return None
    row = Row(length.literal_value)

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.load(address(context, builder, values, args[0], args[1], row), align=8)

    return row(values, types.int64, length), emit


@intrinsic
def store(_context: Any, values: Any, start: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        builder.store(args[2], address(context, builder, values, args[0], args[1], row), align=8)
        return context.get_dummy_value()

    return types.none(values, types.int64, row), emit


@intrinsic(prefer_literal=True)
def scatter(_context: Any, values: Any, places: Any, operator: Any, row: Any) -> Any:
    """values[place] <operator>= element, for one after another, since places may repeat."""
    if not isinstance(operator, types.StringLiteral):
        return None

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        first = context.make_array(values)(context, builder, args[0]).data
        whole = builder.fptosi(args[1], ir.VectorType(cgutils.intp_t, row.length))
        for place, new in zip(_elements(builder, whole), _elements(builder, args[3]), strict=True):
            entry = builder.gep(first, [place])
            if operator.literal_value:
                new = getattr(builder, _ARITHMETIC[operator.literal_value])(builder.load(entry), new)
            builder.store(new, entry)
        return context.get_dummy_value()

    return types.none(values, places, operator, row), emit


@intrinsic(prefer_literal=True)
def filled(_context: Any, first: Any, rise: Any, length: Any) -> Any:
    """`first`, and then numbers that rise by a whole number."""
    if not isinstance(length, types.IntegerLiteral) or not isinstance(rise, types.IntegerLiteral):
        return None
    row = Row(length.literal_value)

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        same, rises = repeat(builder, row, args[0]), [float(k * rise.literal_value) for k in range(row.length)]
        return builder.fadd(same, row.vector(rises)) if rise.literal_value else same

    return row(types.float64, rise, length), emit


@intrinsic
def item(_context: Any, row: Any, place: Any) -> Any:
    return types.float64(row, types.int64), lambda _context, builder, _signature, args: builder.extract_element(*args)


@intrinsic
def with_item(_context: Any, row: Any, place: Any, value: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.insert_element(args[0], args[2], args[1])

    return row(row, types.int64, types.float64), emit


@intrinsic
def select(_context: Any, bits: Any, then: Any, otherwise: Any) -> Any:
    """From one row where a bit is set, and from another where it is not."""
    return then(types.int64, then, otherwise), lambda _context, builder, _signature, args: chosen(builder, *args)


@intrinsic(prefer_literal=True)
def apply(_context: Any, function: Any, row: Any) -> Any:
    """abs, floor, sqrt or negate."""
    if not isinstance(function, types.StringLiteral):
        return None

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        if function.literal_value == "negate":
            return builder.fneg(args[1])
        name = f"llvm.{function.literal_value.replace('abs', 'fabs')}.v{row.length}f64"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, ir.FunctionType(row.vector, [row.vector]), name), [args[1]]
        )

    return row(function, row), emit


@intrinsic
def total(_context: Any, row: Any) -> Any:
    """The sum, in an order that is the same on every processor."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        sums = _padded(builder, args[0], -0.0)
        length = sums.type.count
        while length := length // 2:
            sums = builder.fadd(*(_shuffle(builder, sums, list(range(k, k + length))) for k in (0, length)))
        return builder.extract_element(sums, _INT32(0))

    return types.float64(row), emit


@intrinsic
def draw(_context: Any, weights: Any, ticket: Any) -> Any:
    """The last place with a weight above 0 before which such weights add up to at most the ticket, or else -1."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        length, zeros = weights.length, weights.vector(None)

        def moved(vector: Any, by: int) -> Any:
            return _shuffle(builder, vector, [place - by if place >= by else length for place in range(length)])

        before = moved(larger(builder, zeros, args[0]), 1)
        for level in range((length - 2).bit_length()):
            before = builder.fadd(before, moved(before, 1 << level))
        ticket = repeat(builder, weights, args[1])
        bits = builder.and_(bits_where(builder, args[0], ">", zeros), bits_where(builder, before, "<=", ticket))
        return builder.sub(bits.type(63), builder.ctlz(bits, cgutils.false_bit))

    return types.int64(weights, types.float64), emit


@intrinsic(prefer_literal=True)
def combine(_context: Any, left: Any, operator: Any, right: Any) -> Any:
    """An element-wise operation on two rows, or on a row and a number. A comparison gives a bit for each action."""
    if not isinstance(operator, types.StringLiteral):
        return None
    row, name = left if isinstance(left, Row) else right, operator.literal_value

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        x, y = (arg if arg.type == row.vector else repeat(builder, row, arg) for arg in args[::2])
        if name in ("max", "min"):
            return builder.select(builder.fcmp_ordered(">" if name == "max" else "<", y, x), y, x)
        if name in _ARITHMETIC:
            return getattr(builder, _ARITHMETIC[name])(x, y)
        return bits_where(builder, x, name, y)

    result = row if name in (*_ARITHMETIC, "max", "min") else types.int64
    return result(left, operator, right), emit


@intrinsic
def largest(_context: Any, row: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return greatest(builder, larger(builder, row.vector([-math.inf] * row.length), args[0]))  # which drops NaN

    return types.float64(row), emit


@intrinsic
def has_nan(_context: Any, row: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        bits = bits_where(builder, args[0], "uno", args[0])  # unordered
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(row), emit


@inline
def largest_or_nan(row: Any) -> float:
    return math.nan if has_nan(row) else largest(row)


@intrinsic
def unknown(_context: Any, count: Any) -> Any:
    """A number that the compiler cannot see, so that it does not write out a long loop and run out of registers."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.asm(ir.FunctionType(args[0].type, [args[0].type]), "", "=r,0", args, side_effect=False)

    return types.int64(types.int64), emit


@intrinsic
def prefetch(_context: Any, array: Any, index: Any) -> Any:
    """Start to bring array[index] into the cache, for a problem too large to stay there."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        address, word = builder.bitcast(address, cgutils.voidptr_t), cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"),
            [address, word(0), word(3), word(1)],
        )
        return context.get_dummy_value()

    return types.none(array, index), emit
