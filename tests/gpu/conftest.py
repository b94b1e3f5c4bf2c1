import gc

import pytest

from rlc.backends.cuda import driver as cuda_driver
from rlc.support.diagnostics import InputError


@pytest.fixture(scope="session")
def absence():
    """Why there is no GPU, or None."""
    try:
        cuda_driver.find_gpu()
    except InputError as error:
        return str(error)
    return None


@pytest.fixture
def hardware(absence):
    if absence:
        pytest.skip(absence)


@pytest.fixture(scope="session")
def emulator():
    pytest.importorskip("numba_cuda_mlir", reason='compiling for a GPU needs the extra "cuda"')
    from tests.gpu.emulator import Emulator

    return Emulator()


@pytest.fixture
def emulated(emulator, monkeypatch):
    emulator.install(monkeypatch)
    emulator.device.copies.clear()
    emulator.device.launches.clear()
    yield emulator
    if emulator.device.memory:
        gc.collect()
    assert not emulator.device.memory, "memory of the GPU was not given back"


@pytest.fixture
def device(absence, request):
    """The GPU if there is one, and else the emulator."""
    return request.getfixturevalue("emulated") if absence else cuda_driver.find_gpu()
