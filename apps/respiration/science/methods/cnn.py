"""A convolutional network that reads each axis on its own."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from apps.core.progress import Progress
from apps.respiration.science.horizons import KNOTS_S
from apps.respiration.science.methods import deep
from apps.respiration.science.methods.base import PAPER_SAMPLES, Arrays
from apps.respiration.science.trace import Trace

CHANNELS = 16


class AxisCnn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv1d(1, CHANNELS, 4, stride=2, padding=1),
            nn.ReLU(),
            nn.Conv1d(CHANNELS, CHANNELS, 4, stride=2, padding=1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(CHANNELS * PAPER_SAMPLES // 4, len(KNOTS_S)),
        )

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        return self.layers(windows.flatten(0, 1)[:, None]).unflatten(0, windows.shape[:2])


class Forecaster(deep.NetworkForecaster):
    def __init__(self, arrays: Arrays, axes: int) -> None:
        super().__init__(deep.built(AxisCnn, arrays))


def fit(traces: Sequence[Trace], base: Arrays | None, seed: int, progress: Progress) -> dict[str, np.ndarray]:
    rate = 1e-2 if base is None else 2e-3
    return deep.train(deep.built(AxisCnn, base, seed), traces, deep.steps_for(traces, 800), rate, seed, progress)
