"""Random draws that NumPy's generator lacks.

Throughout the simulator, the order of the draws decides what a seed produces. Reordering two of them changes every
generated data set.
"""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.random import Generator

T = TypeVar("T")


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """A value whose logarithm is uniform, so that every order of magnitude is equally likely."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def weighted_choice(rng: Generator, weights: Mapping[T, float]) -> T:
    """One of the keys, with a probability proportional to its weight."""
    cumulative = np.cumsum(list(weights.values()))
    index = int(np.searchsorted(cumulative, rng.random() * cumulative[-1]))
    return list(weights)[index]
