"""An LSTM that reads each axis on its own."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from apps.core.progress import Progress
from apps.respiration.science.horizons import KNOTS_S
from apps.respiration.science.methods import deep
from apps.respiration.science.methods.base import Arrays
from apps.respiration.science.trace import Trace

HIDDEN = 36


class AxisLstm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(1, HIDDEN, batch_first=True)
        self.output = nn.Linear(HIDDEN, len(KNOTS_S))

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        states, _ = self.lstm(windows.flatten(0, 1)[..., None])
        return self.output(states[:, -1]).unflatten(0, windows.shape[:2])


class Forecaster(deep.NetworkForecaster):
    def __init__(self, arrays: Arrays, axes: int) -> None:
        super().__init__(deep.built(AxisLstm, arrays))


def fit(traces: Sequence[Trace], base: Arrays | None, seed: int, progress: Progress) -> dict[str, np.ndarray]:
    rate = 2e-2 if base is None else 3e-3
    return deep.train(deep.built(AxisLstm, base, seed), traces, deep.steps_for(traces, 500), rate, seed, progress)
