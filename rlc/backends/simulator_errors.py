"""Why a simulator cannot be compiled, in its author's terms."""

import linecache
import re
from pathlib import Path

from rlc.mdp.simulators.rules import Rules
from rlc.mdp.simulators.uses import place
from rlc.reference import Draws, SplitMix64
from rlc.support.diagnostics import InputError

_TRIAL_STEPS = 1000
_DRAWS = "random(), uniform(low, high), integers(low, high), choice(n, p=weights), normal(loc, scale), "
_DRAWS += "exponential(scale), poisson(lam) and binomial(n, p), each for one number"
ADVICE_MARK = "rlc advises: "
# What Numba says, and what to write instead. The first that matches counts.
_ADVICE = {
    f"{ADVICE_MARK}(.*)": r"\1",
    r"(Unknown attribute|attribute) '(\w+)' of type \S*Rng": rf"rng has no \2(): use {_DRAWS}",
    r"Unknown attribute '(\w+)' of type Params": r"p has no parameter '\1': add it to params",
    r"Rng": f"this is no draw that rng has: use {_DRAWS}",
    r"setitem\(readonly|setattr": "parameters and globals cannot be changed: keep that in the state",
    r"setitem\((Uni)?Tuple": "a tuple, or a global list, cannot be changed: build a new tuple for the state",
    r"Tuple '.*' length must be smaller": "a list of over 1,000 items can only be indexed: make it a NumPy array",
    r"getitem\((Uni)?Tuple.*slice": "a tuple or a global list takes no variable slice: make it a NumPy array",
    r"getitem\(Tuple\((Uni)?Tuple": "rows that a variable picks must be alike in length and kind: pad them",
    r"getitem\(Tuple\(": "a tuple with a variable index needs items of one kind, so write 1.0 for 1 among floats",
    r"getitem\(.*float": "an index must be an integer: use int(...) or //",
    r"<class 'tuple'>": "a tuple needs a known length: write it out, as in (x[0], x[1])",
    r"unify return type": "every return must give the same form, such as (state, reward, terminated)",
    r"Cannot unify .* for '([^$']+?)(\.\d+)?'": r"'\1' holds different kinds of value: give each a name of its own",
    r"Cannot unify": "both sides of the `if` must give the same kind of value",
    r"attribute '(\w+)' of type Module\(<module '[\w ]+ of ([\w.]+)'": r"compiled code has no \2.\1: write it out",
    r"Unknown attribute '(\w+)'": r"compiled code has no .\1 for this kind of value: use a loop or plain arithmetic",
    r"Exception matching": "compiled code cannot catch one kind of exception: test for the case with `if`",
    r"yield|generator": "write this as a for loop, or as a list comprehension in square brackets",
    r"Untyped global name '(\w+)'": r"compiled code has no \1: use loops, arithmetic, math and NumPy",
    r"unsupported NumPy function '([\w.]+)'": r"compiled code has no \1: write it with math or a loop",
    r"No implementation of function Function\(<\S* ?(function|class) '?(\w+)": (
        r"compiled code has no \2 for these kinds of value: use numbers, tuples of one kind, and arrays"
    ),
}
_OTHERWISE = "write this with numbers, tuples, arrays, loops, math and NumPy"


def not_compilable(rules: Rules, error: Exception) -> InputError:
    """Plain Python has the better message for a plain mistake, so it has the first try."""
    try:
        try_out(rules, _TRIAL_STEPS)
    except InputError as refusal:
        if "rng" not in str(refusal).rpartition("Error: ")[2] or "ValueError" in str(refusal):  # else, see _DRAWS
            return refusal
    if isinstance(error, InputError):
        return InputError(f"{rules.name} cannot be compiled {error}")
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    found = (match.expand(advice) for said, advice in _ADVICE.items() if (match := re.search(said, text)))
    file, line = _place_of(rules, text)
    shown = f"\n    {source}" if (source := linecache.getline(file, line).strip()) else ""
    return InputError(f"{rules.name} cannot be compiled at {place(file, line)}: {next(found, _OTHERWISE)}{shown}")


def try_out(rules: Rules, steps: int) -> list[bool]:
    """Act at random in plain Python. Returns whether each step terminated."""
    rng, at, ends = Draws(SplitMix64(0)), None, list[bool]()
    for _ in range(steps):
        if at is None or ends[-1]:
            at = rules.start(rng, at)
        at, _, terminated = rules.move(at, rules.any_action(at.state, rng), rng)
        ends.append(terminated)
    return ends


def _place_of(rules: Rules, text: str) -> tuple[str, int]:
    """The innermost of the user's lines that Numba names, which is the first."""
    files = {Path(file).name: file for file in rules.pinned.files}
    for match in re.finditer(r'File "([^"\n]+)", line (\d+)|at ([^\n]+) \((\d+)\)', text):
        if file := files.get(Path(match[1] or match[3]).name):
            return file, int(match[2] or match[4])
    step = rules.pinned.functions["step"].__code__
    return step.co_filename, step.co_firstlineno
