"""Simulators that several tests share, so that each is compiled once."""

import rlc


def empty_shelves(rng, p):
    return (0, 0)


def trade(state, action, rng, p):
    stock, due = state
    net = stock - rng.poisson(p.demand)
    return (min(max(net, 0) + due, 30), action), -max(net, -4.0 * net), False


SHOP = rlc.Simulator(empty_shelves, trade, states=(31, 11), actions=11, params={"demand": 5.0}, name="shop")
SHOP_PARAMS = {"alpha": 0.1, "gamma": 0.95, "epsilon": 0.1}


def first_capital(rng, p):
    return rng.integers(1, 10)


def bet(capital, stake, rng, p):
    capital += stake if rng.random() < p.heads else -stake
    return capital, capital == 10, capital in (0, 10)


def can_stake(capital, stake, p):
    return 1 <= stake <= min(capital, 10 - capital)


GAMBLER = rlc.Simulator(first_capital, bet, states=11, actions=6, params={"heads": 0.4}, legal=can_stake)


def typed(text, **options):
    """A simulator whose functions have no source file, as in a notebook, and the namespace that they are in."""
    namespace = {"__name__": "__main__"}
    exec(compile(f"import math, numpy as np\ndef reset(rng, p): return 0\n{text}", "<cell>", "exec"), namespace)
    roles = {role: namespace[role] for role in ("observe", "legal") if role in namespace}
    options = {"states": 5, "actions": 2} | roles | options
    return rlc.Simulator(namespace["reset"], namespace["step"], **options), namespace
