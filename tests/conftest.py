import gc
import os
import signal
from collections import defaultdict
from functools import partial
from itertools import count
from pathlib import Path

from hypothesis import HealthCheck, settings

from rlc.support.stack import with_stack_room

# Tests keep their compiled kernels apart from the user's own cache.
os.environ.setdefault("RLC_CACHE_DIR", str(Path(__file__).parents[1] / ".kernel_cache"))
os.environ["MPLBACKEND"] = "Agg"
gc.set_threshold(100_000, 20, 100)  # compiling makes many objects, and sweeping them often takes a sixth of the time
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored

settings.register_profile(
    "rlc", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("rlc")


def pytest_addoption(parser):
    parser.addoption("--sample", action="store_true", help="run only some cases of the tests that are marked `sampled`")


def sample_of(items):
    """The first case of each test that is marked `sampled(n)` and every nth after it, and all other tests.

    If a test's cases go round several kinds, n must share no factor with their number, or some kind is never run.
    """
    numbers = defaultdict(count)
    for item in items:
        marker = item.get_closest_marker("sampled")
        if not marker or next(numbers[item.function]) % marker.args[0] == 0:
            yield item


def pytest_collection_modifyitems(config, items):
    if config.getoption("sample"):
        items[:] = sample_of(items)
    for item in items:  # many tests compile built kernels, by calling them
        item.runtest = partial(with_stack_room, item.runtest)


def pytest_sessionfinish():
    """Spare pytest its last sweeps for garbage: xdist interrupts a worker that takes over five seconds to end."""
    gc.freeze()
