"""`rlc verify`."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout

from rlc.cli import options
from rlc.cli.coding import add_coding, coding
from rlc.cli.status import DONE, FAILED
from rlc.mdp import resolve
from rlc.project import find_specs
from rlc.support.diagnostics import InputError, SpecError
from rlc.verification.driver import EXAMPLES, PROPERTIES, verify


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("specs", nargs="*", metavar="SPEC_OR_FOLDER", help="default: ./specs")
    add("--against", metavar="FILE.py:FUNCTION", help="an update of your own that the spec must equal")
    options.add_repeatable(parser, "--only", "PROPERTY", f"one of {', '.join(PROPERTIES)}")
    add("--examples", type=options.count, default=EXAMPLES, metavar="N", help=f"cases for a check; default: {EXAMPLES}")
    add("--seed", type=options.count, default=0, metavar="N", help="another seed tries other cases")
    add("--env", metavar="MODULE:NAME", help="a simulator of your own, to follow the training loop on")
    add_coding(parser)
    options.add_settings(parser)
    options.add_device(parser)
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    given = {name: getattr(arguments, name) for name in ("against", "examples", "seed", "only", "device", "env")}
    if states := coding(arguments):
        if arguments.env is None:
            raise InputError("these bins or tiles are for a simulator: name it with --env. Without, verify has its own")
        given["env"] = resolve(arguments.env, states=states)
    results = []
    for path in find_specs(arguments.specs):
        try:
            with redirect_stdout(sys.stderr):  # the user's function may print
                report = verify(path, params=options.settings(arguments), **given)
        except SpecError as error:
            print(error, file=sys.stderr)
            results.append({"spec": path.stem, "passed": False, "error": str(error)})
            continue
        results.append(report.as_dict())
        if not arguments.json:
            print(report, flush=True)
    failed = [str(result["spec"]) for result in results if not result["passed"]]
    if arguments.json:
        options.print_json({"passed": not failed, "specs": results})
    elif len(results) > 1:
        print(f"Failed: {', '.join(failed)}." if failed else f"All {len(results)} specs passed.")
    return FAILED if failed else DONE
