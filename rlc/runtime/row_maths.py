"""exp and random draws for a whole SIMD row. Each is within a few units in the last place of the scalar one."""

import math
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from .chance import FIRST_MIXER, GOLDEN, LEAST_EXPONENT, SECOND_MIXER, SINE, split
from .chance import gamma as one_gamma
from .jit import count_bits, inline
from .rows import Row, apply, combine, item, repeat, select, with_item

_LOG_2_HIGH = float.fromhex("0x1.62e42fee00000p-1")  # so short that its multiples are exact
_LOG_2_LOW = float.fromhex("0x1.a39ef35793c76p-33")
_WHOLE = 2.0**52  # a whole number that is added to this stands in the sum's lowest bits
_BITS_OF_WHOLE, _BITS_OF_ROOT_HALF = 0x4330000000000000, 0x3FE6A09E667F3BCD
_EXP = tuple(1 / math.factorial(k) for k in range(2, 14))
_LOG = tuple(2 / (2 * k + 1) for k in range(11))
_INLINED = {"forceinline": True, "_nrt": False}


def _define(function: Any, sign: str) -> None:
    @overload(function, jit_options=_INLINED, strict=False)
    def for_rows(x: Any, y: Any) -> Any:
        return (lambda x, y: combine(x, sign, y)) if isinstance(x, Row) or isinstance(y, Row) else None


for _function, _sign in ((operator.add, "+"), (operator.sub, "-"), (operator.mul, "*"), (operator.truediv, "/")):
    _define(_function, _sign)


@overload(abs, jit_options=_INLINED, strict=False)
def _abs(x: Any) -> Any:
    return (lambda x: apply("abs", x)) if isinstance(x, Row) else None


def _words(row: Row, word: int) -> Any:
    return ir.VectorType(ir.IntType(64), row.length)([word] * row.length)


@intrinsic
def _power_of_two(_context: Any, row: Any) -> Any:
    """For whole exponents from -1022 to 1023."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        shift, biased = _words(row, 52), builder.fadd(args[0], row.vector([_WHOLE + 1023] * row.length))
        return builder.bitcast(builder.shl(builder.bitcast(biased, shift.type), shift), row.vector)

    return row(row), emit


@intrinsic
def _exponent(_context: Any, row: Any) -> Any:
    """The whole e for which a positive number is 2^e times one from sqrt(1/2) to sqrt(2)."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        shift = _words(row, 52)
        bits = builder.add(builder.bitcast(args[0], shift.type), _words(row, (1023 << 52) - _BITS_OF_ROOT_HALF))
        biased = builder.bitcast(builder.or_(builder.lshr(bits, shift), _words(row, _BITS_OF_WHOLE)), row.vector)
        return builder.fsub(biased, row.vector([_WHOLE + 1023] * row.length))

    return row(row), emit


@intrinsic
def _series(_context: Any, row: Any, factors: Any) -> Any:
    """factors[0] + factors[1] x + ..., by Estrin's scheme. A fused multiply-add rounds alike on every processor."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(row.vector, [row.vector] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fma.v{row.length}f64")
        power, terms = args[0], [repeat(builder, row, each) for each in cgutils.unpack_tuple(builder, args[1])]
        while terms[1:]:
            pairs = [
                builder.call(fused, [high, power, low]) for low, high in zip(terms[::2], terms[1::2], strict=False)
            ]
            power, terms = builder.fmul(power, power), pairs + terms[2 * len(pairs) :]
        return terms[0]

    return row(row, factors), emit


@inline
def exp(row: Any) -> Any:
    """2^k exp(x), with x near 0. The power comes in two halves, so that it may overflow or vanish."""
    held = combine(combine(row, "max", -746.0), "min", 710.0)
    k = apply("floor", held * (1 / math.log(2)) + 0.5)
    x, half = (held - k * _LOG_2_HIGH) - k * _LOG_2_LOW, apply("floor", k * 0.5)
    series = 1.0 + (x + x * x * _series(x, _EXP))
    return series * _power_of_two(half) * _power_of_two(k - half)


@inline
def log(row: Any) -> Any:
    """Of ordinary positive numbers, by the series of artanh."""
    exponent = _exponent(row)
    near_one = row * _power_of_two(0.0 - exponent)
    x = (near_one - 1.0) / (near_one + 1.0)
    return exponent * math.log(2) + x * _series(x * x, _LOG)


@intrinsic
def _split(_context: Any, words: Any, numbers: Any) -> Any:
    """As chance.split. A row of words keeps their bits as they are."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind = _words(numbers, 0).type
        given = args[0] if words == numbers else repeat(builder, numbers, builder.bitcast(args[0], ir.DoubleType()))
        steps = builder.mul(
            builder.add(builder.fptosi(args[1], kind), _words(numbers, 1)), _words(numbers, int(GOLDEN))
        )
        z = builder.add(builder.bitcast(given, kind), steps)
        for shift, factor in ((30, FIRST_MIXER), (27, SECOND_MIXER), (31, 1)):
            z = builder.mul(builder.xor(z, builder.lshr(z, _words(numbers, shift))), _words(numbers, int(factor)))
        return builder.bitcast(z, numbers.vector)

    return numbers(words, numbers), emit


@intrinsic
def _bits(_context: Any, words: Any, lowest: Any, count: Any) -> Any:
    """Some of each word's bits, as a number."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind = _words(words, 0).type
        low, many = (
            builder.bitcast(repeat(builder, words, builder.bitcast(arg, ir.DoubleType())), kind) for arg in args[1:]
        )
        mask = builder.sub(builder.shl(_words(words, 1), many), _words(words, 1))
        return builder.uitofp(builder.and_(builder.lshr(builder.bitcast(args[0], kind), low), mask), words.vector)

    return words(words, types.int64, types.int64), emit


@inline
def _uniform(words: Any) -> Any:
    return _bits(words, 11, 53) * 2.0**-53


@inline
def _above_zero(words: Any) -> Any:
    return (_bits(words, 32, 32) + 1.0) * 2.0**-32


@inline
def _fraction(words: Any) -> Any:
    return _bits(words, 0, 32) * 2.0**-32


@inline
def _normal(words: Any) -> Any:
    x = 2.0 * math.pi * (abs(_fraction(words) - 0.5) - 0.25)
    return apply("sqrt", -2.0 * log(_above_zero(words))) * (x * _series(x * x, SINE))


# Each of these is the function of `chance`, for the words chance.split(word, k) with k in a row of `numbers`.


@inline
def uniform(word: Any, numbers: Any) -> Any:
    return _uniform(_split(word, numbers))


@inline
def normal(word: Any, numbers: Any) -> Any:
    return _normal(_split(word, numbers))


@inline
def gamma(word: Any, numbers: Any, shapes: Any) -> Any:
    """Most draws pass the quickest test of their first try. The others are made one by one."""
    words, drawn, passed = _split(word, numbers), numbers, 0
    small = combine(shapes, ">", 0.0) & combine(shapes, "<", 1.0)
    large = combine(shapes, ">=", 1.0) & combine(shapes, "<", math.inf)
    if small != 0:
        p = (1.0 + shapes * (1 / math.e)) * _above_zero(words)
        exponent = log(p) * (1.0 / shapes)
        x = exp(combine(exponent, "max", LEAST_EXPONENT))
        drawn = select(combine(exponent, ">", LEAST_EXPONENT), x, x * 0.0)
        passed = small & combine(p, "<=", 1.0) & combine(_fraction(words), "<=", 1.0 - drawn)
    if large != 0:
        x, u, d = _normal(words), _uniform(_split(words, numbers * 0.0 + 1.0)), shapes - 1.0 / 3.0
        root = 1.0 + x / apply("sqrt", 9.0 * d)
        drawn = select(large, d * (root * root * root), drawn)
        passed |= large & combine(root, ">", 0.0) & combine(u, "<", 1.0 - 0.0331 * ((x * x) * (x * x)))
    left = ~passed & combine(numbers, "==", numbers)
    while left:
        k, left = count_bits(~left & (left - 1)), left & (left - 1)
        drawn = with_item(drawn, k, one_gamma(split(word, int(item(numbers, k))), item(shapes, k)))
    return drawn
