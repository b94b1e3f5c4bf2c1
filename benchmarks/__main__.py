"""Print the benchmark as Markdown tables. Name sections to run only those; `gpu` runs only when named."""

import argparse
from contextlib import nullcontext
from importlib import import_module

from benchmarks.timing import one_core

SECTIONS = {
    "one_step": "learning",
    "alone_and_large": "learning",
    "traces_and_planning": "learning",
    "other_work": "other_work",
    "untuned": "learning",
    "every_spec": "learning",
    "own_tables": "own_tables",
    "simulators": "simulators",
    "continuous": "continuous",
    "games": "games",
    "choices": "choices",
    "solvers": "solving",
    "from_python": "interfaces",
    "overheads": "interfaces",
    "records": "interfaces",
    "two_cores": "interfaces",
    "start_up": "processes",
    "memory": "processes",
    "gpu": "gpu",
}
ON_ALL_CORES = ("two_cores", "overheads", "gpu")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    names = parser.parse_args().sections or [name for name in SECTIONS if name != "gpu"]
    if unknown := set(names) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}")
    for name in names:
        print(f"\n### {name}\n\n| Work | rlc | Peer | Ratio | Target |\n|---|---|---|---|---|")
        with nullcontext() if name in ON_ALL_CORES else one_core():
            for row in getattr(import_module(f"benchmarks.{SECTIONS[name]}"), name)():
                print(row, flush=True)


if __name__ == "__main__":
    main()
