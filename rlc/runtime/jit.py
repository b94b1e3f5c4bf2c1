"""How functions are compiled, and the few operations that are particular to the processor."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import _dispatcher, njit, types, version_info
from numba.core import cgutils
from numba.extending import intrinsic

from .options import CHECKS_BOUNDS
from .records import raise_if_interrupted

if version_info.short < (0, 67):
    raise ImportError("rlc's kernels need Numba 0.67 or later: earlier ones can lose a write to a slice of an array")

# Dividing by zero gives inf or NaN. With reference counting off, passing an array is free and nothing can allocate.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "boundscheck": CHECKS_BOUNDS}

inline = njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)  # only for compiled callers

# Row m lists the positions of the set bits of m.
_BITS = np.argsort(1 - (np.arange(256)[:, None] >> np.arange(8) & 1), kind="stable").astype(np.uint8)


def public(function: Any) -> Any:
    """For the functions that users call. From Python, a default is passed as if the caller had given it.

    Numba's own stand-ins for two omitted floats look alike to its dispatcher, which then takes a hundred times as long.
    """
    compiled = njit(no_cfunc_wrapper=True, **_OPTIONS)(function)
    if function.__defaults__ and compiled is not function:  # NUMBA_DISABLE_JIT leaves it as it is
        names = function.__code__.co_varnames[: function.__code__.co_argcount]
        given = compiled._tm.get_pointer(), len(names), True, names, function.__defaults__, False
        _dispatcher.Dispatcher.__init__(compiled, *given)
    return compiled


def entry(release_gil: bool = False) -> Any:
    """For the functions that rlc itself calls, each with one signature, which makes the disk cache safe."""
    return njit(cache=not CHECKS_BOUNDS, nogil=release_gil, no_cfunc_wrapper=True, **_OPTIONS)


@intrinsic
def count_bits(_context: Any, bits: Any) -> Any:
    return bits(bits), lambda _context, builder, _signature, args: builder.ctpop(args[0])


@inline
def nth_bit(byte: np.uint64, rank: int) -> np.uint8:
    """The position of a byte's set bit that has `rank` others below it."""
    return _BITS[byte, np.uint64(rank)]


def _deposits_quickly(context: Any) -> bool:
    """AMD's processors before Zen 3 have the instruction, but take hundreds of cycles over it."""
    _, name, features = context.codegen().magic_tuple()
    return "+bmi2" in features.split(",") and name not in ("bdver4", "znver1", "znver2")


@intrinsic
def can_deposit(_context: Any) -> Any:
    return types.boolean(), lambda context, _builder, _signature, _args: cgutils.bool_t(_deposits_quickly(context))


@intrinsic
def deposit(_context: Any, low_bits: Any, places: Any) -> Any:
    """The low bits of one word, spread over the places of the set bits of another. Only if it `can_deposit`."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        if not _deposits_quickly(context):
            return args[0]
        kind = ir.FunctionType(args[0].type, [args[0].type] * 2)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.bmi.pdep.64"), args)

    return types.uint64(types.uint64, types.uint64), emit


@intrinsic
def rarely(_context: Any, condition: Any) -> Any:
    """The condition, with a hint to branch on it rather than wait for it."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        flag = args[0].type
        expect = builder.module.declare_intrinsic("llvm.expect", [flag], ir.FunctionType(flag, [flag, flag]))
        return builder.call(expect, [args[0], flag(0)])

    return condition(condition), emit


@intrinsic
def add(_context: Any, total: Any, term: Any) -> Any:
    """An addition that may be reordered, so that a sum in a loop can take several terms at once."""
    signature = types.float64(types.float64, types.float64)
    return signature, lambda _context, builder, _signature, args: builder.fadd(*args, flags=["reassoc"])


@intrinsic
def heed_interrupts(_context: Any) -> Any:
    """Let Python run for a moment, and pass on what it raises."""

    def emit(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        function = python.unserialize(python.serialize_object(raise_if_interrupted))
        result = python.call_function_objargs(function, ())
        for each in (function, result):
            python.decref(each)
        python.gil_release(lock)
        with builder.if_then(cgutils.is_null(builder, result)):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(), emit


@intrinsic
def copy(_context: Any, target: Any, source: Any) -> Any:
    """Overwrite a contiguous array with another of the same type and size."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        to, of = (
            context.make_array(kind)(context, builder, arg) for kind, arg in zip((target, source), args, strict=True)
        )
        cgutils.raw_memcpy(builder, to.data, of.data, of.nitems, of.itemsize)
        return context.get_dummy_value()

    return types.none(target, source), emit
