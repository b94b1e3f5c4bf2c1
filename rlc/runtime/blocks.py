"""The arrays that follow a lane's cursor in memory."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array


@intrinsic
def array_at(_context: Any, cursor: Any, offset: Any, shape: Any, dtype: Any) -> Any:
    """That which starts so many bytes after the cursor does."""
    kind = types.Array(dtype.dtype, len(shape), "C")

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        item, lengths = context.get_data_type(kind.dtype), cgutils.unpack_tuple(builder, args[2])
        strides = [cgutils.intp_t(context.get_abi_sizeof(item))]
        for length in reversed(lengths[1:]):
            strides.insert(0, builder.mul(strides[0], length))
        start = builder.gep(builder.bitcast(args[0], cgutils.voidptr_t), [args[1]], inbounds=True)
        array = context.make_array(kind)(context, builder)
        populate_array(array, builder.bitcast(start, item.as_pointer()), lengths, strides, strides[-1], meminfo=None)
        return array._getvalue()

    return kind(cursor, types.int64, shape, dtype), emit
