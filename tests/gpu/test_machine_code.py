"""What the compiler makes for a GPU. None of it is run."""

import struct

import numpy as np
import pytest

from rlc.backends.cache import runtime_module
from rlc.backends.cuda import compiler
from rlc.support.caching import cache_folder
from rlc.training.cuda import CudaTrainer
from rlc.training.job import make_job

FRAME_SIZE, REGISTER_COUNT = 0x11, 0x2F  # attributes in a cubin


def compiled_loop(emulated, algorithm, problem):
    return emulated.compiled[CudaTrainer(make_job(algorithm, problem, steps=1), range(1)).loop.kernels.module.advance]


def attributes(cubin):
    """The largest value of each attribute that the section .nv.info gives for a function."""
    (table,), (size, count, names) = struct.unpack_from("Q", cubin, 40), struct.unpack_from("3H", cubin, 58)
    sections = [struct.unpack_from("I20xQQ", cubin, table + i * size) for i in range(count)]
    _, at, length = next(each for each in sections if cubin.startswith(b".nv.info\0", sections[names][1] + each[0]))
    found, end = {}, at + length
    while at < end:
        form, key, n_bytes = struct.unpack_from("BBH", cubin, at)
        if key in (FRAME_SIZE, REGISTER_COUNT):
            found[key] = max(found.get(key, 0), struct.unpack_from("I", cubin, at + 8)[0])
        at += 4 + n_bytes * (form == 4)
    return found


@pytest.mark.parametrize(
    ("algorithm", "problem"), [("q_learning", "cliff"), ("sarsa_lambda", "Taxi-v4"), ("dyna_q", "FrozenLake-v1")]
)
def test_a_loop_keeps_all_its_values_in_128_registers(emulated, algorithm, problem):
    found = attributes(compiler.without_spills(compiled_loop(emulated, algorithm, problem), (9, 0)))
    assert found[FRAME_SIZE] == 0 and found[REGISTER_COUNT] <= 128


def test_a_loop_that_spills_gets_more_registers(emulated, monkeypatch):
    loop = compiled_loop(emulated, "q_learning", "cliff")
    assert attributes(compiler.link(loop, (9, 0), 32).code)[FRAME_SIZE] > 0
    monkeypatch.setattr(compiler, "REGISTER_CAPS", (32, 128))
    assert attributes(compiler.without_spills(loop, (9, 0)))[FRAME_SIZE] == 0


def test_no_arithmetic_is_fused_and_nothing_is_called(emulated):
    ptx = compiler.link(compiled_loop(emulated, "q_learning", "cliff"), (9, 0), 128, "ptx").code.decode()
    assert "mul.rn.f64" in ptx  # with its rounding named, a product cannot be fused later either
    assert not [word for word in ("fma.", "mul.f64", "call") if word in ptx]


def test_machine_code_is_cached_and_a_damaged_file_is_compiled_again(emulated, monkeypatch):
    kernel, view = runtime_module("cuda_arrays", "cuda").row_peaks, runtime_module("jit", "cuda").View
    request = kernel, (view(np.dtype(float), 2), view(np.dtype(float), 1)), (8, 0)
    symbol, code = compiler.machine_code(*request)
    assert code.startswith(b"\x7fELF") and b".text." + symbol + b"\0" in code
    compiles = []
    monkeypatch.setattr(compiler, "link", lambda *_, link=compiler.link: compiles.append(1) or link(*_))
    compiler.machine_code(*request)
    assert not compiles
    for path in cache_folder().glob("gpu-row_peaks-*"):
        path.write_bytes(path.read_bytes()[:-9])
    assert compiler.machine_code(*request)[1].startswith(b"\x7fELF") and compiles
