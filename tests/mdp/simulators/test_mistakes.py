"""Each mistake in a simulator is refused in its author's terms."""

import pytest

import rlc
from rlc.mdp import resolve
from tests.mdp.simulators.examples import SHOP, empty_shelves, trade, typed

# The text starts at line 3.
UNCOMPILABLE = [
    (
        "D = {0: 1}\ndef step(s, a, rng, p):\n return s, D[0], False",
        r"<cell>, line 5: D is or holds a dict.*lists or arrays",
    ),
    ("T = ((0,), (1, 2))\ndef pay(a): return T[a][0]\ndef step(s, a, rng, p): return s, pay(a), False", "line 4: rows"),
    ("def step(s, a, rng, p): return s, np.random.rand(), False", r"line 3: np.random draws .* use the argument rng"),
    ("from random import random\ndef step(s, a, rng, p): return s, random(), False", "line 4: random draws"),
    ("G = np.random.default_rng()\ndef step(s, a, rng, p): return s, G.random(), False", "line 4: G draws"),
    ("import time\ndef step(s, a, rng, p): return s, time.time(), False", "line 4: time.time is no plain function"),
    ("def step(s, a, rng, p):\n return s, rng.beta(1, 2), False", r"line 4: rng has no beta\(\)"),
    ("def step(s, a, rng, p):\n return s, rng.random(size=2)[0], False", "line 4: .*each for one number"),
    ("def step(s, a, rng, p):\n return s, sum(x for x in range(3)), False", "line 4: write this as a for loop"),
    ("def step(s, a, rng, p):\n return s, rare if s > 4 else 0, False", "line 4: 'rare' is not defined"),
    ("def step(s, a, rng, p):\n return s, p.typo, False", r"state=0, action=\d\) fails at <cell>, line 4: .*'typo'"),
    ("n = 0\ndef step(s, a, rng, p):\n global n\n n += 1\n return s, 0, False", "line 6: n is changed"),
    ("A = np.ones(1)\ndef step(s, a, rng, p):\n A[0] = 2\n return s, 0, False", "line 5: .*globals cannot be changed"),
    ("def step(s, a, rng, p):\n import math\n return s, 0, False", "line 4: .*move the import"),
    ("def step(s, a, rng, p): return s, 0, False, False, {}", r"must return \(next state, reward, terminated\)"),
    ("def step(s, a, rng, p): return s, False, 1.0", "terminated, must be True or False"),
    ("def step(s, a, rng, p):\n if s < 9: return s, 0, False", "line 3: step must return .* on every path"),
    ("def step(s, a, rng, p): return (s, a), 0, False", r"gives the state \(0, \d\), but states=5"),
]


@pytest.mark.parametrize(("text", "message"), UNCOMPILABLE, ids=[message for _, message in UNCOMPILABLE])
def test_what_cannot_be_compiled(text, message):
    with pytest.raises(rlc.InputError, match=message) as refusal:
        rlc.train("q_learning", typed(text)[0], steps=10)
    assert len(str(refusal.value)) < 400
    assert "nopython" not in str(refusal.value)


FAULTY = """
VALUES = np.zeros(3)

def reset(rng, p): return 7 if p.fault == 0 else 0

def step(s, a, rng, p):
    reward, s_next = 0.0, s + 1.0 if s < 4 else 0.0
    if s == 3 and a == 1 and rng.random() < 0.01:
        if p.fault == 1: s_next = 5
        if p.fault == 2: s_next = -1
        if p.fault == 3: s_next = 0.5
        if p.fault == 4: s_next = math.nan
        if p.fault == 5: reward = math.nan
        if p.fault == 6: reward = -math.inf
        if p.fault == 7: reward = VALUES[s]
        if p.fault == 8: reward = 1 / (s - 3)
        if p.fault == 9: raise KeyError("mine")
        if p.fault == 10: reward = rng.poisson(-1.0)
        if p.fault == 11: reward = rng.choice(2, p=[0.5, 0.6])
        if p.fault == 12: s_next = (s * 2**62 * 2 > 0) * 0 + (s * 2**62 * 4 == 0) * 9
        if p.fault == 15: reward = 2 ** -s
        if p.fault == 16: reward = (1, 2)[s]
        if p.fault == 13: return -1.0, 0.0, True
    return s_next, reward, False

def legal(s, a, p): return not (p.fault == 14 and s == 2)
"""
FAULTS = {
    0: r"reset\(\) gives the state 7, but states=5 means a whole number from 0 to 4",
    1: r"step\(state=3, action=1\) gives the state 5,",
    2: r"step\(state=3, action=1\) gives the state -1,",
    3: r"step\(state=3, action=1\) gives the state 0.5,",
    4: r"step\(state=3, action=1\) gives the state nan,",
    5: r"step\(state=3, action=1\) gives the reward nan",
    6: r"step\(state=3, action=1\) gives the reward -inf",
    7: r"step\(state=3, action=1\) fails at <cell>, line 17: IndexError",
    8: r"step\(state=3, action=1\) fails at <cell>, line 18: ZeroDivisionError",
    9: r"step\(state=3, action=1\) fails at <cell>, line 19: KeyError: 'mine'",
    10: r"step\(state=3, action=1\) .* the mean of rng.poisson is -1.0",
    11: r"step\(state=3, action=1\) .* sum to 1, not \[0.5, 0.6\]",
    12: r"step\(state=3, action=1\) fails when it is compiled.*64 bits",
    15: r"fails when it is compiled.*as in 2.0 \*\* -n",
    16: r"step\(state=3, action=1\) fails at <cell>, line 24: IndexError",
    14: "the state 2 has no legal action",
}


def train_with_fault(fault):
    simulator, _ = typed(FAULTY, params={"fault": fault})
    return rlc.train("q_learning", simulator, runs=5, steps=20_000, params={"epsilon": 1}, threads=1)


@pytest.mark.parametrize(("fault", "message"), FAULTS.items(), ids=list(FAULTS))
def test_a_rare_fault_in_training_names_its_state_and_action(fault, message):
    with pytest.raises(rlc.InputError, match=message) as refusal:
        train_with_fault(fault)
    assert "(run " in str(refusal.value)


def test_a_step_that_terminates_may_leave_the_range():
    assert train_with_fault(13).episodes.all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reset": trade}, r"reset must be a function reset\(rng, p\), not trade\(state, action, rng, p\)"),
        ({"step": [].append}, "step must be a plain function"),
        ({"states": (31, 0)}, "a size in states must be a whole number of at least 1"),
        ({"states": (10**6, 10**6)}, "past the limit"),
        ({"actions": 2.5}, "actions must be a whole number"),
        ({"params": {"lambda": 1}}, "cannot read p.lambda"),
        ({"params": {"mode": "fast"}}, "mode must be a number or an array of numbers"),
        ({"params": {"rate": float("nan")}}, "rate must not be NaN"),
        ({"params": {"max_episode_steps": 3}}, "an option of rlc's own"),
    ],
)
def test_bad_arguments(change, message):
    with pytest.raises(rlc.InputError, match=message):
        rlc.Simulator(**{"reset": empty_shelves, "step": trade, "states": (31, 11), "actions": 11} | change)


def test_bad_requests():
    with pytest.raises(rlc.InputError, match="shop has no parameter 'demnd': did you mean 'demand'"):
        resolve(SHOP, demnd=3)
    with pytest.raises(rlc.InputError, match="demand of shop must be a number"):
        resolve(SHOP, demand=[1, 2])
    with pytest.raises(rlc.InputError, match="episodes of shop never end"):
        rlc.train("q_learning", SHOP, episodes=1)
    with pytest.raises(rlc.InputError, match="those of shop never do"):
        rlc.train("monte_carlo", SHOP, steps=10)
    with pytest.raises(rlc.InputError, match="shop is a simulator, which cannot run on a GPU"):
        rlc.train("q_learning", SHOP, steps=10, device="cuda")
    with pytest.raises(rlc.InputError, match="only a Simulator has code of its own"):
        rlc.verify("q_learning", env="cliff")


@pytest.mark.parametrize("ending", ["True if s else False", "False if s else True", "s > 1 and False or s == 1"])
def test_a_step_that_may_terminate_is_not_taken_for_endless(ending):
    assert typed(f"def step(s, a, rng, p): return s, 0, {ending}")[0].endless_state() is None
