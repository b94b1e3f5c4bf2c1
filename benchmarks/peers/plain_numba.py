"""The loops that a capable user writes by hand in Numba. Each trains one run and returns its Q."""

import numpy as np
from numba import njit

from benchmarks.peers import ALPHA, EPSILON, GAMMA, LAMBDA, PLANNING, Tables

# Without reference counts, a helper is as fast as its body written in place.
inlined = njit(forceinline=True, _nrt=False)


@inlined
def epsilon_greedy(Q: np.ndarray, s: int) -> int:
    if np.random.random() < EPSILON:
        return np.random.randint(Q.shape[1])
    action, best, tied = 0, -np.inf, 0
    for b in range(Q.shape[1]):
        value = Q[s, b]
        if value > best:
            action, best, tied = b, value, 1
        elif value == best:  # reservoir sampling among the ties
            tied += 1
            if np.random.random() * tied < 1:
                action = b
    return action


@inlined
def row_max(Q: np.ndarray, s: int) -> float:
    best = Q[s, 0]
    for b in range(1, Q.shape[1]):
        best = max(best, Q[s, b])
    return best


@inlined
def draw_outcome(world: Tables, s: int, a: int) -> int:
    k = 0
    if world.cumulative.shape[2] > 1:
        u = np.random.random()
        while u >= world.cumulative[s, a, k]:
            k += 1
    return k


@inlined
def draw_start(world: Tables) -> int:
    return world.starts[np.random.randint(len(world.starts))]


@inlined
def q_update(Q: np.ndarray, world: Tables, s: int, a: int, k: int) -> None:
    best = row_max(Q, world.next_state[s, a, k])
    Q[s, a] += ALPHA * (world.reward[s, a, k] + (0.0 if world.terminated[s, a, k] else GAMMA * best) - Q[s, a])


@inlined
def move_on(world: Tables, s: int, a: int, k: int, age: int) -> tuple[int, int]:
    """The next state and the episode's age, which is 0 after a reset."""
    if world.terminated[s, a, k] or age + 1 >= world.time_limit:
        return draw_start(world), 0
    return world.next_state[s, a, k], age + 1


@njit
def q_learning(world: Tables, steps: int) -> np.ndarray:
    Q = np.zeros(world.reward.shape[:2])
    s, age = draw_start(world), 0
    for _ in range(steps):
        a = epsilon_greedy(Q, s)
        k = draw_outcome(world, s, a)
        q_update(Q, world, s, a, k)
        s, age = move_on(world, s, a, k, age)
    return Q


@njit
def expected_sarsa(world: Tables, steps: int) -> np.ndarray:
    Q = np.zeros(world.reward.shape[:2])
    s, age = draw_start(world), 0
    for _ in range(steps):
        a = epsilon_greedy(Q, s)
        k = draw_outcome(world, s, a)
        s_next, total = world.next_state[s, a, k], 0.0
        for b in range(Q.shape[1]):
            total += Q[s_next, b]
        expected = EPSILON / Q.shape[1] * total + (1 - EPSILON) * row_max(Q, s_next)
        Q[s, a] += ALPHA * (world.reward[s, a, k] + (0.0 if world.terminated[s, a, k] else GAMMA * expected) - Q[s, a])
        s, age = move_on(world, s, a, k, age)
    return Q


@inlined
def sarsa_error(Q: np.ndarray, world: Tables, s: int, a: int, k: int) -> tuple[float, int]:
    a_next = epsilon_greedy(Q, world.next_state[s, a, k])
    ahead = 0.0 if world.terminated[s, a, k] else GAMMA * Q[world.next_state[s, a, k], a_next]
    return world.reward[s, a, k] + ahead - Q[s, a], a_next


@njit
def sarsa(world: Tables, steps: int) -> np.ndarray:
    Q = np.zeros(world.reward.shape[:2])
    s, age = draw_start(world), 0
    a = epsilon_greedy(Q, s)
    for _ in range(steps):
        k = draw_outcome(world, s, a)
        delta, a_next = sarsa_error(Q, world, s, a, k)
        Q[s, a] += ALPHA * delta
        s, age = move_on(world, s, a, k, age)
        a = a_next if age else epsilon_greedy(Q, s)
    return Q


@njit
def aligned_zeros(size: int) -> np.ndarray:
    """Left to chance, alignment changes the speed of a dense trace by half."""
    memory = np.zeros(size + 8)
    first = -np.int64(memory.ctypes.data) % 64 // 8
    return memory[first : first + size]


@njit
def sarsa_lambda(world: Tables, steps: int) -> np.ndarray:
    """With a dense trace, which the compiler vectorises."""
    n_states, n_actions, _ = world.reward.shape
    values, traces = aligned_zeros(n_states * n_actions), aligned_zeros(n_states * n_actions)
    Q = values.reshape((n_states, n_actions))
    s, age = draw_start(world), 0
    a = epsilon_greedy(Q, s)
    for _ in range(steps):
        k = draw_outcome(world, s, a)
        delta, a_next = sarsa_error(Q, world, s, a, k)
        traces[s * Q.shape[1] + a], change = 1.0, ALPHA * delta
        for i in range(len(traces)):
            values[i] += change * traces[i]
            traces[i] *= GAMMA * LAMBDA
        s, age = move_on(world, s, a, k, age)
        if age == 0:
            traces[:] = 0.0
        a = a_next if age else epsilon_greedy(Q, s)
    return Q


@njit
def dyna_q(world: Tables, steps: int) -> np.ndarray:
    """The model counts the problem's own outcome slots, which a learner could not know."""
    n_states, n_actions, n_outcomes = world.reward.shape
    Q, tries = np.zeros((n_states, n_actions)), np.zeros((n_states, n_actions), np.int64)
    counts = np.zeros(world.reward.shape, np.int64)
    states, actions = np.empty(n_states, np.int64), np.empty((n_states, n_actions), np.int64)
    known_states, known_actions = 0, np.zeros(n_states, np.int64)
    s, age = draw_start(world), 0
    for _ in range(steps):
        a = epsilon_greedy(Q, s)
        k = draw_outcome(world, s, a)
        q_update(Q, world, s, a, k)
        if tries[s, a] == 0:
            if known_actions[s] == 0:
                states[known_states] = s
                known_states += 1
            actions[s, known_actions[s]] = a
            known_actions[s] += 1
        tries[s, a] += 1
        counts[s, a, k] += 1
        for _ in range(PLANNING):
            state = states[np.random.randint(known_states)]
            action, slot = actions[state, np.random.randint(known_actions[state])], 0
            if n_outcomes > 1:
                ticket = np.random.randint(tries[state, action])
                while ticket >= counts[state, action, slot]:
                    ticket -= counts[state, action, slot]
                    slot += 1
            q_update(Q, world, state, action, slot)
        s, age = move_on(world, s, a, k, age)
    return Q


@njit
def softmax_q_learning(world: Tables, steps: int) -> np.ndarray:
    Q = np.zeros(world.reward.shape[:2])
    sums, (s, age) = np.zeros(Q.shape[1]), (draw_start(world), 0)
    for _ in range(steps):
        best, total = row_max(Q, s), 0.0
        for b in range(len(sums)):
            total += np.exp(Q[s, b] - best)
            sums[b] = total
        ticket, a = total * np.random.random(), 0
        for b in range(len(sums) - 1):
            a += ticket >= sums[b]
        k = draw_outcome(world, s, a)
        q_update(Q, world, s, a, k)
        s, age = move_on(world, s, a, k, age)
    return Q


@njit
def masked_q_learning(world: Tables, choices: np.ndarray, counts: np.ndarray, steps: int) -> np.ndarray:
    """Each state has a list of its legal actions, so that no loop meets an illegal one."""
    Q, tied = np.zeros(world.reward.shape[:2]), np.zeros(choices.shape[1], np.int64)
    s, age = draw_start(world), 0
    for _ in range(steps):
        if np.random.random() < EPSILON:
            a = choices[s, np.random.randint(counts[s])]
        else:
            best, ties = -np.inf, 0
            for place in range(counts[s]):
                value = Q[s, choices[s, place]]
                best, ties = max(best, value), 0 if value > best else ties
                tied[ties] = choices[s, place]
                ties += value == best
            a = tied[np.random.randint(ties) if ties > 1 else 0]
        k = draw_outcome(world, s, a)
        s_next, best = world.next_state[s, a, k], -np.inf
        for place in range(counts[s_next]):
            best = max(best, Q[s_next, choices[s_next, place]])
        Q[s, a] += ALPHA * (world.reward[s, a, k] + (0.0 if world.terminated[s, a, k] else GAMMA * best) - Q[s, a])
        s, age = move_on(world, s, a, k, age)
    return Q


@njit
def gaussian_bandits(arms: int, runs: int, steps: int) -> np.ndarray:
    """Many runs, each on arms of its own."""
    Q = np.zeros((runs, arms))
    for run in range(runs):
        means = np.random.standard_normal(arms)
        for _ in range(steps):
            a = epsilon_greedy(Q, run)
            Q[run, a] += ALPHA * (means[a] + np.random.standard_normal() - Q[run, a])
    return Q
