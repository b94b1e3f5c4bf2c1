"""What a simulator's compiled functions call where Numba's own would refuse, be slow, or differ from Python."""

import math
from collections.abc import Callable
from typing import Any, SupportsFloat

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

from .jit import rarely

_MOST_NUMBERS = 64  # in a tuple that is copied to be indexed


@register_jitable(forceinline=True)
def clip(x: Any, low: Any, high: Any) -> Any:
    """Numba's own takes no plain number."""
    return np.minimum(np.maximum(x, low), high)


@register_jitable(forceinline=True)
def require_assigned(is_assigned: bool) -> None:
    if rarely(not is_assigned):
        raise UnboundLocalError("a variable is read before it has a value")


def _within_domain(function: Callable[[SupportsFloat], float]) -> Any:
    """Where Python raises, Numba's own gives NaN or infinity, which a comparison would swallow."""

    @register_jitable(forceinline=True)
    def checked(x: float) -> float:
        result = function(np.float64(x))
        if rarely(not math.isfinite(result)) and math.isfinite(np.float64(x)):
            raise ValueError("math domain or range error")
        return result

    return checked


_natural_log = _within_domain(math.log)


@register_jitable(forceinline=True)
def log(x: float, base: float | None = None) -> float:
    if base is None:
        return _natural_log(x)
    return _natural_log(x) / _natural_log(base)


@register_jitable(forceinline=True)
def any_of(items: Any) -> bool:
    for item in items:  # noqa: SIM110 (this is what stands in for `any`)
        if item:
            return True
    return False


@register_jitable(forceinline=True)
def all_of(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


def as_float(x: Any) -> Any:
    """Numba's own takes no boolean."""


@overload(as_float, strict=False, prefer_literal=True, jit_options={"forceinline": True})
def _as_float(x: Any) -> Any:
    if isinstance(x, types.StringLiteral):
        number = float(x.literal_value)
        return lambda x: number
    return lambda x: np.float64(x)


def power(base: Any, exponent: Any) -> Any:
    """Compiled, an integer to a negative integer would be 0."""


@overload(power, strict=False, jit_options={"forceinline": True})
def _power(base: Any, exponent: Any) -> Any:
    def of_integers(base: Any, exponent: Any) -> Any:
        if rarely(exponent < 0):
            raise ValueError("an integer to a negative power must be written with a float, as in 2.0 ** -n")
        return base**exponent

    are_integers = isinstance(base, types.Integer) and isinstance(exponent, types.Integer)
    return of_integers if are_integers else lambda base, exponent: base**exponent


@intrinsic
def uniform(context: Any, items: Any) -> Any:
    """A tuple whose items have one type, as a list's have. Anything else stays as it is."""
    item = context.unify_types(*items) if isinstance(items, types.BaseTuple) and len(items) else None
    wanted = types.UniTuple(types.unliteral(item), len(items)) if item else items

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        value = context.cast(builder, args[0], items, wanted)
        if context.enable_nrt:
            context.nrt.incref(builder, wanted, value)
        return value

    return wanted(items), emit


def item_at(items: Any, index: Any) -> Any:
    """`items[index]`. For a tuple Numba would branch on the index, which the processor can seldom guess."""


@overload(item_at, strict=False, jit_options={"forceinline": True, "boundscheck": True})
def _item_at(items: Any, index: Any) -> Any:
    def from_memory(items: Any, index: Any) -> Any:
        if rarely(not -len(items) <= index < len(items)):
            raise IndexError("tuple index out of range")
        return _load(items, np.int64(index) + len(items) * (index < 0))

    is_small = isinstance(items, types.UniTuple) and _numbers_in(items) <= _MOST_NUMBERS
    return from_memory if is_small and isinstance(index, types.Integer) else lambda items, index: items[index]


def _numbers_in(kind: Any) -> float:
    if isinstance(kind, types.BaseTuple):
        return sum(map(_numbers_in, kind))
    return 1 if isinstance(kind, types.Number | types.Boolean) else np.inf


@intrinsic
def _load(_context: Any, items: Any, index: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.load(cgutils.gep_inbounds(builder, cgutils.alloca_once_value(builder, args[0]), 0, args[1]))

    return items.dtype(items, index), emit


_PARTIAL = (math.sqrt, math.log2, math.log10, math.log1p, math.exp, math.acos, math.asin)
INSTEAD = {np.clip: clip, math.log: log} | {function: _within_domain(function) for function in _PARTIAL}
FOR_BUILT_INS = {"float": as_float, "pow": power, "any": any_of, "all": all_of}
