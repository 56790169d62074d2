"""Training patches, distorted so that a few central slices stand for any cut through any head."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from apps.imaging.science.preparation import Example
from apps.imaging.science.unet.network import HU_SCALE

BATCH = 8
SIDE = 96
CENTRES_PER_EXAMPLE = 4096
ANY_ANGLE_SHARE = 0.25
HU_RANGE = (-1024, 3000)


class Patches:
    def __init__(self, examples: Sequence[Example], seed: int) -> None:
        random = np.random.default_rng(seed)
        self.examples = examples
        self.centres = [
            random.choice(np.flatnonzero(example.prepared.outline & example.known), CENTRES_PER_EXAMPLE)
            for example in examples
        ]
        sizes = np.array([worth_in_slices(example) for example in examples])
        self.shares = sizes / sizes.sum()
        along = torch.arange(SIDE) - (SIDE - 1) / 2
        self.offsets = torch.stack(torch.meshgrid(along, along, indexing="ij"), dim=-1)

    def batch(self, random: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
        """MR channels, HU over HU_SCALE, and 1 where the HU count: inside the head, so not its rest."""
        warps = _smooth_noise(random, (BATCH, 2), knots=4).permute(0, 2, 3, 1) * 2
        chosen = random.choice(len(self.examples), BATCH, p=self.shares)
        layers = torch.cat([self._patch(index, warp, random) for index, warp in zip(chosen, warps, strict=True)])
        return _with_other_contrast(layers[:, :-2], random), layers[:, -2], (layers[:, -1] > 0.99).float()

    def _patch(self, index: int, warp: Tensor, random: np.random.Generator) -> Tensor:
        example = self.examples[index]
        shape = example.hu.shape
        centre = np.array(np.unravel_index(random.choice(self.centres[index]), shape))
        axis = int(random.choice(cutting_axes(shape)))
        cut = (slice(None),) * axis + (centre[axis],)
        layers = np.stack(
            [
                *(channel[cut] for channel in example.prepared.channels),
                np.clip(example.hu[cut], *HU_RANGE) / HU_SCALE,
                example.prepared.outline[cut] & example.known[cut],
            ],
            dtype=np.float32,
        )
        size = np.array(layers.shape[1:])
        inset = np.minimum(size / 2, 0.4 * SIDE)
        middle = torch.tensor(np.clip(np.delete(centre, axis), inset, size - inset), dtype=torch.float32)
        places = (self.offsets + warp) @ _distortion(random).T + middle
        grid = (2 * places + 1) / torch.tensor(size) - 1
        return functional.grid_sample(torch.from_numpy(layers)[None], grid.flip(-1)[None], align_corners=False)


def cutting_axes(shape: Sequence[int]) -> list[int]:
    """The axes across which slices are taken. A thin slab is cut only along its own slices."""
    return [int(np.argmin(shape))] if min(shape) < 32 else [0, 1, 2]


def worth_in_slices(example: Example) -> float:
    """Neighbouring slices are much alike, so a volume teaches less than its count of them."""
    return float(np.sqrt(min(example.hu.shape)))


def _distortion(random: np.random.Generator) -> Tensor:
    # Turned far enough, the forehead of an axial slice is the vertex that central slices lack.
    angle = random.uniform(-np.pi, np.pi) if random.random() < ANY_ANGLE_SHARE else random.normal(0, 0.2)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    stretch = np.exp(random.normal(0, 0.12) + random.normal(0, 0.07, 2)) * (random.choice([-1, 1]), 1)
    return torch.tensor(turn * stretch, dtype=torch.float32)


def _with_other_contrast(mr: Tensor, random: np.random.Generator) -> Tensor:
    images = (mr.shape[0], mr.shape[1])

    def each(values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32)[..., None, None]

    blurred = functional.avg_pool2d(mr, 3, stride=1, padding=1)
    mr = torch.lerp(mr, blurred, each(random.uniform(-0.5, 0.8, images))).clamp(min=1e-6)
    log_mr = mr.log()
    dark_gamma, bright_gamma = (each(np.exp(random.normal(0, spread, images))) for spread in (0.18, 0.3))
    gain = each(random.normal(0, 0.08, images)) + 0.1 * _smooth_noise(random, images, knots=3)
    mr = (log_mr.clamp(max=0) * dark_gamma + log_mr.clamp(min=0) * bright_gamma + gain).exp()
    noise = torch.from_numpy(random.standard_normal(mr.shape, dtype=np.float32))
    return (mr + noise * each(0.05 * random.random(images) ** 2)).abs()


def _smooth_noise(random: np.random.Generator, images: tuple[int, int], knots: int) -> Tensor:
    values = torch.from_numpy(random.standard_normal((*images, knots, knots), dtype=np.float32))
    return functional.interpolate(values, (SIDE, SIDE), mode="bilinear", align_corners=True)
