"""The GPU itself: finding it, its memory, and launching kernels. Each host thread has a stream of its own."""

import ctypes
import math
import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rlc.backends.cache import Kernels, runtime_module
from rlc.backends.cuda.compiler import COMPILER_LOCK, Kernel, machine_code
from rlc.support.diagnostics import InputError

WARP = 32
WARPS_PER_PROCESSOR = 8  # that a launch has before its warps get more than one thread
_NO_GPU = 'the extra "cuda" is installed, but no NVIDIA GPU was found'
_OLD_DRIVER = "the NVIDIA driver is older than the installed CUDA: CUDA 13 needs version 580 or later"
_REFUSALS = {
    "CUDA_ERROR_NO_DEVICE": f"{_NO_GPU} (the driver sees none: check CUDA_VISIBLE_DEVICES)",
    "CUDA_ERROR_STUB_LIBRARY": f"{_NO_GPU} (a stub was loaded in place of its driver: check LD_LIBRARY_PATH)",
    "CUDA_ERROR_DEVICE_UNAVAILABLE": "the GPU is busy: another program holds it, or its compute mode forbids use",
    "CUDA_ERROR_OUT_OF_MEMORY": "the GPU has run out of memory: another program may be using it",
    "CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER": _OLD_DRIVER,
    "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE": _OLD_DRIVER,
    "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH": "the NVIDIA driver and its kernel module differ in version: try a restart",
}


class DriverError(RuntimeError):
    """A status that the driver has returned, by its name."""


@dataclass(frozen=True)
class DeviceArray:
    """A contiguous array in the GPU's memory."""

    address: int
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def rows(self) -> "DeviceArray":
        """The same memory, with all axes after the first joined."""
        return DeviceArray(self.address, (self.shape[0], math.prod(self.shape[1:])), self.dtype)


class Gpu:
    """The first device that CUDA_VISIBLE_DEVICES lets the driver see."""

    def __init__(self, driver: Any) -> None:
        self._driver, self._stream = driver, driver.CUstream(driver.CU_STREAM_PER_THREAD)
        if self._check(driver.cuDriverGetVersion()) < 1000 * int(version("cuda-bindings").partition(".")[0]):
            raise InputError(_OLD_DRIVER)  # asked first, as an old driver may fail in any way
        self._check(driver.cuInit(0))
        device = self._check(driver.cuDeviceGet(0))

        def attribute(name: str) -> int:
            key = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
            return self._check(driver.cuDeviceGetAttribute(key, device))

        self.name = self._check(driver.cuDeviceGetName(256, device)).split(b"\0")[0].decode()
        self.capability = attribute("COMPUTE_CAPABILITY_MAJOR"), attribute("COMPUTE_CAPABILITY_MINOR")
        self.processors, self._has_pools = attribute("MULTIPROCESSOR_COUNT"), attribute("MEMORY_POOLS_SUPPORTED")
        if self.capability < (7, 5):
            raise InputError(f"the {self.name} is too old for CUDA 13, which needs compute capability 7.5 or later")
        self._context = self._check(driver.cuDevicePrimaryCtxRetain(device))

    def _check(self, answer: tuple[Any, ...]) -> Any:
        status, *values = answer
        if status.name in _REFUSALS:
            raise InputError(_REFUSALS[status.name])
        if status != self._driver.CUresult.CUDA_SUCCESS:
            raise DriverError(status.name)
        return values[0] if values else None

    @contextmanager
    def _current(self) -> Iterator[None]:
        """Use this GPU, and then go back to the caller's context, which may be on another."""
        callers = self._check(self._driver.cuCtxGetCurrent())
        try:
            self._check(self._driver.cuCtxSetCurrent(self._context))
            yield
        finally:
            self._driver.cuCtxSetCurrent(callers)

    def _call(self, name: str, *arguments: Any) -> Any:
        with self._current():
            return self._check(getattr(self._driver, name)(*arguments))

    def free_bytes(self) -> int:
        return self._call("cuMemGetInfo")

    def allocate(self, n_bytes: int) -> int:
        """The address of some zeros."""
        request = ("cuMemAllocAsync", n_bytes, self._stream) if self._has_pools else ("cuMemAlloc", n_bytes)
        address = int(self._call(*request))
        self._call("cuMemsetD8Async", address, 0, n_bytes, self._stream)
        return address

    def release(self, address: int) -> None:
        """A pool holds on to the memory until the next `wait`."""
        if self._has_pools:
            self._call("cuMemFreeAsync", address, self._stream)
        else:
            self.wait()
            self._call("cuMemFree", address)

    def wait(self) -> None:
        """Until all that this thread has launched is done."""
        self._call("cuStreamSynchronize", self._stream)

    def copy(self, target: int, source: int, n_bytes: int) -> None:
        """Between any two addresses, of the host or the device, once all that this thread has launched is done."""
        self._call("cuMemcpyAsync", target, source, n_bytes, self._stream)
        self.wait()

    def load(self, kernel: Kernel, signature: tuple[Any, ...]) -> Any:
        with self._current():  # the compiler uses the current context too, and makes one if there is none
            symbol, code = machine_code(kernel, signature, self.capability)
        return self._call("cuModuleGetFunction", self._call("cuModuleLoadData", code), symbol)

    def resident_threads(self, function: Any) -> int:
        """How many threads of a function one processor can hold at once."""
        return WARP * self._call("cuOccupancyMaxActiveBlocksPerMultiprocessor", function, WARP, 0)

    def launch(self, function: Any, threads: int, arguments: list[bytes], diverges: bool) -> None:
        """A block is one warp. A few threads that diverge are spread over many, where they wait less for each other."""
        block = min(WARP, -(-threads // (WARPS_PER_PROCESSOR * self.processors))) if diverges else WARP
        pointers = (ctypes.c_char_p * len(arguments))(*arguments)
        geometry = (-(-threads // block), 1, 1, block, 1, 1)
        self._call("cuLaunchKernel", function, *geometry, 0, self._stream, ctypes.addressof(pointers), 0)


@cache
def find_gpu() -> Gpu:
    if find_spec("numba_cuda_mlir") is None:
        raise InputError('the device cuda needs the extra "cuda": run pip install ".[cuda]" in a clone of rlc')
    from cuda.bindings import driver

    try:
        return Gpu(driver)
    except DriverError as error:
        raise InputError(f"the NVIDIA driver could not start the GPU ({error})") from None
    except RuntimeError:
        raise InputError(f"{_NO_GPU} (its driver could not be loaded)") from None


@cache
def _loaded(gpu: Gpu, kernel: Kernel, signature: tuple[Any, ...]) -> Any:
    return gpu.load(kernel, signature)


class GpuWorkspace:
    """A `Workspace` in the GPU's memory."""

    def __init__(self, gpu: Gpu) -> None:
        self.gpu, self._addresses = gpu, set[int]()

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> DeviceArray:
        address = self.gpu.allocate(max(1, math.prod(shape) * np.dtype(dtype).itemsize))
        self._addresses.add(address)
        return DeviceArray(address, shape, np.dtype(dtype))

    def put(self, array: np.ndarray) -> DeviceArray:
        array, copy = np.ascontiguousarray(array), self.zeros(array.shape, array.dtype)
        self.gpu.copy(copy.address, array.ctypes.data, copy.nbytes)
        return copy

    def stand_in(self, zeros: np.ndarray) -> DeviceArray:
        return self.zeros(zeros.shape, zeros.dtype)

    def get(self, array: DeviceArray, out: np.ndarray | None = None) -> np.ndarray:
        out = np.empty(array.shape, array.dtype) if out is None else out
        assert out.flags.c_contiguous and out.nbytes == array.nbytes
        self.gpu.copy(out.ctypes.data, array.address, array.nbytes)
        return out

    def widened(self, array: DeviceArray) -> DeviceArray:
        lanes, length, *others = array.shape
        wider = self.zeros((lanes, 2 * length, *others), array.dtype)
        self.on_arrays("widen", lanes, array.rows, wider.rows)
        self.drop(array)
        return wider

    def launch(self, kernels: Kernels, name: str, lanes: int, available: Mapping[str, Any]) -> None:
        arguments = kernels.arguments(name, available)
        function = self.function(getattr(kernels.module, name), arguments)
        self.gpu.launch(function, lanes, list(map(_packed, arguments)), diverges=True)

    def on_arrays(self, name: str, threads: int, *arguments: DeviceArray | int) -> None:
        """Start one of the runtime's `cuda_arrays`."""
        function = self.function(getattr(runtime_module("cuda_arrays", "cuda"), name), arguments)
        self.gpu.launch(function, threads, list(map(_packed, arguments)), diverges=False)

    def function(self, kernel: Kernel, arguments: Sequence[DeviceArray | float]) -> Any:
        """The kernel, compiled and loaded for such arguments."""
        signature = tuple(map(runtime_module("jit", "cuda").type_of, arguments))
        with COMPILER_LOCK:
            return _loaded(self.gpu, kernel, signature)

    def drop(self, array: DeviceArray) -> None:
        self._addresses.remove(array.address)
        self.gpu.release(array.address)

    def close(self) -> None:
        while self._addresses:
            self.gpu.release(self._addresses.pop())
        self.gpu.wait()  # or else the memory would not yet count as free


def _packed(argument: DeviceArray | float) -> bytes:
    if isinstance(argument, DeviceArray):
        return struct.pack(f"Q{len(argument.shape)}q", argument.address, *argument.shape)
    return struct.pack("q" if isinstance(argument, int) else "d", argument)
