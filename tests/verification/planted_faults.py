"""See that verify catches each fault, planted in a copy of the tree: `python -m tests.verification.planted_faults`."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from tests.verification.faults import EPISODES, FAULTS, FOLDS, LANE_STEP, LOOP, TABLE, TILES

ROOT = Path(__file__).parents[2]
SECONDS = 300
_FIRST_PROPERTY = dict.fromkeys((LANE_STEP, LOOP, TABLE, EPISODES, FOLDS), "train") | {TILES: "tiles"}  # saves compiles
# Runs in the copy: the checks of `rlc verify` at its defaults, or just one of them, as far as the first failure.
_FIRST_FAILURE = """
import json, sys
import rlc
from rlc.verification.driver import EXAMPLES, checks_of
from rlc.verification.search import search

assert rlc.__file__.startswith(sys.argv[1])
spec, seed, only, first = json.loads(sys.argv[2])
checks = enumerate(checks_of(rlc.parse_spec(spec) if " " in spec else spec))
for number, check in sorted(checks, key=lambda item: item[1].property != first):
    if only in (None, number) and (failure := search(check, EXAMPLES, seed, shrink=False).failure):
        print(json.dumps([number, check.property, failure.message]))
        break
"""


def stale(faults=FAULTS):
    """The faults whose text is not in their file exactly once."""
    texts = {fault.file: (ROOT / "rlc" / fault.file).read_text(encoding="utf-8") for fault in faults}
    return [fault for fault in faults if texts[fault.file].count(fault.right) != 1]


def copy_tree(source, folder):
    for name in ("rlc", "specs"):
        shutil.copytree(source / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))


@cache
def _first_failure(tree, spec, seed, only=None, first=None):
    command = [sys.executable, "-c", _FIRST_FAILURE, str(tree), json.dumps([spec, seed, only, first])]
    env = os.environ | {"PYTHONPATH": str(tree), "RLC_CACHE_DIR": str(tree / "cache")}
    done = subprocess.run(command, cwd=tree, env=env, capture_output=True, text=True, timeout=SECONDS)
    if done.returncode:
        raise RuntimeError(done.stderr.strip().splitlines()[-1:] or f"exit status {done.returncode}")
    return json.loads(done.stdout or "null")


def verdict(fault, sound_tree, seed):
    """A fault counts as caught only if the same check passes without it, and if the faulty code compiles."""
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder).resolve()
        copy_tree(sound_tree, tree)
        file = tree / "rlc" / fault.file
        file.write_text(file.read_text(encoding="utf-8").replace(fault.right, fault.wrong), encoding="utf-8")
        first = _FIRST_PROPERTY.get(fault.file)
        try:
            if not (failure := _first_failure(tree, fault.spec, seed, first=first)):
                return "SURVIVED", ""
            number, name, message = failure
            if message.startswith(("TypingError", "SyntaxError", "IndentationError", "NameError")):
                return "BROKEN", message.splitlines()[0]
            if alarm := _first_failure(sound_tree, fault.spec, seed, number):
                return "FALSE ALARM", alarm[2]
        except (RuntimeError, subprocess.TimeoutExpired) as error:
            return "BROKEN", str(error)[-300:]
    return "caught", f"{name}: {message}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="plant only the faults whose names have one of these")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    faults = [fault for fault in FAULTS if any(word in fault.name for word in arguments.words or [""])]
    if lost := stale(faults):
        return "\n".join(f"STALE  {fault.name}: rlc/{fault.file} does not have {fault.right!r} once" for fault in lost)
    caught = 0
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(arguments.jobs) as pool:
        copy_tree(ROOT, sound_tree := Path(folder).resolve())
        verdicts = pool.map(lambda fault: verdict(fault, sound_tree, arguments.seed), faults)
        for fault, (word, detail) in zip(faults, verdicts, strict=True):
            caught += word == "caught"
            print(f"{word:<12}{fault.name} ({Path(fault.file).name})  {detail}", flush=True)
    print(f"{caught} of {len(faults)} caught")
    return not faults or caught < len(faults)


if __name__ == "__main__":
    sys.exit(main())
