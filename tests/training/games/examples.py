"""Games that several tests share, and the same learners driven as Agents."""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

import rlc
from rlc.codegen.learner_parts import STREAM

PAPER = {"alpha": 0.15, "gamma": 0.95, "epsilon": "exp(-4e-6 * step)"}
# With these, and at least four runs on one thread, all tests of pricing share one compile.
QUICK = {"steps": 50_000, "until_stable": 2000, "threads": 1}
HASTY = PAPER | {"epsilon": "exp(-1e-3 * step)"}
GRIM = rlc.parse_spec("scalar angry\npolicy: actions(s) == angry\nupdate { if r < 1 { angry = 1 } }", "grim")


def begin_fishing(rng, p):
    return rng.integers(3, 8), 0


def fish(state, actions, rng, p):
    """Three boats share a stock, which only the first sees in full."""
    stock, _ = state
    caught = actions[0] + actions[1] + actions[2]
    left = min(7, max(0, stock - caught + rng.poisson(p.growth)))
    return (left, actions[2]), (actions[0] + rng.random(), 2 * actions[1], 0.5 * min(stock, 2)), left == 0


def look(state, player, p):
    return (state[0] // (1 + 3 * (player > 0)), state[1])


def may_catch(state, player, action, p):
    return player != 0 or action <= state[0]


FISHERY = rlc.Game(
    begin_fishing,
    fish,
    rlc.Players((8, 2), (2, 2), (2, 2)),
    (4, 3, 2),
    {"growth": 2.0},
    observe=look,
    legal=may_catch,
    max_episode_steps=12,
    name="fishery",
)


def agents_of(result, run, streams):
    agents = []
    for own, stream in zip(result.players, streams, strict=True):
        job = own.job
        legal = np.ones(own.q.shape[1:], bool)
        params = {name: value[run] if np.ndim(value) else value for name, value in own.params.items()}
        agents.append(rlc.Agent(job.algorithm, *legal.shape, params, job.q0, legal=legal))
        agents[-1].arrays[STREAM.key][0] = stream
    return agents


class Race(ParallelEnv):
    """Each runner is paid on reaching the end, and leaves. The slow one may not leap twice running."""

    metadata = {"name": "race"}  # noqa: RUF012
    possible_agents = ("fast", "slow")

    def observation_space(self, agent):
        if agent == "fast":
            return spaces.MultiDiscrete([5, 5])
        return spaces.Dict({"observation": spaces.Discrete(5), "action_mask": spaces.MultiBinary(3)})

    def action_space(self, agent):
        return spaces.Discrete(2, start=1) if agent == "fast" else spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.rng = np.random.default_rng(seed)
        self.agents, self.at, self.has_leapt = list(self.possible_agents), {"fast": 0, "slow": 0}, False
        return self._seen(), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert list(actions) == self.agents
        assert not (self.has_leapt and actions.get("slow") == 2)
        self.has_leapt = actions.get("slow") == 2
        for agent, stride in actions.items():
            self.at[agent] = min(4, self.at[agent] + stride * int(self.rng.random() < 0.8))
        ends = {agent: self.at[agent] == 4 for agent in actions}
        answer = self._seen(), {agent: 5.0 * end - 1 for agent, end in ends.items()}, ends, dict.fromkeys(ends, False)
        self.agents = [agent for agent in self.agents if not ends[agent]]
        return *answer, {agent: {} for agent in ends}

    def _seen(self):
        mask = np.array([1, 1, not self.has_leapt], np.int8)
        seen = {"fast": np.array(list(self.at.values())), "slow": {"observation": self.at["slow"], "action_mask": mask}}
        return {agent: seen[agent] for agent in self.agents}
