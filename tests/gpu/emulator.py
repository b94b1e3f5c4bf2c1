"""A GPU for machines that have none.

Kernels go through the real compiler, as far as machine code. The LLVM IR that it gave to NVIDIA's back end is then
compiled for this processor and run one thread after another, so a fault of typing or lowering shows here too.
Memory, contexts and launches go through rlc's own `Gpu`, to a stand-in for the driver.
"""

import ctypes
import math
import re
import struct
import threading
from types import SimpleNamespace

import llvmlite.binding as llvm
import numpy as np
from cuda.bindings import driver as bindings

from rlc.backends.cuda import compiler as cuda_compiler
from rlc.backends.cuda import driver as cuda_driver

CAPABILITY, CONTEXT = (9, 0), "the primary context"
_REGISTER = re.compile(r'call i32 asm "mov.u32 \$0, %(\w+)\.x;".*')
_REGISTERS = {"tid": "add i32 0, 0", "ntid": "add i32 0, 1", "ctaid": "load i32, i32* @block"}
# Functions of NVIDIA's maths library that this processor's has under no such name.
_STAND_INS = {
    "powi": ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double, ctypes.c_int32)(pow),
    **{
        f"{test.__name__}d": ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_double)(test)
        for test in (math.isfinite, math.isnan, math.isinf)
    },
}
_LAYOUTS, _C = {"int64": "q", "float64": "d"}, {"q": ctypes.c_int64, "d": ctypes.c_double}


class Driver(threading.local):
    """Each thread's current context. The other calls are those of `Device`, and return a status first."""

    context = None

    def __init__(self, device):
        self.device = device

    def __getattr__(self, name):
        if not name.startswith("cu"):
            return getattr(bindings, name)

        def call(*arguments):
            if name in self.device.failures:
                return getattr(bindings.CUresult, f"CUDA_ERROR_{self.device.failures[name]}"), None
            assert self.context == CONTEXT or name.startswith(("cuInit", "cuDevice", "cuDriver")), name
            return bindings.CUresult.CUDA_SUCCESS, getattr(self.device, name)(*arguments)

        return call

    def cuCtxGetCurrent(self):
        return bindings.CUresult.CUDA_SUCCESS, self.context

    def cuCtxSetCurrent(self, context):
        self.context = context
        return (bindings.CUresult.CUDA_SUCCESS,)


class Device:
    """It logs copies and launches. `failures` has the error, if any, that each call returns."""

    def __init__(self):
        self.memory, self.pooled, self.capacity, self.failures = {}, 0, 2**30, {}
        self.version, self.has_pools, self.resident_warps, self.copies, self.launches = 99_000, True, 16, [], []

    def cuInit(self, _flags):
        pass

    def cuDriverGetVersion(self):
        return self.version

    def cuDeviceGet(self, ordinal):
        return ordinal

    def cuDeviceGetName(self, _length, _device):
        return b"emulator\0"

    def cuDeviceGetAttribute(self, key, _device):
        values = {"MAJOR": CAPABILITY[0], "MINOR": CAPABILITY[1], "COUNT": 1, "SUPPORTED": self.has_pools}
        return values[key.name.rpartition("_")[2]]

    def cuDevicePrimaryCtxRetain(self, _device):
        return CONTEXT

    def cuMemGetInfo(self):
        return self.capacity - self.pooled - sum(block.nbytes for block in list(self.memory.values()))

    def cuMemAlloc(self, n_bytes):
        assert 0 < n_bytes <= self.cuMemGetInfo()
        block = np.full(n_bytes, 0xAB, np.uint8)
        self.memory[block.ctypes.data] = block
        return block.ctypes.data

    def cuMemAllocAsync(self, n_bytes, _stream):
        assert self.has_pools
        return self.cuMemAlloc(n_bytes)

    def cuMemFree(self, address):
        del self.memory[address]

    def cuMemFreeAsync(self, address, _stream):
        assert self.has_pools
        self.pooled += self.memory.pop(address).nbytes

    def cuStreamSynchronize(self, _stream):
        self.pooled = 0

    def cuMemsetD8Async(self, address, byte, n_bytes, _stream):
        ctypes.memset(address, byte, n_bytes)

    def cuMemcpyAsync(self, target, source, n_bytes, _stream):
        self.copies.append(n_bytes)
        ctypes.memmove(target, source, n_bytes)

    def cuModuleLoadData(self, code):
        return code

    def cuModuleGetFunction(self, module, _symbol):
        return module

    def cuOccupancyMaxActiveBlocksPerMultiprocessor(self, _function, _block, _shared):
        return self.resident_warps

    def cuLaunchKernel(self, loaded, blocks, _y, _z, width, _height, _depth, _shared, _stream, pointers, _extra):
        addresses = (ctypes.c_void_p * len(loaded.layouts)).from_address(pointers)
        values = [
            value
            for layout, address in zip(loaded.layouts, addresses, strict=True)
            for value in struct.unpack(layout, ctypes.string_at(address, struct.calcsize(layout)))
        ]
        self.launches.append(SimpleNamespace(name=loaded.name, blocks=blocks, width=width))
        with cuda_compiler.COMPILER_LOCK:
            for loaded.block.value in range(blocks * width):
                loaded.function(*values)


class Emulator(cuda_driver.Gpu):
    def __init__(self):
        self.device, self.compiled = Device(), {}
        super().__init__(Driver(self.device))

    def load(self, kernel, signature):
        from numba_cuda_mlir.mlir_optimization import get_llvmir

        self.compiled[kernel] = compiled = cuda_compiler.front_end(kernel, signature, CAPABILITY)
        text = _REGISTER.sub(lambda call: _REGISTERS[call[1]], get_llvmir(compiled))
        text = re.sub(r"(?m)^(target |!).*$", "", text).replace("@__nv_", "@")
        module = llvm.parse_assembly(text.replace("ptx_kernel", "") + "\n@block = global i32 0\n")
        for name, function in _STAND_INS.items():
            llvm.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        engine = llvm.create_mcjit_compiler(module, llvm.Target.from_default_triple().create_target_machine(opt=0))
        engine.finalize_object()
        # A structure is passed as its members are, one by one.
        layouts = ["q" * (1 + kind.ndim) if hasattr(kind, "ndim") else _LAYOUTS[str(kind)] for kind in signature]
        address = engine.get_function_address(compiled.metadata["func_name"])
        function = ctypes.PYFUNCTYPE(None, *(_C[word] for word in "".join(layouts)))(address)
        block = ctypes.c_int32.from_address(engine.get_global_value_address("block"))
        return SimpleNamespace(name=kernel.__name__, function=function, layouts=layouts, block=block, engine=engine)

    def install(self, patch):
        """Take the GPU's place. The compiler asks the driver what it compiles for, so answer for that too."""
        context = SimpleNamespace(device=SimpleNamespace(compute_capability=CAPABILITY))
        patch.setattr("numba_cuda_mlir.numba_cuda.cudadrv.devices.get_context", lambda: context)
        patch.setattr(cuda_driver, "find_gpu", lambda: self)
