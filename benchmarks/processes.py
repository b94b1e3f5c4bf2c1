"""What shows only in a new process: start-up, the first compile, and peak memory."""

import compileall
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import rlc
from benchmarks.timing import Row, once, rates

RLC = str(Path(sys.executable).with_name("rlc"))
_FIRST_CALL = """
import time, numba, rlc.training.train
from benchmarks.peers import plain_numba, tables_of
mdp = rlc.MDP.from_gymnasium("CliffWalking-v1")
start = time.perf_counter()
{call}
print(time.perf_counter() - start)
"""
_PEAK = """
import re, rlc
result = rlc.train("{algorithm}", "Taxi-v4", runs={runs}, steps={steps})
returned = sum(array.nbytes for array in (result.q, result.rewards))
print(int(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1]) / 1024 - returned / 2**20)
"""


def _python(code: str, **environment: str) -> float:
    return float(subprocess.check_output([sys.executable, "-c", code], env=os.environ | environment))


def start_up() -> Iterator[Row]:
    """In seconds, with rlc's bytecode written, as an install leaves it and Numba's."""
    compileall.compile_dir(Path(rlc.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        run([RLC, "new", "mine"])
        small = ["run", "q_learning", "--runs", "10", "--env"]
        targets = {("--help",): 1, ("build",): 1, **{(*small, env): 2 for env in ("cliff", "CliffWalking-v1")}}
        commands = {" ".join(["rlc", *words]): once(partial(run, [RLC, *words])) for words in targets}
        measured = rates(commands | {"": once(partial(run, [sys.executable, "-c", "import numba"]))}, 9)
    peer = 1 / measured.pop("")
    for (command, rate), target in zip(measured.items(), targets.values(), strict=True):
        yield Row(
            f"`{command}`", f"{1 / rate:.2f}", f"`import numba` {peer:.2f}", 1 / rate / peer, target, at_most=True
        )

    def first_call(call: str) -> float:
        with tempfile.TemporaryDirectory() as empty:
            return _python(_FIRST_CALL.format(call=call), RLC_CACHE_DIR=empty)

    for algorithm in ("q_learning", "sarsa_lambda", "dyna_q"):
        calls = f"rlc.train('{algorithm}', mdp, runs=64, steps=1)", f"plain_numba.{algorithm}(tables_of(mdp), 1)"
        took, peer = (min(first_call(call) for _ in range(3)) for call in calls)
        yield Row(f"First compile: {algorithm}", f"{took:.2f}", f"plain loop {peer:.2f}", took / peer, 2, at_most=True)

    calls = tuple(f"rlc.train('ucbvi', rlc.resolve('grid', size={size}), runs=8, steps=1)" for size in (18, 3))
    took, peer = (min(first_call(call) for _ in range(3)) for call in calls)
    yield Row("First compile: ucbvi, 324 states", f"{took:.2f}", f"9 states {peer:.2f}", took / peer, 2, at_most=True)


def memory() -> Iterator[Row]:
    """The process's peak in MiB, less the tables and curves returned, against that of 64 runs of 1,000 steps."""
    for algorithm in ("q_learning", "sarsa_lambda", "dyna_q"):
        sizes = ((64, 1000), (64, 1000), (64, 1_000_000), (20_000, 1000))  # the first may compile
        _, small, *large = (_python(_PEAK.format(algorithm=algorithm, runs=runs, steps=steps)) for runs, steps in sizes)
        for (runs, steps), peak in zip(sizes[2:], large, strict=True):
            work = f"{algorithm}, {runs:,} runs of {steps:,} steps"
            yield Row(work, f"{peak:.0f}", f"{small:.0f}", peak / small, 1.1, at_most=True)
