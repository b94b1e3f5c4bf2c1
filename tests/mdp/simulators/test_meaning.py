"""Compiled code and the table give what the user's own function gives in Python, or refuse it."""

import subprocess
import sys

import pytest

import rlc
from tests.mdp.simulators.examples import typed

DATA = """
import collections
Item = collections.namedtuple("Item", "size cost")
DECK, SHORT, ITEMS, PAIRS = [1, 2, 3, 10] * 20, [1, 2, 3], [Item(1, 2.5), Item(0, 4.0)], [[1, 3.5], [0, 4.0]]
CELLS, LISTS, GRID = [(k, 1) for k in range(40)], [[0, 1], [1, 2]], [[r * c for c in range(40)] for r in range(40)]
BYTES, LONG, RAGGED = np.array([1, 200], np.uint8), list(range(5000)), [[1, 2], [0]]
def cost(item): return item.cost
def keyed(x, *, k=2): return x * k
"""
SAME = [
    "DECK[s] + len(DECK) + DECK.index(10) + sum(SHORT[:1] + SHORT[2:]) + LONG[-s] + GRID[s][3] + max(GRID[s])",
    "ITEMS[s % 2].cost + cost(ITEMS[0]) + SHORT[ITEMS[s % 2].size] + SHORT[PAIRS[s % 2][0]]",
    "((s, 2) in CELLS) + 2 * ((s, 1) in CELLS) + 4 * ((s, 2) in p.walls) + 8 * (s / 2 in {1, 2})",
    "min(s, float('inf')) + keyed(s) + keyed(s, k=3) + any([s == 1, s == 2]) + all([s > 0, s < 3]) + math.log(8, 2)",
]
ONLY_IN_PYTHON = {
    "sum(DECK * 2)": "compiled code has no mul",
    "[s, 1] in LISTS": "a global list never equals a tuple",
    "(s, 1) == LISTS[0] or (s, 1, 1) == SHORT": "a global list never equals a tuple",
    "len(RAGGED[s % 2])": "alike in length",
    "sum(SHORT[:s])": "no variable slice",
    "math.comb(4, s)": "compiled code has no math.comb",
    "len(tuple([s, 1]))": "write it out",
    "pow(2, -s)": r"2.0 \*\* -n",
    "np.vectorize(keyed)(s) + 0": "vectorize",
}


def walk(reward, before=""):
    text = f"{DATA}def step(s, a, rng, p):\n {before}\n return (s + 1) % 5, {reward}, False"
    simulator, namespace = typed(text, actions=1, params={"walls": ((0, 1), (1, 2))})
    return simulator, lambda: [float(namespace["step"](s, 0, None, simulator.rules.p)[1]) for s in range(5)]


def trained(simulator):
    return rlc.train("q_learning", simulator, steps=5).rewards[0].tolist()


def test_what_compiles():
    simulator, in_python = walk(" + ".join(f"{100**k} * ({reward})" for k, reward in enumerate(SAME)))
    assert trained(simulator) == rlc.tabulate(simulator).reward.tolist() == in_python()


@pytest.mark.parametrize(("reward", "message"), ONLY_IN_PYTHON.items(), ids=list(ONLY_IN_PYTHON))
def test_what_only_python_can_run(reward, message):
    simulator, in_python = walk(reward)
    assert rlc.tabulate(simulator).reward.tolist() == in_python()
    with pytest.raises(rlc.InputError, match=message):
        trained(simulator)


@pytest.mark.parametrize(
    ("before", "reward", "message"),
    [
        ("c = [0, 0]; c[a] += 0.5", "sum(c)", "line 12: this would be rounded"),
        ("c = [False] * 2; c[0] = s", "c[0]", "line 12: this would be rounded"),
        ("if s < 3: x = 10", "x", r"state=3, action=0\) fails at <cell>, line 13: UnboundLocalError"),
        ("pass", "0.5 < math.sqrt(1 - s)", r"state=2, action=0\) .* math domain error"),
        ("pass", "max(-5.0, math.log(s))", r"state=0, action=0\) .* math domain error"),
        ("pass", "BYTES[1] - BYTES[0]", "line 13: unsigned integers cannot go below 0"),
        ("pass", "(s > 1) is False", "line 13: `is False` fails for 0 and 1"),
        ("pass", "np.sum(rng.integers(1, 7, 2))", "rng.integers|each for one number"),
        ("SHORT.append(1)", "0", "line 12: .*globals cannot be changed"),
    ],
)
def test_what_would_mean_something_else(before, reward, message):
    with pytest.raises(rlc.InputError, match=message):
        trained(walk(reward, before)[0])


def test_a_variable_that_every_path_taken_assigns_is_no_error():
    simulator, in_python = walk("x", "if s < 2: x = 1\n elif s < 9: x = 2.5")
    assert trained(simulator) == in_python()


def test_a_function_that_numpy_made_follows_its_edits():
    simulator, namespace = typed("PAY = np.poly1d([1, 0])\ndef step(s, a, rng, p): return 0, PAY(a), True", states=1)
    assert rlc.tabulate(simulator).reward.tolist() == [0, 1]
    exec("PAY = np.poly1d([5, 0])", namespace)
    assert rlc.tabulate(simulator).reward.tolist() == [0, 5]


def test_numpy_can_import_what_a_method_needs_in_a_fresh_process():
    code = "import rlc, numpy; W = numpy.ones(3)\n"
    code += "print(rlc.tabulate(rlc.Simulator(lambda r, p: 0, lambda s, a, r, p: (0, W.sum(), True), 1, 1)).reward[0])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "3.0"
