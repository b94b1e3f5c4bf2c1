"""Figure 10.2 of Sutton and Barto. Usage: python mountain_car.py [RUNS]"""

import sys

import matplotlib.pyplot as plt

import rlc

runs = int(sys.argv[1]) if sys.argv[1:] else 100
car = rlc.resolve("MountainCar-v0", states=rlc.Tiles(counts=8, tilings=8), max_episode_steps=10_000)

figure, axes = plt.subplots(figsize=(7, 4.5), layout="constrained")
for alpha in (0.1, 0.2, 0.5):
    result = rlc.train("sarsa", car, runs=runs, episodes=500, params={"alpha": alpha, "epsilon": 0, "gamma": 1})
    axes.plot(range(1, 501), result.lengths.mean(axis=0), label=f"α = {alpha}/8")
axes.set(xlabel="Episode", ylabel="Steps per episode", yscale="log", ylim=(100, 1000))
axes.set_yticks([100, 200, 400, 1000], ["100", "200", "400", "1000"])
axes.minorticks_off()
axes.legend()
figure.savefig("mountain_car.png")
