"""From a Python kernel to machine code for one kind of GPU, by way of the per-user cache."""

import re
import threading
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, NamedTuple

from rlc.support.caching import remembered

Kernel = Callable[..., None]
Capability = tuple[int, int]
COMPILER_LOCK = threading.RLock()
REGISTER_CAPS = (128, 168, 255)  # for each thread; a processor then holds 512, 384 or 256 threads


class Linked(NamedTuple):
    code: bytes
    spills: bool  # some values did not fit the registers, and are kept in memory


def front_end(kernel: Kernel, signature: tuple[Any, ...], capability: Capability) -> Any:
    """The compiler's result, which holds the kernel as LTO-IR."""
    from numba_cuda_mlir import cuda

    dispatcher = cuda.jit(kernel, chip="sm_{}{}".format(*capability), lto=True, annotations_as_signatures=False)
    with COMPILER_LOCK:
        return dispatcher.compile(signature)


def link(compiled: Any, capability: Capability, registers: int, output: str = "cubin") -> Linked:
    """Fused multiply-add stays off: it rounds once where the CPU rounds twice, which can break a tie and fork a run."""
    from cuda.core import Linker, LinkerOptions, ObjectCode

    options = LinkerOptions(
        arch="sm_{}{}".format(*capability),
        link_time_optimization=True,
        fma=False,
        max_register_count=registers,
        ptxas_options=["-v"],  # only its log tells of spills
        no_cache=True,  # what the linker has cached comes without a log
        ptx=output == "ptx" or None,
    )
    linker = Linker(ObjectCode.from_ltoir(compiled.metadata["ltoir"]), options=options)
    code = bytes(linker.link(output).code)
    return Linked(code, bool(re.search(r"[1-9]\d* bytes spill", linker.get_info_log())))


def without_spills(compiled: Any, capability: Capability) -> bytes:
    """The code under the lowest cap on registers that holds all its values, or else under the highest."""
    for registers in REGISTER_CAPS:
        linked = link(compiled, capability, registers)
        if not linked.spills:
            break
    return linked.code


def machine_code(kernel: Kernel, signature: tuple[Any, ...], capability: Capability) -> list[bytes]:
    """The kernel's symbol and its code. The name of its module stands for its source."""

    def make() -> bytes:
        compiled = front_end(kernel, signature, capability)
        return compiled.metadata["func_name"].encode() + b"\0" + without_spills(compiled, capability)

    target = str((kernel.__module__, signature, capability, REGISTER_CAPS))
    inputs = target, version("numba-cuda-mlir"), version("cuda-core")
    return remembered(f"gpu-{kernel.__name__}", inputs, make).split(b"\0", 1)
