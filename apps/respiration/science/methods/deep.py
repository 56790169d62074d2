"""Training and running of the torch networks, which map (rows, axes, window) to (rows, axes, knots)."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn

from apps.core.progress import Progress
from apps.learning.science.devices import best_device
from apps.respiration.science.history import History
from apps.respiration.science.methods.base import PAPER_LAGS_S, Arrays, normalised, paper_examples, sampled_rows
from apps.respiration.science.trace import Trace

BATCH = 48
ROWS = 60_000


def built(architecture: Callable[[], nn.Module], arrays: Arrays | None, seed: int = 0) -> nn.Module:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network = architecture()
    if arrays is not None:
        network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
    return network


class NetworkForecaster:
    def __init__(self, network: nn.Module) -> None:
        self.network = network

    def path(self, history: History) -> np.ndarray:
        windows, scale = normalised(history.window(PAPER_LAGS_S))
        with torch.inference_mode():
            return self.network(torch.from_numpy(windows[None].astype(np.float32)))[0].numpy() * scale


def descend(network: nn.Module, optimiser: torch.optim.Optimizer, windows: np.ndarray, paths: np.ndarray) -> None:
    device = next(network.parameters()).device
    inputs, targets = (torch.as_tensor(side, dtype=torch.float32, device=device) for side in (windows, paths))
    optimiser.zero_grad()
    nn.functional.mse_loss(network(inputs), targets).backward()
    nn.utils.clip_grad_norm_(network.parameters(), 1.0)
    optimiser.step()


def train(
    network: nn.Module, traces: Sequence[Trace], steps: int, rate: float, seed: int, progress: Progress
) -> dict[str, np.ndarray]:
    """Adam on the squared loss, with a rate that falls to zero. Each batch has one number of axes."""
    rng = np.random.default_rng(seed)
    by_axes: dict[int, list[tuple[np.ndarray, np.ndarray]]] = {}
    for history, rows in sampled_rows(traces, ROWS, rng):
        by_axes.setdefault(history.axes, []).append(paper_examples(history, rows))
    groups = [[np.concatenate(side) for side in zip(*parts, strict=True)] for parts in by_axes.values()]
    sizes = np.array([len(windows) for windows, _ in groups])
    network.to(best_device())
    optimiser = torch.optim.Adam(network.parameters(), lr=rate, fused=True)
    for step in range(steps):
        if step % 50 == 0:
            progress(step / steps, "Training the network")
        optimiser.param_groups[0]["lr"] = rate * min(1, 2 * (1 - step / steps))
        windows, paths = groups[rng.choice(len(groups), p=sizes / sizes.sum())]
        batch = rng.integers(len(windows), size=BATCH)
        descend(network, optimiser, windows[batch], paths[batch])
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def steps_for(traces: Sequence[Trace], least: int) -> int:
    """More data earns more steps: `least` for each five minutes, up to ten times as many."""
    return int(least * np.clip(sum(np.ptp(trace.time_s) for trace in traces) / 300, 1, 10))
