"""Ways to feed transitions to a learner."""

import inspect
import signal
import time
from contextlib import contextmanager
from importlib import import_module

import numpy as np
import pytest

import rlc


def agent(algorithm, n_states, n_actions, params=None, q0=None, seed=0, legal=None):
    """Always with a mask, so that all tests of a spec share one compile."""
    legal = np.ones((n_states, n_actions), bool) if legal is None else legal
    return rlc.Agent(algorithm, n_states, n_actions, params, q0, seed, legal)


class Kernel:
    """A built module, driven as its docstring says, behind the interface of an Agent."""

    def __init__(self, name, n_states, n_actions, params=None, q0=None, seed=0, legal=None):
        self.module, self.shape = import_module(f"generated.{name}"), (n_states, n_actions)
        names = next(line for line in self.module.__doc__.split("\n") if "= init(" in line).split("=")[0]
        arrays = self.module.init(n_states, n_actions, seed=seed, **({} if q0 is None else {"q0": q0}))
        self.known = dict(zip(names.replace(",", " ").split(), arrays, strict=True))
        self.known |= {key.replace("lambda", "lambda_"): float(value) for key, value in (params or {}).items()}
        self.known |= {"legal": np.ones(self.shape, bool) if legal is None else legal, "n_actions": n_actions}
        self.parameters = {
            name: inspect.signature(getattr(self.module, name).py_func).parameters
            for name in ("act", "update", "values")
            if hasattr(self.module, name)
        }
        self.chosen = None

    def call(self, name, **given):
        known = self.known | given
        return getattr(self.module, name)(*(known.get(key, p.default) for key, p in self.parameters[name].items()))

    def act(self, s):
        return self.call("act", s=s) if self.chosen is None else self.chosen

    def update(self, s, a, r, s_next, terminated, truncated=False, next_action=None):
        a_next, self.chosen = 0, None
        if "a_next" in self.parameters["update"] and not terminated:
            a_next = self.act(s_next) if next_action is None else next_action
            self.chosen = None if truncated else a_next
        step = {"s": s, "a": a, "r": float(r), "s_next": s_next, "a_next": a_next}
        return self.call("update", **step, terminated=terminated, truncated=truncated)

    @property
    def q(self):
        if "values" not in self.parameters:
            return next(iter(self.known.values()))
        q = np.empty(self.shape)
        self.call("values", q=q)
        return q


class Wanderer:
    """A random environment whose pairs have many outcomes. It remembers its state from one `drive` to the next."""

    def __init__(self, n_states, ending=0.1):
        self.rng, self.s, self.n_states, self.ending = np.random.default_rng(0), 0, n_states, ending

    def drive(self, learner, steps):
        actions = []
        for _ in range(steps):
            actions.append(learner.act(self.s))
            s_next, (terminated, truncated) = (
                int(self.rng.integers(self.n_states)),
                self.rng.random(2) < self.ending / 2,
            )
            learner.update(self.s, actions[-1], self.rng.normal(), s_next, bool(terminated), bool(truncated))
            self.s = 0 if terminated or truncated else s_next
        return actions


@contextmanager
def interrupted():
    """Compiled code may hold the interpreter's lock, so the signal comes from a timer of the system."""
    before, began = signal.signal(signal.SIGALRM, signal.default_int_handler), time.monotonic()
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert time.monotonic() - began < 20
