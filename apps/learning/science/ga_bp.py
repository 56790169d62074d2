"""Training of a three-layer network: starting weights from a genetic algorithm, then back-propagation."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from apps.learning.science.devices import best_device
from apps.learning.science.genetic import Operators, evolve, random_chromosomes
from apps.learning.science.network import Network

STEPS_BETWEEN_CHECKS = 25


@dataclass(frozen=True)
class Recipe:
    hidden: int
    operators: Operators | None
    """None starts from random weights: plain back-propagation."""
    rectified: bool = True
    max_steps: int = 8000
    learning_rate: float = 0.01
    l2: float = 0.0
    tolerance: float = 1e-3
    """Training stops when the loss falls by less than this share between two checks."""
    fitness_rows: int = 256
    """The genetic algorithm scores a sample of at most this many rows."""


@dataclass(frozen=True)
class Trained:
    network: Network
    starting_loss: float
    loss: float
    steps: int


class _Layout:
    """Where each layer lies in a chromosome. A gene of 1 stands for a weight of 1 / sqrt(fan-in)."""

    def __init__(self, inputs: int, hidden: int, outputs: int, rectified: bool) -> None:
        self.shapes = [(inputs, hidden), (1, hidden), (hidden, outputs), (1, outputs)]
        self.sizes = [rows * columns for rows, columns in self.shapes]
        self.bounds = inputs**-0.5, hidden**-0.5
        self.rectified = rectified

    def layers(self, chromosomes: torch.Tensor) -> list[torch.Tensor]:
        parts = chromosomes.split(self.sizes, dim=1)
        return [part.unflatten(1, shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def squared_errors(self, chromosomes: torch.Tensor, inputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """The summed squared error of each chromosome, all in one batched product."""
        hidden_weights, hidden_biases, output_weights, output_biases = self.layers(chromosomes)
        batch = inputs.expand(len(chromosomes), -1, -1)
        hidden = torch.baddbmm(hidden_biases, batch, hidden_weights) * self.bounds[0]
        hidden = hidden.relu() if self.rectified else hidden.tanh()
        outputs = torch.baddbmm(output_biases, hidden, output_weights) * self.bounds[1]
        return (outputs - targets).square().sum(dim=(1, 2))

    def squared_weights(self, chromosome: torch.Tensor) -> torch.Tensor:
        hidden, _, output, _ = self.layers(chromosome)
        return hidden.square().sum() * self.bounds[0] ** 2 + output.square().sum() * self.bounds[1] ** 2

    def export(self, chromosome: torch.Tensor) -> Network:
        hidden, hidden_biases, output, output_biases = (layer[0].cpu().numpy() for layer in self.layers(chromosome))
        first, second = self.bounds
        return Network(
            hidden * first, hidden_biases[0] * first, output * second, output_biases[0] * second, self.rectified
        )


def train_network(inputs: np.ndarray, targets: np.ndarray, recipe: Recipe, seed: int) -> Trained:
    """Inputs and targets have a row a sample, and should be of order one."""
    device = best_device()
    x = torch.as_tensor(inputs, dtype=torch.float32, device=device)
    y = torch.as_tensor(targets, dtype=torch.float32, device=device).reshape(len(x), -1)
    layout = _Layout(x.shape[1], recipe.hidden, y.shape[1], recipe.rectified)
    chromosome = torch.tensor(_starting_genes(layout, x, y, recipe, seed)[None], device=device, requires_grad=True)

    def mean_squared_error() -> torch.Tensor:
        return layout.squared_errors(chromosome, x, y)[0] / y.numel()

    starting_loss = mean_squared_error().item()
    optimiser = torch.optim.Adam([chromosome], lr=recipe.learning_rate)
    checked_loss, steps = math.inf, 0
    while steps < recipe.max_steps:
        optimiser.zero_grad()
        loss = mean_squared_error() + recipe.l2 * layout.squared_weights(chromosome)
        loss.backward()
        optimiser.step()
        steps += 1
        if steps % STEPS_BETWEEN_CHECKS == 0:
            if loss.item() > checked_loss * (1 - recipe.tolerance):
                break
            checked_loss = loss.item()
    return Trained(layout.export(chromosome.detach()), starting_loss, mean_squared_error().item(), steps)


def _starting_genes(layout: _Layout, x: torch.Tensor, y: torch.Tensor, recipe: Recipe, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    if recipe.operators is None:
        return random_chromosomes(1, sum(layout.sizes), rng)[0]
    rows = torch.as_tensor(rng.permutation(len(x))[: recipe.fitness_rows], device=x.device)
    x, y = x[rows], y[rows]

    def fitness(chromosomes: np.ndarray) -> np.ndarray:
        errors = layout.squared_errors(torch.as_tensor(chromosomes, device=x.device), x, y)
        return 1 / (errors.double().cpu().numpy() + 1e-12)

    return evolve(fitness, sum(layout.sizes), recipe.operators, seed)[0]
