"""What stands in for jit.py when the same source is compiled for an NVIDIA GPU.

Arrays and records get types of their own here. The compiler's own read a record byte by byte, and spend registers
and instructions on strides and negative indices, which the generated code never uses.
"""

import operator
from typing import Any

import numpy as np
from numba_cuda_mlir import cuda, extending, types
from numba_cuda_mlir._mlir.dialects import arith, llvm
from numba_cuda_mlir._mlir.extras import types as T
from numba_cuda_mlir.lowering_utilities import convert
from numba_cuda_mlir.models import PrimitiveModel
from numba_cuda_mlir.numba_cuda.np.numpy_support import from_dtype
from numba_cuda_mlir.numba_cuda.typing.templates import AbstractTemplate, AttributeTemplate

_TYPING, _LOWERING = extending.typing_registry, extending.lowering_registry
_GLOBAL_MEMORY = 1
_RUNTIME_INDEX = -(2**31)  # in an address calculation, marks an index that is not a constant

inline = public = cuda.jit(device=True, inline="never", forceinline=True, annotations_as_signatures=False)
thread = cuda.grid


def entry() -> Any:
    """Kernels stay plain functions, since rlc compiles and launches them itself."""
    return lambda function: function


class View(types.Type):
    """A contiguous array: its address, and then the length of each axis."""

    def __init__(self, dtype: np.dtype, ndim: int) -> None:
        self.item, self.ndim = dtype, ndim
        super().__init__(f"View({_held(dtype)}, {ndim})")


class Record(types.Type):
    """The address of one aligned record."""

    def __init__(self, dtype: np.dtype) -> None:
        self.item = dtype
        super().__init__(f"Record({', '.join(dtype.names or ())})")


def type_of(argument: Any) -> Any:
    """The type of a kernel's argument: a number, or something with a dtype and a shape."""
    if isinstance(argument, int | float):
        return types.int64 if isinstance(argument, int) else types.float64
    return View(argument.dtype, len(argument.shape))


def _layout(ndim: int) -> Any:
    return llvm.StructType.get_literal([llvm.PointerType.get(), *[T.i64()] * ndim])


@extending.register_model(View)
@extending.register_model(Record)
class _Model(PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _layout(kind.ndim) if isinstance(kind, View) else llvm.PointerType.get())


def _integer(value: int) -> Any:
    return arith.constant(T.i64(), value)


def _pack(address: Any, shape: list[Any]) -> Any:
    view = llvm.UndefOp(_layout(len(shape))).result
    for place, part in enumerate([address, *shape]):
        view = llvm.insertvalue(view, part, [place])
    return view


def _unpack(builder: Any, variable: Any) -> tuple[Any, list[Any]]:
    view, ndim = builder.load_var(variable), builder.get_numba_type(variable).ndim
    shape = [llvm.extractvalue(T.i64(), view, [1 + axis]) for axis in range(ndim)]
    return llvm.extractvalue(llvm.PointerType.get(), view, [0]), shape


def _moved(address: Any, n_bytes: Any) -> Any:
    return llvm.getelementptr(llvm.PointerType.get(), address, [n_bytes], [_RUNTIME_INDEX], T.i8(), None)


def _held(item: np.dtype) -> Any:
    """The type of what an array's item or a record's field holds."""
    if item.subdtype:
        return View(item.base, item.ndim)
    return Record(item) if item.names else from_dtype(item)


def _read(builder: Any, address: Any, item: np.dtype) -> Any:
    if item.subdtype:
        return _pack(address, [_integer(length) for length in item.shape])
    if item.names:
        return address
    kind = _held(item)
    return builder.from_storage(kind, llvm.load(builder.get_storage_type(kind), address, alignment=item.itemsize))


def _write(builder: Any, address: Any, item: np.dtype, variable: Any) -> None:
    value = builder.lower_cast(builder.get_numba_type(variable), _held(item), builder.load_var(variable))
    llvm.store(builder.as_storage(_held(item), value), address, alignment=item.itemsize)


def _axes(index: Any) -> list[Any]:
    return list(index) if isinstance(index, types.BaseTuple) else [index]


def _adds_axis(index: Any) -> bool:
    """Whether the index is [:, np.newaxis], the only slice in generated code."""
    return _axes(index)[-1] == types.none


def _locate(builder: Any, view: Any, index: Any) -> tuple[Any, list[Any]]:
    """The address at an index, and the shape of the axes that are left."""
    address, shape = _unpack(builder, view)
    kinds, values = _axes(builder.get_numba_type(index)), builder.load_var(index)
    places = [
        convert(value, T.i64(), signed=kind.signed)
        for kind, value in zip(kinds, values if isinstance(values, tuple) else [values], strict=True)
    ]
    offset = places[0]
    for axis in range(1, len(shape)):
        offset = arith.muli(offset, shape[axis])
        offset = arith.addi(offset, places[axis]) if axis < len(places) else offset
    itemsize = _integer(builder.get_numba_type(view).item.itemsize)
    return _moved(address, arith.muli(offset, itemsize)), shape[len(places) :]


def _operation(function: Any, result: Any) -> Any:
    """Define `function` on views: `result` gives its type, and the decorated function emits its code."""

    @_TYPING.register_global(function)
    class Typing(AbstractTemplate):
        def generic(self, kinds: Any, _keywords: Any) -> Any:
            return result(*kinds)(*kinds) if isinstance(kinds[0], View) else None

    return _LOWERING.lower(function, View, *[types.Any] * (result.__code__.co_argcount - 1))


def _indexed(view: View, index: Any) -> Any:
    ndim = view.ndim + 1 if _adds_axis(index) else view.ndim - len(_axes(index))
    return View(view.item, ndim) if ndim else _held(view.item)


@_operation(operator.getitem, _indexed)
def _get_item(builder: Any, target: Any, args: Any, _keywords: Any) -> None:
    if _adds_axis(builder.get_numba_type(args[1])):
        address, shape = _unpack(builder, args[0])
        shape.append(_integer(1))
    else:
        address, shape = _locate(builder, *args)
    item = builder.get_numba_type(args[0]).item
    builder.store_var(target, _pack(address, shape) if shape else _read(builder, address, item))


@_operation(operator.setitem, lambda view, index, value: types.none)
def _set_item(builder: Any, _target: Any, args: Any, _keywords: Any) -> None:
    _write(builder, _locate(builder, *args[:2])[0], builder.get_numba_type(args[0]).item, args[2])


@_operation(len, lambda view: types.int64)
def _length(builder: Any, target: Any, args: Any, _keywords: Any) -> None:
    builder.store_var(target, _unpack(builder, args[0])[1][0])


@_LOWERING.lower(operator.is_, View, types.NoneType)
def _is_none(builder: Any, target: Any, _args: Any, _keywords: Any) -> None:
    builder.store_var(target, arith.constant(T.bool(), False))


@_TYPING.register_attr
class _Shape(AttributeTemplate):
    key = View

    def resolve_shape(self, view: View) -> Any:
        return types.UniTuple(types.int64, view.ndim)


@_LOWERING.lower_getattr_generic(View)
def _get_shape(_context: Any, builder: Any, target: Any, view: Any, _name: str) -> None:
    builder.store_var(target, tuple(_unpack(builder, view)[1]))


@_TYPING.register_attr
class _Fields(AttributeTemplate):
    key = Record

    def generic_resolve(self, record: Record, name: str) -> Any:
        return _held(record.item[name])


def _field(builder: Any, record: Any, name: str) -> tuple[Any, np.dtype]:
    item, offset = builder.get_numba_type(record).item.fields[name]
    return _moved(builder.load_var(record), _integer(offset)), item


@_LOWERING.lower_getattr_generic(Record)
def _get_field(_context: Any, builder: Any, target: Any, record: Any, name: str) -> None:
    builder.store_var(target, _read(builder, *_field(builder, record, name)))


@_LOWERING.lower_setattr_generic(Record)
def _set_field(_context: Any, builder: Any, _signature: Any, args: Any, name: str) -> None:
    _write(builder, *_field(builder, args[0], name), args[1])


def _copy_fields(builder: Any, target: Any, source: Any, record: Any) -> None:
    for item, offset in record.fields.values():
        for start in range(offset, offset + item.itemsize, item.base.itemsize):
            value = _read(builder, _moved(source, _integer(start)), item.base)
            llvm.store(value, _moved(target, _integer(start)), alignment=item.base.itemsize)


@extending.intrinsic
def in_registers(_context: Any, record: Any) -> Any:
    """A copy of a record that belongs to this thread, and lasts until the calling function returns."""

    def emit(builder: Any, target: Any, args: Any, _keywords: Any) -> None:
        address = builder.alloca(T.i64(), record.item.itemsize // 8)
        _copy_fields(builder, address, builder.load_var(args[0]), record.item)
        builder.store_var(target, address)

    return record(record), emit


@extending.intrinsic
def put_back(_context: Any, target: Any, source: Any) -> Any:
    """Overwrite one record with another."""

    def emit(builder: Any, _target: Any, args: Any, _keywords: Any) -> None:
        _copy_fields(builder, builder.load_var(args[0]), builder.load_var(args[1]), target.item)

    return types.none(target, source), emit


@extending.intrinsic
def aligned(_context: Any, view: Any) -> Any:
    """An array that starts at a multiple of 16 bytes, with the compiler aware of it: one load can fetch two values."""

    def emit(builder: Any, target: Any, args: Any, _keywords: Any) -> None:
        address, shape = _unpack(builder, args[0])
        rounded = arith.andi(llvm.ptrtoint(T.i64(), address), _integer(-16))
        address = llvm.inttoptr(llvm.PointerType.get(_GLOBAL_MEMORY), rounded)
        builder.store_var(target, _pack(llvm.addrspacecast(llvm.PointerType.get(), address), shape))

    return view(view), emit


@extending.intrinsic
def flat(_context: Any, view: Any) -> Any:
    def emit(builder: Any, target: Any, args: Any, _keywords: Any) -> None:
        address, (size, *others) = _unpack(builder, args[0])
        for length in others:
            size = arith.muli(size, length)
        builder.store_var(target, _pack(address, [size]))

    return View(view.item, 1)(view), emit


extending.refresh_registries()


@inline
def copy(target: Any, source: Any) -> None:
    """Overwrite an array with another of the same type and size. Reading ahead keeps several loads under way.

    The compiler would unroll a loop over a range much further, and then run out of registers for the whole kernel.
    """
    to, of = flat(target), flat(source)
    h, last = 0, len(of) - 1
    while h <= last:
        i, j, k = min(h + 1, last), min(h + 2, last), min(h + 3, last)
        to[h], to[i], to[j], to[k] = of[h], of[i], of[j], of[k]
        h = k + 1


@inline
def count_bits(bits: np.uint64) -> np.uint64:
    return np.uint64(cuda.popc(bits))


@inline
def nth_bit(byte: np.uint64, rank: int) -> np.int64:
    """The position of a byte's set bit that has `rank` others below it."""
    bits = np.int64(byte)
    if rank > 0:
        for k in range(7):
            bits &= bits - np.int64(k < rank)
    return np.int64(cuda.popc(np.uint32(~bits & (bits - 1))))


@inline
def can_deposit() -> bool:
    return False


@inline
def deposit(low_bits: np.uint64, _places: np.uint64) -> np.uint64:
    return low_bits


@inline
def rarely(condition: bool) -> bool:
    return condition


@inline
def add(total: float, term: float) -> float:
    return total + term


@inline
def heed_interrupts() -> None:
    """A launch cannot be stopped."""
