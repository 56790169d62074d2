"""Momentum with orthogonalised updates (Muon) for inner filters, and Adam for the rest."""

import torch
from torch import Tensor

from apps.imaging.science.method import Arrays
from apps.imaging.science.unet.network import UNet, has_fast_bfloat16

FILTER_RATE = 0.012
FILTER_DECAY = 0.05
ADAM_RATE = 0.002
MOMENTUM = 0.9
SQUARE_MOMENTUM = 0.99


class Optimiser:
    """Its whole state is plain arrays, so that a checkpoint resumes exactly."""

    def __init__(self, network: UNet) -> None:
        self.parameters = dict(network.named_parameters())
        self.filters = {name for name, value in self.parameters.items() if value.ndim == 4} - {"head.weight"}
        self.state = {f"mean.{name}": torch.zeros_like(value) for name, value in self.parameters.items()}
        for name in self.parameters.keys() - self.filters:
            self.state[f"square.{name}"] = torch.zeros_like(self.parameters[name])

    @torch.no_grad()
    def step(self, number: int, rate: float) -> None:
        """Takes step `number`, counted from 1, at a fraction `rate` of the full learning rates."""
        for name, value in self.parameters.items():
            gradient, value.grad = value.grad, None
            assert gradient is not None
            mean = self.state[f"mean.{name}"].lerp_(gradient, 1 - MOMENTUM)
            if name in self.filters:
                update = _orthogonalised(gradient.lerp(mean, MOMENTUM))
                value.mul_(1 - rate * FILTER_RATE * FILTER_DECAY).sub_(update, alpha=rate * FILTER_RATE)
            else:
                square = self.state[f"square.{name}"].lerp_(gradient.square(), 1 - SQUARE_MOMENTUM)
                size = (square / (1 - SQUARE_MOMENTUM**number)).sqrt_().add_(1e-8)
                value.addcdiv_(mean, size, value=-rate * ADAM_RATE / (1 - MOMENTUM**number))

    def arrays(self) -> Arrays:
        return {name: value.cpu().numpy().copy(order="C") for name, value in self.state.items()}

    def restore(self, arrays: Arrays) -> None:
        for name, value in self.state.items():
            value.copy_(torch.tensor(arrays[name]))


def _orthogonalised(filters: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near 1."""
    stored = filters.permute(0, 2, 3, 1)
    matrix = stored.flatten(1) / (filters.norm() + 1e-12)
    if has_fast_bfloat16(matrix.device):
        matrix = matrix.bfloat16()
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix.float().view(stored.shape).permute(0, 3, 1, 2)
