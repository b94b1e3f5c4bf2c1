"""Loops that training takes 16 entries at a time give what they would one round at a time."""

import numpy as np
import pytest

import rlc
from rlc.verification.search import search
from rlc.verification.training import SHAPES, check_of

ONE_STEP = rlc.MDP.from_outcomes([[[(1, 0, 1, True)] for _ in range(2)]])
ROUNDS = np.arange(19)


def trained(*lines):
    """The table X, after one step of these statements. Y counts from 0."""
    head = "table X[19], Y[19]", "update {", "Q[s, a] = r", "for i in range(19) { Y[i] = i }"
    spec = rlc.parse_spec("\n".join([*head, *lines, "}"]))
    return rlc.train(spec, ONE_STEP, runs=1, steps=1).tables["X"][0]


def test_computed_indices_that_repeat_all_count():
    found = trained("for i in range(19) { X[Y[i] / 4] += i }")
    assert found.tolist() == np.bincount(ROUNDS // 4, ROUNDS, 19).tolist()


def test_a_computed_index_sees_what_earlier_rounds_wrote():
    assert trained("for i in range(19) { X[min(Y[i] + 1, 18)] = X[i] + 1 }").tolist() == [*range(18), 19]


@pytest.mark.parametrize("index", ["Y[i] + 1", "Y[i] - 0.5", "Y[i] / Y[i]", "1e300 * Y[i]"])
def test_a_computed_index_is_checked(index):
    with pytest.raises(rlc.InputError, match="index of X is not from 0 to 18"):
        trained(f"for i in range(19) {{ X[{index}] += 1 }}")


@pytest.mark.parametrize("how", ["sum", "prod", "max", "min"])
def test_a_reduction_inside_a_loop(how):
    found = trained(f"for i in range(19) {{ X[i] = {how}(Y[i] - 2 * Y[j] for j in range(3)) }}")
    assert found.tolist() == getattr(np, how)(ROUNDS[:, None] - 2 * ROUNDS[:3], axis=1).tolist()


@pytest.mark.sampled(2)
@pytest.mark.parametrize(
    "statement",
    [
        "for i in range(19) { X[i] = normal() + random() * random_gamma(abs(X[i]) + 0.1) }",
        "for i in range(19) { X[random() * 19] -= r + i }",
        "X[0] = sum(random() for i in range(3)) + sum(max(X[i] * Q[s, b] for b in actions(s)) for i in range(19))",
        "Q[s] += (actions(s) == a) - (not Q[s] < r) * number(actions(s))",
        "Q[s] += ((Q[s] > 0) == (Q[s] < r)) + count(not Q[s] > 0)",
    ],
)
def test_training_equals_the_reference(statement):
    lines = "table X[19]", "policy: abs(Q[s]) + 1", "update {", statement, "X[1] += r", "Q[s, a] += r - X[0] / 9", "}"
    algorithm = rlc.parse_spec("\n".join(lines))
    assert search(check_of(algorithm, {}, SHAPES[0]), 20, 0, shrink=False).failure is None


def test_a_long_nest_of_loops_takes_every_round():
    found = trained("for i in range(19), j in range(30), k in range(3, 40) { X[i] += i * j + k }")
    assert found.tolist() == (37 * 435 * ROUNDS + 30 * 777).tolist()
