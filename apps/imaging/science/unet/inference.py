"""Running the U-Net over a slice, or over a whole head in three planes."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from apps.core.progress import Progress
from apps.imaging.science.method import Arrays
from apps.imaging.science.preparation import Prepared
from apps.imaging.science.unet.network import HU_SCALE, STRIDE, UNet, half_the_cores, network_from
from apps.imaging.science.unet.patches import HU_RANGE, cutting_axes
from apps.imaging.science.volume import AIR_HU
from apps.learning.science.devices import best_device

SLICES_AT_ONCE = 4
SHAPE_STEP_MM = 4
SHAPE_SIGMA_MM = 12
GRAZING_WEIGHT = 0.02


@half_the_cores()
@torch.inference_mode()
def predict(arrays: Arrays, prepared: Prepared, progress: Progress) -> Arrays:
    """The weighted mean of several views. The uncertainty is the absolute error to expect."""
    network = network_from(arrays).eval()
    mr, outline = torch.from_numpy(prepared.channels), prepared.outline
    axes = cutting_axes(outline.shape)
    views = [(axis, False) for axis in axes] if len(axes) > 1 else [(axes[0], False), (axes[0], True)]
    sums = torch.zeros(4, *outline.shape)
    for number, (axis, mirrored) in enumerate(views):
        trust = _squareness(outline, axis) if len(axes) > 1 else torch.ones(outline.shape)
        for block in _blocks(outline, axis):
            progress((number + block[0].start / outline.shape[axis]) / len(views), "Running the U-Net")
            hu, spread = _run(network, mr.movedim(axis + 1, 1)[:, *block].transpose(0, 1), mirrored)
            weight = trust.movedim(axis, 0)[block]
            terms = torch.stack([torch.ones_like(hu), hu, hu.square(), spread.square()])
            sums.movedim(axis + 1, 1)[:, *block] += weight * terms
    hu, hu_squared, spread_squared = sums[1:].div_(sums[0].clamp_(min=1e-9))
    disagreement = hu_squared.sub_(hu.square()).clamp_(min=0)
    uncertainty = spread_squared.add_(disagreement).sqrt_()
    return {
        "hu": np.where(outline, (hu * HU_SCALE).clamp_(*HU_RANGE).numpy(), np.float32(AIR_HU)),
        "uncertainty": np.where(outline, (uncertainty * HU_SCALE).numpy(), np.float32(0)),
    }


def _blocks(outline: np.ndarray, axis: int) -> Iterator[tuple[slice, slice, slice]]:
    """A few slices at a time, cropped to the head and a margin, with `axis` counted first."""
    stack = np.moveaxis(outline, axis, 0)
    for first in range(0, len(stack), SLICES_AT_ONCE):
        slices = slice(first, first + SLICES_AT_ONCE)
        for box in ndimage.find_objects(stack[slices].any(axis=0).astype(np.uint8)):
            rows, columns = (slice(max(side.start - STRIDE // 2, 0), side.stop + STRIDE // 2) for side in box)
            yield slices, rows, columns


def _run(network: UNet, mr: Tensor, mirrored: bool) -> Tensor:
    rows, columns = mr.shape[-2:]
    flips = [2] if mirrored else []
    padded = functional.pad(mr.flip(flips), (0, -columns % STRIDE, 0, -rows % STRIDE))
    return torch.stack(network(padded.to(best_device())))[..., :rows, :columns].flip(flips).cpu()


def _squareness(outline: np.ndarray, axis: int) -> Tensor:
    """Near 1 where slices across `axis` cut the skull squarely, and near 0 where they graze it.

    A grazing slice, such as an axial one at the vertex, shows the skull as a disc, which a network
    trained on central slices has never seen.
    """
    coarse = outline[::SHAPE_STEP_MM, ::SHAPE_STEP_MM, ::SHAPE_STEP_MM].astype(np.float32)
    slopes = np.square(np.gradient(ndimage.gaussian_filter(coarse, SHAPE_SIGMA_MM / SHAPE_STEP_MM, mode="nearest")))
    weight = (1 - slopes[axis] / (slopes.sum(axis=0) + 1e-5)) ** 3 + GRAZING_WEIGHT
    return functional.interpolate(torch.from_numpy(weight)[None, None], outline.shape, mode="trilinear")[0, 0]
