"""The profit gain of two pricing Q-learners over a grid. Usage: python pricing.py [RUNS [SIDE]]"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import rlc

runs = int(sys.argv[1]) if sys.argv[1:] else 100
side = int(sys.argv[2]) if sys.argv[2:] else 10
learner = rlc.parse_spec("param beta = 4e-6\nparam epsilon = exp(-beta * step)\ntarget: max", "q_learning")
grid = {"alpha": np.linspace(0.025, 0.25, side), "beta": np.linspace(2e-6, 2e-5, side)}
data = rlc.sweep(
    learner, "pricing", grid, runs=runs, steps=10**9, until_stable=100_000, params={"gamma": 0.95}, summary=True
)
gains = data.profit_gain_mean.sel(algorithm="q_learning", player=0)

figure, axes = plt.subplots(figsize=(6.5, 5), layout="constrained")
figure.colorbar(axes.pcolormesh(1e5 * gains.beta, gains.alpha, gains), label="Profit gain")
axes.set(xlabel="β × 10⁵, in ε = exp(−β · step)", ylabel="α")
figure.savefig("pricing.png")
