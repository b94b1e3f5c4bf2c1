"""Jack's car rental."""

from collections.abc import Sequence

import numpy as np

from rlc.mdp.model import MDP
from rlc.mdp.problems.lists import listed
from rlc.mdp.problems.rows import from_rows
from rlc.mdp.starts import start_distribution
from rlc.support.validators import check_size, real, whole

FOR_EACH_LOCATION = "two numbers, one for each location, such as 3,4"


def car_rental(
    max_cars: int = 20,
    max_move: int = 5,
    requests: Sequence[float] = (3, 4),
    returns: Sequence[float] = (3, 2),
    rent: float = 10.0,
    move_cost: float = 2.0,
    free_moves: int = 0,
    free_parking: int = 10,
    parking_cost: float = 0.0,
    start: Sequence[int] | None = None,
) -> MDP:
    """Example 4.2. Exercise 4.7 is `free_moves=1, parking_cost=4`.

    The state is `first * (max_cars + 1) + second`, and action `max_move + k` moves k cars from the first location to
    the second. An outcome's reward is the expected one, given its next state.
    """
    max_cars, max_move = whole("max_cars", max_cars, 1), whole("max_move", max_move)
    rent, move_cost = real("rent", rent), real("move_cost", move_cost)
    free_moves, free_parking = whole("free_moves", free_moves), whole("free_parking", free_parking)
    parking_cost = real("parking_cost", parking_cost)
    rates = zip(_rates("requests", requests), _rates("returns", returns), strict=True)
    n_states, n_actions = (max_cars + 1) ** 2, 2 * max_move + 1
    check_size(n_states, n_actions, n_states**2 * n_actions)
    first, second = np.divmod(np.arange(n_states), max_cars + 1)
    moves = np.arange(-max_move, max_move + 1)
    legal = (moves <= first[:, None]) & (-moves <= second[:, None])

    state, action = np.nonzero(legal)
    moved = moves[action]
    overnight = np.minimum([first[state] - moved, second[state] + moved], max_cars)
    paid_moves = np.abs(moved) - moved.clip(0, min(free_moves, max_move))
    cost = move_cost * paid_moves + parking_cost * (overnight > free_parking).sum(axis=0)
    (chance_1, rented_1), (chance_2, rented_2) = (_day(max_cars, *rate) for rate in rates)
    at_1, at_2 = np.ix_(overnight[0], first), np.ix_(overnight[1], second)  # (pairs, next states)
    return from_rows(
        legal,
        probability=chance_1[at_1] * chance_2[at_2],
        next_state=np.arange(n_states, dtype=np.int32),
        reward=rent * (rented_1[at_1] + rented_2[at_2]) - cost[:, None],
        start=start_distribution(_start_states(start, max_cars), n_states),
        name="car_rental",
        state_labels=tuple(f"({i}, {j})" for i, j in zip(first, second, strict=True)),
        action_labels=tuple(f"move {k}" for k in moves),
    )


def _rates(name: str, rates: Sequence[float]) -> list[float]:
    return [real(f"each of {name}", rate, 0) for rate in listed(name, rates, FOR_EACH_LOCATION, 2)]


def _start_states(start: Sequence[int] | None, max_cars: int) -> Sequence[int]:
    if start is None:
        return range((max_cars + 1) ** 2)
    counts = listed("start", start, FOR_EACH_LOCATION, 2)
    first, second = (whole("each of start", count, 0, max_cars) for count in counts)
    return [first * (max_cars + 1) + second]


def _day(max_cars: int, requests: float, returns: float) -> tuple[np.ndarray, np.ndarray]:
    """By a location's cars in the morning and in the evening: the probability, and the expected rentals given both."""
    renting = _depletion(max_cars, requests)
    returning = _depletion(max_cars, returns)[::-1, ::-1]  # returns use up the empty places
    before, after = np.indices(renting.shape)
    chance, weighted_rentals = renting @ returning, (renting * (before - after)) @ returning
    return chance, np.divide(weighted_rentals, chance, out=np.zeros_like(chance), where=chance > 0)


def _depletion(most: int, mean: float) -> np.ndarray:
    """Entry [i, j] is the probability that a Poisson demand leaves j of i items."""
    from scipy.special import gammaln, pdtrc, xlogy

    counts = np.arange(most + 1)
    exactly = np.exp(xlogy(counts, mean) - mean - gammaln(counts + 1))
    table = np.tril(exactly[np.abs(counts[:, None] - counts)])
    table[:, 0] = np.append(1, pdtrc(counts[:-1], mean))  # the whole tail: any demand of i or more
    return table
