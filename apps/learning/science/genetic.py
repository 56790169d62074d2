"""A genetic algorithm over real-valued chromosomes whose genes lie between -1 and 1."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock

import numpy as np
from deap import base, tools

_DEAP_RANDOM = Lock()


@dataclass(frozen=True)
class Operators:
    """Each probability runs from its first value, while mean fitness is far from the best, to its second."""

    crossover: tuple[float, float]
    mutation: tuple[float, float]
    population: int = 50
    generations: int = 50

    def probabilities(self, fitness: np.ndarray) -> tuple[float, float]:
        """Of crossover for a pair, and of mutation for a gene."""
        convergence = fitness.mean() / fitness.max()
        crossover, mutation = (np.interp(convergence, (0, 1), ends) for ends in (self.crossover, self.mutation))
        return float(crossover), float(mutation)


EPR_OPERATORS = Operators(crossover=(0.8, 0.8), mutation=(0.005, 0.005))
BREATHING_OPERATORS = Operators(crossover=(0.9, 0.5), mutation=(0.01, 0.1))


class _Fitness(base.Fitness):
    weights = (1.0,)


class _Individual:
    def __init__(self, genes: np.ndarray, fitness: float) -> None:
        self.genes = genes
        self.fitness = _Fitness((fitness,))


def random_chromosomes(count: int, genes: int, rng: np.random.Generator) -> np.ndarray:
    return rng.random((count, genes), dtype=np.float32) * 2 - 1


def evolve(
    score: Callable[[np.ndarray], np.ndarray], genes: int, operators: Operators, seed: int
) -> tuple[np.ndarray, list[float]]:
    """The best chromosome, and the best fitness of each generation. `score` rates a whole population at once."""
    rng = np.random.default_rng(seed)
    chromosomes = random_chromosomes(operators.population, genes, rng)
    history = []
    with _seeded_deap(seed):
        for generation in range(operators.generations + 1):
            fitness = score(chromosomes)
            population = [_Individual(*pair) for pair in zip(chromosomes, fitness.tolist(), strict=True)]
            (best,) = tools.selBest(population, 1)
            history.append(best.fitness.values[0])
            if generation == operators.generations:
                break
            parents = [best, *tools.selRoulette(population, len(population) - 1)]
            chromosomes = np.stack([parent.genes for parent in parents])
            crossover, mutation = operators.probabilities(fitness)
            _cross(chromosomes[1:], crossover, rng)
            _mutate(chromosomes[1:], mutation, (1 - generation / operators.generations) ** 2, rng)
    return best.genes, history


def _cross(offspring: np.ndarray, probability: float, rng: np.random.Generator) -> None:
    for first, second in zip(offspring[::2], offspring[1::2], strict=False):
        if rng.random() < probability:
            exchanged = rng.random() * (second - first)
            first += exchanged
            second -= exchanged


def _mutate(offspring: np.ndarray, probability: float, reach: float, rng: np.random.Generator) -> None:
    count = rng.binomial(offspring.size, probability)
    chosen = np.unravel_index(rng.integers(offspring.size, size=count), offspring.shape)
    bounds = rng.choice((-1.0, 1.0), count)
    offspring[chosen] += (bounds - offspring[chosen]) * rng.random(count) * reach


@contextmanager
def _seeded_deap(seed: int) -> Iterator[None]:
    """DEAP draws from the process-wide generator, which is handed back as it was."""
    with _DEAP_RANDOM:
        state = random.getstate()
        random.seed(seed)
        try:
            yield
        finally:
            random.setstate(state)
