"""Compare random specs, compiled, with the reference: `python -m tests.verification.random_specs --count 1000`."""

import argparse
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from random import Random

from rlc.verification import Report, checks_of
from rlc.verification.search import search
from tests.verification.drafts import random_spec

SPECS_PER_PROCESS = 25  # compiled code is never freed


def check_random_spec(seed, examples=30, shrink=False):
    """Compiling takes the time, so a spec gets one form of the kernel, the Agent or the fused loop, by its seed."""
    spec = random_spec(seed)
    checks = checks_of(spec)
    forms = [check for check in checks if check.property == ("kernel", "agent", "train", "train")[seed % 4]][:3]
    chosen = [Random(seed).choice(forms)] if forms else checks
    if chosen[0].property == "kernel" and "illegal" in chosen[0].about:  # these use the same compiled code
        chosen += [check for check in checks if check.property in ("termination", "policy")]
    findings = [search(check, examples, seed, shrink) for check in chosen]
    return Report(spec.name, tuple(findings), ("rlc", "verify", spec.path, "--seed", str(seed)))


def _trouble(seed, examples, shrink):
    report = check_random_spec(seed, examples, shrink)
    return "" if report else f"{random_spec(seed).source}\n{report}\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first spec; the next has the next seed")
    parser.add_argument("--examples", type=int, default=30)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--shrink", action="store_true")
    arguments = parser.parse_args()
    seeds, start, failed = range(arguments.seed, arguments.seed + arguments.count), time.perf_counter(), []
    trouble_with = partial(_trouble, examples=arguments.examples, shrink=arguments.shrink)
    size = SPECS_PER_PROCESS * arguments.jobs
    for first in range(0, len(seeds), size):
        batch = seeds[first : first + size]
        with ProcessPoolExecutor(arguments.jobs) as pool:
            for seed, trouble in zip(batch, pool.map(trouble_with, batch), strict=True):
                if trouble:
                    failed.append(seed)
                    print(trouble, flush=True)
        done = first + len(batch)
        print(f"{done - len(failed)} of {done} agree ({time.perf_counter() - start:.0f} s)", flush=True)
    if failed:
        print(f"Look closer with --count 1 --shrink --seed, and one of: {' '.join(map(str, failed))}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
