"""Compare the likelihoods of random specs with the reference, and their slopes with differences.

`python -m tests.fitting.choices.random_likelihoods --count 200`
"""

import argparse
import math
import re
import sys
from collections import Counter

import numpy as np

from rlc import InputError, SpecError, ir, parse_spec
from rlc.fitting.likelihood import Likelihood
from rlc.fitting.models import refuse_without_likelihood
from rlc.mdp.choices.trials import Trials
from rlc.project import configure
from rlc.reference import Learner, SplitMix64
from rlc.runtime.records import CHOICE
from rlc.training.arguments import sized
from tests.verification.drafts import draft

N_STATES, N_ACTIONS, NUDGE = 3, 3, 1e-6
WITHOUT_DRAWS = {
    r"(random|normal)\(\)|random_(gamma|beta)\([\d., ]+\)": "(gamma - 0.4)",
    r"(random|normal)\((s'?)\)": r"(Q[\2] * gamma)",
    r"random_index\(\w+\)": "0",
    r"(?m)^planning.*": "",
}


def spec_with_likelihood(seed):
    for attempt in range(1000):
        text = draft(seed, attempt)
        for drawn, instead in WITHOUT_DRAWS.items():
            text = re.sub(drawn, instead, text)
        if "policy:" not in text or seed % 2:
            text = re.sub(r"(?m)^policy:.*", "", text) + "\npolicy: softmax"
        try:
            if not re.search("argm|sample\\(|random|double|solve", text):
                spec = parse_spec(text, f"random_{seed}")
                refuse_without_likelihood(spec.name, spec)
                return spec
        except (SpecError, InputError):
            continue
    raise AssertionError(f"no draft of seed {seed} has a likelihood")


def random_trials(rng, masked, length=24):
    """One subject, who starts afresh once."""
    steps, offered = np.zeros(length, CHOICE), rng.random((length, N_ACTIONS)) < (0.7 if masked else 1)
    steps["s"], steps["a"] = rng.integers(N_STATES, size=length), rng.integers(N_ACTIONS, size=length)
    steps["r"], steps["terminated"] = rng.normal(size=length), rng.random(length) < 0.25
    steps["afresh"][[0, length // 2]] = steps["terminated"][[length // 2 - 1, -1]] = True
    steps["s_next"] = np.where(steps["terminated"], steps["s"], np.roll(steps["s"], -1))
    offered[np.arange(length), steps["a"]] = True
    labels = tuple(range(N_STATES)), tuple(range(N_ACTIONS))
    return Trials(
        "random", steps, np.array([0, length]), {}, *labels, np.arange(length), 1, None, offered if masked else None
    )


def by_reference(configured, trials, numbers):
    """The logarithm of each choice's probability."""
    spec, steps, found = configured.spec, trials.steps, []
    offered = np.ones((len(steps), N_ACTIONS), bool) if trials.offered is None else trials.offered
    ever = [offered[steps["s"] == s].any(axis=0) | (s not in steps["s"]) for s in range(N_STATES)]

    def log_odds(s, a, is_next):
        inputs = {"s": s, "a": a, ir.AHEAD.name: is_next}
        return learner.evaluate(ir.Op("log", (ir.At(spec.policy, ir.A),)), inputs)

    def choose(s, is_next=False):
        found.append(log_odds(s, a_next := int(steps["a"][i + 1]), is_next))
        return a_next

    for i, (s, a, s_next, terminated, truncated, afresh, r) in enumerate(steps.tolist()):
        if afresh:
            learner, begins = Learner(spec, ever, numbers, SplitMix64(0)), True
            learner.choose = choose
            for name, values in configured.inputs.items():
                learner.tables[name].update(zip(learner.tables[name], values.ravel().tolist(), strict=True))
        learner.actions[s] = np.flatnonzero(offered[i]).tolist()
        if afresh:
            learner.start()
        if begins:
            learner.arrive(s)
            learner._begin(s)
        if begins or not spec.needs_next_action:
            found.append(log_odds(s, a, False))
        if not (begins := terminated or truncated):
            learner.next_actions = [*learner.actions] if s_next == s else learner.actions
            learner.next_actions[s_next] = np.flatnonzero(offered[i + 1]).tolist()
        learner.step(s, a, r, s_next, terminated, truncated)
        learner.actions = learner.next_actions
    return found


def compare(spec, seed, params=None):
    """Returns how many slopes were compared and were not 0, or None if the likelihood is not finite."""
    rng = np.random.default_rng(seed)
    trials = random_trials(rng, masked=seed % 3 == 0)
    inputs = {name: 0.5 for name, table in spec.inputs.items() if table.initial is None}
    configured = sized(configure(spec, inputs | (params or {})), N_STATES, N_ACTIONS)
    free = [parameter for parameter in configured.spec.parameters if not parameter.whole]
    names, n = [parameter.name for parameter in free], len(free)
    likelihood = Likelihood(configured, trials, names, flavour="checked")
    points = np.clip(rng.uniform(0.1, 0.9, (n, 8)).T, *np.reshape([p.bounds for p in free], (n, 2)).T).T
    scores = likelihood(np.array([0]), points[None])
    for point in (0, 7):
        try:
            numbers = configured.numbers | dict(zip(names, points[:, point].tolist(), strict=True))
            expected = sum(by_reference(configured, trials, numbers))
        except ir.FaultError:
            expected = math.nan
        found = scores.totals[0, point]
        assert math.isclose(found, expected, rel_tol=1e-8) or not (math.isfinite(found) or math.isfinite(expected)), (
            f"the log-likelihood is {found}, but {expected} in the reference"
        )
    if not math.isfinite(total := scores.totals[0, 0]):
        return None
    around = likelihood(np.array([0]), points[None, :, :1] + NUDGE * np.hstack([np.eye(n), -np.eye(n)])).totals[0]
    above, below, slopes = (around[:n] - total) / NUDGE, (total - around[n:]) / NUDGE, scores.slopes[0, :, 0]
    is_smooth = np.abs(above - below) < 1e-3 * (1 + np.abs(above))  # away from ties
    differences = (above + below) / 2
    assert np.allclose(slopes[is_smooth], differences[is_smooth], 1e-5, 1e-8 * (100 + abs(total))), (
        f"the slopes by {names} are {slopes}, but the differences {differences}"
    )
    return int(np.count_nonzero(slopes[is_smooth]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="of the first spec")
    arguments, tally = parser.parse_args(), Counter()
    for seed in range(arguments.seed, arguments.seed + arguments.count):
        try:
            slopes = compare(spec := spec_with_likelihood(seed), seed)
            tally.update({"agree": 1, "not finite": slopes is None, "slopes": slopes or 0})
        except Exception as error:
            tally["differ"] += 1
            print(f"Seed {seed}: {type(error).__name__}: {error}\n{spec.source}\n", flush=True)
    print(dict(tally))
    return bool(tally["differ"])


if __name__ == "__main__":
    sys.exit(main())
