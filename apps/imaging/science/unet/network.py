"""The U-Net, its weights as plain arrays, and the arithmetic that it runs in."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from apps.core.errors import InputError
from apps.imaging.science.method import Arrays
from apps.learning.science.devices import best_device

WIDTHS = (32, 64, 96, 128)
STRIDE = 2 ** len(WIDTHS)
HU_SCALE = 1000.0
MOST_THREADS = 8


class UNet(nn.Module):
    """Works at half resolution and below, and writes four pixels at a time: cheap on a CPU."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(_layer(narrow, wide, size, stride=2), _layer(wide, wide))
            for (narrow, wide), size in zip(pairwise((2 * channels, *WIDTHS)), (4, 3, 3, 3), strict=True)
        )
        self.narrow = nn.ModuleList(_layer(wide, narrow, 1) for narrow, wide in pairwise(WIDTHS))
        self.up = nn.ModuleList(nn.Sequential(_layer(width, width), _layer(width, width)) for width in WIDTHS[:-1])
        self.head = nn.Conv2d(WIDTHS[0], 2 * 4, 3, padding=1)
        nn.init.zeros_(self.head.weight)

    def forward(self, mr: Tensor) -> tuple[Tensor, Tensor]:
        """From [batch, channel, row, column] to HU and their expected error, both over HU_SCALE."""
        # The root spreads out the dark end, where bone and air differ.
        features = torch.cat([mr.clamp(max=3) - 0.7, 2 * mr.sqrt() - 1.5], dim=1)
        features = features.contiguous(memory_format=torch.channels_last)
        with torch.autocast(mr.device.type, torch.bfloat16, enabled=has_fast_bfloat16(mr.device)):
            skips = []
            for stage in self.down:
                features = stage(features)
                skips.append(features)
            for skip, narrow, stage in reversed(list(zip(skips[:-1], self.narrow, self.up, strict=True))):
                features = stage(skip + functional.interpolate(narrow(features), scale_factor=2))
            output = self.head(features)
        hu, spread = functional.pixel_shuffle(output.float().contiguous(), 2).unbind(dim=1)
        return hu, 0.1 * functional.softplus(4 * spread) + 0.003


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding=(size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


@contextmanager
def half_the_cores() -> Iterator[None]:
    """The layers are so small that threads mostly wait for each other once any core is busy elsewhere."""
    threads = torch.get_num_threads()
    torch.set_num_threads(min(max(1, len(os.sched_getaffinity(0)) // 2), MOST_THREADS))
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def new_network(channels: int, seed: int) -> UNet:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = UNet(channels)
    return network.to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]


def arrays_of(network: UNet) -> Arrays:
    return {name: np.array(value.cpu().numpy(), order="C") for name, value in network.state_dict().items()}


def network_from(arrays: Arrays) -> UNet:
    network = new_network(channel_count(arrays), seed=0)
    network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
    return network


def channel_count(arrays: Arrays) -> int:
    for channels in (1, 2):
        with torch.device("meta"):
            expected = UNet(channels).state_dict()
        if all(name in arrays and arrays[name].shape == value.shape for name, value in expected.items()):
            if any((arrays[name] < 0).any() for name in expected if name.endswith("running_var")):
                break
            return channels
    raise InputError("The weights are not those of radweb's U-Net.")
