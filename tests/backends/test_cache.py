"""Each process trains one step of Q-learning whose result is known, and says whether it had to compile."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rlc
from tests.mdp.simulators.examples import SHOP

PROGRAM = """
import json, rlc
{before}
agent = rlc.Agent(rlc.parse_spec("target: {target}"), 2, 2, params=dict(alpha=0.5, gamma=0.5), q0=[[0, 0], [2, 4]])
agent.update(0, 0, 1.0, 1, False)
print(json.dumps([agent.q[0, 0], bool(agent._kernels.module.update.stats.cache_misses)]))
"""
COMPILED, LOADED = [1.5, True], [1.5, False]


def start(cache, before="", target="max"):
    program, environment = PROGRAM.format(before=before, target=target), os.environ | {"RLC_CACHE_DIR": str(cache)}
    return subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, env=environment)


def outcome(process):
    return json.loads(process.communicate()[0])


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """A cache that two processes have filled at once."""
    folder = tmp_path_factory.mktemp("cache")
    assert [value for value, _ in map(outcome, [start(folder), start(folder)])] == [1.5, 1.5]
    return folder


@pytest.fixture
def cache(filled, tmp_path):
    return shutil.copytree(filled, tmp_path / "cache")


def test_a_second_process_loads_and_an_edited_spec_compiles(cache):
    assert outcome(start(cache)) == LOADED
    assert outcome(start(cache, target="min(Q[s'])")) == [1.0, True]


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("*.nbi", lambda data: b""),
        ("*.nbc", lambda data: data[:1000] + bytes(200) + data[1200:]),
    ],
)
def test_a_damaged_file_costs_only_a_compile(cache, pattern, damage):
    for path in cache.rglob(pattern):
        path.write_bytes(damage(path.read_bytes()))
    assert outcome(start(cache)) == COMPILED


def test_an_altered_module_is_never_run(cache):
    [module] = cache.rglob("agent_*.py")
    module.write_text(module.read_text().replace("+= alpha", "-= alpha"))
    shutil.rmtree(module.with_name("__pycache__"))
    assert outcome(start(cache)) == COMPILED


@pytest.mark.parametrize(
    "upgrade",
    [
        "import numba; numba.__version__ += '.post1'",
        "import os; os.environ['NUMBA_OPT'] = '0'",
        "import rlc.project.runtime_files as runtime; runtime._sources()['chance.py'] += '# a later version'",
    ],
)
def test_an_upgrade_never_reuses_old_code(cache, upgrade):
    assert outcome(start(cache, upgrade)) == COMPILED


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").write_text("mine")
    assert outcome(start(tmp_path / "file" / "cache")) == COMPILED


def test_a_disk_that_fills_while_compiling_loses_only_the_cache(tmp_path):
    small_files = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000))"
    assert outcome(start(tmp_path, small_files)) == COMPILED
    assert not list(tmp_path.rglob("*.nbc"))


def test_numbas_own_cache_folder_changes_nothing(cache, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "numba"))
    assert outcome(start(cache)) == LOADED


def test_a_cache_without_flock_is_kept_for_each_machine(cache):
    lockless = (
        f"import errno, pathlib, pytest, sys; sys.path.append({str(Path(__file__).parents[2])!r})\n"
        "from tests.support.lockless import refuse_flock\n"
        f"refuse_flock(pytest.MonkeyPatch(), pathlib.Path({str(cache)!r}), errno.ENOLCK)"
    )
    assert outcome(start(cache, lockless)) == COMPILED
    assert outcome(start(cache, lockless)) == LOADED
    assert list(cache.glob("host-*/**/*.nbc"))


FORK = """
import os, signal, threading, time
from rlc.backends.cache import COMPILING

def compile_slowly():
    with COMPILING:
        began.set()
        time.sleep(0.2)

began = threading.Event()
threading.Thread(target=compile_slowly).start()
began.wait()
if os.fork():
    os.wait()
    os._exit(0)
signal.alarm(60)
"""


def test_a_child_that_is_forked_during_a_compile_does_not_hang(cache):
    assert outcome(start(cache, FORK)) == LOADED


@pytest.mark.parametrize("command", ["run q_learning --env cliff", "solve --env cliff", "verify q_learning"])
def test_numba_without_its_compiler_is_refused(command):
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(
        [sys.executable, "-m", "rlc", *command.split()], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 2 and done.stderr.startswith("rlc: error: NUMBA_DISABLE_JIT is set")


def test_what_relies_on_bounds_checks_is_refused_without_them(monkeypatch):
    monkeypatch.setattr("numba.config.BOUNDSCHECK", 0)
    for needs_checks in (lambda: rlc.verify("q_learning"), lambda: rlc.train("q_learning", SHOP, steps=1)):
        with pytest.raises(rlc.InputError, match="NUMBA_BOUNDSCHECK=0"):
            needs_checks()
