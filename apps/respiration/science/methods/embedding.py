"""Zhang et al.'s network of sequential and relational embeddings, beside a linear autoregression."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from apps.core.progress import Progress
from apps.respiration.science.history import History
from apps.respiration.science.horizons import KNOTS_S
from apps.respiration.science.methods import deep
from apps.respiration.science.methods.base import PAPER_SAMPLES, Arrays, paper_examples
from apps.respiration.science.models import shipped_weights
from apps.respiration.science.trace import Trace
from apps.respiration.science.vocabulary import Method

HIDDEN = 36
DENSE = 448
PAPER_RATE = 1e-4
UPDATE_EVERY_S = 1.993
PRETRAINING_STEPS = 5000


class EmbeddingNetwork(nn.Module):
    """One-axis motion takes the place of SI, and attends to itself."""

    def __init__(self) -> None:
        super().__init__()
        self.lstms = nn.ModuleList(nn.LSTM(1, HIDDEN, batch_first=True) for _ in range(3))
        self.attention = nn.Linear(HIDDEN, 3 * HIDDEN)
        self.dense = nn.Sequential(nn.Linear(2 * HIDDEN, DENSE), nn.ReLU(), nn.Linear(DENSE, len(KNOTS_S)))
        self.autoregression = nn.Linear(PAPER_SAMPLES, len(KNOTS_S))

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        axes = zip(self.lstms, windows.unbind(1), strict=False)
        sequential = torch.stack([lstm(axis[..., None])[0][:, -1] for lstm, axis in axes], dim=1)
        relational = nn.functional.scaled_dot_product_attention(*self.attention(sequential).chunk(3, dim=-1))
        return self.dense(torch.cat([sequential, relational], dim=-1)) + self.autoregression(windows)


class Forecaster(deep.NetworkForecaster):
    """Updates itself online, on recent samples whose future has arrived."""

    def __init__(self, arrays: Arrays, axes: int) -> None:
        super().__init__(deep.built(EmbeddingNetwork, arrays))
        self._optimiser = torch.optim.Adam(self.network.parameters(), lr=PAPER_RATE, fused=True)
        self._rng = np.random.default_rng(0)
        self._updated_s = -np.inf

    def path(self, history: History) -> np.ndarray:
        if history.now_s - self._updated_s > UPDATE_EVERY_S:
            self._updated_s = history.now_s
            rows = history.teachable_rows()
            if len(rows) >= deep.BATCH:
                deep.descend(
                    self.network, self._optimiser, *paper_examples(history, self._rng.choice(rows, deep.BATCH))
                )
        return super().path(history)


def pretrain(traces: Sequence[Trace], seed: int, progress: Progress) -> dict[str, np.ndarray]:
    return deep.train(deep.built(EmbeddingNetwork, None, seed), traces, PRETRAINING_STEPS, 4e-3, seed, progress)


def fit(traces: Sequence[Trace], base: Arrays | None, seed: int, progress: Progress) -> dict[str, np.ndarray]:
    network = deep.built(EmbeddingNetwork, base or shipped_weights(Method.EMBEDDING))
    return deep.train(network, traces, deep.steps_for(traces, 300), 10 * PAPER_RATE, seed, progress)
