"""Fitting the U-Net, in a number of steps that the amount of data fixes."""

import time
from collections.abc import Sequence

import numpy as np
from torch import Tensor

from apps.core.progress import Progress
from apps.imaging.science.method import Arrays, Checkpoints
from apps.imaging.science.preparation import Example
from apps.imaging.science.unet.network import arrays_of, half_the_cores, network_from, new_network
from apps.imaging.science.unet.optimiser import Optimiser
from apps.imaging.science.unet.patches import Patches, worth_in_slices
from apps.learning.science.devices import best_device

STEPS_PER_SLICE = 190
FEWEST_STEPS = 20
MOST_STEPS = 12000
CHECKPOINT_EVERY_S = 60.0


@half_the_cores()
def fit(
    examples: Sequence[Example],
    *,
    seed: int,
    progress: Progress,
    checkpoints: Checkpoints,
    effort: float = 1.0,
    start: Arrays | None = None,
) -> Arrays:
    """With `start`, goes on from those weights."""
    full_steps = min(MOST_STEPS, STEPS_PER_SLICE * sum(map(worth_in_slices, examples)))
    steps = max(FEWEST_STEPS, round(effort * full_steps))
    saved = checkpoints.load()
    weights = saved or start
    network = network_from(weights) if weights else new_network(len(examples[0].prepared.channels), seed)
    optimiser = Optimiser(network)
    if saved:
        optimiser.restore(saved)
    patches = Patches(examples, seed)
    device = best_device()
    saved_at = time.monotonic()
    for done in range(int(saved["steps_done"][0]) if saved else 0, steps):
        progress(done / steps, "Training the U-Net")
        mr, hu, counted = (part.to(device) for part in patches.batch(np.random.default_rng([seed, done])))
        predicted, spread = network(mr)
        _loss(predicted, spread, hu, counted).backward()
        optimiser.step(done + 1, _rate(done, steps))
        if time.monotonic() - saved_at >= CHECKPOINT_EVERY_S:
            checkpoints.save(arrays_of(network) | optimiser.arrays() | {"steps_done": np.array([done + 1])})
            saved_at = time.monotonic()
    return arrays_of(network)


def _rate(done: int, steps: int) -> float:
    return min((done + 1) / (0.02 * steps), 1.0, (steps - done) / (0.8 * steps))


def _loss(predicted: Tensor, spread: Tensor, hu: Tensor, counted: Tensor) -> Tensor:
    error = (predicted - hu).abs()
    # The spread learns the error without excusing it, or hard places such as bone would be neglected.
    laplace = error.detach() / spread + spread.log()
    return ((error + 0.01 * laplace) * counted).sum() / counted.sum().clamp(min=1)
