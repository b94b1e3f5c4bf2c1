"""What a built kernel says of itself is true."""

import math

import pytest

from generated import monte_carlo, q_learning, two_rates


@pytest.mark.parametrize(("kernel", "truncated"), [(q_learning, ()), (two_rates, ()), (monte_carlo, (False,))])
def test_update_says_when_it_returns_nan(kernel, truncated):
    *arrays, _rng = kernel.init(2, 2)
    error = kernel.update(*arrays, 0, 0, 1.0, 1, True, *truncated)
    assert math.isnan(error) == ("Returns NaN" in kernel.update.__doc__)
