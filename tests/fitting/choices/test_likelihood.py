"""The compiled likelihood equals the reference's, and its slopes equal differences."""

import re

import pytest

import rlc
from tests.fitting.choices.random_likelihoods import compare, spec_with_likelihood


@pytest.mark.parametrize(("name", "seed"), [("true_online_sarsa_lambda", 1), ("n_step_sarsa", 3), ("kalman_filter", 0)])
def test_a_shipped_spec(name, seed):
    source = re.sub(r"(?ms)^check.*", "", rlc.load(name).source)
    if "policy:" not in source:
        source = source.replace("param epsilon", "param temperature") + "\npolicy: softmax"
    assert compare(rlc.parse_spec(source), seed) >= 3


@pytest.mark.parametrize("seed", [1, 5])
def test_a_random_spec(seed):
    assert compare(spec_with_likelihood(seed), seed) >= 1
