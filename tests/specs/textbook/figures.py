"""What the experiments of Sutton and Barto (2018) and van Hasselt (2010) should give.

Each row ends with a mean, from a simulation with many runs that shares no code with rlc, and with a tolerance:
about four standard errors at the number of runs that its test makes. A row that fails shows a fault.
Never mend it with another seed or a wider tolerance.
"""

# Example 4.2, with uncut Poisson tails: the optimal values with no cars and with 20 at each location. These are exact.
CAR_RENTAL_EMPTY_AND_FULL = (421.414, 636.990)

# Figure 2.2, by epsilon: the mean reward and the share of optimal actions in steps 901 to 1,000.
TESTBED = [(0.1, (1.366, 0.074), (0.798, 0.04)), (0, (1.033, 0.079), (0.355, 0.062))]

# Example 6.2, by episode: the RMS error of TD(0) at alpha = 0.1.
RANDOM_WALK = [(25, 0.0566, 0.004), (100, 0.0555, 0.004)]

# Example 6.6: the mean return of episodes 401 to 500.
CLIFF = [
    ("sarsa", -26.8886, 1.953),
    ("q_learning", -49.9997, 2.07),
    ("expected_sarsa", -20.7609, 0.571),
]

# Figure 6.3, by alpha: the mean return of the first 100 episodes, and of the first 100,000.
INTERIM = [
    ("sarsa", 0.1, -139.3492, 0.859),
    ("sarsa", 0.5, -71.1682, 0.907),
    ("sarsa", 1.0, -72.4355, 1.341),
    ("q_learning", 0.1, -149.8756, 1.218),
    ("q_learning", 0.5, -80.6417, 1.008),
    ("q_learning", 1.0, -74.8109, 1.025),
    ("expected_sarsa", 0.1, -133.8202, 0.869),
    ("expected_sarsa", 0.5, -56.1628, 0.462),
    ("expected_sarsa", 1.0, -44.1418, 0.387),
]
ASYMPTOTIC = [
    ("sarsa", 0.1, -21.9819, 0.3),
    ("sarsa", 0.5, -26.9693, 0.651),
    ("q_learning", 0.1, -50.7447, 0.302),
    ("q_learning", 0.5, -50.7649, 0.3),
    ("expected_sarsa", 0.1, -20.8842, 0.3),
    ("expected_sarsa", 0.5, -20.7465, 0.3),
]

# Example 6.5, with Sarsa.
WINDY_EPISODES_IN_8000_STEPS = (160.0774, 2.792)
WINDY_LENGTH_OF_EPISODES_401_TO_500 = (20.3521, 0.498)

# Figure 6.5, by episode (from 1): the percentage of runs that go left, at its peak and at the end.
BIAS = [
    ("q_learning", 20, 94.016, 0.995),
    ("q_learning", 300, 11.816, 1.354),
    ("double_q_learning", 2, 50.101, 2.098),
    ("double_q_learning", 300, 6.873, 1.061),
    ("double_expected_sarsa", 3, 50.195, 2.45),
    ("double_expected_sarsa", 300, 7.25, 1.27),
    ("double_sarsa", 21, 80.305, 1.948),
    ("double_sarsa", 300, 16.065, 1.799),
]

# Figure 8.2, by planning steps and last episode: the total length of the episodes from the second to that one.
DYNA = [
    (0, 2, 671.6667, 141.475),
    (0, 50, 4083.07, 234.706),
    (5, 2, 151.5827, 16.329),
    (5, 50, 1032.6307, 19.481),
    (50, 2, 39.419, 2.383),
    (50, 50, 849.172, 16.989),
]

# Van Hasselt's grid, after 10,000 steps.
HASSELT = [
    ("q_learning", "reward per step", -0.953, 0.018),
    ("q_learning", "best start value", 6.7125, 0.509),
    ("double_q_learning", "reward per step", 0.0297, 0.025),
    ("double_q_learning", "best start value", -3.2872, 0.512),
]
