"""Axial, coronal and sagittal pictures of volumes that lie at any angle."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.ndimage import map_coordinates

from apps.imaging.science.volume import Volume

MOST_PIXELS_ACROSS = 288
# For each plane: the LPS axis that it cuts, and those that run across and down its picture.
PLANES = {"axial": (2, 0, 1), "coronal": (1, 0, 2), "sagittal": (0, 1, 2)}
SUPERIOR = 2


@dataclass(frozen=True)
class Grid:
    """Even steps along the patient's axes that cover a volume."""

    origin_mm: list[float]
    step_mm: float
    shape: list[int]


def display_grid(volume: Volume) -> Grid:
    corners = np.array([(*corner, 1) for corner in product(*((0, size - 1) for size in volume.voxels.shape))])
    positions = (corners @ volume.index_to_lps.T)[:, :3]
    extent = np.ptp(positions, axis=0)
    step = float(max(volume.spacing_mm.min(), extent.max() / (MOST_PIXELS_ACROSS - 1)))
    return Grid(positions.min(axis=0).tolist(), step, [round(length / step) + 1 for length in extent.tolist()])


def pictures(volumes: Sequence[Volume], grid: Grid, plane: str, index: int) -> np.ndarray:
    """A picture of each volume, with the top of the head up and NaN outside. The volumes share one grid."""
    cut, across, down = PLANES[plane]
    rows = np.arange(grid.shape[down])[:: -1 if down == SUPERIOR else 1]
    steps = np.empty((3, len(rows), grid.shape[across]))
    steps[cut], steps[across], steps[down] = index, np.arange(grid.shape[across]), rows[:, None]
    to_index = np.linalg.inv(volumes[0].index_to_lps)[:3]
    start = to_index @ (*grid.origin_mm, 1)
    indices = np.tensordot(to_index[:, :3] * grid.step_mm, steps, 1) + start[:, None, None]
    last = np.array(volumes[0].voxels.shape)[:, None, None] - 1
    inside = ((indices >= -0.5) & (indices <= last + 0.5)).all(axis=0)
    wanted = np.clip(indices, 0, last)[:, inside]
    result = np.full((len(volumes), *inside.shape), np.nan, "<f4")
    for picture, volume in zip(result, volumes, strict=True):
        picture[inside] = map_coordinates(volume.voxels, wanted, np.float32, order=1, mode="nearest")
    return result
