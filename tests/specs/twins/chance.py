"""The choices that an agent with a given seed makes, from the rules in the docstrings of the IR."""

from itertools import accumulate

import numpy as np

from rlc.reference import words  # only for the normal and gamma draws, whose methods are rlc's to choose

STRIDE = 0x9E3779B97F4A7C15


class Digits:
    """Picks one item after another from 32 random bits, each from what the last pick left over."""

    def __init__(self, bits):
        self.bits = bits

    def __call__(self, items):
        place, self.bits = divmod(self.bits * len(items), 2**32)
        return items[place]


class Word:
    """The word that SplitMix64 gives at a position."""

    def __init__(self, position):
        z = position % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        self.bits = z ^ z >> 31
        self.high, self.low = divmod(self.bits, 2**32)

    def branch(self, *counters):
        """The word for one round of some nested loops."""
        word = self
        for i in counters:
            word = Word(word.bits + (i + 1) * STRIDE)
        return word

    def uniform(self):
        return (self.bits >> 11) / 2**53

    def normal(self):
        return words.normal(self.bits)

    def gamma(self, shape):
        return words.gamma(self.bits, shape)


class Chance:
    def __init__(self, seed):
        self.position = int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])

    def word(self):
        self.position += STRIDE
        return Word(self.position)

    def action(self, epsilon, legal, greedy):
        word = self.word()
        return Digits(word.low)(legal if word.high < epsilon * 2**32 else greedy)

    def tie(self, candidates):
        return Digits(self.word().low)(candidates)

    def coin(self):
        return self.tie([False, True])

    def sample(self, probabilities):
        """A key of a dict of probabilities."""
        u = self.word().low / 2**32
        return next(key for key, top in zip(probabilities, accumulate(probabilities.values()), strict=True) if u < top)

    def planning(self):
        """Pickers for a state, an action and an outcome."""
        word = self.word()
        high, low = Digits(word.high), Digits(word.low)
        return high, low, low
