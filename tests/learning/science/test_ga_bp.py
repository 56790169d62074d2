import random
from dataclasses import replace

import numpy as np
import pytest

from apps.learning.science.arrays import from_arrays, to_arrays
from apps.learning.science.ga_bp import Recipe, train_network
from apps.learning.science.genetic import BREATHING_OPERATORS, EPR_OPERATORS, evolve
from apps.learning.science.network import Network

INPUTS = np.random.default_rng(0).uniform(-1, 1, (300, 3))
TARGETS = np.column_stack((np.abs(INPUTS[:, 0]), INPUTS[:, 1] - INPUTS[:, 2]))
BRIEF = Recipe(hidden=6, operators=BREATHING_OPERATORS, max_steps=20)


@pytest.mark.parametrize("operators", [EPR_OPERATORS, BREATHING_OPERATORS])
def test_evolution_keeps_the_best_and_improves_on_it(operators):
    sizes = []

    def score(chromosomes):
        sizes.append(len(chromosomes))
        assert np.abs(chromosomes).max() <= 1
        return 1 / np.square(chromosomes - 0.4).sum(axis=1)

    best, history = evolve(score, 20, operators, seed=0)
    assert sizes == [50] * 51
    assert history == sorted(history)
    assert score(best[None])[0] == history[-1] > 2 * history[0]


def test_the_breathing_operators_adapt_as_the_population_converges():
    diverse, converged = np.array([0.1, 0.1, 1.0]), np.array([0.9, 1.0, 1.0])
    early, late = BREATHING_OPERATORS.probabilities(diverse), BREATHING_OPERATORS.probabilities(converged)
    assert late[0] < early[0]
    assert late[1] > early[1]
    assert EPR_OPERATORS.probabilities(diverse) == EPR_OPERATORS.probabilities(converged) == (0.8, 0.005)


@pytest.mark.parametrize("rectified", [True, False])
def test_the_exported_network_predicts_unseen_rows(rectified):
    recipe = replace(BRIEF, rectified=rectified, max_steps=500, learning_rate=0.05)
    trained = train_network(INPUTS[:200], TARGETS[:200], recipe, seed=0)
    squared_errors = np.square(trained.network.predict(INPUTS) - TARGETS)
    assert squared_errors[:200].mean() == pytest.approx(trained.loss, rel=0.01, abs=1e-7)
    assert squared_errors[200:].mean() < 0.01


def test_evolved_weights_start_better_than_random_ones():
    evolved, plain = (train_network(INPUTS, TARGETS, recipe, 0) for recipe in (BRIEF, replace(BRIEF, operators=None)))
    assert evolved.starting_loss < 0.8 * plain.starting_loss


def test_a_seed_repeats_a_training_and_leaves_the_global_generator_alone():
    state = random.getstate()
    first, again, other = (train_network(INPUTS, TARGETS, BRIEF, seed).network.hidden_weights for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    assert random.getstate() == state


def test_a_network_survives_as_plain_arrays():
    network = train_network(INPUTS, TARGETS, replace(BRIEF, rectified=False), seed=0).network
    np.testing.assert_array_equal(from_arrays(Network, to_arrays(network)).predict(INPUTS), network.predict(INPUTS))
