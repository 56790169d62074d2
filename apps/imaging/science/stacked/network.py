"""The first base learner: a multilayer perceptron that minimises absolute error."""

from itertools import pairwise

import numpy as np
import torch

from apps.core.progress import Progress
from apps.imaging.science.method import Arrays
from apps.imaging.science.stacked.stored import checked

HIDDEN = (160, 96, 48)
STEPS = 9000
BATCH = 512
INPUT_NOISE = 0.5
"""In standard deviations. Patients are few, and without it the network learns them by heart."""
HU_PER_UNIT = 500


def fit(features: np.ndarray, hu: np.ndarray, random: np.random.Generator, effort: float, progress: Progress) -> Arrays:
    layers = {}
    for layer, (inputs, outputs) in enumerate(pairwise((features.shape[1], *HIDDEN, 1))):
        weights = random.normal(0, inputs**-0.5, (inputs, outputs))
        layers[f"network.weights{layer}"] = torch.tensor(weights, dtype=torch.float32, requires_grad=True)
        layers[f"network.biases{layer}"] = torch.zeros(outputs, requires_grad=True)
    steps = max(round(STEPS * effort), 200)
    optimiser = torch.optim.AdamW(layers.values(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps, pct_start=0.1)
    noise = INPUT_NOISE * random.standard_normal((16 * BATCH, features.shape[1]), dtype=np.float32)
    for step in range(steps):
        if step % 100 == 0:
            progress(step / steps, "Training the network")
        rows, first = random.integers(len(hu), size=BATCH), random.integers(len(noise) - BATCH)
        predicted = _forward(layers, torch.from_numpy(features[rows] + noise[first : first + BATCH]))
        optimiser.zero_grad()
        torch.nn.functional.smooth_l1_loss(predicted, torch.from_numpy(hu[rows]), beta=10).backward()
        optimiser.step()
        schedule.step()
    return {name: values.detach().numpy() for name, values in layers.items()}


class Predictor:
    def __init__(self, arrays: Arrays, feature_count: int) -> None:
        self.layers = {}
        for layer, (inputs, outputs) in enumerate(pairwise((feature_count, *HIDDEN, 1))):
            for name, shape in ((f"network.weights{layer}", (inputs, outputs)), (f"network.biases{layer}", (outputs,))):
                self.layers[name] = torch.tensor(checked(arrays, name, np.float32, *shape))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return _forward(self.layers, torch.from_numpy(features)).numpy()


def _forward(layers: dict[str, torch.Tensor], values: torch.Tensor) -> torch.Tensor:
    for layer in range(len(HIDDEN) + 1):
        inputs = values.relu() if layer else values
        values = torch.addmm(layers[f"network.biases{layer}"], inputs, layers[f"network.weights{layer}"])
    return values[:, 0] * HU_PER_UNIT
