"""What rlc asks of the driver, as its stand-in sees it."""

import numpy as np
import pytest

import rlc
from rlc.backends.cuda import driver as cuda_driver
from rlc.training import cuda, cuda_summary
from rlc.training.job import make_job
from tests.gpu.test_cuda import assert_same_on_both

pytest.importorskip("cuda.bindings", reason='this needs the extra "cuda"')
from tests.gpu.emulator import CONTEXT, Device, Driver

find_gpu = cuda_driver.find_gpu.__wrapped__


def test_all_memory_is_free_again_after_a_call(emulated):
    before = emulated.free_bytes()
    rlc.train("q_learning", "cliff", runs=20, episodes=1, device="cuda")
    assert emulated.free_bytes() == before


def test_a_gpu_without_memory_pools():
    device = Device()
    device.has_pools = False
    space = cuda_driver.GpuWorkspace(cuda_driver.Gpu(Driver(device)))
    assert space.get(space.put(np.arange(3))).tolist() == [0, 1, 2] and not space.get(space.zeros((5,))).any()
    space.close()
    assert not device.memory


@pytest.mark.parametrize("callers", [None, "a context on another GPU"])
def test_the_callers_context_is_restored(callers, monkeypatch):
    driver = Driver(Device())
    driver.context, gpu = callers, cuda_driver.Gpu(driver)
    monkeypatch.setattr(cuda_driver, "machine_code", lambda *_: [b"symbol", driver.context])
    assert gpu.load(print, ()) == CONTEXT, "the compiler must find rlc's context current"
    gpu.release(gpu.allocate(8))
    assert driver.context == callers
    driver.device.failures["cuMemAllocAsync"] = "OUT_OF_MEMORY"
    with pytest.raises(rlc.InputError, match="run out of memory"):
        gpu.allocate(8)
    assert driver.context == callers


@pytest.mark.parametrize(
    ("version", "failures", "message"),
    [
        (99_000, {"cuInit": "NO_DEVICE"}, "no NVIDIA GPU was found"),
        (99_000, {"cuDriverGetVersion": "STUB_LIBRARY"}, "a stub was loaded"),
        (99_000, {"cuDevicePrimaryCtxRetain": "DEVICE_UNAVAILABLE"}, "the GPU is busy"),
        (99_000, {"cuInit": "SYSTEM_DRIVER_MISMATCH"}, "differ in version"),
        (99_000, {"cuInit": "UNKNOWN"}, r"could not start the GPU \(CUDA_ERROR_UNKNOWN\)"),
        (12_040, {"cuInit": "UNKNOWN"}, "needs version 580"),
    ],
)
def test_each_reason_for_having_no_gpu_is_named(monkeypatch, version, failures, message):
    device = Device()
    device.version, device.failures = version, failures
    monkeypatch.setattr("cuda.bindings.driver", Driver(device))
    with pytest.raises(rlc.InputError, match=message):
        find_gpu()


def test_a_wave_is_no_larger_than_the_processors_hold(emulated, monkeypatch):
    monkeypatch.setattr(emulated.device, "resident_warps", 8)
    monkeypatch.setattr(cuda, "_RESIDENT_LANES", {})
    assert cuda.CudaTrainer(make_job("q_learning", "cliff", episodes=1), range(1024)).lanes == 256


def test_a_launch_brings_only_a_tally_to_the_host(emulated, monkeypatch):
    monkeypatch.setattr(cuda, "_TALLIES", 3)
    trainer = cuda.CudaTrainer(make_job("q_learning", "cliff", steps=100), range(200))
    with trainer.batch(range(200)) as batch:
        emulated.device.copies.clear()
        batch.advance(50)
        assert emulated.device.copies == [3 * 5 * 8] and not batch.finished
        steps = batch.space.get(batch.state["cursors"])["step"]
        assert batch.progress() == steps.sum() / 100 > 0
    assert_same_on_both("q_learning", "cliff", runs=20, episodes=5)


@pytest.mark.parametrize(
    ("schedule", "like"),
    [
        ("linear(20, 5, 50, episode)", 20),
        ("min(episode, 300)", 300),
        ("episode", 1000),
        ("state_visits * max(Q[s])^2", 1000),
    ],
)
def test_a_schedule_for_planning_bounds_a_launch_as_its_peak_would(emulated, monkeypatch, schedule, like):
    monkeypatch.setattr(cuda.CudaTrainer, "_lanes_per_processor", lambda *_: 1)  # spares compiling
    jobs = (make_job("dyna_q", "cliff", episodes=10**4, params={"planning": each}) for each in (schedule, like))
    scheduled, constant = (cuda.CudaTrainer(job, range(1)).most_rounds for job in jobs)
    assert scheduled == constant


@pytest.mark.parametrize(("runs", "columns"), [(3000, 3), (1, 40), (0, 2), (5, 0)])
def test_a_reduction_shares_the_runs_among_whole_warps(emulated, runs, columns):
    rows = 1e6 + np.random.default_rng(0).normal(size=(2 * runs, columns))
    space = cuda_driver.GpuWorkspace(emulated)
    sums, squares = cuda_summary._moments(space, space.put(rows), space.put(np.arange(runs) * 2))
    space.close()
    np.testing.assert_allclose(sums, rows[::2].sum(axis=0), rtol=1e-13)
    np.testing.assert_allclose(squares, ((rows[::2] - sums / max(1, runs)) ** 2).sum(axis=0), rtol=1e-9)
    for launch in emulated.device.launches:
        assert launch.width == cuda_driver.WARP and launch.blocks * launch.width >= columns * runs // 32
